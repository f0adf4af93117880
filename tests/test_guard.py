"""Holding ratings back, pausing and resuming: what a user sees, and that nothing is lost."""

import copy
import pickle
from collections import Counter
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pytest
from enumeration import CHAINS, candidates, label_set, multiclass
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import CASES, FOLDER
from scipy.stats import binomtest
from toys import flat_weights, graded_lists, lattices

import skbandit
from benchmarks.scoreboard import problems
from benchmarks.scoreboard.laws import teach
from benchmarks.scoreboard.serving import take
from skbandit import BanditClassifier, BanditDecoder, BanditSlateRanker, logged, logged_pairs
from skbandit.engine.estimator import trainer_of
from skbandit.learning.rules.default import _memory

pytestmark = pytest.mark.filterwarnings("ignore:The ratings are held back")

# A page without clicks teaches nothing, so that outage does not pause a slate ranker.
PAUSING = "digits", "graded lists", "generated tags", "generated sets"
that_pause = pytest.mark.parametrize("name", PAUSING)
with_classes = pytest.mark.parametrize("name", ["digits", "generated tags"])
# Each phase of a story, and the one that it follows.
BEFORE = {
    "held": "new",
    "learning": "held",
    "paused": "learning",
    "resumed": "paused",
    "changed": "learning",
    "settled": "changed",
}


@cache
def problem_of(name):
    return problems.GENERATED[name](0)


def state_of(model):
    return trainer_of(model).model.state


def kept(model, field="number"):
    values, places = _memory.column(state_of(model).vectors["memory"], field)
    return values[places]


def broken(problem):
    return lambda rows, shown: np.ones_like(problem.rate(rows, shown))


class Phase(NamedTuple):
    """A model in some phase, and all the rows and ratings that brought it there."""

    model: Any
    rows: list
    logs: list

    def then(self, problem, rate, until, size=50, most=3000):
        """The next phase, which begins with the first batch after which ``until(status)``."""
        model, rows, logs = copy.deepcopy(self.model), list(self.rows), list(self.logs)
        random = np.random.default_rng(len(rows))
        for batch in random.choice(problem.served, (most // size, size)):
            X = take(problem.X, batch)
            shown, log_prob = model.sample(X, random_state=random)
            rows.extend(batch)
            logs.append(logged(shown, loss=rate(batch, shown), log_prob=log_prob))
            if until(model.partial_fit(X, logs[-1]).status_):
                return Phase(model, rows, logs)
        pytest.fail(f"After {most} ratings it still says: {model.status_}")


@cache
def story(name, title):
    """From a start to learning, and from there through an outage, or to a changed world."""
    problem = problem_of(name)
    if title == "new":
        return Phase(problem.new(init=problem.start), [], [])
    steps = {
        "held": (problem.rate, lambda status: not status.is_learning, 20),
        "learning": (problem.rate, lambda status: status.is_learning and status.n_ratings > 1000),
        "paused": (broken(problem), lambda status: not status.is_learning),
        "resumed": (problem.rate, lambda status: status.is_learning),
        "changed": (problem.rate_moved, lambda status: status.changed_at),
        "settled": (problem.rate_moved, lambda status: status.is_learning, 200),
    }
    return story(name, BEFORE[title]).then(problem, *steps[title])


# ---- Holding and resuming


@pytest.mark.parametrize("name", [*PAUSING, "slates"])
def test_reversed_ratings_at_a_start_are_held_with_a_warning(name):
    problem = problem_of(name)
    model = problem.new(init=problem.start)
    with pytest.warns(UserWarning, match="loss=.*reward="):
        teach(problem, model, 1000, lambda *shown: 1 - problem.rate(*shown))
    assert not model.status_.is_learning
    assert model.status_.n_held_back == len(kept(model)) == 1000
    assert problem.error(model) == pytest.approx(problem.start_error())


@that_pause
def test_an_outage_is_held_and_mended_ratings_are_learned_from(name):
    problem = problem_of(name)
    before, after = story(name, "learning").model, story(name, "resumed").model
    with pytest.warns(UserWarning, match="no longer fit the outputs"):
        paused = teach(problem, copy.deepcopy(before), 600, broken(problem))
    assert not paused.status_.is_learning
    assert paused.status_.n_held_back - before.status_.n_held_back == pytest.approx(600, abs=100)
    assert problem.error(paused) < problem.error(before) + 0.02

    assert after.status_.is_learning
    assert after.status_.rating_model in ("answer", "reward")
    assert after.status_.changed_at is None
    assert problem.error(after) < problem.error(before) + 0.02
    assert_array_equal(kept(after), np.arange(kept(after)[0], after.status_.n_ratings + 1))
    n_held = after.status_.n_held_back - before.status_.n_held_back
    assert np.count_nonzero(kept(after, field="is_counted") == 0) == n_held > 0


def test_ratings_that_follow_the_input_seldom_open_the_guard():
    n_opened, n_runs, start = 0, 20, np.eye(3)
    for seed in range(n_runs):
        random = np.random.default_rng(seed)
        model = BanditClassifier(classes=range(3), init=start, random_state=seed)
        for X in random.normal(size=(10, 200, 3)):
            shown, log_prob = model.sample(X)
            is_hard = np.diff(np.sort(X))[:, -1] < 0.7  # where a probe most often differs
            loss = random.random(len(X)) < np.where(is_hard, 0.7, 0.1)
            if model.partial_fit(
                X, logged(shown, loss=loss, log_prob=log_prob)
            ).status_.is_learning:
                n_opened += 1
                break
    assert n_opened <= 0.05 * n_runs


# ---- The same stream, however it comes


every_stream = pytest.mark.parametrize(
    ("name", "title"),
    [*product(PAUSING, ["learning", "resumed", "settled"]), ("slates", "learning")],
)


def pickled(model, path):
    return pickle.loads(pickle.dumps(model))


def saved(model, path):
    model.save(path)
    return skbandit.load(path, resume=True)


def assert_alike(first, second, X):
    """Bit for bit. Named features may stand in another order, so the weights are not compared."""
    assert first.status_ == second.status_
    (shown, log_prob), other = (model.sample(X, random_state=0) for model in (first, second))
    assert_array_equal(log_prob, other[1])
    assert_array_equal(first.predict_loss(X, shown), second.predict_loss(X, shown))
    assert_array_equal(np.sort(flat_weights(first)), np.sort(flat_weights(second)))


@every_stream
def test_a_stream_is_the_same_in_any_batches(name, title):
    problem, phase = problem_of(name), story(name, title)
    model, rows, log = (
        problem.new(init=problem.start),
        np.array(phase.rows),
        np.concatenate(phase.logs),
    )
    cuts = np.unique([1, *np.random.default_rng(0).integers(1, len(rows), size=6)])
    for batch in np.split(np.arange(len(rows)), cuts):
        model.partial_fit(take(problem.X, rows[batch]), log[batch])
    assert_alike(model, phase.model, problem.X_held[:50])


@every_stream
@pytest.mark.parametrize("restore", [pickled, saved])
def test_a_restored_model_goes_on_exactly(name, restore, title, tmp_path):
    problem, first, last = problem_of(name), story(name, BEFORE[title]), story(name, title)
    model, rest = restore(first.model, tmp_path / "model.skb"), slice(len(first.rows), None)
    assert_alike(model, first.model, problem.X_held[:50])
    model.partial_fit(take(problem.X, last.rows[rest]), np.concatenate(last.logs)[rest])
    assert_alike(model, last.model, problem.X_held[:50])


# ---- The kept ratings


@with_classes
@pytest.mark.parametrize("title", ["held", "learning", "paused"])
def test_changing_the_classes_keeps_the_ratings(name, title):
    problem, phase = problem_of(name), story(name, title)
    model = copy.deepcopy(phase.model)
    new, gone = (-1, 2) if name == "digits" else ("-1", "2")  # the new one moves all others

    model.add_classes([new])
    assert_array_equal(kept(model), numbers := kept(phase.model))
    model.remove_classes([gone])
    is_spared = np.array([gone not in np.ravel(each.output) for each in np.concatenate(phase.logs)])
    assert_array_equal(kept(model), numbers[is_spared[numbers - 1]])
    assert model.status_.is_learning == phase.model.status_.is_learning

    others = [row for row in problem.served if gone not in np.ravel(problem.y[row])]
    teach(problem, model, 1000, among=others)
    X, y = take(problem.X, others), take(problem.y, others)
    assert model.status_.is_learning
    assert model.status_.changed_at is None
    errors = [problem.corpus_loss(y, each.predict(X)) for each in (model, phase.model)]
    assert errors[0] < errors[1] + 0.02


@with_classes
@pytest.mark.parametrize("restore", [pickled, saved])
def test_with_a_memory_size_of_zero_a_paused_learner_is_stored_without_ratings(
    name, restore, tmp_path
):
    problem, paused = problem_of(name), story(name, "paused").model
    model = restore(copy.deepcopy(paused).set_params(memory_size=0), tmp_path / "model.skb")
    assert not model.status_.is_learning
    assert len(kept(model)) == 0
    assert teach(problem, model, 1000).status_.is_learning
    assert problem.error(model) < problem.error(paused) + 0.02


@pytest.mark.parametrize("number", [2, 3])
@pytest.mark.parametrize("name", ["classifier", "crf", "reranker", "multilabel", "slate"])
def test_an_old_files_kept_ratings_are_read_anew(number, name):
    path, (X, y) = FOLDER / f"format-{number}" / f"{name}.skb", CASES[name][1]()
    model = skbandit.load(path, resume=True)
    numbers = kept(model).copy()
    assert len(numbers)
    model.partial_fit(X, y)
    old = slice(len(numbers))
    assert kept(model, field="is_absorbed")[old].all()
    assert_array_equal(kept(model)[old], numbers)
    assert (np.diff(kept(model)) > 0).all()
    assert model.status_.n_ratings == len(kept(model))
    is_counted = kept(model, "is_counted")[old].copy()
    for _ in range(20):
        model.partial_fit(X, y)
    assert is_counted.any()
    assert_array_equal(kept(model, "is_counted")[old], is_counted)


def test_an_outage_at_launch_is_not_learned():
    problem = problems.GENERATED["graded lists"](1)
    model = teach(problem, problem.new(init=problem.start), 100, broken(problem))
    errors = [problem.error(teach(problem, model, 40 + k)) for k in range(8)]
    assert max(errors) < problem.start_error() + 0.02
    assert model.status_.is_learning and model.status_.n_held_back >= 80


def test_a_kept_rating_with_a_stray_rival_is_refused():
    case = candidates()
    model = case.model(case.random_weights(), objective="auto")
    model.partial_fit([case.x], logged_pairs([0], [1], [1]))
    memory, task = (
        _memory.used_words(state_of(model).vectors["memory"]),
        trainer_of(model).model.task,
    )
    _memory.check_memory(memory, task.replay_structure(), model.n_features_in_, False)
    kinds, places = _memory.column(memory, "kind")
    kinds[places] = 0
    with pytest.raises(ValueError, match="garbled"):
        _memory.check_memory(memory, task.replay_structure(), model.n_features_in_, False)


def test_a_graph_whose_edges_are_all_but_ruled_out_keeps_finite_weights():
    X, y = lattices()
    model = BanditDecoder(feedback_fn="word_error", max_iter=100, random_state=0).fit(X, y)
    model.partial_fit(X * 20, feedback_fn=lambda lattice, words: 1.0)  # which starts a new learner
    model.partial_fit(X * 40, y * 40, feedback_fn="word_error")
    assert np.abs(model.coef_).max() < 1e3
    assert model.score(X, y) > 0.9


# ---- What is shown meanwhile


def held_models():
    named = {"classes": multiclass(), "candidates": candidates(), "set": label_set(3)}
    for name, case in (named | {"chain": CHAINS["pair features, constrained"]}).items():
        yield pytest.param(case.model(case.random_weights(), objective="auto"), case.x, id=name)
    slates = BanditSlateRanker(slate_size=2, init=np.array([1, 0.5, 0, 0]), random_state=0)
    yield pytest.param(slates, graded_lists()[0][1], id="slate")
    lattice = lattices()[0][1]
    start = {f"{word}>{word}": 1 + k for k, word in enumerate(["dog", "cat", "bone", "owl"])}
    yield pytest.param(BanditDecoder(init=start, random_state=0), lattice, id="lattice")


def assert_exact_log_prob(model, x, n=10_000):
    shown, log_prob = model.sample([x] * n, random_state=0)
    outputs = [str(each) for each in (shown.tolist() if hasattr(shown, "tolist") else shown)]
    chances, counts = dict(zip(outputs, np.exp(log_prob), strict=True)), Counter(outputs)
    assert len(counts) > 1
    assert_allclose(np.exp(log_prob), [chances[output] for output in outputs])
    assert 1 - 5 * len(counts) / n < sum(chances.values()) < 1 + 1e-9
    for output, count in counts.items():
        if n * chances[output] > 5:
            assert binomtest(count, n, chances[output]).pvalue > 1e-4


@pytest.mark.parametrize(("model", "x"), list(held_models()))
def test_log_prob_is_exact_while_a_start_is_held(model, x):
    shown, log_prob = model.sample([x] * 60)
    model.partial_fit([x] * 60, logged(shown, loss=np.full(60, 0.5), log_prob=log_prob))
    assert model.status_.n_held_back == 60
    assert_exact_log_prob(model, x)


@that_pause
def test_log_prob_is_exact_while_a_learner_is_paused(name):
    assert_exact_log_prob(story(name, "paused").model, problem_of(name).X[0])


def test_honest_clicks_raise_no_alarm_as_the_watch_begins():
    # The first ratings that are watched may happen to be all alike.
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.normal(size=(500, 3))
        model = BanditClassifier(classes=[0, 1], random_state=seed)
        for rows in np.split(X, 25):
            shown, log_prob = model.sample(rows)
            clicks = random.random(20) < np.where(shown == (rows[:, 0] > 0), 0.2, 0.05)
            model.partial_fit(rows, logged(shown, reward=clicks, log_prob=log_prob))
            assert model.status_.n_held_back == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_run_of_top_ratings_does_not_make_a_reranker_forget(seed):
    problem = problems.Lists(seed)
    model = teach(problem, problem.new(), 3000)
    for rows in np.random.default_rng(seed).choice(problem.served, (200, 20)):
        batch = [problem.X[row] for row in rows]
        shown, log_prob = model.sample(batch)
        model.partial_fit(batch, logged(shown, loss=np.zeros(20), log_prob=log_prob))
    assert "It goes by" not in str(model.status_)
    assert problem.error(model) < 0.1  # about 0.5 by chance


@that_pause
@pytest.mark.parametrize("values", [[1.0], [0.0, 1.0]], ids=["no clicks", "random thumbs"])
def test_ratings_that_break_just_after_a_start_is_left_do_no_harm(name, values):
    for seed in range(3):
        problem = problems.GENERATED[name](seed) if seed else problem_of(name)
        new, random = Phase(problem.new(init=problem.start), [], []), np.random.default_rng(seed)
        model = new.then(problem, problem.rate, lambda status: status.is_learning, 20).model
        teach(problem, model, 400, lambda rows, _, r=random: r.choice(values, len(rows)))
        assert not model.status_.is_learning
        assert problem.error(model) == pytest.approx(problem.start_error())


def test_a_click_on_every_position_does_not_turn_a_ranker_round():
    problem = problem_of("slates")
    model = teach(problem, problem.new(), 3000)
    before = problem.error(model)
    teach(problem, model, 600, lambda *shown: 0 * problem.rate(*shown))
    assert not model.status_.is_learning
    assert problem.error(model) < before + 0.02
    assert teach(problem, model, 1000).status_.is_learning
    assert problem.error(model) < before + 0.02


# Of a hundred streams, these are the ones in which chance passes for evidence.
@pytest.mark.parametrize("seed", [46, 63, 70])
def test_a_streak_of_luck_in_random_thumbs_does_not_replace_the_model(seed):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 4))
    y = (X @ random.normal(size=(4, 4))).argmax(axis=1)
    model = BanditClassifier(max_rounds=1500, random_state=0).fit(X, y)
    before, random = model.score(X, y), np.random.default_rng(seed)
    for rows in random.integers(len(X), size=(6, 500)):
        shown, log_prob = model.sample(X[rows], random_state=random)
        model.partial_fit(
            X[rows], logged(shown, loss=random.integers(2, size=500), log_prob=log_prob)
        )
    assert model.status_.changed_at is None
    assert np.mean(model.predict(X) == y) > before - 0.02
