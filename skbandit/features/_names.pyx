"""Flattening dicts and string lists to names and values, as CRFsuite's Python bindings do.

====================== =======================
``{"k": 0.5}``         ``k`` = 0.5
``{"k": True}``        ``k`` = 1
``{"k": "v"}``         ``k:v`` = 1
``{"k": {"v": 0.5}}``  ``k:v`` = 0.5
``{"k": ["v", "w"]}``  ``k:v`` = 1, ``k:w`` = 1
``["k", "v"]``         ``k`` = 1, ``v`` = 1
====================== =======================
"""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.string cimport memcpy

from skbandit._native.kernels cimport prefetch

from collections.abc import Mapping

import numpy as np

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)

cdef enum:
    MAX_DEPTH = 32


@cython.final
cdef class Longs(Buffer):
    def __cinit__(self):
        self.append(0)

    cdef int append(self, int64_t value) except -1 nogil:
        if (self.n + 1) * sizeof(int64_t) >= self.capacity:
            self.data = <int64_t*>self.reserve_bytes((self.n + 1) * sizeof(int64_t))
        self.data[self.n] = value
        self.n += 1
        return 0


@cython.final
cdef class NamedRows:
    """Rows of named values, copied out of Python objects so that the GIL is no longer needed."""

    def __cinit__(self):
        self.text, self.prefix = Buffer.__new__(Buffer), Buffer.__new__(Buffer)
        self.ends, self.weights = Longs.__new__(Longs), Doubles.__new__(Doubles)
        self.starts, self.bounds = Longs.__new__(Longs), Longs.__new__(Longs)
        self.text.reserve_bytes(1024)

    def __len__(self):
        return self.n

    def add(self, rows):
        """Add one item. After an error, ``position`` says in which of its rows."""
        cdef list listed = rows if type(rows) is list else list(rows)
        cdef Py_ssize_t k
        for k in range(len(listed)):
            prefetch(PyList_GET_ITEM(listed, k))
        # Reading is mostly waiting for strings that lie all over the heap, so fetch a row ahead.
        if listed:
            _fetch(listed[0])
        for k, row in enumerate(listed, 1):
            if k < len(listed):
                _fetch(listed[k])
            self.add_row(row, 0)
            self.starts.append(self.n)
        self.bounds.append(self.starts.n - 1)

    @property
    def position(self):
        return self.starts.n - 1 - self.bounds.data[self.bounds.n - 1]

    def pairs(self):
        """Each name with its value."""
        cdef const char* text = <char*>self.text.memory
        cdef const int64_t* ends = self.ends.data
        return [
            (text[ends[k]:ends[k + 1]].decode("utf-8", "surrogateescape"), self.weights.data[k])
            for k in range(self.n)
        ]

    cdef int write(self, const char* data, Py_ssize_t size) except -1:
        if <size_t>(self.n_bytes + size + 8) >= self.text.capacity:
            # Hashing reads whole words, up to 8 bytes past the last name.
            self.text.reserve_bytes(self.n_bytes + size + 8)
        memcpy(<char*>self.text.memory + self.n_bytes, data, size)
        self.n_bytes += size
        return 0

    cdef int write_name(self, object name) except -1:
        cdef Py_ssize_t size
        cdef const char* data
        if isinstance(name, str):
            if PyUnicode_IS_COMPACT_ASCII(name):
                return self.write(<char*>PyUnicode_DATA(name), PyUnicode_GET_LENGTH(name))
            try:
                data = PyUnicode_AsUTF8AndSize(name, &size)
            except UnicodeEncodeError:
                return self.write_name(name.encode("utf-8", "surrogateescape"))
            return self.write(data, size)
        if isinstance(name, bytes):
            return self.write(<bytes>name, len(name))
        raise TypeError(f"a feature's name must be a string, got {name!r}")

    cdef int finish(self, double value) except -1:
        """End the name being written, and start the next with the prefix."""
        self.ends.append(self.n_bytes)
        self.weights.reserve(self.n + 1)[self.n] = value
        self.n += 1
        if self.prefix_length:
            self.write(<char*>self.prefix.memory, self.prefix_length)
        return 0

    cdef int add_row(self, object row, int depth) except -1:
        if type(row) is list:
            for name in <list>row:
                self.write_name(name)
                self.finish(1)
            return 0
        if type(row) is not dict:
            if isinstance(row, Mapping):
                return self.add_row(dict(row), depth)
            if isinstance(row, (list, tuple, set, frozenset, np.ndarray)):
                # Sets are sorted because their order changes from one process to the next.
                return self.add_row(sorted(row) if hasattr(row, "union") else list(row), depth)
            raise TypeError(f"expected a dict or a list of feature names, got {row!r}")

        for name, value in (<dict>row).items():
            if isinstance(value, (str, bytes)):
                self.write_name(name)
                self.write(":", 1)
                self.write_name(value)
                self.finish(1)
            elif isinstance(value, (float, int)) or _is_number(value):
                self.write_name(name)
                self.finish(value)
            elif isinstance(value, (list, tuple, set, frozenset, Mapping)):
                self.add_nested(name, value, depth + 1)
            else:
                raise TypeError(
                    f"the feature {name!r} must be a number, string, list or dict, got {value!r}"
                )
        return 0

    cdef int add_nested(self, object name, object row, int depth) except -1:
        if depth > MAX_DEPTH:
            raise ValueError(f"features are nested more than {MAX_DEPTH} deep")
        cdef Py_ssize_t outer = self.prefix_length
        self.write_name(name)
        self.write(":", 1)
        cdef int64_t start = self.ends.data[self.n]
        self.prefix_length = self.n_bytes - start
        memcpy(
            self.prefix.reserve_bytes(self.prefix_length), <char*>self.text.memory + start,
            self.prefix_length,
        )
        self.add_row(row, depth)
        self.prefix_length = outer
        self.n_bytes = self.ends.data[self.n] + outer
        return 0


cdef void _fetch(object row) noexcept:
    """Start reading the head and the text of a row's strings."""
    cdef PyObject* key
    cdef PyObject* entry
    cdef Py_ssize_t k, position = 0
    if type(row) is list:
        for k in range(PyList_GET_SIZE(row)):
            _fetch_string(PyList_GET_ITEM(row, k))
    elif type(row) is dict:
        while PyDict_Next(row, &position, &key, &entry):
            _fetch_string(key)
            _fetch_string(entry)


cdef inline void _fetch_string(const PyObject* text) noexcept:
    prefetch(text)
    prefetch(<char*>text + 56)


cdef bint _is_number(value) except -1:
    return hasattr(value, "__float__") and np.ndim(value) == 0 and not np.iscomplexobj(value)
