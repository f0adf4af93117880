from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._tuning cimport Tuning
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Output


cdef struct Overconfidence:
    # The logarithm of the factor by which the averaged scores are too large; and what it was
    # before the ratings came into doubt.
    double now, sound


cdef class Policy:
    cdef Tuning tuning
    cdef double forgetting
    # Whether several labels share one rating.
    cdef bint shares_ratings
    cdef Py_ssize_t n_labels
    cdef const double[::1] opening_entropies
    # These two lie in one vector, which ``Model.policy`` reads too.
    cdef double* sharpness
    cdef double* bonuses
    cdef double* information
    cdef Overconfidence* overconfidence

    cdef int attach(self, state, Py_ssize_t stride, bint has_labels) except -1
    cdef void count_start(self) noexcept
    cdef int count_tries(
        self, Structure structure, Belief belief, Output shown, double curvature, bint has_failed
    ) except -1 nogil
    cdef double calibrated(self) noexcept nogil
    cdef void calibrate(self, double surprise) noexcept nogil
    cdef double sharpness_of_belief(self, bint is_warm, bint counts, double lapse) noexcept nogil
    cdef void update(self, double sharpness, double pending) noexcept nogil
    cdef void favour_openings(self, double share) noexcept nogil
    cdef void add_bonuses(self, Structure structure, double* scores) noexcept nogil
