"""The models' records in foretelling recent ratings, and which of them predicts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules.default._fields import ENTRY, LEARNER, Fields, fields_of
from skbandit.learning.rules.default.tuning import Tuning
from skbandit.learning.state import State

Floats = NDArray[np.float64]
#: The models: the answer model, the reward model that does not forget, and those that do.
ANSWER, REWARD = 0, 1
N_MODELS = ENTRY["forecasts"].shape[0]
RANGES = np.array([1, 0.75, 0.5, 0.25])

_EACH = "f8", N_MODELS
COMPARISON = np.dtype(
    [
        # Running means of each model's forecasts and of their losses, less the offsets.
        ("count", *_EACH),
        ("forecast", *_EACH),
        ("loss", *_EACH),
        # Fading sums of the forecasts' deviations times themselves, and times the losses'.
        ("squares", *_EACH),
        ("products", *_EACH),
        # Over the ratings that all models foretold: the squared errors, and the null model's.
        ("errors", *_EACH),
        ("null_errors", "f8"),
        ("n_compared", "f8"),
        # The mean log-density of the ratings under each loss model and range.
        ("log_densities", "f8", LEARNER["answer"]["log_densities"].shape),
        ("n_scored", "f8"),
        ("worst_loss", "f8"),
        # Of the feedback that only the answer model reads in full: choices and corrections.
        ("n_unrated", "f8"),
        ("solved_at", "f8"),
        # Of the better and the worse ratings: their number, and how far the policy has moved since.
        ("n_by_outcome", "f8", 2),
        ("staleness", "f8", 2),
    ]
)


def is_run(entries: NDArray[Any]) -> bool:
    """Whether a journal has one rating throughout."""
    return len(set(entries["loss"].tolist())) == 1


class Comparison:
    """All forecasts are moved to the recent level of the ratings, which is the null model's.

    Those of the models that do not forget are scaled too; the answer model's are losses, which
    need not be on the ratings' scale.
    """

    def __init__(self, state: State, tuning: Tuning) -> None:
        self.fields, self.tuning = fields_of(state, "comparison", COMPARISON), tuning

    @property
    def slopes(self) -> Floats:
        """Of the losses on each model's forecasts."""
        return ((self.fields.products + 0.1) / (self.fields.squares + 0.1)).clip(0, 2)

    def calibrated(self, forecasts: Floats, model: int) -> Floats:
        """Both are less their offsets."""
        fields = self.fields
        return fields.loss[model] + self.slopes[model] * (forecasts - fields.forecast[model])

    def update(self, entries: NDArray[Any], rivals: list[int], learner: Fields) -> None:
        """Take in a journal. ``rivals`` are the models that can read its kind of feedback."""
        fields, tuning = self.fields, self.tuning
        forecasts = entries["forecasts"] - entries["offset"][:, None]
        losses = (entries["loss"] - entries["offset"])[:, None]
        is_given = ~np.isnan(forecasts)
        weights = entries["weight"][:, None] * is_given
        deviations = np.where(is_given, forecasts - fields.forecast, 0)
        surprises, has_means = losses - fields.loss, fields.count > 0

        if (is_paired := is_given[:, rivals].all(axis=1) & has_means[rivals].all()).any():
            slopes = np.where(np.arange(N_MODELS) > REWARD, 1, self.slopes)
            paired = entries["weight"] * is_paired
            kept = np.exp(-paired.sum() / tuning.record_window)
            errors = (surprises - slopes * deviations) ** 2
            if learner.leader <= REWARD:
                # Ratings that improve are no reason to forget, though a short span follows them.
                has_improved = entries["level"] < fields.loss[REWARD]
                errors[has_improved, REWARD + 1 :] = errors[has_improved, REWARD, None]
            fields.errors = kept * fields.errors + paired @ errors
            fields.null_errors = kept * fields.null_errors + paired @ surprises[:, rivals[0]] ** 2
            fields.n_compared = kept * fields.n_compared + paired.sum()

        fields.worst_loss = entries["loss"].max(initial=fields.worst_loss)
        counts = weights.sum(axis=0)
        kept = np.exp(-counts / max(tuning.record_window, learner.n_ratings / 2))
        weighted = weights * deviations
        fields.squares = kept * fields.squares + has_means * (weighted * deviations).sum(axis=0)
        fields.products = kept * fields.products + has_means * (weighted * surprises).sum(axis=0)
        fields.count = np.exp(-counts / tuning.window) * fields.count + counts
        fields.forecast = fields.forecast + weighted.sum(axis=0) / (fields.count + 1e-300)
        fields.loss = fields.loss + (weights * surprises).sum(axis=0) / (fields.count + 1e-300)

    def inherit_loss_models(self, earlier: "Comparison") -> None:
        """How well each has fitted the ratings under an earlier learner with the same start."""
        for name in ("log_densities", "n_scored", "worst_loss"):
            setattr(self.fields, name, getattr(earlier.fields, name))

    def note_staleness(self, entries: NDArray[Any]) -> None:
        entries, fields = entries[entries["logged"] < 0], self.fields
        if len(entries):
            is_worse = (entries["loss"] - entries["offset"] > fields.loss[REWARD]).astype(np.intp)
            moves = np.minimum(1, np.abs(entries["log_prob"] - entries["logged"]))
            kept = np.exp(-len(entries) / self.tuning.plenty)
            fields.n_by_outcome = kept * fields.n_by_outcome + np.bincount(is_worse, minlength=2)
            fields.staleness = kept * fields.staleness + np.bincount(is_worse, moves, 2)

    @property
    def is_order_fair(self) -> bool:
        """If clicks come at once and zeros late, the last ratings are no sample of the world."""
        staleness = (self.fields.staleness + 1) / (self.fields.n_by_outcome + 2)
        return bool(staleness.max() < self.tuning.most_lag * staleness.min() + 0.1)

    @property
    def are_all_alike(self) -> bool:
        return bool(self.fields.null_errors <= 1e-12 * self.fields.n_compared)

    def leads(self) -> Floats:
        """The nats by which each model is ahead of the null model."""
        fields = self.fields
        least = 1e-6 * fields.n_compared + 1e-12
        return (
            fields.n_compared / 2 * np.log((fields.null_errors + least) / (fields.errors + least))
        )

    def leader(self, present: int, usual: int, rivals: list[int], caution: float) -> int:
        """Any but the usual one must beat the null model too, which it may only be imitating."""
        leads, margin = self.leads(), self.tuning.margin
        models = np.arange(N_MODELS)
        standing = leads - margin * (models != usual) - 2 * margin * (models > REWARD)
        standing[present] += caution * margin
        least = margin - caution * margin * (models == present)
        able = [m for m in rivals if m == usual or leads[m] > least[m]]
        return max(able, key=standing.__getitem__)

    def choose_loss_model(self, answer: Fields, is_hinted: list[bool]) -> None:
        """The loss model that fits best, and the share of the range that the rater uses."""
        fields, tuning, rater_model = self.fields, self.tuning, answer.rater_model
        fields.n_scored += answer.n_scored
        span = max(answer.n_scored, min(fields.n_scored + 30, tuning.window))
        fields.log_densities += (
            answer.log_densities - answer.n_scored * fields.log_densities
        ) / span
        answer.n_scored = answer.log_densities = 0
        standing = fields.log_densities.reshape(-1, len(RANGES))[: len(is_hinted)].copy()
        standing[
            min(int(rater_model.loss_model), len(standing) - 1), rater_model.range == RANGES
        ] += tuning.margin / 100
        standing[:, np.minimum(1, fields.worst_loss) > RANGES] = -np.inf
        standing[:, 0] += tuning.margin / span
        standing[is_hinted] += tuning.head_start / max(100, fields.n_scored)
        rater_model.loss_model, place = divmod(int(standing.argmax()), len(RANGES))
        rater_model.range = RANGES[place]
