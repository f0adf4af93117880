"""A sequence of tokens, a label for each."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._answers import Answers
from skbandit.feedback._records import plain_list
from skbandit.structures import frames
from skbandit.structures._base import Structure
from skbandit.structures._chain import Chain
from skbandit.structures._inference import check_outputs, check_partial_outputs
from skbandit.structures._items import Sequences
from skbandit.structures.tags import continuing_pairs, forbidden_pairs, split_tag, type_entropies
from skbandit.tasks.base import Batch
from skbandit.tasks.labelled import LabelledTask
from skbandit.tasks.memory import check_memory
from skbandit.tasks.outputs import Outputs
from skbandit.tasks.preview import Preview
from skbandit.tasks.scores import Scores, favouring, log_of, read_scores


@dataclass(eq=False)
class ChainTask(LabelledTask):
    name = "chain"
    measures = ("hamming", "chunk_f1", "zero_one")
    methods = ("predict_marginals", "predict_marginals_single", "predict_nbest", "predict_single")
    learning_rate = 1.0
    is_sequence = True
    elements = "tokens"
    may_regress = False  # a sum of many scores says nothing of a mean loss

    order: int = 1
    pair_features: bool = False
    constraints: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pair_features and self.order != 2:
            raise ValueError("pair_features needs order=2, whose states are pairs of labels.")
        n_transitions = len(self.classes) ** (self.order + 1)
        # Inference and the optimizer keep about ten copies of the transitions between them.
        check_memory(
            80 * n_transitions,
            f"The transitions of {len(self.classes):,} labels at order={self.order}",
            "Use order=1 or fewer labels." if self.order == 2 else "Use fewer labels.",
        )

    def with_classes(self, classes: list[Any]) -> Self:
        """Pairs among the constraints go with the labels that they name."""
        constraints, gone = self.constraints, set(self.classes).difference(classes)
        if gone and not (constraints is None or isinstance(constraints, str)):
            constraints = [pair for pair in constraints if gone.isdisjoint(pair)]
        return replace(self, classes=classes, constraints=constraints)

    @classmethod
    def recognises(cls, preview: Preview) -> bool:
        # With flat rows too, since this task can say how they should have been nested.
        y = preview.y
        return preview.is_nested or (isinstance(y, list) and bool(y) and isinstance(y[0], list))

    def encode(self, X: Any, known: int | None, offset: int = 0) -> Batch:
        return Batch(self.encoder.encode_sequences(X, known, offset), X)

    def ask(self, estimator: Any, transform: Callable[[Any], Any], X: Any, batch: Batch) -> Scores:
        """A tagger like sklearn-crfsuite's gets the sequences, and a classifier their tokens."""
        if not hasattr(estimator, "predict_marginals"):
            return super().ask(estimator, transform, X, batch)
        X, shapes = transform(X), self.score_shapes(batch)
        marginals = estimator.predict_marginals(X)
        chances, labels = read_scores(marginals, shapes, 0, list(estimator.classes_), [])
        predicted = [label for labelling in estimator.predict(X) for label in labelling]
        return favouring(Scores(log_of(chances), labels), predicted)

    def structure(self) -> Structure:
        return Chain(len(self.classes), self.order, self.pair_features, self._forbidden)

    @cached_property
    def _layout(self) -> Chain:
        return Chain(len(self.classes), self.order, self.pair_features)

    @cached_property
    def _forbidden(self) -> NDArray[np.int32] | None:
        """The start and length of each run of shared parts that the constraints rule out."""
        if self.constraints is None:
            return None
        flags = self._table_of(forbidden_pairs(self.constraints, self.classes)).ravel()
        starts, stops = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
        return np.column_stack([starts, stops - starts]).astype(np.int32)

    def _table_of(self, pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        table = np.zeros((self._layout.n_shared + 1, self._layout.stride), dtype=bool)
        views = self.views(table)
        views["transitions"][...] = pairs[:-1, :-1]
        views["start"][...], views["stop"][...] = pairs[-1, :-1], pairs[:-1, -1]
        return table

    def stray_parts(self) -> Any:
        """The transitions that break the scheme of chunk tags, unless some chunks have no B."""
        tags = set(map(split_tag, self.classes))
        lacks_b = any(("B", kind) not in tags for prefix, kind in tags if prefix in "IE")
        if lacks_b or isinstance(self.constraints, str):
            return ()
        return np.flatnonzero(self._table_of(forbidden_pairs("bio", self.classes)))

    def expected_scores(self, continuation: float) -> Any:
        """A chunk tends to go on, and O is as likely as all types together."""
        table = continuation * self._table_of(continuing_pairs(self.classes))
        outside = type_entropies(self.classes, "O")
        table[-1, : len(outside)] = outside
        return table.ravel()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def decode(self, batch: Batch, row: int, index: list[int]) -> Any:
        return list(map(self.classes.__getitem__, index))

    def decode_all(self, batch: Batch, indices: Sequences) -> Any:
        return Outputs(indices.lookup(self.classes))

    def format_marginals(self, batch: Batch, rows: NDArray[np.float64]) -> Any:
        return [
            [dict(zip(self.classes, token, strict=True)) for token in sequence.tolist()]
            for sequence in batch.by_item(np.minimum(rows[:, : len(self.classes)], 1))
        ]

    def labels_of(self, output: Any, row: int) -> Sequence[Any]:
        if type(output) is list:
            return output
        if isinstance(output, np.ndarray) and output.ndim == 1:
            return plain_list(output)
        output = frames.unwrap(output)
        is_no_list = isinstance(output, str | bytes | Mapping) or frames.is_frame(output)
        if is_no_list or not isinstance(output, Iterable):
            raise ValueError(
                f"Row {row} of y must be a list with a label for each token, got {output!r}."
            )
        return list(output)

    def default_measure(self, y: list[Any]) -> str:
        return "hamming"

    def warn_of_unreachable(self, batch: Batch, answers: Sequences) -> None:
        if self.constraints is None:
            return
        structure = self.structure()
        try:
            check_outputs(structure, batch.items, answers, "answer")
        except ValueError as error:
            advice = " Chunks must begin with B-, as in IOB2." * isinstance(self.constraints, str)
            warnings.warn(f"{error} The model can never give it.{advice}", stacklevel=2)

    def answers(self, batch: Batch, y: list[Any], loss: Any, may_be_open: bool = False) -> Answers:
        answers = super().answers(batch, y, loss, may_be_open)
        if self.constraints is not None:
            self._check_constraints(batch, answers.targets)
        return answers

    def _check_constraints(self, batch: Batch, targets: Sequences) -> None:
        items = batch.items
        labels, edge = targets.flat(), len(self.classes)
        # An extra last row and column, which −1 selects, forbid nothing.
        forbidden = np.pad(forbidden_pairs(self.constraints, self.classes), (0, 1))
        filled = np.flatnonzero(np.diff(items.bounds))
        before, last = np.roll(labels, 1), items.bounds[filled + 1] - 1
        before[items.bounds[filled]] = edge
        broken = forbidden[before, labels]
        broken[last] |= forbidden[labels[last], edge]
        if broken.any():
            at = int(broken.argmax())
            if not forbidden[before[at], labels[at]]:
                where = "at the end"
            else:
                where = (
                    "at the start" if before[at] == edge else f"after {self.classes[before[at]]!r}"
                )
            label = self.classes[labels[at]]
            raise ValueError(f"{self.place(batch, at)}: the constraints forbid {label!r} {where}.")
        if (labels < 0).any():
            check_partial_outputs(self.structure(), items, targets, "partial labelling")

    def views(self, table: NDArray[Any]) -> dict[str, NDArray[Any]]:
        layout = self._layout
        n, groups, pad = layout.n_labels, layout.n_groups, layout.pad
        shared = table[: layout.n_shared].reshape(-1, pad)[:, :n]
        transitions = shared[: n * groups].reshape(n, groups, n).transpose(1, 0, 2)
        stop = shared[n * groups + 1 :][:groups]
        rows = table[layout.n_shared :]
        rows = rows.reshape(len(rows), -1, pad)[:, :, :n].transpose(1, 2, 0)
        views = {
            "transitions": transitions if self.order == 2 else transitions[0],
            "start": shared[n * groups],
            "stop": stop if self.order == 2 else stop[0],
            "intercept": rows[0, :, 0],
            "coef": rows[0, :, 1:],
        }
        if self.pair_features:
            views |= {"pair_intercept": rows[1:, :, 0], "pair_coef": rows[1:, :, 1:]}
        return views
