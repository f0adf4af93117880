"""From a log's columns to its records.

It is compiled for logs of millions of rows, and for serving loops, which make a log for each row.
"""

from cpython.object cimport Py_TYPE, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.math cimport INFINITY, isnan, log

from skbandit._native.buffers cimport address

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
from scipy import sparse

from skbandit.structures import frames

cdef extern from "Python.h":
    ctypedef struct PyMemberDef
    ctypedef struct PyMemberDescrObject:
        PyMemberDef* d_member
    object PyType_GenericAlloc(PyTypeObject*, Py_ssize_t)
    bint PyType_IS_GC(PyTypeObject*)
    void PyObject_GC_UnTrack(void*)

cdef extern from "structmember.h":
    int PyMember_SetOne(char*, PyMemberDef*, object) except -1

cdef enum:
    # From so many rows on, a column is worth reading as a whole.
    MANY = 1000

cdef object ndarray = np.ndarray, OBJECT = np.dtype(object)
cdef tuple FLOATS = (float, np.floating), TIMES = ("datetime64", "timedelta64")
cdef frozenset MAY_BE_MISSING = frozenset(["NAType", "NaTType", *TIMES])


cpdef bint is_missing(value) except -1:
    """Whether a value is ``None``, NaN, NaT or pandas' NA."""
    if isinstance(value, FLOATS):
        return isnan(value)
    kind = type(value).__name__
    return value is None or (kind in MAY_BE_MISSING and (kind == "NAType" or value != value))


def plain_list(values):
    """An array or series as a list, in which no time becomes an integer, nor that a float."""
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "Mm":
        return list(array)
    is_series = array.ndim == 1 and hasattr(values, "to_list")
    return values.to_list() if is_series and array.dtype.kind == "f" else array.tolist()


cpdef list as_column(str name, values, n_rows=None):
    """A list of the entries, of which there must be ``n_rows`` if that is given."""
    if isinstance(values, ndarray) and values.ndim:
        column = plain_list(values) if values.dtype.kind in "Mm" else values.tolist()
    elif isinstance(values, list):
        column = values if type(values) is list else list(values)
    elif sparse.issparse(values):
        column = values.toarray().tolist()
    elif frames.is_series(values):
        column = frames.unwrap(values)
    elif frames.is_frame(values):
        column = frames.to_list(values)
    elif isinstance(values, (str, bytes, Mapping)) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must have one entry per row, got {type(values).__name__}.")
    elif str(getattr(values, "dtype", "")).startswith(TIMES):
        column = plain_list(values)
    else:
        column = list(values)
    if n_rows is not None and len(column) != n_rows:
        raise ValueError(f"{name} has {len(column)} entries, but the log has {n_rows} rows.")
    return column


def _same(value):
    return value


def read_column(
    str name, values, Py_ssize_t n_rows, read=_same, default=None, as_is=None, at_once=np.asarray
):
    """A column whose entries ``read`` has checked, or ``[default]`` if there is none.

    Floats in the range ``as_is`` need no reading. ``at_once`` does what ``read`` does, for a long
    array whose least and greatest are valid.
    """
    if values is None:
        return [default]
    is_long_array = n_rows >= MANY and type(values) is ndarray and values.shape == (n_rows,)
    if at_once is not None and is_long_array and values.dtype == np.float64:
        try:
            read(np.fmin.reduce(values)), read(np.fmax.reduce(values))
            return _float_list(at_once(values), default)
        except ValueError:
            pass  # the loop below names the row
    cdef list column = []
    cdef double low = INFINITY, high = -INFINITY
    if as_is is not None:
        low, high = as_is
    for value in as_column(name, values, n_rows):
        if type(value) is float and low <= <double>value <= high:
            column.append(value)
            continue
        try:
            column.append(default if is_missing(value) else read(value))
        except (TypeError, ValueError) as error:
            raise type(error)(f"Row {len(column)} of {name}: {error}.") from None
    return column


@cache
def _slots_of(kind):
    return [vars(kind)[name] for name in kind.__slots__]


def make_records(type kind, list columns, type array_class):
    """An array with a record for each row; ``columns`` has a list for each slot of ``kind``.

    A list of one entry holds for all rows. This is several times quicker than ``__init__``.
    """
    cdef list column, slots = _slots_of(kind)
    cdef Py_ssize_t row, k, n_rows = len(columns[0])
    cdef bint is_flat
    if len(columns) != len(slots) or any([len(column) not in (1, n_rows) for column in columns]):
        raise ValueError("Expected one column for each slot, all of one length.")
    records = array_class(n_rows, OBJECT)
    cdef PyObject** cells = <PyObject**>address(records, n_rows, OBJECT)
    for row in range(n_rows):
        record, is_flat = PyType_GenericAlloc(<PyTypeObject*>kind, 0), True
        for k in range(len(slots)):
            column = <list>columns[k]
            value = column[row if len(column) > 1 else 0]
            PyMember_SetOne(<char*><void*>record, (<PyMemberDescrObject*>slots[k]).d_member, value)
            is_flat &= not PyType_IS_GC(Py_TYPE(value))
        # As CPython does with tuples. The collector would otherwise walk the log again and again.
        if is_flat:
            PyObject_GC_UnTrack(<void*>record)
        Py_INCREF(record)
        Py_XDECREF(cells[row])
        cells[row] = <PyObject*>record
    return records


def common_type(list values not None):
    """The type that all values have; ``None`` if they differ, or if there are none."""
    for value in values:
        if type(value) is not type(values[0]):
            return None
    return type(values[0]) if values else None


def own_weights(list decisions not None):
    """The weights of logged decisions; ``None`` if all are 1."""
    for decision in decisions:
        if decision.weight != 1.0:
            return np.array([decision.weight for decision in decisions], dtype=np.float64)
    return None


cdef list _float_list(const double[:] values, gap):
    """The values, with ``gap`` for NaN. Each 0 and 1, and each run of equals, is one object."""
    cdef list floats = []
    cdef double value, last = 0
    cdef Py_ssize_t row
    cdef object zero = 0.0, one = 1.0, boxed = zero
    for row in range(len(values)):
        value = values[row]
        if value != last:
            boxed = gap if isnan(value) else zero if value == 0 else one if value == 1 else value
            last = value
        floats.append(boxed)
    return floats


def logarithms(const double[:] values):
    """As ``math.log`` has them. NumPy's may differ in the last bit, and so change a stream."""
    cdef double[::1] results = np.empty(len(values))
    cdef Py_ssize_t row
    for row in range(len(values)):
        results[row] = log(values[row])
    return np.asarray(results)
