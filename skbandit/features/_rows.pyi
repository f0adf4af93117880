from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.features._names import NamedRows
from skbandit.features._vocabulary import Lookup

_Ints = NDArray[np.int32]
_Longs = NDArray[np.int64]
_Doubles = NDArray[np.float64]

class RowBuilder:
    def __init__(self, n_items: int) -> None: ...
    def add_named(self, rows: NamedRows, lookup: Lookup) -> None: ...
    def add_dense(
        self, matrix: NDArray[Any], renumbered: _Ints | None = None, split: bool = False
    ) -> None: ...
    def add_sparse(self, matrix: Any, renumbered: _Ints | None = None) -> None: ...
    def finish(self) -> tuple[_Longs, _Ints, _Doubles, _Longs]: ...

def split_csr(matrix: Any) -> tuple[_Longs, _Ints, _Doubles, _Longs]: ...
