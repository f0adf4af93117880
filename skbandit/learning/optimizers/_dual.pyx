"""Dual coordinate ascent under a Gaussian prior on standardised features.

At the posterior's mode, the weights are the start plus the prior's covariance times the sum of
the ratings' gradients. So each rating owns *dual coefficients*, one for each of its parts, and a
step moves them toward the gradient as it is now.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log1p
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport doubles, ints
from skbandit._native.kernels cimport prefetch, vector
from skbandit.learning.optimizers._standardiser cimport (
    centre_of, count_variance, is_clock, is_rounding_error, precision_of, update_typical,
)

import numpy as np

# A step takes no feature's value for more than this many standard deviations.
cdef double MOST_DEVIATION = 30
# The factor by which a variance must grow at once for the feature's weights to follow.
cdef double LEAP = 4

cdef enum:
    N_MOMENTS = sizeof(Moments) // sizeof(double)
    N_SCALARS = (sizeof(Census) + sizeof(Decay)) // sizeof(double)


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
        self.rows_of_slots, self.slots_of_entries = Ints(), Ints()
        self.block, self.tallies = Doubles(), Doubles()

    cdef int attach(self, state) except -1:
        Optimizer.attach(self, state)
        cdef Py_ssize_t n = state.capacity
        if "dual" not in state.vectors and state.tables["weights"].any():
            state.table("start", self.stride)[:] = state.tables["weights"]
            state.vector("dual", N_SCALARS)[N_SCALARS - 1] = 1
        self.census = <Census*>doubles(state.vector("dual", N_SCALARS), N_SCALARS)
        self.decay = <Decay*>(self.census + 1)
        self.features = <Moments*>doubles(state.table("moments", N_MOMENTS), n * N_MOMENTS)
        self.frequent = ints(state.table("frequent", 1, np.int32), n)
        self.start = NULL
        if "start" in state.tables:
            self.start = doubles(state.tables["start"], n * self.stride)
        return 0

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
            if row >= n_fixed and not self.features[row].largest:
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

    cdef inline double mean_of(self, const Moments* feature) noexcept nogil:
        return centre_of(feature, self.census) if self.fit_intercept else 0

    cdef bint observe(self, Structure structure) except -1 nogil:
        """Take the loaded item's features into their statistics; return whether weights changed."""
        cdef Rows rows
        self.assign_slots(structure, NULL, &rows)
        cdef Moments* seen = <Moments*>self.tallies.zeros(self.n_slots * N_MOMENTS)
        cdef Py_ssize_t slot, row, n_frequent = 0
        cdef bint has_shrunk = False
        cdef Census census = self.census[0]
        cdef Moments before
        cdef double variance
        self.tally(structure, rows, seen)
        for slot in range(structure.n_shared + 1, self.n_slots):
            row = self.rows_of_slots.data[slot]
            before = self.features[row]
            self.absorb(structure, row, seen + slot)
            variance = self.features[row].variance
            if before.largest and (variance > LEAP * before.variance or variance == 0 < before.variance):
                has_shrunk |= self.shrink(structure, row, &before, &census)
            if self.mean_of(self.features + row):
                self.frequent[n_frequent] = row
                n_frequent += 1
        self.census.n_frequent = n_frequent
        update_typical(self.census)
        return has_shrunk

    cdef inline void tally(self, Structure structure, Rows rows, Moments* seen) noexcept nogil:
        """Sum the item's values for each slot."""
        cdef Py_ssize_t j, r, n_entries = 0
        cdef Moments* feature
        cdef double value, least
        for r in range(rows.n):
            least = DBL_EPSILON * vector.magnitude(
                rows.values + rows.starts[r], rows.starts[r + 1] - rows.starts[r]
            )
            for j in range(rows.starts[r], rows.starts[r + 1]):
                value = rows.values[j]
                if fabs(value) <= least:
                    continue
                n_entries += 1
                if not structure.rows_compete:
                    feature = self.features + self.rows_of_slots.data[rows.columns[j]]
                    if fabs(value) > fabs(feature.largest):
                        value, feature.largest = feature.largest, value
                        feature.n_records += 1
                feature = seen + rows.columns[j]
                feature.count += value != 0
                feature.total += value
                feature.squares += value * value
        self.census.rows += rows.n
        self.census.entries += n_entries

    cdef inline void absorb(self, Structure structure, Py_ssize_t row, Moments* seen) noexcept nogil:
        """Add an item's sums to a feature's."""
        cdef Moments* feature = self.features + row
        cdef Census* census = self.census
        cdef double spread, first = feature.largest * feature.largest
        feature.slot = 0
        if structure.rows_compete and seen.count:
            spread = seen.squares - seen.total * seen.total / structure.n_rows
            if is_rounding_error(spread, seen.squares):
                census.entries -= seen.count
                return
            spread /= seen.count
            if spread > feature.largest:
                spread, feature.largest = feature.largest, spread
            seen.count *= spread > 0
            seen.squares, first = spread * seen.count, feature.largest
        feature.count += seen.count
        feature.total += seen.total
        feature.squares += seen.squares
        spread = feature.squares - self.mean_of(feature) * feature.total
        feature.variance = 0 if is_rounding_error(spread, feature.squares) else spread / feature.count
        if is_clock(feature.n_records, feature.count):
            feature.variance = 0
        count_variance(census, feature.variance if feature.count else first, max(1.0, seen.count))

    cdef bint shrink(
        self, Structure structure, Py_ssize_t row, const Moments* before, const Census* census
    ) noexcept nogil:
        """If a feature has turned out far larger, or a clock, what was learned for it must be far smaller.

        The intercept takes over what that gave at the feature's mean, which it had balanced.
        """
        cdef Py_ssize_t k, intercept = structure.first - row * self.stride
        cdef double start, was = precision_of(before, census)
        cdef double factor = precision_of(self.features + row, census) / was if was else 1
        if LEAP * factor > 1:
            return False
        cdef double handed = (1 - factor) * centre_of(before, census) * self.fit_intercept
        for k in range(row * self.stride, (row + 1) * self.stride):
            start = self.decay.start_scale * self.start[k] if self.start != NULL else 0
            self.base[intercept + k] += handed * (self.base[k] - start)
            self.base[k] = start + factor * (self.base[k] - start)
            if self.average:
                self.lag[intercept + k] += handed * self.lag[k]
                self.lag[k] *= factor
        return True

    # ---- A step

    cdef inline Py_ssize_t open_slot(self, Py_ssize_t row) noexcept nogil:
        self.rows_of_slots.data[self.n_slots] = row
        self.features[row].slot = self.n_slots
        self.n_slots += 1
        return self.n_slots - 1

    cdef int assign_slots(
        self, Structure structure, const double* direction, Rows* out
    ) except -1 nogil:
        """The item's rows with slots for columns; rows whose direction is zero get none."""
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Py_ssize_t r, j, slot, fixed = structure.n_shared + 1
        cdef Py_ssize_t n_entries = rows.starts[rows.n] - rows.starts[0]
        cdef Py_ssize_t most = fixed + <Py_ssize_t>self.census.n_frequent + n_entries
        cdef int32_t* slots = self.slots_of_entries.reserve(n_entries) - rows.starts[0]
        cdef Moments* features = self.features + fixed
        # All memory is taken first, so that running out cannot leave a step half done.
        most = min(most, self.size // self.stride)
        self.rows_of_slots.reserve(most)
        self.block.reserve((most + 1) * self.stride)
        self.tallies.reserve(most * N_MOMENTS)
        for slot in range(fixed):
            self.rows_of_slots.data[slot] = slot
        self.n_slots = fixed
        for j in range(<Py_ssize_t>self.census.n_frequent):
            self.open_slot(self.frequent[j])
        for r in range(rows.n):
            if direction != NULL and not vector.magnitude(direction + r * self.stride, self.stride):
                continue
            for j in range(rows.starts[r], rows.starts[r + 1]):
                prefetch(features + rows.columns[j])
            for j in range(rows.starts[r], rows.starts[r + 1]):
                slot = <Py_ssize_t>features[rows.columns[j]].slot
                slots[j] = slot if slot else self.open_slot(fixed + rows.columns[j])
        rows.columns = slots
        out[0] = rows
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
        cdef Rows rows
        self.assign_slots(structure, by_row, &rows)
        cdef double* block = self.block.data
        cdef double* intercept = block + first
        cdef double* shift = block + self.n_slots * stride
        cdef double* variances = self.tallies.data
        cdef double* row
        memcpy(block, direction, first * sizeof(double))
        memset(intercept, 0, (self.n_slots + 1 - structure.n_shared) * stride * sizeof(double))
        vector.add_rows(block, rows, by_row, 1, stride)
        if self.fit_intercept:
            vector.combine(intercept, by_row, stride, &one, 0, rows.n, stride)

        # Centring a feature moves the intercept against it.
        cdef Census* census = self.census
        cdef double each = 1 / (1 + census.entries / max(1.0, census.rows))
        cdef double squared, furthest = each * MOST_DEVIATION**2 * length * rows.n
        cdef Moments* feature
        for slot in range(fixed, self.n_slots):
            feature, row = self.features + self.rows_of_slots.data[slot], block + slot * stride
            prefetch(self.base + self.rows_of_slots.data[slot] * stride)
            prefetch(self.lag + self.rows_of_slots.data[slot] * stride)
            feature.slot, mean = 0, self.mean_of(feature)
            if mean:
                _add(row, intercept, -mean, stride)
            squared, variance = _squared(row, stride), each * precision_of(feature, census)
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
        for slot in range(self.n_slots):
            amount = size * (variances[slot] if slot >= fixed else 1)
            r, row = self.rows_of_slots.data[slot] * stride, block + slot * stride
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
