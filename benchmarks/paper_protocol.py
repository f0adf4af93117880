"""The paper's experiments as data: its tasks, its metaparameters and what it found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.datasets import fetch_rcv1

from benchmarks import data
from benchmarks.data import Splits

ALGORITHMS = ("expected_loss", "pairwise", "cross_entropy")
MILLION = 1_000_000
RCV1_TOPICS = ("CCAT", "ECAT", "GCAT", "MCAT")
# fetch_rcv1 joins the files train, then test_pt0 to test_pt3.
RCV1_TRAIN_ROWS, RCV1_PT3_ROWS = 23_149, 183_022


@dataclass(frozen=True)
class Task:
    title: str
    load: Callable[[], Splits]
    estimator: str
    measure: str
    #: Table 1, for each algorithm.
    metaparameters: dict[str, dict[str, Any]]
    #: Table 2 as losses, and Table 3.
    paper_loss: dict[str, float]
    paper_rounds: dict[str, float]
    #: In rounds: between looks at the dev set, without improvement before stopping, and in all.
    interval: int
    patience: int
    max_rounds: int
    structure: dict[str, Any] = field(default_factory=dict)
    #: Changes to Table 1, chosen on the dev set, for algorithms that fall short of the paper.
    #: ``centre`` is no parameter: it subtracts the training set's mean from every token.
    retuned: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cell:
    """One learner on one task. Of several ``settings``, the best on the dev set is reported."""

    task: str
    learner: str
    estimator: str
    settings: list[dict[str, Any]]
    is_random: bool = True

    def capped(self, max_rounds: int) -> "Cell":
        settings = [
            each | {"max_rounds": max_rounds} if each.get("max_rounds", 0) > max_rounds else each
            for each in self.settings
        ]
        return replace(self, settings=settings)


def rcv1() -> Splits:
    """The documents with exactly one of the four top topics, in the paper's split."""
    corpus = fetch_rcv1()
    topics = corpus.target[:, np.isin(corpus.target_names, RCV1_TOPICS)].toarray()
    rows = np.flatnonzero(topics.sum(axis=1) == 1)
    pt3 = len(topics) - RCV1_PT3_ROWS
    train = rows[(rows >= RCV1_TRAIN_ROWS) & (rows < pt3)]
    parts = train, rows[rows >= pt3][::8], rows[rows < RCV1_TRAIN_ROWS]
    return Splits(*((corpus.data[part], topics[part].argmax(axis=1)) for part in parts))


def _by_algorithm(*values: Any) -> dict[str, Any]:
    return dict(zip(ALGORITHMS, values, strict=True))


def _text(title: str, load: Callable[[], Splits], interval: int = 10_000) -> Task:
    return Task(
        title,
        load,
        "BanditClassifier",
        "zero_one",
        _by_algorithm(*({"learning_rate": rate} for rate in (1.0, 10**-0.75, 0.1))),
        _by_algorithm(0.0306, 0.083, 0.035) | {"full_information": 0.040, "banditron": 0.047},
        _by_algorithm(2.0e6, 0.5e6, 1.1e6),
        interval=interval,
        patience=MILLION,
        max_rounds=4 * MILLION,
    )


TASKS = {
    "rcv1": _text("RCV1", rcv1, interval=100_000),
    "ag_news": _text("AG News (stand-in)", data.ag_news),
    "r8": _text("R8 (stand-in)", data.r8),
    "chunking": Task(
        "Chunking",
        data.noun_phrases,
        "BanditCRF",
        "chunk_f1",
        _by_algorithm(
            {"learning_rate": 1e-4},
            {"learning_rate": 1e-4},
            {"learning_rate": 1e-6, "alpha": 1e-6, "clip": 0.01},
        ),
        _by_algorithm(1 - 0.923, 1 - 0.914, 1 - 0.891) | {"full_information": 1 - 0.935},
        _by_algorithm(7.5e6, 4.7e6, 5.9e6),
        interval=50_000,
        patience=2 * MILLION,
        max_rounds=10 * MILLION,
        # The paper hashes the weights of its nine states into two million entries.
        structure={
            "order": 2,
            "pair_features": True,
            "constraints": "bio",
            "n_features": 2 * MILLION // 9,
        },
        retuned={
            "expected_loss": {"learning_rate": 3e-3, "max_rounds": 3 * MILLION},
            "pairwise": {"pair_sampling": "independent"},
        },
    ),
    "ocr": Task(
        "OCR",
        data.ocr,
        "BanditCRF",
        "hamming",
        _by_algorithm(
            {"learning_rate": 10**-3.5, "temperature": 0.4},
            {"learning_rate": 1e-4, "temperature": 0.1},
            {"learning_rate": 1e-6, "alpha": 1e-5, "clip": 0.01},
        ),
        _by_algorithm(0.261, 0.332, 0.257) | {"full_information": 0.099},
        _by_algorithm(14.4e6, 9.3e6, 37.9e6),
        interval=50_000,
        patience=3 * MILLION,
        max_rounds=40 * MILLION,
        retuned={
            "expected_loss": {"centre": True, "max_rounds": 5 * MILLION},
            "pairwise": {"centre": True, "pair_sampling": "independent", "max_rounds": 5 * MILLION},
        },
    ),
}


def cells(name: str) -> Iterator[Cell]:
    """Every learner that is run on a task."""
    task = TASKS[name]
    stopping = {
        "early_stopping": True,
        "validation_interval": task.interval,
        "n_iter_no_change": task.patience // task.interval,
        "max_rounds": task.max_rounds,
    }
    bandit = {"feedback_fn": task.measure} | task.structure | stopping
    yield _full_information(name)
    if task.estimator == "BanditClassifier":
        grid = [{"gamma": gamma, "max_rounds": MILLION} for gamma in (0.02, 0.05, 0.1, 0.2, 0.4)]
        yield Cell(name, "banditron", "Banditron", grid)
    for objective in ALGORITHMS:
        printed = {"objective": objective, "optimizer": "sgd", "fit_intercept": False}
        if objective == "pairwise":
            printed["pair_sampling"] = "opposite"
        if objective == "cross_entropy":
            printed["clip"] = None
        settings = bandit | printed | task.metaparameters[objective]
        yield Cell(name, objective, task.estimator, [settings])
        if objective in task.retuned:
            retuned = settings | task.retuned[objective]
            yield Cell(name, f"{objective}_retuned", task.estimator, [retuned])
    # The default rule needs so few rounds that it is watched ten times as closely.
    closer = {"validation_interval": task.interval // 10, "max_rounds": 300_000}
    yield Cell(name, "default", task.estimator, [bandit | closer])


def _full_information(name: str) -> Cell:
    task = TASKS[name]
    if task.estimator == "BanditClassifier":
        return Cell(name, "full_information", "StructuredPerceptron", [{"alpha": 1e-6}])
    return Cell(name, "full_information", "StructuredLikelihood", [task.structure], is_random=False)
