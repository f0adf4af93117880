from collections.abc import Iterator
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from skbandit.structures._items import Items

def common_width(matrices: Any) -> int: ...

@final
class DenseItems(Items):
    matrices: list[NDArray[Any]]
    dtype: np.dtype[Any]
    column_sizes: NDArray[Any]
    n_entries: int
    def __init__(self, matrices: Any, split: bool) -> None: ...
    def compact(self) -> Items: ...
    def blocks(self, start: int, stop: int) -> Iterator[tuple[int, int, NDArray[Any]]]: ...
