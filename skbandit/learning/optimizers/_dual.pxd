from skbandit._native.buffers cimport Doubles
from skbandit.learning.optimizers._sgd cimport Optimizer
from skbandit.learning.optimizers._standardiser cimport Leap, Standardiser
from skbandit.structures._base cimport Structure


cdef struct Decay:
    # The logarithm of what decay has left of the first weights.
    double log_factor
    # ``base`` holds the start this many times.
    double start_scale


cdef class DualAscent(Optimizer):
    cdef double variance, shared_variance, forgetting
    # What the rule adds at present to the average's power.
    cdef double extra_power
    cdef Standardiser standardiser
    cdef Decay* decay
    cdef double* start
    cdef Doubles block

    cdef bint observe(self, Structure structure) except -1 nogil
    cdef double ascend(
        self, Structure structure, double* direction, double curvature, double least
    ) except -1 nogil
    cdef void rescale_start(self, double factor) noexcept nogil
    cdef void add_to(self, Py_ssize_t part, double amount) noexcept nogil
    cdef void return_to_start(self, Py_ssize_t n_fixed) noexcept nogil
    cdef void shrink(self, Structure structure, Leap leap) noexcept nogil
    cdef int reserve(self, Structure structure) except -1 nogil

    cdef inline double n_entries(self) noexcept nogil:
        """The non-zero values observed so far."""
        return self.standardiser.totals.entries
