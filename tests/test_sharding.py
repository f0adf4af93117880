"""ShardedTrainer. The contract suite also runs it around every linear estimator."""

import os
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from toys import (
    COLOURS,
    MOMENTUM,
    TAGS,
    assert_same_weights,
    flat_weights,
    points,
    sentences,
    wrong_tokens,
)

import skbandit
from skbandit import (
    BanditClassifier,
    BanditCRF,
    ShardedTrainer,
    StructuredBoosting,
    StructuredLikelihood,
    StructuredPerceptron,
    as_keys,
    logged,
)
from skbandit.engine.estimator import trainer_of
from skbandit.learning.optimizers._sgd import iterate, shift
from skbandit.sharding.mixing import mix


def tagger(**settings):
    return BanditCRF(**{"max_iter": 4, "random_state": 0, **settings})


def write_shards(folder, parts):
    paths = [folder / f"shard-{k}" for k in range(len(parts))]
    for path, part in zip(paths, parts, strict=True):
        path.write_bytes(pickle.dumps(part))
    return paths


def read_and_sign(path):
    with open(path.with_suffix(".readers"), "a") as readers:
        print(os.getpid(), file=readers)
    return pickle.loads(path.read_bytes())


def readers_of(path):
    return list(map(int, path.with_suffix(".readers").read_text().split()))


class Counted(list):
    """An answer that counts how often this process has sent one away."""

    n_sent = 0

    def __reduce__(self):
        Counted.n_sent += 1
        return list, (list(self),)


@dataclass
class Fatal:
    """A judge that ends its process in the middle of an epoch, once."""

    marker: Path
    n_asked: int = 0

    def __call__(self, answer, output):
        self.n_asked += 1
        if self.n_asked == 30:
            try:
                self.marker.touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return wrong_tokens(answer, output)


def test_mixing_averages_and_selects_by_the_norm_across_shards():
    before = np.array([[0.0], [0], [0], [0], [1]])
    first = np.array([0, 1, 2, 3]), np.array([[0.1], [3], [2], [2.4]])
    second = np.array([0, 2, 1, 4]), np.array([[0.3], [2], [-2], [2]])
    assert_allclose(mix(before, [first, second], 1, None).ravel(), [0.2, 0.5, 2, 1.2, 1.5])
    assert_allclose(mix(before, [first, second], 1, 2).ravel(), [0.2, 0.5, 2, 0, 0])
    assert_allclose(mix(before, [first, second], 1, 3).ravel(), [0.2, 0.5, 2, 1.2, 0])


@pytest.mark.parametrize("settings", [{"forgetting": 0.1}, MOMENTUM | {"alpha": 0.1}], ids=str)
def test_shifting_moves_the_current_weights_and_not_their_past(settings):
    model = tagger(**settings).fit(*sentences())
    current, published = iterate(trainer_of(model).model.state), trainer_of(model).model.table()
    change = np.random.default_rng(0).normal(size=current.shape)
    shift(trainer_of(model).model.state, change)
    assert_allclose(iterate(trainer_of(model).model.state), current + change, atol=1e-9)
    assert_allclose(
        trainer_of(model).model.table(), published + change * ("momentum" in settings), atol=1e-9
    )


def test_epochs_follow_the_definition(tmp_path):
    # A shard of one row leaves nothing to chance.
    rows = [({"a": 1.0, "b": 0.2}, "red"), ({"b": 3.0, "c": 0.1}, "blue"), ({"a": 2.0}, "green")]
    learner = StructuredPerceptron(classes=COLOURS, average=False, max_iter=3)
    paths = write_shards(tmp_path, [([x], [y]) for x, y in rows])
    trainer = ShardedTrainer(learner, n_shards=3, n_selected=2).fit_files(paths, read_and_sign)

    X = np.array([[x.get(name, 0) for name in "abc"] for x, _ in rows])
    mixed = clone(learner).set_params(max_iter=0).fit(X, COLOURS)._weights()
    for _ in range(3):
        shards = [
            clone(learner).set_params(init=mixed, max_iter=1).fit([x], [y])
            for x, (_, y) in zip(X, rows, strict=True)
        ]
        coefs = np.array([shard.coef_ for shard in shards])
        kept = np.argsort(np.argsort(-np.sum(coefs**2, axis=(0, 1)))) < 2
        mixed.arrays["coef"] = coefs.mean(axis=0) * kept
        mixed.arrays["intercept"] = np.mean([shard.intercept_ for shard in shards], axis=0)
    assert trainer.estimator_.feature_names_.tolist() == list("abc")
    assert_allclose(trainer.coef_, mixed.arrays["coef"], atol=1e-12)
    assert_allclose(trainer.estimator_.intercept_, mixed.arrays["intercept"], atol=1e-12)


def test_one_shard_learns_the_same_however_often_it_is_mixed():
    X, y = sentences()
    once, often = (ShardedTrainer(tagger(), 1, n_epochs=n).fit(X, y) for n in (1, 7))
    assert_same_weights(once, often)


@pytest.mark.parametrize(("n_epochs", "n_mixes"), [(None, 5), (2, 2)])
def test_the_estimators_budget_is_the_total(n_epochs, n_mixes):
    (X, _), asked = sentences(), []
    learner = tagger(feedback_fn=lambda row, y: asked.append(row), classes=TAGS, max_rounds=241)
    trainer = ShardedTrainer(learner, 7, n_epochs=n_epochs).fit(X, as_keys(range(60)))
    assert len(asked) == trainer.n_rounds_ == 241
    assert set(np.bincount(asked)) == {4, 5}
    assert len(trainer.history_["rounds"]) == 1 + n_mixes


def test_the_result_follows_the_seed_and_the_shards_but_not_the_backend():
    X, y = sentences()
    trainer = ShardedTrainer(tagger(feedback_fn=lambda y, output: wrong_tokens(y, output)), 3, 6)
    expected = clone(trainer).fit(X, y)
    assert expected.coef_.any(axis=0).sum() == 6
    for backend in ("threading", "loky"):
        with parallel_config(backend=backend, n_jobs=2):
            assert_same_weights(clone(trainer).fit(X, y), expected)
    for change in ({"n_shards": 4}, {"estimator__random_state": 1}):
        other = clone(trainer).set_params(**change).fit(X, y)
        assert (flat_weights(other) != flat_weights(expected)).any()


def test_data_goes_to_processes_once():
    X, y = sentences()
    Counted.n_sent = 0
    with parallel_config(backend="loky"):
        ShardedTrainer(tagger(), 3, n_jobs=2).fit(X, list(map(Counted, y)))
    assert Counted.n_sent == len(y)


@pytest.mark.parametrize(("judge", "is_sent"), [("hamming", False), (wrong_tokens, True)])
def test_only_a_callable_judge_needs_processes(judge, is_sent):
    X, y = sentences()
    Counted.n_sent = 0
    ShardedTrainer(tagger(feedback_fn=judge), 3, n_jobs=2).fit(X, list(map(Counted, y)))
    assert Counted.n_sent == is_sent * len(y)


def test_workers_read_their_files_once_and_agree_on_labels_and_features(tmp_path):
    X, y = sentences()
    parts = [(X[:30], y[:30]), (X[30:], y[30:]), ([[{"word": "wow"}]], [["B-INTJ"]])]
    paths = write_shards(tmp_path, parts)
    declared = tagger(classes=[*TAGS, "B-INTJ"])
    trainer = ShardedTrainer(declared, 3, n_jobs=2).fit_files(paths, read_and_sign)
    assert all(len(readers_of(path)) == 1 and readers_of(path) != [os.getpid()] for path in paths)
    assert "word:wow" in trainer.estimator_.feature_names_
    assert_same_weights(trainer, ShardedTrainer(tagger(), 3).fit_files(paths, read_and_sign))


def test_init_is_where_all_shards_start():
    X, y = sentences()
    teacher = tagger().fit([[{"extra": 1}, *x[1:]] for x in X], y)
    trainer = ShardedTrainer(tagger(init=teacher, feedback_fn=lambda y, output: None), 4).fit(X, y)
    assert trainer.estimator_.state_features_ == pytest.approx(teacher.state_features_)
    pupil = tagger(init=trainer, max_rounds=0).fit(X)
    assert pupil.state_features_ == trainer.estimator_.state_features_


def test_a_batch_solver_is_averaged(tmp_path):
    parts = [points(30, seed) for seed in range(2)]
    trainer = ShardedTrainer(StructuredLikelihood())
    trainer.fit_files(write_shards(tmp_path, parts), read_and_sign)
    expected = np.mean([StructuredLikelihood().fit(*part).coef_ for part in parts], axis=0)
    assert_allclose(trainer.coef_, expected)


def test_a_batch_solver_goes_on_from_the_mix():
    X, y = sentences()
    solver = StructuredLikelihood(max_iter=1, random_state=0)
    with pytest.warns(ConvergenceWarning):
        twice = ShardedTrainer(solver, 1, n_epochs=2).fit(X, y)
        expected = clone(solver).set_params(init=solver.fit(X, y)).fit(X, y)
    assert_same_weights(twice, expected)


def test_learning_from_a_log():
    X, y = points(600)
    learner = BanditClassifier(classes=COLOURS, random_state=0)
    outputs, log_prob = clone(learner).sample(X)
    log = logged(outputs, loss=outputs != y, log_prob=log_prob)
    assert (ShardedTrainer(learner, 3).fit(X, log).predict(X) == y).mean() > 0.9


def test_early_stopping_keeps_the_best_epoch():
    (X, y), (X_dev, y_dev) = points(), points(seed=1)
    learner = BanditClassifier(early_stopping=True, n_iter_no_change=2, max_iter=50, random_state=0)
    trainer = ShardedTrainer(learner, 3).fit(X, y, X_dev=X_dev, y_dev=y_dev)
    losses = trainer.history_["validation_loss"]
    assert losses.argmin() == len(losses) - 3 < 48
    stopped_then = learner.set_params(early_stopping=False, max_iter=losses.argmin())
    assert_same_weights(trainer, ShardedTrainer(stopped_then, 3).fit(X, y))


def test_it_is_a_scikit_learn_estimator(tmp_path):
    pd = pytest.importorskip("pandas")
    X, y = points()
    X, y = pd.DataFrame(X, columns=list("abcde"), index=np.arange(90)[::-1]), pd.Series(y)
    trainer = ShardedTrainer(BanditClassifier(random_state=0))
    assert is_classifier(trainer) and not hasattr(trainer, "predict_marginals")
    search = GridSearchCV(trainer, {"n_selected": [1, 3]}, cv=2, error_score="raise")
    best = search.fit(X, y, sample_weight=np.resize([1, 2, 1, 0], 90)).best_estimator_
    assert best.coef_.any(axis=0).sum() == 3
    best.save(tmp_path / "model")
    assert_array_equal(skbandit.load(tmp_path / "model").predict_proba(X), best.predict_proba(X))
    assert best.estimator_.partial_fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("trainer", "message"),
    [
        (ShardedTrainer(tagger(), 0), "n_shards must be an integer of at least 1"),
        (ShardedTrainer(tagger(), 7), "n_shards=7 is more than the 6 samples"),
        (ShardedTrainer(tagger(), n_selected=0.5), "n_selected must be"),
        (ShardedTrainer(tagger(early_stopping=True)), "needs X_dev"),
        (ShardedTrainer(tagger(classes=["O"])), "Row 0 has the label 'B-NP'"),
        (ShardedTrainer(StructuredBoosting()), "linear estimators"),
        (ShardedTrainer(SGDClassifier()), "linear estimators"),
    ],
)
def test_bad_settings(trainer, message):
    with pytest.raises((ValueError, TypeError), match=message):
        trainer.fit(*sentences(6))


def test_an_error_names_the_row_of_the_whole_input_or_the_file(tmp_path):
    X, y = sentences()
    y[41] = ["O"]
    with pytest.raises(ValueError, match="Row 41 has 5 tokens but 1 labels"):
        ShardedTrainer(tagger(), 4).fit(X, y)
    paths = write_shards(tmp_path, [(X[:30], y[:30]), (X[30:], y[30:])])
    for classes in (None, TAGS):
        with pytest.raises(ValueError, match=r"(?s)Row 11 has 5 tokens.*shard-1"):
            ShardedTrainer(tagger(classes=classes), n_jobs=2).fit_files(paths, read_and_sign)
    with pytest.raises(ValueError, match="There are 2 paths, but n_shards is 3"):
        ShardedTrainer(tagger(), 3).fit_files(paths, read_and_sign)


def test_files_must_have_the_same_columns(tmp_path):
    X, y = points()
    paths = write_shards(tmp_path, [(X, y), (X[:, :4], y)])
    with pytest.raises(ValueError, match=r"Shard 1 has .* 4 columns, but the first has .* 5"):
        ShardedTrainer(BanditClassifier()).fit_files(paths, read_and_sign)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_dask_gives_the_same_weights_and_gets_the_data_once(cluster, tmp_path):
    X, y = sentences()
    paths = write_shards(tmp_path, [(X[:20], y[:20]), (X[20:], y[20:])])
    trainer, sent = ShardedTrainer(tagger(classes=TAGS), 2, 8), []
    with parallel_config(backend="dask"):
        for n_epochs in (1, 4):
            Counted.n_sent = 0
            from_rows = clone(trainer).set_params(n_epochs=n_epochs).fit(X, list(map(Counted, y)))
            sent.append(Counted.n_sent)
        from_files = clone(trainer).fit_files(paths, read_and_sign)
    assert sent[0] == sent[1]
    assert all(len(readers_of(path)) == 1 and readers_of(path) != [os.getpid()] for path in paths)
    assert_same_weights(from_rows, trainer.fit(X, y))
    assert_same_weights(from_files, trainer.fit_files(paths, read_and_sign))


def test_cross_validation_on_dask_with_more_folds_than_workers(cluster):
    X, y = points()
    trainer = ShardedTrainer(BanditClassifier(random_state=0), 2, 2)
    with parallel_config(backend="dask"):
        scores = cross_val_score(trainer, X, y, cv=3, n_jobs=-1, error_score="raise")
    assert scores.tolist() == cross_val_score(trainer, X, y, cv=3).tolist()


def test_a_dask_worker_may_die_in_the_middle_of_an_epoch(cluster, tmp_path):
    X, y = sentences()
    marker = tmp_path / "died"
    with parallel_config(backend="dask"):
        survivor = ShardedTrainer(tagger(feedback_fn=Fatal(marker)), 3).fit(X, y)
    assert marker.exists()
    assert_same_weights(survivor, ShardedTrainer(tagger(feedback_fn=wrong_tokens), 3).fit(X, y))
