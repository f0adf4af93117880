"""Model files and pickles of earlier releases open whole. If not, mend the code."""

import json
import pickle

import numpy as np
import pytest
import released
from numpy.testing import assert_allclose
from released import CASES, EXACT, FOLDER, FOLDERS, RENAMED, read_table, weights_after_more_learning
from saved_models import behaviour, rows

import skbandit

PICKLES = [path for folder in FOLDERS for path in sorted(folder.glob("*.pickle"))]
MODELS = {f"{path.parent.name}-{path.stem}": path for path in PICKLES if path.stem != "others"}


def unpickled(name, folder=FOLDER):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("path", MODELS.values(), ids=MODELS)
def test_a_pickle_is_whole(path):
    (model, then), (X, y) = unpickled(path.stem, path.parent), (CASES | RENAMED)[path.stem][1]()
    now = behaviour(model, X)
    assert now["predictions"] == then["predictions"]
    assert_allclose(now["scores"], then["scores"], rtol=1e-9, atol=1e-12)
    attributes = read_table("attributes.txt").get(path.stem, ["coef_"])
    assert set(attributes) <= set(released.fitted_attributes(model))
    if hasattr(model, "partial_fit"):
        assert model.n_rounds_ + len(y) == model.partial_fit(X, y).n_rounds_


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pull", {"learning_rate": 1.5}),
        ("default-sgd", {}),
        (
            "printed",
            {
                "objective": "pairwise",
                "optimizer": "sgd",
                "learning_rate": 0.1,
                "pair_sampling": "opposite",
            },
        ),
        ("ignored", {"objective": "expected_loss"}),
    ],
)
def test_stored_parameters_are_brought_up_to_date(name, expected):
    folder, (X, y) = FOLDERS[-1], RENAMED[name][1]()
    pickled, then = unpickled(name, folder)
    for model in (pickled, skbandit.load(folder / f"{name}.skb", resume=True)):
        assert model.get_params() == pytest.approx(
            type(model)(random_state=0, **expected).get_params()
        )
        assert not hasattr(model, "pull")
        assert behaviour(model, X)["predictions"] == then["predictions"]
        assert model.n_rounds_ + len(y) == model.partial_fit(X, y).n_rounds_


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_pipelines_trainers_inputs_and_logs_are_unpickled(folder):
    others, (X, y) = unpickled("others", folder), rows()
    for model, inputs, predictions in others["predictions"]:
        assert list(model.predict(inputs)) == predictions
    model = others["unfitted"].fit(X, y).partial_fit(X[:2], others["log"])
    model.partial_fit(X[:1], others["pairs"])
    asked = []
    model.partial_fit(X[:2], others["keys"], feedback_fn=lambda key, output: asked.append(key))
    assert (model.n_rounds_, asked) == (3 * len(y) + 5, [7, 8])


@pytest.mark.parametrize("name", EXACT)
def test_learning_goes_on_exactly_as_it_would_have(name):
    expected = json.loads((FOLDER / "resumed.json").read_text(encoding="utf-8"))[name]
    path = FOLDER / f"{name}.skb"
    for model in (skbandit.load(path, resume=True), unpickled(name)[0]):
        # Only the last digits of exp and log may differ between machines.
        assert_allclose(weights_after_more_learning(model, name), expected, rtol=1e-9, atol=1e-12)
    if name in released.PAPER:
        restarted = weights_after_more_learning(skbandit.load(path, resume=False), name)
        assert not np.allclose(restarted, expected, rtol=1e-6)
