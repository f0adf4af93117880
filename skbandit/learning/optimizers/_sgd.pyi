from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.state import State
from skbandit.structures._inference import Linear

SCHEDULES: tuple[str, ...]

def averaged_weights(state: State) -> Linear: ...
def iterate(state: State) -> NDArray[np.float64]: ...
def shift(state: State, change: NDArray[np.float64]) -> None: ...

class Optimizer:
    learning_rate: float
    alpha: float
    fit_intercept: bool
    average: bool
    average_power: float
    current: Linear
    def __init__(
        self,
        learning_rate: float,
        schedule: str = "constant",
        alpha: float = 0,
        fit_intercept: bool = True,
        average: bool = False,
        average_power: float = 1,
    ) -> None: ...
    def bind(self, state: State) -> None: ...

class Momentum(Optimizer):
    def __init__(self, momentum: float, **settings: Any) -> None: ...

@final
class StandardisedSGD(Optimizer):
    def __init__(self, **settings: Any) -> None: ...
