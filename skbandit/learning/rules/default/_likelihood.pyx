"""The gradient of the log-likelihood of each kind of feedback, given one right answer."""

cimport cython
from libc.math cimport exp, fabs, isnan, log, remainder, sqrt
from libc.string cimport memset

from skbandit._native.kernels cimport vector
from skbandit.learning.rules.default._fields cimport N_BINS, N_RANGES, Noise
from skbandit.learning.rules.default._memory cimport CHOSEN, CORRECTED, MARKED, RATED
from skbandit.learning.rules.default._noise cimport begin, explain, is_exact, learn
from skbandit.learning.rules.default._numbers cimport clip, expect, follow

# The nats that it loses on a rating that it cannot give. Under a poor belief it may fit all the same.
cdef double MISFIT = 1
# And if that rating is exact. It loses these even where no model was named.
cdef double GRAVE_MISFIT = 10
# Choices follow half the difference in score, so that samples become good enough to compare.
cdef double CHOICE_SCALE = 0.5
# A step assumes a chance of a mistaken choice within these. With less, one choice could undo what
# many have taught; with more, any weights would be excused.
cdef double LEAST_MISTAKES = 0.05, MOST_MISTAKES = 0.1


@cython.final
cdef class Likelihood:
    """The ``models``, by their ``LossSpec``, compete; ``hint`` names the loss that is expected."""

    def __init__(self, models, hint, double window):
        self.owned, self.n_models = tuple(models.values()), len(models)
        names = [spec.measure for spec in models]
        self.hinted = names.index(hint) if hint in names else -1
        self.window, self.flawless = window, RightOrWrong()
        if self.n_models > MOST_MODELS:
            raise ValueError(f"There is room for {MOST_MODELS} loss models.")
        for k, model in enumerate(self.owned):
            self.models[k] = <void*><LossModel?>model
            self.is_hinted[k] = names[k] == hint

    cdef void begin(self) noexcept:
        begin(&self.rater_model.noise)
        self.rater_model.loss_model, self.rater_model.range = max(0, self.hinted), 1
        self.rater_model.tie_odds, self.rater_model.mistakes = 0.1, MOST_MISTAKES
        self.rater_model.unmarked[0] = self.rater_model.unmarked[1] = 0.5

    cdef inline Py_ssize_t chosen(self) noexcept nogil:
        return <Py_ssize_t>clip(self.rater_model.loss_model, 0, self.n_models - 1)

    cdef inline double hint(self, const Rating* rating) noexcept nogil:
        return (rating.loss - self.rater_model.noise.offset) / (self.rater_model.noise.slope + 1e-9)

    cdef double rightness(self, const Rating* rating) noexcept nogil:
        """Where a rating lies between that of a wrong output, 0, and that of a right one, 1."""
        cdef Rating stretched = self.stretched(rating)
        return clip(1 - self.hint(&stretched), 0, 1)

    cdef int score_models(
        self, Structure structure, Belief belief, const Rating* rating, Random* random, bint is_warm,
        double* out,
    ) except -1 nogil:
        """Add a rating's log-density under each model and range; what overlooks needs a start.

        The noise is fixed, since the learned one would favour the incumbent.
        """
        cdef Py_ssize_t k, r
        cdef Rating stretched = self.stretched(rating)
        cdef Random same
        for k in range(self.n_models):
            if (<LossModel>self.models[k]).overlooked and not is_warm:
                break
            same = random[0]  # models that differ little then differ little by chance
            self.forecast(<LossModel>self.models[k], structure, belief, &stretched, &same)
            for r in range(N_RANGES):
                out[k * N_RANGES + r] += self.log_density(
                    <LossModel>self.models[k], rating.output,
                    clip(rating.loss * N_RANGES / (N_RANGES - r), 0, 1), self.is_hinted[k],
                )
        return 0

    cdef double log_density(
        self, LossModel model, Output shown, double loss, bint is_hinted
    ) noexcept nogil:
        cdef double miss, density = 0
        cdef Py_ssize_t j
        if 0 < loss < 1 and not model.is_graded:
            return log(1e-12)  # or "all is wrong" would fit a poor tagger's ratings best
        for j in range(model.losses.n):
            miss = (loss - model.losses.values[j]) / 0.1
            density += model.losses.prior[j] * exp(-0.5 * miss * miss)
        density += model.lapse * (self.rater_model.noise.shares[<int>(loss * (N_BINS - 1))] - density)
        if is_hinted or model.admits(shown, loss):
            return log(0.02 + density)
        miss = GRAVE_MISFIT if _is_computed(loss, shown.length) else MISFIT * (self.hinted >= 0)
        return log(0.02 + density) - miss

    cdef Rating stretched(self, const Rating* rating) noexcept nogil:
        """With its loss as if the rater used the whole range."""
        cdef Rating result = rating[0]
        result.loss = clip(rating.loss / (self.rater_model.range if rating.header.kind == RATED else 1), 0, 1)
        return result

    cdef double expected_loss(
        self, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil:
        cdef Rating stretched = self.stretched(rating)
        return self.forecast(
            <LossModel>self.models[self.chosen()], structure, belief, &stretched, random
        )

    cdef double forecast(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil:
        """Fill in the model's losses for the rated output, and return their mean."""
        model.predict(structure, belief, rating.output, self.hint(rating), random)
        return expect(model.losses.prior, model.losses.values, model.losses.n)

    cdef int gradient(
        self, Structure structure, Belief belief, const Rating* rating, Random* random,
        bint learns, double* out,
    ) except -1 nogil:
        """With ``learns``, which is for a rating's first visit, the model of the rater learns from it too."""
        cdef Rating stretched = self.stretched(rating)
        rating = &stretched
        if rating.header.kind == CHOSEN:
            return self.of_choice(structure, belief, rating, learns, out)
        if rating.header.kind == CORRECTED:
            structure.restrict_to(belief.tilted(structure), rating.output)
            return belief.shift(structure, out)
        if rating.header.kind == MARKED:
            return self.of_marks(structure, belief, rating, learns, out)
        if not learns and rating.loss == 0 and self.is_faithful():
            # All models agree that the answer is what was shown, and this one is far quicker.
            return self.of_rating(self.flawless, structure, belief, rating, random, False, out)
        return self.of_rating(
            <LossModel>self.models[self.chosen()], structure, belief, rating, random, learns, out
        )

    cdef bint is_faithful(self) noexcept nogil:
        cdef Py_ssize_t k = self.chosen()
        if (<LossModel>self.models[k]).lapse or (<LossModel>self.models[k]).overlooked:
            return False
        return is_exact(&self.rater_model.noise)

    cdef int of_rating(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating,
        Random* random, bint learns, double* out,
    ) except -1 nogil:
        cdef Noise* noise = &self.rater_model.noise
        self.expected = self.forecast(model, structure, belief, rating, random)
        cdef double sincere = explain(noise, rating.loss, &model.losses, model.lapse)
        model.gradient(structure, belief, rating.output, random, out)
        # Graded models are approximate, so what they cannot explain is seldom the rater's fault.
        if not model.is_graded:
            vector.rescale(out, out, sincere, structure.n_parts)
        if learns:
            learn(noise, rating.loss, &model.losses, sincere, model.is_graded, self.window)
        return 0

    cdef int of_marks(
        self, Structure structure, Belief belief, const Rating* rating, bint learns, double* out
    ) except -1 nogil:
        """Where people mark only the wrong tokens, silence turns out to mean "right"."""
        cdef RaterModel* rater_model = self.rater_model
        cdef Py_ssize_t t, is_wrong, n = rating.output.length
        cdef double loss, evidence, before, chance
        cdef double silence = log((rater_model.unmarked[0] + 1e-3) / (rater_model.unmarked[1] + 1e-3))
        cdef double* scores = belief.tilted(structure)
        for t in range(n):
            loss = rating.marks[t]
            evidence = silence if isnan(loss) else log((1 - loss + 1e-4) / (loss + 1e-4))
            structure.favour(scores, rating.output, t, evidence)
        belief.shift(structure, out)
        cdef const double* marginals = belief.marginals(structure)
        self.expected = 0
        for t in range(n):
            before = structure.agreement(marginals, rating.output, t)
            self.expected += (1 - before) / n
            for is_wrong in range(2 if learns else 0):
                chance = clip(before + structure.gain(out, rating.output, t), 0, 1)
                chance = 1 - chance if is_wrong else chance
                rater_model.n_tokens[is_wrong] = min(self.window, rater_model.n_tokens[is_wrong] + chance)
                rater_model.unmarked[is_wrong] += (
                    chance * ((isnan(rating.marks[t]) != 0) - rater_model.unmarked[is_wrong])
                    / (rater_model.n_tokens[is_wrong] + 2)
                )
        return 0

    cdef int of_choice(
        self, Structure structure, Belief belief, const Rating* rating, bint learns, double* out
    ) except -1 nogil:
        """Bradley and Terry's model with Davidson's ties, in which a choice may be mistaken."""
        cdef RaterModel* rater_model = self.rater_model
        cdef double lead = structure.score(belief.scores, rating.output)
        lead = clip(CHOICE_SCALE * (lead - structure.score(belief.scores, rating.rival)), -60, 60)
        cdef double first = exp(lead / 2), second = 1 / first
        cdef double total = first + second + rater_model.tie_odds
        cdef double wrong = clip(rater_model.mistakes, LEAST_MISTAKES, MOST_MISTAKES)
        first, second = first / total, second / total
        cdef double said_first = (1 - wrong) * first + wrong * second
        cdef double said_second = (1 - wrong) * second + wrong * first
        cdef double choice = 1 - rating.loss, step = (second - first) / 2
        cdef bint is_tie = rating.header.loss == 0.5
        self.expected = said_second + (1 - first - second) / 2
        if is_tie:
            # Long outputs mostly tie because neither is right, which says little of their parts.
            step /= max(1, rating.output.length)
        else:
            step += choice * ((1 - wrong) * first - wrong * second) / said_first / 2
            step -= (1 - choice) * ((1 - wrong) * second - wrong * first) / said_second / 2
        if learns:  # by online EM
            rater_model.n_choices = min(rater_model.n_choices + 1, self.window)
            follow(&rater_model.ties, is_tie, rater_model.n_choices)
            rater_model.tie_odds *= exp((is_tie - (1 - first - second)) / (rater_model.ties * rater_model.n_choices + 1))
            rater_model.tie_odds = clip(rater_model.tie_odds, 1e-3, 1e3)
            if not is_tie:
                wrong = rater_model.mistakes
                wrong *= (
                    choice * second / (first + wrong * (second - first))
                    + (1 - choice) * first / (second + wrong * (first - second))
                )
                follow(&rater_model.mistakes, wrong, min(rater_model.n_choices + 30, self.window))
                rater_model.mistakes = clip(rater_model.mistakes, 0.01, 0.45)
        memset(out, 0, structure.n_parts * sizeof(double))
        structure.add(out, rating.output, CHOICE_SCALE * step)
        return structure.add(out, rating.rival, -CHOICE_SCALE * step)


cdef bint _is_computed(double loss, Py_ssize_t length) noexcept nogil:
    """Whether it is a ratio of counts, such as 3/13, which neither noise nor a scale would give."""
    cdef Py_ssize_t denominator
    for denominator in range(1, 2 * length + 1):
        if fabs(remainder(loss * denominator, 1)) < 1e-5:
            return denominator > 10 and 100 % denominator != 0
    return False


cdef int fit_own_scores(
    Structure structure, Belief belief, const Rating* rating, double rightness, bint is_choice,
    double* out,
) except -1 nogil:
    """Add to a rating's gradient that of a logistic regression of each shown label on its score.

    A softmax only passes blame around. This lets labels that fail sink below the untried ones.
    """
    cdef Py_ssize_t t, part, n = rating.output.length
    cdef double own, residual
    for t in range(n):
        part = structure.part(rating.output, t)
        own = 1 / (1 + exp(-belief.scores[part]))
        if is_choice:
            residual = rightness - own
        else:
            # Here only the posterior says whether it was right. So that the belief does not
            # confirm itself, a score rises by no more than the rating has added to that.
            residual = min(belief.marginals(structure)[part] + out[part] - own, max(0.0, out[part]))
        out[part] += residual / sqrt(n)
    return 0
