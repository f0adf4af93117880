import numpy as np
import pytest
from saved_models import lattices, lists, sentences
from sklearn.base import clone
from sklearn.datasets import load_digits

from skbandit import BanditClassifier, BanditCRF, BanditDecoder, BanditReranker, logged
from skbandit.feedback import SimulatedRater


@pytest.fixture(scope="module")
def digits():
    """A weak logger, its log with inputs, and a test set."""
    X, y = load_digits(return_X_y=True)
    logger = BanditClassifier(init=0.005 * X[:10], classes=range(10), temperature=1, max_rounds=0)
    logger.set_params(random_state=0)
    rows = np.arange(6000) % 1200
    shown, log_prob = logger.fit(X).sample(X[rows])
    return logger, X[rows], (shown, 1.0 * (shown != y[rows]), log_prob), (X[1200:], y[1200:])


@pytest.mark.parametrize("from_logger", [False, True])
@pytest.mark.parametrize("settings", [{}, {"loss_model": "zero_one"}])
def test_a_log_alone_teaches_far_more_than_its_logger_knew(digits, settings, from_logger):
    logger, X, (shown, loss, log_prob), test = digits
    model = BanditClassifier(init=logger if from_logger else None, random_state=0, **settings)
    model.set_params(max_iter=5).fit(X, logged(shown, loss=loss, log_prob=log_prob))
    assert logger.score(*test) < 0.65
    assert model.score(*test) > 0.83


@pytest.mark.parametrize("settings", [{}, {"learning_rate": 2}])
def test_positive_losses_do_not_teach_avoiding_the_log(settings):
    """Class 0 is best, class 1 is worse, and the logger as good as never shows class 2."""
    X, shown = np.ones((1000, 1)), np.arange(1000) % 5 // 4
    log = logged(shown, loss=0.5 + 0.3 * shown, prob=np.where(shown, 0.2, 0.7999))
    model = BanditClassifier(classes=[0, 1, 2], random_state=0, **settings).fit(X, log)
    assert model.predict(X[:1]) == [0]
    plain = BanditClassifier(classes=[0, 1, 2], objective="expected_loss", random_state=0)
    assert plain.fit(X, log).predict(X[:1]) == [2]


@pytest.mark.parametrize(
    ("model", "data", "loss"),
    [
        (BanditCRF(classes=["B-NP", "I-NP", "O"], constraints="bio"), sentences, "hamming"),
        (
            BanditCRF(classes=["B-NP", "I-NP", "O"], order=2, pair_features=True),
            sentences,
            "hamming",
        ),
        (BanditReranker(), lists, "word_error"),
        (BanditDecoder(), lattices, "word_error"),
    ],
)
def test_every_structure_learns_from_a_random_loggers_log(model, data, loss):
    X, y = (column * 40 for column in data())
    model = type(model)(**model.get_params() | {"random_state": 0})
    shown, log_prob = model.sample(X)
    losses = map(SimulatedRater(loss, skip=0.2, random_state=0), y, shown)
    assert model.fit(X, logged(shown, loss=losses, log_prob=log_prob)).score(X, y) > 0.85


def test_losses_for_tokens_and_corrections_are_used():
    X, y = (column * 4 for column in sentences())
    model = BanditCRF(classes=["B-NP", "I-NP", "O"], random_state=0)
    shown, log_prob = model.sample(X)
    marks = list(map(np.not_equal, shown, y))
    assert model.fit(X, logged(shown, loss=marks, log_prob=log_prob)).score(X, y) > 0.95
    assert model.fit(X, logged(shown, correction=y)).score(X, y) == 1


def test_a_rarely_shown_better_class_wins_unless_it_looks_like_reversed_ratings():
    X, shown = np.ones((2000, 1)), 1 * (np.arange(2000) % 10 == 0)
    loss = np.random.default_rng(0).random(2000) < np.where(shown, 0.2, 0.6)
    log = logged(shown, loss=loss, prob=np.where(shown, 0.1, 0.9))
    assert BanditClassifier(random_state=0).fit(X, log).predict(X[:1]) == [1]
    with pytest.warns(UserWarning, match="really is worse than chance, leave it out"):
        assert BanditClassifier(init=[[1], [0]]).fit(X, log).predict(X[:1]) == [0]


def test_a_refit_agrees_with_the_stream_however_many_passes_it_makes(digits):
    _, X, (shown, loss, log_prob), (X_test, _) = digits
    log = logged(shown, loss=loss, log_prob=log_prob)
    stream = BanditClassifier(classes=range(10), random_state=0).partial_fit(X, log)
    for max_iter in (1, 10):
        refit = BanditClassifier(max_iter=max_iter, random_state=0).fit(X, log)
        assert np.mean(refit.predict(X_test) == stream.predict(X_test)) > 0.95
        assert np.abs(refit.coef_).mean() == pytest.approx(np.abs(stream.coef_).mean(), rel=0.15)


@pytest.mark.parametrize(("memory_size", "least"), [(0, 0.85), (0.05, 0.8), (0.2, 0.79)])
def test_a_noisy_log_that_overflows_the_memory_is_not_fitted_to_its_end(memory_size, least):
    X, y = load_digits(return_X_y=True)
    scores = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        rows = random.integers(1200, size=6000)
        shown = np.where(random.random(6000) < 0.3, y[rows], random.integers(10, size=6000))
        loss = (shown != y[rows]) ^ (random.random(6000) < 0.15)
        log = logged(shown, loss=loss, prob=0.07 + 0.3 * (shown == y[rows]))
        model = BanditClassifier(memory_size=memory_size, random_state=seed).fit(X[rows], log)
        scores.append(model.score(X[1200:], y[1200:]))
    assert np.mean(scores) > least
    assert (clone(model).set_params(max_iter=1).fit(X[rows], log).coef_ == model.coef_).all()
