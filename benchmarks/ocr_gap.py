"""Why is the paper's full-information error on OCR 0.099, and ours higher? One change a row.

python -m benchmarks.ocr_gap
"""

from typing import Any

import numpy as np
from sklearn_crfsuite import CRF

from benchmarks import data
from benchmarks.data import Part, Splits
from benchmarks.trials import heading, row
from skbandit import StructuredLikelihood

PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2)


def with_start_and_stop(X: Any, y: Any) -> Part:
    """Each word between two blank images, which have labels of their own."""
    return [np.pad(word, ((1, 1), (0, 0))) for word in X], [["<", *word, ">"] for word in y]


def as_pixel_names(X: Any, y: Any) -> Part:
    words = [[["bias", *map(str, np.flatnonzero(image))] for image in word] for word in X]
    return words, list(map(list, y))


def mistakes(y: Any, outputs: Any) -> list[Any]:
    return [np.not_equal(list(a), list(b)) for a, b in zip(y, outputs, strict=True)]


def per_node(model: Any, X: Any, y: Any) -> float:
    return np.concatenate(mistakes(y, model.predict(X))).mean()


def per_word(model: Any, X: Any, y: Any) -> float:
    return np.mean([word.mean() for word in mistakes(y, model.predict(X))])


def per_inner_node(model: Any, X: Any, y: Any) -> float:
    return np.concatenate([word[1:-1] for word in mistakes(y, model.predict(X))]).mean()


def by_marginals(model: Any, X: Any, y: Any) -> float:
    outputs = [[max(p, key=p.get) for p in word] for word in model.predict_marginals(X)]
    return np.concatenate(mistakes(y, outputs)).mean()


def show(name: str, model: Any, splits: Splits, error: Any = per_node) -> None:
    row(name, *(error(model, *part) for part in (splits.train, splits.dev, splits.test)))


def main() -> None:
    heading("Error on OCR", "change", "folds 2-9", "fold 1", "fold 0")
    words = data.ocr()
    model = StructuredLikelihood().fit(*words.train)
    show("none", model, words)
    show("the mean over words", model, words, per_word)
    show("each letter by its marginal", model, words, by_marginals)
    for alpha in PENALTIES:
        show(f"alpha={alpha:g}", StructuredLikelihood(alpha=alpha).fit(*words.train), words)
    named = words.map(as_pixel_names)
    peer = CRF(c2=1, max_iterations=100, all_possible_transitions=True).fit(*named.train)
    show("CRFsuite", peer, named)

    padded = words.map(with_start_and_stop)
    model = StructuredLikelihood(fit_intercept=False).fit(*padded.train)
    show("start and stop as nodes, letters counted", model, padded, per_inner_node)
    show("the same, all nodes counted", model, padded)
    show("the same, the mean over words", model, padded, per_word)


if __name__ == "__main__":
    main()
