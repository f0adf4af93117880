from typing import final

import numpy as np
from numpy.typing import NDArray

from skbandit.structures._base import Structure

@final
class Chain(Structure):
    n_labels: int
    order: int
    n_groups: int
    pad: int
    pair_features: bool
    def __init__(
        self,
        n_labels: int,
        order: int = 1,
        pair_features: bool = False,
        forbidden: NDArray[np.int32] | None = None,
    ) -> None: ...
