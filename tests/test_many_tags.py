"""Chains with many tags and constraints, against enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import binom

from skbandit import BanditCRF, logged
from skbandit._native import kernels
from skbandit.engine.weights import Weights
from skbandit.structures.tags import forbidden_pairs


def tags(prefixes, n_kinds):
    return sorted(["O", *(f"{p}-{kind}" for p in prefixes for kind in range(n_kinds))])


CASES = {
    "bio": (tags("BI", 30), "bio"),
    "bioes": (tags("BIES", 14), "bio"),
    # No label may precede label 0.
    "a band": (list(range(40)), [(a, b) for a, b in np.ndindex(40, 40) if not 0 < b - a < 4]),
}
every_case = pytest.mark.parametrize(("labels", "constraints"), CASES.values(), ids=CASES)


def tagger(labels, constraints, length, size, **parameters):
    """A random model, an input, all its labellings and their scores."""
    n, random = len(labels), np.random.default_rng(length)
    coef, transitions = size * random.normal(size=(n, length)), size * random.normal(size=(n, n))
    init = Weights({"coef": coef, "transitions": transitions}, labels, None, None)
    model = BanditCRF(constraints=constraints, init=init, random_state=0, **parameters)
    x = np.eye(length)
    model.sample([x])
    paths = np.array(list(product(range(n), repeat=length)))
    edged = np.pad(paths, [(0, 0), (1, 1)], constant_values=n)
    paths = paths[~forbidden_pairs(constraints, labels)[edged[:, :-1], edged[:, 1:]].any(axis=1)]
    scores = coef[paths, range(length)].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    return model, x, paths, scores


@every_case
@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("size", [1, 300], ids=["scaled", "in log space"])
def test_best_outputs_and_expected_counts(labels, constraints, length, size):
    steps = {"objective": "expected_loss", "optimizer": "sgd", "learning_rate": 1.0}
    model, x, paths, scores = tagger(labels, constraints, length, size, **steps)
    best = [labels[k] for k in paths[scores.argmax()]]
    assert model.predict([x] * 20) == [best] * 20
    found = [score for _, score in model.predict_nbest([x], k=20)[0]]
    assert_allclose(found, np.sort(scores)[::-1][:20])

    # A correction steps along φ(y) − E φ.
    coef, transitions = model.coef_, model.transitions_
    amounts = ((np.arange(len(paths)) == scores.argmax()) - softmax(scores))[:, None]
    np.add.at(coef, (paths, range(length)), amounts)
    np.add.at(transitions, (paths[:, :-1], paths[:, 1:]), amounts)
    model.partial_fit([x], logged([best], correction=[best]))
    assert_allclose(model.coef_, coef, atol=1e-9)
    assert_allclose(model.transitions_, transitions, atol=1e-9)


@every_case
def test_sampling_frequencies_and_log_probabilities(labels, constraints):
    model, x, paths, scores = tagger(labels, constraints, 2, 1, temperature=0.7)
    p = softmax(scores / 0.7)
    places = {tuple(labels[k] for k in path): place for place, path in enumerate(paths)}
    outputs, log_prob = model.sample([x] * 20_000)
    drawn = [places[tuple(output)] for output in outputs]
    assert_allclose(np.exp(log_prob), p[drawn])
    low, high = binom.interval(1 - 1e-8, len(drawn), p)
    counts = np.bincount(drawn, minlength=len(p))
    assert ((low <= counts) & (counts <= high)).all()


@pytest.mark.parametrize("constraints", [None, "bio"])
@pytest.mark.parametrize("n_kinds", [3, 41, 43])
def test_all_kernels_give_the_same_bits_on_long_rows(n_kinds, constraints):
    labels, results = tags("BI", n_kinds), []
    X = list(np.random.default_rng(0).normal(size=(20, 6, 5)).astype(np.float32))
    y = [[labels[k % n_kinds]] * 6 for k in range(20)]
    try:
        for name in kernels.available():
            kernels.use(name)
            model = BanditCRF(classes=labels, constraints=constraints, max_iter=1, random_state=0)
            model.fit(X, y)
            results.append((model.coef_.tolist(), model.sample(X)[1].tolist(), model.predict(X)))
    finally:
        kernels.use(kernels.available()[0])
    assert all(result == results[0] for result in results)
