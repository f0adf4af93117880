"""The running statistics by which ``DualAscent`` standardises features."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy


cdef struct Moments:
    # Over a feature's non-zero values; where rows compete, about each list's mean.
    double count, total, squares
    # The largest value so far, which is left out of the sums, so that a stray one does no harm.
    double largest
    double variance  # 0 while it is unknown, or the feature is constant
    double n_records  # how often `largest` has been broken
    double slot  # scratch; 0 between steps


cdef struct Census:
    double n_frequent, rows, entries
    # The geometric mean of the variances, and the sums behind it.
    double typical, n_logs, summed_logs


cdef inline bint is_rounding_error(double spread, double squares) noexcept nogil:
    return not (spread > 1e-13 * squares and spread > 1e-250)


cdef inline bint is_clock(double n_records, double count) noexcept nogil:
    """A feature that keeps breaking its own record is never where anything was learned of it."""
    return n_records > 20 + count / 50


cdef inline double centre_of(const Moments* feature, const Census* census) noexcept nogil:
    """Only frequent features are centred, so that a step touches few besides the active ones."""
    if feature.count >= max(2.0, 0.1 * census.rows):
        return feature.total / max(feature.count, census.rows - 1)
    return 0


cdef inline double precision_of(const Moments* feature, const Census* census) noexcept nogil:
    """One over the variance by which a feature is standardised."""
    cdef double typical = census.typical, variance = feature.variance
    if variance == 0:
        return 1 / typical if feature.count < 2 and feature.largest and typical else 0
    if feature.count < 32:  # first values may be tiny by chance
        variance = max(variance, typical / (1LL << 2 * <int>feature.count))
    if 2 * feature.count < census.rows:
        # Among sparse features a size from a tenth of the typical to three times it is meant, as
        # in tf-idf; beyond that it is units.
        variance = max(variance / 10, min(variance * 100, typical))
    return 1 / variance


cdef inline void count_variance(Census* census, double variance, double weight) noexcept nogil:
    # The bits of a double are nearly linear in its logarithm, and far quicker to get.
    cdef int64_t bits
    if variance > 1e-250:
        memcpy(&bits, &variance, sizeof(double))
        census.n_logs += weight
        census.summed_logs += weight * bits


cdef inline void update_typical(Census* census) noexcept nogil:
    if not census.n_logs:
        return
    cdef int64_t bits = <int64_t>(census.summed_logs / census.n_logs)
    memcpy(&census.typical, &bits, sizeof(double))
    if census.rows < 100:  # the first variances are guesses, which had better fade
        census.summed_logs *= 0.9
        census.n_logs *= 0.9
