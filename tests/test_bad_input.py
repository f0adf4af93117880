"""Bad input gets an error that names the row and the cause, and the model loses nothing."""

import numpy as np
import pytest
from scipy import sparse
from toys import BANDITS, TAGS, assert_same_weights, sentences

from skbandit import (
    BanditClassifier,
    BanditCRF,
    BanditReranker,
    Candidates,
    Hypergraph,
    as_keys,
    logged,
)
from skbandit.tasks import memory

every_bandit = pytest.mark.parametrize("name", BANDITS)
ROW, TOKEN, LIST = [0.0] * 5, {"word": "new"}, np.ones((2, 4))


def nested_in_itself():
    features = {}
    features["again"] = features
    return features


def corrupted(**arrays):
    matrix = sparse.csr_array(np.ones((2, 5)))
    for name, values in arrays.items():
        getattr(matrix, name)[: len(values)] = values
    return matrix


# The estimator, a bad batch of two rows, and the message.
BAD_X = [
    ("classifier", np.array([ROW, [0, 0, np.nan, 0, 0]]), "Row 1: feature 2 is NaN"),
    ("classifier", [ROW, [np.inf, 0, 0, 0, 0]], "Row 1: feature 0 is infinite"),
    ("classifier", sparse.csr_array([ROW, [0, -np.inf, 0, 0, 0]]), "Row 1: feature 1 is infinite"),
    ("classifier", np.array([ROW, [1e200] * 5]), "Row 1: feature 0 is above 1e100"),
    ("classifier", np.ones((2, 4)), "X has 4 features, but BanditClassifier is expecting 5"),
    ("classifier", np.ones(2), "Expected 2D array"),
    ("classifier", np.ones((2, 5), dtype=complex), "Complex data"),
    ("classifier", [{}, {"a": 1}], "Row 1 has named features, but the model has 5 unnamed"),
    ("classifier", corrupted(indices=[0, 99]), "has column 99 of 5"),
    ("classifier", corrupted(indices=[-7]), "has column -7 of 5"),
    ("classifier", corrupted(indptr=[0, 99]), "row offsets"),
    ("crf", [[TOKEN], [{"length": np.nan}]], "Row 1, token 0: the feature 'length' is NaN"),
    ("crf", [[TOKEN], [{"unseen": np.inf}]], "Row 1, token 0: .* is infinite"),
    ("crf", [[TOKEN], [{"length": None}]], "Row 1, token 0: the feature 'length' is NaN or None"),
    ("crf", [[TOKEN], [{"word": 1j}]], "Row 1, token 0: the feature 'word' must be a number"),
    ("crf", [[TOKEN], [{"word": 10**400}]], "Row 1, token 0: int too large"),
    ("crf", [[TOKEN], [{3: 1.0}]], "Row 1, token 0: a feature's name must be a string"),
    ("crf", [[TOKEN], [{"word": "\ud800"}]], "Row 1, token 0: .*surrogates"),
    ("crf", [[TOKEN], [nested_in_itself()]], "Row 1, token 0: features are nested"),
    ("crf", [[TOKEN], ["word"]], "Row 1, token 0: expected a dict or a list of feature names"),
    ("crf", [[TOKEN], TOKEN], "Row 1 of X must itself be a sequence of feature rows"),
    ("crf", [[TOKEN], None], "Row 1 of X must itself be a sequence of feature rows"),
    ("crf", [[TOKEN], "a sentence"], "Row 1 of X must itself be a sequence of feature rows"),
    ("crf", [[TOKEN], np.ones((1, 3))], "Row 1 is a matrix, but the model has named features"),
    ("crf", np.ones((2, 1)), "Row 0 of X must itself be a sequence of feature rows"),
    ("crf", sparse.csr_array(np.ones((2, 1))), "X must be a list .* Got a single csr_array"),
    ("reranker", [LIST, []], "Row 1 is an empty list of candidates"),
    ("reranker", [LIST, LIST[:0]], "Row 1 is an empty list of candidates"),
    ("reranker", [LIST, LIST * np.nan], "Row 1, candidate 0: feature 0 is NaN"),
    ("reranker", [LIST, np.ones((2, 3))], "Row 1 has 3 features, but the model expects 4"),
    ("reranker", [LIST, [[1, 2, 3, 4], [1]]], "Row 1 has feature rows of different lengths"),
    ("reranker", [LIST, LIST.astype(complex)], "Row 1 must hold real numbers"),
    ("reranker", [LIST, Candidates(LIST, ["one"])], "Row 1 has features for 2 candidates but 1"),
    ("reranker", [LIST, Candidates(LIST, 7)], "Row 1: .*items must be a list"),
    ("reranker", [LIST, Candidates(LIST, "ab")], "Row 1: .*items must be a list"),
    ("reranker", [LIST, Candidates(LIST, context={"a": 1j})], "Row 1, crossed with its context"),
    ("reranker", [LIST, Candidates(LIST, feature_names=["a"])], "Row 1 needs a matrix with one"),
    ("reranker", [LIST, Candidates(LIST, feature_names="abcd")], "Row 1: feature_names must be"),
    ("reranker", Candidates(LIST), "X must be a list .* Got a single Candidates"),
]
GOOD_X = {"classifier": [ROW, ROW], "crf": [[TOKEN], [TOKEN]], "reranker": [LIST, LIST]}
GOOD_Y = {"classifier": ["red", "red"], "crf": [["O"], ["O"]], "reranker": [[0, 1], [0, 1]]}
BAD_Y = [
    ("classifier", ["red", "pink"], "Row 1 has the label 'pink', which is not among"),
    ("classifier", ["red", None], "Row 1 has a missing label, None"),
    ("classifier", ["red", ["red"]], "Row 1: .* no label"),
    ("classifier", ["red"], "inconsistent numbers of samples: 2 and 1"),
    ("classifier", "ab", "y must have one entry for each row"),
    ("classifier", {"red", "blue"}, "y must have one entry for each row"),
    ("classifier", ["red", as_keys([7])[0]], "y starts with answers, but row 1 has keys"),
    ("classifier", as_keys([1, 2]), "y holds keys, so feedback_fn or preference_fn must be"),
    ("classifier", None, "requires y to be passed"),
    ("classifier", logged(["red", "pink"], loss=[0, 0]), "Row 1 has the label 'pink'"),
    ("crf", [["O"], ["O", "O"]], "Row 1 has 1 tokens but 2 labels"),
    ("crf", [["O"], "O"], "Row 1 of y must be a list with a label for each token"),
    ("crf", [["O"], ["X"]], "Row 1 has the label 'X'"),
    ("reranker", [[0, 1], [0, 1, 1]], "Row 1 has 2 candidates but 3 losses"),
    ("reranker", [[0, 1], [0, 1.5]], r"Row 1, candidate 1: a loss must lie in \[0, 1\], got 1.5"),
    ("reranker", [[0, 1], [np.nan, 1]], "Row 1, candidate 0: a loss must lie in"),
    ("reranker", [0, 2], "Row 1: 2 is not the index of one of its 2 candidates"),
    ("reranker", [0, 0.5], "Row 1: 0.5 is not the index"),
    ("reranker", ["a b", "a b"], "Row 0: 'bleu' needs the texts"),
]


def learning(name):
    estimator, make_data, _, _ = BANDITS[name]
    return estimator(random_state=0).partial_fit(*make_data(12))


def assert_refused(name, message, X, y, **arguments):
    model, untouched = learning(name), learning(name)
    with pytest.raises((ValueError, TypeError), match=message):
        model.partial_fit(X, y, **arguments)
    more = BANDITS[name][1](12, seed=1)
    assert_same_weights(model.partial_fit(*more), untouched.partial_fit(*more))
    assert model.n_rounds_ == 24


@pytest.mark.parametrize(("name", "X", "message"), BAD_X, ids=[case[2] for case in BAD_X])
def test_bad_features(name, X, message):
    assert_refused(name, message, X, GOOD_Y[name])
    for method in ("predict", "sample"):
        with pytest.raises((ValueError, TypeError), match=message):
            getattr(learning(name), method)(X)


@pytest.mark.parametrize(("name", "y", "message"), BAD_Y, ids=[case[2] for case in BAD_Y])
def test_bad_answers(name, y, message):
    assert_refused(name, message, GOOD_X[name], y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "Row 1: sample_weight must be finite and at least 0"),
        ([1, np.nan], "Row 1: sample_weight must be finite"),
        ([1], r"shape \(1,\), but there are 2 rows"),
    ],
)
def test_bad_sample_weights(weights, message):
    assert_refused("crf", message, GOOD_X["crf"], GOOD_Y["crf"], sample_weight=weights)


@pytest.mark.parametrize("arrays", [{"indices": [99]}, {"indices": [-1]}, {"indptr": [0, 99]}])
def test_a_corrupt_sparse_sequence(arrays):
    with pytest.raises(ValueError, match=r"Row 0: .*sparse matrix"):
        BanditCRF().fit([corrupted(**arrays)], [["a", "b"]])


@pytest.mark.parametrize("layout", ["csc", "bsr", "coo"])
@pytest.mark.parametrize("index", [-1, 10**8])
def test_a_corrupt_matrix_that_scipy_would_convert(layout, index):
    matrix = sparse.csr_array(np.eye(2)).asformat(layout)
    (matrix.row if layout == "coo" else matrix.indices)[0] = index
    for use in (
        lambda: BanditClassifier().fit(matrix, ["a", "b"]),
        lambda: BanditCRF().fit([matrix], [["a", "b"]]),
        lambda: BanditReranker().fit([matrix], [0]),
        lambda: Hypergraph.from_arrays([1, 1], [0, 0], matrix),
    ):
        with pytest.raises(ValueError, match="sparse matrix is corrupt"):
            use()


def test_a_judge_that_overwrites_the_matrix_has_no_effect():
    def fit(overwrites):
        def judge(answer, output):
            if overwrites:
                X.indices[:], X.data[:] = 10**8, np.nan
            return float(answer != output)

        X = sparse.csr_array(np.eye(3))
        return BanditClassifier(random_state=0).fit(X, [0, 1, 2], feedback_fn=judge).coef_

    assert fit(False).any() and (fit(True) == fit(False)).all()


def test_rows_keep_their_numbers_in_a_long_batch():
    X = [[TOKEN]] * 1700 + [[TOKEN, {"length": np.nan}]]
    with pytest.raises(ValueError, match="Row 1700, token 1"):
        learning("crf").set_params(n_jobs=2).predict(X)
    with pytest.raises(ValueError, match="Row 1700 is an empty list"):
        learning("reranker").predict([LIST] * 1700 + [[]])


@pytest.mark.parametrize("loss", [np.nan, -1, 2.5, np.inf, "0.5", [0.5, 0.5], 1j], ids=repr)
@every_bandit
def test_a_bad_loss_from_a_callable_names_its_row(name, loss):
    answers = iter([0.5, loss])
    model = learning(name)
    with pytest.raises((ValueError, TypeError), match="feedback_fn, for row 1"):
        model.partial_fit(GOOD_X[name], feedback_fn=lambda x, output: next(answers))
    assert model.n_rounds_ == 13


@pytest.mark.parametrize("choice", [np.nan, -1, 2, "a"], ids=repr)
def test_a_bad_preference_names_its_row(choice):
    with pytest.raises((ValueError, TypeError), match="preference_fn, for row 0"):
        learning("crf").partial_fit([[TOKEN]], preference_fn=lambda x, a, b: choice)


@every_bandit
def test_a_refused_fit_leaves_the_fitted_model(name):
    model = learning(name)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(GOOD_X[name], GOOD_Y[name][:1])
    assert_same_weights(model, learning(name))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objective": "hinge"}, "objective must be 'auto', 'expected_loss'"),
        ({"feedback_fn": "bleu"}, "feedback_fn must be 'auto', 'hamming', 'chunk_f1'"),
        ({"loss_model": "bleu"}, "loss_model must be"),
        ({"feedback_fn": max, "preference_fn": max}, "not both"),
        ({"preference_fn": max, "objective": "cross_entropy"}, "needs losses"),
        ({"learning_rate": 0}, "learning_rate must be"),
        ({"learning_rate": np.nan}, "learning_rate must be"),
        ({"objective": "pairwise", "learning_rate": 1.0, "alpha": 1.0}, "must be below 1"),
        ({"momentum": 1.0}, r"momentum must be a number in \[0, 1\)"),
        ({"temperature": 0}, "temperature must be"),
        ({"clip": 2}, "clip must be"),
        ({"clip": np.ones(2)}, "clip must be"),
        ({"max_rounds": 1e3}, "max_rounds must be None or an integer"),
        ({"random_state": -1}, "random_state must be"),
        ({"order": 3}, "order must be an integer from 1 to 2"),
        ({"pair_features": True}, "pair_features needs order=2"),
        ({"constraints": [("O", "X")]}, "constraints names 'X'"),
        ({"constraints": ["O"]}, "constraints must be 'bio' or pairs"),
        ({"classes": "BIO"}, "classes must be None or a list"),
        ({"classes": ["O", 1]}, "hashable and of one kind"),
        ({"classes": ["O"]}, "Row 0 has the label 'B-NP'"),
    ],
    ids=str,
)
def test_bad_parameters(settings, message):
    model = BanditCRF(**settings)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*sentences(4))
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize(
    "change", [{"order": 2}, {"n_features": 8}, {"constraints": "bio"}, {"classes": ["X"]}], ids=str
)
def test_the_layout_cannot_change_in_mid_stream(change):
    with pytest.raises(ValueError, match=r"call (fit again|add_classes)"):
        learning("crf").set_params(**change).partial_fit(*sentences(4))


def test_answers_that_break_the_constraints_draw_a_warning():
    with pytest.warns(UserWarning, match="Row 1: the answer breaks the constraints.*IOB2"):
        BanditCRF(constraints="bio", classes=TAGS).fit([[TOKEN]] * 2, [["O"], ["I-NP"]])


def test_labels_must_come_from_somewhere():
    with pytest.raises(ValueError, match="declare them with classes"):
        BanditClassifier().sample([ROW])
    with pytest.raises(ValueError, match="Unknown label type"):
        BanditClassifier().fit([ROW, ROW], [0.25, 0.5])


@pytest.mark.parametrize("settings", [{}, {"momentum": 0.9}, {"average": True}], ids=str)
@every_bandit
def test_diverging_weights_raise_an_error_that_names_the_rate(name, settings):
    estimator, make_data, _, _ = BANDITS[name]
    X, y = make_data()
    for rate in (1e20, 1e300):
        model = estimator(objective="expected_loss", optimizer="sgd", random_state=0, **settings)
        model.set_params(learning_rate=rate)
        with pytest.raises(ValueError, match="diverge at learning_rate=1e"):
            model.fit(X, y)
        assert np.isfinite(model.coef_).all()
        assert np.isfinite(model.sample(X)[1]).all()


def test_scores_that_overflow_are_refused():
    model = BanditReranker(init=[1e300] * 4, max_rounds=0).fit([LIST])
    with pytest.raises(ValueError, match="scores of row 0 overflow"):
        model.predict_proba([1e90 * LIST])


@pytest.mark.parametrize("temperature", [1e-300, 1e300])
@every_bandit
def test_extreme_temperatures_never_give_nan(name, temperature):
    estimator, make_data, _, _ = BANDITS[name]
    X, y = make_data(12)
    model = estimator(temperature=temperature, random_state=0).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert np.isfinite(model.sample(X)[1]).all()


@pytest.mark.parametrize(
    ("model", "data", "advice"),
    [
        (BanditCRF(classes=range(20_000), order=2), ([[TOKEN]], [[0]]), "Use order=1"),
        (BanditCRF(classes=range(1000), n_features=2**30), ([[TOKEN]], [[0]]), "n_features"),
        (BanditClassifier(classes=range(1000)), (sparse.csr_array((1, 2**30)), [0]), "fewer"),
    ],
)
def test_a_model_too_large_for_the_machine_is_refused(model, data, advice):
    with pytest.raises(MemoryError, match=f"GiB of memory.*{advice}"):
        model.fit(*data)


def test_a_vocabulary_that_outgrows_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 50_000)
    many = [[[f"word {k}" for k in range(1000)]]]
    assert_refused("crf", "GiB of memory", many, [["O"]])
