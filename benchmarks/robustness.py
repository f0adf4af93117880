"""The default rule where it was not meant to shine. Run through ``benchmarks.efficiency``."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler

from benchmarks import data, judges
from benchmarks.trials import (
    MANY_LABELS,
    NOUN_PHRASES,
    OCR,
    PARTS_OF_SPEECH,
    R8,
    RARE_CHUNKS,
    SEEDS,
    SWAHILI,
    Problem,
    heading,
    row,
    spread,
)
from skbandit import BanditClassifier, Candidates, PerRow, StructuredLikelihood, as_keys


def _macro_f1(problem: Problem, model: Any) -> float:
    X, y = problem.splits.test
    gold, predicted = np.concatenate(y), np.concatenate(list(model.predict(X)))
    return f1_score(gold, predicted, labels=np.unique(gold), average="macro", zero_division=0)


def rare() -> None:
    heading("Rare labels, 300,000 rounds", "task", "loss model", "F1", "with labels", "share")

    macro_f1 = partial(_macro_f1, PARTS_OF_SPEECH)
    for problem, f1 in ((RARE_CHUNKS, RARE_CHUNKS.figure), (PARTS_OF_SPEECH, macro_f1)):
        ceiling = f1(StructuredLikelihood(random_state=0).fit(*problem.splits.train))
        for name in (problem.measure, None):
            figures = [f1(problem.ask(300_000, seed, loss_model=name)[0]) for seed in SEEDS]
            share = f"{np.mean(figures) / ceiling:.0%}"
            row(problem.loader, str(name), spread(figures), f"{ceiling:.4f}", share)


def labels() -> None:
    """One seed, and an online ceiling, because a round costs the square of some 300 labels."""
    heading("Many labels, 300,000 rounds", "learner", "token error", "macro F1")

    def show(name: str, model: Any) -> None:
        row(name, MANY_LABELS.figure(model), _macro_f1(MANY_LABELS, model))

    supervised = StructuredLikelihood(solver="online", random_state=0)
    show("with labels", supervised.fit(*MANY_LABELS.splits.train))
    show("loss model", MANY_LABELS.ask(300_000, 0, loss_model=MANY_LABELS.measure)[0])


def scale() -> None:
    heading("Feature scale", "task", "features", "test error or BLEU")

    def show(problem: Any, rounds: int, name: str, X: Any, X_test: Any, **parameters: Any) -> None:
        models = (problem.ask(rounds, seed, X=X, **parameters)[0] for seed in SEEDS)
        test = X_test, problem.splits.test[1]
        row(f"{problem.loader}, {rounds:,}", name, spread(problem.figure(m, test) for m in models))

    X, X_test = OCR.splits.train[0], OCR.splits.test[0]
    changes = {
        "standardised": PerRow(StandardScaler()).fit(X).transform,
        "raw": list,
        "× 1,000": lambda words: [1000.0 * word for word in words],
        "+ 100": lambda words: [word + 100.0 for word in words],
    }
    for name, change in changes.items():
        show(OCR, 50_000, name, change(X), change(X_test), loss_model="hamming")

    counts = data.r8(counts=True)
    X, X_test = counts.train[0].astype(float), counts.test[0].astype(float)
    scaler = StandardScaler(with_mean=False).fit(X)
    show(R8, 50_000, "counts at unit variance", scaler.transform(X), scaler.transform(X_test))
    show(R8, 50_000, "counts", X, X_test)
    show(R8, 50_000, "tf-idf", R8.splits.train[0], R8.splits.test[0])

    raw = [
        [Candidates(each.features, each.items) for each in part[0]]
        for part in (SWAHILI.splits.train, SWAHILI.splits.test)
    ]
    scaler = PerRow(StandardScaler()).fit(raw[0])
    show(SWAHILI, 30_000, "standardised, from zeros", *map(scaler.transform, raw), init=None)
    show(SWAHILI, 30_000, "raw, from zeros", *raw, init=None)


def robustness() -> None:
    heading("Noun phrases", "feedback", "setting", "rounds", "F1")

    def show(feedback: str, rounds: int, setting: str, **parameters: Any) -> None:
        loss = getattr(judges, feedback)
        models = (NOUN_PHRASES.ask(rounds, seed, loss, **parameters)[0] for seed in SEEDS)
        row(feedback, setting, rounds, spread(map(NOUN_PHRASES.figure, models)))

    for feedback, wrong in (("chunk_f1", "hamming"), ("hamming", "chunk_f1")):
        for name in (None, wrong, "zero_one"):
            show(feedback, 50_000, f"loss_model={name}", loss_model=name)
    show("hamming", 5000, "loss_model=hamming", loss_model="hamming")
    show("per_token", 5000, "a loss for each token")
    start = StructuredLikelihood(solver="online", random_state=0).fit(*NOUN_PHRASES.splits.dev)
    for rounds in (0, 100, 1000, 10_000):
        show("chunk_f1", rounds, "warm start from 1,000 other sentences", init=start)

    heading("Clicks: 10 arms in 5 contexts", "stream", "setting", "contexts with the best arm")
    row("100,000 rounds", "default", spread(_clicks(seed, [100_000]) for seed in SEEDS))
    for forgetting in (0.0, 1e-4):
        shares = (_clicks(seed, [100_000, 30_000], forgetting=forgetting) for seed in SEEDS)
        row("then 30,000 with other best arms", f"forgetting={forgetting}", spread(shares))


def _clicks(seed: int, rounds_by_world: list[int], **parameters: Any) -> float:
    """The best arm of a context is clicked 8% of the time, the others 2-5%."""
    random, contexts = np.random.default_rng(seed), np.eye(5)
    model = BanditClassifier(classes=range(10), random_state=seed, **parameters)
    for rounds in rounds_by_world:
        rates = random.uniform(0.02, 0.05, (5, 10))
        rates[range(5), random.integers(10, size=5)] = 0.08
        visits = random.integers(5, size=rounds)
        model.partial_fit(
            contexts[visits],
            as_keys(visits),
            feedback_fn=lambda context, arm, rates=rates: float(
                random.random() >= rates[context, arm]
            ),
        )
    return np.mean(model.predict(contexts) == rates.argmax(axis=1))
