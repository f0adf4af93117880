"""The default rule, from a model that is good already."""

import copy

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.utils import shuffle

from skbandit import BanditClassifier, BanditCRF, BanditReranker, StructuredLikelihood, logged
from skbandit.datasets import make_digit_dates
from skbandit.engine.estimator import trainer_of
from skbandit.learning.rules.default._fields import LEARNER, fields_of

X, Y = shuffle(*load_digits(return_X_y=True), random_state=0)
X, HELD = X / 16, slice(1300, None)
USELESS = {
    "constant": lambda random, n: np.zeros(n),
    "random": lambda random, n: random.integers(5, size=n) / 4,
    "absent": lambda random, n: np.ones(n),
    "rare clicks": lambda random, n: 1.0 * (random.random(n) > 0.02),
}
every_useless_rater = pytest.mark.parametrize("useless", USELESS.values(), ids=USELESS)


def serve(model, inputs, rate, n_ratings, draws=None):
    random = np.random.default_rng(0)
    for rows in random.integers(min(1300, len(inputs)), size=(n_ratings // 50, 50)):
        batch = [inputs[row] for row in rows]
        shown, log_prob = model.sample(batch, random_state=draws)
        model.partial_fit(batch, logged(shown, loss=rate(random, rows, shown), log_prob=log_prob))
    return model


def honest(random, rows, shown):
    return shown != Y[rows]


def hamming_from(answers):
    return lambda random, rows, shown: np.mean(np.array(shown) != np.array(answers)[rows], axis=1)


def ignoring_the_output(useless):
    return lambda random, rows, shown: useless(random, len(rows))


def from_labels(n, **settings):
    start = LogisticRegression(max_iter=1000).fit(X[:n], Y[:n])
    return BanditClassifier(init=start, max_rounds=0, random_state=0, **settings).fit(X)


@pytest.fixture(scope="module")
def learned_online():
    return serve(BanditClassifier(classes=range(10), random_state=0), X, honest, 3000)


@every_useless_rater
def test_useless_ratings_leave_a_start_as_it_is(useless):
    model = serve(from_labels(1300), X, ignoring_the_output(useless), 5000)
    np.testing.assert_allclose(model.coef_, from_labels(1300).coef_, atol=0.01)


@every_useless_rater
def test_a_model_that_learned_online_outlasts_its_raters(learned_online, useless):
    draws = np.random.default_rng(1)  # a copy's own are not seeded
    model = serve(copy.deepcopy(learned_online), X, ignoring_the_output(useless), 5000, draws)
    assert model.score(X[HELD], Y[HELD]) > learned_online.score(X[HELD], Y[HELD]) - 0.01 > 0.9


def test_a_tagger_that_left_its_start_outlasts_its_raters():
    dates, digits = make_digit_dates(1300, random_state=0)
    model = BanditCRF(init=StructuredLikelihood().fit(dates[:5], digits[:5]), random_state=0)
    before = serve(model, dates, hamming_from(digits), 1000).score(dates, digits)
    with pytest.warns(UserWarning, match="no longer fit the outputs"):
        serve(model, dates, ignoring_the_output(USELESS["absent"]), 1000)
    assert model.score(dates, digits) > before - 0.01 > model.init.score(dates, digits) + 0.1


@every_useless_rater
def test_a_tagger_and_a_reranker_keep_their_outputs(useless):
    dates, digits = make_digit_dates(100, random_state=0)
    lists = list(np.random.default_rng(0).normal(size=(200, 8, 4)))
    tagger = BanditCRF(init=StructuredLikelihood().fit(dates, digits))
    for model, inputs in ((tagger, dates), (BanditReranker(init=[1, -1, 2, 0]), lists)):
        before = model.set_params(max_rounds=0, random_state=0).fit(inputs).predict(inputs)
        serve(model, inputs, ignoring_the_output(useless), 2000)
        np.testing.assert_array_equal(model.predict(inputs), before)


def outlast(useless, rarity, seed):
    """The share of lists on which a reranker is best, and on which it then keeps its choice."""
    random = np.random.default_rng(seed)
    features, truth = random.normal(size=(1000, 10, 8)), random.normal(size=8)
    lists, chances = list(features), expit(features @ truth - rarity)

    def clicks(random, rows, shown):
        return 1.0 - random.binomial(1, chances[rows, shown])

    model = serve(BanditReranker(random_state=0), lists, clicks, 3000)
    before = model.predict(lists)
    serve(model, lists, ignoring_the_output(useless), 5000)
    return np.mean(before == chances.argmax(axis=1)), np.mean(model.predict(lists) == before)


@every_useless_rater
@pytest.mark.parametrize("rarity", [2, 7], ids=["common clicks", "rare clicks"])
def test_a_reranker_that_learned_from_clicks_outlasts_their_tracking(useless, rarity):
    # Rare clicks are few, so seeds differ widely.
    best, kept = np.mean([outlast(useless, rarity, seed) for seed in range(3, 8)], axis=0)
    assert best > 0.7
    # Random clicks as rare as the real ones take long to notice; docs/limits.md says so.
    is_disguised = rarity == 7 and useless is USELESS["rare clicks"]
    assert kept > (0.75 if is_disguised else 0.85)


@pytest.mark.parametrize("n_honest_before", [0, 300])
def test_learning_goes_on_when_the_ratings_are_mended(n_honest_before):
    model = serve(from_labels(50), X, honest, n_honest_before)
    serve(model, X, ignoring_the_output(USELESS["absent"]), 1000)
    stalled = model.score(X[HELD], Y[HELD])
    assert serve(model, X, honest, 2000).score(X[HELD], Y[HELD]) > max(0.93, stalled + 0.02)


def test_what_is_shown_from_a_good_start_is_nearly_its_best():
    losses, model = [], from_labels(1300)
    usual = 1 - model.score(X[:1300], Y[:1300])
    serve(model, X, lambda *at: losses.append(honest(*at)) or losses[-1], 2000)
    assert np.mean(losses) < usual + 0.03


def test_the_scale_of_a_start_makes_no_difference():
    start = from_labels(50).coef_
    shown, log_prob = from_labels(50, temperature=1).sample(X[:600])
    log = logged(shown, loss=shown != Y[:600], log_prob=log_prob)
    small, large = (
        BanditClassifier(init=size * start, classes=range(10)).partial_fit(X[:600], log)
        for size in (1e-3, 1e3)
    )
    assert np.mean(small.predict(X) == large.predict(X)) > 0.98
    assert small.score(X, Y) > from_labels(50).score(X, Y) + 0.05


def test_a_temperature_keeps_the_scale_of_a_start():
    model = BanditClassifier(init=1e4 * from_labels(300).coef_, temperature=1e4, random_state=0)
    model.partial_fit(X, Y)
    assert model.status_.is_learning
    assert np.sum(model.coef_ * model.init) / np.sum(model.init**2) == pytest.approx(1, abs=0.3)


def test_honest_ratings_cost_a_good_classifier_next_to_nothing_on_the_way(data_dir):
    from benchmarks.trials import R8

    texts, topics = R8.splits.train
    start = StructuredLikelihood().fit(texts[:2500], topics[:2500])

    def errors(seed):
        model = BanditClassifier(init=start, random_state=seed)
        for rows in np.split(2500 + np.random.default_rng(seed).permutation(1000), 10):
            yield R8.figure(model.partial_fit(texts[rows], topics[rows]), R8.splits.dev)

    curve = np.mean([list(errors(seed)) for seed in range(10)], axis=0)
    assert curve.max() < R8.figure(start, R8.splits.dev) + 0.005


def test_the_prior_narrows_around_a_right_start_and_widens_around_a_poor_one():
    random = np.random.default_rng(0)
    inputs, truth, error = (random.normal(size=(n, 20)) for n in (1500, 5, 5))
    classes = (inputs @ truth.T + random.gumbel(size=(1500, 5))).argmax(axis=1)

    def log_variance(start):
        model = BanditClassifier(init=start, max_iter=1, random_state=0).fit(inputs, classes)
        return fields_of(trainer_of(model).model.state, "learner", LEARNER).answer.variance.now

    assert log_variance(truth) < -0.5 < 0 < log_variance(truth + 2 * error)


@pytest.mark.parametrize("seed", range(6))
def test_a_reranker_that_meets_its_lists_again_and_again_stays_right(seed):
    """The reward model can learn the few hard ones by heart, with weights that rank at random."""
    lists = np.random.default_rng(seed).normal(size=(300, 8, 4))
    best = (lists @ [1, -1, 0.5, 0]).argmax(axis=1)
    model = BanditReranker(max_iter=4, random_state=seed).fit(lists, best)
    for rows in np.arange(7500).reshape(-1, 50) % 300:
        model.partial_fit(lists[rows], best[rows])
        assert np.mean((lists @ model.coef_).argmax(axis=1) == best) > 0.95


@pytest.mark.parametrize("seed", [7, 13, 32])  # where no alarm came in time
def test_a_leap_from_rare_clicks_to_random_stars_lets_no_short_span_take_over(seed):
    assert outlast(USELESS["random"], 7, seed)[1] > 0.85
