"""Inference against brute-force enumeration."""

from itertools import pairwise

import numpy as np
import pytest
from enumeration import CHAINS, CHOICES, SETS, chain
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import binom

from skbandit import BanditCRF, logged
from skbandit.engine.estimator import trainer_of
from skbandit.engine.weights import Weights

ALL = CHAINS | CHOICES | SETS
every_structure = pytest.mark.parametrize("case", ALL.values(), ids=ALL)
every_chain = pytest.mark.parametrize("case", CHAINS.values(), ids=CHAINS)
# Weights of size 300 underflow the scaled recursion, which sends chains to log space.
every_size = pytest.mark.parametrize("size", [1, 30, 300])


def assert_frequencies(case, outputs, probabilities):
    positions = {str(output): k for k, output in enumerate(case.outputs)}
    found = [positions[str(output)] for output in np.asarray(outputs).tolist()]
    counts = np.bincount(found, minlength=len(positions))
    low, high = binom.interval(1 - 1e-7, len(outputs), np.minimum(probabilities, 1))
    assert ((low <= counts) & (counts <= high)).all()


@every_structure
@every_size
def test_partition_function_and_best_output(case, size):
    for seed in range(3):
        w = case.random_weights(seed, size)
        model = case.model(w)
        log_z = (
            trainer_of(model)
            .model.inference(trainer_of(model).model.encode([case.x]))
            .log_partitions()
        )
        assert_allclose(log_z, logsumexp(case.phi @ w), atol=1e-9)
        assert case.position(model.predict([case.x])[0]) == np.argmax(case.phi @ w)


@every_structure
@every_size
def test_expected_features(case, size):
    # A correction steps along φ(y) − E φ, which shows the marginals of every kind of part.
    w, y = case.random_weights(0, size), case.outputs[0]
    model = case.model(w, objective="expected_loss", optimizer="sgd", learning_rate=1.0)
    model.partial_fit([case.x], logged([y], correction=[y]))
    expected = case.probabilities(w) @ case.phi
    assert_allclose(case.weights_of(model) - w, case.phi[0] - expected, atol=1e-9)


@every_chain
@every_size
def test_token_marginals(case, size):
    w = case.random_weights(1, size)
    labels, p = np.array(case.outputs), case.probabilities(w)
    for t, token in enumerate(case.model(w).predict_marginals([case.x])[0]):
        assert_allclose(
            list(token.values()), [p[labels[:, t] == k].sum() for k in token], atol=1e-9
        )


@pytest.mark.parametrize("case", CHOICES.values(), ids=CHOICES)
@every_size
def test_choice_probabilities(case, size):
    w = case.random_weights(1, size)
    assert_allclose(case.model(w).predict_proba([case.x])[0], case.probabilities(w), atol=1e-12)


@pytest.mark.parametrize("name", [*CHAINS, *SETS, "six candidates", "one candidate"])
@pytest.mark.parametrize("size", [0, 1, 300], ids=["all tied", "1", "300"])
def test_k_best_lists_each_output_once_in_order(name, size):
    case = ALL[name]
    w = case.random_weights(2, size)
    model, scores = case.model(w), case.phi @ w
    everything = model.predict_nbest([case.x], k=10**30)[0]
    positions = [case.position(output) for output, _ in everything]
    assert sorted(positions) == list(range(len(case.outputs)))
    assert_allclose([score for _, score in everything], scores[positions], atol=1e-9)
    assert_allclose(scores[positions], np.sort(scores)[::-1], atol=1e-9)
    first = [(case.position(y), score) for y, score in model.predict_nbest([case.x], k=3)[0]]
    assert first == [(case.position(y), score) for y, score in everything[:3]]
    assert positions[0] == case.position(model.predict([case.x])[0])


@every_structure
@pytest.mark.parametrize("explore", [1, 0.3])
def test_sampling_frequencies_and_log_probabilities(case, explore):
    w = case.random_weights(3, 0.5)
    p = explore * case.probabilities(w)
    p[np.argmax(p)] += 1 - explore
    outputs, log_prob = case.model(w).sample([case.x] * 4000, explore=explore)
    assert_frequencies(case, outputs, p)
    assert_allclose(np.exp(log_prob[:200]), [p[case.position(y)] for y in outputs[:200]])


@pytest.mark.parametrize("order", [1, 2])
def test_sampling_in_log_space(order):
    case = chain(4, order=order)
    w = case.random_weights(4, 0.5)
    w[0] = -5000  # one hopeless transition, among others that stay in doubt
    outputs, _ = case.model(w).sample([case.x] * 4000)
    assert_frequencies(case, outputs, case.probabilities(w))


@every_structure
def test_the_papers_pair_comes_from_the_model_and_its_negation(case):
    w = case.random_weights(5, 0.5)
    a, b = case.model(w, objective="pairwise", pair_sampling="opposite").sample_pairs(
        [case.x] * 4000
    )
    assert_frequencies(case, a, case.probabilities(w))
    assert_frequencies(case, b, case.probabilities(-w))


@every_structure
def test_temperature_divides_the_scores(case):
    w = case.random_weights(6)
    outputs, log_prob = case.model(w, temperature=2.5).sample([case.x] * 20)
    p = case.probabilities(w / 2.5)
    assert_allclose(np.exp(log_prob), [p[case.position(y)] for y in outputs])


@pytest.mark.parametrize("order", [1, 2])
def test_marginals_of_a_long_sequence_with_huge_scores(order):
    x = np.random.default_rng(0).choice([-1000.0, 1000.0], (10_000, 3))
    init = Weights({"coef": np.eye(3), "transitions": 1000 * np.eye(3) - 500})
    model = BanditCRF(classes=[0, 1, 2], order=order, init=init, max_rounds=0).fit([x])
    marginals = np.array([list(token.values()) for token in model.predict_marginals([x])[0]])
    assert (marginals >= 0).all()
    assert_allclose(marginals.sum(axis=1), 1, atol=1e-8)
    assert -np.inf < model.sample([x])[1][0] <= 0


def test_a_sequence_has_one_log_probability_in_any_batch():
    case = chain(4, order=2)
    model = case.model(case.random_weights())
    X = [case.x, case.x[:1], 500 * case.x, case.x[:0], case.x[:3]]
    batch = trainer_of(model).model.encode(X)
    together = (
        trainer_of(model)
        .model.inference(batch)
        .log_prob(trainer_of(model).model.inference(batch).best())
    )
    for x, log_prob in zip(X, together, strict=True):
        alone = trainer_of(model).model.inference(trainer_of(model).model.encode([x]))
        assert alone.log_prob(alone.best())[0] == log_prob <= 0


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("prefixes", ["BI", "BIES", "BILU"])
def test_bio_constraints_keep_chunks_well_formed(prefixes, order):
    tags = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in "XY")]
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(length, 3)) for length in rng.integers(1, 6, 300)]
    init = rng.normal(size=(len(tags), 3))
    model = BanditCRF(
        classes=tags, order=order, constraints="bio", objective="pairwise", init=init, max_rounds=0
    ).fit(X)
    a, b = model.sample_pairs(X, random_state=0)
    seen = {pair for y in [*model.predict(X), *a, *b] for pair in pairwise(["O", *y, "O"])}
    assert {after for _, after in seen} == set(tags)
    for before, after in seen:
        if after[0] in "IEL":
            assert before[0] in "BI" and before[2:] == after[2:]
        elif prefixes != "BI":
            assert before[0] not in "BI"


@pytest.mark.parametrize("method", ["predict", "sample", "predict_marginals"])
def test_constraints_that_leave_nothing_name_the_row(method):
    model = BanditCRF(classes=["a"], constraints=[("a", "a")], max_rounds=0).fit([[["x"]]])
    with pytest.raises(ValueError, match="Row 1 has no possible output"):
        getattr(model, method)([[["x"]], [["x"], ["x"]]])
