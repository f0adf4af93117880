"""The one place where parameters, ``y`` and sample weights are checked."""

import math
from collections.abc import Callable, Iterable, Mapping, Set
from enum import Enum
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from skbandit.feedback._records import common_type, own_weights, plain_list
from skbandit.feedback.records import MOST_WEIGHT, Key, LogArray, LoggedDecision, LoggedPair
from skbandit.structures import frames


class Option(NamedTuple):
    """One kind of value that a parameter may take."""

    description: str
    accepts: Callable[[Any], bool]


def number(low: float, high: float = math.inf, *, closed: bool = True) -> Option:
    """A number below ``high``, and at least ``low`` or, unless ``closed``, above it."""
    return Option(
        f"a number in {'[' if closed else '('}{low}, {high})",
        lambda x: _is(Real, x) and (low <= x if closed else low < x) and x < high,
    )


def integer(low: int, high: float = math.inf) -> Option:
    return Option(
        f"an integer of at least {low}" if high == math.inf else f"an integer from {low} to {high}",
        lambda x: _is(Integral, x) and low <= x <= high,
    )


def _is(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


BOOLEAN = Option("a bool", lambda x: isinstance(x, bool | np.bool_))
CALLABLE = Option("a callable", callable)
COLLECTION = Option("a list", lambda x: hasattr(x, "__len__") and not isinstance(x, str | bytes))
NAME = Option("the name of a loss", lambda name: isinstance(name, str))
POSITIVE = number(0, closed=False)
SHARE = [number(0, 1), Option("1", lambda x: isinstance(x, Real) and x == 1)]

#: What each parameter may be, in whichever estimator has it: options, strings or ``None``.
CONSTRAINTS: dict[str, list[Any]] = {
    "alpha": [number(0)],
    "average": ["auto", BOOLEAN],
    "classes": [None, COLLECTION],
    "constraints": [None, "bio", COLLECTION],
    "early_stopping": [BOOLEAN],
    "epoch_size": [None, integer(1)],
    "fit_intercept": [BOOLEAN],
    "forgetting": [number(0, 1)],
    "learning_rate": ["auto", POSITIVE],
    "max_iter": [integer(0)],
    "max_rounds": [None, integer(0)],
    "momentum": [number(0, 1)],
    "n_features": [None, integer(1, 2**31 - 2)],
    "n_iter_no_change": [None, integer(1)],
    "n_jobs": [None, Option("a non-zero integer", lambda x: _is(Integral, x) and x != 0)],
    "optimizer": ["auto", "sgd", "adagrad"],
    "order": [integer(1, 2)],
    "pair_features": [BOOLEAN],
    "prior": [
        None,
        Option("a fitted estimator", lambda x: hasattr(x, "fit") and hasattr(x, "predict")),
        CALLABLE,
    ],
    "random_state": [
        None,
        integer(0, 2**64 - 1),
        Option(
            "a NumPy RandomState or Generator",
            lambda x: isinstance(x, np.random.RandomState | np.random.Generator),
        ),
    ],
    "schedule": ["constant", "invsqrt", "inverse"],
    "slate_size": [integer(1, 100_000)],
    "temperature": [None, POSITIVE],
    "validation_fraction": [number(0, 1, closed=False)],
    "validation_interval": [None, integer(1)],
    "verbose": [BOOLEAN, integer(0)],
}


def check_value(name: str, value: Any, options: list[Any]) -> None:
    for option in options:
        if isinstance(option, Option):
            if option.accepts(value):
                return
        elif value is option or (isinstance(value, str) and value == option):
            return
    *others, last = [o.description if isinstance(o, Option) else repr(o) for o in options]
    expected = f"{', '.join(others)} or {last}" if others else last
    raise ValueError(f"{name} must be {expected}; got {value!r}.")


def check_parameters(parameters: Mapping[str, Any], own: Mapping[str, list[Any]]) -> None:
    for name, value in parameters.items():
        options = own.get(name) or CONSTRAINTS.get(name)
        if options:
            check_value(name, value, options)


class Given(Enum):
    """What ``y`` holds."""

    NOTHING = "nothing"
    ANSWERS = "answers"
    KEYS = "keys"
    DECISIONS = "logged decisions"
    PAIRS = "logged pairs"


class Target(NamedTuple):
    given: Given
    values: list[Any]


_RECORDS = {Key: Given.KEYS, LoggedDecision: Given.DECISIONS, LoggedPair: Given.PAIRS}
_ARRAYS = np.ndarray, LogArray


def check_target(y: Any, n_rows: int, one_label_each: bool) -> Target:
    """``y`` as a list with an entry for each row, and what kind of entries they are."""
    if y is None:
        return Target(Given.NOTHING, [])
    is_plain = type(y) in _ARRAYS and y.ndim == 1 and y.dtype.kind not in "Mm"
    values = y.tolist() if is_plain else _as_list(y, one_label_each)
    if len(values) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(values)} rows."
        )
    if (kind := common_type(values)) in _RECORDS:
        return Target(_RECORDS[kind], values)
    if kind is None and not _RECORDS.keys().isdisjoint(map(type, values)):
        each = [_RECORDS.get(type(value), Given.ANSWERS) for value in values]
        row = next(row for row, given in enumerate(each) if given != each[0])
        raise ValueError(f"y starts with {each[0].value}, but row {row} has {each[row].value}.")
    if values and frames.is_series(values[0]):
        values = list(map(frames.unwrap, values))
    return Target(Given.ANSWERS, values)


def _as_list(y: Any, one_label_each: bool) -> list[Any]:
    if isinstance(y := frames.unwrap(y), list):
        return list(y)
    frames.refuse_lazy(y, "y")
    if frames.is_frame(y) and not (one_label_each and y.shape[1] == 1):
        return frames.to_list(y)
    if sparse.issparse(y) or isinstance(y, str | bytes | Mapping | Set):
        raise ValueError(f"y must have one entry for each row, got a {type(y).__name__}.")
    if hasattr(y, "__array__"):
        if one_label_each and np.asarray(y).shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        y = plain_list(y)
    if isinstance(y, str) or not isinstance(y, Iterable):
        raise ValueError(f"y must have one entry for each row, got {y!r}.")
    return list(y)


def check_weights(sample_weight: Any, target: Target, n_rows: int) -> NDArray[np.float64] | None:
    """The weight of each row, times its own if it comes from a log; ``None`` if all are 1."""
    weights = own_weights(target.values) if target.given is Given.DECISIONS else None
    if sample_weight is None:
        return weights
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    given = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", ensure_all_finite=False
    )
    if given.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {given.shape}, but there are {n_rows} rows.")
    bad = np.flatnonzero(~((given >= 0) & (given <= MOST_WEIGHT)))
    if len(bad):
        raise ValueError(
            f"Row {bad[0]}: sample_weight must be finite and at least 0, and at most "
            f"{MOST_WEIGHT:g}; got {given[bad[0]]}."
        )
    return given if weights is None else given * weights


def count_rows(X: Any) -> int:
    return len(X) if type(X) is list else int(X.shape[0])


def draw_seed(random_state: Any) -> int:
    """The seed of the engine's streams. An integer is its own."""
    if isinstance(random_state, Integral):
        return int(random_state)
    source = np.random.default_rng() if random_state is None else random_state
    return int.from_bytes(source.bytes(7), "little")
