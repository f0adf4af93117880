"""The loss that the leader expects of outputs, on the scale of the ratings."""

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules.default._clicks import POSITION
from skbandit.learning.rules.default._fields import LEARNER, fields_of
from skbandit.learning.rules.default._forecast import Forecaster
from skbandit.learning.rules.default.comparison import ANSWER, Comparison
from skbandit.learning.rules.default.design import Design
from skbandit.learning.state import State
from skbandit.structures._base import Structure
from skbandit.structures._items import Items, Sequences

Floats = NDArray[np.float64]


def expected_losses(
    state: State, design: Design, structure: Structure, items: Items, outputs: Sequences | None
) -> tuple[Floats, Floats]:
    """Means and standard deviations: of each item's output, or of all classes or candidates."""
    if "learner" not in state.vectors:  # any loss is as likely as any other
        size = items.n_rows * structure.width if outputs is None else len(items)
        return np.full(size, 0.5), np.full(size, 12**-0.5)
    forecaster, learner = Forecaster(structure, state, design), fields_of(state, "learner", LEARNER)
    if "clicks" in state.vectors and (pages := state.vectors["clicks"].view(POSITION))["visits"][0]:
        return _of_clicks(forecaster, items, outputs, pages["level"])
    found = forecaster.foretell(items, outputs)
    means, variances = found["answer" if learner.leader == ANSWER else "reward"].T
    noise = learner.answer.rater_model.noise
    if learner.leader == ANSWER and noise.count > 10:  # it has had ratings
        comparison = Comparison(state, design.tuning)
        best, worst = comparison.calibrated(np.array([0.0, 1.0]), ANSWER)
        if design.is_choice and design.has_labels:
            # Unlikely classes are seldom shown. They share the chance that a sure one lacks.
            right, wrong = (1 - noise.lapse) * (noise.offset + np.array([0, noise.slope]))
            lapses = noise.lapse * noise.shares @ np.linspace(0, 1, len(noise.shares))
            worst = wrong + lapses - (best - right - lapses) / max(1, len(design.classes) - 1)
        means, variances = best + (worst - best) * means, (worst - best) ** 2 * variances
    if design.has_rewards:
        variances = found["reward"][:, 1]
    return means.clip(0, 1), np.sqrt(variances).clip(max=0.5)


def _of_clicks(
    forecaster: Forecaster, items: Items, slates: Sequences | None, levels: Floats
) -> tuple[Floats, Floats]:
    """A position has its usual clicks if it holds a candidate of its rank; one alone is on top."""
    losses, variances = forecaster.foretell(items, None)["reward"].T
    means, doubts = [], []
    for row, (first, stop) in enumerate(zip(items.bounds[:-1], items.bounds[1:], strict=True)):
        ranked = np.sort(losses[first:stop])
        shown = np.arange(first, stop)[:, None] if slates is None else first + np.c_[slates[row]].T
        length = shown.shape[1]
        clicks = (levels[:length] * np.exp(ranked[:length] - losses[shown])).clip(max=1)
        means.append(1 - clicks.mean(axis=1))
        doubts.append(np.sqrt((clicks**2 * variances[shown]).sum(axis=1)) / length)
    return np.concatenate(means), np.concatenate(doubts).clip(max=0.5)
