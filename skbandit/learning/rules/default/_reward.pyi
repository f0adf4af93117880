from typing import Any, final

import numpy as np

from skbandit.learning.state import State
from skbandit.structures._base import Structure

COLUMN: np.dtype[Any]

@final
class RewardModel:
    def __init__(self) -> None: ...

def are_clocks(n_records: Any, count: float) -> Any: ...
def publish(state: State, structure: Structure) -> None: ...
