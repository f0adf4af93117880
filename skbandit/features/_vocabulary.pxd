from libc.stdint cimport int32_t

from skbandit.features._names cimport NamedRows


cdef class Lookup:
    cdef int find(self, NamedRows rows, int32_t* out) except -1 nogil
