from skbandit._native.random cimport Random
from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._loss_models cimport LossModel, RightOrWrong
from skbandit.learning.rules.default._memory cimport Rating
from skbandit.learning.rules.default._rater cimport Rater
from skbandit.structures._base cimport Structure

cdef enum:
    MOST_MODELS = 4


cdef struct Reading:
    # What has been learned of how ratings come about.
    Rater rater
    # The loss model in use, and how well each has foreseen the ratings, in nats.
    double chosen
    double fits[MOST_MODELS]
    # Of right and of wrong tokens: how many were seen lately, and the share left unmarked.
    double n_tokens[2]
    double unmarked[2]


cdef class Likelihood:
    cdef tuple owned
    cdef void* models[MOST_MODELS]
    cdef Py_ssize_t n_models, hinted
    cdef RightOrWrong flawless
    cdef double window
    cdef Reading* reading
    # The loss that the belief expected, after a call that learns.
    cdef double expected

    cdef void begin(self) noexcept
    cdef double reliability(self) noexcept nogil
    cdef bint counts_labels(self) noexcept nogil
    cdef int compare_models(
        self, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except -1 nogil
    cdef double forecast(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil
    cdef double surprise(
        self, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil
    cdef int gradient(
        self, Structure structure, Belief belief, const Rating* rating, Random* random,
        bint learns, double* out,
    ) except -1 nogil

    cdef Py_ssize_t chosen(self) noexcept nogil
    cdef double hint(self, const Rating* rating) noexcept nogil
    cdef double standing(self, Py_ssize_t k) noexcept nogil
    cdef int of_rating(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating,
        Random* random, bint learns, double* out,
    ) except -1 nogil
    cdef int of_marks(
        self, Structure structure, Belief belief, const Rating* rating, bint learns, double* out
    ) except -1 nogil


cdef int fit_own_scores(
    Structure structure, Belief belief, const Rating* rating, bint is_choice, double* out
) except -1 nogil
