from libc.stdint cimport int32_t

from skbandit.structures._base cimport Structure
from skbandit.structures._inference cimport Linear


cdef struct Clock:
    double steps
    # The current weights are scale · base + drift · velocity.
    double scale
    double drift
    # The true velocity is velocity_scale · velocity.
    double velocity_scale
    double n_moving
    # The averaged weights are (summed_scale · base − lag) / summed_weight.
    double summed_scale
    double summed_weight


cdef class Optimizer:
    cdef readonly double learning_rate, alpha, average_power
    cdef readonly bint fit_intercept, average
    cdef int schedule
    cdef double largest_score

    cdef object tables, vectors
    cdef Py_ssize_t stride, size
    cdef Clock* clock
    cdef double* base
    cdef double* lag
    cdef readonly Linear current

    cdef int attach(self, state) except -1
    cdef void look(self, double share_of_average) noexcept nogil
    cdef double rate(self) noexcept nogil
    cdef int step(self, Structure structure, double* coefs, double weight) except -1 nogil
    cdef double weight_in_average(self) noexcept nogil
    cdef int move(self, Structure structure, double* coefs, double rate) except -1 nogil
    cdef double reach(self, Structure structure) noexcept nogil
    cdef void apply_decay(self, double rate) noexcept nogil
    cdef void fold_scale(self) noexcept nogil
    cdef int refuse_divergence(self) except -1 nogil


cdef void add_features(
    double* table, Structure structure, const double* coefs, double rate, bint intercept
) noexcept nogil
