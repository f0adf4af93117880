"""Label sequences under a Markov model of order 1 or 2.

A state is a label and, at order 2, its group: the label before it, or "start". Order 1 has one
group. A position's states lie ``[group][label]``, labels padded to ``pad``. The states that can
precede those of one group form a block of rows in the transition table, so one recurrence serves
both orders:

    order 1: source j of group 0 is state (0, j)
    order 2: source j of group g is state (j, g)

The shared parts are, in rows of ``pad``: the blocks, one row of start scores, and a row of stop
scores for each group. A token's parts are a row of labels and, with pair features, a row for each
group after it.
"""

cimport cython
from libc.math cimport INFINITY, NAN, exp, log
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcmp, memcpy, memset

from skbandit._native.buffers cimport Doubles, Ints, ints
from skbandit._native.kernels cimport padded, vector
from skbandit._native.random cimport Random, ahead, categorical, uniform
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Items, Output

import heapq

# While every factor is above exp(−200) and every forward probability above 1e-130, no product
# underflows and the scaled recursion is exact. Otherwise it is redone in log space.
cdef double LOWEST_EXPONENT = -200
cdef double SMALLEST_FORWARD = 1e-130


cdef struct Link:
    # The ways into one state: its sources in a table of states, and their transitions to it.
    const double* sources
    const double* transitions
    Py_ssize_t group
    Py_ssize_t part


cdef struct Option:
    Py_ssize_t state
    double score


cdef struct Run:
    int32_t start, length


@cython.final
cdef class Chain(Structure):
    """A linear chain. ``forbidden`` lists runs of shared parts, by start and length."""

    cdef readonly Py_ssize_t n_labels, order, n_groups, pad
    cdef readonly bint pair_features
    cdef Py_ssize_t n_states, n_blocks, n_sources, source_step, start, stop
    cdef object forbidden
    cdef const Run* runs
    cdef Py_ssize_t n_runs

    # Of transitions: exp(scale · score − shift). `lowest` is the least finite exponent.
    cdef Doubles factors, logs
    cdef double shift, lowest
    cdef double* exponentiated
    # Under fixed shared scores: the scale of the factors.
    cdef double fixed_scale

    cdef bint in_log_space
    cdef Doubles forward, incoming, posterior, carried, viterbi

    def __init__(self, Py_ssize_t n_labels, int order=1, bint pair_features=False, forbidden=None):
        self.n_labels, self.order, self.pair_features = n_labels, order, pair_features
        self.pad = padded(n_labels)
        if order == 1:
            self.n_groups, self.n_blocks, self.n_sources, self.source_step = 1, 1, n_labels, 1
        else:
            self.n_groups = self.n_sources = n_labels + 1
            self.n_blocks, self.source_step = n_labels, self.pad
        self.n_states = self.n_groups * self.pad
        self.start = self.n_blocks * self.n_sources * self.pad
        self.stop = self.start + self.pad

        self.width = n_labels * (1 + self.n_groups * pair_features)
        self.step = self.stride = self.pad + self.n_states * pair_features
        self.n_shared = (self.stop + self.n_states + self.stride - 1) // self.stride
        self.first = self.n_shared * self.stride

        if forbidden is not None:
            self.forbidden, self.n_runs = forbidden, len(forbidden)
            self.runs = <Run*>ints(forbidden, 2 * self.n_runs)
        self.factors, self.logs = Doubles(), Doubles()
        self.forward, self.incoming, self.posterior = Doubles(), Doubles(), Doubles()
        self.carried, self.viterbi = Doubles(), Doubles()

    cpdef int bind(self, Items items) except -1:
        self.fixed_scale = NAN
        return Structure.bind(self, items)

    cdef int load(self, Py_ssize_t index) except -1 nogil:
        Structure.load(self, index)
        if self.n_parts > INT32_MAX:
            with gil:
                raise ValueError(f"Row {self.items.offset + index} is too long for its labels.")
        return 0

    cdef void forbid(self, double* scores) noexcept nogil:
        cdef Run run
        cdef Py_ssize_t k
        for run in self.runs[:0 if self.has_fixed_shared else self.n_runs]:
            for k in range(run.length):
                scores[run.start + k] = -INFINITY

    cdef int restrict_to(self, double* scores, Output partial) except -1 nogil:
        cdef Py_ssize_t t, label
        for t in range(partial.length):
            if partial.data[t] >= 0:
                for label in range(self.n_labels):
                    if label != partial.data[t]:
                        scores[self.first + t * self.stride + label] = -INFINITY
        return 0

    cdef bint is_output(self, Output output) except -1 nogil:
        cdef Py_ssize_t t
        for t in range(output.length):
            if not 0 <= output.data[t] < self.n_labels:
                return False
        return output.length == self.n_rows

    cdef Py_ssize_t parts(self, Output output) except -1 nogil:
        cdef int32_t* selected = self.selected.reserve(3 * output.length + 1)
        cdef Py_ssize_t t, label, n = 0, row = self.start, group = self.n_groups - 1
        for t in range(output.length):
            label = output.data[t]
            selected[n] = row + label
            selected[n + 1] = self.first + t * self.stride + label
            n += 2
            if self.pair_features:
                selected[n] = selected[n - 1] + (1 + group) * self.pad
                n += 1
            if t == output.length - 1:
                selected[n] = self.stop + group * self.pad + label
                n += 1
            row = (label * self.n_groups + group) * self.pad
            if self.order == 2:
                group = label
        return n

    # ---- The distribution

    cdef int state_scores(self, const double* scores, Doubles buffer) except -1 nogil:
        """The score of each state at each position, start and stop included."""
        cdef double* out = buffer.reserve(self.n_rows * self.n_states)
        cdef const double* token = scores + self.first
        cdef Py_ssize_t t, group, label, n_real
        for t in range(self.n_rows):
            for group in range(self.n_groups):
                n_real = self.n_labels
                if self.order == 2 and (group == self.n_labels) != (t == 0):
                    n_real = 0
                memcpy(out, token, self.pad * sizeof(double))
                for label in range(n_real, self.pad):
                    out[label] = -INFINITY
                if self.pair_features:
                    vector.mix(out, 1, token + (1 + group) * self.pad, 1, n_real)
                if t == 0:
                    vector.mix(out, 1, scores + self.start, 1, n_real)
                if t == self.n_rows - 1:
                    vector.mix(out, 1, scores + self.stop + group * self.pad, 1, n_real)
                out += self.pad
            token += self.stride
        return 0

    cdef double log_partition(self, const double* scores, double scale) except? -1 nogil:
        if self.n_rows == 0:
            return 0
        cdef double* scaled = self.scaled.reserve(self.n_parts)
        vector.rescale(scaled + self.start, scores + self.start, scale, self.n_parts - self.start)
        if not (self.has_fixed_shared and scale == self.fixed_scale):
            self.exponentiate(scores, scale)
            self.fixed_scale = scale if self.has_fixed_shared else NAN
        self.incoming.zeros(self.n_rows * self.n_states)
        cdef double log_z = self.scaled_forward()
        if not self.in_log_space:
            return log_z
        vector.rescale(scaled, scores, scale, self.start)
        return self.log_forward()

    cdef int exponentiate(self, const double* scores, double scale) except -1 nogil:
        # The scores stay the same from item to item unless the model is learning, so the halves
        # of `logs` take turns to hold the last ones.
        cdef Py_ssize_t size = self.start
        cdef double* logs = self.logs.reserve(2 * size)
        if logs == self.exponentiated:
            logs += size
        vector.rescale(logs, scores, scale, size)
        if self.exponentiated == NULL or memcmp(self.exponentiated, logs, size * sizeof(double)):
            self.factors.reserve(size)
            self.exponentiated, self.lowest = logs, 0
            self.shift = vector.exp_rows(self.factors.data, logs, 1, size, &self.lowest)
        return 0

    cdef double scaled_forward(self) except? -1 nogil:
        # incoming[t][g] = Σ_j forward[t − 1][source j of g] · factors[g][j]
        # forward[t] ∝ incoming[t] · exp(state scores[t])
        cdef Py_ssize_t t, state, block, size = self.n_states, pad = self.pad
        cdef double total, log_z, smallest = 1, product = 1
        self.state_scores(self.scaled.data, self.forward)
        cdef double* forward = self.forward.data
        cdef double* incoming = self.incoming.data
        cdef double lowest = self.lowest
        log_z = vector.exp_rows(forward, forward, self.n_rows, size, &lowest)
        if self.n_rows > 1:
            log_z += (self.n_rows - 1) * self.shift
        for state in range(size):
            incoming[state] = 1
        for t in range(self.n_rows):
            for block in range(self.n_blocks if t else 0):
                vector.combine(
                    incoming + block * pad, self.factors.data + block * self.n_sources * pad, pad,
                    forward - size + block, self.source_step, self.n_sources, pad,
                )
            total = vector.normalise(forward, incoming, size, &smallest)
            if 1e-200 < product * total < 1e200:
                product *= total
            else:
                log_z += log(product)
                product = total
            forward += size
            incoming += size
        self.in_log_space = lowest < LOWEST_EXPONENT or smallest < SMALLEST_FORWARD
        return log_z + log(product)

    cdef double log_forward(self) except? -1 nogil:
        """The same recursion on logarithms; the last position is left as probabilities."""
        cdef Py_ssize_t t, state, size = self.n_states
        cdef double top, total, lowest = 0, log_z = 0
        self.state_scores(self.scaled.data, self.forward)
        cdef double* forward = self.forward.data
        for t in range(self.n_rows):
            top = -INFINITY
            for state in range(size):
                if t and forward[state] > -INFINITY:
                    self.incoming.data[t * size + state] = self.log_incoming(t, state)
                    forward[state] += self.incoming.data[t * size + state]
                top = max(top, forward[state])
            if top == -INFINITY:
                return top
            for state in range(size):
                forward[state] -= top
            log_z += top
            forward += size
        forward -= size
        vector.exp_rows(forward, forward, 1, size, &lowest)
        total = vector.magnitude(forward, size)
        vector.rescale(forward, forward, 1 / total, size)
        return log_z + log(total)

    cdef double log_incoming(self, Py_ssize_t t, Py_ssize_t state) noexcept nogil:
        cdef Link link = self.link(self.forward.data, self.scaled.data, t, state)
        cdef double total = 0, top = -INFINITY
        cdef Py_ssize_t j
        for j in range(self.n_sources):
            top = max(top, self.path_score(link, j))
        if top == -INFINITY:
            return top
        for j in range(self.n_sources):
            total += exp(self.path_score(link, j) - top)
        return top + log(total)

    cdef inline Link link(
        self, const double* table, const double* transitions, Py_ssize_t t, Py_ssize_t state
    ) noexcept nogil:
        cdef Link link
        link.group = 0 if self.order == 1 else state // self.pad
        link.part = state + link.group * (self.n_sources - 1) * self.pad
        link.sources = table + (t - 1) * self.n_states + link.group
        link.transitions = transitions + link.part
        return link

    cdef inline double path_score(self, Link link, Py_ssize_t j) noexcept nogil:
        return link.sources[j * self.source_step] + link.transitions[j * self.pad]

    cdef inline Py_ssize_t label_of(self, Py_ssize_t state) noexcept nogil:
        return state if self.order == 1 else state % self.pad

    cdef Py_ssize_t sample(self, Random* random, int32_t* out) except -1 nogil:
        self.sample_many(random, out, 1, 0)
        return self.n_rows

    cdef int sample_many(
        self, Random* random, int32_t* out, Py_ssize_t n_samples, Py_ssize_t gap
    ) except -1 nogil:
        # All go back together: their draws do not wait for each other, and mostly branch alike.
        cdef Py_ssize_t k, t, source, state, n = self.n_rows, size = self.n_states
        cdef const double* forward = self.forward.data
        cdef Random own
        for k in range(n_samples if n else 0):
            own = ahead(random, k * n)
            out[k * gap + n - 1] = categorical(&own, forward + (n - 1) * size, size, 1)
        for t in range(n - 1, 0, -1):
            for k in range(n_samples):
                own, state = ahead(random, k * n + n - t), out[k * gap + t]
                if self.in_log_space:
                    source = self.log_draw(t, state, uniform(&own))
                else:
                    source = self.scaled_draw(t, state, uniform(&own))
                out[k * gap + t - 1] = (
                    source if self.order == 1 else state // self.pad + source * self.pad
                )
        for k in range(n_samples if self.order == 2 else 0):
            for t in range(n):
                out[k * gap + t] = self.label_of(out[k * gap + t])
        random[0] = ahead(random, n_samples * n)
        return 0

    cdef Py_ssize_t scaled_draw(self, Py_ssize_t t, Py_ssize_t state, double left) noexcept nogil:
        """The source at which the ways into a state add up to more than the fraction ``left``."""
        cdef Link link = self.link(self.forward.data, self.factors.data, t, state)
        left *= self.incoming.data[t * self.n_states + state]
        return _pick(link.sources, self.source_step, link.transitions, self.pad, self.n_sources, left)

    cdef Py_ssize_t log_draw(self, Py_ssize_t t, Py_ssize_t state, double left) noexcept nogil:
        cdef Link link = self.link(self.forward.data, self.scaled.data, t, state)
        cdef double weight, incoming = self.incoming.data[t * self.n_states + state]
        cdef Py_ssize_t j, chosen = 0
        for j in range(self.n_sources):
            weight = exp(self.path_score(link, j) - incoming)
            if weight > 0:
                chosen, left = j, left - weight
                if left < 0:
                    break
        return chosen

    cdef int marginals(self, double* out) except -1 nogil:
        cdef Py_ssize_t t, group, label, size = self.n_states, last = self.n_rows - 1
        cdef double* token = out + self.first
        memset(out, 0, self.n_parts * sizeof(double))
        if last < 0:
            return 0
        cdef double* posterior = self.posterior.zeros(self.n_rows * size)
        memcpy(posterior + last * size, self.forward.data + last * size, size * sizeof(double))
        if self.in_log_space:
            self.log_backward(out)
        else:
            self.scaled_backward(out)

        memcpy(out + self.start, posterior + size - self.pad, self.pad * sizeof(double))
        memcpy(out + self.stop, posterior + last * size, size * sizeof(double))
        if self.order == 1:
            memcpy(token, posterior, self.n_rows * size * sizeof(double))
            return 0
        for t in range(self.n_rows):
            for group in range(self.n_groups):
                vector.mix(token, 1, posterior + group * self.pad, 1, self.pad)
            if self.pair_features:
                memcpy(token + self.pad, posterior, size * sizeof(double))
            token += self.stride
            posterior += size
        return 0

    cdef int scaled_backward(self, double* out) except -1 nogil:
        # carried[t] = posterior[t + 1] / incoming[t + 1]
        # posterior[t][source j of g] = forward[t][the same] · factors[g][j] · carried[t][g]
        # out[g][j] = factors[g][j] · Σ_t forward[t][source j of g] · carried[t][g]
        cdef Py_ssize_t t, at, block, j, size = self.n_states, pad = self.pad
        cdef double* carried = self.carried.reserve(self.n_rows * size)
        cdef double* posterior = self.posterior.data
        cdef const double* forward = self.forward.data
        for t in range(self.n_rows - 1, 0, -1):
            at = (t - 1) * size
            vector.divide(carried + at, posterior + t * size, self.incoming.data + t * size, size)
            for block in range(self.n_blocks):
                vector.dots(
                    posterior + at + block, self.factors.data + block * self.n_sources * pad,
                    carried + at + block * pad, self.source_step, self.n_sources, pad,
                )
            vector.multiply(posterior + at, posterior + at, forward + at, size)
        for block in range(self.n_blocks):
            for j in range(self.n_sources):
                vector.combine(
                    out + (block * self.n_sources + j) * pad, carried + block * pad, size,
                    forward + block + j * self.source_step, size, self.n_rows - 1, pad,
                )
        vector.multiply(out, out, self.factors.data, self.start)
        return 0

    cdef void log_backward(self, double* out) noexcept nogil:
        cdef Py_ssize_t t, state, j, size = self.n_states
        cdef double* posterior = self.posterior.data
        cdef double flow, incoming
        cdef Link link
        for t in range(self.n_rows - 1, 0, -1):
            for state in range(size):
                if posterior[t * size + state] == 0:
                    continue
                link = self.link(self.forward.data, self.scaled.data, t, state)
                incoming = self.incoming.data[t * size + state]
                for j in range(self.n_sources):
                    flow = posterior[t * size + state] * exp(self.path_score(link, j) - incoming)
                    posterior[(t - 1) * size + link.group + j * self.source_step] += flow
                    out[link.part + j * self.pad] += flow

    # ---- The best outputs

    cdef int run_viterbi(self, const double* scores) except -1 nogil:
        # viterbi[t][g] = state scores[t][g] + max_j viterbi[t − 1][source j] + transitions[g][j]
        cdef Py_ssize_t t, block, size = self.n_states, pad = self.pad
        self.state_scores(scores, self.viterbi)
        cdef double* viterbi = self.viterbi.data
        for t in range(1, self.n_rows):
            for block in range(self.n_blocks):
                vector.max_plus(
                    viterbi + t * size + block * pad, scores + block * self.n_sources * pad,
                    viterbi + (t - 1) * size + block, self.source_step, self.n_sources, pad,
                )
        return 0

    cdef Option option_after(
        self, const double* scores, const int32_t* states, Py_ssize_t t, Option passed
    ) noexcept nogil:
        """The best state at t, given the later ones, among those ranked after ``passed``."""
        cdef Option option, best = Option(-1, -INFINITY)
        cdef bint final = t == self.n_rows - 1
        cdef Link link
        cdef Py_ssize_t j
        if not final:
            link = self.link(self.viterbi.data, scores, t + 1, states[t + 1])
        for j in range(self.n_states if final else self.n_sources):
            if final:
                option = Option(j, self.viterbi.data[t * self.n_states + j])
            else:
                option = Option(link.group + j * self.source_step, self.path_score(link, j))
            if option.score > best.score and (
                option.score < passed.score
                or (option.score == passed.score and option.state > passed.state)
            ):
                best = option
        return best

    cdef Py_ssize_t best(self, const double* scores, int32_t* out) except -1 nogil:
        cdef Py_ssize_t t
        self.run_viterbi(scores)
        for t in range(self.n_rows - 1, -1, -1):
            out[t] = self.option_after(scores, out, t, Option(-1, INFINITY)).state
            if out[t] < 0:
                self.refuse_dead_end()
        for t in range(self.n_rows):
            out[t] = self.label_of(out[t])
        return self.n_rows

    cdef double lead(self, const double* scores, Output* best) except -1 nogil:
        # The second best output departs from the best at some position, as in `k_best`.
        cdef double least = INFINITY
        cdef Option option
        cdef Py_ssize_t t
        self.run_viterbi(scores)
        for t in range(self.n_rows - 1, -1, -1):
            option = self.option_after(scores, best.data, t, Option(-1, INFINITY))
            if option.state < 0:
                self.refuse_dead_end()
            best.data[t] = option.state
            least = min(least, option.score - self.option_after(scores, best.data, t, option).score)
        for t in range(self.n_rows):
            best.data[t] = self.label_of(best.data[t])
        best.length = self.n_rows
        return least

    cdef list k_best(self, const double* scores, Py_ssize_t k):
        """Each further output follows an earlier one from the end, departs from it at one
        position for the next-ranked state there, and is completed as well as can be."""
        cdef Py_ssize_t t, departure, n = self.n_rows
        cdef Option option, sibling
        cdef Ints buffer = Ints()
        cdef int32_t* states = buffer.reserve(n)
        if n == 0:
            return [([], 0.0)]
        self.run_viterbi(scores)
        option = self.option_after(scores, states, n - 1, Option(-1, INFINITY))
        found = []
        queue = [(-option.score, 0, n - 1, option, [])] if option.state >= 0 else []
        while queue and len(found) < k:
            cost, _, departure, option, parent = heapq.heappop(queue)
            for t in range(departure + 1, n):
                states[t] = parent[t]
            path = []
            for t in range(departure, -1, -1):
                if t < departure:
                    option = self.option_after(scores, states, t, Option(-1, INFINITY))
                states[t] = option.state
                sibling = self.option_after(scores, states, t, option)
                if sibling.state >= 0:
                    regret = option.score - sibling.score
                    heapq.heappush(queue, (cost + regret, len(found), t, sibling, path))
            path.extend([states[t] for t in range(n)])
            found.append(([self.label_of(states[t]) for t in range(n)], -cost))
        return found


cdef inline Py_ssize_t _pick(
    const double* a, Py_ssize_t a_step, const double* b, Py_ssize_t b_step, Py_ssize_t n,
    double left,
) noexcept nogil:
    """The j at which Σ a[j] · b[j] passes ``left``; never one of weight zero, despite rounding."""
    cdef Py_ssize_t k, j = 0
    cdef double four
    while j + 4 < n:  # one by one, each subtraction would wait for the last
        four = 0
        for k in range(4):
            four += a[(j + k) * a_step] * b[(j + k) * b_step]
        if left < four:
            break
        left, j = left - four, j + 4
    for j in range(j, n):
        left -= a[j * a_step] * b[j * b_step]
        if left < 0:
            return j
    j = n - 1
    while j > 0 and not a[j * a_step] * b[j * b_step] > 0:
        j -= 1
    return j
