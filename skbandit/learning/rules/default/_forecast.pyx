"""The loss that the rating models expect of an output, for ``predict_loss``."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from skbandit._native.buffers cimport Doubles
from skbandit._native.kernels cimport vector
from skbandit._native.random cimport Random, stream
from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._likelihood cimport Likelihood
from skbandit.learning.rules.default._loss_models cimport LossModel
from skbandit.learning.rules.default._numbers cimport expect
from skbandit.learning.rules.default._policy cimport Policy
from skbandit.structures._base cimport Structure
from skbandit.structures._inference cimport Linear
from skbandit.structures._items cimport Items, Output, Sequences

import numpy as np

FORECAST = np.dtype([("answer", "f8", 2), ("reward", "f8", 2)])


cdef class Forecaster:
    """It uses the state's scratch space, so nothing else may learn or foretell meanwhile."""

    cdef Structure structure
    cdef Policy policy
    cdef Likelihood likelihood
    cdef Belief belief
    cdef Linear start
    cdef bint has_labels, needs_graph
    cdef Doubles start_scores, centre, contrast

    def __init__(self, Structure structure not None, state, design):
        self.structure, self.policy, self.belief = structure, Policy(design.tuning), Belief()
        self.policy.attach(state, structure)
        if self.policy.learner == NULL:
            raise ValueError("There is no learner in this state.")
        self.likelihood = Likelihood(design.loss_models(), design.hint, design.tuning.window)
        self.likelihood.rater_model = &self.policy.learner.answer.rater_model
        self.start = Linear(state.tables["start"]) if "start" in state.tables else None
        self.has_labels, self.needs_graph = design.has_labels, design.needs_graph
        self.start_scores, self.centre, self.contrast = Doubles(), Doubles(), Doubles()

    def foretell(self, Items items not None, Sequences outputs):
        """Each model's mean and variance, for checked outputs or else for all classes or candidates."""
        cdef Py_ssize_t i, n = 0
        cdef int32_t k
        self.structure.bind(items)
        self.policy.of_answers.check(self.structure, items)
        size = items.n_rows * self.structure.width if outputs is None else items.n_items
        found = np.full((size, 4), NAN)
        cdef double[:, ::1] out = found
        for i in range(items.n_items):
            self.load(i)
            for k in range(self.structure.n_rows * self.structure.width if outputs is None else 1):
                self.of_output(Output(&k, 1) if outputs is None else outputs.at(i), &out[n, 0])
                n += 1
        return found.view(FORECAST)[:, 0]

    cdef int load(self, Py_ssize_t i) except -1:
        self.structure.load(i)
        cdef Py_ssize_t k, n = self.structure.n_parts
        cdef double* centre = self.centre.zeros(n)
        self.belief.load(self.policy.score_leader(self.structure))
        self.start_scores.zeros(n)
        if self.start is not None:
            self.start.write(self.structure, self.start_scores.data)
        self.structure.add_prior(self.start_scores.data, self.policy.learner.start_weight)
        if self.needs_graph:
            self.centre.copy_of(self.belief.marginals(self.structure), n)
        elif self.policy.of_rewards is not None:
            for k in range(self.structure.n_rows * self.structure.width):
                centre[k] = 1.0 / (self.structure.n_rows * self.structure.width)
        return 0

    cdef int of_output(self, Output output, double* out) except -1:
        cdef Py_ssize_t k, n = self.structure.n_parts
        cdef Random random = stream(0, 0)  # so that a row's forecast is the same in any batch
        cdef LossModel model = self.likelihood.flawless
        if self.likelihood.n_models:
            model = <LossModel>self.likelihood.models[self.likelihood.chosen()]
        model.predict(self.structure, self.belief, output, 0, &random)
        out[0], out[1] = expect(model.losses.prior, model.losses.values, model.losses.n), 0
        for k in range(model.losses.n):
            out[1] += model.losses.prior[k] * (model.losses.values[k] - out[0]) ** 2
        if self.policy.of_rewards is None:
            return 0
        cdef double* contrast = self.contrast.reserve(n)
        vector.rescale(contrast, self.centre.data, -1, n)
        self.structure.add(contrast, output, 1)
        self.policy.reward.load(
            self.structure, output.data[0] if self.has_labels else 0, contrast,
            NULL if self.has_labels else self.centre.data, expect(contrast, self.start_scores.data, n),
        )
        out[2] = 1 - self.policy.reward.mean(self.policy.reward.span()) - self.policy.reward.tail_mean()
        out[3] = self.policy.learner.reward.noise * self.policy.reward.variance()
        return 0
