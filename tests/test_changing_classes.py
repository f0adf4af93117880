"""Retiring classes, and the parameter ``classes`` of a fitted model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved_models import rows, sentences
from sklearn.preprocessing import StandardScaler

from skbandit import (
    BanditClassifier,
    BanditCRF,
    Banditron,
    StreamingPipeline,
    StructuredLikelihood,
    StructuredPerceptron,
    load,
    logged,
    logged_pairs,
)

X, Y = rows()
Y, TREES = np.array(Y), ["ash", "oak", "élm"]
LEFT = Y != "oak"


def prior(X):
    return X[:, [0, 2, 1]]


@pytest.mark.parametrize(
    "model",
    [
        BanditClassifier(classes=TREES),
        BanditClassifier(classes=TREES, prior=prior),
        BanditClassifier(
            objective="cross_entropy", optimizer="sgd", momentum=0.5, learning_rate=0.05
        ),
        Banditron(),
        StructuredPerceptron(),
        StructuredLikelihood(),
    ],
    ids=["default", "prior", "paper", "banditron", "perceptron", "likelihood"],
)
def test_the_other_classes_score_as_they_did(model, tmp_path):
    before = model.set_params(random_state=0).fit(X, Y).decision_function(X)
    assert model.remove_classes(["oak"]) is model
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m", resume=True)
    if getattr(model, "prior", None):
        loaded.set_params(prior=prior)
    for each in (model, loaded, pickle.loads(pickle.dumps(model))):
        assert each.classes_.tolist() == ["ash", "élm"]
        assert_allclose(each.decision_function(X), before[:, 2] - before[:, 0], atol=1e-9)
        assert each.partial_fit(X[LEFT], Y[LEFT]).score(X[LEFT], Y[LEFT]) > 0.8
        assert each.add_classes(["oak"]).partial_fit(X, Y).classes_.tolist() == TREES


@pytest.mark.parametrize(
    "settings",
    [{}, {"order": 2, "pair_features": True}, {"constraints": [("O", "I-NP"), (None, "I-NP")]}],
    ids=str,
)
def test_a_tagger_keeps_the_scores_of_outputs_without_the_label(settings):
    tokens, tags = sentences()
    model = BanditCRF(random_state=0, **settings).fit(tokens, tags)
    before = {tuple(o): s for o, s in model.predict_nbest(tokens[:1], k=27)[0] if "O" not in o}
    after = model.remove_classes(["O"]).predict_nbest(tokens[:1], k=27)[0]
    assert {tuple(output): score for output, score in after} == pytest.approx(before)
    assert model.partial_fit(tokens[2:3], [["B-NP"]]).n_rounds_ == 161


def test_a_pipeline_retires_a_class():
    steps = [("scale", StandardScaler()), ("trees", BanditClassifier(random_state=0))]
    pipeline = StreamingPipeline(steps).fit(X, Y)
    assert pipeline.remove_classes(["oak"]) is pipeline
    assert set(pipeline.sample(X)[0]) == {"ash", "élm"}


@pytest.mark.parametrize(
    ("classes", "message"), [(["oak", "fir"], "fir"), (TREES, "must remain"), ("oak", "a list")]
)
def test_a_wrong_removal_changes_nothing(classes, message):
    model = BanditClassifier(max_iter=1).fit(X, Y)
    with pytest.raises((ValueError, TypeError), match=message):
        model.remove_classes(classes)
    assert model.classes_.tolist() == TREES


@pytest.mark.parametrize("declared", [None, TREES])
def test_fewer_classes_by_set_params_are_refused(declared, tmp_path):
    model = BanditClassifier(classes=declared).fit(X, Y).set_params(classes=["ash", "élm"])
    uses = model.predict, model.sample, lambda X: model.partial_fit(X, Y)
    for use in (*uses, lambda X: model.save(tmp_path / "m")):
        with pytest.raises(ValueError, match=r"remove_classes\(\['oak'\]\)"):
            use(X)
    assert "oak" not in model.remove_classes(["oak"]).predict(X)
    assert model.set_params(classes=TREES).fit(X, Y).classes_.tolist() == TREES


def test_late_ratings_of_a_retired_class_are_left_out_and_the_others_count(tmp_path):
    BanditClassifier(random_state=0).fit(X, Y).remove_classes(["oak"]).save(tmp_path / "m")
    model, twin, weights = load(tmp_path / "m"), load(tmp_path / "m"), 1 + np.arange(30) % 2
    log = logged(Y, loss=np.arange(30) % 4 == 0, allowed=[TREES] * 30)
    with pytest.warns(UserWarning, match=r"10 row.*left out.*'oak'"):
        model.partial_fit(X, log, classes=TREES, sample_weight=weights)
    with pytest.warns(UserWarning, match="1 row"):
        model.partial_fit(X[:1], logged_pairs(["ash"], ["oak"], [1]))
    rest = logged(Y[LEFT], loss=(np.arange(30) % 4 == 0)[LEFT], allowed=[["ash", "élm"]] * 20)
    assert_allclose(model.coef_, twin.partial_fit(X[LEFT], rest, None, weights[LEFT]).coef_)
