"""How a rating comes from a loss: through a line with noise or, in a lapse, not at all."""

from libc.math cimport exp, sqrt

from skbandit.learning.rules.default._tuning cimport clip, follow

cdef enum:
    N_BINS = 21


cdef struct Rater:
    double count
    # Running means over ratings that were no lapse, of 1, the loss l, the rating r and products.
    double sincere, l, r, ll, lr, rr
    double offset, slope, noise, lapse
    # How often each rating occurs, which is how a lapse is distributed.
    double shares[N_BINS]
    # The share of ratings that are neither the best nor the worst.
    double middling


cdef struct Losses:
    # The losses that an output may have; their chances before the rating, and after it.
    Py_ssize_t n
    double* values
    double* prior
    double* posterior


cdef inline void begin(Rater* rater) noexcept nogil:
    """As if ten ratings had been faithful, but a little noisy."""
    cdef Py_ssize_t k
    rater.offset, rater.slope, rater.noise, rater.lapse = 0, 1, 0.15, 0.05
    rater.count, rater.sincere = 10, 1 - rater.lapse
    rater.l = rater.r = rater.ll = rater.lr = rater.sincere / 2
    rater.rr = rater.sincere * (0.5 + rater.noise * rater.noise)
    for k in range(N_BINS):
        rater.shares[k] = 1.0 / N_BINS


cdef inline bint is_exact(const Rater* rater) noexcept nogil:
    return rater.noise < 0.03


cdef inline double explain(const Rater* rater, double rating, Losses* losses) noexcept nogil:
    """Condition the losses on a sincere rating; return the chance that it was one."""
    cdef Py_ssize_t k
    cdef double z, total = 0, usual = 0, width = max(rater.noise, 0.5 / (N_BINS - 1))
    for k in range(losses.n):
        z = (rating - rater.offset - rater.slope * losses.values[k]) / rater.noise
        losses.posterior[k] = losses.prior[k] * exp(-0.5 * min(z * z, 100.0))
        total += losses.posterior[k]
    for k in range(losses.n):
        losses.posterior[k] /= total
    cdef Py_ssize_t middle = <Py_ssize_t>(rating * (N_BINS - 1))
    cdef Py_ssize_t reach = <Py_ssize_t>(4 * width * (N_BINS - 1)) + 1
    for k in range(max(0, middle - reach), min(N_BINS, middle + reach + 1)):
        z = (rating - k / (N_BINS - 1.0)) / width
        if z * z < 16:
            usual += rater.shares[k] * exp(-0.5 * z * z)
    usual = usual * rater.noise / width + 1e-9
    # The belief is too sure of itself one time in ten, and then a surprise is no lapse.
    cdef double sincere = (1 - rater.lapse) * (total + 0.1 * usual)
    return sincere / (sincere + rater.lapse * usual)


cdef inline double _step_of_scale(const Rater* rater) noexcept nogil:
    """The gap between the ratings that occur, if they climb from 0 in such steps; otherwise 0."""
    cdef Py_ssize_t k, first = 0, last = 0, gap = N_BINS
    for k in range(1, N_BINS - 1):
        if rater.shares[k] > 1e-3:
            gap, first, last = min(gap, k - last), first or k, k
    return gap / (N_BINS - 1.0) if last > first and gap >= first - 1 else 0


cdef inline void learn(
    Rater* rater, double rating, const Losses* losses, double sincere, bint is_graded, double window
) noexcept nogil:
    """One step of online EM."""
    cdef double l = 0, ll = 0, step
    cdef Py_ssize_t k
    for k in range(losses.n):
        l += losses.posterior[k] * losses.values[k]
        ll += losses.posterior[k] * losses.values[k] * losses.values[k]
    rater.count += 1
    window = min(window, 5 + rater.count / 2)
    follow(&rater.middling, 0 < rating < 1, window)
    follow(&rater.sincere, sincere, window)
    follow(&rater.l, sincere * l, window)
    follow(&rater.ll, sincere * ll, window)
    follow(&rater.r, sincere * rating, window)
    follow(&rater.lr, sincere * l * rating, window)
    follow(&rater.rr, sincere * rating * rating, window)
    for k in range(N_BINS):
        follow(&rater.shares[k], k == <Py_ssize_t>(rating * (N_BINS - 1) + 0.5), window)

    # One faithful rating at either end keeps the line in place while the losses do not vary.
    cdef double anchor = 1 / window, total = rater.sincere + 2 * anchor
    cdef double mean_l = (rater.l + anchor) / total, mean_r = (rater.r + anchor) / total
    cdef double spread = (rater.ll + anchor) / total - mean_l * mean_l
    cdef double variance = (rater.rr + anchor) / total - mean_r * mean_r
    cdef double covariance = (rater.lr + anchor) / total - mean_l * mean_r
    # A poor belief would flatten a regression line, and so never be corrected. Graded losses
    # therefore match the spread of the ratings, and leave the misfit to the noise.
    rater.slope = min(1.0, sqrt(variance / spread)) if is_graded else max(0.0, covariance / spread)
    # Nor may it be excused by a rater who dislikes the right answer, or forgives every wrong one.
    cdef double offset = mean_r - rater.slope * mean_l
    rater.offset = clip(offset, -0.03, 0.03) if is_graded else offset
    variance += rater.slope * (rater.slope * spread - 2 * covariance) + (offset - rater.offset) ** 2
    rater.noise = sqrt(max(variance, 0.02 * 0.02))
    if is_graded:
        # Some answer explains any star exactly, so the noise seems less than rounding alone makes it.
        step = _step_of_scale(rater)
        if step * (losses.n - 1) > 2:  # the scale is coarser than the losses
            rater.noise = max(rater.noise, step / 2)
    # With few stars and a graded loss, calling every rating a lapse would fit best.
    rater.lapse = clip(1 - rater.sincere, 1e-3, 0.02 if is_graded else 0.9)
