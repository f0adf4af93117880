"""For ratings that no one right answer explains, such as clicks and BLEU: a regression.

rating = baseline + the input's effect − unit · lead + noise. The *lead* is the output's score,
less that of the rating's ``centre`` where only differences between scores mean anything.
"""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memset

from skbandit._native.kernels cimport vector
from skbandit.learning.rules.default._inputs cimport Acquaintance
from skbandit.learning.rules.default._tuning cimport clip, expect, follow

# The ratings of one input that its mean spans.
cdef double INPUT_WINDOW = 16
# The most loss for which a nat stands.
cdef double MOST_UNIT = 0.1


@cython.final
cdef class Regression:
    """Inputs may differ far more in loss than their outputs do, so it ``knows_inputs`` again."""

    def __init__(self, bint knows_inputs, double least_unit, double temperature, double window):
        self.inputs = KnownInputs() if knows_inputs else None
        self.least_unit, self.temperature, self.window = least_unit, temperature, window

    cdef int attach(self, state) except -1:
        return 0 if self.inputs is None else self.inputs.attach(state)

    cdef void begin(self) noexcept:
        self.line.unit, self.line.baseline, self.line.length = MOST_UNIT, 0.5, 1
        self.line.noise[0] = self.line.noise[1] = 0.1

    cdef double sharpness(self, double forgetting) noexcept nogil:
        """The policy explores about as much as the weights are uncertain, and ever less."""
        cdef double count = self.line.count / (1 + forgetting * self.line.count)
        # The noise in a new input's rating that falls to each element of the output.
        cdef double spread = sqrt((self.line.noise[0] + 1e-6) / self.line.length)
        cdef double error = spread / sqrt(count + 5 * self.window)
        return self.line.unit / (self.temperature * error)

    cdef int meet(self, Rating* rating, bint learns) except -1 nogil:
        """Note in a new rating what was expected of it, and then add it to its input's mean."""
        cdef Line* line = self.line
        rating.header.baseline, rating.header.precision = line.baseline, 1 / (line.noise[0] + 1e-6)
        self.is_familiar = False
        if self.inputs is None:
            return 0
        cdef Acquaintance* met = self.inputs.meet(rating.rows)
        cdef double loss = rating.header.loss, effect = met.loss - line.level
        if met.count:
            self.is_familiar = True
            rating.header.input_effect = effect * clip(line.er / (line.ee + 1e-12), 0, 1)
            # Showing an input the same output again looks free of noise, but tells nothing new.
            rating.header.precision = 1 / (max(line.noise[1], line.noise[0] / 20) + 1e-6)
        if met.count and learns:
            follow(&line.ee, effect * effect, self.window)
            follow(&line.er, effect * (loss - line.level), self.window)
        met.count += 1
        follow(&met.loss, loss, min(met.count, INPUT_WINDOW))
        return 0

    cdef double lead(
        self, Structure structure, const double* scores, const Rating* rating
    ) except? -1 nogil:
        cdef double score = structure.score(scores, rating.output)
        if rating.header.has_centre:
            return score - expect(rating.centre, scores, structure.n_parts)
        return score

    cdef void learn(self, const Rating* rating, double lead) noexcept nogil:
        """Fit the line to a lead that was computed before the weights knew of its rating."""
        cdef Line* line = self.line
        cdef Py_ssize_t k = self.is_familiar
        cdef double r = rating.header.loss - rating.header.input_effect
        cdef double residual = clip(r + line.unit * lead - line.baseline, -1, 1)
        line.count += 1
        line.n_residuals[k] += 1
        follow(&line.noise[k], residual * residual, min(line.n_residuals[k] + 3, self.window))
        follow(&line.level, rating.header.loss, min(line.count, self.window))
        follow(&line.length, max(1, rating.output.length), min(line.count, self.window))

        cdef double span = min(line.count, self.window + line.count / 4)
        lead = clip(lead, line.x - 10 / line.unit, line.x + 10 / line.unit)  # a stray feature
        follow(&line.x, lead, span)
        follow(&line.r, r, span)
        follow(&line.xx, lead * lead, span)
        follow(&line.xr, lead * r, span)
        # While the leads hardly vary, a ridge keeps the unit at its greatest.
        cdef double ridge = (line.noise[k] + 1e-6) / (MOST_UNIT * MOST_UNIT * span)
        # Likely outputs differ in about the root of their length, as for a start's entropy.
        cdef double least = self.least_unit * sqrt((line.noise[0] + 1e-6) / sqrt(line.length))
        line.unit = clip(
            (line.x * line.r - line.xr + ridge * MOST_UNIT)
            / (max(0.0, line.xx - line.x * line.x) + ridge),
            min(MOST_UNIT, least), MOST_UNIT,
        )
        line.baseline = line.r + line.unit * line.x

    cdef double gradient(
        self, Structure structure, Belief belief, const Rating* rating, double* out
    ) except -1 nogil:
        """That of the log-likelihood; it returns the curvature along it."""
        cdef Line* line = self.line
        cdef Py_ssize_t n = structure.n_parts
        cdef double precision = rating.header.precision
        # A lead over the policy of its time goes with that policy's loss.
        cdef double baseline = rating.header.baseline if rating.header.has_centre else line.baseline
        cdef double residual = (
            baseline + rating.header.input_effect - rating.header.loss
            - line.unit * belief.scale * self.lead(structure, belief.scores, rating)
        )
        if rating.header.has_centre:
            vector.rescale(out, rating.centre, -1, n)
        else:
            memset(out, 0, n * sizeof(double))
        structure.add(out, rating.output, 1)
        cdef double curvature = line.unit * line.unit * precision * expect(out, out, n)
        vector.rescale(out, out, clip(residual, -1, 1) * line.unit * precision, n)
        return curvature
