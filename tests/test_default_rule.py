"""What ``objective="auto"`` promises on data that nobody tuned it for."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

from skbandit import (
    BanditClassifier,
    BanditCRF,
    BanditReranker,
    ShardedTrainer,
    as_keys,
    corpus_loss,
    logged,
)
from skbandit.datasets import make_digit_dates
from skbandit.feedback import SimulatedRater


@pytest.fixture(scope="module")
def dates():
    return (
        make_digit_dates(1500, random_state=0),
        make_digit_dates(200, subset="test", random_state=1),
    )


def date_error(dates, rounds, **parameters):
    (X, y), (X_test, y_test) = dates
    crf = BanditCRF(max_rounds=rounds, random_state=0, **parameters).fit(X, y)
    return corpus_loss("hamming", y_test, crf.predict(X_test))


def entities(n_sentences, seed):
    """Nine tokens in ten are O; each entity type has its own words."""
    random = np.random.default_rng(seed)
    kinds = random.choice(5, (n_sentences, 15), p=[0.9, 0.04, 0.03, 0.02, 0.01])
    X = [[[f"w={kind}.{random.integers(5 if kind else 50)}"] for kind in row] for row in kinds]
    return X, [[f"B-{kind}" if kind else "O" for kind in row] for row in kinds]


def play_clicks(model, rates, n_rounds, random):
    visits, contexts = random.integers(len(rates), size=n_rounds), np.eye(len(rates))
    model.partial_fit(
        contexts[visits],
        as_keys(visits),
        feedback_fn=lambda context, arm: float(random.random() >= rates[context, arm]),
    )
    return model.predict(contexts).tolist()


def test_a_loss_model_speeds_learning_up(dates):
    assert date_error(dates, 2000) < date_error(dates, 2000, loss_model=None)


def test_losses_by_token_teach_faster_than_their_mean(dates):
    def marks(answer, output):
        return [float(a != b) for a, b in zip(answer, output, strict=True)]

    assert date_error(dates, 400, feedback_fn=marks) < date_error(dates, 400) / 2


def test_a_wrong_loss_model_costs_little(dates):
    without = date_error(dates, 10_000, loss_model=None)
    assert date_error(dates, 10_000, loss_model="zero_one") < without + 0.03


def test_a_warm_start_survives_its_first_noisy_ratings(dates):
    start = BanditCRF(max_rounds=10_000, random_state=1).fit(*dates[0])
    before = date_error(dates, 0, init=start)
    rater = SimulatedRater("hamming", stars=5, noise=0.2, random_state=0)
    assert date_error(dates, 200, init=start, feedback_fn=rater) < before + 0.01


@pytest.mark.parametrize("loss_model", ["chunk_f1", None])
def test_rare_labels_are_learned(loss_model):
    crf = BanditCRF(
        feedback_fn="chunk_f1", loss_model=loss_model, max_rounds=30_000, random_state=0
    )
    X_test, y_test = entities(300, seed=1)
    assert corpus_loss("chunk_f1", y_test, crf.fit(*entities(2000, seed=0)).predict(X_test)) < 0.1


def test_chunks_start_with_b_although_f1_cannot_tell():
    X = [[["the"], ["dog"], ["barks"]], [["dogs"], ["bark"]]]
    y = [["B-NP", "I-NP", "O"], ["B-NP", "O"]]
    for seed in range(5):
        crf = BanditCRF(feedback_fn="chunk_f1", max_rounds=1000, random_state=seed).fit(X, y)
        assert crf.predict(X) == y


def test_over_a_hundred_skewed_classes_are_learned_rare_ones_too():
    random = np.random.default_rng(0)
    y = random.choice(120, 40_000, p=(shares := 1 / np.arange(5, 125)) / shares.sum())
    words = sparse.eye(120, format="csr")
    clf = BanditClassifier(max_rounds=100_000, random_state=0).fit(words[y], y)
    assert clf.score(words, np.arange(120)) > 0.75


@pytest.mark.parametrize("change", [np.asarray, lambda X: X * 1000, lambda X: X + 100])
def test_the_scale_of_features_hardly_matters(change):
    X, y = load_digits(return_X_y=True)

    def accuracy(X):
        models = (BanditClassifier(max_rounds=15_000, random_state=seed) for seed in range(3))
        return np.mean([model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for model in models])

    assert accuracy(change(X)) > max(0.9, accuracy(scale(X)) - 0.02)


def test_a_reranker_ignores_the_units_and_offsets_of_its_features():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 8, 4))
    best = (X @ [1, -1, 0.5, 0]).argmax(axis=1)
    warped = X * [1000, 1, 0.001, 30] + 100 * random.normal(size=(300, 1, 4))
    plain, odd = (BanditReranker(random_state=0).fit(Z, best).score(Z, best) for Z in (X, warped))
    assert plain > 0.9
    assert odd > plain - 0.03


@pytest.mark.parametrize("loss_model", [None, "zero_one"])
@pytest.mark.parametrize(("usual", "best", "n_rounds"), [(0.03, 0.08, 60_000), (0.6, 0.9, 10_000)])
def test_the_best_arm_is_found_where_no_arm_is_the_right_one(usual, best, n_rounds, loss_model):
    rates = np.full((3, 8), usual)
    rates[range(3), [5, 0, 6]] = best
    model = BanditClassifier(classes=range(8), loss_model=loss_model, random_state=0)
    assert play_clicks(model, rates, n_rounds, np.random.default_rng(0)) == [5, 0, 6]


def test_forgetting_follows_a_change_of_the_best_arm():
    def after_change(forgetting):
        random, rates = np.random.default_rng(0), 0.2 + 0.5 * np.eye(4)
        model = BanditClassifier(classes=range(4), forgetting=forgetting, random_state=0)
        assert play_clicks(model, rates, 40_000, random) == [0, 1, 2, 3]
        return play_clicks(model, rates[::-1], 3000, random)

    assert after_change(1e-3) == [3, 2, 1, 0]
    assert after_change(0) != [3, 2, 1, 0]


def hard_and_easy_lists(n_lists, seed):
    """The first feature makes a candidate a little better; the list itself decides the rest."""
    random = np.random.default_rng(seed)
    X = list(random.normal(size=(n_lists, 10, 20)))
    return X, [random.uniform(0.1, 0.9) - 0.005 * features[:, 0] for features in X]


def test_a_ranker_tells_its_own_merit_from_that_of_an_input_that_comes_again():
    X, y = hard_and_easy_lists(100, seed=0)
    coef = BanditReranker(max_rounds=3000, random_state=0).fit(X, y).coef_
    assert coef[0] > 0.9 * np.linalg.norm(coef)


def test_what_is_known_of_inputs_stays_bounded():
    model, random = BanditReranker(random_state=0), np.random.default_rng(0)
    sizes = []
    for _ in range(4):
        model.partial_fit(list(random.normal(size=(70_000, 2, 1))), [0] * 70_000)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[0] == sizes[-1] < 7e6


def test_the_scale_of_a_rankers_warm_start_makes_no_difference():
    X, y = hard_and_easy_lists(50, seed=0)
    init = np.random.default_rng(1).normal(size=20)
    small, large = (
        BanditReranker(init=size * init, max_rounds=100, random_state=0).fit(X, y).coef_
        for size in (1e-4, 1e4)
    )
    np.testing.assert_allclose(small, large, atol=1e-3)


@pytest.mark.parametrize("size", 10.0 ** np.arange(-9, 10))
def test_a_warm_start_of_any_size_is_brought_to_the_stated_entropy(size):
    X = [np.random.default_rng(0).normal(size=(30, 1))]
    model = BanditReranker(init=[size], random_state=0).partial_fit(X, [np.full(30, 0.5)])
    assert entropy(softmax(X[0] @ model.coef_)) == pytest.approx(0.8 * np.log(30), rel=1e-4)


def test_shards_rescale_the_weights_of_features_that_they_lack():
    X = [[{f"only {row}": 1, "shared": k} for k in range(5)] for row in range(8)]
    init = {f"only {row}": 1e6 for row in range(8)} | {"shared": 1e6}
    ranker = BanditReranker(init=init, max_iter=1, random_state=0)
    coef = ShardedTrainer(ranker, 2).fit(X, [4] * 8).coef_
    assert np.abs(coef).max() < 10


@pytest.mark.parametrize("settings", [{"temperature": 1}, {"learning_rate": 1}, {"momentum": 0.5}])
def test_a_setting_that_depends_on_it_keeps_the_scale_of_a_warm_start(settings):
    X, y = hard_and_easy_lists(50, seed=0)
    model = BanditReranker(init=np.full(20, 1e4), max_rounds=100, random_state=0, **settings).fit(
        X, y
    )
    np.testing.assert_allclose(model.coef_, 1e4, rtol=0.01)


def test_a_warm_start_under_which_all_candidates_tie_is_left_alone():
    X, y = [np.array([[1.0, 0], [1, 1]])], [[1, 0]]
    model = BanditReranker(init=[5, 0], random_state=0).partial_fit(X, y)
    assert model.coef_[0] == pytest.approx(5)


def test_a_tagger_learns_a_late_rating_near_the_average_that_served_it():
    x, n_live = [np.ones((1, 1))], 5
    settings = {"classes": [0, 1, 2], "optimizer": "sgd", "learning_rate": 0.5, "random_state": 0}
    averaged, last = (BanditCRF(average=average, **settings) for average in (True, False))
    for crf in (averaged, last):
        crf.partial_fit(x * n_live, feedback_fn=lambda _, tags: 0.5 + 0.2 * tags[0])

    def scores(crf):
        return np.array([score for _, score in sorted(crf.predict_nbest(x, 3)[0])])

    mean, current = scores(averaged), scores(last)
    averaged.partial_fit(x, logged([[0]], loss=[0.95]))
    shares = np.arange(1, n_live + 2) ** 2
    step = (shares.sum() * scores(averaged) - shares[:-1].sum() * mean) / shares[-1] - current
    # The labels that were not shown gain in proportion to their probabilities.
    blend = 0.9 * mean + 0.1 * current
    assert np.log(step[1] / step[2]) == pytest.approx(blend[1] - blend[2])
    assert abs(mean[1] - mean[2] - current[1] + current[2]) > 0.01
