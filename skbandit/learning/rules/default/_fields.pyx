"""The structs of ``_fields.pxd`` for Python."""

from cython cimport view  # the casts to arrays need it, with a shared utility module

from skbandit._native.buffers cimport doubles
from skbandit.learning.rules.default._raters cimport habits_of

import numpy as np

cdef Learner _learner
cdef Stream _stream
cdef Entry _entry
cdef Person _person
cdef object VOID = np.void

LEARNER = np.asarray(<Learner[:1]>&_learner).dtype
STREAM = np.asarray(<Stream[:1]>&_stream).dtype
ENTRY = np.asarray(<Entry[:1]>&_entry).dtype
PERSON = np.asarray(<Person[:1]>&_person).dtype


cdef class Fields:
    """A vector of doubles, read and written by the names of a structured dtype."""

    cdef object record

    def __init__(self, vector, dtype=None):
        self.record = vector if dtype is None else vector.view(dtype)[0]

    # Not __getattr__, which is reached only after an AttributeError has been made and dropped.
    def __getattribute__(self, str name):
        if name.startswith("__"):
            return object.__getattribute__(self, name)
        value = self.record[name]
        return Fields(value) if type(value) is VOID else value

    def __setattr__(self, name, value):
        self.record[name] = value


def fields_of(state, name, dtype):
    """The fields in a vector of the state; a new one has zeros."""
    return Fields(state.vector(name, dtype.itemsize // 8), dtype)


def habits(person, stream, double spread):
    """The level, scale and credence of a record of ``PERSON``, given the vector of the stream."""
    cdef Person sums = dict(zip(PERSON.names, person.item()))
    found = habits_of(&sums, <Stream*>doubles(stream, sizeof(Stream) // 8), spread)
    return found.level, found.scale, found.credence
