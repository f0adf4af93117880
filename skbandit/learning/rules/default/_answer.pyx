"""The answer model: one output is right, and p(y) ∝ exp(score(y)) is the belief about which.

Each rating owns dual coefficients, one for each part of its input. A visit moves them toward the
gradient of its likelihood as that is now, so a replay never counts a rating twice.
"""

cimport cython
from libc.math cimport INFINITY, NAN, exp, fabs, isnan, log, sqrt

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport vector
from skbandit._native.random cimport uniform
from skbandit.learning.rules.default._fields cimport Drift
from skbandit.learning.rules.default._likelihood cimport fit_own_scores
from skbandit.learning.rules.default._memory cimport CORRECTED, MARKED, RATED, Header
from skbandit.learning.rules.default._numbers cimport clip, expect

import numpy as np

# These only save time or bound a search; what changes results is in tuning.py.
cdef enum:
    N_CALIBRATING = 32
    MOST_TRIES = 40

# Rows of a step that are smaller than this are dropped.
cdef double LEAST_STEP = 1e-3
# The surprisal below which the belief is sure of an output.
cdef double SURE = 0.01
# Rescaling touches every weight, so it waits until the logarithm has moved this far.
cdef double LEAST_CHANGE = 0.1
cdef double WIDEST = 60


@cython.final
cdef class AnswerModel:
    def __init__(self, design):
        self.tuning, self.forgetting = design.tuning._asdict(), design.forgetting
        self.has_own_scores = design.has_labels and design.labels_compete
        self.is_choice = design.is_choice
        self.rescales_start = not design.is_tempered
        self.expected_scores = np.array(design.expected_scores(design.tuning.continuation), float)
        self.belief = Belief()
        self.likelihood = Likelihood(design.loss_models(), design.hint, self.tuning.window)
        self.scores, self.gradient, self.direction = Doubles(), Doubles(), Doubles()

    cdef int attach(self, state, Learner* learner, DualAscent dual, Memory memory) except -1:
        self.dual, self.memory = dual, memory
        self.learner, self.fields = learner, &learner.answer
        self.likelihood.rater_model = &learner.answer.rater_model
        self.information = doubles(state.vectors["information"], dual.stride)
        self.neglect = doubles(state.vectors["neglect"], dual.stride)
        self.is_mixed = doubles(state.vector("mixed", 1), 1)
        if not self.fields.rater_model.noise.count:
            self.likelihood.begin()
        return 0

    cdef bint reads(self, const Rating* rating) noexcept nogil:
        """Without a loss model, a loss says nothing of a right answer."""
        return rating.header.kind >= CORRECTED or self.likelihood.n_models > 0

    cdef double effort(self) noexcept nogil:
        """Work on each rating thins out once they are plentiful."""
        return min(1.0, self.tuning.plenty / max(1.0, self.fields.count))

    cdef int load(self, Structure structure, const Rating* rating, double averaged) except -1 nogil:
        """Load the belief about a rating's input, under the current weights or their average."""
        cdef double weight = self.learner.start_weight * self.fields.start_scale
        cdef Py_ssize_t k
        self.dual.look(averaged)
        self.dual.current.fill(structure, self.scores)
        cdef double* scores = self.scores.data
        for k in range(structure.n_parts if rating.header.has_offsets else 0):
            if rating.offsets[k] > -INFINITY:
                scores[k] += weight * rating.offsets[k]
            else:
                scores[k] = -INFINITY
        self.belief.load(scores)
        return 0

    cdef int absorb(
        self, Structure structure, Rating* rating, const double* start, Random* random
    ) except -1 nogil:
        """A rating's first visit, from which all but the weights learn too.

        ``start`` has the start's scores, if there is one.
        """
        cdef Header* header = rating.header
        self.fields.count += 1
        if start != NULL and self.rescales_start and self.fields.n_calibrated < N_CALIBRATING:
            self.calibrate_start(structure, rating, start)
        if self.fields.count == 1:
            self.add_expected_scores(structure)
        self.load(structure, rating, 0)
        cdef bint is_thorough = uniform(random) < self.effort()
        if not header.revised:
            header.born = header.revised = self.dual.decay.log_factor
        if (is_thorough or not self.confirms(structure, rating)) and self.dual.observe(structure):
            self.load(structure, rating, 0)
        if header.kind == RATED and self.is_erratic():
            header.weight /= 1 + self.tuning.erratic_damping * self.effort()
        if is_thorough and header.kind == RATED:
            self.fields.n_scored += 1
            self.likelihood.score_models(
                structure, self.belief, rating, random, self.learner.is_warm != 0,
                self.fields.log_densities,
            )
        self.differentiate(structure, rating, random, uniform(random) < rating.credence)
        if start != NULL and self.rescales_start:
            self.learn_start(structure, start)
        self.add_own_scores(structure, rating)
        if self.has_own_scores and header.kind <= MARKED:
            self.count_tries(structure, rating)
        if header.kind == RATED and self.has_own_scores and self.is_choice:
            self.count_neglect(structure, rating)
        self.step(structure, rating)
        self.rescale_start()
        return 0

    cdef int replay(self, Structure structure, Rating* rating, Random* random) except -1 nogil:
        """If the rating is held back by now, this takes away what it has added."""
        if rating.header.is_counted:
            self.load(structure, rating, 0)
            self.differentiate(structure, rating, random, False)
            self.add_own_scores(structure, rating)
            return self.step(structure, rating)
        cdef double* direction = self.direction.reserve(structure.n_parts)
        cdef double left = exp(self.dual.decay.log_factor - rating.header.revised)
        cdef Py_ssize_t k
        for k in range(structure.n_parts):
            direction[k], rating.dual_coef[k] = -left * rating.dual_coef[k], 0
        self.dual.ascend(structure, direction, 0, 1e-300)
        return 0

    # ---- Steps

    cdef int differentiate(
        self, Structure structure, const Rating* rating, Random* random, bint learns
    ) except -1 nogil:
        return self.likelihood.gradient(
            structure, self.belief, rating, random, learns, self.gradient.reserve(structure.n_parts)
        )

    cdef int add_own_scores(self, Structure structure, const Rating* rating) except -1 nogil:
        """Beside a start they would learn all that it knows again, and upset it meanwhile."""
        if not self.has_own_scores or self.learner.is_warm or rating.header.kind != RATED:
            return 0
        if self.is_choice or (
            self.fields.rater_model.noise.r < self.tuning.hopeless and not self.is_erratic()
        ):
            fit_own_scores(
                structure, self.belief, rating, self.likelihood.rightness(rating), self.is_choice,
                self.gradient.data,
            )
        return 0

    cdef bint is_erratic(self) noexcept nogil:
        """A new tagger's first posteriors are guesses, and stay in it unless replays replace them."""
        if self.is_choice or self.dual.stride == 1 or self.learner.is_warm:
            return False
        return self.memory.count() < min(self.fields.count, self.tuning.window)

    cdef bint confirms(self, Structure structure, const Rating* rating) except -1 nogil:
        """A rating that confirms a sure belief takes no step worth standardising."""
        if rating.header.kind != RATED or rating.loss > 0:
            return False
        cdef double score = structure.score(self.belief.scores, rating.output)
        return self.belief.log_z(structure) - score < SURE

    cdef int step(self, Structure structure, Rating* rating) except -1 nogil:
        """Move a rating's dual coefficients toward its gradient."""
        cdef Header* header = rating.header
        cdef Py_ssize_t k, n = structure.n_parts
        cdef const double* gradient = self.gradient.data
        cdef double* direction = self.direction.reserve(n)
        cdef float* coef = rating.dual_coef
        cdef double now = self.dual.decay.log_factor, left = exp(now - header.revised), largest = 0
        cdef double weight = header.weight * rating.credence / (1 + self.learner.is_warm)
        weight *= exp(now - header.born + self.fields.variance.now)
        for k in range(n):
            direction[k] = weight * gradient[k] - left * coef[k]
        # A softmax curves by p (1 − p), which is small where its gradient is. With the strict
        # bound of a half, the first hit of a rare chunk can teach too little.
        for k in range(structure.first, n):
            largest = max(largest, max(weight * fabs(gradient[k]), fabs(coef[k])))
        cdef double step = self.dual.ascend(
            structure, direction, min(weight / 4, largest / 2), weight * LEAST_STEP
        )
        for k in range(n):
            coef[k] = left * coef[k] + step * direction[k]
        header.revised = now
        return 0

    cdef void add_expected_scores(self, Structure structure) noexcept nogil:
        """Without a start, these are the prior's mean."""
        cdef Py_ssize_t k
        for k in range(0 if self.learner.is_warm else self.expected_scores.shape[0]):
            if k < structure.first or self.dual.fit_intercept:
                self.dual.add_to(k, self.expected_scores[k])

    cdef int rebuild(self, Structure workspace, Recalled recalled) except -1 nogil:
        """Sum the weights anew: the first steps were taken under poor estimates of the variances.

        It is done while all ratings are at hand, and until it would stall its call.
        """
        cdef AnswerFields* fields = self.fields
        if fields.count <= self.tuning.growth * fields.rebuilt:
            return 0
        fields.rebuilt = fields.count
        if self.is_mixed[0] or self.memory.count() < self.learner.n_ratings:
            return 0
        if self.dual.n_entries() * workspace.stride > self.tuning.most_work:
            return 0
        cdef Rating rating
        cdef double* direction
        cdef double left
        cdef Py_ssize_t k
        self.dual.return_to_start(workspace.n_shared + 1)
        self.add_expected_scores(workspace)
        for _ in range(self.memory.count()):
            rating = self.memory.next()
            recalled.load_into(workspace, &rating)
            direction = self.direction.reserve(rating.header.n_parts)
            left = exp(self.dual.decay.log_factor - rating.header.revised)
            for k in range(rating.header.n_parts):
                direction[k] = left * rating.dual_coef[k]
            self.dual.ascend(workspace, direction, 0, 0)
        return 0

    cdef int count_tries(self, Structure structure, const Rating* rating) except -1 nogil:
        """Add to each shown label the Fisher information of its try, for the policy's doubt."""
        cdef const double* marginals = self.belief.marginals(structure)
        cdef Py_ssize_t t, part
        # It fades while the model fails, so that a label that was given up is tried again.
        cdef double kept = (1 - self.forgetting) * (1 - (rating.loss > 0) / self.tuning.fading)
        vector.rescale(self.information, self.information, kept, structure.stride)
        for t in range(rating.output.length):
            part = structure.part(rating.output, t)
            self.information[(part - structure.first) % structure.stride] += (
                self.tuning.least_information + marginals[part] * (1 - marginals[part])
            )
        return 0

    cdef void count_neglect(self, Structure structure, const Rating* rating) noexcept nogil:
        """Mistakes may be due to a class that is never shown, so each counts against those."""
        cdef double wrong = 1 - self.likelihood.rightness(rating)
        cdef double sincere = 1 - self.fields.rater_model.noise.lapse
        cdef double step = wrong * sincere * sincere / (self.tuning.neglect * structure.width)
        cdef Py_ssize_t k
        for k in range(structure.width if step else 0):
            self.neglect[k] += step
        # One that proves right is soon shown again.
        self.neglect[rating.output.data[0]] *= 0.7 * (1 - wrong) * (1 - wrong)

    # ---- The start, whose scores come at any scale

    cdef int calibrate_start(
        self, Structure structure, const Rating* rating, const double* start
    ) except -1 nogil:
        """Its first scale is the geometric mean of those at which items have a set entropy."""
        cdef double* scores = self.direction.copy_of(start, structure.n_parts)
        cdef Py_ssize_t k
        for k in range(structure.n_parts if rating.header.has_offsets else 0):
            if rating.offsets[k] == -INFINITY:
                scores[k] = -INFINITY
        structure.forbid(scores)
        cdef double found = _log_scale(structure, scores, self.tuning.start_entropy, self.gradient)
        self.fields.n_calibrated += not isnan(found) or self.fields.n_calibrated > 0
        if not isnan(found):
            self.fields.log_scale += (found - self.fields.log_scale) / self.fields.n_calibrated
            self.rescale_start()
        return 0

    cdef void learn_start(self, Structure structure, const double* start) noexcept nogil:
        """Ask a new rating's gradient whether it wants more of the start, and of the rest.

        If what has been learned foretells it too boldly, the prior was too wide.
        """
        cdef const double* gradient = self.gradient.data
        cdef double rate = self.tuning.start_rate
        cdef double of_start = self.fields.start_scale * expect(gradient, start, structure.n_parts)
        cdef double of_rest = expect(gradient, self.belief.scores, structure.n_parts) - of_start
        _ascend(&self.fields.variance, of_rest, rate, self.tuning.most_variance_drift)
        _ascend(&self.fields.scale, of_start, rate, self.tuning.most_scale_drift)

    cdef void rescale_start(self) noexcept nogil:
        cdef AnswerFields* fields = self.fields
        if not self.learner.is_warm:
            return
        cdef double factor = exp(fields.log_scale + fields.scale.now) / fields.start_scale
        if fabs(log(factor)) > LEAST_CHANGE:
            self.dual.rescale_start(factor)
            fields.start_scale *= factor


cdef double _log_scale(
    Structure structure, const double* scores, double entropy, Doubles room
) except? -1 nogil:
    """That at which an item has the wanted entropy; NaN if its best outputs tie too much."""
    cdef double greatest = structure.infer(scores, 0), low = -WIDEST, high = WIDEST
    # Most parts of a long output are easy, so its entropy grows slower than its length.
    cdef double wanted = min(0.7 * greatest, entropy * sqrt(greatest))
    cdef double x = 0, excess, last_x = 0, last_excess = NAN, slope, secant
    cdef double* marginals = room.reserve(structure.n_parts)
    # The secant method, kept between low and high.
    for _ in range(MOST_TRIES if wanted > 0 else 0):
        excess = structure.infer(scores, exp(x))
        structure.marginals(marginals)
        excess = (excess - exp(x) * expect(marginals, scores, structure.n_parts)) / wanted - 1
        if fabs(excess) < 1e-6:
            return x
        low, high = (x, high) if excess > 0 else (low, x)
        slope = -1 if isnan(last_excess) else (excess - last_excess) / (x - last_x)
        secant = clip(x - excess / slope, x - 3, x + 3)
        last_x, last_excess = x, excess
        x = secant if low < secant < high else clip((low + high) / 2, x - 3, x + 3)
    return NAN


cdef inline void _ascend(Drift* drift, double slope, double rate, double bound) noexcept nogil:
    """A step of AdaGrad."""
    slope = clip(slope, -10, 10)
    drift.squares[0] += slope * slope
    drift.now = clip(drift.now + rate * slope / sqrt(drift.squares[0] + 1), -bound, bound)
