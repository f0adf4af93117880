"""The running means and scales of the features, for every optimizer that standardises them.

The weights stay in the user's coordinates. An optimizer scales its step for each feature, and
centres a feature by moving the intercept against it, so sparse rows stay sparse.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport doubles, ints
from skbandit._native.kernels cimport prefetch, vector

import numpy as np

# The factor by which a variance must grow at once to count as a leap.
cdef double LEAP = 4

cdef enum:
    AHEAD = 16


@cython.final
cdef class Standardiser:
    """Its table has a row of statistics for each row of weights.

    A *robust* one leaves each feature's largest value out, gives clocks no weight, lists the
    features whose scale leaps, and takes the typical variance over all items, not just the last.
    """

    def __init__(self, bint is_centring, bint is_robust=False):
        self.is_centring, self.is_robust = is_centring, is_robust
        self.width = (sizeof(Moments) if is_robust else sizeof(Column)) // sizeof(double)
        self.rows_of_slots, self.slots_of_entries = Ints(), Ints()
        self.tallies, self.variances, self.leaps = Doubles(), Doubles(), Buffer()

    cdef int attach(self, state, double* n_frequent, Totals* totals, Typical* typical) except -1:
        """The scalars lie in the optimizer's vector; only a robust one keeps ``typical``."""
        table = state.table("moments" if self.is_robust else "columns", self.width)
        self.table = doubles(table, state.capacity * self.width)
        self.frequent = ints(state.table("frequent", 1, np.int32), state.capacity)
        self.n_frequent, self.totals = n_frequent, totals
        self.typical = typical if self.is_robust else &self.of_item
        return 0

    cdef Reference reference(self) noexcept nogil:
        cdef double n_rows = self.totals.rows, least = 2.0 if self.is_robust else 8.0
        return Reference(
            n_rows=n_rows,
            typical=self.typical.variance,
            frequent_from=max(least, 0.1 * n_rows) if self.is_centring else INFINITY,
            most_meant=10 if self.is_robust else 100,
            is_robust=self.is_robust,
        )

    cdef Py_ssize_t reserve(self, Structure structure, Py_ssize_t n_rows) except -1 nogil:
        """Return the most slots that the loaded item can need, among so many rows of weights.

        All memory is taken first, so that running out cannot leave a step half done.
        """
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Py_ssize_t n_entries = rows.starts[rows.n] - rows.starts[0]
        cdef Py_ssize_t most = structure.n_shared + 1 + <Py_ssize_t>self.n_frequent[0] + n_entries
        most = min(most, n_rows)
        self.slots_of_entries.reserve(n_entries)
        self.rows_of_slots.reserve(most)
        self.tallies.reserve(3 * most)
        self.variances.reserve(most)
        self.leaps.reserve_bytes(most * sizeof(Leap))
        return most

    cdef Rows assign_slots(
        self, Structure structure, double* direction, double least, bint observes
    ) noexcept nogil:
        """The item's rows with slots for columns; the frequent features get slots too.

        A row whose ``direction``, if given, is no larger than ``least`` gets none, and no direction.
        If it ``observes``, the other rows join the statistics, and each slot gets its variance.
        """
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Reference before = self.reference()
        cdef Py_ssize_t r, slot, stride = structure.stride, fixed = structure.n_shared + 1
        cdef int32_t* slots = self.slots_of_entries.data - rows.starts[0]
        cdef int32_t* rows_of_slots = self.rows_of_slots.data
        self.n_slots = fixed + <Py_ssize_t>self.n_frequent[0]
        for slot in range(self.n_slots):
            self.open_slot(slot, slot if slot < fixed else self.frequent[slot - fixed])
        for r in range(rows.n):
            if direction != NULL and vector.magnitude(direction + r * stride, stride) <= least:
                memset(direction + r * stride, 0, stride * sizeof(double))
            elif not observes:
                self.visit(structure, rows, r, slots, False, True)
            elif self.is_robust:  # constant arguments make three tight loops of one
                self.visit(structure, rows, r, slots, True, True)
            else:
                self.visit(structure, rows, r, slots, True, False)
        if observes:
            self.absorb(structure, before)
        for slot in range(self.n_slots):
            self.slot_of(rows_of_slots[slot])[0] = 0
        rows.columns = slots
        return rows

    cdef inline double* slot_of(self, Py_ssize_t row) noexcept nogil:
        return self.table + (row + 1) * self.width - 1

    cdef inline void open_slot(self, Py_ssize_t slot, Py_ssize_t row) noexcept nogil:
        self.rows_of_slots.data[slot], self.slot_of(row)[0] = row, slot
        (<Sums*>self.tallies.data)[slot] = Sums(0, 0, 0)

    cdef inline void visit(
        self, Structure structure, Rows rows, Py_ssize_t r, int32_t* slots, bint observes,
        bint is_robust,
    ) noexcept nogil:
        """Find the slot of each of a row's values, and add the value to the item's sums there."""
        cdef Py_ssize_t j, row, slot, start = rows.starts[r], stop = rows.starts[r + 1]
        cdef Py_ssize_t fixed = structure.n_shared + 1, n_slots = self.n_slots, n_entries = 0
        cdef Sums* tallies = <Sums*>self.tallies.data
        cdef Moments* feature
        cdef double value, least = 0
        if observes and is_robust:
            least = DBL_EPSILON * vector.magnitude(rows.values + start, stop - start)
        for j in range(start, stop):
            prefetch(self.slot_of(fixed + rows.columns[j]))
        for j in range(start, stop):
            row, value = fixed + rows.columns[j], rows.values[j]
            slot = <Py_ssize_t>self.slot_of(row)[0]
            if slot == 0 and value != 0:
                slot, n_slots = n_slots, n_slots + 1
                self.open_slot(slot, row)
            slots[j] = slot
            if not observes or fabs(value) <= least:
                continue
            n_entries += 1
            feature = self.feature(row)
            if is_robust and not structure.rows_compete and fabs(value) > fabs(feature.largest):
                value, feature.largest = feature.largest, value
                feature.n_records += 1
            _add(tallies + slot, Sums(value != 0 if is_robust else 1, value, value * value))
        self.n_slots = n_slots
        if observes:
            self.totals.rows += 1
            self.totals.entries += n_entries

    cdef inline void absorb(self, Structure structure, Reference before) noexcept nogil:
        """Add the item's sums to the features', and list those that are frequent or have leapt."""
        cdef Reference now = self.reference()
        cdef Typical typical = self.typical[0] if now.is_robust else Typical(0, 0, 0)
        cdef Py_ssize_t slot, n_frequent = 0
        cdef const int32_t* rows = self.rows_of_slots.data
        cdef const Sums* tallies = <Sums*>self.tallies.data
        cdef double* variances = self.variances.data
        cdef double spread, variance, first = 0
        cdef bint rows_compete = structure.rows_compete
        cdef Moments* feature
        cdef Moments old
        cdef Sums seen
        self.n_leaps = 0
        for slot in range(structure.n_shared + 1, self.n_slots):
            feature, seen = self.feature(rows[slot]), tallies[slot]
            if now.is_robust:
                old, first = feature[0], feature.largest * feature.largest
            if rows_compete and seen.count:
                spread = seen.squares - seen.total * seen.total / structure.n_rows
                if _is_rounding_error(spread, seen.squares):
                    self.totals.entries -= seen.count
                    variances[slot] = 0
                    continue
                seen.squares = spread
                if now.is_robust:
                    spread /= seen.count
                    if spread > feature.largest:
                        spread, feature.largest = feature.largest, spread
                    seen.count *= spread > 0
                    seen.squares, first = spread * seen.count, feature.largest
            _add(&feature.sums, seen)
            spread = feature.sums.squares
            if feature.sums.count >= now.frequent_from:
                spread -= mean_of(&feature.sums, now) * feature.sums.total
                self.frequent[n_frequent] = rows[slot]
                n_frequent += feature.sums.total != 0 or not now.is_robust
            variance = 0
            if not _is_rounding_error(spread, feature.sums.squares):
                variance = spread / feature.sums.count
            if now.is_robust:
                if is_clock(feature.n_records, feature.sums.count):
                    variance = 0
                feature.variance = variance
                _count(&typical, variance if feature.sums.count else first, max(1.0, seen.count))
                if old.largest and (variance > LEAP * old.variance or variance == 0 < old.variance):
                    self.note_leap(rows[slot], old, before)
            else:
                _count(&typical, variance, 1)
            variances[slot] = variance
        _update_typical(&typical, now.n_rows)
        self.typical[0], self.n_frequent[0] = typical, n_frequent

    cdef void note_leap(self, Py_ssize_t row, Moments old, Reference before) noexcept nogil:
        cdef double was = precision_of(&old, before)
        cdef double factor = precision_of(self.feature(row), before) / was if was else 1
        if LEAP * factor <= 1:
            (<Leap*>self.leaps.memory)[self.n_leaps] = Leap(row, factor, mean_of(&old.sums, before))
            self.n_leaps += 1

    cdef void observe_entries(self, Structure structure, double* scaled) noexcept nogil:
        """A quicker way to observe, for a plain table, with no slots and no variances.

        It writes each value of the item over its feature's mean square so far.
        """
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Py_ssize_t j, start = rows.starts[0], stop = rows.starts[rows.n], n_entries = 0
        cdef Py_ssize_t fixed = structure.n_shared + 1, n = <Py_ssize_t>self.n_frequent[0], kept = 0
        cdef Column* table = <Column*>self.table
        cdef Column* columns = table + fixed
        cdef Column* column
        cdef double value
        self.totals.rows += rows.n
        cdef double least = self.reference().frequent_from
        for j in range(n):
            table[self.frequent[j]].slot = 1
        for j in range(start, stop):
            prefetch(columns + rows.columns[min(j + AHEAD, stop - 1)])
            column, value = columns + rows.columns[j], rows.values[j]
            n_entries += value != 0
            _add(&column.sums, Sums(value != 0, value, value * value))
            scaled[j - start] = value * over_mean_square(&column.sums)
            if column.slot < (column.sums.count >= least):
                column.slot, self.frequent[n] = 1, fixed + rows.columns[j]
                n += 1
        for j in range(n):
            column = table + self.frequent[j]
            column.slot, self.frequent[kept] = 0, self.frequent[j]
            kept += column.sums.count >= least
        self.n_frequent[0] = kept
        self.totals.entries += n_entries


cdef inline void _add(Sums* sums, Sums more) noexcept nogil:
    sums.count += more.count
    sums.total += more.total
    sums.squares += more.squares


cdef inline bint _is_rounding_error(double spread, double squares) noexcept nogil:
    return not (spread > 1e-13 * squares and spread > 1e-250)


cdef inline void _count(Typical* typical, double variance, double weight) noexcept nogil:
    # The bits of a double are nearly linear in its logarithm, and far quicker to get.
    cdef int64_t bits
    if variance > 1e-250:
        memcpy(&bits, &variance, sizeof(double))
        typical.n_logs += weight
        typical.summed_logs += weight * bits


cdef inline void _update_typical(Typical* typical, double n_rows) noexcept nogil:
    if not typical.n_logs:
        return
    cdef int64_t bits = <int64_t>(typical.summed_logs / typical.n_logs)
    memcpy(&typical.variance, &bits, sizeof(double))
    if n_rows < 100:  # the first variances are guesses, which had better fade
        typical.summed_logs *= 0.9
        typical.n_logs *= 0.9
