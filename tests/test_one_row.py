"""The short cuts of a serving loop change no result and skip no check."""

import copy
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from toys import graded_lists, label_sets, points, sentences

from skbandit import (
    BanditClassifier,
    BanditCRF,
    BanditMultiLabelClassifier,
    BanditReranker,
    BanditSlateRanker,
)


def new_words(n):
    """Each row has a word of its own, so the tables keep moving."""
    return [{f"word{row}": 1, f"kind{row % 3}": 1} for row in range(n)], np.arange(n) % 3


def new_candidates(n):
    """Here the policy's doubts lie in arrays that move."""
    X = [[{f"word{row}": 1, "good": 1}, {f"word{row + 1}": 1}] for row in range(n)]
    return X, [[0.2, 0.7]] * n


STREAMS = [
    (BanditClassifier(classes=range(3)), new_words),
    (BanditCRF(classes=["B-NP", "I-NP", "O"], constraints="bio"), sentences),
    (BanditMultiLabelClassifier(), label_sets),
    (BanditReranker(), new_candidates),
    (BanditSlateRanker(slate_size=2), graded_lists),
]


@pytest.mark.parametrize(("model", "make"), STREAMS, ids=lambda x: type(x).__name__)
def test_a_model_that_has_sampled_draws_as_its_fresh_copy_does(model, make):
    X, y = make(60)
    model = copy.deepcopy(model).set_params(random_state=0)
    for row in range(0, 60, 3):
        model.partial_fit(X[row : row + 3], y[row : row + 3])
        for rows in X[row : row + 1], X[:5]:
            shown, log_prob = model.sample(rows, random_state=row)
            expected = copy.deepcopy(model).sample(rows, random_state=row)
            assert list(map(str, shown)) == list(map(str, expected[0]))
            assert_array_equal(log_prob, expected[1])


def test_threads_draw_as_one_does():
    X, y = sentences(200)
    model = BanditCRF(max_iter=1, random_state=0).fit(X, y)

    def draw(seed):
        return model.sample(X[seed:], random_state=seed)[1].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draw, range(40))) == list(map(draw, range(40)))


def test_sampling_lets_go_of_its_input():
    X, y = points()
    model, request = BanditClassifier(random_state=0).partial_fit(X, y), X[:1].copy()
    seen = weakref.ref(request)
    model.sample(request)
    del request
    assert seen() is None


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_a_list_of_rows_is_read_as_a_matrix(kind):
    X, y = points()
    model = BanditClassifier(random_state=0).partial_fit(X, y)
    assert_array_equal(model.predict_proba([kind(X[0])]), model.predict_proba(X[:1]))
    for rows, message in [
        ([X[0, :4]], "has 4 features"),
        ([X[0], X[0, :4]], "inhomogeneous"),
        ([[*X[0, :4], None]], "is NaN"),
        ([list("abcde")], "string"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.sample(list(map(kind, rows)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_one_row_is_checked(frame):
    model = BanditClassifier(random_state=0)
    model.partial_fit(frame({"a": [0.5, 2.0], "b": [3, 1]}), ["x", "y"])
    expected = model.coef_[1] - model.coef_[0], model.intercept_[1] - model.intercept_[0]
    found = model.decision_function(frame({"a": [0.5], "b": [3]}))
    assert found == pytest.approx(expected[0] @ [0.5, 3] + expected[1])
    for columns, message in [
        ({"b": [3], "a": [0.5]}, "same order"),
        ({"a": [0.5], "c": [3]}, "unseen"),
        ({"a": [0.5], "b": np.array(["2020-01-01"], "M8[ms]")}, "dates"),
        ({"a": [np.nan], "b": [3]}, "is NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.sample(frame(columns))
