"""Small models of every estimator, and the script that saved them in each format.

    python tests/saved_models.py

adds the files that tests/model_files/format-N lacks for the present format N. It never replaces
one: each must load, as it is, in every later release. So the data below must not change either.
"""

import math
from pathlib import Path

import numpy as np

import skbandit
from skbandit.io.model_file import FORMAT

FOLDER = Path(__file__).parent / "model_files"


def wave(*numbers):
    """Numbers that look random, without a generator whose stream might change."""
    return round(math.sin(sum(7.3**k * n for k, n in enumerate(numbers, 1))), 3)


def rows():
    X = np.array([[wave(i, j) + 2 * (j == i % 3) for j in range(4)] for i in range(30)])
    return X, [("ash", "élm", "oak")[i % 3] for i in range(30)]


def sentences():
    tags = {"the": "B-NP", "a": "B-NP", "dog": "I-NP", "café": "I-NP", "sees": "O", "runs": "O"}
    texts = ["the dog runs", "a dog sees the café", "runs", "the café sees a dog"] * 4
    X = [[{"word": w, "size": len(w) / 4} for w in text.split()] for text in texts]
    return X, [[tags[word] for word in text.split()] for text in texts]


def lists():
    items = ["the cat sat down", "a cat sat down", "cat the down sat"]
    X = [
        skbandit.Candidates([{"lm": wave(i, k) - 2 * k, "tm": wave(k, i)} for k in range(3)], items)
        for i in range(12)
    ]
    return X, items[:1] * 12


def label_sets():
    X, _ = rows()
    return X, (X[:, :3] > 0.5).astype(int)


def graded_lists():
    return lists()[0], [[2, 1, 0]] * 12


def lattices():
    def arcs(i):
        first = [(0, 1, word, {"lm": wave(i, k) + 2 * k}) for k, word in enumerate(["a", "the"])]
        return [*first, (1, 2, "cat sat down", {"tm": 1}), (1, 2, "hat", {"tm": wave(i) - 1})]

    return [skbandit.Hypergraph.from_arcs(arcs(i)) for i in range(12)], ["the cat sat down"] * 12


PAPER = {"objective": "cross_entropy", "momentum": 0.9, "alpha": 1e-3, "temperature": 0.5}

#: For each file: the estimator, its data and its settings.
CASES = {
    "classifier": ("BanditClassifier", rows, {}),
    "classifier-momentum": (
        "BanditClassifier",
        rows,
        PAPER | {"optimizer": "sgd", "learning_rate": 0.1},
    ),
    "crf": ("BanditCRF", sentences, {"feedback_fn": "chunk_f1", "constraints": "bio"}),
    "crf-second-order": ("BanditCRF", sentences, {"order": 2, "pair_features": True}),
    "crf-hashed": ("BanditCRF", sentences, {"n_features": 64, "forgetting": 0.001}),
    "reranker": ("BanditReranker", lists, {"init": {"tm": 0.5}}),
    "decoder": ("BanditDecoder", lattices, {}),
    "slate": ("BanditSlateRanker", graded_lists, {"slate_size": 2}),
    "multilabel": ("BanditMultiLabelClassifier", label_sets, {"classes": ["oak", "ash", "élm"]}),
    "banditron": ("Banditron", rows, {}),
    "likelihood": ("StructuredLikelihood", sentences, {}),
    "svm": ("StructuredSVM", rows, {}),
    "perceptron": ("StructuredPerceptron", sentences, {}),
    "mira": ("StructuredMIRA", lattices, {}),
    "boosting": ("StructuredBoosting", sentences, {"max_iter": 3}),
    "mert": ("MERT", lists, {}),
}


def fitted(name):
    estimator, data, settings = CASES[name]
    return getattr(skbandit, estimator)(random_state=0, **settings).fit(*data())


def behaviour(model, X):
    """The predictions, and the best scores of a few rows, as JSON can hold them."""
    if hasattr(model, "predict_nbest"):
        scores = [[score for _, score in found] for found in model.predict_nbest(X[:4], k=2)]
    else:
        scores = np.asarray(model.decision_function(X[:4])).tolist()
    return {"predictions": np.asarray(model.predict(X)).tolist(), "scores": scores}


if __name__ == "__main__":
    folder = FOLDER / f"format-{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (_, data, _) in CASES.items():
        if not (folder / f"{name}.skb").exists():
            model = fitted(name)
            model.save(folder / f"{name}.skb", metadata=behaviour(model, data()[0]))
