"""What the tasks with a set of labels share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._answers import Answers
from skbandit.feedback._judges import Judge, References
from skbandit.feedback._records import is_missing, plain_list
from skbandit.feedback.measures import Numbering, make_measure
from skbandit.feedback.records import object_array
from skbandit.structures import frames
from skbandit.structures._items import Sequences
from skbandit.tasks.base import Batch, Task
from skbandit.tasks.scores import Scores, ask_classifier

_MOST_LABELS = 10**7


@dataclass(eq=False)
class LabelledTask(Task):
    """A task whose outputs are made of labels from a known set."""

    has_labels = True

    classes: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.classes = self.arrange_labels(self.classes)
        self.numbers = {label: k for k, label in enumerate(self.classes)}
        self.class_array = label_array(self.classes)

    @abstractmethod
    def labels_of(self, output: Any, row: int) -> Sequence[Any]:
        """The labels that an output or answer consists of."""

    def with_classes(self, classes: list[Any]) -> Self:
        return replace(self, classes=classes)

    def ask(self, estimator: Any, transform: Callable[[Any], Any], X: Any, batch: Batch) -> Scores:
        if not hasattr(estimator, "classes_"):
            raise TypeError(
                f"prior must be a classifier, but {type(estimator).__name__} has no classes_. If "
                "it predicts a score for each class, pass its predict method."
            )
        return ask_classifier(estimator, transform(self.feature_rows(X)))

    def arrange_labels(self, labels: Iterable[Any], inherited: Sequence[Any] = ()) -> list[Any]:
        return sort_labels([*labels, *inherited] if inherited else labels)

    def labels_in(self, outputs: Iterable[Any]) -> set[Any]:
        found: set[Any] = set()
        for row, output in enumerate(outputs):
            labels = () if is_missing(output) else self.labels_of(output, row)
            try:
                found.update(labels)
            except TypeError:
                raise TypeError(
                    f"Row {row}: {labels!r} holds something that is no label."
                ) from None
        return {label for label in found if not is_missing(label)}

    def is_foreign(self, row: int, output: Any) -> bool:
        labels = self.labels_of(output, row)
        try:
            unknown = set(labels).difference(self.numbers)
        except TypeError:
            return False  # no label at all, which `locate` refuses
        return bool(unknown) and not any(map(is_missing, unknown))

    def stand_in(self, batch: Batch, row: int, output: Any) -> list[int]:
        return [0] * len(self.check_length(batch, row, self.labels_of(output, row)))

    def locate(self, batch: Batch, row: int, output: Any, index: Any = None) -> list[int]:
        labels = self.check_length(batch, row, self.labels_of(output, row))
        return self.number(row, labels, self.numbers)

    def locate_correction(self, batch: Batch, row: int, correction: Any) -> list[int]:
        labels = [None if is_missing(label) else label for label in self.labels_of(correction, row)]
        return self.number(row, self.check_length(batch, row, labels), {**self.numbers, None: -1})

    def check_length(self, batch: Batch, row: int, labels: Sequence[Any]) -> Sequence[Any]:
        n_tokens = batch.items.length(row)
        if len(labels) != n_tokens:
            raise ValueError(f"Row {row} has {n_tokens} tokens but {len(labels)} labels.")
        return labels

    def number(self, row: int, labels: Sequence[Any], numbers: Mapping[Any, int]) -> list[int]:
        try:
            return list(map(numbers.__getitem__, labels))
        except KeyError as error:
            if is_missing(error.args[0]):
                raise ValueError(f"Row {row} has a missing label, {error.args[0]!r}.") from None
            raise ValueError(
                f"Row {row} has the label {error.args[0]!r}, which is not among the model's "
                f"classes {self.classes}. Declare it in classes, or call add_classes."
            ) from None
        except TypeError:
            raise TypeError(f"Row {row}: {labels!r} holds something that is no label.") from None

    def judge(self, measure: str, batch: Batch, y: list[Any], strict: bool = True) -> Judge:
        numbers = self.numbers if strict else Numbering(self.numbers)
        answers = Sequences(
            self.number(row, self.check_length(batch, row, self.labels_of(answer, row)), numbers)
            for row, answer in enumerate(y)
        )
        if strict:
            self.warn_of_unreachable(batch, answers)
        return References(make_measure(measure, numbers), answers)

    def warn_of_unreachable(self, batch: Batch, answers: Sequences) -> None:
        """Warn of right answers that the model could never give."""

    def answers(self, batch: Batch, y: list[Any], loss: Any, may_be_open: bool = False) -> Answers:
        targets = self._number_partly(batch, y, self.numbers)
        if not may_be_open and len(open_at := np.flatnonzero(targets.flat() < 0)):
            raise ValueError(
                f"{self.place(batch, open_at[0])} has no label. Only StructuredLikelihood learns "
                "from partly labelled data."
            )
        return Answers(targets)

    def scoring_judge(self, batch: Batch, y: list[Any], loss: Any) -> Judge:
        """It leaves missing labels out, and allows unknown ones."""
        targets = self._number_partly(batch, y, Numbering(self.numbers))
        if not len(open_at := np.flatnonzero(targets.flat() < 0)):
            return super().scoring_judge(batch, y, loss)
        if loss != self.default_measure([]):
            place = self.place(batch, open_at[0])
            raise ValueError(f"{place} has no label, but loss={loss!r} needs them all.")
        return Answers(targets)

    def place(self, batch: Batch, token: int) -> str:
        """Where a feature row is, for a message."""
        row = np.searchsorted(batch.items.bounds, token, side="right") - 1
        return f"Row {row}" + f", position {token - batch.items.bounds[row]}" * self.is_sequence

    def _number_partly(self, batch: Batch, y: list[Any], numbers: dict[Any, int]) -> Sequences:
        """The number of each label, or −1 where it is missing."""

        def number(row: int, answer: Any) -> list[int]:
            if is_missing(answer):
                return [-1] * batch.items.length(row)
            labels = self.check_length(batch, row, self.labels_of(answer, row))
            try:
                return list(map(self.numbers.__getitem__, labels))
            except (KeyError, TypeError):
                given = iter(self.number(row, [x for x in labels if not is_missing(x)], numbers))
                return [-1 if is_missing(label) else next(given) for label in labels]

        return Sequences(number(row, answer) for row, answer in enumerate(y))


def label_array(labels: Sequence[Any]) -> NDArray[Any]:
    """Of the labels' own type if that holds them exactly, or else of objects."""
    if all(map(np.isscalar, labels)) and plain_list(array := np.array(labels)) == list(labels):
        return array
    return object_array(list(labels))


def _plain(label: Any) -> Any:
    is_time = isinstance(label, np.datetime64 | np.timedelta64)
    return label.item() if isinstance(label, np.generic) and not is_time else label


def list_labels(labels: Iterable[Any]) -> list[Any]:
    """Distinct labels as plain Python values: as they are listed, or else sorted."""
    plain = _plain_labels(labels)
    distinct = sort_labels(plain)
    return distinct if isinstance(labels, Set) or len(distinct) < len(plain) else plain


def _plain_labels(labels: Iterable[Any]) -> list[Any]:
    labels = frames.unwrap(labels)
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(f"classes must be a list of labels, got {labels!r}.")
    if isinstance(labels, range) and len(labels) > _MOST_LABELS:  # which takes no memory as yet
        raise ValueError(f"classes has {len(labels):,} labels; the limit is {_MOST_LABELS:,}.")
    plain = list(map(_plain, labels))
    if any(map(is_missing, plain)):
        raise ValueError("None and NaN cannot be labels.")
    return plain


def sort_labels(labels: Iterable[Any]) -> list[Any]:
    """Distinct labels in order, as plain Python values."""
    plain = _plain_labels(labels)
    try:
        return sorted(set(plain))
    except TypeError:
        kinds = sorted({type(label).__name__ for label in plain})
        raise TypeError(f"Labels must be hashable and of one kind, got {kinds}.") from None
