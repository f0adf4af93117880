"""Everything that learning remembers, as named arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CACHE_LINE = 64
#: The vectors that belong with the weights, whoever goes on learning. None tells of a request.
LASTING = ("progress", "prior_weight", "position_bias")


@dataclass(eq=False)
class State:
    """The arrays that the loop, the rule and the optimizer work in; each starts as zeros.

    A *table* has a row for each row of weights, and spare rows to grow into. A *vector* is
    anything else. Compiled code keeps nothing else between rounds, so saving these saves it all.
    Whoever replaces an array replaces its dict too, by which those that point into it notice.
    """

    n_rows: int
    tables: dict[str, NDArray[Any]] = field(default_factory=dict)
    vectors: dict[str, NDArray[Any]] = field(default_factory=dict)
    #: Policies that point into these arrays and that no thread is using. They are not saved.
    idle: list[Any] = field(init=False, repr=False)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("tables", "vectors"):
            vars(self).update({name: value, "idle": []})  # in one step, for other threads
        else:
            super().__setattr__(name, value)

    def __post_init__(self) -> None:
        self.capacity = self.n_rows
        # Copies, since arrays that were loaded or sent to a worker may be read-only.
        self.tables = {name: self._regrown(table) for name, table in self.tables.items()}
        self.vectors = {name: vector.copy() for name, vector in self.vectors.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self.n_rows, self.used_tables(), dict(self.vectors))

    def restarted_from(self, weights: NDArray[np.float64]) -> "State":
        """A state with other weights and a fresh optimizer; the rounds keep their count."""
        kept = {k: v for k, v in dict(self.vectors).items() if k in LASTING}
        return State(len(weights), {"weights": weights}, kept)

    def draft(self, capacity: int) -> "State":
        """The same arrays in other dicts, so that more can be added unseen by other threads."""
        draft = State(0)
        draft.n_rows, draft.capacity = self.n_rows, capacity
        draft.tables = {
            name: table if len(table) == capacity else draft._regrown(table)
            for name, table in self.tables.items()
        }
        draft.vectors = dict(self.vectors)
        return draft

    def used_tables(self) -> dict[str, NDArray[Any]]:
        return {name: table[: self.n_rows] for name, table in self.tables.items()}

    def table(self, name: str, width: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        if name not in self.tables:
            self.tables[name] = aligned_zeros(self.capacity, width, dtype)
            self.idle = []
        return self.tables[name]

    def vector(self, name: str, size: int, first: float = 0) -> NDArray[np.float64]:
        """A new one has ``first`` in its first place."""
        if name not in self.vectors:
            # A thread that predicts may ask at the same moment as the one that learns.
            return self.vectors.setdefault(name, np.r_[first, np.zeros(size - 1)])
        return self.vectors[name]

    def prior_weight(self) -> NDArray[np.float64]:
        """The one number by which a prior's scores are multiplied."""
        return self.vector("prior_weight", 1, first=1)

    def grow(self, n_rows: int) -> None:
        """Make room for new features. This replaces the dict of tables if they have to move."""
        if n_rows > self.capacity:
            before, self.capacity = self.capacity, max(n_rows, self.capacity * 3 // 2)
            try:
                self.tables = {name: self._regrown(table) for name, table in self.tables.items()}
            except BaseException:
                self.capacity = before
                raise
        self.n_rows = max(self.n_rows, n_rows)

    def _regrown(self, table: NDArray[Any]) -> NDArray[Any]:
        grown = aligned_zeros(self.capacity, table.shape[1], table.dtype)
        grown[: self.n_rows] = table[: self.n_rows]
        return grown


def aligned_zeros(n_rows: int, width: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no row touches more lines than it must."""
    size = n_rows * width * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(n_rows, width)
