"""What another model scores the parts of an input: read, checked, and put in one table."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from skbandit.feedback._records import plain_list
from skbandit.structures import frames

# Added to every probability, so that ratings can overcome a 0.
_FLOOR = 0.05
_LARGEST = 1e100


class Scores(NamedTuple):
    """A row for each feature row, and a column for each of ``labels`` if there are any."""

    table: NDArray[np.float64]
    labels: Sequence[Any] = ()


def ask_classifier(model: Any, rows: Any) -> Scores:
    """Log-probabilities or else margins, in which the class that it predicts comes first."""
    labels, predicted = plain_list(model.classes_), model.predict(rows)
    table = np.zeros((len(predicted), len(labels)))
    scores_pairs = getattr(model, "decision_function_shape", None) == "ovo"
    if hasattr(model, "predict_proba"):
        table = log_of(model.predict_proba(rows))
    elif hasattr(model, "decision_function") and not scores_pairs:
        table = np.array(model.decision_function(rows), dtype=np.float64)
        table = np.c_[-table, table] / 2 if table.ndim == 1 else table
    return favouring(Scores(table, labels), plain_list(predicted))


def ask_for_one_score(model: Any, rows: Any) -> Scores:
    """A regressor's prediction, or the lead of the second of a classifier's two classes."""
    if not is_classifier(model):
        return Scores(np.asarray(model.predict(rows), dtype=np.float64))
    table, labels = ask_classifier(model, rows)
    if len(labels) != 2:
        raise ValueError(
            f"prior has {len(labels)} classes, but one score is needed for each candidate or edge. "
            "Use a regressor, a classifier of two classes, or a callable."
        )
    return Scores(table[:, 1] - table[:, 0])


def log_of(probabilities: Any) -> NDArray[np.float64]:
    return np.log(np.asarray(probabilities, dtype=np.float64) + _FLOOR)


def favouring(scores: Scores, predicted: list[Any]) -> Scores:
    """A model may break ties, or set a threshold, in a way that its scores do not show."""
    table, numbers = scores.table, {label: k for k, label in enumerate(scores.labels)}
    chosen = np.arange(len(table)), np.array([numbers[label] for label in predicted])
    own = table[chosen]
    table[chosen] = -math.inf
    rival = np.nan_to_num(table.max(axis=1))
    table[chosen] = np.maximum(own, rival + 1e-9 * (1 + np.abs(rival)))
    return scores


def read_scores(
    given: Any, shapes: list[tuple[int, ...]], offset: int, columns: list[Any], added: list[Any]
) -> Scores:
    """From an entry for each item, of its shape and then an axis for the labels, if any.

    Scores without names are those of ``columns``, and of as many ``added`` labels as they reach.
    """
    if frames.is_frame(given):
        if own := _labels_of(given, columns + added):
            columns, added = own, []
        given = _numbers_of(given)
    given = frames.unwrap(given)
    if isinstance(given, str | Mapping) or not hasattr(given, "__len__"):
        raise TypeError(f"prior must return the scores of each row, got {reprlib.repr(given)}.")
    if (n_given := len(given)) != len(shapes):
        raise ValueError(f"prior gave scores for {n_given} rows, but was asked for {len(shapes)}.")
    is_table = isinstance(given, np.ndarray) and given.dtype.kind in "biuf"
    if is_table and set(shapes) == {()} and given.shape[1:] == (len(columns),):
        return Scores(np.asarray(given, dtype=np.float64), columns)

    entries = []
    for row, (entry, shape) in enumerate(zip(given, shapes, strict=True), offset):
        table, names = _read_entry(entry, row, columns, added)
        needed = (*shape, len(names)) if names else shape
        if table.shape == needed:
            entries.append(Scores(table.reshape(-1, len(names)) if names else table, names))
        elif table.size or math.prod(needed):
            raise ValueError(
                f"Row {row}: prior gave scores of shape {table.shape}, but {needed} is needed"
                + (f", for the classes {reprlib.repr(names)}." if names else ".")
            )
    labels = list(dict.fromkeys(label for entry in entries for label in entry.labels))
    return Scores(np.concatenate([_with_labels(entry, labels) for entry in entries]), labels)


def _read_entry(entry: Any, row: int, columns: list[Any], added: list[Any]) -> Scores:
    """In a dict, a label that is left out has probability 0."""
    entry = frames.named_row(entry) if columns and frames.is_series(entry) else entry
    dicts, labels = entry if isinstance(entry, list) else [entry], None
    if frames.is_frame(entry):
        labels, entry = _labels_of(entry, columns + added), _numbers_of(entry)
    elif columns and dicts and all(isinstance(x, Mapping) for x in dicts):
        labels = list(dict.fromkeys(label for x in dicts for label in x))
        if not set(labels).isdisjoint(known := columns + added):  # or else they will be refused
            labels = list(dict.fromkeys(known + labels))
        rows = [[x.get(label, -math.inf) for label in labels] for x in dicts]
        entry = rows if dicts is entry else rows[0]
    try:
        table = np.asarray(entry, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"Row {row}: prior must give numbers, got {reprlib.repr(entry)}.") from None
    width = max((len(columns), *table.shape[-1:]))
    return Scores(table, labels or (columns + added)[:width])


def _labels_of(frame: Any, known: list[Any]) -> list[Any]:
    """The labels that a frame of scores names; none if it merely wraps an array."""
    names = frames.column_names(frame)
    is_unnamed = frames.is_unnamed(frame) and not set(names) <= set(known)
    return [] if is_unnamed or not known else names


def _numbers_of(frame: Any) -> NDArray[Any]:
    if names := frames.non_numeric_columns(frame):
        raise TypeError(f"prior must give numbers, but its columns {names} hold others.")
    return frames.to_matrix(frame)


def _with_labels(scores: Scores, labels: list[Any]) -> NDArray[np.float64]:
    if scores.labels == labels:
        return scores.table
    table = np.full((len(scores.table), len(labels)), -math.inf)
    table[:, list(map(labels.index, scores.labels))] = scores.table
    return table


def make_finite(table: NDArray[Any], bounds: NDArray[Any], offset: int) -> NDArray[np.float64]:
    """−inf, the logarithm of 0, becomes a little less than the least other score of its item."""
    if (np.abs(table) <= _LARGEST).all():
        return table
    rows, is_zero = table.reshape(len(table), -1), np.isneginf(table).reshape(len(table), -1)
    owners = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    if len(bad := np.argwhere(~(np.abs(rows) <= _LARGEST) & ~is_zero)):
        raise ValueError(
            f"Row {offset + owners[bad[0, 0]]}: prior gave the score {rows[tuple(bad[0])]}, which "
            "is NaN or too large."
        )
    least = np.full(len(bounds) - 1, math.inf)
    np.minimum.at(least, owners, np.where(is_zero, math.inf, rows).min(axis=1))
    floors = np.nan_to_num(least, posinf=0) + math.log(_FLOOR)
    return np.where(is_zero, floors[owners, None], rows).reshape(table.shape)
