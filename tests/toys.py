"""Small learnable data sets, and comparisons of fitted models."""

import numpy as np
from numpy.testing import assert_array_equal

from skbandit import BanditClassifier, BanditCRF, BanditReranker, Candidates, Hypergraph

COLOURS = ["blue", "green", "red"]
TAGS = ["B-NP", "I-NP", "O"]
DETERMINERS, NOUNS, VERBS = ["the", "a"], ["dog", "cat", "bone", "owl"], ["sees", "eats", "hides"]


def points(n=90, seed=0):
    """Three well separated clouds of points, and their colours."""
    rng = np.random.default_rng(seed)
    kinds = np.arange(n) % 3
    return 2 * np.eye(3, 5)[kinds] + rng.normal(0, 0.4, (n, 5)), np.array(COLOURS)[kinds]


def sentences(n=60, seed=0):
    """Sentences of different lengths as feature dicts, and their noun phrases."""
    rng = np.random.default_rng(seed)
    X, y = [], []
    for row in range(n):
        kinds = [DETERMINERS, NOUNS, VERBS, DETERMINERS, NOUNS][: 3 + 2 * (row % 2)]
        words = [str(rng.choice(kind)) for kind in kinds]
        X.append([{"word": word, "length": len(word) / 4} for word in words])
        y.append([*TAGS, *TAGS][: len(words)])
    return X, y


def lists(n=60, seed=0):
    """Candidate lists of different lengths, and losses that fall with the first feature."""
    rng = np.random.default_rng(seed)
    X = [rng.normal(size=(3 + row % 3, 4)) for row in range(n)]
    return X, [np.argsort(np.argsort(-rows[:, 0])) / (len(rows) - 1) for rows in X]


def label_sets(n=90, seed=0):
    """Points near the corners of a cube, and a label for each of its axes."""
    rng = np.random.default_rng(seed)
    Y = rng.integers(2, size=(n, 3))
    return np.c_[2 * Y, np.zeros(n)] + rng.normal(0, 0.4, (n, 4)), Y


def graded_lists(n=60, seed=0):
    """Candidate lists of different lengths, and grades from 0 to 2 by the first feature."""
    rng = np.random.default_rng(seed)
    X = [rng.normal(size=(3 + row % 6, 4)) for row in range(n)]
    return X, [np.digitize(rows[:, 0], [0, 1]) for rows in X]


def translations(n=40, seed=0):
    """Lists of texts that lose more words as the feature "lm" falls, and their references."""
    rng = np.random.default_rng(seed)
    X, y = [], []
    for _ in range(n):
        words = [f"w{k}" for k in rng.permutation(20)[:7]]
        errors = rng.permutation(5).tolist()
        features = [{"lm": rng.normal(-k, 0.2), "noise": rng.normal()} for k in errors]
        X.append(Candidates(features, [" ".join(["?"] * k + words[k:]) for k in errors]))
        y.append(" ".join(words))
    return X, y


def lattices(n=30, seed=0):
    """Lattices with two words to choose from at each position, and the right words."""
    rng = np.random.default_rng(seed)
    X, y = [], []
    for row in range(n):
        words = rng.choice(NOUNS, 2 + row % 3).tolist()
        arcs = [
            (t, t + 1, spelling, {f"{word}>{spelling}": 1.0})
            for t, word in enumerate(words)
            for spelling in (word.upper(), word)
        ]
        X.append(Hypergraph.from_arcs(arcs))
        y.append(words)
    return X, y


def wrong_class(answer, output):
    return float(answer != output)


def wrong_tokens(answer, output):
    return sum(a != b for a, b in zip(answer, output, strict=True)) / len(answer)


def listed_loss(losses, output):
    return losses[output]


MOMENTUM = {
    "objective": "cross_entropy",
    "optimizer": "sgd",
    "learning_rate": 0.02,
    "momentum": 0.5,
}

#: Each bandit estimator with its data, its default loss by name, and the same loss in Python.
BANDITS = {
    "classifier": (BanditClassifier, points, "zero_one", wrong_class),
    "crf": (BanditCRF, sentences, "hamming", wrong_tokens),
    "reranker": (BanditReranker, lists, "table", listed_loss),
}


def flat_weights(model):
    """All of a model's weights in one vector."""
    return np.concatenate([array.ravel() for array in model._weights().arrays.values()])


def assert_same_weights(first, second):
    """Bit for bit, and not merely both zero."""
    assert flat_weights(first).any()
    assert_array_equal(flat_weights(first), flat_weights(second))


def as_lists(outputs):
    return outputs.tolist() if isinstance(outputs, np.ndarray) else list(outputs)
