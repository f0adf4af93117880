from libc.stdint cimport int64_t

from skbandit._native.kernels cimport Rows
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Items, Output


cdef enum Kind:
    RATED = 0
    MARKED = 1  # with a loss for each token
    CORRECTED = 2  # the output is the right answer, with −1 where it is left open
    CHOSEN = 3  # the loss is the chance that the rival was preferred


cdef struct Header:
    int64_t kind, number, is_trusted
    int64_t n_rows, n_entries, n_parts, length, rival_length, has_offsets, has_centre
    double loss, weight
    # The regression's when the rating came: its baseline, what the input adds to that if it was
    # rated before, and one over the noise.
    double baseline, input_effect, precision
    # Unused; it keeps the layout of saved ratings.
    double start_score
    # The optimizer's log-decay when the rating came, and when its share last changed.
    double born, revised


cdef struct Rating:
    Header* header
    Rows rows
    Output output, rival
    double* marks
    # For each part: a prior's score, or −inf where a mask forbids it.
    double* offsets
    # For each part: the marginal on which a regression is centred.
    double* centre
    float* share
    Py_ssize_t size


cdef class Recalled(Items):
    cdef int64_t ends[2]
    cdef int load_into(self, Structure workspace, const Rating* rating) except -1 nogil


cdef class Memory:
    cdef Py_ssize_t limit, capacity, spare_size
    cdef object state, array, spare
    cdef int64_t* words
    cdef int64_t* spare_words

    cdef int attach(self, state) except -1
    cdef int keep(
        self, Header header, Rows rows, Output output, Output rival, bint lasts, Rating* rating
    ) except -1 nogil
    cdef int make_room(self, Py_ssize_t size) except -1
    cdef Py_ssize_t count(self) noexcept nogil
    cdef Py_ssize_t since(self, int64_t number, Rating* oldest) noexcept nogil
    cdef Rating after(self, const Rating* rating) noexcept nogil
    cdef Rating next(self) noexcept nogil
