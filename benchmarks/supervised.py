"""The full-information learners at their defaults, on the test sets, beside tuned peers.

python -m benchmarks.supervised [chunking] [ocr] [text] [reranking]
"""

import argparse
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn_crfsuite import CRF

from benchmarks import data, trials
from benchmarks.data import Part, Splits
from benchmarks.trials import SEEDS
from skbandit import (
    MERT,
    Banditron,
    StructuredBoosting,
    StructuredLikelihood,
    StructuredMIRA,
    StructuredPerceptron,
    StructuredSVM,
    corpus_loss,
)

LINEAR: dict[str, Callable[..., Any]] = {
    "StructuredLikelihood": StructuredLikelihood,
    "StructuredLikelihood, online": lambda **kw: StructuredLikelihood(solver="online", **kw),
    "StructuredSVM": StructuredSVM,
    "StructuredSVM, subgradient": lambda **kw: StructuredSVM(solver="subgradient", **kw),
    "StructuredPerceptron": StructuredPerceptron,
    "StructuredMIRA": StructuredMIRA,
}


class Report:
    """Prints a Markdown table for one data set, a row at a time."""

    def __init__(self, title: str, splits: Splits, measure: str, heading: str) -> None:
        self.splits, self.measure, self.is_error = splits, measure, heading == "error"
        trials.heading(title, "learner", heading, "range", "CPU seconds")

    def loss(self, model: Any, part: Part) -> float:
        return corpus_loss(self.measure, list(part[1]), list(model.predict(part[0])))

    def fit(self, model: Any) -> tuple[Any, float]:
        start = time.process_time()
        return model.fit(*self.splits.train), time.process_time() - start

    def row(self, name: str, models: Iterable[Any]) -> None:
        self.show(name, list(map(self.fit, models)))

    def show(self, name: str, fitted: list[tuple[Any, float]]) -> None:
        losses = [self.loss(model, self.splits.test) for model, _ in fitted]
        seconds = [taken for _, taken in fitted]
        figures = np.array(losses) if self.is_error else 1 - np.array(losses)
        trials.row(name, figures.mean(), np.ptp(figures), f"{np.mean(seconds):.1f}")

    def seeded(self, name: str, make: Callable[..., Any], **settings: Any) -> None:
        seeds = SEEDS[:1] if make is StructuredLikelihood else SEEDS  # L-BFGS draws nothing
        self.row(name, (make(random_state=seed, **settings) for seed in seeds))

    def tuned(self, name: str, make: Callable[..., Any], key: str, grid: Iterable[float]) -> None:
        fitted = {value: self.fit(make(**{key: value})) for value in grid}
        best = min(fitted, key=lambda value: self.loss(fitted[value][0], self.splits.dev))
        self.show(f"{name}, {key}={best:g}", [fitted[best]])


def crfsuite(c2: float) -> CRF:
    return CRF(c2=c2, max_iterations=100, all_possible_states=True, all_possible_transitions=True)


def chunking(peers: bool) -> None:
    report = Report("Noun phrases", data.noun_phrases(), "chunk_f1", "F1")
    for name, make in LINEAR.items():
        report.row(name, [make(random_state=0)])
    for settings in (
        {"alpha": 1e-3},
        {"constraints": "bio"},
        {"order": 2, "pair_features": True, "constraints": "bio"},
    ):
        report.row(f"StructuredSVM, {settings}", [StructuredSVM(random_state=0, **settings)])
    if peers:
        report.tuned("CRFsuite", crfsuite, "c2", (0.1, 1))


def ocr(peers: bool) -> None:
    for order in (1, 2):
        report = Report(f"OCR, order={order}", data.ocr(), "hamming", "error")
        for name, make in LINEAR.items():
            report.row(name, [make(order=order, random_state=0)])
        if order == 1:
            report.row("StructuredBoosting", [StructuredBoosting(random_state=0)])


def text(peers: bool) -> None:
    def logistic(C: float) -> LogisticRegression:
        return LogisticRegression(C=C, max_iter=1000)

    for title, load in {
        "R8": data.r8,
        "AG News": data.ag_news,
        "20 Newsgroups": data.newsgroups,
    }.items():
        report = Report(title, load(), "zero_one", "accuracy")
        for name, make in LINEAR.items():
            report.seeded(name, make)
        report.seeded("Banditron (bandit feedback)", Banditron)
        if peers:
            report.tuned("LogisticRegression", logistic, "C", (1, 10, 100, 1000))


def reranking(peers: bool) -> None:
    report, start = Report("Swahili", data.swahili(), "bleu", "BLEU"), data.swahili_weights()
    report.row("the decoder's weights", [MERT(init=start, max_iter=0)])
    for make in (MERT, StructuredMIRA, StructuredLikelihood, StructuredSVM, StructuredPerceptron):
        report.seeded(make.__name__, make, init=start)


def main() -> None:
    parts = {part.__name__: part for part in (chunking, ocr, text, reranking)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--no-peers", action="store_true", help="skip the slow peers")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    for name in arguments.parts or parts:
        parts[name](peers=not arguments.no_peers)


if __name__ == "__main__":
    main()
