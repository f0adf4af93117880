"""A first look at the data, from which tasks recognise their structure."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from scipy import sparse

from skbandit.features.groups import is_item_sequence
from skbandit.feedback._records import is_missing
from skbandit.structures import frames


class Preview:
    """The first input and the first answer that are not empty; ``None`` for a table's rows."""

    def __init__(self, X: Any, y: Any) -> None:
        if isinstance(X, Iterator):
            raise ValueError("structure='auto' cannot look into an iterator; pass X as a list.")
        X, y = frames.unwrap(X), frames.unwrap(y)
        self.X, self.y = X, y
        is_table = sparse.issparse(X) or frames.is_frame(X) or not _is_list(X)
        self.row = None if is_table else _first_filled(X)
        #: Whether an input is a list of feature rows.
        self.is_nested = _is_nested(self.row)
        self.answer: Any = _first_filled(y) if self.is_nested and _is_list(y) else None

    def holds(self, kind: type) -> bool:
        """Whether the inputs are of a class. A single one counts, for its task to refuse."""
        return isinstance(self.row, kind) or isinstance(self.X, kind)

    @property
    def has_label_lists(self) -> bool:
        return _is_list(self.answer) and _are_labels(list(self.answer))


def _are_labels(answer: list[Any]) -> bool:
    """As opposed to references, each a list of words, or to losses."""
    if _is_list(answer[0]) and not isinstance(answer[0], tuple):
        return False
    given = [value for value in answer if not is_missing(value)]
    floats = [x for x in given if isinstance(x, Real) and not isinstance(x, Integral)]
    # Whole numbers with gaps are labels that NaN has turned into floats.
    return not floats or (len(given) < len(answer) and all(x % 1 == 0 for x in floats))


def _is_list(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and (hasattr(value, "__iter__") or frames.is_frame(value))
    return (
        is_sized and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def _first_filled(rows: Any) -> Any:
    for row in frames.to_list(rows) if frames.is_frame(rows) else rows:
        row = row.items() if is_item_sequence(row) else frames.unwrap(row)
        if sparse.issparse(row) or (len(row) if _is_list(row) else not is_missing(row)):
            return row
    return None


def _is_nested(row: Any) -> bool:
    if frames.is_frame(row) or getattr(row, "ndim", 1) > 1:
        return True
    return _is_list(row) and (isinstance(part := next(iter(row)), Mapping) or _is_list(part))
