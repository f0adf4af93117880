"""Each rule's expected update is the gradient of the objective that the paper gives it."""

from itertools import product

import numpy as np
import pytest
from enumeration import FORBIDDEN, candidates, chain, label_set, multiclass
from numpy.testing import assert_allclose, assert_array_equal
from toys import BANDITS

from skbandit import BanditClassifier, logged, logged_pairs

CASES = {
    "multiclass": multiclass(3),
    "candidates": candidates(4),
    "chain": chain(2, 2),
    "label set": label_set(2),
    "constrained chain": chain(3, constraints=FORBIDDEN),
    "pair features": chain(3, 2, order=2, pair_features=True, constraints=[(1, 1)]),
}
every_structure = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
PLAIN_STEP = {"optimizer": "sgd", "learning_rate": 1.0}


def losses_of(case):
    losses = np.random.default_rng(7).uniform(size=len(case.outputs))
    losses[:2] = 0, 1
    return losses


def gradient(objective, w, step=1e-5):
    return np.array([objective(w + d) - objective(w - d) for d in step * np.eye(len(w))]) / 2 / step


def live_updates(case, w, n_outcomes, **settings):
    """The update for every outcome of a round, found by trying seeds until each has come up."""
    losses, updates = losses_of(case), {}

    def judge(context, output):
        shown.append(case.position(output))
        return losses[shown[-1]]

    for seed in range(5000):
        shown = []
        model = case.model(w, feedback_fn=judge, random_state=seed, **PLAIN_STEP, **settings)
        model.partial_fit([case.x])
        updates[tuple(shown)] = case.weights_of(model) - w
        if len(updates) == n_outcomes:
            return updates
    raise AssertionError("Some outputs were never shown.")


@every_structure
def test_expected_loss(case):
    w, losses = case.random_weights(size=0.2), losses_of(case)
    p = case.probabilities(w)
    updates = live_updates(case, w, len(p), objective="expected_loss")
    expected = sum(p[i] * update for (i,), update in updates.items())
    assert_allclose(expected, -gradient(lambda w: case.probabilities(w) @ losses, w), atol=1e-8)


@every_structure
def test_cross_entropy(case):
    w, gains = case.random_weights(size=0.2), 1 - losses_of(case)
    p = case.probabilities(w)
    updates = live_updates(case, w, len(p), objective="cross_entropy", clip=None)
    expected = sum(p[i] * update for (i,), update in updates.items())
    assert_allclose(
        expected, gradient(lambda w: np.log(case.probabilities(w)) @ gains, w), atol=1e-7
    )


@every_structure
@pytest.mark.parametrize("pair_loss", ["binary", "graded"])
def test_pairwise(case, pair_loss):
    w, losses = case.random_weights(size=0.1), losses_of(case)
    excess = np.maximum(0, losses[:, None] - losses[None, :])
    delta = excess if pair_loss == "graded" else excess > 0

    def objective(w):
        return case.probabilities(w) @ delta @ case.probabilities(-w)

    p, q = case.probabilities(w), case.probabilities(-w)
    settings = {"objective": "pairwise", "pair_loss": pair_loss, "pair_sampling": "opposite"}
    updates = live_updates(case, w, len(p) ** 2, **settings)
    expected = sum(p[i] * q[j] * update for (i, j), update in updates.items())
    assert_allclose(expected, -gradient(objective, w), atol=1e-8)


@every_structure
def test_pairwise_with_independent_outputs(case):
    w, losses = case.random_weights(size=0.1), losses_of(case)
    for (i, j), update in live_updates(case, w, len(losses) ** 2, objective="pairwise").items():
        assert_allclose(update, (losses[i] > losses[j]) * (case.phi[j] - case.phi[i]), atol=1e-12)


@pytest.mark.parametrize(("pair_sampling", "second"), [("opposite", 0), ("independent", 1)])
def test_where_the_second_output_of_a_pair_comes_from(pair_sampling, second):
    model = BanditClassifier(
        objective="pairwise", pair_sampling=pair_sampling, classes=[0, 1], init=[[0], [50]]
    )
    assert_array_equal(model.sample_pairs(np.ones((20, 1))), [[1] * 20, [second] * 20])


@pytest.mark.parametrize("clip", [0.01, 0.4, 1])
def test_clipping_bounds_the_probability_from_below(clip):
    case = CASES["multiclass"]
    w, gains = case.random_weights(size=0.5), 1 - losses_of(case)
    p = case.probabilities(w)
    for (i,), update in live_updates(case, w, 3, objective="cross_entropy", clip=clip).items():
        assert_allclose(
            update, gains[i] / max(p[i], clip) * (case.phi[i] - p @ case.phi), atol=1e-12
        )


@pytest.mark.parametrize("objective", ["expected_loss", "cross_entropy"])
def test_a_fresh_log_gives_the_live_update(objective):
    case = CASES["chain"]
    w, losses = case.random_weights(size=0.2), losses_of(case)
    p = case.probabilities(w)
    for (i,), update in live_updates(case, w, len(p), objective=objective).items():
        model = case.model(w, objective=objective, **PLAIN_STEP)
        model.partial_fit([case.x], logged([case.outputs[i]], loss=[losses[i]], prob=[p[i]]))
        assert_allclose(case.weights_of(model) - w, update, atol=1e-12)


def test_a_pair_moves_the_weights_only_if_the_second_is_strictly_better():
    case = CASES["multiclass"]
    w = case.random_weights()
    for (a, b), choice in product([(0, 1), (2, 0)], [1, 0.5, None, 0]):
        model = case.model(w, objective="pairwise", **PLAIN_STEP)
        model.partial_fit([case.x], logged_pairs([a], [b], [choice]))
        assert (case.weights_of(model) != w).any() == (choice == 0)


@pytest.mark.parametrize("objective", ["auto", "expected_loss", "pairwise", "cross_entropy"])
@pytest.mark.parametrize("name", BANDITS)
def test_with_only_the_objective_set_each_learns(name, objective):
    estimator, make_data, _, _ = BANDITS[name]
    before, after = (
        estimator(objective=objective, max_rounds=n, random_state=0).fit(*make_data())
        for n in (0, 4000)
    )
    assert after.score(*make_data(seed=1)) > before.score(*make_data(seed=1)) + 0.2


def test_no_answer_is_a_round_without_a_step():
    case = CASES["chain"]
    w = case.random_weights()
    model = case.model(w, feedback_fn=lambda x, y: None, alpha=0.1, **PLAIN_STEP)
    assert model.partial_fit([case.x] * 3).n_rounds_ == 3
    assert_array_equal(case.weights_of(model), w)
