"""The lazy optimizers against a dense NumPy reference that touches every weight at every step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from toys import BANDITS, MOMENTUM, assert_same_weights, flat_weights, points

from skbandit import BanditClassifier, BanditCRF
from skbandit._native import kernels
from skbandit.datasets import make_digit_dates

N_ROUNDS, N_CLASSES, N_FEATURES = 700, 3, 40
# The t-th iterate counts in the average in proportion to t to this power.
POWER = 2


def dense_reference(X, shown, losses, weights, settings):
    """Replay the rounds of expected-loss learning; return the weights after each step."""
    get = settings.get
    rate, alpha = settings["learning_rate"], get("alpha", 0)
    w = np.zeros((N_CLASSES, 1 + N_FEATURES))
    velocity, iterates = np.zeros_like(w), []
    for played, (x, y, loss, weight) in enumerate(zip(X, shown, losses, weights, strict=True)):
        if loss is None:
            continue
        t, x, temperature = len(iterates) + 1, np.r_[1, x], 1
        if "temperature" in settings:
            temperature = settings["temperature"] / np.cbrt(played // settings["epoch_size"] + 1)
        p = softmax(w @ x / temperature)
        direction = -weight * loss * np.outer(np.eye(N_CLASSES)[y] - p, x)
        direction[:, 0] *= get("fit_intercept", True)
        step = {
            "constant": rate,
            "invsqrt": rate / np.sqrt(t),
            "inverse": rate / (1 + rate * alpha * t),
        }[get("schedule", "constant")]
        velocity = min(1 - 1 / (t / 2 + 2), get("momentum", 0)) * velocity + step * direction
        w = (1 - step * alpha) * w + velocity
        iterates.append(w)
    return iterates


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fit_intercept": False},
        {"schedule": "invsqrt"},
        {"alpha": 0.001},
        {"alpha": 0.5},  # the scale is folded every 225 steps
        {"alpha": 9.0},  # and here every 5
        {"alpha": 0.5, "schedule": "inverse"},
        {"momentum": 0.1},  # the velocity is folded every 5 steps
        {"momentum": 0.9, "learning_rate": 0.02},
        {"momentum": 0.99, "learning_rate": 0.005},
        {"momentum": 0.7, "alpha": 0.8, "schedule": "invsqrt", "learning_rate": 1.0},
        {"momentum": 0.7, "alpha": 2.0},
        {"temperature": 0.5, "epoch_size": 50},
        {"temperature": 2.0, "epoch_size": 7, "momentum": 0.5, "alpha": 0.5},
        {"average": True},
        {"average": True, "alpha": 0.5},
        {"average": True, "alpha": 9.0},
    ],
    ids=str,
)
def test_lazy_steps_equal_dense_steps(settings):
    settings = {"learning_rate": 0.1, **settings}
    rng = np.random.default_rng(0)
    # Some features are so rare that they sleep through several folds.
    active = rng.uniform(size=(N_ROUNDS, N_FEATURES)) < np.geomspace(0.5, 0.003, N_FEATURES)
    X, weights = active * rng.normal(size=active.shape), rng.choice([0.5, 1, 2], N_ROUNDS)
    losses, shown = rng.choice([None, 0.0, 0.3, 1.0], N_ROUNDS).tolist(), []

    def judge(row, output):
        shown.append(output)
        return losses[len(shown) - 1]

    model = BanditClassifier(
        feedback_fn=judge, objective="expected_loss", optimizer="sgd", random_state=0, **settings
    ).partial_fit(sparse.csr_array(X), classes=range(N_CLASSES), sample_weight=weights)
    iterates = dense_reference(X, shown, losses, weights, settings)
    expected = iterates[-1]
    if settings.get("average"):
        expected = np.average(iterates, axis=0, weights=np.arange(1, len(iterates) + 1) ** POWER)
    assert_allclose(np.c_[model.intercept_, model.coef_], expected, atol=1e-9)


def test_annealing_counts_passes_of_fit_as_epochs():
    X, y = points(30)
    model = BanditClassifier(temperature=2.0, max_iter=7, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X), softmax(model.decision_function(X), axis=1))  # 2 / ∛8


def test_adagrad_averages_its_own_iterates():
    X, y = points(60)
    settings = {"objective": "expected_loss", "optimizer": "adagrad", "classes": y, "alpha": 0.4}
    last = BanditClassifier(average=False, random_state=0, **settings)
    iterates = [flat_weights(last.partial_fit(X[[row]], y[[row]])) for row in range(len(y))]
    averaged = BanditClassifier(average=True, random_state=0, **settings).partial_fit(X, y)
    expected = np.average(iterates, axis=0, weights=np.arange(1, len(y) + 1) ** POWER)
    assert_allclose(flat_weights(averaged), expected, atol=1e-9)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-6), (0, 1e6), (30, 1)])
def test_the_default_optimizer_needs_no_scaled_features(shift, scale):
    X, y = points()
    X = shift + scale * X
    assert BanditClassifier(max_rounds=3000, random_state=0).fit(X, y).score(X, y) > 0.9


def dates_tagger(**settings):
    return BanditCRF(objective="expected_loss", random_state=0, **settings)


def test_standardised_steps_do_not_depend_on_the_units_of_each_column():
    X, y = make_digit_dates(100, random_state=0)
    units = 10.0 ** np.random.default_rng(0).integers(-6, 7, X[0].shape[1])
    plain = dates_tagger().partial_fit(X, y)
    scaled = dates_tagger().partial_fit([tokens * units for tokens in X], y)
    assert_allclose(scaled.coef_ * units, plain.coef_, atol=1e-12)
    assert_allclose(scaled.intercept_, plain.intercept_, atol=1e-12)


def test_standardised_steps_learn_from_pixels_that_stall_plain_ones():
    X, y = make_digit_dates(1000, random_state=0)
    standardised, plain = (
        dates_tagger(max_rounds=40_000, **settings).fit(X, y).score(X, y)
        for settings in ({}, {"optimizer": "sgd", "learning_rate": 0.01})
    )
    assert standardised > 0.75 > plain


def test_standardised_steps_average_their_own_iterates():
    X, y = make_digit_dates(30, random_state=0)
    settings = {"classes": set().union(*y), "alpha": 0.4}
    last = dates_tagger(**settings)
    iterates = [flat_weights(last.partial_fit([x], [tags])) for x, tags in zip(X, y, strict=True)]
    averaged = dates_tagger(average=True, **settings).partial_fit(X, y)
    expected = np.average(iterates, axis=0, weights=np.arange(1, len(y) + 1) ** POWER)
    assert_allclose(flat_weights(averaged), expected, atol=1e-9)


def test_forgetting_follows_a_world_that_changes():
    X, y = points(3000)
    model = BanditClassifier(forgetting=0.01, random_state=0).partial_fit(X, y)
    assert model.partial_fit(X[:1500], y[1:1501]).score(X[:-1], y[1:]) > 0.9


@pytest.mark.skipif(len(kernels.available()) < 2, reason="this processor has one set of kernels")
@pytest.mark.parametrize("settings", [{}, MOMENTUM | {"objective": "pairwise"}], ids=str)
@pytest.mark.parametrize("name", [*BANDITS, "second order"])
def test_portable_kernels_give_the_same_bits(name, settings):
    estimator, make_data, _, _ = BANDITS.get(name, BANDITS["crf"])
    if name == "second order":
        settings = {**settings, "order": 2, "pair_features": True}
    X, y = make_data()
    models, samples = [], []
    try:
        for kernel in kernels.available():
            kernels.use(kernel)
            models.append(estimator(random_state=0, **settings).fit(X, y))
            samples.append(models[-1].sample(X)[1].tolist())
    finally:
        kernels.use(kernels.available()[0])
    for model, sample in zip(models[1:], samples[1:], strict=True):
        assert_same_weights(models[0], model)
        assert sample == samples[0]


@pytest.mark.parametrize("name", BANDITS)
@pytest.mark.parametrize("settings", [{}, {"average": True, "alpha": 1e-4, "schedule": "inverse"}])
def test_standardized_sgd_learns_every_structure(name, settings):
    kind, data, *_ = BANDITS[name]
    model = kind(objective="expected_loss", optimizer="standardized_sgd", random_state=0)
    assert model.set_params(max_iter=100, **settings).fit(*data()).score(*data()) > 0.9
