"""The ratings that are kept for replay, end to end in one array of 64-bit words."""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite, isnan
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memmove, memset

from skbandit._native.buffers cimport Ints, longs
from skbandit.structures._items cimport LARGEST_FEATURE

import numpy as np

cdef enum:
    # The array begins with the end of the last rating, the next one to replay, and their number.
    END = 0
    CURSOR = 1
    COUNT = 2
    FIRST = 3
    HEADER_SIZE = sizeof(Header) // sizeof(int64_t)


cdef Rating _laid_out(Header* header) noexcept nogil:
    cdef Rating rating
    cdef int64_t* starts = <int64_t*>(header + 1)
    cdef double* values = <double*>(starts + header.n_rows + 1)
    rating.header, rating.marks = header, values + header.n_entries
    rating.offsets = rating.marks + header.length * (header.kind == MARKED)
    rating.centre = rating.offsets + header.n_parts * header.has_offsets
    cdef int32_t* columns = <int32_t*>(rating.centre + header.n_parts * header.has_centre)
    rating.rows = Rows(starts, columns, values, header.n_rows)
    rating.output = Output(columns + header.n_entries, header.length)
    rating.rival = Output(rating.output.data + header.length, header.rival_length)
    rating.share = <float*>(rating.rival.data + header.rival_length)
    rating.size = (<char*>(rating.share + header.n_parts) - <char*>header + 7) // 8
    return rating


cdef inline void _copy_rows(Rows to, Rows rows) noexcept nogil:
    cdef Py_ssize_t r, first = rows.starts[0]
    for r in range(rows.n + 1):
        (<int64_t*>to.starts)[r] = rows.starts[r] - first
    memcpy(<void*>to.values, rows.values + first, to.starts[rows.n] * sizeof(double))
    memcpy(<void*>to.columns, rows.columns + first, to.starts[rows.n] * sizeof(int32_t))


@cython.final
cdef class Recalled(Items):
    """One kept input, for a workspace that is bound to this."""

    def __init__(self):
        self._bounds = self.ends

    cdef int load_into(self, Structure workspace, const Rating* rating) except -1 nogil:
        self._starts, self._columns = rating.rows.starts, rating.rows.columns
        self._values, self.ends[1] = rating.rows.values, rating.rows.n
        return workspace.load(0)


@cython.final
cdef class Memory:
    """When ``n_bytes`` are full, the oldest quarter goes. Its shares stay in the weights."""

    def __init__(self, Py_ssize_t n_bytes):
        self.limit = FIRST + n_bytes // 8

    cdef int attach(self, state) except -1:
        self.state = state
        if "memory" not in state.vectors:
            state.vectors["memory"] = np.array([FIRST, FIRST, 0], dtype=np.int64)
        self.array = state.vectors["memory"]
        self.words, self.capacity = longs(self.array, FIRST), len(self.array)
        if self.capacity > self.limit:  # the bound was lowered
            self.make_room(0)
        return 0

    cdef int keep(
        self, Header header, Rows rows, Output output, Output rival, bint lasts, Rating* rating
    ) except -1 nogil:
        """Copy a rating in, with a share of zero; marks, offsets and centre are for the caller.

        One that does not fit, or is not meant to last, borrows its rows and serves until the next call.
        """
        header.n_rows, header.n_entries = rows.n, rows.starts[rows.n] - rows.starts[0]
        header.length, header.rival_length = output.length, rival.length
        cdef Py_ssize_t size = _laid_out(&header).size
        cdef Header* place
        lasts = lasts and size <= self.limit - FIRST
        if lasts:
            if self.words[END] + size > self.capacity:
                with gil:
                    self.make_room(size)
            place = <Header*>(self.words + self.words[END])
            self.words[END] += size
            self.words[COUNT] += 1
        else:
            if size > self.spare_size:
                with gil:
                    self.spare = np.empty(2 * size, dtype=np.int64)
                    self.spare_words, self.spare_size = longs(self.spare, 0), 2 * size
            place = <Header*>self.spare_words
        place[0] = header
        rating[0] = _laid_out(place)
        if lasts:
            _copy_rows(rating.rows, rows)
        else:
            rating.rows = rows
        memcpy(rating.output.data, output.data, output.length * sizeof(int32_t))
        memcpy(rating.rival.data, rival.data, rival.length * sizeof(int32_t))
        memset(rating.share, 0, <char*>place + 8 * size - <char*>rating.share)
        return 0

    cdef int make_room(self, Py_ssize_t size) except -1:
        cdef Py_ssize_t cut = FIRST, end = self.words[END]
        if end + size > self.limit:
            while cut < end and end - cut + size > 3 * (self.limit - FIRST) // 4:
                cut += _laid_out(<Header*>(self.words + cut)).size
                self.words[COUNT] -= 1
            memmove(self.words + FIRST, self.words + cut, 8 * (end - cut))
            memset(self.words + end - cut + FIRST, 0, 8 * (cut - FIRST))
            self.words[CURSOR] = max(FIRST, self.words[CURSOR] - cut + FIRST)
            end = self.words[END] = end - cut + FIRST
        if not end + size <= self.capacity <= self.limit:
            resized = np.zeros(min(self.limit, 2 * (end + size)), dtype=np.int64)
            resized[:end] = self.array[:end]
            # No Python code runs here, where Ctrl-C could cut a round in two.
            self.state.vectors = self.state.vectors | {"memory": resized}
            self.attach(self.state)
        return 0

    cdef Py_ssize_t count(self) noexcept nogil:
        return self.words[COUNT]

    cdef Py_ssize_t since(self, int64_t number, Rating* oldest) noexcept nogil:
        """How many kept ratings came after the one of this number; if any did, find the oldest."""
        cdef Py_ssize_t k, at = FIRST
        for k in range(self.count()):
            oldest[0] = _laid_out(<Header*>(self.words + at))
            if oldest.header.number > number:
                return self.count() - k
            at += oldest.size
        return 0

    cdef Rating after(self, const Rating* rating) noexcept nogil:
        return _laid_out(<Header*>(<int64_t*>rating.header + rating.size))

    cdef Rating next(self) noexcept nogil:
        """The ratings in turn, round and round; there must be one."""
        if self.words[CURSOR] >= self.words[END]:
            self.words[CURSOR] = FIRST
        cdef Rating rating = _laid_out(<Header*>(self.words + self.words[CURSOR]))
        self.words[CURSOR] += rating.size
        return rating


def used_words(memory):
    """A memory without its room to grow."""
    return memory[: memory[END]]


def check_memory(memory, Structure workspace not None, Py_ssize_t n_columns, bint has_labels):
    """Refuse an array from outside unless every rating in it is one that could have been kept."""
    if memory.dtype != np.int64 or memory.ndim != 1 or len(memory) < FIRST:
        raise ValueError("its memory of ratings is not an array of words")
    cdef int64_t* words = longs(memory, FIRST)
    cdef Py_ssize_t at = FIRST, count = 0, end = len(memory)
    cdef bint meets_cursor = words[CURSOR] == end
    cdef Recalled recalled = Recalled()
    cdef Rating rating
    workspace.bind(recalled)
    while at + HEADER_SIZE <= end and _is_plausible(<Header*>(words + at), end, has_labels):
        rating = _laid_out(<Header*>(words + at))
        if at + rating.size > end or not _is_sound(&rating, n_columns):
            break
        recalled.load_into(workspace, &rating)
        if not _suits(&rating, workspace):
            break
        meets_cursor |= words[CURSOR] == at
        at, count = at + rating.size, count + 1
    if not (at == end == words[END] and count == words[COUNT] and meets_cursor):
        raise ValueError(f"its memory of ratings is garbled at rating {count}")


cdef bint _is_plausible(const Header* h, Py_ssize_t n_words, bint has_labels):
    counts = h.n_rows - 1, h.n_entries, h.n_parts, h.length, h.rival_length
    flags = h.is_trusted, h.has_offsets
    numbers = (
        h.loss, h.weight, h.baseline, h.input_effect, h.precision, h.start_score, h.born, h.revised
    )
    return (
        RATED <= h.kind <= CHOSEN
        and h.has_centre == (h.kind == RATED and not has_labels)
        and all([0 <= count <= 2 * n_words for count in counts])
        and set(flags) <= {0, 1}
        and all([isfinite(number) for number in numbers])
    )


cdef bint _is_sound(const Rating* rating, Py_ssize_t n_columns) noexcept:
    cdef const Header* header = rating.header
    cdef Rows rows = rating.rows
    cdef Py_ssize_t k
    cdef bint is_sound = rows.starts[0] == 0 and rows.starts[rows.n] == header.n_entries
    for k in range(rows.n):
        is_sound &= rows.starts[k] <= rows.starts[k + 1]
    for k in range(header.n_entries):
        is_sound &= 0 <= rows.columns[k] < n_columns and fabs(rows.values[k]) <= LARGEST_FEATURE
    for k in range(header.length if header.kind == MARKED else 0):
        is_sound &= isnan(rating.marks[k]) or 0 <= rating.marks[k] <= 1
    for k in range(header.n_parts):
        is_sound &= isfinite(rating.share[k]) != 0
        is_sound &= not header.has_offsets or rating.offsets[k] < INFINITY
        is_sound &= not header.has_centre or isfinite(rating.centre[k]) != 0
    return is_sound


cdef bint _suits(const Rating* rating, Structure workspace) except -1:
    cdef Ints filled = Ints()
    cdef Output output = Output(filled.reserve(rating.output.length), rating.output.length)
    cdef Py_ssize_t t
    for t in range(output.length):
        output.data[t] = rating.output.data[t]
        if output.data[t] == -1 and rating.header.kind == CORRECTED:
            output.data[t] = 0
    return (
        workspace.n_parts == rating.header.n_parts
        and workspace.is_output(output)
        and (rating.header.kind != CHOSEN or workspace.is_output(rating.rival))
    )
