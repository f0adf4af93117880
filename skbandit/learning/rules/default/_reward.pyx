"""The reward model between two solves: forecasts, doubts and rank-one updates.

reward = shared · z + own[class] · z + noise, where z are the *predictors*: 1, the start's score, and
the first columns of the input, the *head*. For candidates they are less their list's centre, and the
centre follows. The head has a full covariance; the other columns, the *tail*, a diagonal one.
Variances are in units of the noise's. ``posterior.py`` solves the head exactly, now and then.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memcpy, memset

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport Rows, vector
from skbandit.learning.optimizers._standardiser cimport is_clock
from skbandit.learning.rules.default._fields cimport N_SPANS, Learner
from skbandit.learning.rules.default._numbers cimport clip, follow

import numpy as np

cdef enum:
    # The intercept and the start's score come before the head.
    FIRST = 2

# A value leaps if it is so many times its predictor's largest.
cdef double LEAP = 30

cdef Column _column
COLUMN = np.asarray(<Column[:1]>&_column).dtype


@cython.final
cdef class RewardModel:
    def __init__(self):
        self.predictors, self.gain, self.centre = Doubles(), Doubles(), Doubles()
        self.tallies, self.tail_columns = Doubles(), Ints()

    cdef int attach(self, tables, vectors, RewardFields* fields, Structure structure) except -1:
        self.arrays, self.fields, self.has_labels = (tables, vectors), fields, structure.stride > 1
        self.n_blocks, self.stride = structure.width, structure.stride
        cdef Py_ssize_t size = max(FIRST, len(vectors["reward/origin"])), n_rows = len(tables["weights"])
        self.size, self.head = size, (size - FIRST) // (1 if self.has_labels else 2)
        self.origin = doubles(vectors["reward/origin"], size)
        self.largest = doubles(vectors["reward/largest"], size)
        self.strays = doubles(vectors["reward/strays"], size)
        self.n_records = doubles(vectors["reward/records"], size)
        self.gram = doubles(vectors["reward/gram"], self.n_blocks * (size + 1) * (size + 1))
        self.shared = doubles(vectors["reward/shared"], N_SPANS * size)
        self.means = doubles(vectors["reward/means"], N_SPANS * self.n_blocks * size)
        self.covariances = doubles(
            vectors["reward/covariances"], N_SPANS * self.n_blocks * size * size
        )
        # The first row of a table is the intercept's.
        self.weights = doubles(tables["reward"], n_rows * self.stride) + self.stride
        self.precisions = doubles(tables["precisions"], n_rows * self.stride) + self.stride
        self.columns = <Column*>doubles(tables["tail"], n_rows * COLUMN.itemsize // 8) + 1
        self.n_columns = n_rows - 1
        self.predictors.reserve(size + 1)
        self.gain.reserve(size)
        return 0

    cdef inline Py_ssize_t span(self) noexcept nogil:
        return <Py_ssize_t>clip(self.fields.span, 0, N_SPANS - 1)

    # ---- One observation

    cdef int load(
        self, Structure structure, Py_ssize_t block, const double* contrast, const double* centre,
        double start_score,
    ) except -1 nogil:
        """For a class, give it as ``block``. Otherwise the predictors are the rows times ``contrast``.

        The rows times ``centre`` tell the level. Without that, the observation is a difference.
        """
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Py_ssize_t r, j, column, slot, n_entries = rows.starts[rows.n] - rows.starts[0]
        cdef double* z = self.predictors.zeros(self.size + 1)
        cdef Tally* head = <Tally*>self.tallies.zeros((self.head + n_entries) * sizeof(Tally) // 8)
        cdef Tally* tally
        cdef double value
        self.tail_columns.reserve(n_entries)
        self.tail, self.block, self.n_tail = head + self.head, block, 0
        for r in range(rows.n):
            for j in range(rows.starts[r], rows.starts[r + 1]):
                column, value = rows.columns[j], rows.values[j]
                if not value:
                    continue
                if column < self.head:
                    tally = head + column
                    if centre != NULL:
                        z[FIRST + self.head + column] += centre[r] * value
                else:
                    if not (slot := <Py_ssize_t>self.columns[column].slot):
                        self.tail_columns.data[self.n_tail] = column
                        self.columns[column].slot = slot = self.n_tail = self.n_tail + 1
                    tally = self.tail + slot - 1
                tally.value += value if self.has_labels else contrast[r] * value
                tally.low = min(tally.low, value) if tally.count else value
                tally.high = max(tally.high, value) if tally.count else value
                tally.count += 1
        for j in range(self.n_tail):
            self.columns[self.tail_columns.data[j]].slot = 0
        for j in range(self.head + self.n_tail):
            _find_size(head + j, structure)
        for j in range(self.head):
            z[FIRST + j] = head[j].value
        if self.has_labels or centre != NULL:
            vector.mix(z, 1, self.origin, -1, self.size)
            z[0] = 1
        z[1] = start_score
        return 0

    cdef double mean(self, Py_ssize_t span) noexcept nogil:
        """The expected reward of the loaded observation, but for its tail."""
        cdef const double* own = self.means + (span * self.n_blocks + self.block) * self.size
        cdef const double* z = self.predictors.data
        return _dot(z, own, self.size) + _dot(z, self.shared + span * self.size, self.size)

    cdef double tail_mean(self) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t j, column
        for j in range(self.n_tail):
            column = self.tail_columns.data[j]
            total += self.tail[j].value * (
                self.weights[column * self.stride + self.block] + self.columns[column].level
            )
        return total

    cdef double variance(self) noexcept nogil:
        return self.spread(self.span(), self.block) + self.tail_variance()

    cdef double spread(self, Py_ssize_t span, Py_ssize_t block) noexcept nogil:
        """z' Σ z for the predictors z, which leaves Σ z in ``gain``."""
        cdef const double* z = self.predictors.data
        cdef double* rows = self.covariances + (span * self.n_blocks + block) * self.size * self.size
        cdef Py_ssize_t i
        memset(self.gain.data, 0, self.size * sizeof(double))
        for i in range(self.size):
            if z[i]:
                vector.mix(self.gain.data, 1, rows + i * self.size, z[i], self.size)
        return max(0.0, _dot(z, self.gain.data, self.size))

    cdef inline double variance_of(
        self, Py_ssize_t column, double precision, double value
    ) noexcept nogil:
        """What one entry of the tail adds to the doubt; a new column has a typical share."""
        if self.columns[column].prior > 0:
            return value * value / (self.columns[column].prior + precision)
        return self.fields.tail_variance / max(1.0, self.fields.tail_entries) * (value != 0)

    cdef double tail_variance(self) noexcept nogil:
        cdef double value, total = 0
        cdef Py_ssize_t j, column
        for j in range(self.n_tail):
            column, value = self.tail_columns.data[j], self.tail[j].value
            total += self.variance_of(
                column, self.precisions[column * self.stride + self.block], value
            )
            if self.has_labels:
                total += self.variance_of(column, self.columns[column].precision, value)
        return total

    # ---- Learning

    cdef void learn(self, double reward, double weight) noexcept nogil:
        """Condition on the loaded observation. To the head the tail is noise, and the other way round."""
        cdef double* z = self.predictors.data
        cdef double* gain = self.gain.data
        cdef double* matrix
        cdef double total, error
        cdef Py_ssize_t i, span, size = self.size
        if not weight > 0:
            return
        if self.fields.needs_origin and z[0]:
            i = FIRST if self.has_labels else FIRST + self.head
            memcpy(self.origin + i, z + i, (size - i) * sizeof(double))
            memset(z + i, 0, (size - i) * sizeof(double))
            self.fields.needs_origin = 0
        self.meet_head()
        self.meet_tail()
        cdef double noise = 1 / weight + self.tail_variance()
        z[size] = reward - self.tail_mean()
        for span in range(N_SPANS):
            total, error = noise + self.spread(span, self.block), z[size] - self.mean(span)
            if span == self.span():
                self.learn_tail(error, total)
            i = span * self.n_blocks + self.block
            vector.mix(self.means + i * size, 1, gain, error / total, size)
            matrix = self.covariances + i * size * size
            for i in range(size):
                if gain[i]:
                    vector.mix(matrix + i * size, 1, gain, -gain[i] / total, size)
        matrix = self.gram + self.block * (size + 1) * (size + 1)
        for i in range(size + 1):
            if z[i]:
                vector.mix(matrix + i * (size + 1), 1, z, z[i] / noise, size + 1)
        self.fields.n_observations += 1
        self.fields.summed_weight += 1 / noise
        self.publish(self.block)

    cdef void meet_head(self) noexcept nogil:
        """Note the predictors' records. The first value that leaps is a stray, and is left out.

        It would pin its weight at 0. A second one is the predictor's new scale, and asks for a solve
        at once, since rank-one updates of the old scale's prior would lose their digits.
        """
        cdef double* z = self.predictors.data
        cdef double value
        cdef Py_ssize_t i
        for i in range(self.size):
            value = fabs(z[i])
            if i >= FIRST and not self.has_labels:
                value *= i >= FIRST + self.head
                value = max(value, (<Tally*>self.tallies.data)[(i - FIRST) % self.head].size)
            if value <= self.largest[i]:
                continue
            if self.largest[i] and value > LEAP * max(self.largest[i], self.strays[i]):
                self.strays[i], z[i] = value, 0
                continue
            self.fields.has_news += value > LEAP * self.largest[i]
            self.largest[i] = value
            self.n_records[i] += 1

    cdef void meet_tail(self) noexcept nogil:
        """Count the tail's entries, and give a new column a prior by its first value."""
        cdef RewardFields* fields = self.fields
        cdef Column* column
        cdef double square
        cdef Py_ssize_t j
        fields.n_tail_rows += 1
        follow(&fields.tail_entries, self.n_tail, fields.n_tail_rows)
        for j in range(self.n_tail):
            column = self.columns + self.tail_columns.data[j]
            if (square := self.tail[j].size * self.tail[j].size) > 1e-250:
                column.count += 1
                column.squares += square
                column.prior = column.prior or (
                    square * max(1.0, fields.tail_entries) / fields.tail_variance
                )
                fields.n_columns = max(fields.n_columns, self.tail_columns.data[j] + 1)
        fields.has_news += self.head < fields.n_columns <= fields.widest_head

    cdef void learn_tail(self, double error, double total) noexcept nogil:
        """Assumed density filtering; ``total`` is the variance of the forecast's ``error``."""
        cdef Column* column
        cdef Py_ssize_t j, at
        for j in range(self.n_tail):
            column = self.columns + self.tail_columns.data[j]
            at = self.tail_columns.data[j] * self.stride + self.block
            if column.prior > 0:
                _filter(
                    self.weights + at, self.precisions + at, column.prior,
                    self.tail[j].value, error, total,
                )
                if self.has_labels:
                    _filter(
                        &column.level, &column.precision, column.prior, self.tail[j].value,
                        error, total,
                    )

    cdef void publish(self, Py_ssize_t block) noexcept nogil:
        """Write a class's own weights for the head into the table, in the input's coordinates."""
        cdef const double* own = self.means + (self.span() * self.n_blocks + block) * self.size
        cdef Py_ssize_t j
        for j in range(min(self.head, self.n_columns)):
            self.weights[j * self.stride + block] = own[FIRST + j]
        if self.has_labels:
            self.weights[block - self.stride] = own[0] - _dot(own, self.origin, self.size)
        self.fields.start_coef = own[1] + self.shared[self.span() * self.size + 1]

    # ---- For the policy

    cdef int variances(self, Structure structure, double* out) except -1 nogil:
        """The variance of each class's or candidate's score. It changes no state."""
        cdef Rows rows = structure.items.rows(structure.index)
        cdef double* z = self.predictors.data
        cdef double* centre = self.centre.zeros(self.size)
        cdef Py_ssize_t r, j, k, column
        cdef double* row
        if self.has_labels:
            memcpy(centre, self.origin, self.size * sizeof(double))
            centre[0] = -1
        else:
            for j in range(rows.starts[0], rows.starts[rows.n]):
                if rows.columns[j] < self.head:
                    centre[FIRST + rows.columns[j]] += rows.values[j] / rows.n
        memset(out, 0, structure.n_parts * sizeof(double))
        for r in range(rows.n):
            row = out + r * self.stride
            vector.rescale(z, centre, -1, self.size)
            for j in range(rows.starts[r], rows.starts[r + 1]):
                if (column := rows.columns[j]) < self.head:
                    z[FIRST + column] += rows.values[j]
                    continue
                for k in range(self.n_blocks):
                    row[k] += self.variance_of(
                        column, self.precisions[column * self.stride + k], rows.values[j]
                    )
            for k in range(self.n_blocks):
                row[k] += self.spread(self.span(), k)
        return 0


cdef inline void _find_size(Tally* tally, Structure structure) noexcept nogil:
    """How large a column's values are. A contrast will not tell, since a sure policy makes it tiny."""
    tally.size = max(fabs(tally.low), fabs(tally.high))
    if structure.rows_compete and tally.count >= structure.n_rows:
        tally.size = (tally.high - tally.low) / 2  # what all candidates share does not count
        tally.value *= tally.size > 0


cdef inline void _filter(
    double* weight, double* precision, double prior, double value, double error, double total
) noexcept nogil:
    cdef double gain = value / (prior + precision[0])
    weight[0] += gain * error / total
    precision[0] += value * value / max(total - gain * value, 1e-9 * total)


cdef inline double _dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(n):
        total += a[k] * b[k]
    return total


def are_clocks(const double[:] n_records, double count):
    return np.array([is_clock(n, count) for n in n_records], dtype=bool)


def publish(state, Structure structure not None):
    """Bring the table of weights up to date with a solve, or with another span."""
    cdef RewardModel model = RewardModel()
    cdef Learner* learner = <Learner*>doubles(state.vectors["learner"], sizeof(Learner) // 8)
    model.attach(state.tables, state.vectors, &learner.reward, structure)
    for block in range(model.n_blocks):
        model.publish(block)
