"""Running a bandit estimator on a data set over three seeds, and printing the result."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.data import Splits
from benchmarks.judges import LOSSES, Judge, Loss
from skbandit import BanditClassifier, BanditCRF, BanditReranker, corpus_loss

SEEDS = tuple(range(int(os.environ.get("SKBANDIT_SEEDS", "3"))))


@dataclass(frozen=True)
class Problem:
    """A loader of ``benchmarks.data``, with the estimator and the measure that go with it."""

    loader: str
    estimator: Any
    measure: str
    settings: Any = field(default=dict, compare=False)

    @property
    def splits(self) -> Splits:
        return _load(self.loader)

    def figure(self, model: Any, part: Any = None) -> float:
        """F1, BLEU or error, by default on the test set."""
        X, y = part or self.splits.test
        loss = corpus_loss(self.measure, list(y), list(model.predict(X)))
        return {"chunk_f1": 1 - loss, "bleu": 100 * (1 - loss)}.get(self.measure, loss)

    def make(self, **parameters: Any) -> Any:
        return self.estimator(**self.settings() | parameters)

    def ask(
        self, rounds: int, seed: int, loss: Loss | None = None, X: Any = None, **parameters: Any
    ) -> tuple[Any, Judge]:
        """Learn from a callable on keys; ``X`` replaces the training inputs."""
        inputs, answers = self.splits.train
        judge = Judge(list(answers), loss or LOSSES[self.measure])
        if self.estimator is not BanditReranker:
            is_chain = self.estimator is BanditCRF
            parameters["classes"] = list(set().union(*answers) if is_chain else set(answers))
        model = self.make(feedback_fn=judge, max_rounds=rounds, random_state=seed, **parameters)
        model.fit(inputs if X is None else X, judge.keys)
        if judge.n_calls != rounds:
            raise RuntimeError(f"{rounds} rounds asked {judge.n_calls} questions.")
        return model, judge


@cache
def _load(loader: str) -> Splits:
    return getattr(data, loader)()


NOUN_PHRASES = Problem("noun_phrases", BanditCRF, "chunk_f1")
ALL_CHUNKS = Problem("all_chunks", BanditCRF, "chunk_f1")
OCR = Problem("ocr", BanditCRF, "hamming")
R8 = Problem("r8", BanditClassifier, "zero_one")
AG_NEWS = Problem("ag_news", BanditClassifier, "zero_one")
NEWSGROUPS = Problem("newsgroups", BanditClassifier, "zero_one")
SWAHILI = Problem("swahili", BanditReranker, "bleu", lambda: {"init": data.swahili_weights()})


def spread(figures: Any) -> str:
    """The mean and the standard deviation over seeds."""
    figures = np.array(list(figures))
    digits = 2 if figures.mean() > 1 else 4
    return f"{figures.mean():.{digits}f} ± {figures.std():.{digits}f}"


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: Any) -> None:
    print("|", " | ".join(map(_cell, cells)), "|", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
