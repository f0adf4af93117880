from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._inputs cimport KnownInputs
from skbandit.learning.rules.default._memory cimport Rating
from skbandit.structures._base cimport Structure


cdef struct Line:
    # Running means of the output's lead x, the rating r less its input's effect, and products.
    double count, x, r, xx, xr
    double baseline, unit, length
    # The mean rating, and how an input's earlier ratings, e above that, have foretold its next.
    double level, ee, er
    # For new inputs, and for familiar ones.
    double n_residuals[2]
    double noise[2]


cdef class Regression:
    cdef KnownInputs inputs
    cdef double least_unit, temperature, window
    cdef Line* line
    cdef bint is_familiar

    cdef int attach(self, state) except -1
    cdef void begin(self) noexcept
    cdef double sharpness(self, double forgetting) noexcept nogil
    cdef int meet(self, Rating* rating, bint learns) except -1 nogil
    cdef double lead(
        self, Structure structure, const double* scores, const Rating* rating
    ) except? -1 nogil
    cdef void learn(self, const Rating* rating, double lead) noexcept nogil
    cdef double gradient(
        self, Structure structure, Belief belief, const Rating* rating, double* out
    ) except -1 nogil
