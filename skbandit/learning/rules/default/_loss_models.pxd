from skbandit._native.buffers cimport Doubles
from skbandit._native.random cimport Random
from skbandit.learning.rules.default._belief cimport Belief
from skbandit.learning.rules.default._rater cimport Losses
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Output


cdef class LossModel:
    cdef bint is_graded
    # Whether the loss is a sum over the elements.
    cdef bint is_count
    cdef Losses losses
    cdef Doubles room

    cdef int predict(
        self, Structure structure, Belief belief, Output shown, double hint, Random* random
    ) except -1 nogil
    cdef int gradient(
        self, Structure structure, Belief belief, Output shown, Random* random, double* out
    ) except -1 nogil
    cdef bint admits(self, Output shown, double loss) noexcept nogil
    cdef int make_room(self, Py_ssize_t n) except -1 nogil


cdef class RightOrWrong(LossModel):
    pass
