from skbandit._native.buffers cimport Doubles
from skbandit.learning.optimizers._dual cimport DualAscent
from skbandit.structures._base cimport Structure
from skbandit.structures._inference cimport Linear


cdef struct Drift:
    # How far ratings have moved a logarithm, AdaGrad's sum, and how far before they came into doubt.
    double now, squares, sound


cdef struct Scale:
    # The factor by which the start has been multiplied, and one that is still to be applied.
    double applied, pending
    # The items that it is calibrated on; it drifts from there.
    double n_items
    Drift drift


cdef class Start:
    cdef DualAscent dual
    cdef double entropy, rate
    cdef bint has_prior
    cdef Scale* scale
    # Of the prior around the start.
    cdef Drift* variance
    cdef double* prior_weight
    cdef Linear linear
    cdef Doubles scores, spare, marginals

    cdef int attach(self, state) except -1
    cdef bint exists(self) noexcept nogil
    cdef void begin(self) noexcept
    cdef int load(self, Structure structure) except -1 nogil
    cdef void learn(
        self, Structure structure, const double* scores, const double* gradient
    ) noexcept nogil
    cdef void confirm(self) noexcept nogil
    cdef void take_back(self) noexcept nogil
    cdef bint settle(self) noexcept nogil
    cdef double calibrate(self, Structure structure, const double* scores) except -1 nogil
