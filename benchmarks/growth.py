"""Time and memory at ten times the usual size on each axis, and a round beside its floor.

python -m benchmarks.growth
"""

import gc
import os
import pickle
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.trials import ALL_CHUNKS, NEWSGROUPS, NOUN_PHRASES, OCR, R8, heading, row
from skbandit import BanditClassifier, BanditCRF, BanditReranker

RANDOM = np.random.default_rng(0)


def random_rows(n_rows: int, n_features: int, n_active: int = 20, n_used: int = 50_000) -> Any:
    """Rows over ``n_used`` columns that are spread across all of them."""
    used = RANDOM.choice(n_features, min(n_used, n_features), replace=False)
    columns = RANDOM.choice(used, n_rows * n_active)
    starts = np.arange(n_rows + 1) * n_active
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (n_rows, n_features))


def round_time(model: Any, X: Any, y: Any) -> float:
    """The least CPU time of a row in ``partial_fit``, after a first call has set the model up."""
    model.partial_fit(X, y)
    times = []
    for _ in range(3):
        start = time.process_time()
        model.partial_fit(X, y)
        times.append((time.process_time() - start) / len(y))
    return min(times)


def by_rows(n: int) -> float:
    return n * round_time(BanditClassifier(), random_rows(n, 1000), RANDOM.integers(4, size=n))


def by_length(n: int) -> float:
    X = [random_rows(n, 50_000) for _ in range(50_000 // n)]
    return round_time(BanditCRF(), X, [RANDOM.integers(4, size=n) for _ in X])


def by_features(n: int) -> float:
    return round_time(BanditClassifier(), random_rows(30_000, n), RANDOM.integers(4, size=30_000))


def by_candidates(n: int) -> float:
    X = [RANDOM.normal(size=(n, 15)) for _ in range(100_000 // n)]
    return round_time(BanditReranker(), X, [RANDOM.random(n) for _ in X])


def axes() -> None:
    heading("Ten times the size", "axis", "from", "to", "time grows by", "linear would be")
    for name, measure, size, linear in (
        ("rows, a pass", by_rows, 50_000, 10),
        ("tokens in a sequence, a round", by_length, 1000, 10),
        ("features in the model, a round", by_features, 2_000_000, 1),
        ("candidates in a list, a round", by_candidates, 500, 10),
    ):
        row(name, size, 10 * size, f"{measure(10 * size) / measure(size):.1f}", linear)


def stream() -> None:
    heading("A long stream", "rounds", "resident MB", "pickled kB", "points in history_")
    X = random_rows(10_000, 1000, n_active=5)
    model, y = BanditClassifier(), X.indices[::5] % 4
    for _ in range(1000):
        if model.partial_fit(X, y).n_rounds_ in (100_000, 1_000_000, 10_000_000):
            gc.collect()
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            resident = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
            size, n_points = len(pickle.dumps(model)) // 1000, len(model.history_["rounds"])
            row(model.n_rounds_, f"{resident:.1f}", size, n_points)


def floors() -> None:
    """The floor is reading the active rows, as scoring does, and then writing them once."""
    heading("A round over its floor", "data", "floor, µs", "expected_loss, SGD", "default rule")
    for problem in (R8, NEWSGROUPS, NOUN_PHRASES, ALL_CHUNKS, OCR):
        X, y = problem.splits.train
        model = problem.make(max_rounds=0).fit(X, y)
        inference, times = model._inference(model._encode(X)), []
        for _ in range(3):
            start = time.process_time()
            inference.row_scores()
            times.append(2 * (time.process_time() - start) / len(y))
        ratios = []
        for parameters in ({"objective": "expected_loss", "learning_rate": 1e-3}, {}):
            model = problem.make(feedback_fn=problem.measure, random_state=0, **parameters)
            start = time.process_time()
            model.set_params(max_rounds=0).fit(X, y)
            middle = time.process_time()
            model.set_params(max_rounds=40_000).fit(X, y)
            ratios.append((time.process_time() - 2 * middle + start) / 40_000 / min(times))
        row(problem.loader, f"{min(times) * 1e6:.1f}", *(f"{ratio:.1f}" for ratio in ratios))


if __name__ == "__main__":
    stream()
    axes()
    floors()
