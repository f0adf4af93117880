"""skbandit and its peers, run alternately. Each ratio is the peer's time over ours.

python -m benchmarks.speed [default] [tag] [train] [serve] [callable] [threads]
                           [embeddings] [linucb] [sentence] [start]
"""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite
from scipy import sparse
from sklearn_crfsuite import CRF
from threadpoolctl import threadpool_limits
from vowpalwabbit import Workspace

from benchmarks import dense, judges, latency, vowpal
from benchmarks.race import Timing, race, timed
from benchmarks.trials import ALL_CHUNKS, NEWSGROUPS, NOUN_PHRASES, OCR, R8, Problem, heading
from skbandit import BanditClassifier, StructuredLikelihood, corpus_loss, logged


def per_round(problem: Problem, rounds: int, **parameters: Any) -> Callable[[], Timing]:
    """Times the rounds of ``fit``, less what encoding the data takes."""

    def run() -> Timing:
        model = problem.make(**{"feedback_fn": problem.measure, "random_state": 0} | parameters)
        setup, _ = timed(lambda: model.set_params(max_rounds=0).fit(*problem.splits.train))
        total, _ = timed(lambda: model.set_params(max_rounds=rounds).fit(*problem.splits.train))
        return (total - setup) / rounds, problem.figure(model)

    return run


def _cbify(problem: Problem, passes: int, folder: Path) -> Callable[[], Timing]:
    (X, y), (X_test, y_test) = problem.splits.train, problem.splits.test
    classes, labels = np.unique(y, return_inverse=True)
    train = vowpal.write(folder / "train", vowpal.features_of(X), labels)
    test = vowpal.write(folder / "test", vowpal.features_of(X_test), classes.searchsorted(y_test))
    common = f"--cbify {len(classes)} --epsilon 0.05 --cache_file {folder}/cache --holdout_off"
    vowpal.run(f"-d {train} {common} --passes {passes} -f {folder}/model")
    vowpal.run(f"-d {test} -i {folder}/model -t --epsilon 0 -p {folder}/predicted")
    error = np.mean(classes[np.loadtxt(folder / "predicted", dtype=int) - 1] != y_test)

    def run() -> Timing:
        # The difference leaves out its start-up.
        one, _ = timed(lambda: vowpal.run(f"{common} --passes 1"))
        many, _ = timed(lambda: vowpal.run(f"{common} --passes {passes + 1}"))
        return (many - one) / (passes * len(y)), error

    return run


def tag() -> None:
    for problem in (NOUN_PHRASES, ALL_CHUNKS, OCR):
        name, plain = problem.loader, {"objective": "expected_loss"}
        race(
            _l2sgd(problem),
            {
                f"{name}: a round, `expected_loss`": per_round(problem, 100_000, **plain),
                f"{name}: the same with the paper's SGD": per_round(
                    problem, 100_000, **plain, optimizer="sgd"
                ),
            },
        )


def default() -> None:
    """Replays thin out as ratings become plentiful, so this times a long run."""
    with tempfile.TemporaryDirectory() as folder:
        peers = {R8: _cbify(R8, 20, Path(folder)), NOUN_PHRASES: _l2sgd(NOUN_PHRASES)}
        for problem, peer in peers.items():
            sizes = {f"{problem.loader}, memory_size={size}": size for size in ("auto", 0)}
            race(peer, {k: per_round(problem, 10**6, memory_size=v) for k, v in sizes.items()})


def _l2sgd(problem: Problem) -> Callable[[], Timing]:
    """CRFsuite's own clock around one epoch; its quality is that after two."""
    trainer = pycrfsuite.Trainer("l2sgd", verbose=False)
    for sequence, labels in zip(*problem.splits.train, strict=True):
        trainer.append(_as_dicts(sequence), labels)
    trainer.set_params(
        {
            "feature.possible_states": True,
            "feature.possible_transitions": True,
            "max_iterations": 2,
            "calibration.samples": 100,
            "calibration.max_trials": 3,
            "calibration.candidates": 2,
        }
    )

    def run() -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(f"{folder}/model")
            tagger = pycrfsuite.Tagger()
            tagger.open(f"{folder}/model")
            X, y = problem.splits.test
            loss = corpus_loss(problem.measure, y, [tagger.tag(_as_dicts(x)) for x in X])
        seconds = min(iteration["time"] for iteration in trainer.logparser.iterations)
        quality = 1 - loss if problem.measure == "chunk_f1" else loss
        return seconds / len(problem.splits.train[1]), quality

    return run


def _as_dicts(sequence: Any) -> list[Any]:
    if isinstance(sequence, np.ndarray):
        return [[f"pixel{j}" for j in np.flatnonzero(token)] for token in sequence]
    return sequence


@cache
def _feature_dicts() -> tuple[Any, Any]:
    """The noun phrases' training and test sets, as sklearn-crfsuite's users write them."""

    def convert(X: Any, y: Any) -> tuple[Any, Any]:
        return [[dict(name.partition("=")[::2] for name in token) for token in x] for x in X], y

    return convert(*NOUN_PHRASES.splits.train), convert(*NOUN_PHRASES.splits.test)


def _fit_time(model: Any) -> Callable[[], Timing]:
    training, test = _feature_dicts()
    return lambda: (timed(lambda: model.fit(*training))[0], NOUN_PHRASES.figure(model, test))


def _predict_time(model: Any) -> Callable[[], Timing]:
    training, test = _feature_dicts()
    n_tokens = sum(map(len, training[0]))
    return lambda: (
        timed(lambda: model.predict(training[0]))[0] / n_tokens,
        NOUN_PHRASES.figure(model, test),
    )


def train() -> None:
    peer = CRF(max_iterations=100, all_possible_states=True, all_possible_transitions=True)
    ours = StructuredLikelihood()
    entrants = {
        "`StructuredLikelihood.fit` from dicts": _fit_time(ours),
        "the same with `tol=0.01`": _fit_time(StructuredLikelihood(tol=0.01)),
    }
    race(_fit_time(peer), entrants)
    race(_predict_time(peer), {"`predict` from dicts, a token": _predict_time(ours)})


def threads() -> None:
    """Each beside the most that this machine allows: the same work twice, in two processes."""
    one, two = StructuredLikelihood(n_jobs=1), StructuredLikelihood(n_jobs=2)

    def fit_ocr(model: Any) -> Callable[[], Timing]:
        return lambda: (timed(lambda: model.fit(*OCR.splits.train))[0], OCR.figure(model))

    _threads_race("L-BFGS `fit`, OCR", fit_ocr(one), fit_ocr(two), 9)
    _threads_race("L-BFGS `fit` from dicts", _fit_time(one), _fit_time(two), 9)
    _threads_race("`predict` from dicts", _predict_time(one), _predict_time(two), 41)

    X, y = NEWSGROUPS.splits.train
    many = sparse.vstack([X] * 20, format="csr")

    def from_matrix(n_jobs: int) -> Callable[[], Timing]:
        model = NEWSGROUPS.make(n_jobs=n_jobs, max_iter=3, random_state=0).fit(X, y)
        error = NEWSGROUPS.figure(model)
        return lambda: (timed(lambda: model.predict(many))[0] / many.shape[0], error)

    _threads_race("`predict` from a sparse matrix", from_matrix(1), from_matrix(2), 41)


def _threads_race(name: str, one: Callable[[], Timing], two: Any, repeats: int) -> None:
    forking = multiprocessing.get_context("fork")
    here, there = forking.Pipe()

    def rival() -> None:
        while there.recv():
            there.send(one())

    def in_two_processes() -> Timing:
        here.send(True)
        (seconds, quality), (rivals, _) = one(), here.recv()
        return 1 / (1 / seconds + 1 / rivals), quality

    one()
    process = forking.Process(target=rival, daemon=True)
    process.start()
    in_two_processes()  # each takes its own copy of the pages that it writes to
    entrants = {f"{name}, `n_jobs=2`": two, "in two processes": in_two_processes}
    race(one, entrants, repeats)
    here.send(False)
    process.join()


def serve() -> None:
    X, y = R8.splits.train
    classes, labels = np.unique(y, return_inverse=True)
    texts, rows = vowpal.features_of(X), [X[i] for i in range(len(y))]

    def peer(parses_once: bool) -> Timing:
        # On this stream it shows the fewest wrong classes without exploring.
        workspace = Workspace(f"--quiet --cb_explore {len(classes)} --epsilon 0")
        draws = np.random.default_rng(0).random(len(y)).tolist()

        def play(text: str, label: int, draw: float) -> float:
            example = workspace.example(text) if parses_once else text
            for action, prob in enumerate(workspace.predict(example)):  # noqa: B007
                draw -= prob
                if draw < 0:
                    break
            loss = float(action != label)
            if parses_once:
                example.set_label_string(f"{action + 1}:{loss}:{prob}")
                example.set_test_only(False)  # it had no label when it was parsed
                workspace.learn(example)
                workspace.finish_example(example)
            else:
                workspace.learn(f"{action + 1}:{loss}:{prob} {text}")
            return loss

        seconds, losses = timed(lambda: list(map(play, texts, labels.tolist(), draws)))
        return seconds / len(y), np.mean(losses)

    def ours(memory_size: float | str) -> Timing:
        model = BanditClassifier(
            classes=range(len(classes)), memory_size=memory_size, random_state=0
        )

        def play(x: Any, label: int) -> float:
            shown, log_prob = model.sample(x)
            loss = float(shown.item() != label)
            model.partial_fit(x, logged(shown, loss=[loss], log_prob=log_prob))
            return loss

        seconds, losses = timed(lambda: list(map(play, rows, labels.tolist())))
        return seconds / len(y), np.mean(losses)

    entrants = {
        "r8: `sample`, `logged`, `partial_fit` on one row": partial(ours, "auto"),
        "the same with `memory_size=0`": partial(ours, 0),
        "the peer, given the text for each of its two calls": partial(peer, False),
    }
    race(partial(peer, True), entrants, 5)


def callable_() -> None:
    for problem, rounds in ((R8, 100_000), (NOUN_PHRASES, 30_000)):
        race(*_callable_race(problem, rounds))


def _callable_race(problem: Problem, rounds: int) -> tuple[Any, Any]:
    loss, (X, y) = judges.LOSSES[problem.measure], problem.splits.train
    named, questions = per_round(problem, rounds), []
    problem.make(max_rounds=rounds, loss_model=problem.measure, random_state=0).fit(
        X, y, feedback_fn=lambda *question: questions.append(question) or loss(*question)
    )

    def peer() -> Timing:
        own, _ = timed(lambda: [loss(*question) for question in questions])
        seconds, quality = named()
        return seconds + own / rounds, quality

    ours = per_round(problem, rounds, feedback_fn=loss, loss_model=problem.measure)
    return peer, {f"{problem.loader}: a round with a callable": ours}


if __name__ == "__main__":
    own = default, tag, train, serve, callable_, threads
    others = dense.embeddings, dense.linucb, latency.sentence, latency.start
    parts = {part.__name__.rstrip("_"): part for part in (*own, *others)}
    heading("Median (range)", "work", "ratio", "skbandit", "peer")
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
