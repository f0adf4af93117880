"""The forms that one item's feature rows may take: its tokens, candidates or edges."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skbandit.features._names import NamedRows
from skbandit.features._rows import add_if_complete
from skbandit.features.gaps import split_gaps
from skbandit.structures import frames

_NUMBER = (Real, np.bool_)


class NamedMatrix(NamedTuple):
    """A matrix whose columns are matched by name, like the keys of dicts."""

    matrix: Any
    names: tuple[str, ...]


class CsrView(NamedTuple):
    """Some rows of a CSR matrix, in its own memory."""

    indptr: Any
    indices: Any
    data: Any
    shape: tuple[int, int]

    def tocsr(self) -> "CsrView":
        return self


def flatten(features: Any) -> list[tuple[str, float]]:
    """The names and values of one dict or list of strings; a missing value is NaN."""
    rows = NamedRows()
    if add_if_complete(rows, [features]):
        return rows.pairs()
    present, gaps = split_gaps(features)
    rows.add([present])
    return rows.pairs() + [(name, math.nan) for name in gaps]


def as_group(group: Any, row: int) -> Any:
    """A list of named rows, a numeric matrix or a ``NamedMatrix``."""
    if type(group) is list and (not group or type(group[0]) is dict or not _is_numeric(group[0])):
        return group
    if type(group) is np.ndarray and group.ndim == 2 and group.dtype.kind in "biuf":
        return group
    if is_item_sequence(group):
        return group.items()
    if isinstance(group, NamedMatrix):
        if frames.is_frame(group.matrix) and not frames.is_unnamed(group.matrix):
            return _read_frame(frames.match_columns(group.matrix, group.names, f"row {row}"), row)
        matrix = as_group(group.matrix, row)
        if isinstance(matrix, list) and not matrix:
            return matrix
        if getattr(matrix, "shape", (0, -1))[1] != len(group.names):
            raise ValueError(f"Row {row} needs a matrix with one column for each feature name.")
        return NamedMatrix(matrix, group.names)
    if frames.is_frame(group):
        return _read_frame(group, row)
    if frames.is_series(group):
        return as_group(frames.to_list(group), row)
    if isinstance(group, np.ndarray) and group.ndim and group.dtype.kind in "OUS":
        return as_group(group.tolist(), row)
    if isinstance(group, tuple | list) and type(group) is not list:
        return as_group(list(group), row)
    return _as_matrix(group, row)


def is_item_sequence(group: Any) -> bool:
    """Whether it is python-crfsuite's, which gives its dicts only through ``items()``."""
    return type(group).__name__ == "ItemSequence"


def _read_frame(frame: Any, row: int) -> Any:
    names, others = frames.column_names(frame), frames.non_numeric_columns(frame)
    if frames.is_unnamed(frame) or not any(isinstance(name, str) for name in names):
        if others:
            raise TypeError(f"Row {row} must hold real numbers, or have names for its columns.")
        return frames.to_matrix(frame)
    # A column of gaps may be a category, which only the encoder knows.
    if others or np.isnan(matrix := frames.to_matrix(frame)).any():
        return frames.to_dicts(frame)
    return NamedMatrix(matrix, tuple(names))


def _is_numeric(row: Any) -> bool:
    if isinstance(row, list | tuple | np.ndarray):
        return getattr(row, "ndim", 1) == 0 or (len(row) > 0 and isinstance(row[0], _NUMBER))
    return isinstance(row, _NUMBER)


def _as_matrix(group: Any, row: int) -> Any:
    frames.refuse_lazy(group, f"X[{row}]")
    try:
        matrix = group if sparse.issparse(group) else np.asarray(group)
    except ValueError:
        raise ValueError(f"Row {row} has feature rows of different lengths.") from None
    if matrix.shape == (0,):
        return []
    if matrix.ndim != 2:
        found = f"shape {matrix.shape}" if matrix.ndim else f"a {type(group).__name__}"
        raise ValueError(
            f"Row {row} of X must itself be a sequence of feature rows: a list of dicts, a list "
            f"of string lists or a 2-D matrix. Got {found}; X is nested one level too few or many."
        )
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"Row {row} must hold real numbers, got {matrix.dtype}.")
    return matrix
