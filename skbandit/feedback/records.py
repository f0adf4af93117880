"""Keys and logs: what is passed as ``y`` in place of labels.

Each is a 1-D object array of records, which scikit-learn splits and shuffles along with ``X``.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._records import (
    as_column,
    is_missing,
    logarithms,
    make_records,
    read_column,
)
from skbandit.feedback.named import flag_rows, name_losses
from skbandit.feedback.rater_ids import RaterId, check_rater
from skbandit.structures import frames

__all__ = ["Key", "LogArray", "LoggedDecision", "LoggedPair", "as_keys", "logged", "logged_pairs"]

Loss = float | tuple[float | None, ...] | None
_OBJECT = np.dtype(object)
#: A step is multiplied by its weight, and a larger one would leave a score too few digits.
MOST_WEIGHT = 1e12


class _NoLabel:
    """Whatever takes ``y`` for labels begins by sorting them, and so gets this message."""

    __slots__: tuple[str, ...] = ()

    def __lt__(self, other: object) -> bool:
        raise TypeError(
            "y is a log or holds keys, but this scorer or meta-estimator needs labels. Leave "
            "scoring=None, which uses the estimator's own score, or use skbandit.evaluate."
        )

    __gt__ = __lt__

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple([getattr(self, name) for name in self.__slots__])

    def __setstate__(self: Any, state: tuple[None, dict[str, Any]]) -> None:
        """Older pickles have the fields by name, and lack the newer ones."""
        for field in fields(self):
            setattr(self, field.name, state[1].get(field.name, field.default))


@dataclass(slots=True)
class Key(_NoLabel):
    """What a judge is given to recognise a row; made by :func:`as_keys`."""

    value: Any


@dataclass(slots=True)
class LoggedDecision(_NoLabel):
    """One output that was shown and what came of it; made by :func:`logged`."""

    output: Any
    loss: Loss = None
    log_prob: float | tuple[float, ...] | None = None
    index: Any = None
    correction: Any = None
    allowed: Any = None
    weight: float = 1.0
    rater: RaterId | None = None


@dataclass(slots=True)
class LoggedPair(_NoLabel):
    """Two outputs that were shown and the choice between them; made by :func:`logged_pairs`."""

    a: Any
    b: Any
    preference: float | None = None
    index_a: Any = None
    index_b: Any = None
    rater: RaterId | None = None


class LogArray(np.ndarray[Any, np.dtype[np.object_]]):
    """An array of records, as :func:`logged`, :func:`logged_pairs` and the readers return it.

    Examples
    --------
    >>> from skbandit import logged
    >>> log = logged(["sales", "billing"], loss=[0.25, None], rater=["ann", "bo"])
    >>> log.to_frame()[["output", "loss", "rater"]]
        output  loss rater
    0    sales  0.25   ann
    1  billing   NaN    bo
    """

    # So that logs which are concatenated give a log.
    __array_priority__ = 1.0

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from a log is no log."""
        return array[()] if return_scalar else array.view(np.ndarray)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """A row for each record, and a column for each of its fields.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, default="pandas"
            The library whose frame it is.

        Returns
        -------
        frame : DataFrame or Table
        """
        records = self.tolist()
        names = (records[0] if records else LoggedDecision).__slots__
        columns = {name: [_cell(getattr(record, name)) for record in records] for name in names}
        if any(isinstance(rater, int) for rater in columns["rater"]):
            # Beside a gap, pandas would round long ids; beside a string, the others refuse them.
            is_whole = all(
                isinstance(rater, int) and abs(rater) < 2**63 for rater in columns["rater"]
            )
            columns["rater"] = [x if is_whole or x is None else str(x) for x in columns["rater"]]
        return nw.from_dict(columns, backend=backend).to_native()


def _cell(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def as_keys(values: Iterable[Any]) -> NDArray[np.object_]:
    """Wrap one key per row, to be passed as ``y`` and handed to a callable judge.

    Parameters
    ----------
    values : iterable
        Anything by which the judge knows a row: an id, the raw text.

    Returns
    -------
    keys : ndarray of shape (n_rows,)

    Examples
    --------
    >>> from skbandit import as_keys
    >>> as_keys(["ticket-17", "ticket-18"])[1]
    Key(value='ticket-18')
    """
    return object_array([Key(value) for value in as_column("values", values)])


def logged(
    outputs: Iterable[Any],
    *,
    loss: Iterable[Any] | None = None,
    reward: Iterable[Any] | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
    log_prob: Iterable[Any] | None = None,
    prob: Iterable[Any] | None = None,
    index: Iterable[Any] | None = None,
    correction: Iterable[Any] | None = None,
    allowed: Iterable[Any] | None = None,
    weight: Iterable[Any] | None = None,
    rater: Iterable[Any] | None = None,
) -> LogArray:
    """Make a log, to be passed as ``y``, from columns with one entry per decision.

    ``None`` or NaN marks a missing entry in any column but ``outputs``. A frame whose columns
    name classes or labels is matched to the model's by name.

    Parameters
    ----------
    outputs : iterable
        What was shown.
    loss : iterable, default=None
        Losses in [0, 1]. An entry may be a list with one for each token of a tagger's output, label
        of a set, or position of a slate.
    reward : iterable, default=None
        In place of ``loss``: values within ``reward_range``, higher is better.
    reward_range : (float, float), default=(0, 1)
        The worst and the best reward, such as ``(1, 5)`` for stars.
    log_prob, prob : iterable, default=None
        The probability with which each output was shown, in either form. Give neither for
        a deterministic system. For a slate an entry may instead be a list, with the chance of
        each position's item being there.
    index : iterable, default=None
        Which candidate or derivation was shown, from ``sample(return_index=True)``. Needed
        where several look the same.
    correction : iterable, default=None
        The right answer, where a person gave it. A tagger's may have ``None`` for tokens
        left open.
    allowed : iterable, default=None
        The classes that could have been shown, as given to ``sample``: for each row, or for all.
    weight : iterable, default=None
        How many events each row stands for, where the log was thinned.
    rater : iterable, default=None
        Who gave each rating, as a string or an integer.

    Returns
    -------
    log : ndarray of shape (n_rows,)

    Examples
    --------
    >>> from skbandit import logged
    >>> log = logged(["sales", "billing"], reward=[4, None], reward_range=(1, 5), prob=[0.5, 0.9])
    >>> [decision.loss for decision in log]
    [0.25, None]
    """
    if loss is not None and reward is not None:
        raise ValueError("Give loss or reward, not both.")
    if log_prob is not None and prob is not None:
        raise ValueError("Give log_prob or prob, not both.")
    if loss is None and reward is None and correction is None:
        raise ValueError("A log needs feedback: give loss, reward or correction.")
    if reward is None and tuple(reward_range) != (0, 1):
        raise ValueError("reward_range describes reward; a loss always lies in [0, 1].")

    shown = as_column("outputs", _by_name(outputs))
    n = len(shown)
    if reward is None:
        losses = read_column("loss", loss, n, _check_losses, as_is=(0.0, 1.0))
    else:
        worst, best = reward_range
        read = _per_token(_reward_reader(worst, best))
        losses = read_column(
            "reward", reward, n, read, at_once=lambda r: (best - r) / (best - worst)
        )
    if frames.is_frame(given := loss if reward is None else reward):
        losses = name_losses(losses, given, shown)
    if prob is None:
        log_probs = read_column("log_prob", log_prob, n, _check_log_probs, as_is=(-1e300, 0.0))
    else:
        log_probs = read_column("prob", prob, n, _logs_of_probs, at_once=logarithms)
    columns = [
        shown,
        losses,
        log_probs,
        read_column("index", index, n),
        read_column("correction", _by_name(correction), n),
        read_column("allowed", allowed_by_row(allowed, n), n),
        read_column("weight", weight, n, _check_weight, default=1.0),
        read_column("rater", rater, n, check_rater, at_once=None),
    ]
    return make_records(LoggedDecision, columns, LogArray)


def logged_pairs(
    a: Iterable[Any],
    b: Iterable[Any],
    preference: Iterable[Any],
    *,
    index_a: Iterable[Any] | None = None,
    index_b: Iterable[Any] | None = None,
    rater: Iterable[Any] | None = None,
) -> LogArray:
    """Make a log of A-or-B choices, to be passed as ``y``.

    Parameters
    ----------
    a, b : iterable
        The two outputs that were shown, as from ``sample_pairs``.
    preference : iterable
        1 where ``a`` was chosen, 0 where ``b`` was, 0.5 for a tie, ``None`` or NaN for no answer.
    index_a, index_b : iterable, default=None
        Which candidates or derivations were shown, where several look the same.
    rater : iterable, default=None
        Who made each choice, as a string or an integer; ``None`` or NaN where that is unknown.

    Returns
    -------
    log : ndarray of shape (n_rows,)

    Examples
    --------
    >>> from skbandit import logged_pairs
    >>> logged_pairs(["sales"], ["billing"], [0])[0].preference
    0.0
    """
    first = as_column("a", _by_name(a))
    n = len(first)
    columns = [
        first,
        as_column("b", _by_name(b), n),
        read_column("preference", preference, n, check_preference),
        read_column("index_a", index_a, n),
        read_column("index_b", index_b, n),
        read_column("rater", rater, n, check_rater, at_once=None),
    ]
    return make_records(LoggedPair, columns, LogArray)


def object_array(values: list[Any]) -> NDArray[np.object_]:
    """A 1-D array of the values, whatever they are; ``np.array`` would unpack lists."""
    array = np.fromiter(values, _OBJECT, len(values))
    is_log = len(values) and isinstance(values[0], LoggedDecision | LoggedPair)
    return array.view(LogArray) if is_log else array


def answered_mean(values: NDArray[np.float64], weights: NDArray[np.float64] | None) -> float:
    """The weighted mean of the values that are not NaN; NaN if there are none."""
    counted = ~np.isnan(values) * (1.0 if weights is None else weights)
    return float(np.nan_to_num(values) @ counted / counted.sum()) if counted.any() else math.nan


def check_loss(value: Any) -> float:
    loss = _number(value)
    if not 0 <= loss <= 1:
        raise ValueError(f"a loss must lie in [0, 1], got {loss}")
    return loss


def check_preference(value: Any) -> float:
    preference = _number(value)
    if not 0 <= preference <= 1:
        raise ValueError(f"a preference must be 1 (a), 0 (b) or 0.5 (a tie), got {preference}")
    return preference


def _number(value: Any) -> float:
    # Databases return Decimal, which has __float__ but is no Real.
    if type(value) is float or isinstance(value, Real):
        return float(value)
    if isinstance(value, str | bytes) or not hasattr(value, "__float__") or np.ndim(value):
        raise TypeError(f"expected a number, got {value!r}")
    return float(value)


def _reward_reader(worst: float, best: float) -> Callable[[Any], float]:
    if not -math.inf < worst < best < math.inf:
        raise ValueError(f"reward_range must be finite and increasing, got {(worst, best)}.")

    def read(value: Any) -> float:
        reward = _number(value)
        if not worst <= reward <= best:
            raise ValueError(f"{reward} is outside reward_range={(worst, best)}")
        return (best - reward) / (best - worst)

    return read


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _per_token(read: Callable[[Any], float]) -> Callable[[Any], Loss]:
    def read_all(value: Any) -> Loss:
        if _is_list(value):
            return tuple(None if is_missing(part) else read(part) for part in value)
        return read(value)

    return read_all


_check_losses = _per_token(check_loss)


def _check_log_prob(value: Any) -> float:
    log_prob = _number(value)
    if not -math.inf < log_prob <= 0:
        raise ValueError(f"a log-probability must be finite and at most 0, got {log_prob}")
    return log_prob


def _log_of_prob(value: Any) -> float:
    prob = _number(value)
    if not 0 < prob <= 1:
        raise ValueError(f"a probability must be above 0 and at most 1, got {prob}")
    return math.log(prob)


def _per_position(read: Callable[[Any], float]) -> Callable[[Any], float | tuple[float, ...]]:
    return lambda value: tuple(map(read, value)) if _is_list(value) else read(value)


_check_log_probs, _logs_of_probs = _per_position(_check_log_prob), _per_position(_log_of_prob)


def _check_weight(value: Any) -> float:
    weight = _number(value)
    if not 0 <= weight <= MOST_WEIGHT:
        raise ValueError(f"a weight must be at least 0 and at most {MOST_WEIGHT:g}, got {weight}")
    return weight


def _by_name(values: Any) -> Any:
    return flag_rows(values) if frames.is_frame(values) else values


def allowed_by_row(allowed: Any, n_rows: int) -> Any:
    """One list of classes, or one flag for each, holds for all rows."""
    if allowed is None or isinstance(allowed, Mapping):
        return allowed and [allowed] * n_rows
    entries = frames.named_row(allowed) if frames.is_series(allowed) else _by_name(allowed)
    if isinstance(entries, Mapping) and all(isinstance(x, bool) for x in entries.values()):
        return [entries] * n_rows
    entries = as_column("allowed", allowed if isinstance(entries, Mapping) else entries)
    if not entries or not all(np.isscalar(x) and not is_missing(x) for x in entries):
        return entries
    if len(set(entries)) < len(entries) and not isinstance(entries[0], bool | np.bool_):
        raise ValueError(
            "allowed lists a class twice. Give one list for all rows, or one for each."
        )
    return [entries] * n_rows
