"""The one reader of data frames and series, be they pandas', polars' or Arrow's.

Rows are taken by position, whatever a pandas index says. Columns are taken by name.
"""

import reprlib
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

# By type, whether it is a frame and whether a series: a serving loop would feel the asking.
_KINDS: dict[type, tuple[bool, bool]] = {}
_NUMBER_OR_GAP = (Real, np.bool_, Decimal, type(None))
# The classes of the usual dtypes, as polars and as NumPy name them.
_PLAIN_NUMBERS = {
    f"{name}{suffix}"
    for name in ("Float32", "Float64", "Int8", "Int16", "Int32", "Int64", "UInt8")
    for suffix in ("", "DType")
}


def is_frame(value: Any) -> bool:
    return (_KINDS.get(type(value)) or _find_kind(value))[0]


def is_series(value: Any) -> bool:
    return (_KINDS.get(type(value)) or _find_kind(value))[1]


def _find_kind(value: Any) -> tuple[bool, bool]:
    native = _chunked(value)
    kind = nw.dependencies.is_into_dataframe(native), nw.dependencies.is_into_series(native)
    return _KINDS.setdefault(type(value), kind)


def is_sparse(frame: Any) -> bool:
    """Whether all its columns are pandas' sparse ones, which ``to_matrix`` would fill in."""
    return {type(dtype).__name__ for dtype in getattr(frame, "dtypes", ())} == {"SparseDtype"}


def refuse_lazy(value: Any, what: str) -> None:
    if nw.dependencies.is_polars_lazyframe(value):
        raise TypeError(f"{what} is a LazyFrame, which has no rows yet. Pass {what}.collect().")


def column_names(frame: Any) -> list[Any]:
    return _wrap(frame).columns


def is_unnamed(frame: Any) -> bool:
    """Whether its columns have only the names that pandas or polars give to those of an array."""
    names = column_names(frame)
    return names in (list(range(len(names))), [f"column_{k}" for k in range(len(names))])


def select(frame: Any, names: Sequence[Any]) -> Any:
    """A frame of the same library, with those columns in that order."""
    table = _wrap(frame)
    places = {name: k for k, name in enumerate(table.columns)}
    return table[:, [places[name] for name in names]].to_native()


def match_columns(frame: Any, names: Sequence[Any], what: str) -> Any:
    """The frame with its columns in the order of ``names``, which must be just those it has.

    An unnamed frame stays as it is. ``what`` is the argument that a message should speak of.
    """
    own = column_names(frame)
    if own == list(names) or (set(own) != set(names) and is_unnamed(frame)):
        return frame
    _check_names(own, names, what)
    return select(frame, names)


def match_keys(row: Mapping[Any, Any], names: Sequence[Any], what: str) -> list[Any]:
    """The values of a dict in the order of ``names``, which must be just the keys that it has."""
    _check_names(row, names, what)
    return [row[name] for name in names]


def _check_names(given: Collection[Any], names: Sequence[Any], what: str) -> None:
    own, wanted = set(given), set(names)
    if own != wanted:
        faults = {
            "lacks": [name for name in names if name not in own],
            "has the unknown": [name for name in given if name not in wanted],
        }
        found = " and ".join(f"{verb} {reprlib.repr(x)}" for verb, x in faults.items() if x)
        raise ValueError(f"The columns of {what} are matched by name, but it {found}.")


def non_numeric_columns(frame: Any) -> list[Any]:
    """The names of those that hold anything but numbers, booleans and gaps."""
    if {getattr(dtype, "kind", "O") for dtype in getattr(frame, "dtypes", [object])} <= set("biuf"):
        return []  # pandas tells this many times sooner than a schema is made
    table = _wrap(frame)
    return [
        name
        for name, dtype in table.schema.items()
        if not (dtype.is_numeric() or dtype == nw.Boolean)
        and not all(isinstance(x, _NUMBER_OR_GAP) for x in _values(table.get_column(name)))
    ]


def to_matrix(frame: Any) -> NDArray[Any]:
    """A frame without ``non_numeric_columns`` as an array of numbers, in which a gap is NaN."""
    table = _wrap(frame)
    if not table.columns:
        return np.empty(table.shape)
    if (matrix := table.to_numpy()).dtype.kind in "biuf":
        return matrix
    return np.array([_values(column) for column in table.iter_columns()], dtype=np.float64).T


def plain_matrix(frame: Any, names: list[str]) -> NDArray[Any] | None:
    """``to_matrix`` in a tenth of the time, if it has just those columns, all of plain numbers."""
    kinds = {type(dtype).__name__ for dtype in getattr(frame, "dtypes", [object])}
    return frame.to_numpy() if kinds <= _PLAIN_NUMBERS and list(frame.columns) == names else None


def to_list(values: Any) -> list[Any]:
    """A series' values, or a list for each row of a frame: Python's own, and ``None`` for a gap."""
    if is_series(values):
        return _values(_wrap_series(values))
    table = _wrap(values)
    columns = [_values(column) for column in table.iter_columns()]
    return list(map(list, zip(*columns, strict=True))) or [[] for _ in range(len(table))]


def unwrap(values: Any) -> Any:
    """A series of labels or items as a list, in which times are NumPy's; anything else as it is."""
    if not is_series(values):
        return values
    series = _wrap_series(values)
    if series.dtype.is_temporal() and (times := np.asarray(values)).dtype.kind in "Mm":
        return list(times)
    return _values(series)


def named_row(row: Any) -> Any:
    """A frame of one row, or a row of a pandas frame, as a dict; anything else is unwrapped."""
    if is_frame(row) and len(row) == 1:
        return to_list(row)[0] if is_unnamed(row) else to_dicts(row)[0]
    index = nw.maybe_get_index(_wrap_series(row)) if is_series(row) else None
    if index is not None and len(index) and all(isinstance(name, str) for name in index):
        return dict(zip(index, to_list(row), strict=True))
    return unwrap(row)


def to_dicts(frame: Any) -> list[dict[Any, Any]]:
    """A dict for each row, in which a gap is ``None``."""
    names = column_names(frame)
    return [dict(zip(names, row, strict=True)) for row in to_list(frame)]


def take_rows(X: Any, rows: slice | Sequence[int] | NDArray[np.integer]) -> Any:
    """Some rows of a frame, series, matrix or list, as one of the same kind."""
    if is_frame(X) or is_series(X):
        return (_wrap(X) if is_frame(X) else _wrap_series(X))[rows].to_native()
    return _safe_indexing(X, rows)


def stack_frames(frames: Sequence[Any]) -> Any:
    """The rows of all frames, in one of the first's library. A column that some lack has gaps."""
    tables = [_wrap(frame) for frame in frames]
    first = tables[0]
    if all(t.implementation == first.implementation and t.schema == first.schema for t in tables):
        stacked = nw.concat(tables)
        return nw.maybe_reset_index(stacked).to_native()
    # Only pandas would find a common type by itself, as for a column that is all gaps in one frame.
    rows = [row for frame in frames for row in to_dicts(frame)]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {name: [row.get(name) for row in rows] for name in names}
    for name, values in columns.items():
        if any(isinstance(value, float) for value in values):
            columns[name] = [float(x) if isinstance(x, int) else x for x in values]
    return nw.from_dict(columns, backend=first.implementation).to_native()


def _wrap(frame: Any) -> nw.DataFrame[Any]:
    return nw.from_native(_chunked(frame), eager_only=True)


def _wrap_series(series: Any) -> nw.Series[Any]:
    return nw.from_native(_chunked(series), series_only=True)


def _chunked(value: Any) -> Any:
    """narwhals knows Arrow's tables and their columns, but not the pieces that they are made of."""
    if (arrow := nw.dependencies.get_pyarrow()) is not None:
        if isinstance(value, arrow.Array):
            return arrow.chunked_array([value])
        if isinstance(value, arrow.RecordBatch):
            return arrow.Table.from_batches([value])
    return value


def _values(column: nw.Series[Any]) -> list[Any]:
    values = column.to_list()
    for row in np.flatnonzero(column.is_null().to_numpy()):
        values[row] = None
    return values
