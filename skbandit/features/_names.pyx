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
from cpython.list cimport PyList_GET_ITEM
from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_AsUTF8AndSize
from libc.string cimport memcpy, memmove

from skbandit._native.kernels cimport prefetch

from collections.abc import Mapping

import numpy as np

cdef tuple NUMPY_REAL = (np.floating, np.integer, np.bool_)

cdef enum:
    MAX_LEVEL = 32
    # Enough for a sentence: growing by steps would take longer than reading it.
    FIRST_ENTRIES = 512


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
        self.text, self.table = Buffer.__new__(Buffer), Buffer.__new__(Buffer)
        self.starts, self.bounds = Longs.__new__(Longs), Longs.__new__(Longs)
        self.entries = <Entry*>self.table.reserve_bytes(FIRST_ENTRIES * sizeof(Entry)) + 1
        (self.entries - 1).depth = 0
        self.top = <char*>self.text.reserve_bytes(FIRST_ENTRIES * 16) + self.text.capacity - SLACK

    def __len__(self):
        return self.n

    def clear(self):
        """Forget the rows, and keep their memory for more."""
        self.n = 0
        self.starts.n = self.bounds.n = 1

    def add(self, rows):
        """Add one item. After an error, ``position`` says in which of its rows."""
        cdef list listed = rows if type(rows) is list else list(rows)
        cdef Py_ssize_t k
        for k in range(len(listed)):
            prefetch(PyList_GET_ITEM(listed, k))
        for k, row in enumerate(listed, 1):
            if k < len(listed):
                fetch_row(listed[k])
            self.add_row(row, b"", 0)
            self.starts.append(self.n)
        self.bounds.append(self.starts.n - 1)

    @property
    def n_items(self):
        return self.bounds.n - 1

    @property
    def position(self):
        return self.starts.n - 1 - self.bounds.data[self.bounds.n - 1]

    def pairs(self):
        """Each name with its value."""
        cdef Name name
        cdef Py_ssize_t k
        pairs = []
        for k in range(self.n):
            name = self.name(k)
            text = name.text[:name.size].decode("utf-8", "surrogateescape")
            pairs.append((text, self.entries[k].value))
        return pairs

    cdef int reserve(self, Py_ssize_t n_entries, Py_ssize_t n_bytes) except -1:
        """Make room for this much more."""
        cdef size_t size = (1 + self.n + n_entries) * sizeof(Entry)
        if size >= self.table.capacity:
            self.entries = <Entry*>self.table.reserve_bytes(size) + 1
        cdef Py_ssize_t used = self.entries[self.n - 1].depth
        cdef Py_ssize_t free = self.top - used - <char*>self.text.memory
        cdef char* text
        if n_bytes > free:
            text = <char*>self.text.reserve_bytes(used + n_bytes + SLACK)
            self.top = text + self.text.capacity - SLACK
            memmove(self.top - used, text + free, used)
        return 0

    cdef int add_entry(self, bytes prefix, object name, object ending, double value) except -1:
        self.reserve(1, 0)
        self.entries[self.n] = Entry(self.entries[self.n - 1].depth, value)
        self.n += 1
        if ending is not None:
            self.prepend(ending)
            self.prepend(b":")
        self.prepend(name)
        return self.prepend(prefix)

    cdef int prepend(self, object text) except -1:
        """Put a string before the last entry's name."""
        cdef Py_ssize_t size
        cdef const char* data
        if isinstance(text, str):
            try:
                data = PyUnicode_AsUTF8AndSize(text, &size)
            except UnicodeEncodeError:
                return self.prepend(_utf8(text))
        elif type(text) is bytes:
            data, size = <bytes>text, len(<bytes>text)
        else:
            return self.prepend(_utf8(text))
        self.reserve(0, size)
        self.entries[self.n - 1].depth += size
        memcpy(self.top - self.entries[self.n - 1].depth, data, size)
        return 0

    cdef int add_row(self, object row, bytes prefix, int level) except -1:
        if level > MAX_LEVEL:
            raise ValueError(f"features are nested more than {MAX_LEVEL} deep")
        if type(row) is not dict and type(row) is not list:
            row = _as_row(row)
        cdef Py_ssize_t size = len(row)
        self.reserve(size, 0)
        if not prefix and read_plain(row, self.top, <char*>self.text.memory, self.entries + self.n):
            self.n += size
        elif type(row) is list:
            for name in <list>row:
                self.add_entry(prefix, name, None, 1)
        else:
            for name, value in (<dict>row).items():
                if isinstance(value, (str, bytes)):
                    self.add_entry(prefix, name, value, 1)
                elif isinstance(value, (float, int)) or _is_number(value):
                    self.add_entry(prefix, name, None, value)
                elif isinstance(value, (list, tuple, set, frozenset, Mapping)):
                    self.add_row(value, prefix + _utf8(name) + b":", level + 1)
                else:
                    raise TypeError(
                        f"the feature {name!r} must be a number, string, list or dict, "
                        f"got {value!r}"
                    )
        return 0


cdef object _as_row(object row):
    if isinstance(row, Mapping):
        return dict(row)
    if isinstance(row, (list, tuple, set, frozenset, np.ndarray)):
        # Sets are sorted because their order changes from one process to the next.
        return sorted(row) if hasattr(row, "union") else list(row)
    raise TypeError(f"expected a dict or a list of feature names, got {row!r}")


cdef bytes _utf8(object name):
    if isinstance(name, str):
        return PyUnicode_AsEncodedString(name, "utf-8", "surrogateescape")
    if isinstance(name, bytes):
        return bytes(memoryview(name))
    raise TypeError(f"a feature's name must be a string, got {name!r}")


cdef bint _is_number(value) except -1:
    if isinstance(value, NUMPY_REAL):
        return True
    return hasattr(value, "__float__") and np.ndim(value) == 0 and not np.iscomplexobj(value)
