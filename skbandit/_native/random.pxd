"""SplitMix64. A stream is named by a seed and a counter, so there is no state to keep."""

from libc.stdint cimport uint64_t


cdef struct Random:
    uint64_t state


cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline Random stream(uint64_t seed, uint64_t counter) noexcept nogil:
    cdef Random random
    random.state = scramble(scramble(seed + 1) + counter)
    return random


cdef inline Random ahead(const Random* random, uint64_t n_draws) noexcept nogil:
    """The stream as it will be after so many draws."""
    return Random(random.state + n_draws * 0x9E3779B97F4A7C15ULL)


cdef inline double uniform(Random* random) noexcept nogil:
    """A number in [0, 1)."""
    random[0] = ahead(random, 1)
    return <long long>(scramble(random.state) >> 11) * (1.0 / 9007199254740992.0)


cdef inline Py_ssize_t categorical(
    Random* random, const double* weights, Py_ssize_t n, double total
) noexcept nogil:
    """An index drawn in proportion to its weight; never one of weight zero, despite rounding."""
    cdef double left = uniform(random) * total
    cdef Py_ssize_t k
    for k in range(n):
        left -= weights[k]
        if left < 0:
            return k
    k = n - 1
    while k > 0 and not weights[k] > 0:
        k -= 1
    return k
