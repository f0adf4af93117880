"""The gradient of the log-likelihood of each kind of feedback, given one right answer."""

cimport cython
from libc.math cimport exp, fabs, isnan, log, remainder, sqrt
from libc.string cimport memset

from skbandit._native.kernels cimport vector
from skbandit.learning.rules.default._memory cimport CHOSEN, CORRECTED, MARKED
from skbandit.learning.rules.default._rater cimport Losses, begin, explain, is_exact, learn
from skbandit.learning.rules.default._tuning cimport clip, expect, follow

# The nats by which another loss model must beat the one that the user named.
cdef double HEAD_START = 30
# The nats that it loses on a rating that it cannot give. Under a poor belief it may fit all the same.
cdef double MISFIT = 1
# And if that rating is exact. It loses these even where no model was named.
cdef double GRAVE_MISFIT = 10
# Choices follow half the difference in score, so that samples become good enough to compare.
cdef double CHOICE_SCALE = 0.5
# The assumed chance of a mistaken choice, which keeps one from undoing what many have taught.
cdef double CHOICE_LAPSE = 0.1


@cython.final
cdef class Likelihood:
    """``models`` compete to explain the ratings; the one at ``hinted``, unless −1, starts ahead."""

    def __init__(self, models, Py_ssize_t hinted, double window):
        self.owned, self.n_models = tuple(models), len(models)
        self.hinted, self.window, self.flawless = hinted, window, RightOrWrong()
        if self.n_models > MOST_MODELS:
            raise ValueError(f"There is room for {MOST_MODELS} loss models.")
        for k, model in enumerate(self.owned):
            self.models[k] = <void*><LossModel?>model

    cdef void begin(self) noexcept:
        begin(&self.reading.rater)
        self.reading.chosen = max(0, self.hinted)
        self.reading.unmarked[0] = self.reading.unmarked[1] = 0.5

    cdef double reliability(self) noexcept nogil:
        """How much of the range of ratings lies between a right output and a wrong one."""
        return (1 - self.reading.rater.lapse) * self.reading.rater.slope if self.n_models else 0

    cdef bint counts_labels(self) noexcept nogil:
        return self.n_models and (<LossModel>self.models[self.chosen()]).is_count

    cdef inline Py_ssize_t chosen(self) noexcept nogil:
        return <Py_ssize_t>clip(self.reading.chosen, 0, self.n_models - 1)

    cdef inline double hint(self, const Rating* rating) noexcept nogil:
        return (rating.header.loss - self.reading.rater.offset) / (self.reading.rater.slope + 1e-9)

    cdef inline double standing(self, Py_ssize_t k) noexcept nogil:
        cdef double lead = HEAD_START / max(100.0, self.reading.rater.count)
        return self.reading.fits[k] + lead * (k == self.hinted) + 0.02 * (k == self.chosen())

    cdef int compare_models(
        self, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except -1 nogil:
        """Score each model's forecast of a rating. The learned rater would favour the incumbent."""
        cdef Py_ssize_t j, k, best = self.chosen()
        cdef double density, miss, span = min(self.reading.rater.count + 20, self.window)
        cdef Losses losses
        for k in range(self.n_models):
            self.forecast(<LossModel>self.models[k], structure, belief, rating, random)
            losses, density = (<LossModel>self.models[k]).losses, 0.02
            for j in range(losses.n):
                miss = (rating.header.loss - losses.values[j]) / 0.1
                density += losses.prior[j] * exp(-0.5 * miss * miss)
            if 0 < rating.header.loss < 1 and not (<LossModel>self.models[k]).is_graded:
                density = 1e-12  # or "all is wrong" would fit a poor tagger's ratings best
            if not (<LossModel>self.models[k]).admits(rating.output, rating.header.loss):
                if self.hinted != k and _is_computed(rating):
                    density *= exp(-GRAVE_MISFIT)
                elif self.hinted not in (-1, k):
                    density *= exp(-MISFIT)
            follow(&self.reading.fits[k], log(density), span)
        for k in range(self.n_models):
            if self.standing(k) > self.standing(best):
                best = k
        self.reading.chosen = best
        return 0

    cdef double surprise(
        self, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil:
        """By how much a rating's loss exceeds the belief's forecast, as a share of the usual loss."""
        cdef const Rater* rater = &self.reading.rater
        cdef double forecast = self.forecast(
            <LossModel>self.models[self.chosen()], structure, belief, rating, random
        )
        return (rating.header.loss - rater.offset - rater.slope * forecast) / (rater.r + 0.01)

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
        """With ``learns``, which is for a rating's first visit, the reading learns from it too."""
        if rating.header.kind == CHOSEN:
            return _of_choice(structure, belief, rating, out)
        if rating.header.kind == CORRECTED:
            structure.restrict_to(belief.scaled(structure), rating.output)
            return belief.shift(structure, out)
        if rating.header.kind == MARKED:
            return self.of_marks(structure, belief, rating, learns, out)
        if not learns and rating.header.loss == 0 and is_exact(&self.reading.rater):
            # All models agree that the answer is what was shown, and this one is far quicker.
            return self.of_rating(self.flawless, structure, belief, rating, random, False, out)
        return self.of_rating(
            <LossModel>self.models[self.chosen()], structure, belief, rating, random, learns, out
        )

    cdef int of_rating(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating,
        Random* random, bint learns, double* out,
    ) except -1 nogil:
        cdef Rater* rater = &self.reading.rater
        self.expected = self.forecast(model, structure, belief, rating, random)
        cdef double sincere = explain(rater, rating.header.loss, &model.losses)
        model.gradient(structure, belief, rating.output, random, out)
        # Graded models are approximate, so what they cannot explain is seldom the rater's fault.
        if not model.is_graded:
            vector.rescale(out, out, sincere, structure.n_parts)
        if learns:
            learn(rater, rating.header.loss, &model.losses, sincere, model.is_graded, self.window)
        return 0

    cdef int of_marks(
        self, Structure structure, Belief belief, const Rating* rating, bint learns, double* out
    ) except -1 nogil:
        """Where people mark only the wrong tokens, silence turns out to mean "right"."""
        cdef Reading* reading = self.reading
        cdef Py_ssize_t t, is_wrong, n = rating.output.length
        cdef double loss, evidence, before, chance
        cdef double silence = log((reading.unmarked[0] + 1e-3) / (reading.unmarked[1] + 1e-3))
        cdef double* scores = belief.scaled(structure)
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
                reading.n_tokens[is_wrong] = min(self.window, reading.n_tokens[is_wrong] + chance)
                reading.unmarked[is_wrong] += (
                    chance * ((isnan(rating.marks[t]) != 0) - reading.unmarked[is_wrong])
                    / (reading.n_tokens[is_wrong] + 2)
                )
        return 0


cdef bint _is_computed(const Rating* rating) noexcept nogil:
    """Whether it is a ratio of counts, such as 3/13, which neither noise nor a scale would give."""
    cdef Py_ssize_t denominator
    for denominator in range(1, 2 * rating.output.length + 1):
        if fabs(remainder(rating.header.loss * denominator, 1)) < 1e-5:
            return denominator > 10 and 100 % denominator != 0
    return False


cdef int fit_own_scores(
    Structure structure, Belief belief, const Rating* rating, bint is_choice, double* out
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
            residual = 1 - rating.header.loss - own
        else:
            # Here only the posterior says whether it was right. So that the belief does not
            # confirm itself, a score rises by no more than the rating has added to that.
            residual = min(belief.marginals(structure)[part] + out[part] - own, max(0.0, out[part]))
        out[part] += residual / sqrt(n)
    return 0


cdef int _of_choice(
    Structure structure, Belief belief, const Rating* rating, double* out
) except -1 nogil:
    """Bradley and Terry's model, in which the person may also say the opposite."""
    cdef double choice = 1 - rating.header.loss, lead = (
        structure.score(belief.scores, rating.output) - structure.score(belief.scores, rating.rival)
    )
    cdef double better = 1 / (1 + exp(-CHOICE_SCALE * belief.scale * lead))
    cdef double chosen = CHOICE_LAPSE + (1 - 2 * CHOICE_LAPSE) * better
    cdef double step = (choice - chosen) * better * (1 - better) / (chosen * (1 - chosen))
    if choice == 0.5:
        # Long outputs mostly tie because neither is right, which says little of their parts.
        step /= max(1, rating.output.length)
    memset(out, 0, structure.n_parts * sizeof(double))
    structure.add(out, rating.output, CHOICE_SCALE * step)
    return structure.add(out, rating.rival, -CHOICE_SCALE * step)
