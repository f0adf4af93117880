"""Two outputs to set side by side."""

from skbandit._native.random cimport uniform

cdef enum:
    DRAWS_PER_TEMPERATURE = 4
    N_TEMPERATURES = 12
    LAST_RESORT = 1000


cdef int draw_pair(
    Structure structure, const double* scores, double scale, int sign, Random* random,
    Output* a, Output* b,
) except -1 nogil:
    """The paper's pair: a from p_w and b from p_−w or, with a sign of 1, from p_w."""
    structure.infer(scores, scale)
    a.length = structure.sample(random, a.data)
    if sign < 0:
        structure.infer(scores, -scale)
    b.length = structure.sample(random, b.data)
    return 0


cdef bint draw_rivals(
    Structure structure, const double* scores, double scale, Random* random, Output* a, Output* b
) except -1 nogil:
    """Two plausible outputs, on random sides; returns whether they look different.

    One is a sample; from a list it is the best candidate, or most choices would be spent on the
    order of the tail. The other is the first further sample that looks different, at a temperature
    that rises until one does.
    """
    cdef int draw
    cdef bint differ = False
    structure.infer(scores, scale)
    if structure.rows_compete:
        a.length = structure.best(scores, a.data)
    else:
        a.length = structure.sample(random, a.data)
    for draw in range(1, DRAWS_PER_TEMPERATURE * N_TEMPERATURES):
        if draw % DRAWS_PER_TEMPERATURE == 0:
            scale *= 0.7
            structure.infer(scores, scale)
        b.length = structure.sample(random, b.data)
        differ = not structure.look_alike(a[0], b[0])
        if differ:
            break
    if not differ:
        with gil:
            differ = _next_best(structure, scores, a[0], b)
    if uniform(random) < 0.5:
        a[0], b[0] = b[0], a[0]
    return differ


cdef bint _next_best(Structure structure, const double* scores, Output a, Output* b) except -1:
    cdef Py_ssize_t t
    for k in (2, LAST_RESORT):
        for output, _ in structure.k_best(scores, k):
            b.length = len(output)
            for t in range(b.length):
                b.data[t] = output[t]
            if not structure.look_alike(a, b[0]):
                return True
    return False
