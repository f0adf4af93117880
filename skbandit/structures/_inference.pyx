"""Inference over a batch of items, from a source of part scores."""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport uint64_t

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport vector
from skbandit._native.random cimport Random, stream, uniform
from skbandit.structures._items cimport Sequences, equal
from skbandit.structures._pairs cimport draw_pair, draw_rivals

import numpy as np

cdef enum:
    SCORES
    LOGITS
    MARGINALS


cdef class Scorer:
    """Says what each part of the structure's loaded item scores."""

    cdef int check(self, Structure structure, Items items) except -1:
        """Refuse items that ``write`` could not score safely."""
        raise NotImplementedError

    cdef int write(self, Structure structure, double* scores) except -1 nogil:
        raise NotImplementedError

    cdef double fill(self, Structure structure, Doubles scores) except -1 nogil:
        """Write the scores, then forbid what must be; return their summed size before that."""
        self.write(structure, scores.reserve(structure.n_parts))
        cdef double size = vector.magnitude(scores.data, structure.n_parts)
        structure.forbid(scores.data)
        return size


cdef class Linear(Scorer):
    """Scores from the weight table ``a * base + b * shadow``.

    Its rows are the structure's shared parts, the intercept, and then one for each feature.
    """

    def __init__(self, base, shadow=None, double a=1, double b=0):
        self.base, self.shadow = base, base if shadow is None else shadow
        self.weights = Blend(doubles(base, 0), doubles(self.shadow, base.size), a, b)

    def table(self, Py_ssize_t n_rows):
        """The first rows of the weights, rounded just as scoring rounds them."""
        return self.weights.a * self.base[:n_rows] + self.weights.b * self.shadow[:n_rows]

    cdef int check(self, Structure structure, Items items) except -1:
        if self.base.size < (structure.n_shared + 1 + items.n_columns) * structure.stride:
            raise ValueError("The input has features that the model has no weights for.")
        return 0

    cdef int write(self, Structure structure, double* scores) except -1 nogil:
        if structure.first:
            vector.blend(scores, self.weights, structure.first)
        self.write_rows(structure, scores + structure.first)
        return 0

    cdef void write_rows(self, Structure structure, double* scores) noexcept nogil:
        cdef Blend weights = self.weights
        weights.base += structure.first + structure.stride
        weights.shadow += structure.first + structure.stride
        vector.score_rows(scores, structure.items.rows(structure.index), weights, structure.stride)

    cdef double refill(self, Structure structure, Doubles scores) except -1 nogil:
        """``fill`` without the shared parts, which ``scores`` still has from an earlier item."""
        cdef double* rows = scores.reserve(structure.n_parts) + structure.first
        self.write_rows(structure, rows)
        cdef double size = vector.magnitude(rows, structure.n_parts - structure.first)
        structure.forbid(scores.data)
        return size


cdef class Offset(Scorer):
    """Adds ``weight`` times a padded row of ``offsets``: one for each feature row, or one for all."""

    cdef Scorer inner
    cdef object offsets
    cdef const double* _offsets
    cdef double weight
    cdef bint is_shared

    def __init__(self, Scorer inner not None, offsets, double weight=1):
        self.inner, self.weight, self.is_shared = inner, weight, offsets.ndim == 1
        self.offsets, self._offsets = offsets, doubles(offsets, 0)

    cdef int check(self, Structure structure, Items items) except -1:
        doubles(self.offsets, (1 if self.is_shared else items.n_rows) * structure.stride)
        return self.inner.check(structure, items)

    cdef int write(self, Structure structure, double* scores) except -1 nogil:
        cdef Py_ssize_t r, stride = structure.stride, first = structure.items._bounds[structure.index]
        cdef const double* row = self._offsets
        self.inner.write(structure, scores)
        for r in range(structure.n_rows):
            if not self.is_shared:
                row = self._offsets + (first + r) * stride
            vector.mix(scores + structure.first + r * stride, 1, row, self.weight, stride)
        return 0


cdef class Inference:
    """Answers questions about the items ``start:stop``, without the GIL where it can.

    ``scale`` is one over the temperature. An instance serves one thread.
    """

    def __init__(
        self, Structure structure not None, Scorer scorer not None, Items items not None,
        double scale=1, Py_ssize_t start=0, stop=None,
    ):
        self.structure, self.scale = structure, scale
        self.bind(scorer, items)
        self.start, self.stop, _ = slice(start, stop).indices(items.n_items)
        self.scores, self.expected = Doubles.__new__(Doubles), Doubles.__new__(Doubles)
        self.first, self.second = Ints.__new__(Ints), Ints.__new__(Ints)

    def bind(self, Scorer scorer not None, Items items not None):
        """Turn to all of some other items, keeping the working memory."""
        self.structure.bind(items)
        scorer.check(self.structure, items)
        self.scorer, self.is_linear = scorer, type(scorer) is Linear
        self.start, self.stop = 0, items.n_items

    def release(self):
        """Let go of the items and the scorer, until the next ``bind``."""
        self.structure.items = self.scorer = None
        self.start = self.stop = 0

    cdef int load(self, Py_ssize_t i) except -1 nogil:
        self.structure.load(i)
        self.first.reserve(self.structure.max_length)
        self.second.reserve(self.structure.max_length)
        cdef double size
        if self.structure.has_fixed_shared:
            size = (<Linear>self.scorer).refill(self.structure, self.scores)
        else:
            size = self.scorer.fill(self.structure, self.scores)
        if not size < 1e290:
            with gil:
                raise ValueError(
                    f"The scores of row {self.structure.items.offset + i} overflow: "
                    "its features or the model's weights are too large."
                )
        self.structure.has_fixed_shared = self.is_linear
        return 0

    cdef int prepare(self) except -1 nogil:
        """Set ``logits`` and ``share`` for the loaded item."""
        self.logits, self.share = self.scores.data, 1
        return 0

    cdef double log_prob_of(self, Output output, double log_z) except? 1 nogil:
        return min(0.0, self.structure.log_weight(self.logits, self.scale, output) - log_z)

    cdef double mixture(self, double log_prob, bint is_best, double explore) noexcept nogil:
        """The log-probability under sampling with chance ``explore``, else the best output."""
        if is_best and explore < 1:
            return min(0.0, log(1 - explore + explore * exp(log_prob)))
        return log(explore) + log_prob

    cdef Py_ssize_t best_if(self, bint needed) except -1 nogil:
        return self.structure.best(self.scores.data, self.second.data) if needed else 0

    def best(self):
        cdef Sequences outputs = Sequences()
        cdef Py_ssize_t i, length
        with nogil:
            for i in range(self.start, self.stop):
                self.load(i)
                length = self.structure.best(self.scores.data, self.first.data)
                outputs.append(Output(self.first.data, length))
        return outputs

    def sample(self, uint64_t seed, uint64_t counter=0, double explore=1):
        """Outputs and their log-probabilities; item i draws from the stream ``counter + i``."""
        cdef Sequences outputs = Sequences.__new__(Sequences)
        log_probs = np.empty(self.stop - self.start)
        cdef double* out = doubles(log_probs, 0)
        cdef double log_z
        cdef Random random
        cdef Output shown, best
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.start, self.stop):
                self.load(i)
                self.prepare()
                random = stream(seed, counter + i)
                log_z = self.structure.infer(self.logits, self.scale)
                shown = best = Output(self.second.data, self.best_if(explore * self.share < 1))
                if uniform(&random) < explore * self.share:
                    shown = Output(self.first.data, self.structure.sample(&random, self.first.data))
                outputs.append(shown)
                out[i - self.start] = self.mixture(
                    self.log_prob_of(shown, log_z), equal(shown, best), explore * self.share
                )
        return outputs, log_probs

    def log_prob(self, Sequences outputs not None, double explore=1):
        """The log-probability with which ``sample`` shows given outputs, one for each item."""
        log_probs = np.empty(self.stop - self.start)
        cdef double* out = doubles(log_probs, 0)
        cdef double log_z
        cdef Output shown, best
        cdef Py_ssize_t i
        check_outputs(self.structure, self.structure.items, outputs, may_be_forbidden=True)
        with nogil:
            for i in range(self.start, self.stop):
                self.load(i)
                self.prepare()
                shown = outputs.at(i)
                best = Output(self.second.data, self.best_if(explore * self.share < 1))
                log_z = self.structure.infer(self.logits, self.scale)
                out[i - self.start] = self.mixture(
                    self.log_prob_of(shown, log_z), equal(shown, best), explore * self.share
                )
        return log_probs

    def scores_of(self, Sequences outputs not None):
        """The score of given outputs, one for each item."""
        result = np.empty(self.stop - self.start)
        cdef double* out = doubles(result, 0)
        cdef Py_ssize_t i
        check_outputs(self.structure, self.structure.items, outputs, may_be_forbidden=True)
        for i in range(self.start, self.stop):
            self.load(i)
            out[i - self.start] = self.structure.score(self.scores.data, outputs.at(i))
        return result

    def sample_pairs(self, uint64_t seed, uint64_t counter=0, int sign=0):
        """Two outputs for each item: plausible rivals, or one from w and one from sign · w."""
        cdef Sequences firsts = Sequences(), seconds = Sequences()
        cdef Random random
        cdef Output a, b
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.start, self.stop):
                self.load(i)
                random = stream(seed, counter + i)
                a.data, b.data = self.first.data, self.second.data
                if sign:
                    draw_pair(self.structure, self.scores.data, self.scale, sign, &random, &a, &b)
                else:
                    draw_rivals(self.structure, self.scores.data, self.scale, &random, &a, &b)
                firsts.append(a)
                seconds.append(b)
        return firsts, seconds

    def k_best(self, Py_ssize_t k):
        """For each item, up to k pairs of an output and its score."""
        cdef Py_ssize_t i
        found = []
        for i in range(self.start, self.stop):
            self.load(i)
            found.append(self.structure.k_best(self.scores.data, k))
        return found

    def log_partitions(self):
        result = np.empty(self.stop - self.start)
        cdef double* out = doubles(result, 0)
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.start, self.stop):
                self.load(i)
                out[i - self.start] = self.structure.infer(self.scores.data, self.scale)
        return result

    def row_scores(self):
        """The part scores of all feature rows, of shape (n_rows, stride)."""
        return self.by_row(SCORES)

    def row_marginals(self):
        """The marginals of the parts of all feature rows, of shape (n_rows, stride)."""
        return self.by_row(MARGINALS)

    def row_logits(self):
        """The scaled logits of all feature rows, and each item's chance of a draw from them."""
        shares = np.empty(self.stop - self.start)
        for i in range(self.start, self.stop):
            self.load(i)
            self.prepare()
            shares[i - self.start] = self.share
        return self.scale * self.by_row(LOGITS), shares

    cdef double* marginals(self) except NULL nogil:
        cdef double* out = self.expected.reserve(self.structure.n_parts)
        self.prepare()
        self.structure.infer(self.logits, self.scale)
        self.structure.marginals(out)
        if self.share < 1:
            vector.rescale(out, out, self.share, self.structure.n_parts)
            self.structure.add(out, Output(self.second.data, self.best_if(True)), 1 - self.share)
        return out

    cdef by_row(self, int what):
        bounds = self.structure.items.bounds
        result = np.empty((bounds[self.stop] - bounds[self.start], self.structure.stride))
        cdef double* out = doubles(result, 0)
        cdef const double* parts
        cdef Py_ssize_t i, size
        with nogil:
            for i in range(self.start, self.stop):
                self.load(i)
                parts = self.marginals() if what == MARGINALS else self.scores.data
                if what == LOGITS:
                    self.prepare()
                    parts = self.logits
                size = self.structure.n_parts - self.structure.first
                vector.rescale(out, parts + self.structure.first, 1, size)
                out += size
        return result


def check_outputs(
    Structure structure not None, Items items not None, Sequences outputs not None,
    what="output", bint may_be_forbidden=False,
):
    """Refuse outputs from outside that do not fit their item, or that it forbids."""
    cdef Doubles scores = Doubles()
    cdef Py_ssize_t i
    if outputs.n != items.n_items:
        raise ValueError(f"There are {items.n_items} rows but {outputs.n} {what}s.")
    structure.bind(items)
    for i in range(items.n_items):
        structure.load(i)
        if not structure.is_output(outputs.at(i)):
            raise ValueError(f"Row {items.offset + i}: the {what} is not one that this row has.")
        if may_be_forbidden:
            continue
        structure.forbid(scores.zeros(structure.n_parts))
        if structure.score(scores.data, outputs.at(i)) == -INFINITY:
            raise ValueError(
                f"Row {items.offset + i}: the {what} breaks the constraints or is not allowed."
            )


def check_partial_outputs(
    Structure structure not None, Items items not None, Sequences partials not None, what
):
    """Refuse answers, with −1 for what is left open, that no output can agree with."""
    cdef Doubles scores = Doubles()
    cdef Output partial
    cdef Py_ssize_t i
    structure.bind(items)
    for i in range(min(items.n_items, partials.n)):
        partial = partials.at(i)
        if partial.length == 0:
            continue
        structure.load(i)
        structure.forbid(scores.zeros(structure.n_parts))
        structure.restrict_to(scores.data, partial)
        if not structure.log_partition(scores.data, 1) > -INFINITY:
            raise ValueError(
                f"Row {items.offset + i}: the {what} breaks the constraints or is not allowed."
            )
