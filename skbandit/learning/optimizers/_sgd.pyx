"""Adding coefficient times features to the weights, touching only the active rows.

Whatever acts on all weights at once (ℓ2 decay, momentum, averaging) acts on a few numbers in the
``Clock`` instead. Those are folded into the tables when they drift far from 1, which depends on
the count of steps alone, so that results do not depend on when anyone looks.
"""

cimport cython
from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t

from skbandit._native.buffers cimport Doubles, Ints, doubles, ints, octets
from skbandit._native.kernels cimport Blend, Rows, vector
from skbandit.learning.optimizers._standardiser cimport (
    Reference, Standardiser, Sums, Totals, mean_of, over_mean_square,
)

import numpy as np

SCHEDULES = ("constant", "invsqrt", "inverse")

cdef double SMALLEST_SCALE = 1e-5
cdef double LARGEST_STEP = 1e100


cdef void add_features(
    double* table, Structure structure, const double* coefs, double rate, bint intercept
) noexcept nogil:
    """table += rate · Σ coefficient · features, over the parts of the loaded item."""
    cdef Py_ssize_t r, first = structure.first, stride = structure.stride
    vector.mix(table, 1, coefs, rate, first)
    for r in range(structure.n_rows if intercept else 0):
        vector.mix(table + first, 1, coefs + first + r * stride, rate, stride)
    vector.add_rows(
        table + first + stride, structure.items.rows(structure.index), coefs + first, rate, stride
    )


def averaged_weights(state):
    """The optimizer's weights: their average, if one is kept."""
    cdef Clock* clock = _clock(state)
    tables = state.tables
    if clock.summed_weight > 0:
        total = clock.summed_weight
        return Linear(tables["weights"], tables["lag"], clock.summed_scale / total, -1 / total)
    return Linear(tables["weights"], tables.get("velocity"), clock.scale, clock.drift)


def iterate(state):
    """A copy of the current weights, as opposed to their running average."""
    cdef Clock* clock = _clock(state)
    weights = Linear(state.tables["weights"], state.tables.get("velocity"), clock.scale, clock.drift)
    return weights.table(state.n_rows)


def shift(state, change):
    """Add a table to the current weights. Their average so far, and all else, stays as it is."""
    cdef Clock* clock = _clock(state)
    cdef Py_ssize_t size = state.n_rows * state.tables["weights"].shape[1]
    cdef const double* by = doubles(change, size)
    vector.mix(doubles(state.tables["weights"], size), 1, by, 1 / clock.scale, size)
    if "mixed" in state.vectors and change.any():  # the weights are no longer a sum over ratings
        state.vectors["mixed"][0] = 1
    if "lag" in state.tables:
        vector.mix(doubles(state.tables["lag"], size), 1, by, clock.summed_scale / clock.scale, size)


cdef Clock* _clock(state) except NULL:
    cdef Py_ssize_t size = sizeof(Clock) // sizeof(double)
    cdef Clock* clock = <Clock*>doubles(state.vector("clock", size), size)
    if clock.scale == 0:
        clock.scale = clock.velocity_scale = 1
    return clock


cdef class Optimizer:
    """Plain stochastic gradient steps: w ← (1 − γ_t α) w + γ_t · direction, for t = 1, 2, ...

    With ``average``, the weights that predict are the mean of all w so far, the t-th weighted by
    t to the power ``average_power``.
    """

    def __init__(
        self, double learning_rate, schedule="constant", double alpha=0, bint fit_intercept=True,
        bint average=False, double average_power=1,
    ):
        if learning_rate * alpha >= 1 and schedule != "inverse":
            raise ValueError(
                f"learning_rate={learning_rate:g} times alpha={alpha:g} must be below 1, "
                "or the weights diverge."
            )
        self.learning_rate, self.alpha = learning_rate, alpha
        # Above this mean size, scores have too few digits left to give probabilities.
        self.largest_score = 1e15
        self.schedule = SCHEDULES.index(schedule)
        self.fit_intercept, self.average, self.average_power = fit_intercept, average, average_power

    def bind(self, state):
        """Point at the state's arrays, unless that is so already."""
        if state.tables is not self.tables:
            self.attach(state)
            self.tables, self.vectors = state.tables, state.vectors
        self.size = state.n_rows * self.stride

    cdef int attach(self, state) except -1:
        weights = state.tables["weights"]
        self.stride, self.clock = weights.shape[1], _clock(state)
        self.base, self.current = doubles(weights, 0), Linear(weights)
        if self.average:
            lag = state.table("lag", self.stride)
            self.lag, self.current = doubles(lag, weights.size), Linear(weights, lag)
        return 0

    cdef void look(self, double share_of_average) noexcept nogil:
        """Make ``current`` score with the weights as they are now, or part way to their average."""
        cdef Clock* clock = self.clock
        self.current.weights.a, self.current.weights.b = clock.scale, clock.drift
        if share_of_average and clock.summed_weight > 0:
            self.current.weights.b = -share_of_average / clock.summed_weight
            self.current.weights.a -= (
                share_of_average * clock.scale + self.current.weights.b * clock.summed_scale
            )

    cdef double rate(self) noexcept nogil:
        """The rate of the step to come."""
        cdef double t = self.clock.steps + 1
        if self.schedule == 1:
            return self.learning_rate / sqrt(t)
        if self.schedule == 2:
            return self.learning_rate / (1 + self.learning_rate * self.alpha * t)
        return self.learning_rate

    cdef int step(self, Structure structure, double* coefs, double weight) except -1 nogil:
        """Move along ``weight`` times the coefficients, which may be NULL and are not kept."""
        cdef double rate = self.rate(), size, importance
        if coefs != NULL:
            size = rate * weight * vector.magnitude(coefs, structure.n_parts)
            if not size * self.reach(structure) < LARGEST_STEP:
                self.refuse_divergence()
            if size == 0:
                coefs = NULL
        self.clock.steps += 1
        self.apply_decay(rate)
        if coefs != NULL:
            if weight != 1:
                vector.rescale(coefs, coefs, weight, structure.n_parts)
            self.move(structure, coefs, rate / self.clock.scale)
        if self.average:
            importance = self.weight_in_average()
            self.clock.summed_scale += importance * self.clock.scale
            self.clock.summed_weight += importance
        return 0

    cdef double weight_in_average(self) noexcept nogil:
        return pow(self.clock.steps, self.average_power)

    cdef double reach(self, Structure structure) noexcept nogil:
        """By how much the features may magnify a step."""
        return max(1.0, structure.items.largest)

    cdef void apply_decay(self, double rate) noexcept nogil:
        self.clock.scale *= 1 - rate * self.alpha
        if self.clock.scale < SMALLEST_SCALE:
            self.fold_scale()

    cdef int move(self, Structure structure, double* coefs, double rate) except -1 nogil:
        add_features(self.base, structure, coefs, rate, self.fit_intercept)
        if self.average:
            rate *= self.clock.summed_scale
            add_features(self.lag, structure, coefs, rate, self.fit_intercept)
        return 0

    cdef void fold_scale(self) noexcept nogil:
        if self.average:
            vector.mix(self.lag, 1, self.base, -self.clock.summed_scale, self.size)
            self.clock.summed_scale = 0
        vector.rescale(self.base, self.base, self.clock.scale, self.size)
        self.clock.scale = 1

    cdef int refuse_divergence(self) except -1 nogil:
        with gil:
            raise ValueError(
                f"The weights diverge at learning_rate={self.learning_rate:g}. "
                "Lower it, or scale the features."
            )


cdef class Momentum(Optimizer):
    """v ← μ_t v + γ_t · direction; w ← (1 − γ_t α) w + v; μ_t = min(1 − 1 / (t / 2 + 2), μ)."""

    cdef double momentum
    cdef double* velocity
    # The rows whose velocity is not zero, and for each row the folds until it has died away.
    cdef int32_t* moving
    cdef unsigned char* life

    def __init__(self, double momentum, **settings):
        Optimizer.__init__(self, **settings)
        self.momentum = momentum

    cdef int attach(self, state) except -1:
        Optimizer.attach(self, state)
        velocity = state.table("velocity", self.stride)
        self.current = Linear(self.current.base, velocity)
        self.velocity = doubles(velocity, 0)
        self.moving = ints(state.table("moving", 1, np.int32), len(velocity))
        self.life = octets(state.table("life", 1, np.uint8), len(velocity))
        return 0

    cdef void apply_decay(self, double rate) noexcept nogil:
        cdef Clock* clock = self.clock
        clock.drift *= 1 - rate * self.alpha
        Optimizer.apply_decay(self, rate)
        clock.velocity_scale *= min(1 - 1 / (clock.steps / 2 + 2), self.momentum)
        if clock.velocity_scale < SMALLEST_SCALE:
            self.fold_velocity()
        clock.drift += clock.velocity_scale

    cdef int move(self, Structure structure, double* coefs, double rate) except -1 nogil:
        # The new velocity must not count for the drift of earlier steps.
        cdef Clock* clock = self.clock
        cdef double earlier = clock.drift / clock.velocity_scale - 1
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Py_ssize_t j
        add_features(self.base, structure, coefs, -rate * earlier, self.fit_intercept)
        rate *= clock.scale / clock.velocity_scale
        add_features(self.velocity, structure, coefs, rate, self.fit_intercept)
        for j in range(structure.n_shared + 1):
            self.wake(j)
        for j in range(rows.starts[0], rows.starts[rows.n]):
            self.wake(structure.n_shared + 1 + rows.columns[j])
        return 0

    cdef inline void wake(self, int32_t row) noexcept nogil:
        if self.life[row] == 0:
            self.moving[<Py_ssize_t>self.clock.n_moving] = row
            self.clock.n_moving += 1
        self.life[row] = 5  # after which the velocity is below 1e-20 of what it was

    cdef void fold_velocity(self) noexcept nogil:
        cdef Clock* clock = self.clock
        cdef Py_ssize_t k, at, row, kept = 0
        for k in range(<Py_ssize_t>clock.n_moving):
            row = self.moving[k]
            at = row * self.stride
            self.life[row] -= 1
            vector.mix(
                self.base + at, 1, self.velocity + at, clock.drift / clock.scale, self.stride
            )
            vector.rescale(
                self.velocity + at, self.velocity + at,
                clock.velocity_scale if self.life[row] else 0, self.stride,
            )
            self.moving[kept] = row
            kept += self.life[row] > 0
        clock.n_moving, clock.drift, clock.velocity_scale = kept, 0, 1


@cython.final
cdef class StandardisedSGD(Optimizer):
    """For gradients that are nearly all noise, where AdaGrad's tables cost time and gain nothing.

    A feature's step is divided by its mean square, and all steps by the features in a row.
    """

    cdef Standardiser standardiser
    cdef Doubles scaled, means, scaled_means, scratch
    cdef Ints centred

    def __init__(self, **settings):
        Optimizer.__init__(self, **settings)
        self.standardiser = Standardiser(self.fit_intercept)
        self.scaled, self.scratch, self.centred = Doubles(), Doubles(), Ints()
        self.means, self.scaled_means = Doubles(), Doubles()

    cdef int attach(self, state) except -1:
        Optimizer.attach(self, state)
        cdef double* scalars = doubles(state.vector("adagrad", 6), 6)  # laid out as AdaGrad's
        return self.standardiser.attach(state, scalars + 2, <Totals*>scalars, NULL)

    cdef double reach(self, Structure structure) noexcept nogil:
        return 1

    cdef int move(self, Structure structure, double* coefs, double rate) except -1 nogil:
        cdef Rows rows = structure.items.rows(structure.index)
        cdef Py_ssize_t n_entries = rows.starts[rows.n] - rows.starts[0]
        cdef Py_ssize_t most = <Py_ssize_t>self.standardiser.n_frequent[0] + n_entries
        self.scaled.reserve(n_entries)
        self.centred.reserve(most)
        self.means.reserve(most)
        self.scaled_means.reserve(most)
        self.scratch.reserve(3 * self.stride)
        self.standardiser.observe_entries(structure, self.scaled.data)
        rows.values = self.scaled.data - rows.starts[0]
        self.find_means(structure.n_shared + 1)
        rate /= 1 + self.standardiser.totals.entries / self.standardiser.totals.rows
        self.add(self.base, structure, rows, coefs, rate)
        if self.average:
            self.add(self.lag, structure, rows, coefs, rate * self.clock.summed_scale)
        return 0

    cdef void find_means(self, Py_ssize_t fixed) noexcept nogil:
        """List the frequent features, and their means."""
        cdef Reference reference = self.standardiser.reference()
        cdef Py_ssize_t k, row
        cdef const Sums* sums
        for k in range(<Py_ssize_t>self.standardiser.n_frequent[0]):
            row = self.standardiser.frequent[k]
            self.centred.data[k], sums = row - fixed, &self.standardiser.feature(row).sums
            self.means.data[k] = mean_of(sums, reference)
            self.scaled_means.data[k] = self.means.data[k] * over_mean_square(sums)

    cdef void add(
        self, double* table, Structure structure, Rows rows, const double* coefs, double rate
    ) noexcept nogil:
        """The intercept moves so that the mean row's scores gain just the summed coefficients."""
        cdef Py_ssize_t stride = self.stride, first = structure.first
        cdef double* features = table + first + stride
        cdef double* summed = self.scratch.data
        cdef double* before = summed + stride
        cdef double* after = before + stride
        cdef double one = 1
        cdef int64_t bounds[2]
        bounds[0], bounds[1] = 0, <int64_t>self.standardiser.n_frequent[0]
        cdef Rows mean = Rows(&bounds[0], self.centred.data, self.means.data, 1)
        cdef Rows scaled_mean = Rows(&bounds[0], self.centred.data, self.scaled_means.data, 1)
        cdef Blend weights = Blend(features, features, 1, 0)
        vector.mix(table, 1, coefs, rate, first)
        vector.score_rows(before, mean, weights, stride)
        vector.add_rows(features, rows, coefs + first, rate, stride)
        if self.fit_intercept:
            vector.combine(summed, coefs + first, stride, &one, 0, rows.n, stride)
            vector.add_rows(features, scaled_mean, summed, -rate, stride)
            vector.score_rows(after, mean, weights, stride)
            vector.mix(after, -1, before, 1, stride)
            vector.mix(after, 1, summed, rate, stride)
            vector.mix(table + first, 1, after, 1, stride)
