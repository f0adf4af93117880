"""One row of features, any number of labels."""

import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import ClassifierTags, Tags

from skbandit.feedback._judges import Judge, References
from skbandit.feedback._records import is_missing
from skbandit.feedback.measures import make_measure
from skbandit.structures import frames
from skbandit.structures._base import Structure
from skbandit.structures._items import Sequences
from skbandit.structures._label_set import LabelSet
from skbandit.tasks.base import Batch
from skbandit.tasks.labelled import sort_labels
from skbandit.tasks.preview import Preview
from skbandit.tasks.scores import Scores, log_of
from skbandit.tasks.tabular import TabularTask

_FLAGS = {0: 0, 1: 1}


@dataclass(eq=False)
class MultiLabelTask(TabularTask):
    """An output is a row of an indicator matrix, whose columns ``classes`` names in order."""

    name = "multilabel"
    measures = ("hamming", "f1", "zero_one")
    methods = ("decision_function", "predict_nbest", "predict_proba")
    learning_rate = 0.6
    elements = "labels"
    labels_compete = may_regress = False

    @classmethod
    def recognises(cls, preview: Preview) -> bool:
        shape: tuple[int, ...] = getattr(preview.y, "shape", ())
        return not preview.is_nested and len(shape) == 2 and shape[1] > 1

    @classmethod
    def tag(cls, tags: Tags) -> None:
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_class=False, multi_label=True)
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False

    def structure(self) -> Structure:
        return LabelSet(len(self.classes))

    def decode(self, batch: Batch, row: int, index: list[int]) -> Any:
        return np.array(index)

    def decode_all(self, batch: Batch, indices: Sequences) -> Any:
        return indices.flat().reshape(-1, len(self.classes)).astype(int)

    def format_scores(self, batch: Batch, rows: NDArray[np.float64]) -> Any:
        return rows[:, : len(self.classes)].copy()

    def ask(self, estimator: Any, transform: Callable[[Any], Any], X: Any, batch: Batch) -> Scores:
        """Log-odds or else margins, with the signs of what it predicts."""
        X = transform(X)
        predicted = np.asarray(self.answer_rows(estimator.predict(X)))
        if predicted.shape != (len(batch), len(self.classes)):
            raise ValueError(
                f"prior must predict an indicator matrix of {len(self.classes)} columns, but gave "
                f"shape {predicted.shape}."
            )
        margins = np.ones(predicted.shape)
        if hasattr(estimator, "predict_proba"):
            chances = estimator.predict_proba(X)
            if isinstance(chances, list):  # for each label, a column for each value that it had
                chances = np.transpose([table[:, -1] for table in chances])
            margins = log_of(chances) - log_of(1 - chances)
        elif hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(X)
        return Scores((np.abs(margins) + 1e-9) * np.where(predicted > 0, 1, -1), self.classes)

    # ---- Labels

    def arrange_labels(self, labels: Iterable[Any], inherited: Sequence[Any] = ()) -> list[Any]:
        """``labels`` stay in their order; mere column numbers give way to inherited names."""
        # A forest's `classes_` has no names, but the values of each column.
        names = [*dict.fromkeys(k if isinstance(x, list) else x for k, x in enumerate(inherited))]
        if isinstance(labels, set):
            labels = names if len(labels) in (0, len(names)) else sorted(labels)
        elif isinstance(labels, KeysView) and len(labels) == len(names) and _are_numbers(names):
            labels = names  # by which the weights that it inherits are found
        plain = {label: label for label in sort_labels(labels)}
        listed = [plain[label] for label in frames.unwrap(labels)]
        if twice := [label for label, count in Counter(listed).items() if count > 1]:
            raise ValueError(
                f"classes has {reprlib.repr(twice)} twice, but each column needs a name of its own."
            )
        return listed

    def with_classes(self, classes: list[Any]) -> Self:
        return super().with_classes(list(dict.fromkeys(classes)))  # adding a known one is harmless

    def labels_in(self, outputs: Iterable[Any]) -> Any:
        """The keys of a dict, in their order, or else the set of the columns' numbers."""
        row, first = next(((k, y) for k, y in enumerate(outputs) if not is_missing(y)), (0, ()))
        if isinstance(first, Mapping):
            return dict(first).keys()
        return set(range(len(self.labels_of(first, row))))

    def labels_of(self, output: Any, row: int) -> Sequence[Any]:
        if isinstance(output, Mapping):
            if _are_numbers(self.classes) and self.numbers.keys().isdisjoint(output):
                return list(output.values())  # the model has no names to match
            return frames.match_keys(output, self.classes, "y")
        if sparse.issparse(output):
            output = output.toarray().ravel()
        if isinstance(output, list | tuple):
            return output
        if np.ndim(output) != 1:
            raise ValueError(
                f"Row {row} must have a 0 or 1 for each label, got {reprlib.repr(output)}. "
                "MultiLabelBinarizer makes such rows."
            )
        return np.asarray(output).tolist()

    def is_foreign(self, row: int, output: Any) -> bool:
        return False

    def locate(self, batch: Batch, row: int, output: Any, index: Any = None) -> list[int]:
        return self._read(row, self.labels_of(output, row), _FLAGS)

    def locate_correction(self, batch: Batch, row: int, correction: Any) -> list[int]:
        if is_missing(correction):
            return [-1] * len(self.classes)
        flags = [None if is_missing(flag) else flag for flag in self.labels_of(correction, row)]
        return self._read(row, flags, {**_FLAGS, None: -1})

    def _read(self, row: int, flags: Sequence[Any], numbers: dict[Any, int]) -> list[int]:
        try:
            index = list(map(numbers.__getitem__, flags))
        except (KeyError, TypeError):
            raise ValueError(
                f"Row {row} must have a 0 or 1 for each label, got {reprlib.repr(flags)}. "
                "MultiLabelBinarizer makes such rows."
            ) from None
        if len(index) != len(self.classes):
            raise ValueError(
                f"Row {row} has {len(index)} columns, but there are {len(self.classes)} labels."
            )
        return index

    # ---- Feedback

    def answer_rows(self, y: Any) -> Any:
        """The rows of a frame are dicts until the labels, and so their order, are known."""
        if not frames.is_frame(y):
            return y.toarray() if sparse.issparse(y) else y
        if frames.is_unnamed(y) and set(frames.column_names(y)) != self.numbers.keys():
            return frames.to_list(y)
        rows = frames.to_dicts(y)
        return [self.labels_of(x, row) for row, x in enumerate(rows)] if self.classes else rows

    def default_measure(self, y: list[Any]) -> str:
        return "hamming"

    def judge(self, measure: str, batch: Batch, y: list[Any], strict: bool = True) -> Judge:
        answers = Sequences(self.locate(batch, row, answer) for row, answer in enumerate(y))
        return References(make_measure(measure), answers)

    def place(self, batch: Batch, element: int) -> str:
        return "Row {}, column {}".format(*divmod(element, len(self.classes)))

    def _number_partly(self, batch: Batch, y: list[Any], numbers: dict[Any, int]) -> Sequences:
        return Sequences(self.locate_correction(batch, *answer) for answer in enumerate(y))


def _are_numbers(labels: list[Any]) -> bool:
    """Whether they merely number the columns."""
    return labels == list(range(len(labels)))
