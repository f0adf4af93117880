"""Late ratings, learning and judging from logs, and A-or-B choices.

python -m benchmarks.real_feedback [late offline intervals search choices open-bandit] [--dev]
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from estimators.bandits import ips, snips
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils import _safe_indexing as take

from benchmarks import data
from benchmarks.trials import heading, row
from skbandit import (
    BanditClassifier,
    BanditCRF,
    BanditReranker,
    StructuredLikelihood,
    corpus_loss,
    evaluate,
    logged,
)
from skbandit.evaluation import OverlapWarning
from skbandit.feedback import SimulatedChooser
from skbandit.feedback.estimates import METHODS
from skbandit.feedback.measures import count_errors

N_ROUNDS = 20_000
N_LABELLED, N_PASSES = 100, 3
LONGEST_DELAY, SERVED_AT_ONCE, NEVER_RATED = 2000, 50, 0.3
N_LOGS, LOG_SIZE, SHORT_SENTENCE = 200, 2000, 10
SEARCH_LOG_SIZE = 5000
GRID = [
    {"learning_rate": [1e-5, 0.01, 0.3, 3, 1000]},
    {"max_iter": [0]},
    {"objective": ["expected_loss"], "optimizer": ["sgd"], "learning_rate": [10]},
]


@dataclass(eq=False)
class Task:
    name: str
    splits: data.Splits
    held_out: data.Part
    estimator: type
    measure: str

    @cached_property
    def classes(self) -> list[Any]:
        y = self.splits.train[1]
        return sorted(set().union(*y) if self.estimator is BanditCRF else set(y))

    @cached_property
    def supervised(self) -> Any:
        return StructuredLikelihood().fit(*self.splits.train)

    def bandit(self, seed: int, **settings: Any) -> Any:
        return self.estimator(classes=self.classes, random_state=seed, **settings)

    def logger(self, seed: int) -> Any:
        X, y = self.splits.train
        few = np.random.default_rng([seed, 1]).choice(len(y), N_LABELLED, replace=False)
        model = StructuredLikelihood(classes=self.classes).fit(take(X, few), take(y, few))
        return self.bandit(seed, init=model, temperature=1, max_rounds=0).fit(take(X, few))

    def losses(self, y: Any, outputs: Any) -> Any:
        measure, counts = count_errors(self.measure, y, outputs)
        return measure.losses(counts)

    def log(self, logger: Any, X: Any, y: Any, seed: int) -> Any:
        shown, log_prob = logger.sample(X, random_state=seed)
        return logged(shown, loss=self.losses(y, shown), log_prob=log_prob)

    def quality(self, model: Any) -> float:
        """Corpus F1, accuracy or BLEU."""
        X, y = self.held_out
        return 1 - corpus_loss(self.measure, y, model.predict(X))


@cache
def load_task(name: str, split: str) -> Task:
    load, estimator, measure = {
        "noun phrases": (data.noun_phrases, BanditCRF, "chunk_f1"),
        "R8": (data.r8, BanditClassifier, "zero_one"),
        "Swahili": (data.swahili, BanditReranker, "bleu"),
    }[name]
    splits = load()
    return Task(name, splits, getattr(splits, split), estimator, measure)


def draw(part: data.Part, size: int, seed: int) -> data.Part:
    rows = np.random.default_rng(seed).integers(len(part[1]), size=size)
    return take(part[0], rows), take(part[1], rows)


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.4f} ({min(values):.4f} to {max(values):.4f})"


def rate_late(task: Task, model: Any, seed: int, delay: int) -> float:
    """With a delay of 0, the model sees each rating before it serves the next sentence."""
    X, y = draw(task.splits.train, N_ROUNDS, seed)
    random = np.random.default_rng([seed, 2])
    is_rated = random.random(N_ROUNDS) >= NEVER_RATED
    if delay == 0:
        rated = np.flatnonzero(is_rated)  # a round without an answer changes nothing
        model.partial_fit(take(X, rated), take(y, rated), feedback_fn=task.measure)
        return task.quality(model)

    # Waiting for the end of a batch is part of the delay.
    due = np.arange(N_ROUNDS) + random.uniform(0, delay - SERVED_AT_ONCE, N_ROUNDS)
    arrivals = np.argsort(due)[is_rated[np.argsort(due)]]
    ends = np.arange(SERVED_AT_ONCE, N_ROUNDS + delay + 1, SERVED_AT_ONCE)
    batches, log = np.split(arrivals, np.searchsorted(due[arrivals], ends)), []
    for end, arrived in zip(ends, batches, strict=False):
        if end <= N_ROUNDS:
            served = slice(end - SERVED_AT_ONCE, end)
            log.extend(task.log(model, X[served], y[served], seed * N_ROUNDS + int(end)))
        if len(arrived):
            model.partial_fit(take(X, arrived), [log[k] for k in arrived])
    return task.quality(model)


def report_late(split: str, seeds: Iterable[int]) -> None:
    task = load_task("noun phrases", split)
    heading("Late ratings", "longest delay", "F1")
    for delay in (0, LONGEST_DELAY):
        row(delay, spread([rate_late(task, task.bandit(seed), seed, delay) for seed in seeds]))


def report_offline(split: str, seeds: Iterable[int]) -> None:
    heading("Learning from a log", "task", "learner", "F1 or accuracy", "gap closed")
    for task in (load_task(name, split) for name in ("R8", "noun phrases")):
        found = defaultdict(list)
        for seed in seeds:
            logger, (X, y) = task.logger(seed), draw(task.splits.train, N_ROUNDS, seed)
            log = task.log(logger, X, y, seed)
            found["the logger"].append(task.quality(logger))
            for name, init in {"from nothing": None, "from the logger": logger}.items():
                model = task.bandit(seed, init=init, max_iter=N_PASSES)
                found[name].append(task.quality(model.fit(X, log)))
        floor, ceiling = np.mean(found["the logger"]), task.quality(task.supervised)
        for name, values in found.items():
            closed = (np.mean(values) - floor) / (ceiling - floor)
            row(task.name, name, spread(values), f"{closed:.0%}")
        row(task.name, "all labels", ceiling, "100%")


def report_intervals(split: str, seeds: Iterable[int]) -> None:
    heading(
        "Intervals", "logs", "method", "no warning", "covered, of those", "covered, of all", "width"
    )
    topics, chunks = load_task("R8", split), load_task("noun phrases", split)
    short = [k for k, tags in enumerate(chunks.held_out[1]) if len(tags) <= SHORT_SENTENCE]
    pools = {
        "R8": (topics, topics.held_out),
        "short sentences": (chunks, tuple(take(column, short) for column in chunks.held_out)),
        "all sentences": (chunks, chunks.held_out),
    }
    for name, (task, pool) in pools.items():
        truth = task.losses(pool[1], task.supervised.predict(pool[0])).mean()
        methods = METHODS[:1] if name == "all sentences" else METHODS
        loggers, found = list(map(task.logger, seeds)), {method: [] for method in methods}
        for k in range(N_LOGS):
            X, y = draw(pool, LOG_SIZE, k)
            log = task.log(loggers[k % len(loggers)], X, y, k)
            for method in methods:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", OverlapWarning)
                    low, high = evaluate(task.supervised, X, log, method=method).interval
                found[method].append((not caught, low <= truth <= high, high - low))
        for method, rows in found.items():
            is_quiet, covers, widths = map(np.array, zip(*rows, strict=True))
            shares = is_quiet, covers[is_quiet], covers
            row(name, method, *(f"{s.sum()} of {len(s)}" for s in shares), widths.mean())


def report_search(split: str, seeds: Iterable[int]) -> None:
    heading(
        "A grid search on a log",
        "seed",
        "picked",
        "its accuracy",
        "the grid's best",
        "the grid's worst",
    )
    task = load_task("R8", split)
    for seed in seeds:
        X, y = draw(task.splits.train, SEARCH_LOG_SIZE, seed)
        log, model = task.log(task.logger(seed), X, y, seed), task.bandit(seed, max_iter=N_PASSES)
        search = GridSearchCV(model, GRID, cv=3, refit=False, error_score="raise").fit(X, log)
        true = [
            task.quality(clone(model).set_params(**settings).fit(X, log))
            for settings in search.cv_results_["params"]
        ]
        row(seed, search.best_params_, true[search.best_index_], max(true), min(true))


def report_choices(split: str, seeds: Iterable[int]) -> None:
    heading("A or B", "task", "choices", "flipped", "F1 or BLEU / 100")
    for name, n_choices, flip in (("Swahili", 10_000, 0.0), ("noun phrases", N_ROUNDS, 0.1)):
        task, found = load_task(name, split), []
        for seed in seeds:
            chooser = SimulatedChooser(task.measure, flip=flip, random_state=seed)
            model = task.estimator(preference_fn=chooser, max_rounds=n_choices, random_state=seed)
            found.append(task.quality(model.fit(*task.splits.train)))
        row(name, f"{n_choices:,}", f"{flip:.0%}", spread(found))


def read_open_bandit(policy: str, campaign: str) -> tuple[Any, Any, Any]:
    frame = pd.read_csv(data.data_path(f"open_bandit/{policy}/{campaign}/{campaign}.csv.gz"))
    X = frame.filter(regex="^(user_feature|position)").astype(str).to_dict("records")
    return X, logged(frame.item_id, reward=frame.click, prob=frame.propensity_score), frame


def compare_on_open_bandit(campaign: str) -> Iterable[tuple[str, str, float, float]]:
    """The loss of a model of the random log, by the other log: ours and vw-estimators'."""
    model = BanditClassifier(max_iter=1, temperature=1, random_state=0)
    model.fit(*read_open_bandit("random", campaign)[:2])
    X, log, frame = read_open_bandit("bts", campaign)
    probs = {
        "predict": 1.0 * (model.predict(X) == frame.item_id),
        "sample": model.predict_proba(X)[np.arange(len(X)), frame.item_id],
    }
    for policy, prob in probs.items():
        for method, peer in {"ips": ips.Estimator(), "self_normalized": snips.Estimator()}.items():
            for example in zip(frame.propensity_score, 1 - frame.click, prob, strict=True):
                peer.add_example(*example)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", OverlapWarning)
                ours = evaluate(model, X, log, method=method, policy=policy).loss
            yield policy, method, ours, peer.get()


def report_open_bandit(split: str, seeds: Iterable[int]) -> None:
    heading(
        "Open Bandit",
        "campaign",
        "policy",
        "method",
        "estimated loss",
        "distance from vw-estimators",
    )
    for campaign in ("men", "women"):
        for policy, method, ours, theirs in compare_on_open_bandit(campaign):
            row(campaign, policy, method, ours, f"{abs(ours - theirs):.1e}")


REPORTS: dict[str, Callable[[str, Iterable[int]], None]] = {
    "late": report_late,
    "offline": report_offline,
    "intervals": report_intervals,
    "search": report_search,
    "choices": report_choices,
    "open-bandit": report_open_bandit,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reports", nargs="*", help=f"any of {', '.join(REPORTS)}; by default all")
    parser.add_argument("--dev", action="store_true", help="measure on the dev sets")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.reports) - set(REPORTS):
        parser.error(f"there is no report {unknown.pop()!r}")
    for report in options.reports or REPORTS:
        REPORTS[report]("dev" if options.dev else "test", range(options.seeds))
