"""A list of candidates, one of which is chosen."""

import warnings
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skbandit.features.crossing import cross
from skbandit.features.groups import NamedMatrix
from skbandit.feedback._answers import Answers
from skbandit.feedback._judges import CountedTable, Judge, Table
from skbandit.feedback._records import plain_list
from skbandit.feedback.measures import TEXT_MEASURES, Numbering, number_words, text_references
from skbandit.structures import frames
from skbandit.structures._base import Structure
from skbandit.structures._choice import CandidateList
from skbandit.structures._items import Items, Sequences
from skbandit.structures.candidates import Candidates
from skbandit.tasks.base import Batch, Task
from skbandit.tasks.preview import Preview

_ROWS_AT_A_TIME = 4096


@dataclass(eq=False)
class CandidatesTask(Task):
    """``Batch.inputs`` holds each list's items, or ``None`` where it has none."""

    name = "candidates"
    measures: ClassVar[tuple[str, ...]] = ("table", "zero_one", *TEXT_MEASURES)
    regressed_measures: ClassVar[tuple[str, ...]] = ("table", *TEXT_MEASURES)
    methods = ("decision_function", "predict_nbest", "predict_proba", "rank")
    learning_rate = 0.7
    is_choice = has_noisy_answers = True

    @classmethod
    def recognises(cls, preview: Preview) -> bool:
        is_answered = preview.answer is not None
        return preview.holds(Candidates) or (is_answered and not preview.has_label_lists)

    def encode(self, X: Any, known: int | None, offset: int = 0) -> Batch:
        groups = [_features_of(given, offset + row) for row, given in enumerate(X)]
        items = self.encoder.encode(groups, known, offset, part="candidate")
        shown = [_items_of(given, items, row) for row, given in enumerate(X)]
        CandidateList().bind(items)  # refuses empty lists
        return Batch(items, shown)

    def feature_rows(self, X: Any) -> Any:
        return super().feature_rows([x.features if isinstance(x, Candidates) else x for x in X])

    def prepare_pairs(self, batch: Batch) -> None:
        looks: list[int] = []
        for row, items in enumerate(batch.inputs):
            keys = range(batch.items.length(row)) if items is None else map(appearance, items)
            looks += map(Numbering().__getitem__, keys)
        batch.items.topology = np.array(looks, dtype=np.int32)

    def structure(self) -> Structure:
        return CandidateList()

    def decode(self, batch: Batch, row: int, index: list[int]) -> Any:
        items = batch.inputs[row]
        return index[0] if items is None else items[index[0]]

    def decode_all(self, batch: Batch, indices: Sequences) -> Any:
        if all(items is None for items in batch.inputs):
            return indices.flat().astype(np.intp)
        return super().decode_all(batch, indices)

    def export_indices(self, indices: Sequences) -> Any:
        return indices.flat().astype(np.intp)

    def count_options(self, batch: Batch) -> list[int]:
        return np.diff(batch.items.bounds).tolist()

    def locate(self, batch: Batch, row: int, output: Any, index: Any = None) -> list[int]:
        items = batch.inputs[row]
        if items is None:
            return [_position(output, batch, row)]
        if index is not None:
            position = _position(index, batch, row)
            if appearance(items[position]) != appearance(output):
                raise ValueError(f"Row {row}: candidate {position} is not the output {output!r}.")
            return [position]
        matches = self._matches(items, output, row)
        if len(matches) > 1:
            raise ValueError(
                f"Row {row}: the candidates {matches} all look like {output!r}. Say which was "
                "shown: take it from sample(return_index=True) and log it as index."
            )
        return matches

    def locate_correction(self, batch: Batch, row: int, correction: Any) -> list[int]:
        if batch.inputs[row] is None:
            return self.locate(batch, row, correction)
        return self._matches(batch.inputs[row], correction, row)[:1]

    def _matches(self, items: list[Any], output: Any, row: int) -> list[int]:
        wanted = appearance(output)
        matches = [k for k, item in enumerate(items) if appearance(item) == wanted]
        if not matches:
            raise ValueError(f"Row {row}: {output!r} is not among the candidates.")
        return matches

    def _best_positions(self, batch: Batch, row: int, best: Any) -> list[int]:
        """A number is the index of the best candidate; anything else is its item."""
        if batch.inputs[row] is None or isinstance(best, Real):
            return [_position(best, batch, row)]
        return self._matches(batch.inputs[row], best, row)

    def default_measure(self, y: list[Any]) -> str:
        answer = next((given for given in y if not _is_empty(given)), "")
        if isinstance(answer, Real):
            return "zero_one"
        if isinstance(answer, str) or not hasattr(answer, "__iter__"):
            return "bleu"
        return "table" if isinstance(next(iter(answer)), Real | np.bool_) else "bleu"

    def judge(self, measure: str, batch: Batch, y: list[Any], strict: bool = True) -> Table:
        bounds = batch.items.bounds
        if measure == "table":
            rows = [_loss_row(losses, batch, row) for row, losses in enumerate(y)]
            return Table(np.concatenate(rows), bounds)
        if measure == "zero_one":
            table = np.ones(batch.items.n_rows)
            for row, best in enumerate(y):
                table[bounds[row] + np.array(self._best_positions(batch, row, best))] = 0
            return Table(table, bounds)
        numbering = Numbering()
        references = text_references(measure, y, numbering)
        counts = np.empty((batch.items.n_rows, references.measure.n_counts))
        for row, items in enumerate(batch.inputs):  # a list at a time: all the words are many
            texts = Sequences(number_words(text, numbering) for text in _texts(items, row, measure))
            counts[bounds[row] : bounds[row + 1]] = references.counts(texts, [row] * len(texts))
        return CountedTable(references.measure, counts, bounds)

    def answers(self, batch: Batch, y: list[Any], loss: Any, may_be_open: bool = False) -> Answers:
        losses, bounds = self.judge(loss, batch, y).table, batch.items.bounds
        starts = bounds[:-1]
        costs = losses - np.repeat(np.minimum.reduceat(losses, starts), np.diff(bounds))
        least = np.flatnonzero(costs == 0)
        oracles = Sequences.of_singles(least[np.searchsorted(least, starts)] - starts)
        return Answers(oracles, costs, bounds)

    def warn_about(self, batch: Batch, judge: Judge) -> None:
        if isinstance(judge, Table) and (judge.table == judge.table[_firsts(batch.items)]).all():
            warnings.warn(
                "In every list all candidates have the same loss; there is nothing to learn.",
                stacklevel=2,
            )
        constant: list[Any] = _constant_columns(batch.items).tolist()
        if constant:
            if self.encoder.vocabulary is not None:
                constant = list(map(self.encoder.vocabulary.names().__getitem__, constant))
            warnings.warn(
                f"{len(constant)} features, such as {constant[:5]}, are constant within every list "
                "and cannot change a ranking. Pass them as Candidates(context=...).",
                stacklevel=2,
            )


def _features_of(given: Any, row: int) -> Any:
    if not isinstance(given, Candidates):
        return given
    features = given.features
    if given.feature_names is not None:
        if isinstance(given.feature_names, str):
            raise TypeError(f"Row {row}: feature_names must be a list of strings.")
        features = NamedMatrix(features, tuple(given.feature_names))
    return features if given.context is None else cross(features, given.context, row)


def _items_of(given: Any, items: Items, row: int) -> list[Any] | None:
    if not isinstance(given, Candidates) or given.items is None:
        return None
    shown = given.items
    shown = frames.to_dicts(shown) if frames.is_frame(shown) else frames.unwrap(shown)
    if isinstance(shown, str | bytes | Set | Mapping) or not isinstance(shown, Collection):
        raise TypeError(
            f"Row {items.offset + row}: items must be a list with an entry for each candidate, "
            f"got {given.items!r}."
        )
    shown = plain_list(shown) if hasattr(shown, "dtype") else list(shown)
    if len(shown) != items.length(row):
        raise ValueError(
            f"Row {items.offset + row} has features for {items.length(row)} candidates "
            f"but {len(shown)} items."
        )
    return shown


def appearance(item: Any) -> Any:
    """A hashable stand-in for an item, equal for items that a person could not tell apart."""
    if isinstance(item, str):
        return item
    if isinstance(item, list | tuple | np.ndarray):
        return tuple(map(appearance, item))
    if isinstance(item, Mapping):
        return frozenset((key, appearance(value)) for key, value in item.items())
    return repr(item) if item.__hash__ is None else item


def _is_empty(answer: Any) -> bool:
    return hasattr(answer, "__len__") and len(answer) == 0


def _position(given: Any, batch: Batch, row: int) -> int:
    n = batch.items.length(row)
    is_whole = isinstance(given, Integral) or (isinstance(given, float) and given.is_integer())
    if not (is_whole and 0 <= given < n):
        raise ValueError(f"Row {row}: {given!r} is not the index of one of its {n} candidates.")
    return int(given)


def _loss_row(given: Any, batch: Batch, row: int) -> NDArray[np.float64]:
    n = batch.items.length(row)
    try:
        losses = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            f"Row {row} of y must be a loss for each candidate, got {given!r}."
        ) from None
    if losses.shape != (n,):
        raise ValueError(f"Row {row} has {n} candidates but {losses.size} losses.")
    bad = np.flatnonzero(~((losses >= 0) & (losses <= 1)))
    if len(bad):
        raise ValueError(
            f"Row {row}, candidate {bad[0]}: a loss must lie in [0, 1], got {losses[bad[0]]}."
        )
    return losses


def _texts(items: list[Any] | None, row: int, measure: str) -> list[Any]:
    if items is None or not all(isinstance(item, str | list | tuple) for item in items):
        raise ValueError(f"Row {row}: {measure!r} needs the texts, as Candidates(items=...).")
    return items


def _firsts(items: Items) -> NDArray[np.int64]:
    """For each candidate, the row of the first in its list."""
    return np.repeat(items.bounds[:-1], np.diff(items.bounds))


def _constant_columns(items: Items) -> NDArray[np.intp]:
    """The columns that occur, but never differ between the candidates of a list."""
    occurs, varies = np.zeros((2, items.n_columns), dtype=bool)
    firsts = _firsts(items)
    for first, stop in pairwise([*np.unique(firsts[::_ROWS_AT_A_TIME]), items.n_rows]):
        starts = items.starts[first : stop + 1]
        entries = slice(starts[0], starts[-1])
        arrays = items.values[entries], items.columns[entries], starts - starts[0]
        matrix = sparse.csr_array(arrays, (stop - first, items.n_columns))
        occurs[matrix.indices[matrix.data != 0]] = True
        varies[(matrix - matrix[firsts[first:stop] - first]).indices] = True
    return np.flatnonzero(occurs & ~varies)
