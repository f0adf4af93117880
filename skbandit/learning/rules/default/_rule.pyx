"""A round of the default rule: show, keep the answer, step on it, and replay some others."""

cimport cython
from libc.math cimport exp, fabs, isnan
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport Doubles, doubles
from skbandit._native.kernels cimport vector
from skbandit._native.random cimport uniform
from skbandit.feedback._judges cimport Answer
from skbandit.learning.optimizers._dual cimport DualAscent
from skbandit.learning.rules._base cimport MOVE, STAY, UNANSWERED, Rule
from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._clicks cimport Clicks
from skbandit.learning.rules.default._likelihood cimport Likelihood, Reading, fit_own_scores
from skbandit.learning.rules.default._memory cimport (
    CHOSEN, CORRECTED, MARKED, RATED, Header, Memory, Rating, Recalled,
)
from skbandit.learning.rules.default._policy cimport Policy
from skbandit.learning.rules.default._regression cimport Line, Regression
from skbandit.learning.rules.default._start cimport Scale, Start
from skbandit.learning.rules.default._trust cimport N_CLUES, Trust, restart_if_moved, weigh
from skbandit.learning.rules.default._tuning cimport Tuning, expect, follow
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Output
from skbandit.structures._pairs cimport draw_rivals

import numpy as np

# The weight of an untrusted rating: it changes no prediction, yet shows what would be learned.
cdef double DISTRUSTED = 1e-6
# Rows of a step that are smaller than this are not worth their time.
cdef double LEAST_STEP = 1e-3
# The surprisal below which the belief is sure of an output.
cdef double SURE = 0.01
# With rarer rebuilds, features far from 0 can derail a classifier before they are centred.
cdef double REBUILD_GROWTH = 1.3
# After so many ratings the statistics have settled, and a rebuild would only stall its call.
cdef double SETTLED = 30000
# Without replays, full steps derail about one new tagger in four, which then loses trust for good.
cdef double ERRATIC_DAMPING = 4
# Above this mean loss a tagger's posteriors are little more than its belief. Own scores would then
# sink whatever it doubts, until it takes each sentence for one chunk.
cdef double HOPELESS = 0.8

cdef enum:
    N_SWEEPS = 6


cdef struct Accounts:
    # Whether ratings are regressed, and the mean chance of guessing one right candidate.
    double regresses, luck
    Reading reading
    Line line


cdef struct Knowledge:
    double count, is_warm
    # The replays that are due, the count at the last rebuild, and the rounds left of a repair.
    double due, rebuilt, repair
    # As they are, and as they were before the ratings came into doubt.
    Accounts accounts, sound
    Scale scale
    Trust trust


@cython.final
cdef class Default(Rule):
    """``design`` is a ``Design``. Without ``DualAscent``, it hands each gradient to the optimizer."""

    cdef object design
    cdef Tuning tuning
    cdef bint has_labels, is_choice, may_regress, needs_graph, compares, is_tempered
    cdef double forgetting, prior_strength, max_importance, n_logged

    cdef DualAscent dual
    cdef Memory memory
    cdef Structure workspace
    cdef Recalled recalled
    cdef Belief belief
    cdef Likelihood likelihood
    cdef Regression regression
    cdef Clicks clicks
    cdef Start start
    cdef Policy policy
    cdef const double[::1] expected_scores
    cdef Doubles own_scores, gradient, direction
    # Of the gradient's log-likelihood; below 0, it is to be read from the gradient.
    cdef double curvature

    cdef Knowledge* known
    cdef double* is_mixed

    def __init__(self, design):
        self.design, self.tuning = design, design.tuning._asdict()
        self.has_labels, self.is_choice = design.has_labels, design.is_choice
        self.may_regress, self.needs_graph = design.may_regress, design.needs_graph
        self.compares, self.is_tempered = design.compares, design.is_tempered
        self.forgetting, self.prior_strength = design.forgetting, design.prior_strength
        self.max_importance, self.n_logged = design.max_importance, design.n_logged
        self.effort = 1 + <Py_ssize_t>self.tuning.replays
        self.workspace, self.recalled = design.workspace(), Recalled()
        self.workspace.bind(self.recalled)
        self.belief, self.likelihood = Belief(), Likelihood(*design.loss_models(), self.tuning.window)
        self.regression = Regression(
            not self.has_labels, self.tuning.unit, self.tuning.temperature, self.tuning.window
        )
        self.policy = Policy(
            self.tuning, self.forgetting, self.has_labels and not self.is_choice,
            design.opening_entropies(),
        )
        if design.n_positions:
            self.clicks = Clicks(design.n_positions, design.position_bias, self.tuning.window)
        self.expected_scores = np.array(design.expected_scores(self.tuning.continuation), float)
        self.own_scores, self.gradient, self.direction = Doubles(), Doubles(), Doubles()

    cdef int attach(self, state) except -1:
        if self.memory is None:
            self.dual = self.optimizer if isinstance(self.optimizer, DualAscent) else None
            self.memory = Memory(0 if self.dual is None else self.design.n_bytes)
            entropy, rate = self.tuning.start_entropy, self.tuning.start_rate
            if self.is_tempered:
                entropy = rate = 0
            self.start = Start(self.dual, self.design.has_prior, entropy, rate)
        cdef Py_ssize_t size = sizeof(Knowledge) // sizeof(double)
        cdef bint is_new = "knowledge" not in state.vectors
        cdef Knowledge* known = <Knowledge*>doubles(state.vector("knowledge", size), size)
        self.known, self.start.scale = known, &known.scale
        self.likelihood.reading, self.regression.line = &known.accounts.reading, &known.accounts.line
        self.is_mixed = doubles(state.vector("mixed", 1), 1)
        self.start.attach(state)
        self.policy.attach(state, self.structure.stride, self.has_labels)
        self.regression.attach(state)
        self.memory.attach(state)
        if self.clicks is not None:
            self.clicks.attach(state)
        if is_new:
            self.likelihood.begin()
            self.regression.begin()
            self.start.begin()
            known.is_warm = self.start.exists()
            known.trust.is_trusted = not (known.is_warm and self.tuning.evidence)
            known.accounts.regresses = self.likelihood.n_models == 0
            known.sound = known.accounts
            if known.is_warm:
                self.policy.count_start()
        self.update_policy()
        return 0

    cdef double share_of_average(self) noexcept nogil:
        return not (self.judge.is_log and self.has_labels)

    cdef int play(self) except -1 nogil:
        cdef Header header
        cdef Output shown, rival = Output(self.second.data, 0)
        cdef const double* marks = NULL
        memset(&header, 0, sizeof(Header))
        if not self.consult(&header, &shown, &rival, &marks):
            return UNANSWERED
        if self.dual is not None and self.tuning.shortens_average:
            self.dual.haste = self.haste()
        if self.rounds >= self.n_logged:  # a later pass over a log brings nothing new
            if self.share_kept() < 1:  # it would fit the log's end at the expense of the rest
                return UNANSWERED
            self.replay_next()
            return STAY

        cdef Knowledge* known = self.known
        cdef Rating rating
        self.keep(header, shown, rival, marks, &rating)
        cdef Py_ssize_t overturned = 0
        if header.kind == CORRECTED or header.kind == CHOSEN:  # these are taken at their word
            self.differentiate(self.structure, &rating, False)
            rating.header.is_trusted = True
        else:
            overturned = self.assess(&rating)
            rating.header.is_trusted = known.trust.is_trusted != 0
        if self.dual is None:
            self.update_policy()
            memcpy(self.coefs, self.gradient.data, self.structure.n_parts * sizeof(double))
            return MOVE if rating.header.is_trusted else UNANSWERED

        cdef bint is_active = rating.header.is_trusted or overturned or known.repair > 0
        if not is_active and known.trust.is_proven:
            return UNANSWERED
        if not self.likelihood.counts_labels():
            self.policy.overconfidence.now = 0
        elif header.kind == RATED and rating.header.is_trusted and not self.is_tempered:
            if uniform(&self.random) < self.share_of_effort() * self.tuning.calibrates:
                self.calibrate_policy(&rating)
        if known.count == 1:
            self.add_expected_scores()
        self.revise(self.structure, &rating, 0)
        if is_active:
            if self.start.exists():
                self.start.settle()
            self.overturn(overturned)
            self.rehearse()
        self.update_policy()
        return STAY

    # ---- Showing

    cdef bint consult(
        self, Header* header, Output* shown, Output* rival, const double** marks
    ) except -1 nogil:
        """Put the round's question, and note the kind of answer; return whether there was one."""
        cdef Answer answer
        cdef double lead
        if self.judge.is_log:
            shown[0] = self.judge.recall(self.index, 0)
            if self.compares:
                rival[0] = self.judge.recall(self.index, 1)
        elif self.compares:
            shown.data = self.first.data
            if not draw_rivals(self.structure, self.scores, self.scale, &self.random, shown, rival):
                return False
        else:
            if not self.is_tempered:
                self.policy.add_bonuses(self.structure, self.scores)
            self.infer_policy()
            self.show(shown)

        if self.compares:
            header.kind = CHOSEN
            header.loss = (1 - self.judge.compare(self.index, shown[0], rival[0])) / 2
            lead = self.structure.score(self.scores, shown[0])
            lead -= self.structure.score(self.scores, rival[0])
            self.suffered = header.loss if lead > 0 else 1 - header.loss
            if lead == 0 and not isnan(header.loss):
                self.suffered = 0.5
            return not isnan(header.loss)
        cdef bint is_answered = self.ask(shown[0], &answer)
        cdef Output correction
        if self.judge.correction(self.index, &correction):
            header.kind, shown[0] = CORRECTED, correction
            return True
        header.kind = RATED if answer.token_losses == NULL else MARKED
        header.loss, marks[0] = answer.loss, answer.token_losses
        return is_answered

    cdef inline int infer_policy(self) except -1 nogil:
        self.structure.infer(
            self.scores, self.scale if self.is_tempered else self.policy.sharpness[0]
        )
        return 0

    cdef void update_policy(self) noexcept nogil:
        cdef Knowledge* known = self.known
        cdef double sharpness = self.policy.sharpness_of_belief(
            known.is_warm != 0, self.likelihood.counts_labels(), known.accounts.reading.rater.lapse
        )
        if self.clicks is not None and self.clicks.positions.visits:
            sharpness *= self.clicks.boldness()
        elif known.accounts.regresses and (known.trust.is_trusted or known.trust.is_proven):
            sharpness = self.regression.sharpness(self.forgetting)
        elif not self.likelihood.n_models:  # no output is right, so the start's best may not be
            sharpness = 1
        self.policy.update(sharpness, known.scale.pending)
        if not known.is_warm:
            self.policy.favour_openings(self.share_of_effort())

    cdef int calibrate_policy(self, const Rating* rating) except -1 nogil:
        """On the averaged weights, which are what is shown, before they know of the rating."""
        self.score_anew(1)
        self.belief.load(self.scores, self.known.scale.pending * self.policy.calibrated())
        self.policy.calibrate(
            self.likelihood.surprise(self.structure, self.belief, rating, &self.random)
        )
        return 0

    # ---- A new rating

    cdef int keep(
        self, Header header, Output shown, Output rival, const double* marks, Rating* rating
    ) except -1 nogil:
        """Load the belief about the item under the current weights, and put the rating in memory."""
        cdef Py_ssize_t n = self.structure.n_parts
        header.has_centre = header.kind == RATED and not self.has_labels
        if header.has_centre:  # on the policy, so that a hard input is not taken for a bad output
            self.infer_policy()
            self.structure.mean_output(&self.random, self.spare.reserve(n))
        if self.start.exists():
            self.start.load(self.structure)
        self.load_belief(self.share_of_average() > 0)
        if self.dual is not None:
            header.born = header.revised = self.dual.ledger.log_decay
            if not self.skips_statistics(&header, shown) and self.dual.observe(self.structure):
                self.load_belief(True)

        self.known.count += 1
        header.number, header.n_parts = <int64_t>self.known.count, n
        header.weight = self.weight * self.rate / (self.prior_strength * (1 + self.known.is_warm))
        if self.max_importance and self.judge.is_log and header.kind == RATED:
            header.weight *= self.importance(
                self.structure.log_weight(self.scores, self.belief.scale, shown)
                - self.belief.log_z(self.structure),
                self.max_importance,
            )
        header.has_offsets = self.start.has_prior or self.structure.items.allowed is not None
        self.memory.keep(
            header, self.structure.items.rows(self.index), shown, rival,
            not (self.needs_graph and header.kind == CORRECTED), rating,
        )
        if header.kind == RATED and self.is_erratic():
            rating.header.weight /= 1 + ERRATIC_DAMPING * self.share_of_effort()
        if header.kind == MARKED:
            memcpy(rating.marks, marks, shown.length * sizeof(double))
        if header.has_offsets:
            memset(rating.offsets, 0, n * sizeof(double))
            self.structure.add_prior(rating.offsets, 1)
            self.structure.forbid(rating.offsets)
        if header.has_centre:
            memcpy(rating.centre, self.spare.data, n * sizeof(double))
        return 0

    cdef int score_anew(self, double share_of_average) except -1 nogil:
        self.optimizer.look(share_of_average)
        self.optimizer.current.fill(self.structure, self.own_scores)
        self.scores = self.own_scores.data
        self.structure.add_prior(self.scores, self.start.prior_weight[0])
        return 0

    cdef int load_belief(self, bint is_stale) except -1 nogil:
        if is_stale:
            self.score_anew(0)
        self.belief.load(self.scores, self.known.scale.pending)
        return 0

    cdef bint skips_statistics(self, const Header* header, Output shown) except -1 nogil:
        """A rating that confirms a sure belief takes no step worth standardising."""
        cdef double share = self.share_of_effort()
        if share >= 1 or header.kind != RATED or header.loss > 0 or uniform(&self.random) < share:
            return False
        cdef double score = self.belief.scale * self.structure.score(self.scores, shown)
        return self.belief.log_z(self.structure) - score < SURE

    cdef Py_ssize_t assess(self, Rating* rating) except -1 nogil:
        """Differentiate a new rating, and learn from it all but the weights; see ``weigh``."""
        cdef Knowledge* known = self.known
        cdef Accounts* accounts = &known.accounts
        cdef bint learns = known.trust.is_trusted or not known.trust.is_proven
        cdef double clues[N_CLUES]
        cdef double lead = 0
        if self.may_regress and rating.header.kind == RATED:
            self.regression.meet(rating, learns)
            lead = self.belief.scale * self.regression.lead(self.structure, self.scores, rating)
            if learns:
                self.regression.learn(rating, lead)
        if learns and rating.header.kind == RATED and self.likelihood.n_models > 1:
            if uniform(&self.random) < self.share_of_effort():
                self.likelihood.compare_models(self.structure, self.belief, rating, &self.random)
        # Before this rating can change it: a clue that knew the rating would prove anything.
        cdef bint regresses = accounts.regresses and rating.header.kind == RATED
        self.differentiate(self.structure, rating, learns)

        if known.trust.is_trusted and self.has_labels:
            self.policy.count_tries(
                self.structure, self.belief, rating.output, self.curvature, _mean_loss(rating) > 0
            )
        if not self.tuning.evidence or (known.trust.is_trusted and self.forgetting):
            return 0

        # A grave doubt that is dismissed may be raised again, and then covers these ratings too.
        cdef bint was_grave = known.trust.doubt.evidence > self.tuning.evidence
        cdef Py_ssize_t overturned
        if self.are_clicks(rating):
            overturned = self.clicks.weigh(
                &known.trust, rating, self.scores,
                self.start.scores.data if self.start.exists() else NULL, self.tuning.evidence,
            )
        else:
            # What the model expected, and has learned since the start; what the input got before.
            clues[0] = lead if regresses else self.likelihood.expected
            clues[1] = self.lead_of(self.scores, rating, regresses)
            if self.start.exists():
                clues[1] -= self.lead_of(self.start.scores.data, rating, regresses)
            clues[2] = rating.header.input_effect
            overturned = weigh(
                &known.trust, _mean_loss(rating), clues, self.tuning.window, self.tuning.evidence
            )
        if overturned and not known.trust.is_trusted:
            known.accounts, known.repair = known.sound, 2 * overturned
            self.start.take_back()
            self.policy.overconfidence.now = self.policy.overconfidence.sound
        elif restart_if_moved(&known.trust, self.tuning.window):
            known.accounts = known.sound
        elif known.trust.is_trusted and not (known.trust.doubt.duration or was_grave):
            known.sound = known.accounts
            self.start.confirm()
            self.policy.overconfidence.sound = self.policy.overconfidence.now
        return overturned

    cdef inline bint are_clicks(self, const Rating* rating) noexcept nogil:
        return self.clicks is not None and rating.header.kind == MARKED

    cdef double lead_of(self, const double* scores, Rating* rating, bint regresses) except? -1 nogil:
        if regresses and rating.header.has_centre:
            return self.regression.lead(self.structure, scores, rating)
        return self.structure.score(scores, rating.output) - expect(
            self.belief.marginals(self.structure), scores, self.structure.n_parts
        )

    # ---- Steps

    cdef void add_expected_scores(self) noexcept nogil:
        """Without a start, these are the prior's mean."""
        cdef Py_ssize_t k
        for k in range(0 if self.start.exists() else self.expected_scores.shape[0]):
            if k < self.structure.first or self.dual.fit_intercept:
                self.dual.add_to(k, self.expected_scores[k])

    cdef int differentiate(self, Structure structure, Rating* rating, bint learns) except -1 nogil:
        """Set ``gradient`` and ``curvature`` from the loaded belief."""
        cdef Accounts* accounts = &self.known.accounts
        cdef double* gradient = self.gradient.reserve(structure.n_parts)
        cdef bint is_rated = rating.header.kind == RATED
        cdef bint rescales = learns and self.start.exists() and self.known.trust.is_trusted
        if self.are_clicks(rating):
            self.curvature = self.clicks.gradient(structure, self.belief, rating, learns, gradient)
            if rescales:
                self.start.learn(structure, self.belief.scores, gradient)
            return 0
        self.curvature = -1
        if not is_rated or (self.likelihood.n_models and (learns or not accounts.regresses)):
            self.likelihood.gradient(structure, self.belief, rating, &self.random, learns, gradient)
            # Only a centred gradient says whether the start is too sure of itself.
            if rescales and not (accounts.regresses and rating.header.has_centre):
                self.start.learn(structure, self.belief.scores, gradient)
            if is_rated and self.fits_own_scores():
                fit_own_scores(structure, self.belief, rating, self.is_choice, gradient)
        if not (is_rated and self.may_regress):
            return 0
        if learns and self.likelihood.n_models:
            accounts.regresses = (
                self.classes_need_regression() if self.has_labels
                else self.candidates_need_regression(structure.n_parts)
            )
        if accounts.regresses:
            self.curvature = self.regression.gradient(structure, self.belief, rating, gradient)
            if rescales and rating.header.has_centre:
                self.start.learn(structure, self.belief.scores, gradient)
        return 0

    cdef inline bint fits_own_scores(self) noexcept nogil:
        """Beside a start they would learn all that it knows again, and upset it meanwhile."""
        if not (self.has_labels and self.tuning.own_score) or self.known.is_warm:
            return False
        if self.is_choice:
            return True
        return self.likelihood.reading.rater.r < HOPELESS and not self.is_erratic()

    cdef inline bint is_erratic(self) noexcept nogil:
        """A new tagger's first posteriors are guesses, and stay in it unless replays replace them."""
        if self.is_choice or not self.has_labels or self.known.is_warm:
            return False
        return self.memory.count() < min(self.known.count, self.tuning.window)

    cdef bint classes_need_regression(self) noexcept nogil:
        cdef Accounts* accounts = &self.known.accounts
        cdef double n_classes = self.structure.width
        if accounts.line.count > 100 * n_classes and (1 - accounts.line.r) * n_classes < 0.9:
            return True  # if one class were always right, guessing would do better than this
        return self.likelihood.reliability() < (0.6 if accounts.regresses else 0.5)

    cdef bint candidates_need_regression(self, Py_ssize_t n_candidates) noexcept nogil:
        """It is settled early and once: reading many ratings anew would upset their shares."""
        cdef Accounts* accounts = &self.known.accounts
        cdef double count = accounts.line.count, window = self.tuning.window
        follow(&accounts.luck, 1.0 / n_candidates, min(count, window))
        if accounts.regresses or (self.known.trust.is_proven and count > 5 * window):
            return accounts.regresses != 0
        if self.likelihood.hinted < 0 and count > max(window, 10 / accounts.luck):
            if 1 - accounts.line.level < 1.5 * accounts.luck:
                return True  # rare clicks: most lists hold nothing that is right
        # A middling rating is a middling output.
        return self.likelihood.reliability() - 2 * accounts.reading.rater.middling < 0.5

    cdef int revise(self, Structure structure, Rating* rating, double caution) except -1 nogil:
        """Move a rating's share toward its gradient; with ``caution``, even an untrusted one's."""
        cdef Header* header = rating.header
        cdef Py_ssize_t k, n = structure.n_parts
        cdef const double* gradient = self.gradient.data
        cdef double* direction = self.direction.reserve(n)
        cdef float* share = rating.share
        cdef double now = self.dual.ledger.log_decay, left = exp(now - header.revised)
        cdef double weight = header.weight * exp(now - header.born + self.start.variance.now)
        cdef double largest = 0, least = 0
        cdef double felt = weight if header.is_trusted else weight * max(caution, DISTRUSTED)
        if not header.is_trusted:
            weight *= DISTRUSTED
        for k in range(n):
            direction[k] = weight * gradient[k] - left * share[k]
        cdef double curvature = felt * self.curvature
        if self.curvature < 0:
            # A softmax curves by p (1 − p), which is small where its gradient is. With the strict
            # bound of a half, the first hit of a rare chunk can teach too little.
            for k in range(structure.first, n):
                largest = max(largest, max(weight * fabs(gradient[k]), fabs(share[k])))
            curvature, least = min(felt / 4, largest / 2), weight * LEAST_STEP
        cdef double step = self.dual.ascend(structure, direction, curvature, least)
        for k in range(n):
            share[k] = left * share[k] + step * direction[k]
        header.revised = now
        return 0

    # ---- Replays

    cdef inline double share_of_effort(self) noexcept nogil:
        """Work on each rating thins out once they are plentiful."""
        return min(1.0, 10 * self.tuning.window / max(1.0, self.known.count))

    cdef inline double share_kept(self) noexcept nogil:
        return self.memory.count() / self.known.count if self.known.count else 1

    cdef inline double haste(self) noexcept nogil:
        """Replays take much of the noise out of the kept ratings, and leave the average its lag.

        A start has less far to go, and so lags less. A ranker's ratings stay noisy all the same.
        """
        cdef double replays = self.tuning.replays * self.share_of_effort() * self.share_kept()
        return self.has_labels * (replays / 2 if self.known.is_warm else replays)

    cdef int rehearse(self) except -1 nogil:
        cdef Knowledge* known = self.known
        known.repair = max(0.0, known.repair - 1)
        if self.tuning.rebuilds and known.count > REBUILD_GROWTH * known.rebuilt:
            known.rebuilt = known.count
            if self.memory.count() == known.count < SETTLED and not self.is_mixed[0]:
                self.rebuild()
        known.due = min(known.due, 1.0) + self.tuning.replays * self.share_of_effort()
        while known.due >= 1:
            known.due -= 1
            self.replay_next()
        return 0

    cdef int rebuild(self) except -1 nogil:
        """Sum the shares anew: the early ones were added under poor estimates of the variances."""
        cdef Rating rating
        cdef double* direction
        cdef double left
        cdef Py_ssize_t k
        self.dual.return_to_start(self.structure.n_shared + 1)
        self.add_expected_scores()
        for _ in range(self.memory.count()):
            rating = self.memory.next()
            self.recalled.load_into(self.workspace, &rating)
            direction = self.direction.reserve(rating.header.n_parts)
            left = exp(self.dual.ledger.log_decay - rating.header.revised)
            for k in range(rating.header.n_parts):
                direction[k] = left * rating.share[k]
            self.dual.ascend(self.workspace, direction, 0, 0)
        return 0

    cdef int overturn(self, Py_ssize_t n_latest) except -1 nogil:
        """Apply a new verdict to the latest ratings, which adds their shares or takes them back.

        The other shares have grown to balance them, so it goes by degrees, with replays between.
        """
        if not n_latest:
            return 0
        cdef Rating rating, oldest
        cdef Py_ssize_t sweep, k, n = self.memory.since(<int64_t>self.known.count - n_latest, &oldest)
        for sweep in range(N_SWEEPS):
            for k in range(n):
                rating = self.memory.after(&rating) if k else oldest
                if rating.header.kind > MARKED:
                    continue
                rating.header.is_trusted = self.known.trust.is_trusted != 0
                self.replay(&rating, 1 - sweep / (N_SWEEPS - 1.0))
                for _ in range(0 if rating.header.is_trusted else N_SWEEPS):
                    self.replay_next()
        return 0

    cdef int replay_next(self) except -1 nogil:
        cdef Rating rating
        if self.memory.count():
            rating = self.memory.next()
            if rating.header.is_trusted:
                self.replay(&rating, 0)
        return 0

    cdef int replay(self, Rating* rating, double caution) except -1 nogil:
        self.recalled.load_into(self.workspace, rating)
        self.dual.look(0)
        self.dual.current.fill(self.workspace, self.own_scores)
        if rating.header.has_offsets:
            vector.mix(
                self.own_scores.data, 1, rating.offsets, self.start.prior_weight[0],
                rating.header.n_parts,
            )
        self.belief.load(self.own_scores.data, self.known.scale.pending)
        self.differentiate(self.workspace, rating, False)
        return self.revise(self.workspace, rating, caution)


cdef double _mean_loss(const Rating* rating) noexcept nogil:
    """Of marks, too; unmarked tokens count as right here."""
    cdef double total = 0
    cdef Py_ssize_t t
    if rating.header.kind != MARKED:
        return rating.header.loss
    for t in range(rating.output.length):
        total += 0 if isnan(rating.marks[t]) else rating.marks[t]
    return total / rating.output.length
