cimport cython
from libc.stdint cimport int32_t

from skbandit._native.buffers cimport Buffer, Doubles, Ints
from skbandit._native.kernels cimport Rows
from skbandit.structures._base cimport Structure


cdef struct Sums:
    # Over a feature's non-zero values; where rows compete, about each list's mean.
    double count, total, squares


cdef struct Column:
    # A row of the plain table.
    Sums sums
    double slot  # 0 between steps


cdef struct Moments:
    # A row of the robust table.
    Sums sums
    # The largest value so far, which is left out of the sums, so that a stray one does no harm.
    double largest
    double variance  # 0 while it is unknown, or the feature is constant
    double n_records  # how often `largest` has been broken
    double slot


cdef struct Totals:
    double rows, entries


cdef struct Typical:
    # The geometric mean of the variances, and the sums behind it.
    double variance, n_logs, summed_logs


cdef struct Leap:
    # A feature whose precision has just fallen by this factor, and its mean before.
    Py_ssize_t row
    double factor, mean


cdef struct Reference:
    # What each feature is measured against, at one moment.
    double n_rows, typical
    # The count from which a feature is centred; few are, so that a step touches few more.
    double frequent_from
    # A sparse feature's variance may be this many times the typical one, and still be meant.
    double most_meant
    bint is_robust


@cython.final
cdef class Standardiser:
    cdef bint is_centring, is_robust
    cdef double* table
    cdef Py_ssize_t width
    cdef int32_t* frequent
    cdef double* n_frequent
    cdef Totals* totals
    cdef Typical* typical
    cdef Typical of_item

    # The rows of weights that the item touches are numbered densely, as *slots*.
    cdef Py_ssize_t n_slots, n_leaps
    cdef Ints rows_of_slots, slots_of_entries
    cdef Doubles tallies, variances
    cdef Buffer leaps

    cdef int attach(self, state, double* n_frequent, Totals* totals, Typical* typical) except -1
    cdef Reference reference(self) noexcept nogil
    cdef Py_ssize_t reserve(self, Structure structure, Py_ssize_t n_rows) except -1 nogil
    cdef Rows assign_slots(
        self, Structure structure, double* direction, double least, bint observes
    ) noexcept nogil
    cdef double* slot_of(self, Py_ssize_t row) noexcept nogil
    cdef void open_slot(self, Py_ssize_t slot, Py_ssize_t row) noexcept nogil
    cdef void visit(
        self, Structure structure, Rows rows, Py_ssize_t r, int32_t* slots, bint observes,
        bint is_robust,
    ) noexcept nogil
    cdef void absorb(self, Structure structure, Reference before) noexcept nogil
    cdef void note_leap(self, Py_ssize_t row, Moments old, Reference before) noexcept nogil
    cdef void observe_entries(self, Structure structure, double* scaled) noexcept nogil

    cdef inline Moments* feature(self, Py_ssize_t row) noexcept nogil:
        """Of a row of the plain table, only the sums may be used."""
        return <Moments*>(self.table + row * self.width)


cdef inline double mean_of(const Sums* sums, Reference by) noexcept nogil:
    if sums.count < by.frequent_from:
        return 0
    return sums.total / (max(sums.count, by.n_rows - 1) if by.is_robust else by.n_rows)


cdef inline double moderated(double variance, double count, Reference by) noexcept nogil:
    """The variance by which a feature is standardised, in the light of the typical one."""
    if count < 32:  # first values may be tiny by chance; a robust count lacks the largest
        variance = max(variance, by.typical / (1LL << 2 * (<int>count + by.is_robust - 1)))
    if 2 * count < by.n_rows:
        # Among sparse features, small differences are meant, as in tf-idf; large ones are units.
        variance = max(variance / by.most_meant, min(variance * 100, by.typical))
    return variance


cdef inline double precision_of(const Moments* feature, Reference by) noexcept nogil:
    """One over that variance, from a row of the robust table."""
    if feature.variance == 0:
        return 1 / by.typical if feature.sums.count < 2 and feature.largest and by.typical else 0
    return 1 / moderated(feature.variance, feature.sums.count, by)


cdef inline bint is_clock(double n_records, double count) noexcept nogil:
    """A feature that keeps breaking its own record is never where anything was learned of it."""
    return n_records > 20 + count / 50


cdef inline double over_mean_square(const Sums* sums) noexcept nogil:
    return sums.count / sums.squares if sums.squares > 1e-250 else 0
