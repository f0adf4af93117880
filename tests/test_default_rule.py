"""What ``objective="auto"`` promises on data that nobody tuned it for."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler, scale

from skbandit import (
    BanditClassifier,
    BanditCRF,
    BanditReranker,
    as_keys,
    corpus_loss,
    logged,
)
from skbandit.datasets import make_digit_dates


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


def test_the_ratings_reveal_their_loss_model(dates):
    assert date_error(dates, 1000, loss_model=None) < date_error(dates, 1000) + 0.01 < 0.07


def test_hamming_ratings_teach_rare_entities_of_several_words(data_dir):
    from benchmarks.scoreboard.taggers import Shuffle

    corpus = Shuffle("Universal NER", seed=0)
    model = corpus.tagger(0, feedback_fn="hamming", max_rounds=10_000).fit(*corpus.data)
    assert corpus.f1(model) > 0.4


@pytest.mark.parametrize("seed", range(2))
def test_short_chunks_do_not_crowd_out_noun_phrases(data_dir, seed):
    from benchmarks.trials import ALL_CHUNKS

    model = ALL_CHUNKS.make(feedback_fn="chunk_f1", max_rounds=2000, random_state=seed)
    model.fit(*ALL_CHUNKS.splits.train)
    assert ALL_CHUNKS.figure(model, ALL_CHUNKS.splits.dev) > 0.7  # 0.55 without any I-NP


@pytest.mark.parametrize("seed", [1, 4])
def test_long_chunks_are_found_after_they_were_given_up(data_dir, seed):
    from benchmarks.scoreboard.taggers import Shuffle

    corpus = Shuffle("résumés", seed)
    model = corpus.tagger(0, feedback_fn="chunk_f1", max_rounds=20_000).fit(*corpus.data)
    # Seed 4 reaches 0.56 if own scores are fitted while nothing is found.
    assert corpus.f1(model) > 0.75


def test_a_new_classifier_soon_shows_what_it_has_learned(data_dir):
    from benchmarks.trials import AG_NEWS

    _, judge = AG_NEWS.ask(len(AG_NEWS.splits.train[1]), seed=0)
    assert judge.summed_loss / judge.n_calls < 0.195


@pytest.mark.parametrize(("memory_size", "seed"), [(0, 0), (0, 6), (0, 17), (0.1, 4)])
def test_a_tagger_with_little_memory_learns_chunks_from_nothing(data_dir, memory_size, seed):
    from benchmarks.trials import NOUN_PHRASES

    model = NOUN_PHRASES.make(feedback_fn="chunk_f1", memory_size=memory_size, random_state=seed)
    model.set_params(max_rounds=10_000).fit(*NOUN_PHRASES.splits.train)
    assert NOUN_PHRASES.figure(model, NOUN_PHRASES.splits.dev) > 0.85


def test_a_new_tagger_takes_o_to_be_as_likely_as_all_types_together():
    tags = ["B-a", "B-b", "B-c", "B-d", "O"]
    crf = BanditCRF(classes=tags, loss_model="chunk_f1", learning_rate=1e-9)
    crf.partial_fit([[["word"]]], logged([["O"]], loss=[1]))
    assert crf.predict_marginals_single([["word"]])[0]["O"] == pytest.approx(1 / 2)


def test_a_tagger_that_stays_wrong_goes_on_exploring(data_dir):
    from benchmarks.trials import OCR

    model = OCR.make(feedback_fn="hamming", max_rounds=50_000, random_state=0)
    X, y = OCR.splits.dev
    best = model.fit(*OCR.splits.train).predict(X)
    # A calibrated belief strays from its best output about as often as the right answer does.
    strays = corpus_loss("hamming", list(best), list(model.sample(X)[0]))
    assert 0.5 < strays / corpus_loss("hamming", y, best) < 1.2


def test_sparse_counts_may_be_scaled_to_unit_variance(data_dir):
    from benchmarks.data import r8

    counts = r8(counts=True)
    (X, y), (X_dev, y_dev) = counts.train, counts.dev
    scaler = StandardScaler(with_mean=False).fit(X)
    model = BanditClassifier(max_rounds=20_000, random_state=0).fit(scaler.transform(X), y)
    assert model.score(scaler.transform(X_dev), y_dev) > 0.93  # seeds give 0.934 to 0.947


def test_losses_by_token_teach_faster_than_their_mean(dates):
    def marks(answer, output):
        return [float(a != b) for a, b in zip(answer, output, strict=True)]

    assert date_error(dates, 100, feedback_fn=marks) < date_error(dates, 100) / 2


def test_a_wrong_loss_model_costs_little(dates):
    without = date_error(dates, 2000, loss_model=None)
    assert date_error(dates, 2000, loss_model="zero_one") < without + 0.03


@pytest.mark.parametrize(("loss", "wrong"), [("hamming", "chunk_f1"), ("chunk_f1", "hamming")])
def test_the_ratings_overrule_a_wrong_graded_loss_model(data_dir, loss, wrong):
    from benchmarks.trials import NOUN_PHRASES

    model = NOUN_PHRASES.make(feedback_fn=loss, loss_model=wrong, max_rounds=8000, random_state=0)
    model.fit(*NOUN_PHRASES.splits.train)
    assert NOUN_PHRASES.figure(model, NOUN_PHRASES.splits.dev) > 0.91


@pytest.mark.parametrize("loss_model", [None, "chunk_f1"])
def test_a_poor_belief_does_not_overrule_the_right_loss_model(data_dir, loss_model):
    from benchmarks.real_feedback import draw, load_task

    task = load_task("noun phrases", "dev")
    X, y = draw(task.splits.train, 5000, seed=0)
    model = task.bandit(0, loss_model=loss_model, max_iter=1)
    model.fit(X, task.log(task.logger(0), X, y, 0))
    assert task.quality(model) > 0.87, task.quality(model)  # 0.83 if read as Hamming losses


def test_a_star_too_few_is_not_taken_for_a_mistake(data_dir):
    from benchmarks import judges
    from benchmarks.trials import NOUN_PHRASES

    model, _ = NOUN_PHRASES.ask(60_000, 0, judges.stars(0))
    assert NOUN_PHRASES.figure(model, NOUN_PHRASES.splits.dev) > 0.925


def test_one_reward_teaches_a_new_feature_after_statistics_have_thinned_out():
    X = list(np.eye(8)[:, None])
    model = BanditCRF(
        feedback_fn="zero_one", fit_intercept=False, max_rounds=300_000, random_state=0
    ).fit(X[:2], [[0], [1]])
    model.set_params(feedback_fn="auto").partial_fit(X[2:], logged([[1]] * 6, loss=[0.0] * 6))
    assert (model.coef_[1, 2:] > model.coef_[0, 2:]).all()


@pytest.mark.parametrize("loss_model", ["chunk_f1", None])
def test_rare_labels_are_learned(loss_model):
    crf = BanditCRF(feedback_fn="chunk_f1", loss_model=loss_model, max_rounds=5000, random_state=0)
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
        models = (BanditClassifier(max_rounds=5000, random_state=seed) for seed in range(3))
        return np.mean([model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for model in models])

    assert accuracy(change(X)) > max(0.9, accuracy(scale(X)) - 0.02)


WARPS = [
    pytest.param([1000, 1, 0.001, 30], 0, id="units"),
    pytest.param(1, 1e5, id="offsets"),
    pytest.param([1000, 1, 0.001, 30], 100, id="both"),
]


@pytest.mark.parametrize("memory_size", ["auto", 0])
def test_a_reranker_ignores_the_units_and_offsets_of_its_features(memory_size):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 8, 4))
    best = (X @ [1, -1, 0.5, 0]).argmax(axis=1)
    shifts = random.normal(size=(300, 1, 4))
    warped = [X * units + offset * shifts for units, offset in (warp.values for warp in WARPS)]
    for seed in range(30):  # one run in ten may derail where the others look fine
        model = BanditReranker(memory_size=memory_size, random_state=seed)
        plain, *odd = (model.fit(Z, best).score(Z, best) for Z in (X, *warped))
        assert min(plain, *odd) > 0.9
        assert min(odd) > plain - 0.03


@pytest.mark.parametrize("memory_size", ["auto", 0])
@pytest.mark.parametrize(("units", "offset"), WARPS)
def test_a_classifier_ignores_the_units_and_offsets_of_its_features(units, offset, memory_size):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4))
    y = (X @ random.normal(size=(4, 4))).argmax(axis=1)
    X = X * units + offset
    for seed in range(30):
        model = BanditClassifier(memory_size=memory_size, max_rounds=1200, random_state=seed)
        assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("loss_model", [None, "zero_one"])
@pytest.mark.parametrize(("usual", "best", "n_rounds"), [(0.03, 0.08, 60_000), (0.6, 0.9, 10_000)])
def test_the_best_arm_is_found_where_no_arm_is_the_right_one(usual, best, n_rounds, loss_model):
    rates = np.full((3, 8), usual)
    rates[range(3), [5, 0, 6]] = best
    model = BanditClassifier(classes=range(8), loss_model=loss_model, random_state=0)
    assert play_clicks(model, rates, n_rounds, np.random.default_rng(0)) == [5, 0, 6]


def test_an_arm_that_fails_by_chance_is_not_ruled_out():
    rates = np.full((3, 8), 0.6)
    rates[range(3), [5, 0, 6]] = 0.9
    found = [
        play_clicks(BanditClassifier(classes=range(8), random_state=seed), rates, 10_000, random)
        for seed, random in enumerate(np.random.default_rng(0).spawn(24))
    ]
    assert np.mean(np.array(found) == [5, 0, 6]) > 0.9


def test_a_change_of_the_best_arm_is_followed():
    def after_change(forgetting):
        random, rates = np.random.default_rng(0), 0.2 + 0.5 * np.eye(4)
        model = BanditClassifier(classes=range(4), forgetting=forgetting, random_state=0)
        assert play_clicks(model, rates, 40_000, random) == [0, 1, 2, 3]
        return play_clicks(model, rates[::-1], 3000, random)

    assert after_change(1e-3) == after_change(0) == [3, 2, 1, 0]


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
    model, random = BanditReranker(memory_size=0, random_state=0), np.random.default_rng(0)
    sizes = []
    for _ in range(4):
        model.partial_fit(list(random.normal(size=(70_000, 2, 1))), [0] * 70_000)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[0] == sizes[-1] < 7e6


def serve(model, X, y):
    for rows in np.array_split(np.arange(len(y)), len(y) // 20):
        shown, log_prob = model.sample(X[rows])
        model.partial_fit(X[rows], logged(shown, loss=shown != y[rows], log_prob=log_prob))
    return model


@pytest.mark.parametrize("fault", ["wakes up", "stray value"])
def test_a_feature_that_changes_its_size_does_not_derail_learning(fault):
    X, y = load_digits(return_X_y=True)
    odd = np.c_[X, np.random.default_rng(0).uniform(0.5, 1.5, len(X))]
    if fault == "wakes up":
        odd[:300, -1] *= 1e-20
    else:
        odd[300, -1] = 1e9
    plain, hurt = (
        serve(BanditClassifier(classes=range(10), random_state=0), Z[:1400], y[:1400]).score(
            Z[1400:], y[1400:]
        )
        for Z in (X, odd)
    )
    assert hurt > plain - 0.04 > 0.75


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rows", "factor"), [(slice(500), 1e-20), (500, 1e9), (500, 1e99)])
@pytest.mark.parametrize("estimator", [BanditClassifier, BanditReranker])
def test_the_reward_model_keeps_a_feature_that_changes_its_size(estimator, rows, factor):
    for seed in range(3):
        random = np.random.default_rng(seed)
        X = random.normal(size=(2000, 2))
        rates = 0.3 + 0.2 * np.tanh(X[:, :1] * [1, -1])
        odd = X.copy()
        odd[rows, 0] *= factor
        if estimator is BanditReranker:
            X, odd = (np.stack([Z, -Z], axis=1) for Z in (X, odd))
        model = estimator(random_state=seed)
        if estimator is BanditClassifier:
            model.set_params(classes=[0, 1])
        for batch in np.split(np.arange(2000), 100):
            shown, log_prob = model.sample(odd[batch])
            clicks = random.random(20) < rates[batch, shown]
            model.partial_fit(odd[batch], logged(shown, reward=clicks, log_prob=log_prob))
        assert model.status_.rating_model == "reward"
        assert np.mean(model.predict(X) == rates.argmax(axis=1)) > 0.85


def test_rbf_features_of_an_outlying_landmark_do_not_derail_learning(data_dir):
    from benchmarks.scoreboard import tables

    error, _ = tables.one_pass("skbandit", "shuttle", seed=103, is_rbf=True)
    assert error < 0.03


def test_a_reranker_prefers_what_a_few_events_rewarded():
    X = list(np.random.default_rng(0).normal(size=(30, 5, 3)))
    clicked = [int(features[:, 0].argmax()) for features in X]
    model = BanditReranker(random_state=0).fit(X, logged(clicked, reward=np.ones(30)))
    assert np.mean(np.equal(model.predict(X), clicked)) > 0.85


def test_a_judge_is_shown_what_sample_would_show():
    X, y = load_digits(return_X_y=True)
    model, seen = serve(BanditClassifier(classes=range(10), random_state=0), X[:60], y[:60]), []
    entropies = -np.mean([model.sample(X)[1] for _ in range(20)], axis=0)
    same = np.tile(X[entropies.argmax()], (4000, 1))
    shown, log_prob = model.sample(same)
    model.partial_fit(same, feedback_fn=lambda _, output: seen.append(output))
    chances = np.zeros(10)
    chances[shown] = np.exp(log_prob)
    assert 0.2 < chances.max() < 0.99
    for outputs in (shown, seen):
        np.testing.assert_allclose(np.bincount(outputs, minlength=10) / 4000, chances, atol=0.03)


def test_rows_of_weight_zero_change_nothing():
    X, y = load_digits(return_X_y=True)
    model = BanditClassifier(max_rounds=500, random_state=0).fit(X, y)
    before = model.coef_
    np.testing.assert_array_equal(model.partial_fit(X, y, sample_weight=0 * y).coef_, before)


@pytest.mark.parametrize("kind", [BanditClassifier, BanditReranker])
def test_zeros_that_a_sparse_matrix_stores_make_no_difference(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 30)) * (random.random((400, 30)) < 0.2)
    stored = sparse.csr_array(np.ones_like(X))
    stored.data[:] = X.ravel()
    forms, y = (sparse.csr_array(X), stored), X[:, :4].argmax(axis=1)
    if kind is BanditReranker:
        forms = [[form[row : row + 4] for row in range(0, 400, 4)] for form in forms]
        y = X[:, :9].sum(axis=1).reshape(-1, 4).argmax(axis=1)
    without, with_zeros = (kind(max_iter=2, random_state=0).fit(form, y).coef_ for form in forms)
    np.testing.assert_allclose(with_zeros, without, atol=1e-9)
