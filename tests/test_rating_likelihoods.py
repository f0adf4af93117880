"""The answer model's gradient for each kind of feedback, against a sum over all answers."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from enumeration import CHAINS, candidates, chain, label_set, multiclass
from numpy.testing import assert_allclose

from skbandit import corpus_loss, logged, logged_pairs
from skbandit.bandit import settings
from skbandit.engine.estimator import trainer_of
from skbandit.learning.rules.default import tuning
from skbandit.learning.rules.default._fields import LEARNER, fields_of
from skbandit.learning.rules.default.loss_models import LossSpec

# Choices follow half the difference in score.
CHOICE_SCALE = 0.5
TAGS = np.array(["B-X", "I-X", "O"])
LONG = {
    "set": label_set(),
    **{name: CHAINS[name] for name in ("order 1", "order 2, constrained", "pair features")},
}
ALL = {"classes": multiclass(), "candidates": candidates(), **LONG}


def cases(named):
    return pytest.mark.parametrize("case", named.values(), ids=named)


@pytest.fixture(autouse=True)
def without_replays(monkeypatch):
    monkeypatch.setattr(tuning, "TUNING", tuning.TUNING._replace(replays=0))


def new(case, w, **parameters):
    """A temperature leaves the start at its scale."""
    return case.model(w, objective="auto", temperature=1, **parameters)


def gradient(case, w, log, **parameters):
    """From one for each part to one for each weight, by a plain step."""
    trainer = trainer_of(new(case, w, **parameters).partial_fit([case.x], log))
    padded, (shared, of_row) = trainer.loop.rule.last_gradient(), trainer.model.task.real_parts()
    structure = trainer.model.task.structure()
    rows = padded[structure.n_shared * structure.stride :].reshape(-1, structure.stride)
    parts = np.r_[padded[shared], rows[:, of_row].ravel()]
    plain = case.model(w, objective=lambda _: parts, optimizer="sgd", learning_rate=1)
    return case.weights_of(plain.partial_fit([case.x], feedback_fn=lambda *_: 0)) - w


@pytest.fixture(scope="module")
def rater_model():
    """What is assumed of a rater before the first rating."""
    case = candidates()
    model = new(case, case.random_weights()).partial_fit([case.x], logged([0], loss=[None]))
    return fields_of(trainer_of(model).model.state, "learner", LEARNER).answer.rater_model


def exact(case, w, likelihoods):
    """E[φ | feedback] − E[φ], from the feedback's likelihood under each answer."""
    prior = case.probabilities(w)
    return (prior * likelihoods / (prior @ likelihoods) - prior) @ case.phi


def density(rating, losses, rater_model):
    return np.exp(-0.5 * ((rating - np.asarray(losses)) / rater_model.noise.spread) ** 2)


def assert_sampled_gradient(case, w, log, wanted, monkeypatch, **parameters):
    """Importance sampling is biased by about one over the number of guesses, so take many."""
    monkeypatch.setattr(tuning, "TUNING", tuning.TUNING._replace(guesses=1500))
    found = [gradient(case, w, log, random_state=seed, **parameters) for seed in range(16)]
    assert np.linalg.norm(np.mean(found, axis=0) - wanted) < 0.08 * np.linalg.norm(wanted)


@cases(ALL)
@pytest.mark.parametrize("loss", [0, 1])
def test_right_or_wrong(case, loss):
    w = case.random_weights(size=0.5)
    k = case.probabilities(w).argmax()
    found = gradient(case, w, logged([case.outputs[k]], loss=[loss]), loss_model="zero_one")
    wanted = exact(case, w, (np.arange(len(case.outputs)) != k) == loss)
    sincere = found @ wanted / (wanted @ wanted)  # the chance that the rating is no lapse
    assert 0.6 < sincere < 1
    assert_allclose(found, sincere * wanted, atol=1e-6)


def assert_hamming_gradient(case, w, shown, n_wrong, rater_model, monkeypatch):
    loss = n_wrong / len(shown)
    wanted = exact(
        case, w, density(loss, np.not_equal(case.outputs, shown).mean(axis=1), rater_model)
    )
    log = logged([shown], loss=[loss])
    assert_sampled_gradient(case, w, log, wanted, monkeypatch, loss_model="hamming")


@cases(LONG)
@pytest.mark.parametrize("n_wrong", [0, 1, 3])
def test_hamming(case, n_wrong, rater_model, monkeypatch):
    w, shown = case.random_weights(size=0.5), case.outputs[7]
    assert_hamming_gradient(case, w, shown, n_wrong, rater_model, monkeypatch)


@pytest.mark.parametrize("n_wrong", [1, 2, 3])
def test_hamming_where_labels_move_together(n_wrong, rater_model, monkeypatch):
    """A tilt alone would take one wrong label for a share of a wholly wrong run."""
    case = chain(4)
    w = case.random_weights(size=0.3)
    w[:9] += 2 * np.eye(3).ravel()  # the transitions from a label to itself
    assert_hamming_gradient(case, w, [0, 0, 0, 0], n_wrong, rater_model, monkeypatch)


def views(answer, overlooked):
    """The ways in which a rater may see an answer, and their chances."""
    chunk_of = np.cumsum(answer == "B-X")
    for is_missed in product([False, True], repeat=chunk_of[-1]):
        seen = np.where(np.array([False, *is_missed])[chunk_of], "O", answer)
        yield seen.tolist(), np.prod(np.where(is_missed, overlooked, 1 - overlooked))


@pytest.mark.parametrize("overlooked", [0, 0.5])
@pytest.mark.parametrize("loss", [0, 1 / 3, 1])
def test_chunk_f1(loss, overlooked, rater_model, monkeypatch):
    case = chain(4, constraints=((None, 1), (2, 1)))
    case = replace(case, settings={"classes": TAGS.tolist(), "constraints": "bio"})
    monkeypatch.setattr(settings, "list_loss_specs", lambda *_: (LossSpec("chunk_f1", overlooked),))
    w, shown = case.random_weights(size=0.3), ["B-X", "I-X", "O", "B-X"]
    likelihoods = [
        sum(
            chance * density(loss, corpus_loss("chunk_f1", [seen], [shown]), rater_model)
            for seen, chance in views(answer, overlooked)
        )
        for answer in TAGS[case.outputs]
    ]
    log, wanted = logged([shown], loss=[loss]), exact(case, w, np.array(likelihoods))
    assert_sampled_gradient(case, w, log, wanted, monkeypatch, loss_model="chunk_f1")


@cases(LONG)
def test_marks(case):
    w, shown, answer = case.random_weights(size=0.5), case.outputs[7], case.outputs[-1]
    marks = [None, *np.not_equal(shown, answer)[1:] * 1.0]
    fits = (np.not_equal(case.outputs, shown)[:, 1:] == marks[1:]).all(axis=1)
    assert_allclose(
        gradient(case, w, logged([shown], loss=[marks])), exact(case, w, fits), atol=0.01
    )


@cases(ALL)
def test_a_correction(case):
    w, log = case.random_weights(), logged(case.outputs[:1], correction=case.outputs[3:4])
    wanted = exact(case, w, np.arange(len(case.outputs)) == 3)
    assert_allclose(gradient(case, w, log), wanted, atol=1e-6)


@cases({name: case for name, case in LONG.items() if name != "set"})
def test_a_correction_that_leaves_tokens_open(case):
    w, answer = case.random_weights(), case.outputs[-1]
    log = logged(case.outputs[:1], correction=[[None, *answer[1:3], None]])
    wanted = exact(case, w, np.array([output[1:3] == answer[1:3] for output in case.outputs]))
    assert_allclose(gradient(case, w, log), wanted, atol=1e-6)


@cases(ALL)
@pytest.mark.parametrize("preference", [0, 0.5, 1])
def test_a_choice_or_a_tie(case, preference, rater_model):
    w, (a, b) = case.random_weights(), case.outputs[1:5:3]
    difference = CHOICE_SCALE * (case.phi[1] - case.phi[4])

    def log_likelihood(lead):
        odds = np.array([np.exp(-lead / 2), rater_model.tie_odds, np.exp(lead / 2)])
        said = odds + rater_model.mistakes * (odds[::-1] - odds)
        return np.log(said[int(2 * preference)] / odds.sum())

    lead = difference @ w
    slope = (log_likelihood(lead + 1e-5) - log_likelihood(lead - 1e-5)) / 2e-5
    slope /= np.size(a) if preference == 0.5 else 1  # a tie of long outputs says less
    found = gradient(case, w, logged_pairs([a], [b], [preference]))
    assert_allclose(found, slope * difference, atol=1e-6)
