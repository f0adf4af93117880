from skbandit._native.random cimport Random
from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._fields cimport MOST_MODELS, RaterModel
from skbandit.learning.rules.default._loss_models cimport LossModel, RightOrWrong
from skbandit.learning.rules.default._memory cimport Rating
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Output


cdef class Likelihood:
    cdef tuple owned
    cdef void* models[MOST_MODELS]
    cdef Py_ssize_t n_models, hinted
    cdef bint is_hinted[MOST_MODELS]
    cdef RightOrWrong flawless
    cdef double window
    cdef RaterModel* rater_model
    # The loss that the belief expected, after a call that learns.
    cdef double expected

    cdef void begin(self) noexcept
    cdef double rightness(self, const Rating* rating) noexcept nogil
    cdef int score_models(
        self, Structure structure, Belief belief, const Rating* rating, Random* random, bint is_warm,
        double* out,
    ) except -1 nogil
    cdef double expected_loss(
        self, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil
    cdef int gradient(
        self, Structure structure, Belief belief, const Rating* rating, Random* random,
        bint learns, double* out,
    ) except -1 nogil

    cdef Rating stretched(self, const Rating* rating) noexcept nogil
    cdef double log_density(
        self, LossModel model, Output shown, double loss, bint is_hinted
    ) noexcept nogil
    cdef bint is_faithful(self) noexcept nogil
    cdef Py_ssize_t chosen(self) noexcept nogil
    cdef double hint(self, const Rating* rating) noexcept nogil
    cdef double forecast(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating, Random* random
    ) except? -1 nogil
    cdef int of_rating(
        self, LossModel model, Structure structure, Belief belief, const Rating* rating,
        Random* random, bint learns, double* out,
    ) except -1 nogil
    cdef int of_choice(
        self, Structure structure, Belief belief, const Rating* rating, bint learns, double* out
    ) except -1 nogil
    cdef int of_marks(
        self, Structure structure, Belief belief, const Rating* rating, bint learns, double* out
    ) except -1 nogil


cdef int fit_own_scores(
    Structure structure, Belief belief, const Rating* rating, double rightness, bint is_choice,
    double* out,
) except -1 nogil
