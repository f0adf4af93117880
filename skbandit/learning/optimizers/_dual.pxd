from libc.stdint cimport int32_t

from skbandit._native.buffers cimport Doubles, Ints
from skbandit._native.kernels cimport Rows
from skbandit.learning.optimizers._standardiser cimport Census, Moments
from skbandit.learning.optimizers._sgd cimport Optimizer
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
    cdef Moments* features
    cdef Census* census
    cdef Decay* decay
    cdef int32_t* frequent
    cdef double* start

    # The rows of weights that the item touches are numbered densely, as *slots*.
    cdef Py_ssize_t n_slots
    cdef Ints rows_of_slots, slots_of_entries
    cdef Doubles block, tallies

    cdef bint observe(self, Structure structure) except -1 nogil
    cdef double ascend(
        self, Structure structure, double* direction, double curvature, double least
    ) except -1 nogil
    cdef void rescale_start(self, double factor) noexcept nogil
    cdef void add_to(self, Py_ssize_t part, double amount) noexcept nogil
    cdef void return_to_start(self, Py_ssize_t n_fixed) noexcept nogil

    cdef inline double n_entries(self) noexcept nogil:
        """The non-zero values observed so far."""
        return self.census.entries

    cdef void tally(self, Structure structure, Rows rows, Moments* seen) noexcept nogil
    cdef void absorb(self, Structure structure, Py_ssize_t row, Moments* seen) noexcept nogil
    cdef bint shrink(
        self, Structure structure, Py_ssize_t row, const Moments* before, const Census* census
    ) noexcept nogil
    cdef int assign_slots(
        self, Structure structure, const double* direction, Rows* out
    ) except -1 nogil
    cdef Py_ssize_t open_slot(self, Py_ssize_t row) noexcept nogil
    cdef double mean_of(self, const Moments* feature) noexcept nogil
