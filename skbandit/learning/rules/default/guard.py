"""Whether the ratings have to do with what was shown.

While the guard *watches*, CUSUM tests set the leader's forecasts against the mere level of the
ratings, and its errors against their usual size. While it *holds*, the sound weights predict, and
it weighs the ratings of probes against those of the best outputs. Chance decides which request is
a probe, so no input can imitate that.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules.default._fields import fields_of
from skbandit.learning.rules.default.comparison import ANSWER, Comparison, is_run
from skbandit.learning.rules.default.tuning import Tuning
from skbandit.learning.state import State

Floats = NDArray[np.float64]

GUARD = np.dtype(
    [
        # Ratings are named by their numbers, which count from 1.
        # The CUSUMs, the rating with which each left 0, and the model that they are about.
        ("cusums", "f8", 3),
        ("onsets", "f8", 3),
        ("watched", "f8"),
        # The variance that thumbs of the same mean would have, and how much of it the ratings lack.
        ("thumbs_variance", "f8"),
        ("middling", "f8"),
        # The watched model's mean squared error.
        ("error", "f8"),
        # When the sound weights may next be replaced, and the weight of a prior beside them.
        ("next_copy", "f8"),
        ("sound_weight", "f8"),
        # The first rating of the present hold, and what is known of it.
        ("since", "f8"),
        ("is_alarmed", "f8"),  # as opposed to a hold around the user's start
        ("is_reversed", "f8"),
        ("has_worsened", "f8"),
        ("n_probes", "f8"),
        # While holding, running means of the loss and of showing the best output.
        ("n_weighed", "f8"),
        ("mean_loss", "f8"),
        ("mean_best", "f8"),
        # The ratings that earlier holds have set aside, and the last change of world.
        ("n_set_aside", "f8"),
        ("changed_at", "f8"),
        # The size of the present hold when it was last warned of.
        ("warned_at", "f8"),
    ]
)
# A stretch of a hold: its first rating; for each contrast, its sum of products with the reward and
# the variance of that; and the variance of the first contrast itself.
STRETCH = np.dtype(
    [("first", "f8"), ("sums", "f8", 2), ("variances", "f8", 2), ("information", "f8")]
)
_MOST_STRETCHES = 64
# The contrasts: the best output against all others, and those that the leader prefers against it.
_SOUND, _LEADER = range(2)
# The most that a rating counts for because another policy was less likely to show it.
_MOST_IMPORTANCE = 20.0
_LEAST_CHANCE = 2e-3


class Finding(Enum):
    NOTHING = auto()
    #: The sound weights' best outputs are rated above the others, or below them.
    SOUND = auto()
    REVERSED = auto()
    #: What the leader prefers is rated above those.
    BETTER = auto()


class Verdict(NamedTuple):
    finding: Finding
    #: The rating from which on it holds, and whether those before that clearly say otherwise.
    first: int = 0
    differs: bool = False


class Guard:
    def __init__(self, state: State, tuning: Tuning) -> None:
        self.state, self.tuning, self.fields = state, tuning, fields_of(state, "guard", GUARD)

    # ---- Watching

    @property
    def is_calm(self) -> bool:
        return bool(self.fields.cusums.max() < self.tuning.alarm / 4)

    def distrusts(self, entries: NDArray[Any], comparison: Comparison) -> bool:
        """Whether suspicious ratings would become the usual ones before they can raise the alarm.

        That happens to a short record, and with a run of one rating. Others may be a mere swing.
        """
        if self.fields.cusums[0] <= self.tuning.margin:
            return False
        is_short = comparison.fields.count[int(self.fields.watched)] < self.tuning.window / 2
        return bool(is_short) or is_run(entries)

    def watch(self, entries: NDArray[Any], comparison: Comparison) -> int | None:
        """If the ratings have stopped making sense, the first one that did."""
        fields, model = self.fields, int(self.fields.watched)
        entries = entries[~np.isnan(entries["forecasts"][:, model])]
        if not len(entries):
            return None
        losses, record = entries["loss"].clip(0, 1), comparison.fields
        foretold, recent, usual = self._forecasts(entries, comparison, model)
        dispersion = max(0.1, 1 - fields.middling / (fields.thumbs_variance + 1))
        # The first two alternatives are that the recent level, or the usual one, foretells better.
        level_gains = _fit(losses, np.array([recent, usual])) - _fit(losses, foretold)
        # The third is that the ratings are foretold as before, but much worse.
        errors, growth = (losses - foretold) ** 2, self.tuning.error_growth
        usual_error = fields.error or (record.errors[model] + 0.25) / (record.n_compared + 1)
        error_gains = (errors / (usual_error + 0.005) * (1 - 1 / growth) - np.log(growth)) / 2
        gains = np.concatenate([level_gains / dispersion, [error_gains]]).clip(-2, 2)
        # An allowance lets a model as good as the null model come to rest. For the recent level it
        # is larger, or ratings with little noise would show any slight drift.
        allowances = np.array([[1 / dispersion], [1], [1]]) / self.tuning.window
        gains = entries["weight"] * gains - allowances
        paths = np.concatenate([fields.cusums[:, None], gains], axis=1).cumsum(axis=1)
        lowest = paths.min(axis=1)
        fields.cusums = paths[:, -1] - np.minimum(lowest, 0)
        numbers = np.concatenate([entries["number"], entries["number"][-1:] + 1])
        fields.onsets = np.where(lowest <= 0, numbers[paths.argmin(axis=1)], fields.onsets)
        kept = np.exp(-len(entries) / self.tuning.record_window)
        fields.error = kept * usual_error + (1 - kept) * errors.mean()
        fields.middling = kept * fields.middling + losses @ (1 - losses)
        fields.thumbs_variance = kept * fields.thumbs_variance + usual @ (1 - usual)
        if fields.cusums.max() < self.tuning.alarm:
            return None
        return int(fields.onsets[fields.cusums.argmax()])

    def _forecasts(
        self, entries: NDArray[Any], comparison: Comparison, model: int
    ) -> tuple[Floats, Floats, Floats]:
        """Of each loss: by a model, by the ratings' recent level, and by their usual level."""
        offsets, recent, usual = entries["offset"], entries["level"], comparison.fields.loss[model]
        plain = comparison.calibrated(entries["forecasts"][:, model] - offsets, model)
        if comparison.fields.count[model] < self.tuning.level_window and self.fields.n_weighed:
            # A restarted model has no record yet, so only the level at the hold's end is known.
            usual = self.fields.mean_loss
            plain = np.full_like(recent, usual)
        # The best of a few variants counts. A model that is learning may earn better ratings than
        # it expects, and a new loss model shifts all the answer model's forecasts at once.
        variants = [plain, plain + np.minimum(0, recent - usual)]
        if model == ANSWER:
            variants.append(plain + (usual - plain.mean()))
        means = np.array([*variants, recent, np.full_like(recent, usual)]) + offsets
        means = means.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        best = _fit(entries["loss"].clip(0, 1), means[: len(variants)]).sum(axis=1).argmax()
        return means[best], *means[len(variants) :]

    def calm_down(self) -> None:
        self.fields.cusums = self.fields.error = 0

    # ---- Holding

    def begin_hold(self, since: float) -> None:
        fields = self.fields
        fields.since, fields.n_weighed, fields.n_probes, fields.warned_at = since, 0, 0, 0
        fields.is_reversed = fields.has_worsened = 0
        self.forget_evidence()

    def forget_evidence(self) -> None:
        self.state.vectors["evidence"] = np.zeros(0)

    def weigh(self, entries: NDArray[Any], deviations: Floats, is_choice: bool) -> None:
        """Take in a journal; ``deviations`` are those of the leader's forecasts from their mean."""
        if (is_output := ~np.isnan(entries["is_best"])).any():
            contrasts = self._contrasts(entries[is_output], deviations[is_output], is_choice)
            self._add_stretch(entries[is_output], *contrasts)
        if len(positions := entries[~np.isnan(entries["standings"][:, 0])]):
            # A page's own clicks are its level, so no input can imitate these either.
            sound, leader = positions["standings"].T
            self._add_stretch(positions, *_with_spreads(sound, leader - sound))

    def _contrasts(
        self, entries: NDArray[Any], deviations: Floats, is_choice: bool
    ) -> tuple[Floats, Floats]:
        """What should go with a good rating if the sound weights, or the leader, are right.

        Under the policy each has a mean of 0, whatever the input. Their variances come second.
        """
        is_best, best, preferred = (
            entries[k] for k in ("is_best", "chance_best", "chance_preferred")
        )
        shares = _running(self.fields.mean_best, is_best, self.fields.n_weighed)
        self.fields.mean_best = shares[-1]
        self.fields.n_probes += (1 - best).sum()
        is_drawn = entries["logged"] < 0
        log_ratios = np.where(is_drawn, entries["log_prob"] - entries["logged"], -np.inf)
        if np.mean(is_drawn if is_choice else np.abs(log_ratios) < 1) < 0.5:
            # There is no randomness to go by, so requests are compared with each other.
            return _with_spreads(-np.nan_to_num(deviations), shares[:-1] - is_best)
        contrasts = np.array([is_best - best, entries["is_preferred"] * best - is_best * preferred])
        spreads = is_drawn * best * np.array([1 - best, preferred * (best + preferred)])
        return contrasts * np.exp(np.minimum(log_ratios, np.log(_MOST_IMPORTANCE))), spreads

    def _add_stretch(self, entries: NDArray[Any], contrasts: Floats, spreads: Floats) -> None:
        fields, losses = self.fields, entries["loss"].clip(-1, 2) - entries["offset"]
        means = _running(fields.mean_loss, losses, fields.n_weighed)
        rewards = entries["weight"] * (means[:-1] - losses)
        rewards[0] *= fields.n_weighed > 0
        if is_run(entries) and entries["offset"].any():
            rewards[:] = 0  # they would be the offsets' own drift, which may well look systematic
        fields.mean_loss = means[-1]
        fields.n_weighed = min(fields.n_weighed + len(entries), self.tuning.level_window)
        # With this mixture of the seen and the expected variance, no skew makes the sums lucky.
        # The positions of a page hang together.
        firsts = np.flatnonzero(np.diff(entries["number"], prepend=0))
        seen = np.add.reduceat(contrasts * rewards, firsts, axis=1) ** 2
        expected = (
            (spreads * rewards**2).sum(axis=1) if len(firsts) == len(entries) else seen.sum(axis=1)
        )
        variances = (seen.sum(axis=1) + 2 * expected) / 3
        information = np.mean(spreads[_SOUND]) * len(entries)
        stretch = np.r_[entries["number"][0], contrasts @ rewards, variances, information]
        stretches = np.r_[self.state.vectors["evidence"], stretch].reshape(-1, len(stretch))
        if len(stretches) > _MOST_STRETCHES:  # the older half grows coarser
            older = stretches[: _MOST_STRETCHES // 2]
            merged = np.c_[older[::2, 0], older[::2, 1:] + older[1::2, 1:]]
            stretches = np.r_[merged, stretches[len(older) :]]
        self.state.vectors["evidence"] = stretches.ravel()

    def _scores(self) -> tuple[NDArray[Any], Floats]:
        """The stretches, and both contrasts' z-scores from each of them on."""
        stretches = self.state.vectors["evidence"].view(STRETCH)
        sums, variances = (np.cumsum(stretches[k][::-1], 0)[::-1] for k in ("sums", "variances"))
        return stretches, sums / np.sqrt(variances + 1e-12)

    def verdict(self, has_learned: bool) -> Verdict:
        """A start that is worse than chance means reversed ratings; a former self, a new world.

        ``has_learned`` tells whether the leader foretells the ratings better than their mean does.
        """
        stretches, scores = self._scores()
        if not len(stretches):
            return Verdict(Finding.NOTHING)
        needed = (2 * self.tuning.evidence) ** 0.5
        best_scores = scores.max(axis=0)
        is_better = best_scores[_LEADER] > needed
        if self.fields.is_alarmed and not has_learned:
            # A long hold is tested so often that chance gets through, and would replace the model.
            is_better = best_scores[_LEADER] > needed * 2**0.5
        elif not self.fields.is_alarmed:
            if scores[:, _SOUND].min() < -needed:
                return Verdict(Finding.REVERSED)
            # Reversed ratings prefer other outputs too.
            is_better &= not self.fields.is_reversed and scores[0, _SOUND] > 0
        if not (is_better or best_scores[_SOUND] > needed):
            return Verdict(Finding.NOTHING)
        contrast = _LEADER if is_better else _SOUND
        first = np.flatnonzero(scores[:, contrast] >= 0.95 * best_scores[contrast])[-1]
        differs = first > 0 and _gap(stretches[:first], stretches[first:], contrast) > needed * 0.6
        # A long run of one rating needs no probes to show that it says nothing.
        varied = int(stretches["variances"].any(axis=1).argmax())
        if not differs and np.ptp(stretches["first"][[0, varied]]) > self.tuning.level_window:
            first, differs = varied, True
        finding = Finding.BETTER if is_better else Finding.SOUND
        return Verdict(finding, int(stretches["first"][first]), differs)

    def probe_share(self, has_learned: bool) -> float:
        """More while the ratings have turned worse or look promising, but not for ever."""
        tuning, fields, (stretches, scores) = self.tuning, self.fields, self._scores()
        is_promising = has_learned or (len(stretches) and scores[0].max() > tuning.margin)
        if fields.is_reversed or not (is_promising or fields.has_worsened):
            return tuning.probe_share
        share = tuning.urgent_probe_share * min(1, tuning.patience / (1 + fields.n_probes))
        return max(tuning.probe_share, share)


def _fit(losses: Floats, means: Floats) -> Floats:
    """The log-likelihood of thumbs, which serves any ratings once divided by their dispersion."""
    return losses * np.log(means) + (1 - losses) * np.log1p(-means)


def _running(mean: float, values: Floats, count: float) -> Floats:
    """The mean before each value, and after the last; ``count`` came before."""
    counts = count + np.arange(len(values) + 1)
    return (mean * count + np.r_[0, np.cumsum(values)]) / np.maximum(counts, 1)


def _with_spreads(*contrasts: Floats) -> tuple[Floats, Floats]:
    return np.array(contrasts), np.mean(np.square(contrasts), axis=1, keepdims=True)


def _gap(earlier: NDArray[Any], later: NDArray[Any], contrast: int) -> float:
    """The z-score by which a contrast earns more in the later stretches."""
    effects, variances = [], []
    for part in (earlier, later):
        information = part["information"].sum() + 1e-12
        effects.append(part["sums"][:, contrast].sum() / information)
        variances.append(part["variances"][:, contrast].sum() / information**2)
    return float((effects[1] - effects[0]) / (sum(variances) + 1e-300) ** 0.5)
