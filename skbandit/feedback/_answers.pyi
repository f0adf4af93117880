from typing import final

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._judges import Judge
from skbandit.structures._items import Sequences

@final
class Answers(Judge):
    targets: Sequences
    costs: NDArray[np.float64] | None
    bounds: NDArray[np.int64] | None
    def __init__(
        self,
        targets: Sequences,
        costs: NDArray[np.float64] | None = None,
        bounds: NDArray[np.int64] | None = None,
    ) -> None: ...
    def losses_of(self, outputs: Sequences, owners: NDArray[np.intp]) -> NDArray[np.float64]: ...
