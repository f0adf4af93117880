from libc.stdint cimport int32_t

from skbandit._native.buffers cimport Doubles, Ints
from skbandit._native.random cimport Random
from skbandit.structures._items cimport Items, Output


cdef class Structure:
    # The layout of the parts: `n_shared` rows that are weights themselves (transitions), then
    # one row for each feature row of the item, all `stride` long.
    cdef readonly Py_ssize_t width, stride, n_shared
    # Element t of an output selects the part `first + t * step + element`.
    cdef readonly Py_ssize_t first, step
    # Or else the elements are 0 or 1, and say whether the output has part t.
    cdef readonly bint is_binary
    # Whether an output takes exactly one row, so that only differences between rows matter.
    cdef readonly bint rows_compete

    # The loaded item; no output of it has more than `max_length` elements.
    cdef Items items
    cdef const double* prior
    cdef Py_ssize_t index
    cdef readonly Py_ssize_t n_rows, n_parts, max_length

    # A promise, until the next `bind`, that the shared parts keep their scores from item to item.
    cdef bint has_fixed_shared

    cdef Doubles scaled
    cdef Ints selected

    cpdef int bind(self, Items items) except -1
    cdef int load(self, Py_ssize_t index) except -1 nogil
    cdef void add_prior(self, double* scores, double weight) noexcept nogil
    cdef void forbid(self, double* scores) noexcept nogil
    cdef int restrict_to(self, double* scores, Output partial) except -1 nogil

    cdef double log_partition(self, const double* scores, double scale) except? -1 nogil
    cdef double infer(self, const double* scores, double scale) except? -1 nogil
    cdef int marginals(self, double* out) except -1 nogil
    cdef Py_ssize_t sample(self, Random* random, int32_t* out) except -1 nogil
    cdef int sample_many(
        self, Random* random, int32_t* out, Py_ssize_t n_samples, Py_ssize_t gap
    ) except -1 nogil
    cdef int mean_output(self, Random* random, double* out) except -1 nogil
    cdef double log_weight(self, const double* scores, double scale, Output output) except? -1 nogil
    cdef int add_slope(self, double* coefs, Output output, double amount) except -1 nogil

    cdef Py_ssize_t best(self, const double* scores, int32_t* out) except -1 nogil
    cdef double lead(self, const double* scores, Output* best) except -1 nogil
    cdef list k_best(self, const double* scores, Py_ssize_t k)

    cdef bint is_output(self, Output output) except -1 nogil
    cdef bint look_alike(self, Output a, Output b) except -1 nogil
    cdef Py_ssize_t parts(self, Output output) except -1 nogil
    cdef double score(self, const double* scores, Output output) except? -1 nogil
    cdef int add(self, double* coefs, Output output, double amount) except -1 nogil
    cdef int refuse_dead_end(self) except -1 nogil

    cdef inline Py_ssize_t part(self, Output output, Py_ssize_t t) noexcept nogil:
        return t if self.is_binary else self.first + t * self.step + output.data[t]

    cdef inline bint lacks(self, Output output, Py_ssize_t t) noexcept nogil:
        """Whether element t stands for the absence of its part."""
        return self.is_binary and output.data[t] == 0

    cdef inline double agreement(
        self, const double* marginals, Output output, Py_ssize_t t
    ) noexcept nogil:
        """The chance of an output that has the same element t."""
        cdef double chance = marginals[self.part(output, t)]
        return 1 - chance if self.lacks(output, t) else chance

    cdef inline double gain(self, const double* shift, Output output, Py_ssize_t t) noexcept nogil:
        """What a shift of the marginals adds to that chance."""
        return -shift[t] if self.lacks(output, t) else shift[self.part(output, t)]

    cdef inline double favour(
        self, double* scores, Output output, Py_ssize_t t, double amount
    ) noexcept nogil:
        """Add to the score of outputs with the same element t; return what all outputs lose."""
        scores[self.part(output, t)] += -amount if self.lacks(output, t) else amount
        return amount if self.lacks(output, t) else 0
