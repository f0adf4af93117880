"""For a rating of each position of a page, where lower ones get fewer clicks whatever they hold.

A position's mean reward is the page's own level · its bias · exp(its candidate's reward score).
Given the page's total reward, the level drops out, and a softmax over the rated positions is left.
"""

cimport cython
from cython cimport view  # the cast to an array needs it, with a shared utility module
from libc.math cimport INFINITY, exp, isnan, sqrt

from skbandit._native.buffers cimport doubles
from skbandit.learning.rules.default._numbers cimport follow

import numpy as np

cdef Position _position
POSITION = np.asarray(<Position[:1]>&_position).dtype

# A position starts as if it had got so many clicks at the bias of the one above.
cdef double PRIOR_CLICKS = 2
# No candidate counts as more than so many nats behind, so that one click cannot say too much.
cdef double MOST_BEHIND = 3


@cython.final
cdef class Clicks:
    """The position bias is learned along with the weights, unless it is known."""

    def __init__(self, Py_ssize_t n_positions, known_bias, double window):
        self.n_positions, self.known_bias, self.window = n_positions, known_bias, window
        self.shares = Doubles()

    cdef int attach(self, state) except -1:
        cdef Py_ssize_t n = self.n_positions, size = n * sizeof(Position) // sizeof(double)
        is_new = "position_bias" not in state.vectors
        bias = state.vector("position_bias", n)
        if is_new or self.known_bias is not None:
            bias[:] = self.known_bias or 1
        self.bias = doubles(bias, n)
        self.positions = <Position*>doubles(state.vector("clicks", size), size)
        return 0

    cdef int load(self, const Rating* rating, const double* scores, double unit) except -1 nogil:
        """``scores`` are ``unit`` times the logarithms of the candidates' rates."""
        cdef Py_ssize_t t, n = rating.output.length
        cdef double* shares = self.shares.zeros(n)
        cdef double top = -INFINITY, total = 0
        self.total = 0
        for t in range(n):
            if not isnan(rating.marks[t]):
                top = max(top, scores[rating.output.data[t]])
                self.total += 1 - rating.marks[t]
        for t in range(n):
            if not isnan(rating.marks[t]):
                shares[t] = exp(max(-MOST_BEHIND, (scores[rating.output.data[t]] - top) / unit))
                shares[t] *= self.bias[t]
                total += shares[t]
        for t in range(n if total > 0 else 0):
            shares[t] /= total
        return 0

    cdef double usual_reward(self, const Rating* rating, Py_ssize_t t) noexcept nogil:
        """What a position of the loaded page would get whatever it held."""
        cdef double levels = 0
        cdef Py_ssize_t k
        for k in range(rating.output.length):
            levels += 0 if isnan(rating.marks[k]) else self.positions[k].level + 1e-9
        return self.total * (self.positions[t].level + 1e-9) / levels

    cdef double standing(
        self, const Rating* rating, Py_ssize_t t, const double* scores, Py_ssize_t whose
    ) noexcept nogil:
        """A candidate's score in standard deviations of its page's, less the usual at its position."""
        cdef Py_ssize_t k, n = rating.output.length
        cdef double mean = 0, squares = 0, standing
        for k in range(n):
            mean += scores[rating.output.data[k]] / n
        for k in range(n):
            squares += (scores[rating.output.data[k]] - mean) ** 2 / n
        standing = (scores[rating.output.data[t]] - mean) / (sqrt(squares) or INFINITY)
        standing -= self.positions[t].standings[whose]
        self.positions[t].standings[whose] += standing / min(self.positions[t].visits + 1, 30.0)
        return standing

    cdef void learn(self, const Rating* rating) noexcept nogil:
        """A step of online EM. The sums fade, since early scores explain too little."""
        cdef Position* position
        cdef double fade, above, ratio = 1, first = 1
        cdef Py_ssize_t t
        for t in range(self.n_positions):
            position, above = self.positions + t, ratio
            if t < rating.output.length and not isnan(rating.marks[t]) and self.total:
                position.visits += 1
                follow(&position.level, 1 - rating.marks[t], min(position.visits, self.window))
                fade = 1 - 1 / (self.window + position.visits / 4)
                position.rewards = fade * position.rewards + 1 - rating.marks[t]
                position.expected *= fade
                position.expected += self.total * self.shares.data[t] / self.bias[t]
            ratio = (position.rewards + PRIOR_CLICKS) / (position.expected + PRIOR_CLICKS / above)
            first = first if t else ratio
            if self.known_bias is None:
                self.bias[t] = ratio / first
