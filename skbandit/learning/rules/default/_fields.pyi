from typing import Any

import numpy as np

from skbandit.learning.state import State

LEARNER: np.dtype[Any]
STREAM: np.dtype[Any]
ENTRY: np.dtype[Any]
PERSON: np.dtype[Any]

class Fields:
    def __init__(self, vector: Any, dtype: np.dtype[Any] | None = None) -> None: ...
    def __getattribute__(self, name: str, /) -> Any: ...
    def __setattr__(self, name: str, value: Any, /) -> None: ...

def fields_of(state: State, name: str, dtype: np.dtype[Any]) -> Fields: ...
def habits(person: Any, stream: Any, spread: float) -> tuple[float, float, float]: ...
