"""A lattice or forest, one of whose derivations is spelled out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skbandit.features.groups import NamedMatrix
from skbandit.feedback._answers import Answers
from skbandit.feedback._judges import Judge
from skbandit.feedback.derivations import derivation_references, edge_guides, linear_losses
from skbandit.feedback.measures import TEXT_MEASURES
from skbandit.learning.rules._hope_fear import GuidedJudge
from skbandit.structures._base import Structure
from skbandit.structures._items import Sequences
from skbandit.structures.candidates import Candidates
from skbandit.structures.hypergraph._forest import Edges, Forest
from skbandit.structures.hypergraph._graphs import Graphs
from skbandit.structures.hypergraph._parsing import find_derivations
from skbandit.structures.hypergraph.graph import (
    Hypergraph,
    as_candidates,
    infer_from_scores,
    layout_of,
)
from skbandit.tasks.base import Batch, Task
from skbandit.tasks.columns import Columns
from skbandit.tasks.preview import Preview


@dataclass(eq=False)
class HypergraphTask(Task):
    """``Batch.inputs`` holds the graphs, and an index is a derivation's edges in pre-order."""

    name = "hypergraph"
    measures = TEXT_MEASURES
    methods = ("decision_function", "predict_candidates", "predict_marginals", "predict_nbest")
    learning_rate = 0.5
    needs_graph = True
    takes_part_losses = True

    @classmethod
    def recognises(cls, preview: Preview) -> bool:
        return preview.holds(Hypergraph)

    def check_input(self, X: Any, columns: Columns, reset: bool) -> Any:
        if isinstance(X, Hypergraph):
            raise ValueError("X must be a list of Hypergraphs, got a single one.")
        return super().check_input(X, columns, reset)

    def encode(self, X: Any, known: int | None, offset: int = 0) -> Batch:
        groups = [_features_of(graph, offset + row) for row, graph in enumerate(X)]
        items = self.encoder.encode(groups, known, offset, part="edge")
        items.topology = Graphs(map(layout_of, X))
        return Batch(items, X)

    def feature_rows(self, X: Any) -> Any:
        return super().feature_rows(list(map(_edges_of, X)))

    def replay_structure(self) -> Structure:
        return Edges()

    def structure(self) -> Structure:
        return Forest(distinct=True)

    def decode(self, batch: Batch, row: int, index: list[int]) -> Any:
        return batch.items.topology.words(row, index)

    def format_candidates(self, batch: Batch, row: int, found: list[Any]) -> Candidates:
        return as_candidates(batch.inputs[row], found)

    def locate(self, batch: Batch, row: int, output: Any, index: Any = None) -> list[int]:
        graph, words = batch.inputs[row], _words_of(output, row)
        if index is not None:
            try:
                spelled = graph.words(index)
            except ValueError as error:
                raise ValueError(f"Row {row} has the index {index!r}. {error}") from None
            if " ".join(spelled).split() != " ".join(words).split():
                raise ValueError(f"Row {row}: the index spells {spelled}, not {output!r}.")
            return list(map(int, index))
        found = find_derivations(batch.items.topology.layouts[row], words)
        if not found:
            raise ValueError(f"Row {row}: no derivation spells {output!r}.")
        if len(found) > 1:
            raise ValueError(
                f"Row {row}: several derivations spell {output!r}. Say which was shown: take it "
                "from sample(return_index=True) and log it as index."
            )
        return found[0]

    def locate_correction(self, batch: Batch, row: int, correction: Any) -> list[int]:
        """A derivation that spells the correction or, as people write freely, comes near it."""
        graphs, words = Graphs([batch.items.topology.layouts[row]]), _words_of(correction, row)
        return infer_from_scores(graphs, -linear_losses("bleu", [[words]], graphs)).best()[0]

    def default_measure(self, y: list[Any]) -> str:
        return "bleu"

    def judge(self, measure: str, batch: Batch, y: list[Any], strict: bool = True) -> Judge:
        return derivation_references(measure, y, batch.items.topology)

    def guided_judge(self, loss: Any, batch: Batch, y: list[Any]) -> Judge | None:
        if callable(loss):
            return None
        judge = derivation_references(loss, y, batch.items.topology)
        return GuidedJudge(judge, *edge_guides(loss, judge))

    def answers(self, batch: Batch, y: list[Any], loss: Any, may_be_open: bool = False) -> Answers:
        costs, oracles = self.edge_losses(batch, y, loss)
        return Answers(oracles, costs, batch.items.bounds)

    def edge_losses(
        self, batch: Batch, y: list[Any], loss: str | Callable[[Any, Hypergraph], Any]
    ) -> tuple[NDArray[np.float64], Sequences]:
        """A loss for every edge, and each item's oracle: the derivation whose sum is least."""
        if callable(loss):
            pairs = enumerate(zip(y, batch.inputs, strict=True))
            losses = np.concatenate([_checked(loss(*pair), pair[1], row) for row, pair in pairs])
        else:
            losses = linear_losses(loss, y, batch.items.topology)
        return losses, infer_from_scores(batch.items.topology, -losses).best()


def _features_of(graph: Any, row: int) -> Any:
    if not isinstance(graph, Hypergraph):
        raise TypeError(f"Row {row} of X must be a Hypergraph, got {type(graph).__name__}.")
    if graph.features.shape[0] != graph.n_edges:
        raise ValueError(f"Row {row} needs a row of features for each edge.")
    if 0 in graph.features.shape:  # which suits a model of named features and one of columns
        return [{}] * graph.n_edges
    if graph.feature_names is None:
        return graph.features
    return NamedMatrix(graph.features, graph.feature_names)


def _edges_of(graph: Hypergraph) -> Any:
    """Named features as dicts, since each graph has columns of its own."""
    if (names := graph.feature_names) is None:
        return graph.features
    rows = sparse.lil_array(graph.features)
    return [
        {names[j]: value for j, value in zip(columns, values, strict=True)}
        for columns, values in zip(rows.rows, rows.data, strict=True)
    ]


def _words_of(output: Any, row: int) -> Sequence[str]:
    if isinstance(output, str):
        return output.split()
    if isinstance(output, Iterable) and not isinstance(output, Mapping):
        words = list(output)
        if all(isinstance(word, str) for word in words):
            return words
    raise TypeError(f"Row {row}: an output is a string or a list of words, got {output!r}.")


def _checked(given: Any, graph: Hypergraph, row: int) -> NDArray[np.float64]:
    losses = np.asarray(given)
    fits = losses.shape == (graph.n_edges,) and losses.dtype.kind in "biuf"
    if not (fits and np.isfinite(losses).all()):
        raise ValueError(
            f"Row {row}: the loss must give a finite number for each of the {graph.n_edges} "
            f"edges, got {losses!r}."
        )
    return losses.astype(np.float64)
