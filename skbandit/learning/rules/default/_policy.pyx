"""What is shown: a softmax of the scores, after a bonus for the labels that were seldom tried."""

cimport cython
from libc.math cimport exp, sqrt

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport vector
from skbandit.learning.rules.default._tuning cimport clip

import numpy as np

# What a try tells of a label even if the belief is sure of its outcome.
cdef double LEAST_INFORMATION = 0.02
# The windows of failures over which the information about labels fades.
cdef double FADE = 5
cdef double MOST_OVERCONFIDENCE = 3


@cython.final
cdef class Policy:
    """Where several labels share a rating, they must vary for it to tell them apart.

    Scores go on growing with the ratings, even where the model stays wrong, and a fixed sharpness
    would come to show one output only. So where the loss counts wrong labels, the scores are first
    calibrated. Under other losses that would feed on itself: a softer policy seldom shows a whole
    chunk, and so stays wrong.
    """

    def __init__(self, Tuning tuning, double forgetting, bint shares_ratings, opening_entropies):
        self.tuning, self.forgetting, self.shares_ratings = tuning, forgetting, shares_ratings
        self.opening_entropies = np.array(opening_entropies, float)

    cdef int attach(self, state, Py_ssize_t stride, bint has_labels) except -1:
        self.n_labels = stride * has_labels
        self.information = doubles(state.vector("information", stride), stride)
        self.sharpness = doubles(state.vector("policy", 1 + stride, self.tuning.sharpness), 1 + stride)
        self.bonuses = self.sharpness + 1
        self.overconfidence = <Overconfidence*>doubles(state.vector("overconfidence", 2), 2)
        return 0

    cdef void count_start(self) noexcept:
        """A start is worth a window of information about each label."""
        cdef Py_ssize_t k
        for k in range(self.n_labels):
            self.information[k] = self.tuning.window

    cdef int count_tries(
        self, Structure structure, Belief belief, Output shown, double curvature, bint has_failed
    ) except -1 nogil:
        """Add to each shown label its try's Fisher information: ``curvature``, unless negative."""
        cdef const double* marginals = belief.marginals(structure)
        cdef Py_ssize_t t, part
        # It fades while the model fails, so that a label that was given up is tried again.
        cdef double kept = 1 - self.forgetting
        if curvature < 0 and has_failed:
            kept *= 1 - 1 / (FADE * self.tuning.window)
        vector.rescale(self.information, self.information, kept, structure.stride)
        for t in range(shown.length):
            part = structure.part(shown, t)
            self.information[(part - structure.first) % structure.stride] += LEAST_INFORMATION + (
                marginals[part] * (1 - marginals[part]) if curvature < 0 else curvature
            )
        return 0

    cdef double calibrated(self) noexcept nogil:
        """The factor on the averaged scores at which they foretell the mean rating."""
        return exp(-self.overconfidence.now)

    cdef void calibrate(self, double surprise) noexcept nogil:
        """``surprise`` is by what share a loss exceeds the forecast of the calibrated scores."""
        self.overconfidence.now = clip(
            self.overconfidence.now + surprise / self.tuning.window, 0, MOST_OVERCONFIDENCE
        )

    cdef double sharpness_of_belief(self, bint is_warm, bint counts, double lapse) noexcept nogil:
        cdef double temperature = 1 / self.tuning.sharpness
        if self.shares_ratings and not is_warm:
            temperature = 1 if counts else 2 * temperature
        elif self.n_labels and not is_warm:
            # The bonuses do most of the exploring, but give up a class that fails by chance.
            temperature = temperature / 2 + 2 * lapse
        # Where ratings lapse, one failure must not rule an output out for good.
        return 1 / (temperature / self.calibrated() + lapse)

    cdef void update(self, double sharpness, double pending) noexcept nogil:
        """``pending`` is a factor on the scores that the weights do not hold yet."""
        cdef Py_ssize_t k
        cdef double optimism = self.tuning.optimism / (pending * self.calibrated())
        self.sharpness[0] = sharpness * pending
        for k in range(self.n_labels):
            self.bonuses[k] = optimism / sqrt(1 + self.information[k])

    cdef void favour_openings(self, double share) noexcept nogil:
        """Sharpening counts it against a chunk that its type is unknown. Give a share of that back."""
        cdef Py_ssize_t k
        share *= max(0.0, 1 - 1 / self.sharpness[0])
        for k in range(self.opening_entropies.shape[0]):
            self.bonuses[k] += share * self.opening_entropies[k]

    cdef void add_bonuses(self, Structure structure, double* scores) noexcept nogil:
        cdef Py_ssize_t r
        for r in range(structure.n_rows if self.n_labels else 0):
            vector.mix(
                scores + structure.first + r * structure.stride, 1, self.bonuses, 1, self.n_labels
            )
