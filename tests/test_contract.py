"""What every estimator promises. scikit-learn's own checks skip those with ragged input."""

import copy
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from toys import (
    COLOURS,
    TAGS,
    as_lists,
    assert_same_weights,
    graded_lists,
    label_sets,
    lattices,
    lists,
    points,
    sentences,
    translations,
)

import skbandit as sb

# An estimator, and what makes its data.
TABLE = {
    "BanditClassifier": (sb.BanditClassifier(classes=COLOURS, max_iter=30), points),
    "BanditCRF": (sb.BanditCRF(classes=TAGS, max_iter=30), sentences),
    "BanditCRF, as in the paper": (
        sb.BanditCRF(
            classes=TAGS,
            feedback_fn="chunk_f1",
            objective="cross_entropy",
            order=2,
            pair_features=True,
            constraints="bio",
            optimizer="sgd",
            learning_rate=0.05,
            clip=0.5,
            max_iter=30,
            momentum=0.3,
            alpha=0.01,
            temperature=1.5,
            epoch_size=25,
        ),
        sentences,
    ),
    "BanditReranker": (sb.BanditReranker(max_iter=30), lists),
    "BanditReranker, texts": (sb.BanditReranker(max_iter=30), translations),
    "BanditSlateRanker": (sb.BanditSlateRanker(slate_size=4, max_iter=30), graded_lists),
    "BanditMultiLabelClassifier": (sb.BanditMultiLabelClassifier(max_iter=30), label_sets),
    "StructuredLikelihood, sets": (sb.StructuredLikelihood(structure="multilabel"), label_sets),
    "StructuredSVM, sets": (sb.StructuredSVM(structure="multilabel"), label_sets),
    "StructuredMIRA, sets": (sb.StructuredMIRA(structure="multilabel"), label_sets),
    "BanditDecoder": (sb.BanditDecoder(feedback_fn="word_error", max_iter=60), lattices),
    "StructuredLikelihood, classes": (sb.StructuredLikelihood(classes=COLOURS), points),
    "StructuredLikelihood, chains": (sb.StructuredLikelihood(classes=TAGS), sentences),
    "StructuredSVM, chains": (sb.StructuredSVM(classes=TAGS), sentences),
    "StructuredSVM, lists": (sb.StructuredSVM(), lists),
    "StructuredPerceptron, classes": (sb.StructuredPerceptron(classes=COLOURS), points),
    "StructuredPerceptron, lattices": (sb.StructuredPerceptron(loss="word_error"), lattices),
    "StructuredMIRA, chains": (sb.StructuredMIRA(classes=TAGS), sentences),
    "StructuredMIRA, texts": (sb.StructuredMIRA(), translations),
    "StructuredBoosting, lists": (sb.StructuredBoosting(max_iter=5), lists),
    "MERT, texts": (sb.MERT(), translations),
    "Banditron": (sb.Banditron(classes=COLOURS, max_iter=30), points),
}
STREAMING = [name for name, (model, _) in TABLE.items() if hasattr(model, "partial_fit")]
streaming = pytest.mark.parametrize("case", STREAMING, indirect=True)
LINEAR = [name for name in TABLE if "Boosting" not in name]
linear = pytest.mark.parametrize("case", LINEAR, indirect=True)


class Case:
    def __init__(self, prototype, make_data):
        self.prototype = clone(prototype).set_params(random_state=0)
        (self.X, self.y), (self.X_new, self.y_new) = make_data(36), make_data(18, seed=1)
        self.fitted = self.new().fit(self.X, self.y)
        self.predictions = as_lists(self.fitted.predict(self.X_new))

    def new(self, **settings):
        return clone(self.prototype).set_params(**settings)

    def assert_as_fitted(self, model):
        assert as_lists(model.predict(self.X_new)) == self.predictions
        assert model.score(self.X_new, self.y_new) == self.fitted.score(self.X_new, self.y_new)


@pytest.fixture(scope="module", params=TABLE)
def case(request):
    return Case(*TABLE[request.param])


def assert_same_model(first, second, X):
    if isinstance(first, sb.StructuredBoosting):
        assert joblib.hash(first.decision_function(X)) == joblib.hash(second.decision_function(X))
    else:
        assert_same_weights(first, second)


def test_the_table_has_every_estimator():
    exported = [getattr(sb, name) for name in sb.__all__]
    estimators = {x for x in exported if inspect.isclass(x) and issubclass(x, BaseEstimator)}
    listed = {type(model) for model, _ in TABLE.values()}
    assert estimators - listed == {sb.PerRow, sb.ShardedTrainer, sb.StreamingPipeline}


def test_it_learns(case):
    assert case.fitted.score(case.X_new, case.y_new) > 0.8


def test_parameters_are_only_stored(case):
    model = case.new()
    assert repr(model).startswith(type(model).__name__)
    assert vars(model).keys() == model.get_params(deep=False).keys()
    markers = {name: object() for name in model.get_params(deep=False)}
    assert type(model)(**markers).get_params(deep=False) == markers
    assert model.set_params(**markers).get_params(deep=False) == markers


def test_every_parameter_is_documented(case):
    headings = [line.partition(" : ")[0] for line in inspect.getdoc(case.new()).splitlines()]
    documented = {name.strip() for heading in headings for name in heading.split(",")}
    assert case.prototype.get_params(deep=False).keys() <= documented


def test_nothing_is_predicted_before_fitting(case):
    for model in (case.new(), clone(case.fitted)):
        with pytest.raises(NotFittedError):
            model.predict(case.X)
        with pytest.raises(NotFittedError):
            model.score(case.X, case.y)
        assert not hasattr(model, "coef_")


def test_fitting_needs_rows_and_as_many_answers(case):
    with pytest.raises(ValueError, match=r"empty|0 sample"):
        case.new().fit(case.X[:0], case.y[:0])
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        case.new().fit(case.X, case.y[1:])


def test_fit_changes_neither_parameters_nor_input(case):
    model, X, y = case.new(), copy.deepcopy(case.X), copy.deepcopy(case.y)
    before = joblib.hash((model.get_params(), X, y))
    assert model.fit(X, y) is model
    model.score(X, y)
    assert joblib.hash((model.get_params(), X, y)) == before


def test_a_second_fit_starts_afresh_and_the_seed_decides_all(case):
    model = case.new().fit(case.X_new, case.y_new).fit(case.X, case.y)
    assert_same_model(model, case.fitted, case.X)


def test_global_random_numbers_are_left_alone(case):
    before = joblib.hash(np.random.get_state())  # noqa: NPY002
    case.new().fit(case.X, case.y).predict(case.X)
    assert joblib.hash(np.random.get_state()) == before  # noqa: NPY002


def test_pickle_and_memory_mapping(case, tmp_path):
    joblib.dump(case.fitted, tmp_path / "model")
    for twin in (pickle.loads(pickle.dumps(case.fitted)), joblib.load(tmp_path / "model", "r")):
        assert_same_model(twin, case.fitted, case.X)
        case.assert_as_fitted(twin)


def test_rows_are_predicted_apart_in_any_order(case):
    apart = [as_lists(case.fitted.predict(case.X_new[k : k + 1]))[0] for k in range(18)]
    assert apart == case.predictions
    assert as_lists(case.fitted.predict(case.X_new[::-1])) == case.predictions[::-1]


def test_threads_predict_alike(case):
    X = np.tile(case.X_new, (20, 1)) if isinstance(case.X, np.ndarray) else case.X_new * 20
    threaded = copy.deepcopy(case.fitted).set_params(n_jobs=2)
    with ThreadPoolExecutor(3) as pool:
        for predictions in pool.map(threaded.predict, [X] * 4):
            assert as_lists(predictions) == case.predictions * 20


def test_score_takes_weights(case):
    weights = np.arange(18) % 3
    rows = np.repeat(np.arange(18), weights)
    model = case.new().fit(case.X[:6], case.y[:6])
    repeated = model.score([case.X_new[k] for k in rows], [case.y_new[k] for k in rows])
    assert model.score(case.X_new, case.y_new, sample_weight=weights) == pytest.approx(repeated)


def test_tiny_sample_weights_leave_the_model_finite(case):
    model = case.new().fit(case.X, case.y, sample_weight=np.resize([0, 1e-300, 1, 1], 36))
    assert np.isfinite(getattr(model, "coef_", 0)).all()
    assert 0 <= model.score(case.X, case.y) <= 1


def test_in_a_pipeline(case):
    case.assert_as_fitted(make_pipeline(FunctionTransformer(), case.new()).fit(case.X, case.y))


def test_frozen(case):
    case.assert_as_fitted(clone(FrozenEstimator(case.fitted)).fit(case.X_new, case.y_new))


def test_cross_validation_in_other_processes(case):
    search = GridSearchCV(case.new(), {"random_state": [0, 1]}, cv=2, n_jobs=2, error_score="raise")
    search.fit(case.X, case.y)
    scores = cross_val_score(case.new(), case.X, case.y, cv=2, error_score="raise")
    assert search.cv_results_["mean_test_score"][0] == scores.mean()
    assert len(search.predict(case.X_new)) == 18


def test_cross_val_predict_joins_ragged_outputs(case):
    rows = np.arange(36)
    folds = [(rows[rows % 2 != k], rows[rows % 2 == k]) for k in (0, 1)]
    joined = cross_val_predict(case.new(), case.X, case.y, cv=folds)
    expected = case.new().fit(case.X[::2], case.y[::2]).predict(case.X[1::2])
    assert joined[1::2].tolist() == as_lists(expected)


@linear
def test_sharded(case):
    trainer = sb.ShardedTrainer(case.new(), n_shards=2).fit(case.X, case.y)
    assert trainer.score(case.X_new, case.y_new) > 0.7
    in_processes = clone(trainer).set_params(n_jobs=2).fit(case.X, case.y)
    assert_same_weights(trainer, pickle.loads(pickle.dumps(in_processes)))


@streaming
def test_a_stream_is_independent_of_batches_pickling_and_reading(case):
    rows = np.resize(np.arange(36), 100)
    X, y = [case.X[k] for k in rows], [case.y[k] for k in rows]
    whole, pieces = case.new().partial_fit(X, y), case.new()
    for start, stop in pairwise([0, 1, 2, 9, 10, 47, 100]):
        assert pieces.partial_fit(X[start:stop], y[start:stop]) is pieces
        pieces.predict(case.X_new), pieces.coef_
        if stop % 2:
            pieces = pickle.loads(pickle.dumps(pieces))
    assert_same_weights(whole, pieces)


@streaming
def test_partial_fit_goes_on_from_fit(case):
    model = copy.deepcopy(case.fitted).partial_fit(case.X[:3], case.y[:3])
    assert model.score(case.X_new, case.y_new) > 0.8
    case.assert_as_fitted(case.fitted)
