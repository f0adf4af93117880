"""What the default rule makes of sparse text, a forest as its prior, odd scales and wrong hints.

python -m benchmarks.learning [text] [forest] [scale] [loss-models] [--no-peers]
"""

import argparse
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks import data, judges
from benchmarks.scoreboard.datasets import TABLES, table
from benchmarks.scoreboard.serving import N_RATINGS, serve
from benchmarks.trials import (
    AG_NEWS,
    NEWSGROUPS,
    NOUN_PHRASES,
    OCR,
    R8,
    SEEDS,
    Problem,
    heading,
    row,
    spread,
)
from skbandit import BanditClassifier, PerRow

N_LABELLED, N_HELD_OUT = 50, 2000
N_ROUNDS = 30_000


def text(peers: bool) -> None:
    heading("One pass, 0/1 loss", "data", "learner", "test error", "loss shown")
    for problem in (R8, AG_NEWS, NEWSGROUPS):
        runs = [problem.ask(len(problem.splits.train[1]), seed) for seed in SEEDS]
        ours = [(problem.figure(model), judge.summed_loss / judge.n_calls) for model, judge in runs]
        row(problem.loader, "skbandit", *map(spread, zip(*ours, strict=True)))
        if peers:
            row(problem.loader, "Vowpal Wabbit", *map(spread, _best_of_vowpal(problem)))


def _best_of_vowpal(problem: Problem) -> list[list[float]]:
    """For test error, then for the loss shown: the best setting's figure for each seed.

    All settings get one seed, and the best three by each measure get the others.
    """
    from benchmarks import vowpal

    (X, y), (X_test, y_test) = problem.splits.train, problem.splits.test
    classes, labels = np.unique(y, return_inverse=True)
    rows, test_rows = np.array(vowpal.features_of(X), dtype=object), vowpal.features_of(X_test)

    @cache
    def result(setting: str, seed: int) -> tuple[float, float]:
        order = np.random.default_rng(seed).permutation(len(labels))
        with tempfile.TemporaryDirectory() as folder:
            train = vowpal.write(Path(folder, "train.vw"), list(rows[order]), labels[order])
            shown, predicted = vowpal.one_pass(train, test_rows, len(classes), setting, seed)
        return np.mean(classes[predicted] != y_test), np.mean(shown != labels[order])

    def best(k: int) -> list[float]:
        finalists = sorted(vowpal.settings(), key=lambda setting: result(setting, 0)[k])[:3]
        figures = [[result(setting, seed)[k] for seed in SEEDS] for setting in finalists]
        return min(figures, key=np.mean)

    return [best(0), best(1)]


def forest() -> None:
    errors = "forest's error", "from nothing", "from the forest"
    shown = "loss shown from nothing", "from the forest"
    heading(f"A forest of {N_LABELLED} labelled rows", "table", *errors, *shown)
    for name in sorted(TABLES):
        runs = (_with_and_without_forest(name, seed) for seed in SEEDS)
        row(name, *map(spread, zip(*runs, strict=True)))


def _with_and_without_forest(name: str, seed: int) -> tuple[float, ...]:
    """The columns are left as they are. Test rows are the same for all seeds."""
    X, y = table(name)
    n_held = min(N_HELD_OUT, len(y) // 5)
    test, rest = np.split(np.random.default_rng(data.SEED).permutation(len(y)), [n_held])
    rest = np.random.default_rng(seed).permutation(rest)
    _dev, labelled, rated = np.split(rest, [n_held, n_held + N_LABELLED])
    rated = rated[:N_RATINGS]
    start = RandomForestClassifier(random_state=seed).fit(X[labelled], y[labelled])
    errors, shown_losses = [1 - start.score(X[test], y[test])], []
    for prior in (None, start):
        model = BanditClassifier(classes=np.unique(y), prior=prior, random_state=seed)
        shown = serve(model, X, rated, lambda batch, outputs: outputs != y[batch])
        errors.append(1 - model.score(X[test], y[test]))
        shown_losses.append(np.mean(y[rated] != shown))
    return *errors, *shown_losses


def scale() -> None:
    heading(f"Feature scale, {N_ROUNDS:,} rounds", "data", "features", "test error")

    def show(problem: Problem, name: str, X: Any, X_test: Any) -> None:
        models = (problem.ask(N_ROUNDS, seed, X=X)[0] for seed in SEEDS)
        test = X_test, problem.splits.test[1]
        row(problem.loader, name, spread(problem.figure(model, test) for model in models))

    X, X_test = OCR.splits.train[0], OCR.splits.test[0]
    changes = {
        "raw": list,
        "standardised": PerRow(StandardScaler()).fit(X).transform,
        "× 1,000": lambda words: [1000.0 * word for word in words],
        "+ 100": lambda words: [word + 100.0 for word in words],
    }
    for name, change in changes.items():
        show(OCR, name, change(X), change(X_test))

    counts = data.r8(counts=True)
    X, X_test = counts.train[0], counts.test[0]
    scaler = StandardScaler(with_mean=False).fit(X)
    show(R8, "counts", X, X_test)
    show(R8, "counts at unit variance", scaler.transform(X), scaler.transform(X_test))
    show(R8, "tf-idf", R8.splits.train[0], R8.splits.test[0])


def loss_models() -> None:
    hints = None, "chunk_f1", "hamming", "zero_one"
    heading("Noun phrases, F1 by loss_model", "ratings", "rounds", *hints)

    def f1(feedback: str, rounds: int, hint: str | None) -> str:
        loss = judges.LOSSES[feedback]
        models = (NOUN_PHRASES.ask(rounds, seed, loss, loss_model=hint)[0] for seed in SEEDS)
        return spread(map(NOUN_PHRASES.figure, models))

    for feedback in ("chunk_f1", "hamming"):
        for rounds in (1000, 10_000):
            row(feedback, rounds, *(f1(feedback, rounds, hint) for hint in hints))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="of text, forest, scale, loss-models; default all")
    parser.add_argument("--no-peers", action="store_true", help="skip Vowpal Wabbit, which is slow")
    options = parser.parse_args()
    parts = {
        "text": partial(text, peers=not options.no_peers),
        "forest": forest,
        "scale": scale,
        "loss-models": loss_models,
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
