"""Which rows of a log are alike: those of one rater, and the ratings of one request."""

import io
import pickle
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skbandit.feedback._records import is_missing
from skbandit.feedback.estimates import Floats
from skbandit.feedback.measures import Numbering
from skbandit.structures import frames

Groups = NDArray[np.intp]

# Separate requests would hardly all agree, if so many of them are expected not to.
_TELLING = 10
# More rows than this for each input, or fewer inputs, and they are a few contexts that recur.
_MOST_RATINGS, _FEWEST_REQUESTS = 20, 30


class Requests(NamedTuple):
    groups: Groups
    #: Whether the logged probabilities rule out that these are separate requests that look alike.
    are_certain: bool


def read_groups(groups: Any, n_rows: int) -> Groups:
    ids = np.asarray(frames.unwrap(groups), dtype=object)
    if ids.shape != (n_rows,):
        raise ValueError(f"groups has shape {ids.shape}, but the log has {n_rows} rows.")
    for row, group in enumerate(ids):
        if is_missing(group):
            raise ValueError(f"Row {row} has no group. If it stands alone, give it its own.")
    return _number(ids)


def group_by_rater(raters: list[Any]) -> Groups:
    """A row without a rater stands alone."""
    return _number(row if rater is None else str(rater) for row, rater in enumerate(raters))


def find_requests(X: Any, outputs: list[Any], log_probs: Floats) -> Requests | None:
    """The rows that rate one showing of one output, unless all seem to be requests of their own.

    Separate requests with one input get separate draws, which differ as often as the logged
    probabilities say. Ratings of one request never differ. That is tried on all rows with the same
    input, and then, since requests may recur as well, on those that stand together.
    """
    inputs, shown = _number_by_value(_rows(X)), _number_by_value(outputs)
    neighbours = np.cumsum(np.r_[0, np.diff(inputs) != 0])
    others = np.where(log_probs < 0, -np.expm1(np.minimum(log_probs, 0)), 0)
    for keys in (inputs, neighbours):
        groups = np.unique(keys * len(keys) + shown, return_inverse=True)[1]
        n_alike, n_agreeing = np.bincount(keys)[keys], np.bincount(groups)[groups]
        n_differing = np.sum((n_alike - n_agreeing) / np.maximum(1, n_alike - 1))
        n_expected, n_groups = others[n_alike > 1].sum(), groups.max() + 1
        if n_groups == len(keys) or n_differing > n_expected / 3:
            continue
        are_small = len(keys) <= _MOST_RATINGS * n_groups  # unlike those of a sorted log
        if n_expected >= _TELLING and (keys is inputs or are_small):
            return Requests(groups, True)
        if are_small and n_groups >= _FEWEST_REQUESTS and len(keys) > 1.5 * n_groups:
            return Requests(groups, False)
    return None


def find_requests_of_pairs(X: Any) -> Requests | None:
    """One request may give many pairs, as a ranking does."""
    inputs = _number_by_value(_rows(X))
    return Requests(inputs, False) if _FEWEST_REQUESTS <= inputs.max() + 1 < len(inputs) else None


def _rows(X: Any) -> Iterable[Any]:
    if frames.is_frame(X) or frames.is_series(X):
        return frames.to_list(X)
    if sparse.issparse(X):
        X = X.tocsr()
        ends = X.indptr[1:-1]
        columns, values = np.split(X.indices, ends), np.split(X.data, ends)
        return [a.tobytes() + b.tobytes() for a, b in zip(columns, values, strict=True)]
    if isinstance(X, np.ndarray):
        return X.tolist() if X.dtype == object else [row.tobytes() for row in X]
    return X


def _number_by_value(values: Iterable[Any]) -> Groups:
    """Rows are lists, dicts, arrays and more, of which only the pickles can all be compared."""
    return _number(hash(_content(value)) for value in values)


def _content(value: Any) -> bytes:
    pickler = pickle.Pickler(stream := io.BytesIO())
    pickler.fast = True  # or the bytes would depend on which parts are one object
    pickler.dump(value)
    return stream.getvalue()


def _number(keys: Iterable[Any]) -> Groups:
    return np.fromiter(map(Numbering().__getitem__, keys), np.intp)
