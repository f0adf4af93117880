"""What every output space offers: exact inference from the scores of parts."""

from libc.math cimport INFINITY

from skbandit._native.buffers cimport doubles
from skbandit._native.kernels cimport vector
from skbandit.structures._items cimport equal


cdef class Structure:
    """A reusable workspace for one item at a time. It knows nothing of weights or losses.

    An output's score is the sum of the scores of its parts, and a score of −inf forbids a part.
    Use ``bind``, then ``load`` for each item. A workspace serves one thread.
    """

    def __cinit__(self):
        self.scaled, self.selected = Doubles(), Ints()
        self.width = self.stride = 1

    cpdef int bind(self, Items items) except -1:
        """Take the items that ``load`` will refer to, checking that they suit the structure."""
        self.items, self.has_fixed_shared = items.for_one_thread(), False
        self.prior = NULL if items.prior is None else doubles(items.prior, items.n_rows * self.stride)
        return 0

    cdef int load(self, Py_ssize_t index) except -1 nogil:
        self.index = index
        self.n_rows = self.max_length = self.items.size(index)
        self.n_parts = self.first + self.n_rows * self.stride
        return 0

    cdef void add_prior(self, double* scores, double weight) noexcept nogil:
        """Add a multiple of the scores that the items' ``prior``, if any, gives the loaded one."""
        if self.prior != NULL:
            vector.mix(
                scores + self.first, 1, self.prior + self.items._bounds[self.index] * self.stride,
                weight, self.n_parts - self.first,
            )

    cdef void forbid(self, double* scores) noexcept nogil:
        """Write −inf over the parts that the constraints or the item's mask rule out."""

    cdef int restrict_to(self, double* scores, Output partial) except -1 nogil:
        """Forbid the parts that contradict an output, in which −1 stands for "any".

        It may discard the prepared distribution.
        """
        cdef Py_ssize_t t, part
        cdef const double* before = self.scaled.copy_of(scores, self.n_parts)
        for t in range(partial.length):
            if partial.data[t] < 0:
                return 0
        for part in range(self.n_parts):
            scores[part] = -INFINITY
        for t in range(partial.length):
            scores[partial.data[t]] = before[partial.data[t]]
        return 0

    cdef double log_partition(self, const double* scores, double scale) except? -1 nogil:
        """Prepare p(y) ∝ exp(scale · score(y)); return log Z, −inf if all is forbidden."""
        raise NotImplementedError

    cdef double infer(self, const double* scores, double scale) except? -1 nogil:
        """``log_partition``, for which an item without any output is an error."""
        cdef double log_z = self.log_partition(scores, scale)
        if not log_z > -INFINITY:
            self.refuse_dead_end()
        return log_z

    cdef int marginals(self, double* out) except -1 nogil:
        """The expected count of every part under the last distribution prepared."""
        raise NotImplementedError

    cdef Py_ssize_t sample(self, Random* random, int32_t* out) except -1 nogil:
        """Draw from the last distribution prepared; return the output's length."""
        raise NotImplementedError

    cdef int sample_many(
        self, Random* random, int32_t* out, Py_ssize_t n_samples, Py_ssize_t gap
    ) except -1 nogil:
        """What ``sample`` would draw in turn, for outputs of one length, written ``gap`` apart."""
        cdef Py_ssize_t k
        for k in range(n_samples):
            self.sample(random, out + k * gap)
        return 0

    cdef int mean_output(self, Random* random, double* out) except -1 nogil:
        """What ``add`` gives on average for a sample, or an unbiased estimate of it."""
        return self.marginals(out)

    cdef double log_weight(self, const double* scores, double scale, Output output) except? -1 nogil:
        """log p(output) + log Z."""
        return scale * self.score(scores, output)

    cdef int add_slope(self, double* coefs, Output output, double amount) except -1 nogil:
        """Add a multiple of the gradient of ``log_weight`` in the scaled scores last prepared."""
        return self.add(coefs, output, amount)

    cdef Py_ssize_t best(self, const double* scores, int32_t* out) except -1 nogil:
        """The output of highest score. It leaves the prepared distribution alone."""
        raise NotImplementedError

    cdef double lead(self, const double* scores, Output* best) except -1 nogil:
        """Find the best output, and return a lower bound on its lead over all others."""
        best.length = self.best(scores, best.data)
        return 0

    cdef list k_best(self, const double* scores, Py_ssize_t k):
        """Up to k pairs of an output, as a list, and its score, best first."""
        raise NotImplementedError

    cdef bint is_output(self, Output output) except -1 nogil:
        """Whether a sequence from outside has the form of an output of this item."""
        raise NotImplementedError

    cdef bint look_alike(self, Output a, Output b) except -1 nogil:
        """Whether a person would see no difference between two outputs."""
        return equal(a, b)

    cdef Py_ssize_t parts(self, Output output) except -1 nogil:
        """List an output's parts in ``selected``; return their number."""
        cdef int32_t* selected = self.selected.reserve(output.length)
        cdef Py_ssize_t t
        for t in range(output.length):
            selected[t] = self.part(output, t)
        return output.length

    cdef double score(self, const double* scores, Output output) except? -1 nogil:
        cdef Py_ssize_t k, n = self.parts(output)
        cdef double total = 0
        for k in range(n):
            total += scores[self.selected.data[k]]
        return total

    cdef int add(self, double* coefs, Output output, double amount) except -1 nogil:
        """Add an amount to the coefficient of each of an output's parts."""
        cdef Py_ssize_t k, n = self.parts(output)
        for k in range(n):
            coefs[self.selected.data[k]] += amount
        return 0

    cdef int refuse_dead_end(self) except -1 nogil:
        with gil:
            raise ValueError(
                f"Row {self.items.offset + self.index} has no possible output: "
                "the constraints or the mask forbid them all."
            )
