"""The one online loop."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, cbrt, floor, isnan
from libc.stdint cimport int64_t, uint64_t

from skbandit._native.buffers cimport Doubles, doubles, longs
from skbandit._native.random cimport stream
from skbandit.feedback._judges cimport Judge
from skbandit.learning.optimizers._sgd cimport Optimizer
from skbandit.learning.rules._base cimport MOVE, UNANSWERED, Rule
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Items

import os
import threading
import time

import numpy as np

cdef enum:
    # Parts to get through between two looks for Ctrl-C.
    STRETCH = 1 << 20
    # The learning curve has a point whenever the rounds have grown by 7%, so these never run out.
    MAX_MARKS = 512

cdef double MARK_GROWTH = 1.07

# A fork copies the state as it is, so it waits for reviews, and for stretches without the GIL. With the
# GIL, another thread can get in only while a judge is asked, when the round has changed nothing.
cdef Py_ssize_t n_stretches_running = 0
cdef object fork_gate = threading.Lock()


def _finish_stretches():
    fork_gate.acquire()
    while n_stretches_running:
        time.sleep(0.001)


cdef int _wait_for_fork() except -1:
    while fork_gate.locked():
        time.sleep(0.001)
    return 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_finish_stretches, after_in_parent=fork_gate.release, after_in_child=fork_gate.release
    )


cdef struct Tally:
    double rounds
    double n_losses
    double summed_loss


cdef struct Progress:
    Tally now
    double least_loss, greatest_loss
    double n_marks
    Tally marks[MAX_MARKS]


cdef Progress* _progress(state) except NULL:
    cdef Py_ssize_t size = sizeof(Progress) // sizeof(double)
    return <Progress*>doubles(state.vector("progress", size), size)


def count_rounds(state):
    return int(_progress(state).now.rounds)


def loss_range(state):
    cdef Progress* progress = _progress(state)
    return progress.least_loss, progress.greatest_loss


def tallies(state):
    """Rows of rounds played, losses received and their sum, from the start until now."""
    cdef Progress* progress = _progress(state)
    marks = [progress.marks[k] for k in range(min(<int>progress.n_marks, MAX_MARKS))]
    rows = [[mark["rounds"], mark["n_losses"], mark["summed_loss"]] for mark in marks]
    return np.array([*rows, [progress.now.rounds, progress.now.n_losses, progress.now.summed_loss]])


cpdef double inverse_temperature(
    double temperature, double epoch_size, double rounds
) noexcept nogil:
    """One over T = T0 / ∛(epoch + 1); an ``epoch_size`` of 0 keeps T0."""
    return (cbrt(floor(rounds / epoch_size) + 1) if epoch_size else 1) / temperature


@cython.final
cdef class Loop:
    """Scores an item, lets the rule play a round on it, and has the optimizer step.

    Round t draws from the random stream (seed, t), and changes nothing until it has its answer,
    so an exception leaves the state as the last finished round did.
    """

    cdef Structure structure
    cdef readonly Rule rule
    cdef Optimizer optimizer
    cdef uint64_t seed
    cdef double temperature, epoch_size
    cdef Doubles scores, coefs
    cdef Progress* progress
    cdef const double* prior_weight
    cdef object tables, vectors

    def __init__(
        self, Structure structure not None, Rule rule not None, Optimizer optimizer not None,
        uint64_t seed, double temperature=1, double epoch_size=0,
    ):
        self.structure, self.rule, self.optimizer, self.seed = structure, rule, optimizer, seed
        self.temperature, self.epoch_size = temperature, epoch_size
        self.scores, self.coefs = Doubles(), Doubles()
        rule.structure, rule.optimizer = structure, optimizer

    def run(self, state, Items items not None, Judge judge not None, order=None, weights=None):
        """Play a round on each of the items in ``order``; by default on all, first to last."""
        cdef const int64_t* rows = NULL if order is None else longs(order, 0)
        cdef const double* row_weights = NULL if weights is None else doubles(weights, len(items))
        cdef Py_ssize_t k, n = items.n_items if order is None else len(order)
        if judge.n_items != items.n_items:
            raise ValueError(f"X has {items.n_items} rows but y has {judge.n_items}.")
        for k in range(n if rows != NULL else 0):
            if not 0 <= rows[k] < items.n_items:
                raise IndexError(rows[k])
        self.bind(state)
        self.optimizer.current.check(self.structure, items)
        self.structure.bind(items)
        if items.prior is not None:
            self.prior_weight = doubles(state.prior_weight(), 1)
        self.rule.judge = judge
        try:
            k = 0
            while k < n:
                if judge.calls_python or self.rule.calls_python:
                    k = self.stretch(rows, row_weights, k, n)
                else:
                    k = self.stretch_without_gil(rows, row_weights, k, n)
                if self.rule.is_due():
                    self.review(state)
                PyErr_CheckSignals()
        finally:
            # Let go of the data and of the hidden answers.
            self.rule.judge = self.structure.items = None

    cdef int bind(self, state) except -1:
        cdef bint is_stale = state.vectors is not self.vectors or state.tables is not self.tables
        if is_stale:
            self.rule.prepare(state)
        self.optimizer.bind(state)
        if is_stale:
            self.progress = _progress(state)
            self.rule.attach(state)
            self.tables, self.vectors = state.tables, state.vectors
        return 0

    cdef int review(self, state) except -1:
        global n_stretches_running
        _wait_for_fork()
        n_stretches_running += 1
        try:
            self.rule.review(state)
        finally:
            n_stretches_running -= 1
        return self.bind(state)

    cdef Py_ssize_t stretch_without_gil(
        self, const int64_t* rows, const double* weights, Py_ssize_t k, Py_ssize_t n
    ) except -1:
        global n_stretches_running
        _wait_for_fork()
        n_stretches_running += 1
        try:
            with nogil:
                return self.stretch(rows, weights, k, n)
        finally:
            n_stretches_running -= 1

    cdef Py_ssize_t stretch(
        self, const int64_t* rows, const double* weights, Py_ssize_t k, Py_ssize_t n
    ) except -1 nogil:
        cdef Py_ssize_t i, work = 0
        while k < n and work < STRETCH and not self.rule.is_due():
            i = k if rows == NULL else rows[k]
            k += 1
            if rows != NULL and k + 2 < n:
                self.structure.items.fetch(rows + k)
            self.play(i, 1 if weights == NULL else weights[i])
            work += self.rule.effort * (64 + self.structure.n_parts)
        return k

    cdef int play(self, Py_ssize_t i, double weight) except -1 nogil:
        cdef Tally* now = &self.progress.now
        self.structure.load(i)
        self.rule.suffered = NAN
        if self.structure.n_rows > 0 and weight > 0:
            self.prepare(i, now.rounds)
            self.rule.weight = weight
            outcome = self.rule.play()
            if outcome != UNANSWERED:
                self.optimizer.step(
                    self.structure, self.rule.coefs if outcome == MOVE else NULL, weight
                )

        now.rounds += 1
        if not isnan(self.rule.suffered):
            if now.n_losses == 0 or self.rule.suffered < self.progress.least_loss:
                self.progress.least_loss = self.rule.suffered
            self.progress.greatest_loss = max(self.progress.greatest_loss, self.rule.suffered)
            now.n_losses += 1
            now.summed_loss += self.rule.suffered
        cdef Py_ssize_t n_marks = <Py_ssize_t>self.progress.n_marks
        if n_marks == 0 or (
            n_marks < MAX_MARKS
            and now.rounds >= MARK_GROWTH * self.progress.marks[n_marks - 1].rounds
        ):
            self.progress.marks[n_marks] = now[0]
            self.progress.n_marks += 1
        return 0

    cdef int prepare(self, Py_ssize_t i, double rounds) except -1 nogil:
        self.optimizer.look(self.rule.share_of_average())
        cdef double size = self.optimizer.current.fill(self.structure, self.scores)
        if not size < self.optimizer.largest_score * self.structure.n_parts:
            self.optimizer.refuse_divergence()
        if self.structure.prior != NULL:
            self.structure.add_prior(self.scores.data, self.prior_weight[0])
        self.rule.index, self.rule.scores = i, self.scores.data
        self.rule.coefs = self.coefs.reserve(self.structure.n_parts)
        self.rule.scale = inverse_temperature(self.temperature, self.epoch_size, rounds)
        self.rule.rate, self.rule.rounds = self.optimizer.rate(), rounds
        self.rule.random = stream(self.seed, <uint64_t>rounds)
        self.rule.first.reserve(self.structure.max_length)
        self.rule.second.reserve(self.structure.max_length)
        return 0
