"""What every task does, and what those with a set of labels share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skbandit.features.encoder import RowEncoder
from skbandit.feedback._judges import Judge, References
from skbandit.feedback.measures import Numbering, make_measure
from skbandit.feedback.records import is_missing, object_array
from skbandit.structures._base import Structure
from skbandit.structures._items import Items, Sequences
from skbandit.tasks.outputs import Outputs


@dataclass(slots=True)
class Batch:
    """Encoded items, and the inputs that they came from."""

    items: Items
    inputs: Any

    def __len__(self) -> int:
        return self.items.n_items


@dataclass(eq=False)
class Task(ABC):
    """Encodes inputs, translates outputs both ways, and lays out the weights.

    An *output* is what the user sees; its *index* is the list of integers that the engine uses.
    """

    name: ClassVar[str]
    #: The losses that ``feedback_fn`` may name.
    measures: ClassVar[tuple[str, ...]]
    #: Whether a loss may be given for each element of an output.
    per_token: ClassVar[bool] = False

    encoder: RowEncoder = field(default_factory=RowEncoder)

    def check_input(self, estimator: Any, X: Any, reset: bool) -> Any:
        """``X`` in a form that can be sliced and encoded."""
        if type(X) is list:
            return X
        is_flat = sparse.issparse(X) or hasattr(X, "columns")
        if is_flat or isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
            raise ValueError(
                f"X must be a list with one {self.name} input for each row, each of which is a "
                f"sequence of feature rows. Got a single {type(X).__name__}."
            )
        return list(X)

    @abstractmethod
    def encode(self, X: Any, known: int | None, offset: int = 0) -> Batch:
        """Encode checked input; see ``RowEncoder.encode`` for the arguments."""

    def encode_slice(self, X: Any, start: int, stop: int, known: int) -> Batch:
        return self.encode(X[start:stop], known, start)

    @abstractmethod
    def structure(self) -> Structure:
        """A new workspace."""

    @abstractmethod
    def decode(self, batch: Batch, row: int, index: list[int]) -> Any:
        """The output that an index stands for."""

    def decode_all(self, batch: Batch, indices: Sequences) -> Any:
        return Outputs(self.decode(batch, row, index) for row, index in enumerate(indices))

    def export_indices(self, indices: Sequences) -> Any:
        """The indices as ``sample(return_index=True)`` gives them."""
        return list(indices)

    @abstractmethod
    def locate(self, batch: Batch, row: int, output: Any, index: Any = None) -> list[int]:
        """The index of an output; ``index`` is what ``export_indices`` gave for it, if known."""

    def locate_correction(self, batch: Batch, row: int, correction: Any) -> list[int]:
        """The index of a right answer, with −1 where it is left open."""
        return self.locate(batch, row, correction)

    @abstractmethod
    def default_measure(self, y: list[Any]) -> str:
        """The loss that ``feedback_fn="auto"`` means for these answers."""

    @abstractmethod
    def judge(self, measure: str, batch: Batch, y: list[Any], strict: bool = True) -> Judge:
        """A compiled loss against hidden answers; ``strict`` refuses unknown labels."""

    def prepare_pairs(self, batch: Batch) -> None:  # noqa: B027
        """Let the structure know which outputs look the same, if it cannot tell by itself."""

    def warn_about(self, batch: Batch, judge: Judge) -> None:  # noqa: B027
        """Warn of training data from which little can be learned."""

    def views(self, table: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The plain arrays inside a padded table of weights, as views.

        Features run along the last axis of ``coef`` and ``pair_coef``. Every other axis runs over
        the labels, and where it is one longer, its last entry is the start of a sequence.
        """
        return {"coef": table[1:, 0]}


@dataclass(eq=False)
class LabelledTask(Task):
    """A task whose outputs are made of labels from a known set."""

    classes: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.classes = sort_labels(self.classes)
        self.numbers = {label: k for k, label in enumerate(self.classes)}
        is_plain = all(np.isscalar(label) for label in self.classes)
        self.class_array = np.array(self.classes) if is_plain else object_array(self.classes)

    @abstractmethod
    def labels_of(self, output: Any, row: int) -> Sequence[Any]:
        """The labels that an output or answer consists of."""

    def labels_in(self, outputs: Iterable[Any]) -> set[Any]:
        """All labels in outputs or answers, which may be missing in whole or in part."""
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


def sort_labels(labels: Iterable[Any]) -> list[Any]:
    """Distinct labels in order, as plain Python values."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(f"classes must be a list of labels, got {labels!r}.")
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if any(map(is_missing, plain)):
        raise ValueError("None and NaN cannot be labels.")
    try:
        return sorted(set(plain))
    except TypeError:
        kinds = sorted({type(label).__name__ for label in plain})
        raise TypeError(f"Labels must be hashable and of one kind, got {kinds}.") from None
