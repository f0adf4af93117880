from typing import final

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._judges import Judge
from skbandit.learning.optimizers._sgd import Optimizer
from skbandit.learning.rules._base import Rule
from skbandit.learning.state import State
from skbandit.structures._base import Structure
from skbandit.structures._items import Items

def count_rounds(state: State) -> int: ...
def loss_range(state: State) -> tuple[float, float]: ...
def tallies(state: State) -> NDArray[np.float64]: ...
def inverse_temperature(temperature: float, epoch_size: float, rounds: float) -> float: ...

@final
class Loop:
    @property
    def rule(self) -> Rule: ...
    def __init__(
        self,
        structure: Structure,
        rule: Rule,
        optimizer: Optimizer,
        seed: int,
        temperature: float = 1,
        epoch_size: float = 0,
    ) -> None: ...
    def run(
        self,
        state: State,
        items: Items,
        judge: Judge,
        order: NDArray[np.int64] | None = None,
        weights: NDArray[np.float64] | None = None,
    ) -> None: ...
