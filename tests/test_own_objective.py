"""An objective written in Python."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from toys import BANDITS, assert_same_weights, flat_weights, lattices, points, sentences

import skbandit
from skbandit import BanditClassifier, BanditCRF, BanditDecoder, logged

CASES = {name: (kind, data, {}) for name, (kind, data, *_) in BANDITS.items()} | {
    "decoder": (BanditDecoder, lattices, {"feedback_fn": "word_error"}),
    "second order": (BanditCRF, sentences, {"order": 2, "pair_features": True}),
    "constrained": (BanditCRF, sentences, {"constraints": "bio", "temperature": 0.7}),
}
every_structure = pytest.mark.parametrize(("kind", "data", "settings"), CASES.values(), ids=CASES)


def algorithm_1(round):
    shown = round.sample()
    loss = round.ask(shown)
    if loss is None:
        return None
    if round.logged_log_prob is not None:
        loss *= min(10, math.exp(round.log_prob(shown) - round.logged_log_prob))
    return loss * round.marginals() - loss * round.counts(shown)


class WithBaseline:
    mean_loss = 0.5

    def __call__(self, round):
        shown = round.sample()
        advantage = self.mean_loss - round.ask(shown)
        self.mean_loss -= 0.05 * advantage
        return advantage * (round.counts(shown) - round.marginals())


def assert_learns_as_built_in(make, X, y):
    own, built_in = (flat_weights(make(o).fit(X, y)) for o in (algorithm_1, "expected_loss"))
    assert built_in.any()
    assert_allclose(own, built_in, rtol=1e-9, atol=1e-12)


@every_structure
@pytest.mark.parametrize("optimizer", ["auto", "sgd"])
def test_algorithm_1_gives_the_built_in_weights(kind, data, settings, optimizer):
    settings = settings | {"optimizer": optimizer, "max_iter": 2, "random_state": 0}
    assert_learns_as_built_in(lambda objective: kind(objective=objective, **settings), *data())


@every_structure
def test_and_so_it_does_on_a_log_with_gaps(kind, data, settings):
    X, y = data()
    settings = settings | {"optimizer": "sgd", "learning_rate": 0.1, "random_state": 0}
    shown, log_prob = kind(**settings, objective="expected_loss", max_rounds=0).fit(X, y).sample(X)
    losses = [None if row % 4 == 0 else row % 3 / 2 for row in range(len(y))]
    log = logged(shown, loss=losses, log_prob=log_prob)
    assert_learns_as_built_in(lambda objective: kind(objective=objective, **settings), X, log)


@every_structure
def test_a_round_agrees_with_itself(kind, data, settings):
    def check(round):
        best, shown, scores = round.best(), round.sample(), round.scores()
        lead = (round.counts(best) - round.counts(shown)) @ np.where(np.isinf(scores), 0, scores)
        gap = (round.log_prob(best) - round.log_prob(shown)) * settings.get("temperature", 1)
        assert gap == pytest.approx(lead, abs=1e-9)
        leads.append(lead)
        return algorithm_1(round)

    leads = []
    kind(objective=check, max_iter=1, random_state=0, **settings).fit(*data())
    assert min(leads) > -1e-12 and max(leads) > 0


def test_an_object_keeps_its_state_in_a_pickle_but_not_in_a_file(tmp_path):
    X, y = points()
    model = clone(BanditClassifier(objective=WithBaseline(), random_state=0)).fit(X, y)
    assert model.score(X, y) > 0.9 and model.objective.mean_loss < 0.3
    model.save(tmp_path / "model.skb")
    loaded, twin = skbandit.load(tmp_path / "model.skb"), pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match=r"set_params\(objective="):
        loaded.partial_fit(X, y)
    loaded.set_params(objective=pickle.loads(pickle.dumps(model.objective)))
    model.partial_fit(X, y)
    assert_same_weights(twin.partial_fit(X, y), model)
    assert_same_weights(loaded.partial_fit(X, y), model)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda round: [1.0], "a number for each of the 3 parts"),
        (lambda round: ["a", "b", "c"], "a number for each of the 3 parts"),
        (lambda round: round.marginals() * np.nan, "NaN or infinite"),
        (lambda round: round.counts([3]), "not an output of row 0"),
        (lambda round: round.ask([0, 1]), "not an output of row 0"),
        (lambda round: round.log_prob([]), "not an output of row 0"),
    ],
)
def test_mistakes_are_named_and_change_nothing(objective, message):
    model = BanditClassifier(objective=objective)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*points())
    assert model.n_rounds_ == 0 and not model.coef_.any()


def test_a_round_cannot_be_kept():
    rounds = []
    BanditClassifier(objective=rounds.append).partial_fit(*points(3))
    with pytest.raises(RuntimeError, match="round is over"):
        rounds[0].sample()
