"""The ways in which a rating may come from the right answer."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skbandit.feedback._measures import ChunkF1, Hamming, SetF1
from skbandit.learning.rules.default._loss_models import (
    Guesses,
    LossModel,
    RightOrWrong,
    WrongCount,
)
from skbandit.learning.rules.default.tuning import TUNING
from skbandit.structures.tags import continuing_pairs, split_tag

# BLEU and the like have no model, as their answer is not among the outputs.
_NAMES = "chunk_f1", "hamming", "f1", "zero_one"


class LossSpec(NamedTuple):
    """A named loss, and what the rater does to it."""

    measure: str
    #: The chance that a chunk or a label of the answer is missed.
    overlooked: float = 0.0
    #: The share of the ratings that ignore the output, at least.
    lapse: float = 0.0


def list_loss_specs(
    names: Sequence[str], hint: str | None, classes: Sequence[Any]
) -> tuple[LossSpec, ...]:
    """For a task's named losses. Those in which something is overlooked come last."""
    if "chunk_f1" in names:
        try:
            ChunkF1(list(map(split_tag, classes)))
        except ValueError:  # the labels are no chunk tags
            if hint == "chunk_f1":
                raise
            names = [name for name in names if name != "chunk_f1"]
    loss_specs = [LossSpec(name) for name in _NAMES if name in names]
    loss_specs += [LossSpec("zero_one", lapse=TUNING.lapse)] * ("zero_one" in names)
    of_sets = ("f1", "hamming") * ("f1" in names)
    for name in ("chunk_f1",) * ("chunk_f1" in names and "O" in classes) + of_sets:
        loss_specs += [LossSpec(name, chance) for chance in TUNING.overlooked]
    return tuple(loss_specs)


def make_loss_model(
    spec: LossSpec, classes: Sequence[Any], strays: Callable[[], Any], n_guesses: int
) -> LossModel:
    name, overlooked, lapse = spec
    if name == "zero_one":
        return RightOrWrong(lapse)
    if name == "chunk_f1":
        chunks = (classes.index("O"), continuing_pairs(classes)) if overlooked else ()
        measure = ChunkF1(list(map(split_tag, classes)))
        return Guesses(measure, n_guesses, strays(), overlooked, *chunks)
    if name == "hamming" and not overlooked:
        return WrongCount(n_guesses)
    return Guesses(SetF1() if name == "f1" else Hamming(), n_guesses, (), overlooked)
