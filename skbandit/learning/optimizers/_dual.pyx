"""Dual coordinate ascent under a Gaussian prior on standardised features.

At the posterior's mode, the weights are the start plus the prior's covariance times the sum of
the ratings' gradients. So each rating owns *dual coefficients*, one for each of its parts, and a
step moves them toward the gradient as it is now.
"""

cimport cython
from libc.math cimport fabs, log1p
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport Rows, prefetch, vector
from skbandit.learning.optimizers._standardiser cimport (
    Moments, Reference, Totals, Typical, mean_of, precision_of,
)

# A step takes no feature's value for more than this many standard deviations.
cdef double MOST_DEVIATION = 30


cdef struct Scalars:
    double n_frequent
    Totals totals
    Typical typical
    Decay decay


@cython.final
cdef class DualAscent(Optimizer):
    """The rule drives it, through ``observe`` and ``ascend``; ``step`` only moves the clock.

    Before any rating, the features give a typical part's score this ``variance``, and an intercept
    or a transition has ``shared_variance`` times as much.
    """

    def __init__(self, double variance, double shared_variance, double forgetting, **settings):
        Optimizer.__init__(self, **settings)
        self.variance, self.shared_variance, self.forgetting = variance, shared_variance, forgetting
        self.largest_score = 1e290  # a step cannot overshoot, so large scores are the input's doing
        self.standardiser, self.block = Standardiser(self.fit_intercept, is_robust=True), Doubles()

    cdef int attach(self, state) except -1:
        Optimizer.attach(self, state)
        cdef Py_ssize_t n = sizeof(Scalars) // sizeof(double)
        if "dual" not in state.vectors and state.tables["weights"].any():
            state.table("start", self.stride)[:] = state.tables["weights"]
            state.vector("dual", n)[n - 1] = 1
        cdef Scalars* scalars = <Scalars*>doubles(state.vector("dual", n), n)
        self.decay, self.start = &scalars.decay, NULL
        if "start" in state.tables:
            self.start = doubles(state.tables["start"], state.capacity * self.stride)
        return self.standardiser.attach(state, &scalars.n_frequent, &scalars.totals, &scalars.typical)

    cdef void apply_decay(self, double rate) noexcept nogil:
        if self.forgetting or self.alpha:
            self.clock.scale *= 1 - self.forgetting
            self.decay.log_factor += log1p(-self.forgetting) + log1p(-self.alpha * rate)
            Optimizer.apply_decay(self, rate)

    cdef void fold_scale(self) noexcept nogil:
        self.decay.start_scale *= self.clock.scale
        Optimizer.fold_scale(self)
        if self.forgetting and self.clock.summed_weight:  # which grows without end
            vector.rescale(self.lag, self.lag, 1 / self.clock.summed_weight, self.size)
            self.clock.summed_weight = 1

    cdef double weight_in_average(self) noexcept nogil:
        """With forgetting, the average spans at most a quarter of what is remembered."""
        # Step t to a power, stated as the growth of the sum, so that the power may change.
        cdef double growth = (self.average_power + self.extra_power + 1) / self.clock.steps
        return self.clock.summed_weight * (growth + 4 * self.forgetting) or 1

    # ---- The start

    cdef void rescale_start(self, double factor) noexcept nogil:
        cdef double scale = self.decay.start_scale, start
        cdef Py_ssize_t k
        for k in range(self.size if self.start != NULL else 0):
            if start := scale * self.start[k]:
                self.base[k] = (self.base[k] - start) + factor * start
        self.decay.start_scale *= factor

    cdef void return_to_start(self, Py_ssize_t n_fixed) noexcept nogil:
        """Take all ratings out of the current weights. Their average so far stays as it is."""
        cdef Py_ssize_t k, row
        cdef double start
        cdef double* lag = self.lag
        for row in range(self.size // self.stride):
            if row >= n_fixed and not self.standardiser.feature(row).largest:
                continue
            for k in range(row * self.stride, (row + 1) * self.stride):
                start = self.decay.start_scale * self.start[k] if self.start != NULL else 0
                if self.average:
                    lag[k] += self.clock.summed_scale * (start - self.base[k])
                self.base[k] = start

    cdef void add_to(self, Py_ssize_t part, double amount) noexcept nogil:
        """Move the current weight of a shared part or an intercept."""
        self.base[part] += amount / self.clock.scale
        if self.average:
            self.lag[part] += self.clock.summed_scale * amount / self.clock.scale

    # ---- The prior

    cdef bint observe(self, Structure structure) except -1 nogil:
        """Take the loaded item's features into their statistics; return whether weights changed."""
        cdef Py_ssize_t k
        self.reserve(structure)
        self.standardiser.assign_slots(structure, NULL, 0, observes=True)
        for k in range(self.standardiser.n_leaps):
            self.shrink(structure, (<Leap*>self.standardiser.leaps.memory)[k])
        return self.standardiser.n_leaps > 0

    cdef void shrink(self, Structure structure, Leap leap) noexcept nogil:
        """Shrink what was learned for a feature that has turned out far larger, or a clock.

        The intercept takes over what that gave at the feature's mean, which it had balanced.
        """
        cdef Py_ssize_t k, intercept = structure.first - leap.row * self.stride
        cdef double start, handed = (1 - leap.factor) * leap.mean
        for k in range(leap.row * self.stride, (leap.row + 1) * self.stride):
            start = self.decay.start_scale * self.start[k] if self.start != NULL else 0
            self.base[intercept + k] += handed * (self.base[k] - start)
            self.base[k] = start + leap.factor * (self.base[k] - start)
            if self.average:
                self.lag[intercept + k] += handed * self.lag[k]
                self.lag[k] *= leap.factor

    # ---- A step

    cdef int reserve(self, Structure structure) except -1 nogil:
        cdef Py_ssize_t most = self.standardiser.reserve(structure, self.size // self.stride)
        self.block.reserve((most + 1) * self.stride)
        return 0

    cdef double ascend(
        self, Structure structure, double* direction, double curvature, double least
    ) except -1 nogil:
        """Move the weights by the prior's covariance times a part of the direction; return it.

        It is Newton's step along the direction, for a log-likelihood of this ``curvature``. What is
        smaller than ``least`` may first be dropped from the direction.
        """
        cdef Py_ssize_t r, slot, stride = self.stride, first = structure.first
        cdef Py_ssize_t fixed = structure.n_shared + 1
        cdef double* by_row = direction + first
        cdef double one = 1, length, reach = 0, mean, variance
        if structure.rows_compete:
            length = _balance(by_row, structure.n_rows, least)
        else:
            length = _prune(by_row, structure.n_rows, stride, least)
        if length == 0:
            return 0

        # The direction in the space of weights, with a row for each slot.
        self.reserve(structure)
        cdef Rows rows = self.standardiser.assign_slots(structure, by_row, 0, observes=False)
        cdef Py_ssize_t n_slots = self.standardiser.n_slots
        cdef const int32_t* rows_of_slots = self.standardiser.rows_of_slots.data
        cdef double* block = self.block.data
        cdef double* intercept = block + first
        cdef double* shift = block + n_slots * stride
        cdef double* variances = self.standardiser.variances.data
        cdef double* row
        memcpy(block, direction, first * sizeof(double))
        memset(intercept, 0, (n_slots + 1 - structure.n_shared) * stride * sizeof(double))
        vector.add_rows(block, rows, by_row, 1, stride)
        if self.fit_intercept:
            vector.combine(intercept, by_row, stride, &one, 0, rows.n, stride)

        # Centring a feature moves the intercept against it.
        cdef Reference reference = self.standardiser.reference()
        cdef double each = 1 / (1 + self.n_entries() / max(1.0, reference.n_rows))
        cdef double squared, furthest = each * MOST_DEVIATION**2 * length * rows.n
        cdef Moments* feature
        for slot in range(fixed, n_slots):
            feature, row = self.standardiser.feature(rows_of_slots[slot]), block + slot * stride
            prefetch(self.base + rows_of_slots[slot] * stride)
            prefetch(self.lag + rows_of_slots[slot] * stride)
            mean = mean_of(&feature.sums, reference)
            if mean:
                _add(row, intercept, -mean, stride)
            squared, variance = _squared(row, stride), each * precision_of(feature, reference)
            if variance * squared > furthest:  # a value that the statistics do not know of
                variance = furthest / squared
            if mean:
                _add(shift, row, -mean * variance, stride)
            variances[slot] = variance
            reach += variance * squared
        reach += self.shared_variance * _squared(block, fixed * stride)
        vector.rescale(block, block, self.shared_variance, fixed * stride)
        vector.mix(intercept, 1, shift, 1, stride)

        cdef double step = 1 / (1 + curvature * self.variance * reach / length)
        cdef double amount, size = self.variance * step / self.clock.scale
        cdef double* base = self.base
        cdef double* lag = self.lag
        for slot in range(n_slots):
            amount = size * (variances[slot] if slot >= fixed else 1)
            r, row = rows_of_slots[slot] * stride, block + slot * stride
            _add(base + r, row, amount, stride)
            if self.average:
                _add(lag + r, row, amount * self.clock.summed_scale, stride)
        return step


cdef inline double _prune(double* rows, Py_ssize_t n, Py_ssize_t stride, double least) noexcept nogil:
    """Set the rows that are smaller than ``least`` to zero; return the squared length that is left."""
    cdef double length = 0
    cdef Py_ssize_t r
    for r in range(n):
        if vector.magnitude(rows + r * stride, stride) < least:
            memset(rows + r * stride, 0, stride * sizeof(double))
        else:
            length += _squared(rows + r * stride, stride)
    return length


cdef inline double _balance(double* rows, Py_ssize_t n, double least) noexcept nogil:
    """As ``_prune``, for candidates: all are dropped or none, and their sum is made exactly zero.

    Any other sum would add what a list's candidates have in common, which may be huge, to the weights.
    """
    cdef double total = 0, length = 0
    cdef Py_ssize_t r, largest = 0
    for r in range(n):
        total += rows[r]
        largest = r if fabs(rows[r]) > fabs(rows[largest]) else largest
    rows[largest] -= total
    if fabs(rows[largest]) < least:
        memset(rows, 0, n * sizeof(double))
    for r in range(n):
        length += rows[r] * rows[r]
    return length


cdef inline void _add(double* out, const double* row, double amount, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k
    if n > 8:  # shorter rows are not worth a call
        vector.mix(out, 1, row, amount, n)
    else:
        for k in range(n):
            out[k] += amount * row[k]


cdef inline double _squared(const double* values, Py_ssize_t n) noexcept nogil:
    """``n`` is 1, or padded. Four sums let the compiler use vectors."""
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t k
    if n == 1:
        return values[0] * values[0]
    for k in range(0, n, 4):
        a += values[k] * values[k]
        b += values[k + 1] * values[k + 1]
        c += values[k + 2] * values[k + 2]
        d += values[k + 3] * values[k + 3]
    return (a + c) + (b + d)
