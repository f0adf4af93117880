"""Seeing inside the default rule: ``predict_loss`` and ``status_``."""

import pickle
from functools import cache

import numpy as np
import pytest
import toys
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import skbandit
from benchmarks.scoreboard import problems
from benchmarks.scoreboard.laws import teach
from benchmarks.scoreboard.serving import take
from skbandit import BanditClassifier, BanditDecoder, StreamingPipeline, corpus_loss, logged
from skbandit.cli import main
from skbandit.engine.estimator import trainer_of

pytestmark = pytest.mark.filterwarnings("ignore:The ratings are held back")

every_structure = pytest.mark.parametrize("name", problems.GENERATED)
X, Y = toys.points(600)


@cache
def taught(name):
    problem = problems.GENERATED[name](0)
    return problem, teach(problem, problem.new(), 600)


def classifier(**parameters):
    return BanditClassifier(classes=toys.COLOURS, random_state=0, **parameters)


def rated(model, rate, n=600):
    """``rate`` turns whether each output is wrong into a loss."""
    for rows in np.arange(n).reshape(-1, 50) % len(X):
        shown, log_prob = model.sample(X[rows])
        model.partial_fit(X[rows], logged(shown, loss=rate(shown != Y[rows]), log_prob=log_prob))
    return model


# ---- predict_loss


@pytest.mark.parametrize("name", [name for name in problems.GENERATED if name != "slates"])
def test_forecasts_follow_the_losses_of_good_and_bad_outputs(name):
    problem = problems.GENERATED[name](0)
    model, inputs = problem.new(), take(problem.X, rows := problem.served[:1500])
    shown, log_prob = problem.new().sample(inputs)  # uniformly, so that bad outputs are known too
    model.partial_fit(inputs, logged(shown, loss=problem.rate(rows, shown), log_prob=log_prob))
    rows = problem.held_out[:400]
    inputs = take(problem.X, rows)
    best, drawn = model.predict(inputs), problem.new().sample(inputs)[0]
    forecasts = np.array([model.predict_loss(inputs, outputs) for outputs in (best, drawn)])
    losses = np.array([problem.rate(rows, outputs) for outputs in (best, drawn)])
    assert_allclose(forecasts.mean(axis=1), losses.mean(axis=1), atol=0.1)
    assert np.mean((forecasts - losses) ** 2) < losses.var() / 2


def test_a_slate_ranker_foretells_the_clicks_of_the_pages_that_it_shows():
    problem, model = taught("slates")
    pages, drawn = (
        model.sample(problem.X_held, random_state=0)[0],
        problem.new().sample(problem.X_held)[0],
    )
    forecast = model.predict_loss(problem.X_held, pages).mean()
    assert forecast == pytest.approx(problem.rate(problem.held_out, pages).mean(), abs=0.05)
    assert model.predict_loss(problem.X_held, drawn).mean() > forecast + 0.1


def test_a_decoder_expects_less_loss_of_its_best_output():
    lattices, answers = toys.lattices()
    model = BanditDecoder(max_rounds=600, random_state=0).fit(lattices, answers)
    best, drawn = model.predict(lattices), BanditDecoder(random_state=0).sample(lattices)[0]
    forecasts = [model.predict_loss(lattices, each) for each in (best, drawn)]
    assert forecasts[0].shape == (len(lattices),)
    assert corpus_loss("bleu", answers, best) < corpus_loss("bleu", answers, drawn)
    assert forecasts[0].mean() < forecasts[1].mean()


def test_rare_clicks_are_foretold_within_a_point():
    random, rates, n = np.random.default_rng(0), np.array([0.02, 0.05, 0.1]), 30_000
    shown = random.integers(3, size=n)
    log = logged(shown, reward=random.binomial(1, rates[shown]), prob=np.full(n, 1 / 3))
    model = BanditClassifier(random_state=0).fit(np.ones((n, 1)), log)
    loss, std = model.predict_loss([[1.0]], return_std=True)
    assert_allclose(loss[0], 1 - rates, atol=0.01)
    assert ((std > 0.001) & (std < 0.01)).all()  # counting would give 0.0014 to 0.003


@every_structure
def test_a_forecast_is_the_same_in_any_batch_and_changes_nothing(name):
    problem, model = taught(name)
    inputs, state = problem.X_held[:6], trainer_of(model).model.state
    outputs, before = model.predict(inputs), pickle.dumps(state)
    found = np.array(model.predict_loss(inputs, outputs, return_std=True))
    assert found.shape == (2, 6)
    assert ((found >= 0) & (found <= [[1], [0.5]])).all()
    assert_array_equal(model.predict_loss(inputs[4:], outputs[4:], return_std=True), found[:, 4:])
    assert pickle.dumps(state) == before


@pytest.mark.parametrize("name", ["digits", "graded lists", "best of a list"])
def test_without_outputs_every_class_or_candidate_is_foretold(name):
    problem, model = taught(name)
    inputs = problem.X_held[:4]
    found = np.array(model.predict_loss(inputs, return_std=True))
    assert found.shape == (2, 4, 10)
    assert_allclose(found[:, :, 3], model.predict_loss(inputs, [3] * 4, return_std=True))
    assert_array_equal(found[0].argmin(axis=1), model.predict(inputs))


@pytest.mark.parametrize("name", ["graded lists", "slates"])
def test_lists_may_differ_in_length(name):
    problem, model = taught(name)
    inputs = [problem.X[0][:4], problem.X[1]]
    assert [each.shape for each in model.predict_loss(inputs)] == [(4,), (10,)]


def test_the_doubt_is_whole_before_any_rating_and_then_shrinks():
    loss, std = classifier().predict_loss(X, return_std=True)
    assert_array_equal(loss, np.full((len(X), 3), 0.5))
    few, many = (
        rated(classifier(), np.double, n).predict_loss(X, Y, return_std=True) for n in (50, 600)
    )
    assert std.mean() > few[1].mean() > many[1].mean() > 0


@pytest.mark.parametrize("name", ["generated tags", "generated sets"])
def test_too_many_outputs_to_list_are_asked_for(name):
    problem, model = taught(name)
    with pytest.raises(ValueError, match="give one for each row"):
        model.predict_loss(problem.X_held)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, (X[:3], Y[:2]), "3 rows, but there are 2 outputs"),
        ({}, (X[:1], ["mauve"]), "mauve"),
        ({}, (X[:1, :2],), "features"),
        ({"objective": "expected_loss"}, (X,), "needs the default rule"),
    ],
)
def test_a_forecast_that_cannot_be_made_is_refused(parameters, arguments, message):
    model = rated(classifier(**parameters), np.double, 50)
    with pytest.raises(ValueError, match=message):
        model.predict_loss(*arguments)


def test_a_pipeline_hands_both_on():
    scaler, model = StandardScaler().fit(X), classifier()
    pipeline = StreamingPipeline([("scale", scaler), ("model", model)])
    assert not hasattr(pipeline, "status_")
    assert rated(pipeline, np.double).status_ == model.status_
    for outputs in (None, Y):
        assert_array_equal(
            pipeline.predict_loss(X, outputs, return_std=True),
            model.predict_loss(scaler.transform(X), outputs, return_std=True),
        )
    assert not hasattr(StreamingPipeline([("scale", scaler)]), "predict_loss")


# ---- status_


def by_chance(wrong):
    return np.random.default_rng(list(wrong * 1)).random(len(wrong))


def by_class():
    random = np.random.default_rng(0)
    shown = random.integers(3, size=3000)
    log = logged(shown, loss=random.normal(np.array([0.3, 0.4, 0.6])[shown], 0.1).clip(0, 1))
    return BanditClassifier(random_state=0).fit(random.normal(size=(3000, 2)), log)


def started():
    return classifier(init=LogisticRegression().fit(X, Y))


def unrated():
    return classifier().partial_fit(X[:1], logged(Y[:1], loss=[None]))


def of_digits():
    return taught("digits")[1]


@pytest.mark.parametrize(
    ("make", "is_learning", "n_ratings", "words"),
    [
        (lambda: classifier(max_rounds=0).fit(X), False, 0, "No rating has come yet"),
        (unrated, False, 0, "No rating has come yet"),
        (of_digits, True, 600, "One output seems to be right"),
        (by_class, True, 3000, "its own mean rating"),
        (lambda: rated(classifier(), by_chance), True, 600, "nothing foretells"),
        (lambda: rated(classifier(), lambda wrong: 0 * wrong + 0.5), False, 600, "are the same"),
        (lambda: rated(started(), by_chance), False, 600, "until they show"),
        (lambda: rated(started(), lambda wrong: 1 - wrong, 1000), False, 1000, "rewards passed as"),
        (lambda: rated(rated(classifier(), np.double), by_chance), False, 1200, "no longer fit"),
        (lambda: rated(classifier(objective="expected_loss"), np.double), True, 600, "at its word"),
    ],
)
def test_a_status_gives_its_reason(make, is_learning, n_ratings, words):
    status = make().status_
    assert words in status.reason
    assert (status.is_learning, status.n_ratings) == (is_learning, n_ratings)
    assert (status.n_held_back > 0) == ("held back" in status.reason)
    assert str(status).startswith(f"{'Learning' if is_learning else 'Not learning'}: {n_ratings:,}")
    assert status.reason in str(status)


def test_a_status_needs_a_model():
    with pytest.raises(NotFittedError):
        _ = classifier().status_


def test_a_model_without_its_state_says_so(tmp_path):
    rated(classifier(), np.double).save(tmp_path / "model.skb", resume=False)
    status = skbandit.load(tmp_path / "model.skb").status_
    assert (status.is_learning, status.n_ratings) == (False, 600)
    assert "since it was loaded" in status.reason


def test_a_status_tells_of_forgetting_and_of_a_change():
    assert "last 500 ratings" in str(rated(classifier(forgetting=0.002), np.double).status_)
    problem = taught("digits")[0]
    model = teach(problem, teach(problem, problem.new(), 1000), 600, problem.rate_moved)
    assert model.status_.changed_at == pytest.approx(1000, abs=100)  # where the CUSUM left 0
    assert f"change at about rating {model.status_.changed_at:,}" in str(model.status_)


@pytest.fixture(scope="module")
def crowd():
    """A model of graded lists that raters of each kind have taught, on uniformly drawn outputs."""
    problem, random = taught("graded lists")[0], np.random.default_rng(0)
    kinds = np.array(["strict", "lenient", "careless", "reversed", *["average"] * 6])

    def rate(rows, shown):
        who, fair = (
            random.integers(len(kinds), size=len(rows)),
            0.25 + problem.rate(rows, shown) / 2,
        )
        said = [fair + 0.25, fair - 0.25, random.random(len(rows)), 1 - fair, *[fair] * 6]
        return {
            "loss": random.normal(np.choose(who, said), 0.05).clip(0, 1),
            "rater": [f"{kinds[k]}-person-{k}" for k in who],
        }

    inputs = take(problem.X, rows := problem.served)
    shown, log_prob = problem.new().sample(inputs)
    return problem.new().fit(inputs, logged(shown, log_prob=log_prob, **rate(rows, shown)))


def test_raters_are_named_by_their_kind(crowd):
    status = crowd.status_
    assert len(status.raters) == 10
    assert sum(each.n_ratings for each in status.raters) == pytest.approx(3000, rel=0.05)
    assert {each.rater: each.kind for each in status.raters} == {
        each.rater: each.rater.split("-")[0] for each in status.raters
    }
    assert "Strict raters: 'strict-person-0'." in str(status)
    assert "average-person" not in str(status)


def test_raters_ids_are_in_the_private_file_alone(crowd, tmp_path):
    crowd.save(path := tmp_path / "model.skb")
    assert skbandit.load(path, resume=True).status_ == crowd.status_
    private = path.with_name("model.skb.private")
    assert b"-person-" in private.read_bytes()
    assert b"-person-" not in path.read_bytes()
    private.unlink()
    assert skbandit.load(path).status_.raters == ()


def test_very_many_raters_take_bounded_room():
    model, sizes, n = BanditClassifier(classes=[0, 1], memory_size=0, random_state=0), [], 40_000
    random = np.random.default_rng(0)
    for first in (0, n):
        shown, ids = random.integers(2, size=n), first + np.arange(n)
        ids[::100] = -1
        log = logged(shown, loss=0.3 * shown + 0.5 * random.random(n), rater=ids)
        trainer = trainer_of(model.partial_fit(np.ones((n, 1)), log))
        sizes.append(len(trainer.model.state.vectors["raters"]))
        assert len(trainer.rater_ids) <= 2**16
    assert sizes[0] == sizes[-1]
    assert model.status_.raters[0].rater == -1
    assert len(str(model.status_)) < 1000


def test_the_command_prints_the_status(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.conll").write_text("the D B-NP\ndog N I-NP\nruns V O\n\n" * 5)
    assert main(["train", "train.conll", "-o", "model.skb", "--rounds", "100"]) == 0
    assert "Learning: 100 ratings." in capsys.readouterr().err
