"""Real lattices and forests: that they load and decode, and what a round on them costs."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data import data_path
from skbandit import BanditDecoder, Hypergraph
from skbandit.feedback.measures import corpus_loss
from skbandit.io import read_references, read_weights
from skbandit.io.cdec import read_cdec_forest
from skbandit.io.plf import read_plf

OBJECTIVES = ("auto", "expected_loss", "pairwise", "cross_entropy")
EDGES_PER_TIMING = 10_000_000
N_REPEATS = 5


def report_fisher() -> None:
    print("| Fisher | lattices | arcs | word error of the best path against the oracle path |")
    print("|---|---|---|---|")
    for part in ("dev", "dev2", "test"):
        lattices = read_plf(data_path(f"fisher_plf_es_en/plf/fisher_{part}.es.gz"))
        oracles = read_references(data_path(f"fisher_plf_es_en/oracle/fisher_{part}.es.gz"))
        paths = BanditDecoder(init={"score": 1}, max_rounds=0).fit(lattices).predict(lattices)
        n_arcs = sum(lattice.n_edges for lattice in lattices)
        error = corpus_loss("word_error", oracles, paths)
        print(f"| {part} | {len(lattices):,} | {n_arcs:,} | {error:.4f} |")


def report_forests() -> None:
    for name in ("perro", "small", "urdu", "0", "1"):
        print(f"{name}.json:", read_cdec_forest(data_path(f"cdec_forests/{name}.json.gz")))


def report_speed() -> None:
    graphs = {
        "urdu.json": (
            read_cdec_forest(data_path("cdec_forests/urdu.json.gz")),
            read_weights(data_path("cdec_forests/urdu.weights.gz")),
        ),
        **{
            f"lattice of {n:,} edges": (layered_lattice(n), None)
            for n in (10**3, 10**4, 10**5, 10**6)
        },
    }
    print(f"| million edges a second | SciPy product | {' | '.join(OBJECTIVES)} |")
    print("|---" * (2 + len(OBJECTIVES)) + "|")
    for name, (graph, weights) in graphs.items():
        yardstick = product_speed(graph)
        speeds = [round_speed(graph, weights, objective) for objective in OBJECTIVES]
        cells = [f"{speed / 1e6:.0f} ({yardstick / speed:.1f}×)" for speed in speeds]
        print(f"| {name} | {yardstick / 1e6:.0f} | {' | '.join(cells)} |")


def layered_lattice(n_edges: int, n_words: int = 25, n_features: int = 6) -> Hypergraph:
    """Each node has ten arcs from the layer before."""
    rng = np.random.default_rng(0)
    width = n_edges // (10 * n_words)
    heads = np.repeat(np.arange(n_words * width), 10)
    layers = heads // width
    tails = (layers - 1) * width + (heads + rng.integers(width, size=n_edges)) % width
    tails[::10] = heads[::10] - width  # so that every node leads somewhere
    tails[layers == 0], heads[layers == n_words - 1] = -1, n_words * width
    words = [(str(word),) for word in rng.integers(50, size=n_edges)]
    features, names = rng.normal(size=(n_edges, n_features)), list("abcdef")
    return Hypergraph.from_arrays(heads, tails, features, words, feature_names=names)


def product_speed(graph: Hypergraph) -> float:
    weights, n_rounds = np.ones(graph.features.shape[1]), EDGES_PER_TIMING // graph.n_edges

    def multiply() -> None:
        for _ in range(n_rounds):
            graph.features @ weights

    return n_rounds * graph.n_edges / _least_time(multiply)


def round_speed(graph: Hypergraph, weights: dict[str, float] | None, objective: str) -> float:
    """Of all of ``fit``: encoding once, then scores, inference, BLEU and a step in each round."""
    # The graphs come without references; a random derivation stands in, and is never matched.
    (reference,), _ = BanditDecoder(random_state=0).sample([graph])
    n_rounds = EDGES_PER_TIMING // graph.n_edges
    decoder = BanditDecoder(objective=objective, init=weights, max_rounds=n_rounds, random_state=0)
    return n_rounds * graph.n_edges / _least_time(lambda: decoder.fit([graph], [[*reference, "."]]))


def _least_time(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(N_REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    for report in (report_fisher, report_forests, report_speed):
        report()
        print()
