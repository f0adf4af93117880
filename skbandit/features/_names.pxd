cimport cython
from libc.stdint cimport int64_t

from skbandit._native.buffers cimport Buffer, Doubles


@cython.final
cdef class Longs(Buffer):
    cdef int64_t* data
    cdef Py_ssize_t n
    cdef int append(self, int64_t value) except -1 nogil


@cython.final
cdef class NamedRows:
    # Name k is text[ends[k]:ends[k + 1]], in UTF-8.
    cdef Buffer text
    cdef Py_ssize_t n_bytes
    cdef Longs ends, starts, bounds
    cdef Doubles weights
    cdef Py_ssize_t n
    cdef Buffer prefix
    cdef Py_ssize_t prefix_length

    cdef int write(self, const char* data, Py_ssize_t size) except -1
    cdef int write_name(self, object name) except -1
    cdef int finish(self, double value) except -1
    cdef int add_row(self, object row, int depth) except -1
    cdef int add_nested(self, object name, object row, int depth) except -1
