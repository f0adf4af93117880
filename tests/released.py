"""What earlier releases have pickled, and the script that made the records.

``release-0.1`` is from the release with model files of format 1, and ``pickles-format-3`` from that
with format 3. The records are never made anew, so the cases must not change either.
"""

import pickle
from pathlib import Path

import numpy as np
import saved_models
from saved_models import behaviour, lattices, lists, rows, sentences

import skbandit
from skbandit.io.model_file import FORMAT

FOLDER = Path(__file__).parent / "release-0.1"
FOLDERS = [FOLDER, FOLDER.with_name("pickles-format-3")]
WEIGHTS = ["coef_", "intercept_", "transitions_", "start_", "stop_"]

#: The paper's rules, with every optimizer and on every structure.
PAPER = {
    "adagrad": ("BanditClassifier", rows, {"objective": "expected_loss"}),
    "standardized": ("BanditCRF", sentences, {"objective": "expected_loss"}),
    "forgetting": ("BanditCRF", sentences, {"objective": "cross_entropy", "forgetting": 0.01}),
    "schedule": ("BanditReranker", lists, {"objective": "expected_loss", "schedule": "invsqrt"}),
    "pairwise": ("BanditDecoder", lattices, {"objective": "pairwise"}),
}
CASES = saved_models.CASES | PAPER
#: Settings of version 0.1 that are now written otherwise, or refused.
RENAMED = {
    "pull": ("BanditClassifier", rows, {"pull": 0.6, "learning_rate": 3, "max_importance": 5}),
    "default-sgd": ("BanditCRF", sentences, {"momentum": 0.5, "alpha": 0.1, "learning_rate": 0.01}),
    "printed": ("BanditClassifier", rows, {"objective": "pairwise", "learning_rate": 0.1}),
    "ignored": (
        "BanditReranker",
        lists,
        {"objective": "expected_loss", "clip": 0.1, "memory_size": 1, "doubly_robust": True},
    ),
}
#: Those that go on to the same weights in every release. The default rule is free to improve.
EXACT = [*PAPER, "classifier-momentum", "banditron", "likelihood", "svm", "perceptron", "mira"]


def fitted_attributes(model):
    names = (name for name in dir(model) if name.endswith("_") and not name.startswith("_"))
    return [name for name in names if hasattr(model, name)]


def weights_after_more_learning(model, name):
    model.partial_fit(*CASES[name][1]())
    return np.concatenate([getattr(model, w).ravel() for w in WEIGHTS if hasattr(model, w)])


def other_objects():
    X, y = sentences()
    texts = [[token["word"] for token in sentence] for sentence in X]
    tagger = skbandit.BanditCRF(random_state=0)
    steps = [("features", skbandit.features.TokenFeatures()), ("tagger", tagger)]
    sharded = skbandit.ShardedTrainer(skbandit.StructuredPerceptron(random_state=0), 2)
    pairs = [(skbandit.StreamingPipeline(steps).fit(texts, y), texts), (sharded.fit(X, y), X)]
    pairs += [(fit("decoder"), lattices()[0][:2]), (fit("reranker"), lists()[0][:2])]
    return {
        "predictions": [(model, X, list(model.predict(X))) for model, X in pairs],
        "unfitted": skbandit.BanditClassifier(max_iter=3),
        "log": skbandit.logged(["ash", "oak"], loss=[0, 1], log_prob=[-1, -2]),
        "pairs": skbandit.logged_pairs(["ash"], ["oak"], [1]),
        "keys": skbandit.as_keys([7, 8]),
    }


def fit(name):
    estimator, data, settings = (CASES | RENAMED)[name]
    return getattr(skbandit, estimator)(random_state=0, **settings).fit(*data())


def read_table(name):
    lines = (FOLDER / name).read_text(encoding="utf-8").splitlines()
    return {key: words for key, *words in map(str.split, lines)}


if __name__ == "__main__":
    folder = FOLDER.with_name(f"pickles-format-{FORMAT}")
    folder.mkdir()
    (folder / "others.pickle").write_bytes(pickle.dumps(other_objects()))
    for name, (_, data, _) in (CASES | RENAMED).items():
        if name != "boosting":  # scikit-learn's own trees are pickled for one version only
            model = fit(name)
            pickled = pickle.dumps((model, behaviour(model, data()[0])))
            (folder / f"{name}.pickle").write_bytes(pickled)
        if name in RENAMED:
            model.save(folder / f"{name}.skb")
