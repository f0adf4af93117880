from skbandit._native.buffers cimport Doubles
from skbandit._native.random cimport Random
from skbandit.learning.optimizers._dual cimport DualAscent
from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._fields cimport AnswerFields, Learner, Tuning
from skbandit.learning.rules.default._likelihood cimport Likelihood
from skbandit.learning.rules.default._memory cimport Memory, Rating, Recalled
from skbandit.structures._base cimport Structure


cdef class AnswerModel:
    cdef Tuning tuning
    cdef bint has_own_scores, is_choice, rescales_start
    cdef double forgetting
    cdef const double[::1] expected_scores
    cdef DualAscent dual
    cdef Memory memory
    cdef Learner* learner
    cdef AnswerFields* fields
    cdef double* information
    cdef double* neglect
    # Whether sharding has added to the weights what no kept rating accounts for.
    cdef double* is_mixed
    cdef Likelihood likelihood
    cdef Belief belief
    cdef Doubles scores, gradient, direction

    cdef int attach(self, state, Learner* learner, DualAscent dual, Memory memory) except -1
    cdef bint reads(self, const Rating* rating) noexcept nogil
    cdef double effort(self) noexcept nogil
    cdef int load(self, Structure structure, const Rating* rating, double averaged) except -1 nogil
    cdef int absorb(
        self, Structure structure, Rating* rating, const double* start, Random* random
    ) except -1 nogil
    cdef int replay(self, Structure structure, Rating* rating, Random* random) except -1 nogil
    cdef int rebuild(self, Structure workspace, Recalled recalled) except -1 nogil

    cdef int differentiate(
        self, Structure structure, const Rating* rating, Random* random, bint learns
    ) except -1 nogil
    cdef int add_own_scores(self, Structure structure, const Rating* rating) except -1 nogil
    cdef bint is_erratic(self) noexcept nogil
    cdef bint confirms(self, Structure structure, const Rating* rating) except -1 nogil
    cdef int step(self, Structure structure, Rating* rating) except -1 nogil
    cdef void add_expected_scores(self, Structure structure) noexcept nogil
    cdef int count_tries(self, Structure structure, const Rating* rating) except -1 nogil
    cdef void count_neglect(self, Structure structure, const Rating* rating) noexcept nogil
    cdef int calibrate_start(
        self, Structure structure, const Rating* rating, const double* start
    ) except -1 nogil
    cdef void learn_start(self, Structure structure, const double* start) noexcept nogil
    cdef void rescale_start(self) noexcept nogil
