from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.state import State
from skbandit.structures._base import Structure
from skbandit.structures._items import Items, Sequences

FORECAST: np.dtype[Any]

class Forecaster:
    def __init__(self, structure: Structure, state: State, design: Any) -> None: ...
    def foretell(self, items: Items, outputs: Sequences | None) -> NDArray[Any]: ...
