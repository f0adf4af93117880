"""The scores of the starting weights and of the prior, which come at any scale."""

cimport cython
from libc.math cimport NAN, exp, fabs, isnan, log, sqrt

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport Blend, vector
from skbandit.learning.rules.default._tuning cimport clip, expect

import numpy as np

cdef enum:
    N_CALIBRATING = 32
    MOST_TRIES = 40

# The logarithm of the scale is sought within this distance of 0.
cdef double WIDEST = 60
cdef double TOLERANCE = 1e-6
# Rescaling touches every weight, so it waits until the logarithm has moved this far.
cdef double LEAST_CHANGE = 0.1
# How far ratings may move the logarithms of the scale, and of the prior's variance.
cdef double MOST_SCALE_DRIFT = 5
cdef double MOST_VARIANCE_DRIFT = 1.2


@cython.final
cdef class Start:
    """Finds the scale at which the first items have some ``entropy``, then learns a better one.

    A change stays *pending* until ``settle``, so that untrusted ratings leave the weights alone.
    It also learns how far the weights may stray from the start: the variance of their prior.
    """

    def __init__(self, DualAscent dual, bint has_prior, double entropy, double rate):
        self.dual, self.has_prior, self.entropy, self.rate = dual, has_prior, entropy, rate
        self.linear = Linear(np.zeros(1))
        self.scores, self.spare, self.marginals = Doubles(), Doubles(), Doubles()

    cdef int attach(self, state) except -1:
        cdef Py_ssize_t size = sizeof(Drift) // sizeof(double)
        self.variance = <Drift*>doubles(state.vector("prior_variance", size), size)
        self.prior_weight = doubles(state.prior_weight(), 1)
        return 0

    cdef bint exists(self) noexcept nogil:
        return self.dual is not None and (self.has_prior or self.dual.start != NULL)

    cdef void begin(self) noexcept:
        self.scale.applied = self.scale.pending = 1
        # Weights that this rule has learned, and later starts from again, are calibrated.
        self.scale.n_items = 0 if self.exists() else N_CALIBRATING

    cdef int load(self, Structure structure) except -1 nogil:
        """Put what the start adds to the scores of a new item in ``scores``."""
        cdef Py_ssize_t n = structure.n_parts
        cdef double* scores = self.scores.zeros(n)
        cdef double* table = self.dual.start
        cdef double factor = self.dual.ledger.start_scale * self.dual.clock.scale
        if table != NULL:
            self.linear.weights = Blend(table, table, factor, 0)
            self.linear.write(structure, scores)
        structure.add_prior(scores, self.prior_weight[0])
        if self.entropy and self.scale.n_items < N_CALIBRATING:
            structure.forbid(self.spare.copy_of(scores, n))
            if factor := self.calibrate(structure, self.spare.data):
                # The geometric mean of the items' own scales.
                self.scale.n_items += 1
                self.scale.pending *= (factor / self.scale.pending) ** (1 / self.scale.n_items)
            else:
                self.scale.n_items += self.scale.n_items > 0
        return 0

    cdef void learn(
        self, Structure structure, const double* scores, const double* gradient
    ) noexcept nogil:
        """Ask a new rating of the loaded item whether it wants more of the start, and of the rest.

        If what has been learned foretells it too boldly, the prior was too wide.
        """
        cdef double of_start = expect(gradient, self.scores.data, structure.n_parts)
        cdef double of_rest = expect(gradient, scores, structure.n_parts) - of_start
        _ascend(self.variance, self.scale.pending * of_rest, self.rate, MOST_VARIANCE_DRIFT)
        self.scale.pending *= exp(
            _ascend(&self.scale.drift, self.scale.pending * of_start, self.rate, MOST_SCALE_DRIFT)
        )

    cdef void confirm(self) noexcept nogil:
        self.scale.drift.sound, self.variance.sound = self.scale.drift.now, self.variance.now

    cdef void take_back(self) noexcept nogil:
        """Undo what doubtful ratings have done since ``confirm``."""
        self.scale.pending *= exp(self.scale.drift.sound - self.scale.drift.now)
        self.scale.drift.now, self.variance.now = self.scale.drift.sound, self.variance.sound

    cdef bint settle(self) noexcept nogil:
        """Apply what is pending to the weights, if it is worth it; return whether it was."""
        cdef double factor = self.scale.pending
        if fabs(log(factor)) < LEAST_CHANGE:
            return False
        self.dual.rescale_start(factor)
        self.prior_weight[0] *= factor
        self.scale.applied *= factor
        self.scale.pending = 1
        return True

    cdef double calibrate(self, Structure structure, const double* scores) except -1 nogil:
        """The scale at which an item has the wanted entropy; 0 if its best outputs tie too much."""
        cdef double greatest = structure.infer(scores, 0), low = -WIDEST, high = WIDEST
        # Most parts of a long output are easy, so its entropy grows slower than its length.
        cdef double wanted = min(0.7 * greatest, self.entropy * sqrt(greatest))
        cdef double x = 0, excess, last_x = 0, last_excess = NAN, slope, secant
        cdef double* marginals = self.marginals.reserve(structure.n_parts)
        # The secant method on the logarithm of the scale, kept between low and high.
        for _ in range(MOST_TRIES if wanted > 0 else 0):
            excess = structure.infer(scores, exp(x))
            structure.marginals(marginals)
            excess = (excess - exp(x) * expect(marginals, scores, structure.n_parts)) / wanted - 1
            if fabs(excess) < TOLERANCE:
                return exp(x)
            low, high = (x, high) if excess > 0 else (low, x)
            slope = -1 if isnan(last_excess) else (excess - last_excess) / (x - last_x)
            secant = clip(x - excess / slope, x - 3, x + 3)
            last_x, last_excess = x, excess
            x = secant if low < secant < high else clip((low + high) / 2, x - 3, x + 3)
        return 0


cdef inline double _ascend(Drift* drift, double slope, double rate, double bound) noexcept nogil:
    """Take a step of AdaGrad, and return it."""
    cdef double before = drift.now
    slope = clip(slope, -10, 10)
    drift.squares += slope * slope
    drift.now = clip(before + rate * slope / sqrt(drift.squares + 1), -bound, bound)
    return drift.now - before
