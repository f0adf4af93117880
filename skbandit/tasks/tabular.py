"""What the tasks share whose input is one row of features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skbandit.features.groups import CsrView
from skbandit.structures import frames
from skbandit.tasks.base import Batch
from skbandit.tasks.columns import Columns
from skbandit.tasks.labelled import LabelledTask


@dataclass(eq=False)
class TabularTask(LabelledTask):
    """``X`` is a matrix, a data frame or a list of dicts, and each label has one score."""

    def check_input(self, X: Any, columns: Columns, reset: bool) -> Any:
        if not reset and (matrix := columns.read_plain(X, self.encoder.n_positional)) is not None:
            return matrix
        if type(X) is list and (not X or (type(X[0]) is dict and columns.names is None)):
            return X
        if _holds_dicts(X := frames.unwrap(X)):
            return list(X) if columns.names is None else columns.read_dicts(list(X))
        if self.encoder.is_named and frames.is_frame(X) and not frames.is_unnamed(X):
            return frames.to_dicts(X)
        return columns.validate(X, self.encoder.n_positional, reset)

    def encode(self, X: Any, known: int | None, offset: int = 0) -> Batch:
        if type(X) is list:
            return Batch(self.encoder.encode([[row] for row in X], known, offset, part=""), X)
        return Batch(self.encoder.encode_matrix(X, known, offset), X)

    def encode_slice(self, X: Any, start: int, stop: int, known: int) -> Batch:
        if not sparse.issparse(X):
            return super().encode_slice(X, start, stop, known)
        # SciPy would copy the rows, which takes longer than predicting them.
        offsets = X.indptr[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        shape = len(offsets) - 1, X.shape[1]
        view = CsrView(offsets - offsets[0], X.indices[entries], X.data[entries], shape)
        return self.encode(view, known, start)

    def feature_rows(self, X: Any) -> Any:
        return X

    def score_shapes(self, batch: Batch) -> list[tuple[int, ...]]:
        return [()] * len(batch)

    def format_marginals(self, batch: Batch, rows: NDArray[np.float64]) -> Any:
        return rows[:, : len(self.classes)].copy()

    def views(self, table: NDArray[Any]) -> dict[str, NDArray[Any]]:
        n = len(self.classes)
        return {"intercept": table[0, :n], "coef": table[1:, :n].T}


def _holds_dicts(X: Any) -> bool:
    is_list = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object)
    return is_list and len(X) > 0 and isinstance(next(iter(X)), Mapping)
