"""Callable judges that keep the answers to themselves, and count the questions put to them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU

from skbandit import as_keys

Loss = Callable[[Any, Any], Any]

_BLEU = BLEU(tokenize="none", smooth_method="floor", smooth_value=0.01, effective_order=True)


class Judge:
    """A ``feedback_fn`` over ``keys``: the learner gets row numbers, never the answers."""

    def __init__(self, answers: Sequence[Any], loss: Loss) -> None:
        self._answers, self._loss = answers, loss
        self.keys = as_keys(range(len(answers)))
        self.n_calls, self.summed_loss = 0, 0.0

    def __call__(self, key: int, output: Any) -> Any:
        loss = self._loss(self._answers[key], output)
        self.n_calls += 1
        self.summed_loss += loss
        return loss


def zero_one(answer: Any, output: Any) -> float:
    return float(answer != output)


def hamming(answer: list[str], output: list[str]) -> float:
    return sum(map(str.__ne__, answer, output)) / len(answer)


def chunk_f1(answer: list[str], output: list[str]) -> float:
    right, shown = _chunks(answer), _chunks(output)
    return len(right ^ shown) / max(1, len(right) + len(shown))


def _chunks(tags: list[str]) -> set[tuple[int, int, str]]:
    chunks, start, inside = set(), 0, None
    for t, tag in enumerate([*tags, "O"]):
        if tag != inside:
            if inside:
                chunks.add((start, t, inside))
            start, inside = t, None if tag == "O" else "I" + tag[1:]
    return chunks


def stars(seed: int) -> Loss:
    """1 − F1 with Gaussian noise of 0.1, rounded to quarters."""
    random = np.random.default_rng(seed)

    def rate(answer: list[str], output: list[str]) -> float:
        return min(4, max(0, round(4 * (chunk_f1(answer, output) + random.normal(0, 0.1))))) / 4

    return rate


@cache
def bleu(reference: str, output: str) -> float:
    return max(0.0, 1 - _BLEU.sentence_score(output, [reference]).score / 100)


#: By the name of the compiled loss that computes the same number.
LOSSES: dict[str, Loss] = {
    "zero_one": zero_one,
    "hamming": hamming,
    "chunk_f1": chunk_f1,
    "bleu": bleu,
}
