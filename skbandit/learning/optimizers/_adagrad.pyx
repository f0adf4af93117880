"""AdaGrad on standardised features, with the weights kept in the user's coordinates."""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport Doubles, doubles
from skbandit._native.kernels cimport Descent, Rows, Slots, prefetch, vector
from skbandit.learning.optimizers._sgd cimport Optimizer
from skbandit.learning.optimizers._standardiser cimport (
    Reference, Standardiser, Sums, Totals, mean_of, moderated,
)
from skbandit.structures._base cimport Structure

import numpy as np

# Rows whose coefficients sum to less are left out: most tokens, once a tagger is good.
cdef double NEGLIGIBLE = 1e-3
cdef double WARM_UP_ROWS = 32
cdef double WARM_UP_STEPS = 1000


cdef struct Scalars:
    Totals totals
    double n_frequent
    double growth
    # Set at the first step, from the weights that learning starts with.
    double gain, warm_up


@cython.final
cdef class AdaGrad(Optimizer):
    """Each step gathers the gradient of the active features in a dense block, a *slot* for each.

    There it is centred and scaled by what is known of the feature, divided by the root of its
    summed squares, and mapped back.

    ``damping`` multiplies the gradient. Far below 1, the steps stay those of plain SGD on
    standardised features for much longer.
    """

    cdef double forgetting, damping
    cdef double* squares
    cdef Scalars* scalars
    cdef Standardiser standardiser
    cdef Doubles block, units, means, shift

    def __init__(self, double forgetting=0, double damping=1, **settings):
        Optimizer.__init__(self, **settings)
        self.forgetting, self.damping = forgetting, damping
        self.standardiser = Standardiser(self.fit_intercept)
        self.block, self.units, self.means, self.shift = Doubles(), Doubles(), Doubles(), Doubles()

    cdef int attach(self, state) except -1:
        Optimizer.attach(self, state)
        self.squares = doubles(state.table("squares", self.stride), state.capacity * self.stride)
        self.scalars = <Scalars*>doubles(state.vector("adagrad", 6), 6)
        if self.scalars.growth == 0:
            self.scalars.growth = 1
        return self.standardiser.attach(state, &self.scalars.n_frequent, &self.scalars.totals, NULL)

    cdef double reach(self, Structure structure) noexcept nogil:
        return 1

    cdef void apply_decay(self, double rate) noexcept nogil:
        self.clock.scale *= 1 - self.forgetting
        Optimizer.apply_decay(self, rate)
        # Old squares fade because new ones count for more: in proportion to √steps, so that the
        # wild gradients of a cold start do not slow all later steps.
        self.scalars.growth *= (1 + 0.5 / (self.clock.steps + 100)) / (1 - self.forgetting)
        if self.scalars.growth > 1e100:
            vector.rescale(self.squares, self.squares, 1 / self.scalars.growth, self.size)
            self.scalars.growth = 1

    cdef int move(self, Structure structure, double* coefs, double rate) except -1 nogil:
        cdef Py_ssize_t stride = self.stride
        cdef Py_ssize_t most = self.standardiser.reserve(structure, self.size // stride)
        self.units.reserve(most)
        self.means.reserve(most)
        self.block.reserve(most * stride)
        self.shift.reserve(stride)
        cdef Totals* totals = &self.scalars.totals
        cdef double rows_before = totals.rows
        cdef Rows rows = self.standardiser.assign_slots(
            structure, coefs + structure.first if stride > 1 else NULL, NEGLIGIBLE, observes=True
        )
        if totals.rows == rows_before:
            return 0
        self.find_units(structure.n_shared + 1)

        cdef double one = 1
        cdef double* block = self.block.data
        cdef double* intercept = block + structure.first
        memcpy(block, coefs, structure.first * sizeof(double))
        cdef Py_ssize_t n_summed = self.standardiser.n_slots - structure.n_shared
        memset(intercept, 0, n_summed * stride * sizeof(double))
        vector.add_rows(block, rows, coefs + structure.first, 1, stride)
        if self.fit_intercept:
            vector.combine(intercept, coefs + structure.first, stride, &one, 0, rows.n, stride)
        cdef double row_length = totals.entries / totals.rows
        rate *= sqrt(self.scalars.growth / (1 + row_length)) * self.caution(structure)
        self.descend(structure, rate)
        return 0

    cdef void descend(self, Structure structure, double rate) noexcept nogil:
        cdef Slots slots = Slots(
            self.block.data, self.units.data, self.means.data,
            self.standardiser.rows_of_slots.data, self.standardiser.n_slots, structure.n_shared,
        )
        cdef Descent to = Descent(
            self.base, self.lag, self.squares, rate, rate * self.clock.summed_scale,
            self.scalars.growth, self.damping,
        )
        vector.adagrad(to, slots, self.shift.data, self.stride)
        vector.mix(self.base + structure.first, 1, self.shift.data, rate, self.stride)
        if self.average:
            vector.mix(self.lag + structure.first, 1, self.shift.data, to.lag_rate, self.stride)

    cdef double caution(self, Structure structure) noexcept nogil:
        """A factor on the rate, while the statistics are young or a warm start could be wrecked."""
        cdef Py_ssize_t slot, at
        cdef double size, norm = 0
        if self.scalars.gain == 0:
            for slot in range(self.standardiser.n_slots):
                if self.units.data[slot] > 0:
                    at = self.standardiser.rows_of_slots.data[slot] * self.stride
                    size = vector.magnitude(self.base + at, self.stride) / self.units.data[slot]
                    norm += size * size
            self.scalars.gain = self.scalars.warm_up = 1
            if norm > 0 and structure.rows_compete:
                # A ranker's weights come at any scale, so its steps are relative to them.
                self.scalars.gain = min(1.0, max(0.1, 0.15 * sqrt(norm)))
            elif norm > 0:
                self.scalars.warm_up = WARM_UP_STEPS
        return self.scalars.gain * min(
            1.0, self.scalars.totals.rows / WARM_UP_ROWS, self.clock.steps / self.scalars.warm_up
        )

    cdef void find_units(self, Py_ssize_t fixed) noexcept nogil:
        """Set each slot's mean, and one over its scale."""
        cdef double* units = self.units.data
        cdef double* means = self.means.data
        cdef Reference reference = self.standardiser.reference()
        cdef double variance, usual = 1 / sqrt(reference.typical)
        cdef Py_ssize_t slot, row
        cdef const Sums* sums
        for slot in range(fixed):
            units[slot], means[slot] = 1, 0
        for slot in range(fixed, self.standardiser.n_slots):
            row = self.standardiser.rows_of_slots.data[slot]
            prefetch(self.squares + row * self.stride)
            prefetch(self.lag + row * self.stride)
            sums = &self.standardiser.feature(row).sums
            units[slot], means[slot] = 0, mean_of(sums, reference)
            if variance := self.standardiser.variances.data[slot]:
                variance = moderated(variance, sums.count, reference)
                units[slot] = usual if variance == reference.typical else 1 / sqrt(variance)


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
