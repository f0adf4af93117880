import copy
import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from saved_models import lattices, lists, rows, sentences
from sklearn.datasets import load_digits

from skbandit import (
    BanditClassifier,
    BanditCRF,
    BanditDecoder,
    BanditReranker,
    Candidates,
    logged,
    logged_pairs,
)
from skbandit.feedback import SimulatedChooser, SimulatedRater

TAGS = ["B-NP", "I-NP", "O"]
STRUCTURES = {
    "classifier": (lambda **kw: BanditClassifier(classes=set(rows()[1]), **kw), rows, "zero_one"),
    "crf": (lambda **kw: BanditCRF(classes=TAGS, **kw), sentences, "hamming"),
    "reranker": (BanditReranker, lists, "word_error"),
    "decoder": (BanditDecoder, lattices, "word_error"),
}
for_each_structure = pytest.mark.parametrize(
    ("make", "data", "loss"), STRUCTURES.values(), ids=STRUCTURES
)


def test_every_way_to_write_a_log_gives_the_same_records():
    expected = list(logged(["a", "b", "c"], loss=[0.25, None, 1], log_prob=np.log([0.5, 0.25, 1])))
    frame = pd.DataFrame({"shown": list("abc"), "stars": [4, None, 1], "prob": [0.5, 0.25, 1]})
    frame.index = [7, 3, 5]
    for stars in (frame.stars, frame.stars.astype("Int64"), [Decimal(4), None, Decimal(1)]):
        log = logged(frame.shown, reward=stars, reward_range=(1, 5), prob=frame.prob)
        assert list(log) == expected
    assert [r.loss for r in logged(["a", "b"], reward=np.array([True, False]))] == [0, 1]
    assert logged([["x", "y"]], reward=[[0, np.nan]], reward_range=(-1, 3))[0].loss == (0.75, None)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"loss": [0, 1.5]}, r"Row 1 of loss: a loss must lie in \[0, 1\]"),
        ({"loss": [0, [0, -1]]}, "Row 1 of loss"),
        ({"loss": [0, "0.5"]}, "Row 1 of loss: expected a number"),
        ({"reward": [0, 2.5]}, "Row 1 of reward: 2.5 is outside reward_range"),
        ({"reward": [0, 0], "reward_range": (1, 0)}, "increasing"),
        ({"loss": [0, 0], "reward_range": (1, 5)}, "describes reward"),
        ({"loss": [0, 0], "prob": [1, 0]}, "Row 1 of prob"),
        ({"loss": [0, 0], "prob": [1, 1.01]}, "Row 1 of prob"),
        ({"loss": [0, 0], "log_prob": [0, 0.5]}, "Row 1 of log_prob"),
        ({"loss": [0, 0], "log_prob": [0, -np.inf]}, "Row 1 of log_prob"),
        ({"loss": [0, 0], "weight": [1, -1]}, "Row 1 of weight"),
        ({"loss": [0]}, "loss has 1 entries, but the log has 2 rows"),
        ({"loss": 0.5}, "one entry per row"),
        ({"loss": [0, 0], "reward": [0, 0]}, "not both"),
        ({"loss": [0, 0], "prob": [1, 1], "log_prob": [0, 0]}, "not both"),
        ({}, "needs feedback"),
    ],
)
def test_bad_columns_are_refused(columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        logged(["a", "b"], **columns)


def test_a_bad_preference_is_refused():
    with pytest.raises(ValueError, match="Row 1 of preference"):
        logged_pairs([0, 0], [1, 1], [1, -1])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("structure", "field", "value", "message"),
    [
        ("classifier", "output", "fir", "label 'fir'"),
        ("classifier", "output", None, "missing label"),
        ("classifier", "loss", (0.0,), "only a tagger"),
        ("classifier", "correction", "fir", "label 'fir'"),
        ("classifier", "allowed", ["ash"], "not allowed"),
        ("crf", "output", ["O"], "5 tokens but 1 labels"),
        ("crf", "output", ["O"] * 4 + ["X"], "label 'X'"),
        ("crf", "output", "OOOOO", "a label for each token"),
        ("crf", "loss", (0.0, 1.0), "5 tokens but 2 losses"),
        ("crf", "correction", [None], "5 tokens but 1 labels"),
        ("reranker", "output", "a dog", "not among the candidates"),
        ("reranker", "index", 3, "not the index"),
        ("reranker", "index", 1, "is not the output"),
        ("decoder", "output", ["a", "dog"], "no derivation"),
        ("decoder", "index", [99], "index"),
    ],
)
def test_a_bad_row_is_named_before_any_weight_changes(method, structure, field, value, message):
    make, data, _ = STRUCTURES[structure]
    X, y = data()
    model = make(random_state=0, max_iter=1).fit(X, y)
    before, log = copy.deepcopy(model), logged(y, loss=np.zeros(len(y)))
    setattr(log[1], field, value)
    with pytest.raises(ValueError, match=f"Row 1.*{message}"):
        getattr(model, method)(X, log)
    np.testing.assert_array_equal(model.partial_fit(X, y).coef_, before.partial_fit(X, y).coef_)


def test_a_rerankers_log_must_tell_twins_apart():
    X = [Candidates(np.eye(3), items=["same", "same", "other"])]
    with pytest.raises(ValueError, match=r"Row 0.*return_index"):
        BanditReranker().partial_fit(X, logged(["same"], loss=[0]))
    model = BanditReranker().partial_fit(X, logged(["same"], loss=[0], index=[1]))
    assert model.rank(X)[0][0] == 1


@for_each_structure
def test_late_shuffled_ratings_teach_through_a_database(make, data, loss):
    X, y = data()
    model, rater = make(random_state=0), SimulatedRater(loss, skip=0.3, random_state=0)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE log (due, row, output, log_prob, loss)")
        delays = np.random.default_rng(0)
        for now in range(60):
            for row, (output, log_prob) in enumerate(zip(*model.sample(X), strict=True)):
                record = row, json.dumps(output), log_prob, rater(y[row], output)
                db.execute(
                    "INSERT INTO log VALUES (?,?,?,?,?)", (now + delays.random() * 5, *record)
                )
            due = db.execute("SELECT * FROM log WHERE cast(due AS int) = ? ORDER BY due", [now])
            if arrived := due.fetchall():
                _, at, outputs, log_prob, losses = zip(*arrived, strict=True)
                log = logged(map(json.loads, outputs), loss=losses, log_prob=log_prob)
                model.partial_fit([X[row] for row in at], log)
    assert model.score(X, y) > 0.9


@for_each_structure
def test_late_choices_teach(make, data, loss):
    X, y = data()
    model, chooser = (
        make(random_state=0),
        SimulatedChooser(loss, flip=0.1, skip=0.1, random_state=0),
    )
    for _ in range(8):
        a, b = model.sample_pairs([*X] * 4)
        assert all(np.any(first != second) for first, second in zip(a, b, strict=True))
        log = logged_pairs(a, b, list(map(chooser, y * 4, a, b)))
        model.partial_fit([*X] * 4, log)
    assert model.score(X, y) > 0.9
    assert model.score([*X] * 4, log) > 0.6
    assert make(random_state=0).fit([*X] * 4, log).score([*X] * 4, log) > 0.6


def test_ties_draw_scores_together():
    X = np.ones((1000, 1))

    def lead(n_ties):
        choices = np.random.default_rng(0).permutation([1] * 100 + [0.5] * n_ties)
        log = logged_pairs([0] * len(choices), [1] * len(choices), choices)
        model = BanditClassifier(classes=[0, 1], random_state=0)
        return -model.partial_fit(X[: len(log)], log).decision_function(X[:1])[0]

    assert 0 < lead(900) < lead(0)


@for_each_structure
def test_corrections_alone_are_supervision(make, data, loss):
    X, y = data()
    model = make(random_state=0)
    for _ in range(10):
        model.partial_fit(X, logged(model.sample(X)[0], correction=y))
    assert model.score(X, y) > 0.95


def test_a_partial_correction_or_mark_teaches_its_own_token():
    X = [[{"first": 1}, {"second": 1}]]
    for feedback in ({"correction": [["a", None]]}, {"loss": [[1, None]]}):
        # Replays would read the unmarked token by what this rating has taught of such tokens.
        model = BanditCRF(classes=["a", "b"], memory_size=0, fit_intercept=False)
        model.partial_fit(X, logged([["b", "b"]], prob=[0.25], **feedback))
        assert model.coef_[0, 0] > 0 > model.coef_[1, 0]
        np.testing.assert_allclose(model.coef_[:, 1], 0, atol=1e-12)


@for_each_structure
def test_unanswered_rows_change_nothing(make, data, loss):
    X, y = data()
    model = make(random_state=0, max_iter=1).fit(X, y)
    before = model.coef_
    model.partial_fit(X, logged(y, loss=np.full(len(y), np.nan)))
    model.partial_fit(X, logged_pairs(*model.sample_pairs(X), [None] * len(y)))
    np.testing.assert_array_equal(model.coef_, before)


def test_a_rating_counts_the_same_however_unlikely_its_output_was():
    def step(prob):
        model = BanditClassifier(classes=[0, 1], random_state=0)
        return model.partial_fit([[1.0]], logged([0], loss=[0], prob=[prob])).predict_proba([[1.0]])

    assert step(1e-30)[0, 0] == step(0.5)[0, 0] > 0.5


def test_a_deterministic_systems_log_teaches():
    X, y = load_digits(return_X_y=True)
    shown = BanditClassifier(max_rounds=1500, random_state=0).fit(X, y).predict(X)
    model = BanditClassifier(random_state=0).fit(X, logged(shown, loss=shown != y))
    assert model.score(X, y) > np.mean(shown == y) - 0.03


def serving_log(n_rows):
    random = np.random.default_rng(0)
    X, shown = random.normal(size=(n_rows, 3)), random.choice(["a", "b"], n_rows)
    loss = [None if row % 7 == 0 else random.random() for row in range(n_rows)]
    log = logged(shown, loss=loss, prob=random.uniform(0.1, 1, n_rows))
    log[10].weight, log[11].correction, log[12].allowed = 3.0, "a", [log[12].output]
    return X, log


@pytest.mark.parametrize("named", [False, True])
def test_a_log_teaches_the_same_a_row_at_a_time(named):
    X, log = serving_log(40)
    X = [{f"{k}-{row // 9}": v for k, v in enumerate(x)} for row, x in enumerate(X)] if named else X
    whole, single = (BanditClassifier(classes=["a", "b"], random_state=0) for _ in range(2))
    whole.partial_fit(X[:30], log[:30]).set_params(learning_rate=0.5).partial_fit(X[30:], log[30:])
    for row in range(40):
        if row == 30:
            single.set_params(learning_rate=0.5)
        single.partial_fit(X[row : row + 1], log[row : row + 1])
    np.testing.assert_array_equal(single.coef_, whole.coef_)


def test_bad_rows_are_refused_in_the_middle_of_serving():
    X, log = serving_log(20)
    model = BanditClassifier(classes=["a", "b"]).partial_fit(X, log).partial_fit(X, log)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.partial_fit(X[:2], log[:1])
    with pytest.raises(ValueError, match="Row 0 has the label 'c'"):
        model.partial_fit(X[:1], logged(["c"], loss=[0]))
    with pytest.raises(ValueError, match="Row 0: feature 0 is NaN"):
        model.partial_fit(np.full((1, 3), np.nan), log[:1])
    assert model.n_rounds_ == 40
