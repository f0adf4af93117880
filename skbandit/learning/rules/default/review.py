"""What is decided between rounds, at fixed counts of ratings: who predicts, and how boldly."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules.default import learners
from skbandit.learning.rules.default._fields import ENTRY, LEARNER, STREAM, fields_of
from skbandit.learning.rules.default._memory import CORRECTION
from skbandit.learning.rules.default._policy import prediction_weights
from skbandit.learning.rules.default.comparison import ANSWER, N_MODELS, REWARD, Comparison
from skbandit.learning.rules.default.design import Design
from skbandit.learning.rules.default.guard import Finding, Guard
from skbandit.learning.rules.default.posterior import Posterior
from skbandit.learning.rules.default.status import warn, why_held
from skbandit.learning.rules.default.upgrade import upgraded
from skbandit.learning.state import State


def prepare(state: State, design: Design) -> None:
    """Give a state what the default rule keeps in it, unless it has that."""
    if "learner" in state.vectors:
        return
    draft = upgraded(state).draft(state.capacity)
    learners.equip(draft, design, draft.prior_weight()[0])
    reviewer = Reviewer(draft, design)
    if reviewer.learner.is_warm:
        reviewer.copy_sound_weights(draft.tables["weights"][: draft.n_rows])
        reviewer.hold(int(reviewer.stream.n_ratings) + 1)
    reviewer.plan()
    state.tables, state.vectors = draft.tables, draft.vectors


def review(state: State, design: Design) -> None:
    Reviewer(state, design).review()


class Reviewer:
    def __init__(self, state: State, design: Design) -> None:
        self.state, self.design, self.tuning = state, design, design.tuning
        self.stream, self.guard = fields_of(state, "stream", STREAM), Guard(state, design.tuning)
        self._meet_learner()

    def _meet_learner(self) -> None:
        self.learner = fields_of(self.state, "learner", LEARNER)
        self.comparison = Comparison(self.state, self.tuning)

    def review(self) -> None:
        stream = self.stream
        journal = self.state.vectors["journal"].view(ENTRY)
        entries = journal[: max(0, int(stream.n_entries))]
        was_holding = stream.is_holding
        if was_holding:
            self.weigh(entries)
        if was_holding or not self.watch(entries):
            self.compare(entries)
        if was_holding:
            self.judge(has_correction=(entries["kind"] == CORRECTION).any())
        self.plan()
        self.warn()

    # ---- The comparison

    @property
    def has_learned(self) -> bool:
        """Whether the leader foretells the ratings clearly better than the null model."""
        return bool(self.comparison.leads()[int(self.learner.leader)] > 2 * self.tuning.margin)

    def rivals(self) -> list[int]:
        """The models that may lead. Choices and corrections are the answer model's."""
        design, n_unrated = self.design, self.comparison.fields.n_unrated
        share = n_unrated / max(1, self.learner.n_ratings)
        if not design.has_rewards or share > (0.1 if design.loss_specs else 0.999):
            return [ANSWER]
        last = REWARD + 1 if design.forgetting else N_MODELS
        return list(range(ANSWER if design.loss_specs else REWARD, last))

    def compare(self, entries: NDArray[Any]) -> None:
        learner, comparison, tuning = self.learner, self.comparison, self.tuning
        comparison.fields.n_unrated += np.count_nonzero(entries["kind"] >= CORRECTION)
        rivals = self.rivals()
        if not self.guard.distrusts(entries, comparison):
            comparison.update(entries, rivals, learner)
        comparison.note_staleness(entries)
        leads = comparison.leads()
        if not comparison.is_order_fair:
            # What favours recent ratings would win by foretelling their order. The short spans are
            # barred, and the answer model may take over only if the reward model has clearly lost.
            may_lead = learner.leader == ANSWER or leads[ANSWER] - leads[REWARD] > tuning.defeat
            rivals = [m for m in rivals if m == REWARD or (m == ANSWER and may_lead)] or rivals
        needs_answers = learner.is_warm or comparison.are_all_alike
        if self.design.has_rewards and learner.n_ratings < tuning.window:
            needs_answers = needs_answers or learner.reward.n_columns > learner.reward.widest_head
        usual = learners.usual_leader(self.design, needs_answers)
        present, usual = int(learner.leader), usual if usual in rivals else rivals[0]
        leader = comparison.leader(present, usual, rivals, self.caution())
        # The reward model's spans share their work, so what can rest is that or the answer model.
        others = [leads[m] for m in rivals if (m == ANSWER) != (leader == ANSWER)]
        has_won = not others or leads[leader] - max(others) > tuning.defeat
        learner.effort = min(1, tuning.plenty / max(1, learner.n_ratings)) if has_won else 1
        if self.design.has_rewards:
            self.solve(leader, is_resting=has_won and leader == ANSWER)
        learner.leader = leader
        # Without a start, what raters overlook cannot be told from what is not there.
        loss_specs = [
            each for each in self.design.loss_specs if learner.is_warm or not each.overlooked
        ]
        if learner.answer.n_scored and loss_specs:
            is_hinted = [spec.measure == self.design.hint for spec in loss_specs]
            comparison.choose_loss_model(learner.answer, is_hinted)

    def caution(self) -> float:
        """The margins by which a rival must be ahead of the leader."""
        low, high = self.tuning.cautious_losses
        # The better the ratings, the less a change can gain, and the more it can lose. A page's
        # losses are kept less their usual size, and so do not tell.
        loss = self.comparison.fields.loss[int(self.learner.leader)]
        factor = 1 if self.design.n_positions else high / min(max(loss, low), high)
        # A rival can learn a few recurring inputs by heart, and rank all others at random.
        return factor / max(1 - self.stream.familiarity, low / high)

    def solve(self, leader: int, is_resting: bool) -> None:
        posterior, fields = Posterior(self.state, self.design), self.comparison.fields
        n_new = self.learner.n_ratings - fields.solved_at
        gap = fields.solved_at * (1 if is_resting else self.tuning.growth - 1)
        if not is_resting:  # forgetting takes effect in a solve, so they go on as often as is cheap
            gap = min(gap, max(self.tuning.level_window, posterior.cost / 1e5))
        if n_new >= gap or self.learner.reward.has_news:
            posterior.update(n_new)
            fields.solved_at = self.learner.n_ratings
        if (span := max(0, leader - REWARD)) != self.learner.reward.span:
            posterior.choose(span)

    # ---- The guard

    def watch(self, entries: NDArray[Any]) -> bool:
        """Return whether it has raised the alarm, and so a new learner has taken over."""
        guard, learner, stream = self.guard, self.learner, self.stream
        # A learner from nothing has, as yet, neither a usual level nor weights to fall back on.
        if not learner.is_warm and learner.n_ratings < self.tuning.window:
            guard.fields.watched = learner.leader
            return False
        onset = guard.watch(entries, self.comparison) if "sound" in self.state.tables else None
        if onset is None:
            if guard.is_calm:
                guard.fields.watched = learner.leader
                if stream.n_ratings > guard.fields.next_copy:
                    self.copy_sound_weights()
            return False
        has_worsened = stream.level > self.comparison.fields.loss[int(guard.fields.watched)]
        self.hold(onset)
        guard.calm_down()
        guard.fields.has_worsened = has_worsened
        guard.fields.is_alarmed = True
        # What the earlier ratings taught is in the sound weights.
        learners.restart(self.state, self.design, (None, 0), onset, onset, oldest=onset)
        self._meet_learner()
        return True

    def copy_sound_weights(self, table: NDArray[np.float64] | None = None) -> None:
        """By default those that predict."""
        state, fields, n_rows = self.state, self.guard.fields, self.state.n_rows
        table = prediction_weights(state).table(n_rows) if table is None else table
        if "sound" not in state.tables:
            state.table("sound", table.shape[1])
            state.tables = dict(state.tables)
        state.tables["sound"][:n_rows] = table
        fields.sound_weight = state.prior_weight()[0]
        gap = max(self.tuning.level_window, self.learner.n_ratings * (self.tuning.growth - 1) / 4)
        fields.next_copy = self.stream.n_ratings + gap

    def hold(self, since: int) -> None:
        self.guard.begin_hold(since)
        self.stream.is_holding = True
        self.state.prior_weight()[0] = self.guard.fields.sound_weight

    def weigh(self, entries: NDArray[Any]) -> None:
        leader, fields = int(self.learner.leader), self.comparison.fields
        deviations = entries["forecasts"][:, leader] - entries["offset"] - fields.forecast[leader]
        deviations *= fields.count[leader] > 0
        self.guard.weigh(entries, deviations, self.design.is_choice)

    def judge(self, has_correction: bool) -> None:
        state, fields, is_start = self.state, self.guard.fields, not self.guard.fields.is_alarmed
        finding, first, differs = self.guard.verdict(self.has_learned)
        if has_correction:
            finding, first, differs = Finding.SOUND, int(fields.since), False
        if finding is Finding.NOTHING:
            return
        since, start = int(fields.since), (state.tables.get("start"), self.learner.start_weight)
        if finding is Finding.REVERSED:  # it must not learn the reverse, and find that confirmed
            fields.warned_at *= fields.is_reversed
            fields.is_reversed = True
            self.guard.forget_evidence()
            learners.restart(state, self.design, start, since, int(self.stream.n_ratings) + 1)
            return self._meet_learner()
        if is_start and not (differs or fields.is_reversed):
            first = since
        elif is_start:
            learners.restart(state, self.design, start, since, first)
        elif finding is Finding.BETTER:
            fields.changed_at = first = since
        else:  # the ratings have been mended, or have changed their scale
            sound = state.tables["sound"], fields.sound_weight
            learners.restart(state, self.design, sound, since, first)
        fields.n_set_aside += first - since
        earlier = self.comparison
        self._meet_learner()
        if is_start:
            self.comparison.inherit_loss_models(earlier)
        fields.watched = self.learner.leader
        self.stream.is_holding = False
        if not is_start and finding is Finding.BETTER:
            self.copy_sound_weights()
        # What ended the hold may have been chance, so the sound weights stay for a while.
        fields.next_copy = self.stream.n_ratings + self.tuning.window

    def warn(self) -> None:
        """At once if something is wrong; else whenever a long hold has grown fourfold."""
        fields = self.guard.fields
        if not self.stream.is_holding:
            return
        n_held = self.stream.n_ratings - fields.since + 1
        is_news = not fields.warned_at and (fields.is_reversed or fields.is_alarmed)
        if is_news or n_held >= max(self.tuning.plenty, 4 * fields.warned_at):
            fields.warned_at = n_held
            warn(why_held(self.state))

    # ---- Until the next review

    def plan(self) -> None:
        stream, learner, tuning, design = self.stream, self.learner, self.tuning, self.design
        self.set_policy()
        if stream.is_holding:
            stream.probe_share = self.guard.probe_share(self.has_learned)
        elif design.has_prior:
            scale = learner.answer.start_scale
            if learner.leader != ANSWER:
                scale = learner.reward.unit * learner.reward.start_coef
            self.state.prior_weight()[0] = learner.start_weight * scale
        least, most = tuning.review_gaps
        # Of very many ratings, a sample is enough to go by.
        stream.journal_share = max(
            10 * tuning.plenty / (1 + learner.n_ratings), tuning.least_sample
        )
        if stream.is_holding or learner.leader > REWARD or not self.guard.is_calm:
            most, stream.journal_share = int(tuning.level_window), 1
        gap = int(min(max(learner.n_ratings / 32, min(least, 1 + learner.n_ratings / 3)), most))
        gap *= max(1, design.n_positions)
        size = (gap + design.n_positions) * ENTRY.itemsize // 8
        if len(self.state.vectors.get("journal", ())) < size:
            self.state.vectors = self.state.vectors | {"journal": np.zeros(size)}
        stream.n_entries, stream.n_due, learner.reward.has_news = 0, gap, 0

    def set_policy(self) -> None:
        learner, tuning, design = self.learner, self.tuning, self.design
        learner.log_floor = math.log(tuning.floor) if design.is_choice else 0
        # The answer model has doubts of its own only about labels.
        has_own = learner.leader == ANSWER and design.has_labels
        learner.has_doubts = design.has_rewards and not (has_own or design.needs_graph)
        if learner.has_doubts and learner.leader != ANSWER:
            # Pages and known inputs teach only by how a draw differs from the policy's mean.
            by_chance = 1 if design.n_positions else self.stream.familiarity
            sharpness, optimism = tuning.reward_policy
            learner.sharpness = sharpness + by_chance * (tuning.chance_sharpness - sharpness)
            learner.optimism = (1 - by_chance) * optimism
        elif learner.leader != ANSWER:  # a doubt for each of a graph's edges would cost too much
            spans = Posterior(self.state, design).spans[int(learner.reward.span)]
            error = math.sqrt(learner.reward.noise / (spans["count"] + 5 * tuning.window))
            learner.sharpness = 4 / (tuning.graph_temperature * learner.reward.unit * error)
        else:
            sharpness, optimism = tuning.answer_policy
            lapse = learner.answer.rater_model.noise.lapse / math.sqrt(
                1 + learner.n_ratings / tuning.window
            )
            temperature = 1 / sharpness
            if design.has_labels and not learner.is_warm:
                # Labels that share a rating must vary; classes are tried for their doubt.
                temperature = temperature / 2 + 2 * lapse if design.is_choice else 2 * temperature
            learner.sharpness = 1 / (temperature * self.overconfidence() + lapse)
            learner.optimism = optimism * design.labels_compete

    def overconfidence(self) -> float:
        """Scores go on growing even where the model stays wrong, until it shows one output only.

        Under other losses than a count, a softer policy would seldom show a long chunk whole.
        """
        rater_model, fields = self.learner.answer.rater_model, self.comparison.fields
        loss_specs = self.design.loss_specs[int(rater_model.loss_model) :]
        if not loss_specs or loss_specs[0].measure != "hamming" or self.learner.is_warm:
            return 1
        factor = fields.loss[ANSWER] / (rater_model.range * fields.forecast[ANSWER] + 0.01)
        return self.tuning.count_softness * max(1, factor)
