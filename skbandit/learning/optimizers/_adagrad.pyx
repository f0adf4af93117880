"""AdaGrad on standardised features, with the weights kept in the user's coordinates."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport Doubles, Ints, doubles, ints
from skbandit._native.kernels cimport Descent, Rows, Slots, prefetch, vector
from skbandit.learning.optimizers._columns cimport Column, Totals, often
from skbandit.learning.optimizers._sgd cimport Optimizer
from skbandit.structures._base cimport Structure

import numpy as np

# Rows whose coefficients sum to less are left out: most tokens, once a tagger is good.
cdef double NEGLIGIBLE = 1e-3
# A variance below this share of the mean square is rounding error: the column is constant.
cdef double CONSTANT = 1e-13
# A sparse column takes the variance of those beside it if its own is within this factor. Such
# differences are usually meant, as in tf-idf; larger ones are a matter of units.
cdef double COMPARABLE = 100
cdef double WARM_UP_ROWS = 32
cdef double WARM_UP_STEPS = 1000

cdef enum:
    YOUNG = 32

# First values may be tiny by chance, so by its count a column has this share of a typical variance.
cdef double LEAST_SHARE[YOUNG + 1]
LEAST_SHARE[:] = [4.0 ** (1 - count) for count in range(YOUNG)] + [0.0]


@cython.final
cdef class AdaGrad(Optimizer):
    """Each step gathers the gradient of the active features in a dense block, a *slot* for each.

    There it is centred and scaled by what is known of the feature, divided by the root of its
    summed squares, and mapped back. Centring moves the intercept, never the features, so sparse
    rows stay sparse and a changing mean leaves the scores alone.

    ``damping`` multiplies the gradient. Far below 1, the steps stay those of plain SGD on
    standardised features for much longer.
    """

    cdef double forgetting, damping
    cdef double* squares
    cdef Column* columns
    cdef Totals* totals
    cdef int32_t* frequent

    cdef Py_ssize_t n_slots
    cdef Ints rows_of_slots, slots_of_entries
    cdef Doubles block, units, means, seen, shift

    def __init__(self, double forgetting=0, double damping=1, **settings):
        Optimizer.__init__(self, **settings)
        self.forgetting, self.damping = forgetting, damping
        self.rows_of_slots, self.slots_of_entries = Ints(), Ints()
        self.block, self.units, self.means = Doubles(), Doubles(), Doubles()
        self.seen, self.shift = Doubles(), Doubles()

    cdef int attach(self, state) except -1:
        Optimizer.attach(self, state)
        cdef Py_ssize_t n = state.capacity
        self.squares = doubles(state.table("squares", self.stride), n * self.stride)
        self.columns = <Column*>doubles(state.table("columns", 4), n * 4)
        self.frequent = ints(state.table("frequent", 1, np.int32), n)
        self.totals = <Totals*>doubles(state.vector("adagrad", 6), 6)
        if self.totals.growth == 0:
            self.totals.growth = 1
        return 0

    cdef double reach(self, Structure structure) noexcept nogil:
        return 1

    cdef void apply_decay(self, double rate) noexcept nogil:
        self.clock.scale *= 1 - self.forgetting
        Optimizer.apply_decay(self, rate)
        # Old squares fade because new ones count for more: in proportion to √steps, so that the
        # wild gradients of a cold start do not slow all later steps.
        self.totals.growth *= (1 + 0.5 / (self.clock.steps + 100)) / (1 - self.forgetting)
        if self.totals.growth > 1e100:
            vector.rescale(self.squares, self.squares, 1 / self.totals.growth, self.size)
            self.totals.growth = 1

    cdef int move(self, Structure structure, double* coefs, double rate) except -1 nogil:
        cdef Py_ssize_t stride = self.stride, fixed = structure.n_shared + 1
        cdef Rows rows = structure.items.rows(structure.index)
        cdef double rows_before = self.totals.rows
        self.reserve(fixed, rows)
        rows = self.assign_slots(structure, rows, coefs + structure.first)
        self.standardise(structure)
        if self.totals.rows == rows_before:
            return 0

        cdef double one = 1
        cdef double* block = self.block.data
        cdef double* intercept = block + structure.first
        memcpy(block, coefs, structure.first * sizeof(double))
        memset(intercept, 0, (self.n_slots - structure.n_shared) * stride * sizeof(double))
        vector.add_rows(block, rows, coefs + structure.first, 1, stride)
        if self.fit_intercept:
            vector.combine(intercept, coefs + structure.first, stride, &one, 0, rows.n, stride)
        cdef double row_length = self.totals.entries / self.totals.rows
        rate *= sqrt(self.totals.growth / (1 + row_length)) * self.caution(structure)
        self.descend(structure, rate)
        return 0

    cdef void descend(self, Structure structure, double rate) noexcept nogil:
        cdef Slots slots = Slots(
            self.block.data, self.units.data, self.means.data, self.rows_of_slots.data,
            self.n_slots, structure.n_shared,
        )
        cdef Descent to = Descent(
            self.base, self.lag, self.squares, rate, rate * self.clock.summed_scale,
            self.totals.growth, self.damping,
        )
        vector.adagrad(to, slots, self.shift.data, self.stride)
        vector.mix(self.base + structure.first, 1, self.shift.data, rate, self.stride)
        if self.average:
            vector.mix(self.lag + structure.first, 1, self.shift.data, to.lag_rate, self.stride)

    cdef double caution(self, Structure structure) noexcept nogil:
        """A factor on the rate, while the statistics are young or a warm start could be wrecked."""
        cdef Py_ssize_t slot
        cdef double size, norm = 0
        if self.totals.gain == 0:
            for slot in range(self.n_slots):
                if self.units.data[slot] > 0:
                    size = vector.magnitude(
                        self.base + self.rows_of_slots.data[slot] * self.stride, self.stride
                    ) / self.units.data[slot]
                    norm += size * size
            self.totals.gain = self.totals.warm_up = 1
            if norm > 0 and structure.rows_compete:
                # A ranker's weights come at any scale, so its steps are relative to them.
                self.totals.gain = min(1.0, max(0.1, 0.15 * sqrt(norm)))
            elif norm > 0:
                self.totals.warm_up = WARM_UP_STEPS
        return self.totals.gain * min(
            1.0, self.totals.rows / WARM_UP_ROWS, self.clock.steps / self.totals.warm_up
        )

    cdef int reserve(self, Py_ssize_t fixed, Rows rows) except -1 nogil:
        """Take all the memory first, so that running out cannot leave a step half done."""
        cdef Py_ssize_t n_entries = rows.starts[rows.n] - rows.starts[0]
        cdef Py_ssize_t most = fixed + <Py_ssize_t>self.totals.n_frequent + n_entries
        most = min(most, self.size // self.stride)
        self.slots_of_entries.reserve(n_entries)
        self.rows_of_slots.reserve(most)
        self.units.reserve(most)
        self.means.reserve(most)
        self.seen.reserve(4 * most)
        self.block.reserve(most * self.stride)
        self.shift.reserve(self.stride)
        return 0

    cdef inline Py_ssize_t open_slot(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t slot = self.n_slots
        self.n_slots += 1
        self.rows_of_slots.data[slot] = row
        self.columns[row].slot = slot
        (<Column*>self.seen.data)[slot] = Column(0, 0, 0, 0)
        prefetch(self.squares + row * self.stride)
        if self.average:
            prefetch(self.lag + row * self.stride)
        return slot

    cdef Rows assign_slots(self, Structure structure, Rows rows, double* coefs) noexcept nogil:
        """Return the rows with slots for columns, and tally their values in ``seen``."""
        cdef Py_ssize_t r, j, slot, fixed = structure.n_shared + 1, stride = self.stride
        cdef int32_t* slots = self.slots_of_entries.data - rows.starts[0]
        cdef Column* columns = self.columns + fixed
        cdef Column* seen
        cdef double value
        self.n_slots = 0
        for j in range(fixed):
            self.open_slot(j)
        for j in range(<Py_ssize_t>self.totals.n_frequent):
            self.open_slot(self.frequent[j])

        for r in range(rows.n):
            if stride > 1 and vector.magnitude(coefs + r * stride, stride) < NEGLIGIBLE:
                memset(coefs + r * stride, 0, stride * sizeof(double))
                continue
            self.totals.rows += 1
            for j in range(rows.starts[r], rows.starts[r + 1]):
                prefetch(columns + rows.columns[j])
            for j in range(rows.starts[r], rows.starts[r + 1]):
                value = rows.values[j]
                if value == 0:
                    slots[j] = 0
                    continue
                slot = <Py_ssize_t>columns[rows.columns[j]].slot
                if slot == 0:
                    slot = self.open_slot(fixed + rows.columns[j])
                slots[j] = slot
                seen = <Column*>self.seen.data + slot
                seen.count += 1
                seen.total += value
                seen.squares += value * value
        rows.columns = slots
        return rows

    cdef void standardise(self, Structure structure) noexcept nogil:
        """Update the columns' statistics; set each slot's mean, and one over its scale."""
        cdef Py_ssize_t slot, n_frequent = 0, fixed = structure.n_shared + 1
        cdef double* units = self.units.data
        cdef double* means = self.means.data
        cdef double spread, log_sum = 0, n_scaled = 0, entries = 0
        cdef double least = often(self.totals)
        cdef Column* column
        cdef Column* seen
        for slot in range(fixed):
            units[slot], means[slot] = 1, 0
            self.columns[slot].slot = 0
        for slot in range(fixed, self.n_slots):
            column = self.columns + self.rows_of_slots.data[slot]
            seen = <Column*>self.seen.data + slot
            column.slot = means[slot] = units[slot] = 0
            if structure.rows_compete:
                spread = seen.squares - seen.total * seen.total / structure.n_rows
                if not spread > CONSTANT * seen.squares:
                    continue
                seen.squares = spread
            entries += seen.count
            column.count += seen.count
            column.total += seen.total
            column.squares += seen.squares
            spread = column.squares
            if self.fit_intercept and column.count >= least:
                self.frequent[n_frequent] = self.rows_of_slots.data[slot]
                n_frequent += 1
                means[slot] = column.total / self.totals.rows
                spread -= means[slot] * column.total
            if spread > CONSTANT * column.squares and spread > 1e-250:
                units[slot] = spread / column.count
                log_sum += _pseudo_log(units[slot])
                n_scaled += 1
        self.totals.n_frequent = n_frequent
        self.totals.entries += entries

        if n_scaled:
            self.compare_scales(fixed, _pseudo_exp(log_sum / n_scaled))

    cdef void compare_scales(self, Py_ssize_t fixed, double typical) noexcept nogil:
        """Turn each slot's variance into its unit, in the light of their geometric mean."""
        cdef Py_ssize_t slot
        cdef size_t age
        cdef double* units = self.units.data
        cdef double variance, count, shared = 1 / sqrt(typical), half = self.totals.rows / 2
        for slot in range(fixed, self.n_slots):
            if units[slot] == 0:
                continue
            count = self.columns[self.rows_of_slots.data[slot]].count
            age = <int64_t>count
            variance = max(units[slot], typical * LEAST_SHARE[min(age, <size_t>YOUNG)])
            if count < half:
                variance = max(variance / COMPARABLE, min(variance * COMPARABLE, typical))
            units[slot] = shared if variance == typical else 1 / sqrt(variance)


cdef inline double _pseudo_log(double x) noexcept nogil:
    """The bits of a positive double, read as an integer, are nearly linear in its logarithm."""
    cdef int64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double _pseudo_exp(double y) noexcept nogil:
    cdef int64_t bits = <int64_t>y
    memcpy(&y, &bits, 8)
    return y


def carry_over(old, new, relaid):
    """Keep what is known of the features when the labels change; ``relaid`` moves a table."""
    if "columns" not in old.tables:
        return
    tables, shift = old.used_tables(), new.n_rows - old.n_rows
    if "squares" in tables:
        squares = relaid(tables["squares"])
        new.table("squares", squares.shape[1])[:] = squares
    new.table("columns", 4)[shift:] = tables["columns"]
    new.table("frequent", 1, np.int32)[:old.n_rows] = tables["frequent"] + shift
    new.vectors["adagrad"] = old.vectors["adagrad"].copy()
