from skbandit._native.random cimport Random
from skbandit.structures._base cimport Structure
from skbandit.structures._items cimport Output

# Both write into the memory that a and b point to.
cdef int draw_pair(
    Structure structure, const double* scores, double scale, int sign, Random* random,
    Output* a, Output* b,
) except -1 nogil

cdef bint draw_rivals(
    Structure structure, const double* scores, double scale, Random* random, Output* a, Output* b
) except -1 nogil
