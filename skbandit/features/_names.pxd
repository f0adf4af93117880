cimport cython
from libc.stdint cimport int64_t

from skbandit._native.buffers cimport Buffer


cdef extern from "plain_rows.h":
    ctypedef struct Entry:
        int64_t depth
        double value

    void fetch_row(object row)
    bint read_plain(object row, char* top, const char* bottom, Entry* out)


cdef enum:
    # Hashing reads whole words, up to this many bytes past a name.
    SLACK = 8


cdef struct Name:
    # UTF-8, after which SLACK more bytes may be read.
    const char* text
    Py_ssize_t size


@cython.final
cdef class Longs(Buffer):
    cdef int64_t* data
    cdef Py_ssize_t n
    cdef int append(self, int64_t value) except -1 nogil


@cython.final
cdef class NamedRows:
    cdef Buffer text, table
    cdef char* top
    # Entry −1 has depth 0, so that each name ends where the one before it starts.
    cdef Entry* entries
    cdef Py_ssize_t n
    cdef Longs starts, bounds

    cdef inline Name name(self, Py_ssize_t k) noexcept nogil:
        cdef int64_t depth = self.entries[k].depth
        return Name(self.top - depth, depth - self.entries[k - 1].depth)

    cdef int reserve(self, Py_ssize_t n_entries, Py_ssize_t n_bytes) except -1
    cdef int add_entry(self, bytes prefix, object name, object ending, double value) except -1
    cdef int prepend(self, object text) except -1
    cdef int add_row(self, object row, bytes prefix, int level) except -1
