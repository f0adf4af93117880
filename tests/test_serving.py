"""Serve now, learn later: ``sample``, ``sample_pairs``, masks and new classes."""

import copy
import multiprocessing
import os
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toys import BANDITS, COLOURS, MOMENTUM, TAGS, as_lists, assert_same_weights, points, sentences

from skbandit import BanditClassifier, BanditCRF, BanditReranker, Candidates, logged, logged_pairs

every_bandit = pytest.mark.parametrize("name", BANDITS)
CLASSES = {"classifier": {"classes": COLOURS}, "crf": {"classes": TAGS}, "reranker": {}}
ROWS = np.zeros((64, 1))


def fresh(**settings):
    return BanditClassifier(classes=range(10), random_state=0, **settings)


@pytest.mark.parametrize("explore", [1, 0.5])
@every_bandit
def test_a_loop_of_sampling_and_late_ratings_learns(name, explore):
    estimator, make_data, _, loss = BANDITS[name]
    (X, y), waiting = make_data(), []
    model = estimator(random_state=0, **CLASSES[name])
    for _ in range(40):
        outputs, log_prob = model.sample(X, explore=explore)
        waiting.append(logged(outputs, loss=map(loss, y, outputs), log_prob=log_prob))
        if len(waiting) > 1:
            model.partial_fit(X, waiting.pop(0))
    assert model.score(X, y) > 0.8


@every_bandit
def test_a_loop_of_pairs_and_choices_learns(name):
    estimator, make_data, _, loss = BANDITS[name]
    X, y = make_data()
    model = estimator(random_state=0, **CLASSES[name])
    for _ in range(15):
        a, b = model.sample_pairs(X)
        assert all(first != second for first, second in zip(a, b, strict=True))
        leads = np.subtract([*map(loss, y, b)], [*map(loss, y, a)])
        model.partial_fit(X, logged_pairs(a, b, (1 + np.sign(leads)) / 2))
    assert model.score(X, y) > 0.8


def test_pairs_come_on_random_sides_and_look_different():
    X = [Candidates([[9.0], [8.9], [0.0]], items=["same", "same", "other"])] * 400
    model = BanditReranker(init=[5.0], random_state=0)
    a, b, index_a, _ = model.sample_pairs(X, return_index=True)
    assert {*zip(a, b, strict=True)} == {("same", "other"), ("other", "same")}
    assert 150 < a.count("same") < 250
    assert a == [X[0].items[k] for k in index_a]


def test_the_index_says_which_of_two_alike_candidates_was_shown():
    X = [Candidates(np.eye(2), items=["same", "same"])]
    model = BanditReranker(objective="expected_loss", optimizer="sgd", random_state=0)
    outputs, _, index = model.sample(X, return_index=True)
    with pytest.raises(ValueError, match=r"Row 0: the candidates \[0, 1\] all look like"):
        model.partial_fit(X, logged(outputs, loss=[1]))
    model.partial_fit(X, logged(outputs, loss=[1], index=index))
    assert model.coef_.argmin() == index[0]


def test_probabilities_stay_proper_and_favour_the_best():
    model, X = BanditClassifier(classes=["a", "b"]), [[1.0]]
    assert model.sample(X)[1] == pytest.approx(np.log(0.5))
    for output, loss in [("a", 0.8), ("b", 0.7), ("a", 1.0)]:
        p = model.partial_fit(X, logged([output], loss=[loss], prob=[0.5])).predict_proba(X)[0]
        assert (p >= 0).all() and p.sum() == pytest.approx(1)
        assert model.predict(X)[0] == model.classes_[int(model.decision_function(X)[0] > 0)]
        assert model.predict(X)[0] == model.classes_[p.argmax()]


def test_without_exploring_sample_is_predict():
    X, y = sentences()
    model = BanditCRF(max_iter=1, random_state=0).fit(X, y)
    outputs, log_prob = model.sample(X, explore=0)
    assert outputs == model.predict(X)
    assert not log_prob.any()


@pytest.mark.parametrize("explore", [-0.1, 1.5, np.nan, "all", None, np.ones(2)], ids=repr)
def test_explore_is_a_share(explore):
    with pytest.raises(ValueError, match="explore must be"):
        fresh().sample(ROWS, explore=explore)


def test_a_seeded_model_samples_reproducibly_whatever_the_batches():
    model = fresh()
    pieces = [model.sample(ROWS[:1])[0], model.predict(ROWS)[:0], model.sample(ROWS[1:])[0]]
    assert_array_equal(np.concatenate(pieces), fresh().sample(ROWS)[0])
    assert (model.sample(ROWS)[0] != fresh().sample(ROWS)[0]).any()


@pytest.mark.parametrize("seeded", [int, np.random.RandomState, np.random.default_rng])
def test_sample_takes_a_random_state(seeded):
    model = fresh()
    first, again, other = (model.sample(ROWS, random_state=seeded(k))[0] for k in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_model_loaded_for_each_request_does_not_replay_its_numbers(duplicate):
    model = fresh(max_iter=0).fit(ROWS)
    assert len({tuple(duplicate(model).sample(ROWS)[0]) for _ in range(3)}) == 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_do_not_replay_the_numbers():
    model, forking = fresh(max_rounds=0).fit(ROWS), multiprocessing.get_context("fork")
    results = forking.SimpleQueue()
    for _ in range(2):
        worker = forking.Process(target=lambda: results.put(tuple(model.sample(ROWS)[0])))
        worker.start()
        worker.join()
        assert worker.exitcode == 0
    assert len({results.get(), results.get(), tuple(model.sample(ROWS)[0])}) == 3


def test_threads_that_sample_a_new_model_get_different_numbers():
    model = fresh()
    with ThreadPoolExecutor(4) as pool:
        assert len({tuple(outputs) for outputs, _ in pool.map(model.sample, [ROWS] * 20)}) == 20


def test_sampling_does_not_change_what_is_learned():
    X, y = sentences()
    quiet, busy = (BanditCRF(random_state=0).partial_fit(X, y) for _ in range(2))
    busy.sample(X), busy.sample_pairs(X)
    assert_same_weights(quiet.partial_fit(X, y), busy.partial_fit(X, y))


@pytest.mark.parametrize(
    "allowed",
    [["green", "red"], {"red", "green"}, [False, True, True]],
    ids=["list", "set", "mask"],
)
def test_allowed_masks_classes_everywhere(allowed):
    X, y = points()
    model, masks = BanditClassifier(max_iter=1, random_state=0).fit(X, y), [allowed] * len(X)
    assert "blue" not in model.sample(X, allowed=masks)[0]
    model.set_params(temperature=1, epoch_size=10**9)
    p = model.predict_proba(X) * [0, 1, 1]
    p /= p.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(X, allowed=masks), p)
    assert_array_equal(model.predict(X, allowed=masks), model.classes_[p.argmax(axis=1)])
    assert "blue" not in np.concatenate(model.sample_pairs(X, allowed=masks))

    outputs, log_prob = model.sample(X, allowed=masks)
    assert_allclose(np.exp(log_prob), p[np.arange(len(X)), model.classes_.searchsorted(outputs)])
    learner = BanditClassifier(classes=COLOURS)
    learner.partial_fit(X, logged(outputs, loss=outputs != y, log_prob=log_prob, allowed=masks))
    assert learner.coef_.any(axis=1).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        ([[0]], "an entry for each of the 2 rows"),
        ([[0], []], "Row 1 of allowed leaves no class"),
        ([[0], [77]], "Row 1 has the label 77"),
        ([[0], 1], "Row 1 of allowed must be a list of classes"),
        ([[0], [True, False]], "Row 1 of allowed has 2 flags, but there are 10 classes"),
    ],
)
def test_bad_masks(allowed, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fresh().sample(ROWS[:2], allowed=allowed)


def test_only_a_classifier_takes_masks():
    with pytest.raises(ValueError, match="allowed masks a classifier's classes"):
        BanditReranker().sample([np.eye(2)], allowed=[[0]])


@pytest.mark.parametrize(
    "settings",
    [{}, MOMENTUM],
    ids=str,
)
def test_a_class_added_in_mid_stream_gets_explored_and_learned(settings):
    X, y = points(900)
    model = BanditClassifier(random_state=0, **settings).fit(X[y != "green"], y[y != "green"])
    before, coef, n_rounds = model.predict(X), model.coef_, model.n_rounds_
    assert model.add_classes(["green", "red"]).classes_.tolist() == COLOURS
    assert_array_equal(model.coef_[[0, 2]], coef)
    assert_array_equal(model.predict(X), before)
    assert model.n_rounds_ == n_rounds
    for _ in range(4):
        model.partial_fit(X, y)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("settings", [{}, {"order": 2, "pair_features": True}], ids=str)
@pytest.mark.parametrize("loss", ["hamming", "chunk_f1"])
def test_labels_added_to_a_tagger(loss, settings):
    X, y = sentences()
    model = BanditCRF(feedback_fn=loss, constraints="bio", random_state=0, **settings).fit(X, y)
    (best, score), *_ = model.predict_nbest(X[1:2])[0]
    model.add_classes(["B-VP", "I-VP"])
    assert (best, pytest.approx(score)) in model.predict_nbest(X[1:2], k=500)[0]

    y = [["B-VP" if tag == "O" else tag for tag in tags] for tags in y]
    shown = []
    for _ in range(5):
        shown += model.partial_fit(X, y).sample(X)[0]
    assert any("B-VP" in tags for tags in shown)
    assert all(tags[0] != "I-VP" for tags in shown)


def test_declared_classes_need_not_occur_but_later_ones_must_be_added():
    X, y = points()
    model = BanditClassifier().partial_fit(X[:1], y[:1], classes=COLOURS)
    assert as_lists(model.classes_) == COLOURS
    with pytest.raises(ValueError, match="call add_classes"):
        model.partial_fit(X, y, classes=[*COLOURS, "pink"])


@pytest.mark.parametrize("settings", [{}, MOMENTUM | {"alpha": 1e-3}], ids=str)
def test_a_call_neither_copies_nor_touches_a_large_model(settings):
    resource = pytest.importorskip("resource")
    model, row = fresh(n_features=2**21, **settings), [{"a": 1.0, "b": 2.0}]

    def serve():
        outputs, log_prob = model.sample(row)
        model.partial_fit(row, logged(outputs, loss=[outputs[0] / 10], log_prob=log_prob))
        model.predict(row)

    model.partial_fit(row, [0])
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    tracemalloc.start()
    try:
        for _ in range(200):
            serve()
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
    # The weights fill 50,000 pages, each of which would fault when it was first read or written.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 2000
