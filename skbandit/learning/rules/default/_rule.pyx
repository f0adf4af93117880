"""A round of the default rule: show, keep the answer, let each model foretell it, and learn it."""

cimport cython
from libc.math cimport INFINITY, NAN, exp, isnan, log
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport Doubles, Ints, as_array, doubles
from skbandit._native.kernels cimport vector
from skbandit._native.random cimport scramble, uniform
from skbandit.feedback._judges cimport Answer
from skbandit.learning.optimizers._dual cimport DualAscent
from skbandit.learning.rules._base cimport STAY, UNANSWERED, Rule
from skbandit.learning.rules.default._answer cimport AnswerModel
from skbandit.learning.rules.default._clicks cimport Clicks
from skbandit.learning.rules.default._fields cimport (
    ANSWER, N_MODELS, N_SPANS, Entry, Learner, Person, Stream, Tuning,
)
from skbandit.learning.rules.default._memory cimport (
    CHOSEN, CORRECTED, MARKED, RATED, Header, Memory, Rating, Recalled,
)
from skbandit.learning.rules.default._numbers cimport clip, expect, follow
from skbandit.learning.rules.default._policy cimport Policy
from skbandit.learning.rules.default._raters cimport (
    Habits, coarsened, count_rating, habits_of, on_common_scale,
)
from skbandit.learning.rules.default._registry cimport Registry, fingerprint
from skbandit.learning.rules.default._reward cimport RewardModel
from skbandit.structures._base cimport Structure
from skbandit.structures._inference cimport Linear
from skbandit.structures._items cimport Output, equal
from skbandit.structures._pairs cimport draw_rivals

from skbandit.learning.rules.default.review import prepare, review

cdef enum:
    MOST_INPUTS = 1 << 18
    MOST_RATERS = 1 << 16


cdef struct KnownInput:
    double key, count, loss


@cython.final
cdef class Default(Rule):
    """``design`` is a ``Design``. It takes its own steps, through ``DualAscent``."""

    cdef object design, arrays
    cdef Tuning tuning
    cdef bint has_labels, is_choice, has_rewards, needs_graph, compares, is_tempered
    cdef double n_logged

    cdef Stream* stream
    cdef Learner* learner
    cdef double* prior_weight
    cdef Entry* journal
    cdef Py_ssize_t journal_size
    cdef Memory memory
    cdef Registry inputs, raters
    cdef Linear sound, start

    cdef Policy policy
    cdef AnswerModel answer
    cdef RewardModel reward
    cdef Clicks clicks
    cdef Structure workspace
    cdef Recalled recalled
    cdef Doubles sound_scores, start_scores, contrast
    cdef Ints drawn

    # This round's policy: with the chance ``share``, a draw from the logits times their scale.
    cdef const double* logits
    cdef double share, logit_scale, log_z

    def __init__(self, design):
        self.design, self.tuning = design, design.tuning._asdict()
        self.has_labels, self.is_choice = design.has_labels, design.is_choice
        self.has_rewards, self.n_logged = design.has_rewards, design.n_logged
        self.needs_graph, self.compares = design.needs_graph, design.compares
        self.is_tempered = design.is_tempered
        self.effort = 1 + <Py_ssize_t>self.tuning.replays
        self.workspace, self.recalled = design.workspace(), Recalled()
        self.workspace.bind(self.recalled)
        self.policy, self.answer = Policy(design.tuning), AnswerModel(design)
        self.reward = self.policy.reward
        self.inputs = Registry("inputs", sizeof(KnownInput) // 8, MOST_INPUTS)
        self.raters = Registry("raters", sizeof(Person) // 8, MOST_RATERS)
        if design.n_positions:
            self.clicks = Clicks(design.n_positions, design.position_bias, self.tuning.window)
        self.sound_scores, self.start_scores, self.contrast = Doubles(), Doubles(), Doubles()
        self.drawn = Ints()

    def last_gradient(self):
        """That of the answer model's last visit to a rating, for each part of the last input."""
        if self.answer.gradient.capacity < self.structure.n_parts * sizeof(double):
            raise ValueError("The answer model has not read this input's rating.")
        return as_array(self.answer.gradient.data, self.structure.n_parts, float)

    cdef int prepare(self, state) except -1:
        prepare(state, self.design)
        return 0

    cdef int attach(self, state) except -1:
        self.memory = Memory(self.design.n_bytes)
        self.memory.attach(state)
        self.inputs.attach(state)
        self.raters.attach(state)
        if self.clicks is not None:
            self.clicks.attach(state)
        self.policy.attach(state, self.structure)
        tables, vectors = self.arrays = self.policy.arrays
        self.stream, self.learner = <Stream*>self.policy.stream, self.policy.learner
        self.answer.attach(state, self.learner, <DualAscent?>self.optimizer, self.memory)
        self.prior_weight = doubles(state.prior_weight(), 1)
        self.journal = <Entry*>doubles(vectors["journal"], sizeof(Entry) // 8)
        self.journal_size = len(vectors["journal"]) * 8 // sizeof(Entry)
        self.sound = Linear(tables["sound"]) if "sound" in tables else None
        self.start = Linear(tables["start"]) if "start" in tables else None
        return 0

    cdef bint is_due(self) noexcept nogil:
        return self.learner.reward.has_news or not 0 <= self.stream.n_entries < self.stream.n_due

    cdef int review(self, state) except -1:
        review(state, self.design)
        return 0

    cdef double share_of_average(self) noexcept nogil:
        return 1

    cdef int play(self) except -1 nogil:
        cdef Header header
        cdef Output shown, rival = Output(self.second.data, 0)
        cdef const double* marks = NULL
        memset(&header, 0, sizeof(Header))
        self.score_as_predict_does()
        if not self.consult(&header, &shown, &rival, &marks):
            return UNANSWERED
        self.answer.dual.extra_power = self.extra_power()
        if self.rounds >= self.n_logged:  # a later pass over a log brings nothing new
            if self.memory.count() < self.learner.n_ratings:
                return UNANSWERED  # it would fit the log's end at the expense of the rest
            self.replay_next()
            return STAY

        cdef Rating rating
        self.keep(header, shown, rival, marks, &rating)
        self.read(&rating)
        cdef double chance = uniform(&self.random)
        cdef bint is_thorough = chance < self.learner.effort
        cdef Entry* entry = NULL
        cdef bint is_plain = header.kind == RATED and not (header.rater or self.stream.is_holding)
        if chance < self.stream.journal_share or not is_plain:
            entry = self.new_entry(&rating)
        if self.stream.is_holding:
            if header.kind != CORRECTED and not self.are_clicks(&rating):
                self.note_probe(&rating, entry)
        elif entry != NULL and self.judge.is_log and self.is_choice and self.learner.leader != ANSWER:
            self.note_chances(&rating, entry)
        self.absorb(self.structure, &rating, entry, is_thorough)
        if header.rater and header.kind in (RATED, CHOSEN):
            self.note_rater(&rating, entry)
        if header.kind == CORRECTED and self.stream.is_holding:  # it is taken at its word
            self.stream.n_due = 0
        if is_thorough or self.learner.leader == ANSWER:
            self.replay_some()
        if not self.stream.is_holding:
            self.prior_weight[0] = self.policy.prior_weight()
        return STAY

    # ---- Showing

    cdef int score_as_predict_does(self) except -1 nogil:
        """The loop has given ``scores`` the answer model's."""
        if self.stream.is_holding and self.sound is not None:
            self.sound.fill(self.structure, self.sound_scores)
            self.scores = self.sound_scores.data
            self.structure.add_prior(self.scores, self.prior_weight[0])
        elif self.learner.leader != ANSWER:
            self.scores = self.sound_scores.copy_of(
                self.policy.score_leader(self.structure), self.structure.n_parts
            )
        self.logits = NULL
        return 0

    cdef int infer_policy(self) except -1 nogil:
        if self.is_tempered:
            self.logits, self.logit_scale, self.share = self.scores, self.scale, 1
        elif self.logits == NULL:
            self.share = self.policy.prepare(self.structure, self.scores)
            self.logits, self.logit_scale = self.policy.logits.data, 1
        self.log_z = self.structure.infer(self.logits, self.logit_scale)
        return 0

    cdef int find_best(self, Output* best) except -1 nogil:
        """There is room for another output behind it."""
        best.data = self.drawn.reserve(2 * self.structure.max_length)
        best.length = self.structure.best(self.scores, best.data)
        return 0

    cdef bint consult(
        self, Header* header, Output* shown, Output* rival, const double** marks
    ) except -1 nogil:
        """Put the round's question, and note the kind of answer; return whether there was one."""
        cdef Answer answer
        cdef double lead
        if self.judge.is_log:
            shown[0], header.rater = self.judge.recall(self.index, 0), self.judge.rater(self.index)
            if self.compares:
                rival[0] = self.judge.recall(self.index, 1)
        elif self.compares:
            shown.data = self.first.data
            if not draw_rivals(self.structure, self.scores, self.scale, &self.random, shown, rival):
                return False
        else:
            self.infer_policy()
            if self.share < 1 and uniform(&self.random) >= self.share:
                shown[0] = Output(self.first.data, self.structure.best(self.scores, self.first.data))
            else:
                self.show(shown)

        if self.compares:
            header.kind = CHOSEN
            header.loss = (1 - self.judge.compare(self.index, shown[0], rival[0])) / 2
            lead = self.lead(self.scores, shown[0], rival[0])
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

    cdef inline double lead(self, const double* scores, Output a, Output b) except? -1 nogil:
        return self.structure.score(scores, a) - self.structure.score(scores, b)

    # ---- A new rating

    cdef int keep(
        self, Header header, Output shown, Output rival, const double* marks, Rating* rating
    ) except -1 nogil:
        cdef Py_ssize_t n = self.structure.n_parts
        self.stream.n_ratings += 1
        self.learner.n_ratings += 1
        header.number, header.n_parts, header.is_counted = <int64_t>self.stream.n_ratings, n, True
        header.precision = self.weight
        header.weight = header.precision * self.rate
        header.weight /= self.count_views(&header, shown)
        header.has_centre = not self.has_labels and header.kind in (RATED, CORRECTED)
        if header.has_centre:
            self.find_centre(self.meet_input(&header) if header.kind == RATED else 0)
        header.has_offsets = self.structure.prior != NULL or self.structure.items.allowed is not None
        self.memory.keep(
            header, self.structure.items.rows(self.index), shown, rival,
            not (self.needs_graph and header.kind == CORRECTED), rating,
        )
        if header.kind == MARKED:
            memcpy(rating.marks, marks, shown.length * sizeof(double))
        if header.has_offsets:
            memset(rating.offsets, 0, n * sizeof(double))
            self.structure.add_prior(rating.offsets, 1)
            self.structure.forbid(rating.offsets)
        if header.has_centre:
            memcpy(rating.centre, self.spare.data, n * sizeof(double))
        return 0

    cdef double count_views(self, const Header* header, Output shown) noexcept nogil:
        """Ratings in a row of one input and output, by several raters, tell of one hidden answer."""
        cdef Stream* stream = self.stream
        cdef uint64_t request = 0
        cdef Py_ssize_t t
        if header.rater and header.kind == RATED:
            request = fingerprint(self.structure.items.rows(self.index))
            for t in range(shown.length):
                request = 1 + (scramble(request + shown.data[t]) >> 12)
        cdef bint is_view = request == stream.last_request and header.rater != stream.last_rater
        stream.n_views = 1 + (request != 0 and is_view) * stream.n_views
        stream.last_request, stream.last_rater = request, header.rater
        return stream.n_views

    cdef double meet_input(self, Header* header) except -1 nogil:
        """Note what an input's earlier ratings foretell; return the share of that which counts."""
        cdef Stream* stream = self.stream
        cdef KnownInput* known = <KnownInput*>self.inputs.enter(
            fingerprint(self.structure.items.rows(self.index))
        )
        cdef bint is_known = known.count > 0
        cdef double window = min(stream.n_ratings, self.tuning.window)
        cdef double effect = is_known * (known.loss - stream.mean_loss)
        cdef double share = is_known * clip(stream.er / (stream.ee + 1e-12), 0, 1)
        cdef double miss = header.loss - stream.mean_loss - share * effect
        header.input_effect = share * effect
        if is_known:
            # Showing an input the same output again looks free of noise, but tells nothing new.
            header.precision *= clip(
                stream.errors[0] / (stream.errors[1] + 1e-12), 1, 1 + share * self.tuning.most_input_gain
            )
            follow(&stream.ee, effect * effect, window)
            follow(&stream.er, effect * (header.loss - stream.mean_loss), window)
        else:
            stream.errors[1] = stream.errors[1] or stream.errors[0]
        follow(&stream.errors[<int>is_known], miss * miss * (window > 1), window)
        # Its own wandering would look like a changing world, once little else is left to explain.
        follow(&stream.mean_loss, header.loss, window * max(1.0, stream.n_ratings / self.tuning.plenty))
        follow(&stream.familiarity, share, window)
        known.count += 1
        follow(&known.loss, header.loss, min(known.count, self.tuning.input_window))
        return share

    cdef int find_centre(self, double familiarity) except -1 nogil:
        """Into ``spare``: a list's mean candidate or, for a known input or a graph, the policy's."""
        cdef Py_ssize_t k, n = self.structure.n_parts
        cdef double* centre = self.spare.zeros(n)
        cdef Output best
        if self.needs_graph:
            familiarity = 1
        if familiarity:
            self.infer_policy()
            self.structure.mean_output(&self.random, centre)
            if self.share < 1:
                vector.rescale(centre, centre, self.share, n)
                self.find_best(&best)
                self.structure.add(centre, best, 1 - self.share)
        for k in range(n):
            centre[k] = familiarity * centre[k] + (1 - familiarity) / n
        return 0

    cdef void read(self, Rating* rating) noexcept nogil:
        """Allow for who gave a rating, by all that is known of them by now."""
        cdef Habits habits
        if rating.header.rater and rating.header.kind in (RATED, CHOSEN):
            habits = habits_of(
                <Person*>self.raters.find(<uint64_t>rating.header.rater), self.stream,
                self.tuning.rater_spread,
            )
            if not self.has_rewards:
                habits = coarsened(habits, self.tuning.notable_level)
            rating.loss = on_common_scale(rating.header.loss, habits, &self.stream.crowd)
            rating.credence = habits.credence

    cdef int note_rater(self, const Rating* rating, const Entry* entry) except -1 nogil:
        cdef double forecast = entry.forecasts[<int>clip(self.learner.leader, 0, N_MODELS - 1)]
        if not isnan(forecast):
            count_rating(
                <Person*>self.raters.enter(<uint64_t>rating.header.rater), self.stream, forecast,
                rating.header.loss, self.tuning.rater_window,
            )
        return 0

    # ---- The journal

    cdef Entry* new_entry(self, const Rating* rating) noexcept nogil:
        cdef Entry* entry = self.journal + <Py_ssize_t>clip(
            self.stream.n_entries, 0, self.journal_size - 1
        )
        cdef Py_ssize_t k
        self.stream.n_entries += 1
        entry.number, entry.kind, entry.level = rating.header.number, rating.header.kind, self.stream.level
        entry.loss, entry.offset = _mean_loss(rating), rating.header.input_effect
        entry.weight = rating.credence / self.stream.n_views
        entry.logged = entry.is_best = entry.standings[0] = NAN
        for k in range(N_MODELS):
            entry.forecasts[k] = NAN
        return entry

    cdef void follow_level(self, const Entry* entry) noexcept nogil:
        follow(
            &self.stream.level, entry.loss - entry.offset,
            min(self.stream.n_ratings, self.tuning.level_window) / max(entry.weight, 1e-9),
        )

    cdef int note_probe(self, const Rating* rating, Entry* entry) except -1 nogil:
        """What the guard needs: how the output stands to the best, and how likely that was."""
        cdef const double* leader
        cdef double lead, drawn
        cdef Output best, other
        if rating.header.kind == CHOSEN:  # the sides were drawn
            leader = self.policy.score_leader(self.structure)
            lead = self.lead(self.scores, rating.output, rating.rival)
            drawn = self.lead(leader, rating.output, rating.rival)
            entry.is_best, entry.chance_best = lead >= 0, 0.5 if lead else 1
            entry.is_preferred = lead < 0 < drawn
            entry.chance_preferred = 0.5 * (lead * drawn < 0)
            entry.log_prob = entry.logged = log(0.5)
            if not lead:  # the sound weights have no opinion, so the leader's stands against its rival
                entry.is_best, entry.is_preferred = drawn <= 0, drawn > 0
                entry.chance_best, entry.chance_preferred = 1 - 0.5 * (drawn != 0), 0.5 * (drawn != 0)
            return 0

        self.infer_policy()
        self.find_best(&best)
        leader = self.policy.score_leader(self.structure)
        entry.is_best = self.is_as_good(rating.output, best, leader)
        entry.is_preferred = self.lead(leader, rating.output, best) > 0
        entry.chance_best, entry.chance_preferred = 1 - self.share, 0
        other.data, drawn = best.data + self.structure.max_length, self.share / self.tuning.n_draws
        for _ in range(<int>self.tuning.n_draws):
            other.length = self.structure.sample(&self.random, other.data)
            entry.chance_best += drawn * self.is_as_good(other, best, leader)
            entry.chance_preferred += drawn * (self.lead(leader, other, best) > 0)
        return self.note_chances(rating, entry)

    cdef int note_chances(self, const Rating* rating, Entry* entry) except -1 nogil:
        """The output's log-probability under the policy as it is now, and in the log."""
        cdef Output best
        self.infer_policy()
        entry.log_prob = self.structure.log_weight(self.logits, self.logit_scale, rating.output)
        entry.log_prob = log(self.share) + min(0.0, entry.log_prob - self.log_z)
        if self.share < 1:
            self.find_best(&best)
            if equal(rating.output, best):
                entry.log_prob = log(1 - self.share + exp(entry.log_prob))
        entry.logged = self.judge.log_prob(self.index) if self.judge.is_log else entry.log_prob
        return 0

    cdef inline bint is_as_good(self, Output output, Output best, const double* leader) except -1 nogil:
        return self.lead(self.scores, output, best) >= 0 == self.lead(leader, output, best)

    # ---- Learning

    cdef int absorb(
        self, Structure structure, Rating* rating, Entry* entry, bint is_thorough
    ) except -1 nogil:
        """The models' first look at a rating. Unless ``entry`` is NULL, they foretell it there."""
        cdef const double* start = self.score_start(structure, rating)
        cdef bint answer_leads = self.learner.leader == ANSWER
        rating.header.is_absorbed = True
        if self.are_clicks(rating):
            return self.absorb_clicks(structure, rating, start, entry)
        if entry != NULL and rating.header.kind != CORRECTED:
            self.follow_level(entry)
        if self.has_rewards and (is_thorough or not answer_leads):
            self.absorb_reward(structure, rating, start, entry)
        if not (self.answer.reads(rating) and (is_thorough or answer_leads)):
            return 0
        cdef double forecast = NAN
        if entry != NULL and self.is_choice and rating.header.kind == RATED:
            # By the averaged weights, which are the ones that compete to predict.
            if answer_leads and not self.stream.is_holding:
                self.answer.belief.load(self.scores)
            else:
                self.answer.load(structure, rating, 1)
            forecast = self.answer.likelihood.expected_loss(
                structure, self.answer.belief, rating, &self.random
            )
        self.answer.absorb(structure, rating, start, &self.random)
        if entry != NULL and rating.header.kind != CORRECTED:
            forecast = self.answer.likelihood.expected if isnan(forecast) else forecast
            entry.forecasts[ANSWER] = forecast + entry.offset
        return 0

    cdef const double* score_start(self, Structure structure, const Rating* rating) except? NULL nogil:
        """At the start's own scale, with nothing forbidden; NULL without a start."""
        if not self.learner.is_warm:
            return NULL
        cdef double* scores = self.start_scores.zeros(structure.n_parts)
        cdef Py_ssize_t k
        if self.start is not None:
            self.start.write(structure, scores)
        for k in range(structure.n_parts if rating.header.has_offsets else 0):
            if rating.offsets[k] > -INFINITY:
                scores[k] += self.learner.start_weight * rating.offsets[k]
        return scores

    cdef int load_reward(self, Structure structure, const Rating* rating, const double* start) except -1 nogil:
        """The shown class; or the output less its centre, or less its rival."""
        cdef Py_ssize_t k, n = structure.n_parts
        cdef double* contrast = self.contrast.zeros(n)
        if self.has_labels:
            for k in range(structure.width if start != NULL else 0):
                contrast[k] = -1.0 / structure.width
        elif rating.header.has_centre:
            vector.rescale(contrast, rating.centre, -1, n)
        else:
            structure.add(contrast, rating.rival, -1)
        structure.add(contrast, rating.output, 1)
        return self.reward.load(
            structure, rating.output.data[0] if self.has_labels else 0, contrast,
            rating.centre if rating.header.has_centre else NULL,
            0 if start == NULL else expect(contrast, start, n),
        )

    cdef int absorb_reward(
        self, Structure structure, const Rating* rating, const double* start, Entry* entry
    ) except -1 nogil:
        """A correction counts as the best rating of its output, and a choice as a difference."""
        cdef bint is_choice = rating.header.kind == CHOSEN
        cdef Py_ssize_t t, span
        if self.has_labels and is_choice:
            return 0
        for t in range(rating.output.length):
            if rating.output.data[t] < 0:  # a correction that leaves something open
                return 0
        self.load_reward(structure, rating, start)
        cdef double worst = 0.5 if is_choice else 1 + rating.header.input_effect
        cdef double tail = self.reward.tail_mean()
        for span in range(N_SPANS if entry != NULL and rating.header.kind != CORRECTED else 0):
            entry.forecasts[1 + span] = _bounded(worst - self.reward.mean(span) - tail)
        self.reward.learn(worst - rating.loss, rating.header.precision * rating.credence)
        return 0

    cdef inline bint are_clicks(self, const Rating* rating) noexcept nogil:
        return self.clicks is not None and rating.header.kind == MARKED

    cdef int load_clicks(self, Structure structure, const Rating* rating) except -1 nogil:
        """Put the mean of the page's candidates, weighted by their expected clicks, in ``spare``."""
        cdef Py_ssize_t t, n = structure.n_parts
        cdef double* scores = self.policy.score_leader(structure)
        for t in range(n if rating.header.has_offsets and structure.prior == NULL else 0):
            scores[t] += self.policy.prior_weight() * rating.offsets[t]
        self.clicks.load(rating, scores, self.learner.reward.unit)
        self.spare.zeros(n)
        for t in range(rating.output.length):
            self.spare.data[rating.output.data[t]] = self.clicks.shares.data[t]
        return 0

    cdef int absorb_clicks(
        self, Structure structure, const Rating* rating, const double* start, Entry* entry
    ) except -1 nogil:
        """Each position is one observation of the click model, made linear about the leader."""
        cdef Py_ssize_t t, span, n = structure.n_parts, length = rating.output.length
        cdef double* contrast = self.contrast.reserve(n)
        cdef double* targets = self.spare_scores.reserve(length)
        cdef double expected, mean
        cdef bint is_first = True
        cdef Py_ssize_t sweep
        self.load_clicks(structure, rating)
        # All positions are foretold before any is learned.
        for sweep in range(2 if self.has_rewards else 0):
            for t in range(length):
                if not (expected := self.clicks.total * self.clicks.shares.data[t]) > 0:
                    continue
                vector.rescale(contrast, self.spare.data, -1, n)
                contrast[rating.output.data[t]] += 1
                self.reward.load(
                    structure, 0, contrast, NULL, 0 if start == NULL else expect(contrast, start, n)
                )
                if sweep:
                    self.reward.learn(targets[t], rating.header.precision * expected)
                    continue
                mean = self.reward.mean(self.reward.span())
                targets[t] = mean + self.reward.tail_mean() + (1 - rating.marks[t]) / expected - 1
                if entry != NULL:
                    entry, is_first = entry if is_first else self.new_entry(rating), False
                    entry.loss, entry.offset = rating.marks[t], 1 - self.clicks.usual_reward(rating, t)
                    entry.level = 0
                    if self.stream.is_holding:
                        entry.standings[0] = self.clicks.standing(rating, t, self.scores, 0)
                        entry.standings[1] = self.clicks.standing(rating, t, self.policy.scores.data, 1)
                    for span in range(N_SPANS):
                        entry.forecasts[1 + span] = _bounded(
                            1 - expected * (1 + self.reward.mean(span) - mean)
                        )
        self.clicks.learn(rating)
        return 0

    # ---- Replays

    cdef inline double extra_power(self) noexcept nogil:
        """Replays take much of the noise out of the kept ratings, and leave the average its lag.

        A start has less far to go, and so lags less. A ranker's ratings stay noisy all the same.
        """
        cdef double kept = min(1.0, (self.memory.count() + 1) / (self.learner.n_ratings + 1))
        cdef double replays = self.tuning.replays * self.answer.effort() * kept
        return self.has_labels * replays / (1 + self.learner.is_warm)

    cdef int replay_some(self) except -1 nogil:
        cdef Learner* learner = self.learner
        self.answer.rebuild(self.workspace, self.recalled)
        learner.replays_due = min(learner.replays_due, 1.0) + self.tuning.replays * self.answer.effort()
        while learner.replays_due >= 1:
            learner.replays_due -= 1
            self.replay_next()
        return 0

    cdef int replay_next(self) except -1 nogil:
        if not self.memory.count():
            return 0
        cdef Rating rating = self.memory.next()
        self.recalled.load_into(self.workspace, &rating)
        self.read(&rating)
        if not rating.header.is_absorbed:
            if rating.header.is_counted:
                self.absorb(self.workspace, &rating, NULL, True)
        elif self.answer.reads(&rating):
            self.answer.replay(self.workspace, &rating, &self.random)
        return 0


cdef inline double _bounded(double forecast) noexcept nogil:
    """Or the forecast for one stray input would spoil a model's record for good."""
    return clip(forecast, -1, 2)


cdef double _mean_loss(const Rating* rating) noexcept nogil:
    """Of marks, too; unmarked ones count as right here."""
    cdef double total = 0
    cdef Py_ssize_t t
    if rating.header.kind != MARKED:
        return rating.loss
    for t in range(rating.output.length):
        total += 0 if isnan(rating.marks[t]) else rating.marks[t]
    return total / rating.output.length
