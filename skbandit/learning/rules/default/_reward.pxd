from skbandit._native.buffers cimport Doubles, Ints
from skbandit.learning.rules.default._fields cimport RewardFields
from skbandit.structures._base cimport Structure


cdef struct Column:
    # Of a column of the tail: its non-zero values, and the prior precision of its weights.
    double count, squares, prior
    # What it adds to the reward of every class, and the precision that ratings have given that.
    double level, precision
    double slot  # scratch; 0 between observations


cdef struct Tally:
    # Of a column in one observation: its predictor, and its non-zero values in the rows.
    double value, count, low, high, size


cdef class RewardModel:
    cdef RewardFields* fields
    cdef object arrays
    cdef bint has_labels
    # The columns of the head, the predictors made of them, and the classes (or 1).
    cdef Py_ssize_t head, size, n_blocks, stride
    cdef double* origin
    cdef double* largest
    cdef double* strays
    cdef double* n_records
    cdef double* gram
    cdef double* shared
    cdef double* means
    cdef double* covariances
    cdef double* weights
    cdef double* precisions
    cdef Column* columns

    # The loaded observation: its class, its predictors, and its entries in the tail.
    cdef Py_ssize_t block, n_tail, n_columns
    cdef Doubles predictors, gain, centre, tallies
    cdef Ints tail_columns
    cdef Tally* tail

    cdef int attach(self, tables, vectors, RewardFields* fields, Structure structure) except -1
    cdef Py_ssize_t span(self) noexcept nogil
    cdef int load(
        self, Structure structure, Py_ssize_t block, const double* contrast, const double* centre,
        double start_score,
    ) except -1 nogil
    cdef double mean(self, Py_ssize_t span) noexcept nogil
    cdef double variance(self) noexcept nogil
    cdef void learn(self, double reward, double weight) noexcept nogil
    cdef int variances(self, Structure structure, double* out) except -1 nogil

    cdef double tail_mean(self) noexcept nogil
    cdef double tail_variance(self) noexcept nogil
    cdef double variance_of(self, Py_ssize_t column, double precision, double value) noexcept nogil
    cdef double spread(self, Py_ssize_t span, Py_ssize_t block) noexcept nogil
    cdef void meet_head(self) noexcept nogil
    cdef void meet_tail(self) noexcept nogil
    cdef void learn_tail(self, double error, double total) noexcept nogil
    cdef void publish(self, Py_ssize_t block) noexcept nogil
