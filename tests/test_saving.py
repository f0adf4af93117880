import datetime
import os
import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from saved_models import CASES, behaviour, fitted, rows, sentences
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from skbandit import BanditClassifier, BanditCRF, StructuredBoosting, load, logged
from skbandit.io import ModelFileError, model_file
from skbandit.io.model_file import read_model_file, write_model_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skb"


def private_of(path):
    return path.with_name(f"{path.name}.private")


def reloaded(model, path, **options):
    model.save(path, **options)
    return load(path)


def assert_same_weights(a, b):
    for name, array in a._weights().arrays.items():
        np.testing.assert_array_equal(array, b._weights().arrays[name])


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_model_is_the_same_and_learns_the_same(name, path):
    model, (X, y) = fitted(name), CASES[name][1]()
    joblib.dump(model, path)
    copies = [joblib.load(path), pickle.loads(pickle.dumps(model)), reloaded(model, path)]
    lost = vars(model).keys() - vars(copies[-1]).keys()
    assert lost <= {"_lock"}
    assert copies[-1].get_params() | {"init": None} == model.get_params() | {"init": None}
    for copy in [*copies, load(path, resume=False), reloaded(model, path, resume=False)]:
        assert type(copy) is type(model)
        assert behaviour(copy, X) == behaviour(model, X)
        assert copy.score(X, y) == model.score(X, y)
    if hasattr(model, "partial_fit"):
        model.partial_fit(X, y)
        for copy in copies:
            assert_same_weights(copy.partial_fit(X, y), model)
            np.testing.assert_equal(copy.history_, model.history_)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "cross_entropy", "average": True, "alpha": 0.01, "schedule": "invsqrt"},
        {"objective": "pairwise", "optimizer": "sgd", "momentum": 0.5, "order": 2},
        {"objective": "expected_loss"},
        {"temperature": 2.0, "epoch_size": 3, "random_state": np.random.default_rng(0)},
    ],
)
def test_saving_after_every_row_of_a_growing_stream_changes_nothing(settings, path):
    X, y = sentences()
    steady = BanditCRF(classes=["B-NP", "I-NP", "O"], **{"random_state": 0} | settings)
    moved = pickle.loads(pickle.dumps(steady))
    for row in range(len(X)):
        for model in (steady, moved):
            model.partial_fit(X[row : row + 1], y[row : row + 1])
            if row == 8:
                model.add_classes(["B-VP", "I-VP"])
        moved.save(path)
        moved = load(path, resume=True)
    assert_same_weights(moved, steady)


def test_without_resume_there_is_one_file_and_learning_goes_on_from_the_weights(path):
    model, (X, y) = fitted("crf"), sentences()
    model.save(path)
    slim = reloaded(model, path, resume=False)
    assert list(path.parent.iterdir()) == [path]
    assert slim.partial_fit(X, y).n_rounds_ == model.n_rounds_ + len(X)
    assert slim.score(X, y) > 0.9
    with pytest.raises(ModelFileError, match="saved with resume=False"):
        load(path, resume=True)


def test_the_file_holds_the_plain_weights(path):
    fitted("crf").save(path)
    (_, arrays), model = read_model_file(path), load(path, resume=False)
    for name in ("coef", "intercept", "transitions", "start", "stop"):
        np.testing.assert_array_equal(arrays[f"weights/{name}"], getattr(model, f"{name}_"))


def test_a_callable_must_be_attached_again(path):
    def judge(answer, output):
        return float(answer != output)

    X, y = rows()
    model = BanditClassifier(feedback_fn=judge, random_state=0).fit(X, y)
    loaded = reloaded(model, path)
    with pytest.raises(ValueError, match=r"set_params\(feedback_fn="):
        loaded.partial_fit(X, y)
    log = logged(y, loss=np.zeros(len(y)))
    assert_same_weights(loaded.partial_fit(X, log), model.partial_fit(X, log))
    loaded = reloaded(loaded, path).set_params(feedback_fn=judge)
    assert_same_weights(loaded.partial_fit(X, y), model.partial_fit(X, y))


def test_a_refit_starts_from_the_same_init(path):
    X, y = sentences()
    model = BanditCRF(init=fitted("likelihood"), max_iter=1, random_state=0).fit(X, y)
    assert_same_weights(clone(reloaded(reloaded(model, path), path)).fit(X, y), model)


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [-3, 2**70],
        [1.0, 2.0],
        [b"a", b"\xff"],
        [("a", 1), ("b", 2)],
        ["\udc80", "😀"],
    ],
)
def test_labels_keep_their_type(classes, path):
    X = [[{"\udc80 é\n": 1}, {"": 1}]]
    model = BanditCRF(classes=classes, max_rounds=50, random_state=0).fit(X, [classes])
    loaded = reloaded(model, path)
    assert repr(loaded.predict(X)) == repr(model.predict(X))
    assert list(loaded.feature_names_) == list(model.feature_names_)


def test_column_names_metadata_and_validations_are_kept(path):
    X, y = rows()
    X = pd.DataFrame(X, columns=list("abcd"))
    model = BanditClassifier(early_stopping=True, classes=np.unique(y), max_iter=np.int64(3))
    model.fit(X, y, feedback_fn="zero_one").save(path, metadata={"read": [7, "x"]})
    loaded, metadata = load(path, return_metadata=True)
    assert metadata == {"read": [7, "x"]}
    np.testing.assert_equal(loaded.history_, model.history_)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(X[list("dcba")])


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_boosted_trees_are_saved_and_other_regressors_refused(convert, path):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 6)) * (random.random((200, 6)) < 0.08 + (convert is np.asarray))
    X, y = convert(X), random.integers(3, size=200)
    model = StructuredBoosting(estimator=DecisionTreeRegressor(max_depth=7), max_iter=4).fit(X, y)
    loaded = reloaded(reloaded(model, path), path)
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert loaded.estimator.max_depth == 7
    with pytest.raises(TypeError, match="Ridge with joblib"):
        model.set_params(estimator=Ridge()).fit(X, y).save(path)


def test_each_loading_samples_afresh(path):
    model, X = BanditClassifier(classes=range(9), random_state=0), np.zeros((40, 1))
    model.sample(X)
    model.save(path)
    assert list(load(path).sample(X)[0]) != list(load(path).sample(X)[0])


def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(path, monkeypatch):
    class Mine(BanditClassifier):
        pass

    model, X = fitted("classifier"), np.zeros((1, 1))
    model.save(path)
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        BanditClassifier().save(path)
    with pytest.raises(TypeError, match="joblib"):
        Mine(classes=[0], max_rounds=0).fit(X).save(path)
    with pytest.raises(TypeError, match="joblib"):
        BanditClassifier(classes=[datetime.date(2020, 1, 1)], max_rounds=0).fit(X).save(path)
    with pytest.raises(TypeError, match="metadata"):
        model.save(path, metadata={"judge": print})
    with pytest.raises(ValueError, match="not a regular file"):
        model.save(path.parent)
    with pytest.raises(FileNotFoundError, match="folder"):
        model.save(path.parent / "missing" / "model.skb")

    def fail(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        fitted("crf").save(path)
    assert path.read_bytes() == before
    assert sorted(path.parent.iterdir()) == [path, private_of(path)]
    assert load(path, resume=True).n_rounds_ == model.n_rounds_


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and Unix permissions")
def test_saving_keeps_links_and_permissions(path):
    path.touch(mode=0o600)
    link = path.with_name("current")
    link.symlink_to(path)
    fitted("classifier").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).n_rounds_ == 300


def test_a_judge_may_save(path):
    def judge(answer, output):
        model.save(path)
        return float(answer != output)

    model = BanditClassifier(feedback_fn=judge, max_rounds=3)
    model.fit(*rows())
    assert load(path).n_rounds_ == 2


def test_every_cut_is_called_truncated_and_every_changed_byte_corrupted(path):
    fitted("reranker").save(path, resume=False)
    content = path.read_bytes()
    for at in [*range(48), *range(48, len(content), 29), len(content) - 1]:
        path.write_bytes(content[:at])
        with pytest.raises(ModelFileError, match="is truncated"):
            load(path)
        path.write_bytes(content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :])
        with pytest.raises(ModelFileError, match="is corrupted"):
            load(path)
    path.write_bytes(content + b"\n")
    with pytest.raises(ModelFileError, match="is corrupted"):
        load(path)


def test_newer_and_foreign_files_are_called_so(path, monkeypatch):
    model = fitted("classifier")
    model.save(path)
    document, arrays = read_model_file(path)
    for change in ({"estimator": "load"}, {"estimator": "BanditForest"}, {"parameters": {"z": 1}}):
        write_model_file(path, document | change, arrays)
        with pytest.raises(ModelFileError, match="is newer"):
            load(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
        model.save(path)
    with pytest.raises(ModelFileError, match="is newer"):
        load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(ModelFileError, match="may be a pickle"):
        load(path)
    path.write_bytes(b"hi")
    with pytest.raises(ModelFileError, match="not a skbandit model file"):
        load(path)


def mistakes_in_array(name, array):
    yield from (array[:-1], array.astype(np.int32), array[None], np.r_[array, array])
    for value in (-1, 2**31 - 1, 1e300)[: 2 + (array.dtype.kind == "f")]:
        for at in range(min(array.size, 7) if name.startswith("counters") else 1):
            wrong = array.copy()
            wrong.flat[at : at + 1] = np.array(value).astype(array.dtype)
            yield wrong


def mistakes(document, arrays):
    for name, array in arrays.items():
        yield document, {other: a for other, a in arrays.items() if other != name}
        for wrong in mistakes_in_array(name, array):
            yield document, arrays | {name: wrong}
    for value in (None, -1, 0, 10**12, "chain", [], [1, 1], {"tuple": 3}):
        for key, content in document.items():
            yield document | {key: value}, arrays
            for inner in content if key in ("layout", "learning") else ():
                yield document | {key: content | {inner: value}}, arrays


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["classifier-momentum", "crf", "boosting"])
def test_wrong_content_under_a_right_checksum_never_crashes(name, path, monkeypatch):
    """As from a faulty writer. Each file is refused, or gives a model that is safe to use."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    X, y = CASES[name][1]()
    fitted(name).save(path)
    outcomes = []
    for file in sorted(path.parent.iterdir()):
        right = read_model_file(file)
        for content in mistakes(*right):
            write_model_file(file, *content)
            try:
                model = load(path)
            except ModelFileError:
                outcomes.append("refused")
                continue
            try:
                (model if name == "boosting" else model.partial_fit(X, y)).predict(X)
                outcomes.append("used")
            except ValueError:
                outcomes.append("failed")
        write_model_file(file, *right)
    assert outcomes.count("refused") > len(outcomes) / 2
    assert "used" in outcomes


@pytest.mark.parametrize("frequent", [[-1], [4], [1, 1]])
def test_indices_in_the_state_are_checked(frequent, path):
    fitted("classifier").save(path)
    document, arrays = read_model_file(private_of(path))
    arrays["state/frequent"] = np.array(frequent, np.int32)
    write_model_file(private_of(path), document, arrays)
    with pytest.raises(ModelFileError, match="frequent features"):
        load(path)
