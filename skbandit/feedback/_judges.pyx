"""Who answers a learner's question: a compiled loss, a Python callable or a log.

A rule holds a ``Judge`` and nothing else of ``y``.
"""

from libc.math cimport NAN, isnan, log2

from skbandit._native.buffers cimport as_array, doubles, longs
from skbandit.feedback._measures cimport MAX_COUNTS
from skbandit.structures._items cimport as_list

import numpy as np

from skbandit.feedback.rater_ids import hash_raters
from skbandit.feedback.records import answered_mean, check_loss, check_preference


cdef class Judge:
    cdef int rate(self, Py_ssize_t i, Output output, Answer* answer) except -1 nogil:
        raise NotImplementedError

    cdef double compare(self, Py_ssize_t i, Output a, Output b) except? -2 nogil:
        """By how much a is better than b, in [−1, 1]; NaN for no answer."""
        cdef Answer first, second
        self.rate(i, a, &first)
        self.rate(i, b, &second)
        return second.loss - first.loss

    cdef Output recall(self, Py_ssize_t i, int side) noexcept nogil:
        """The output that a log showed; side 1 is the second of a pair."""
        return Output(NULL, 0)

    cdef double log_prob(self, Py_ssize_t i) noexcept nogil:
        """The log-probability with which a log showed its output; NaN where unknown."""
        return NAN

    cdef bint correction(self, Py_ssize_t i, Output* partial) noexcept nogil:
        """Whether a person supplied the right answer; −1 marks what they left open."""
        return False

    cdef uint64_t rater(self, Py_ssize_t i) noexcept nogil:
        """The hash of who answered, from 1 to 2**52; 0 where that is unknown."""
        return 0

    @property
    def raters(self):
        """``rater`` for each item."""
        return np.array([self.rater(i) for i in range(self.n_items)], dtype=np.int64)

    def losses(self, Sequences outputs not None):
        """The loss of one output for each item; NaN where there is no answer."""
        result = np.empty(outputs.n)
        cdef double* out = doubles(result, self.n_items)
        cdef Answer answer
        cdef Py_ssize_t i
        for i in range(self.n_items):
            self.rate(i, outputs.at(i), &answer)
            out[i] = answer.loss
        return result

    def advantages(self, Sequences a not None, Sequences b not None):
        """``compare`` on a pair of outputs for each item."""
        if not a.n == b.n == self.n_items:
            raise ValueError("Each item needs one pair.")
        return np.array([self.compare(i, a.at(i), b.at(i)) for i in range(self.n_items)])

    def corpus_loss(self, Sequences outputs not None, weights=None):
        """The loss of all outputs together: by default their mean, NaN without any answer."""
        return answered_mean(self.losses(outputs), weights)


cdef class References(Judge):
    """A measure against hidden answers. Item i has the sequences ``bounds[i]:bounds[i + 1]``."""

    def __init__(self, Measure measure not None, Sequences sequences not None, bounds=None):
        self.measure, self.sequences, self.gathered = measure, sequences, Buffer()
        self.bounds = np.arange(sequences.n + 1, dtype=np.int64) if bounds is None else bounds
        self._bounds, self.n_items = longs(self.bounds, 1), len(self.bounds) - 1

    cdef int count(self, Py_ssize_t i, Output output, double* counts) except -1 nogil:
        cdef Py_ssize_t r, n = self._bounds[i + 1] - self._bounds[i]
        cdef Output* references = <Output*>self.gathered.reserve_bytes(n * sizeof(Output))
        for r in range(n):
            references[r] = self.sequences.at(self._bounds[i] + r)
        return self.measure.count(references, n, output, counts)

    cdef int rate(self, Py_ssize_t i, Output output, Answer* answer) except -1 nogil:
        cdef double counts[MAX_COUNTS]
        self.count(i, output, counts)
        answer[0] = Answer(self.measure.loss(counts), NULL)
        return 0

    def counts(self, Sequences outputs not None, items=None):
        """The measure's counts for each output; ``items`` says whose it is, by default in order."""
        items = np.arange(outputs.n) if items is None else items
        items = np.ascontiguousarray(items, dtype=np.int64)
        if len(items) and not 0 <= items.min() <= items.max() < self.n_items:
            raise IndexError("There are outputs without a reference.")
        result = np.empty((outputs.n, self.measure.n_counts))
        cdef const int64_t* owners = longs(items, outputs.n)
        cdef double* out = doubles(result, 0)
        cdef Py_ssize_t k
        with nogil:
            for k in range(outputs.n):
                self.count(owners[k], outputs.at(k), out + k * self.measure.n_counts)
        return result

    def corpus_loss(self, Sequences outputs not None, weights=None):
        return _corpus_loss(self.measure, self.counts(outputs), weights)


cdef class Table(Judge):
    """A loss for every candidate. Item i has the entries ``bounds[i]:bounds[i + 1]``."""

    def __init__(self, table, bounds):
        self.table, self.bounds, self.n_items = table, bounds, len(bounds) - 1
        self._bounds = longs(bounds, 1)
        self._table = doubles(table, self._bounds[self.n_items])

    cdef int rate(self, Py_ssize_t i, Output output, Answer* answer) except -1 nogil:
        answer[0] = Answer(self._table[self._bounds[i] + output.data[0]], NULL)
        return 0


cdef class Ndcg(Table):
    """1 − NDCG, from each candidate's gain over its list's ideal DCG; NaN where that is 0."""

    cdef int rate(self, Py_ssize_t i, Output output, Answer* answer) except -1 nogil:
        cdef double loss = 1
        cdef Py_ssize_t t
        for t in range(output.length):
            loss -= self._table[self._bounds[i] + output.data[t]] / log2(t + 2.0)
        answer[0] = Answer(NAN if isnan(loss) else max(0.0, loss), NULL)
        return 0


cdef class CountedTable(Table):
    """A table made from a measure's counts, which also give the corpus-level loss."""

    cdef readonly Measure measure
    cdef readonly object counts

    def __init__(self, Measure measure not None, counts, bounds):
        Table.__init__(self, measure.losses(counts), bounds)
        self.measure, self.counts = measure, counts

    def corpus_loss(self, Sequences outputs not None, weights=None):
        rows = self.bounds[:self.n_items] + outputs.flat()
        return _corpus_loss(self.measure, self.counts[rows], weights)


cdef double _corpus_loss(Measure measure, counts, weights) except? -1:
    return measure.corpus_loss(counts.sum(axis=0) if weights is None else weights @ counts)


cdef class Callback(Judge):
    """Calls ``function(contexts[i], decode(i, output))``, and checks what comes back.

    For a classifier, ``decode`` may be the list of classes, which spares a call each round.
    ``elements`` is as ``Task.elements``.
    """

    cdef object function, contexts, decode
    cdef str elements
    cdef Doubles token_losses

    def __init__(self, function, contexts, decode, str elements=None):
        self.function, self.contexts, self.decode = function, contexts, decode
        self.elements, self.token_losses = elements, Doubles()
        self.n_items, self.calls_python = len(contexts), True

    cdef int rate(self, Py_ssize_t i, Output output, Answer* answer) except -1 nogil:
        with gil:
            self.ask(i, output, answer)
        return 0

    cdef object shown(self, Py_ssize_t i, Output output):
        if type(self.decode) is list:
            return self.decode[output.data[0]]
        return self.decode(i, as_list(output))

    cdef int ask(self, Py_ssize_t i, Output output, Answer* answer) except -1:
        given = self.function(self.contexts[i], self.shown(i, output))
        answer[0] = Answer(NAN, NULL)
        if type(given) is float and 0 <= <double>given <= 1:
            answer.loss = given
        elif given is not None:
            try:
                self.read(given, output.length, answer)
            except (TypeError, ValueError) as error:
                raise type(error)(f"feedback_fn, for row {i}: {error}.") from None
        return 0

    cdef int read(self, given, Py_ssize_t length, Answer* answer) except -1:
        if not (self.elements and (isinstance(given, (list, tuple)) or np.ndim(given))):
            answer.loss = check_loss(given)
            return 0
        if len(given) != length:
            raise ValueError(f"it gave {len(given)} losses for {length} {self.elements}")
        cdef double* losses = self.token_losses.reserve(length)
        cdef Py_ssize_t t
        for t, loss in zip(range(length), given):
            losses[t] = NAN if loss is None else check_loss(loss)
        answer[0] = _marked(losses, length)
        return 0


cdef class PreferenceCallback(Callback):
    """Calls ``function(contexts[i], a, b)`` for a choice between two outputs."""

    cdef double compare(self, Py_ssize_t i, Output a, Output b) except? -2 nogil:
        with gil:
            given = self.function(self.contexts[i], self.shown(i, a), self.shown(i, b))
            try:
                return NAN if given is None else 2 * check_preference(given) - 1
            except (TypeError, ValueError) as error:
                raise type(error)(f"preference_fn, for row {i}: {error}.") from None


cdef Answer _marked(const double* losses, Py_ssize_t length) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t t, n_marked = 0
    for t in range(length):
        if not isnan(losses[t]):
            total += losses[t]
            n_marked += 1
    return Answer(total / n_marked, losses) if n_marked else Answer(NAN, NULL)


cdef Doubles _numbers(values, Py_ssize_t n):
    cdef Doubles numbers = Doubles.__new__(Doubles)
    cdef Py_ssize_t i
    if len(values) != n:
        raise ValueError(f"The log has {n} outputs but {len(values)} numbers.")
    numbers.reserve(n)
    for i in range(n):
        value = values[i]
        numbers.data[i] = NAN if value is None else value
    return numbers


cdef class _Replay(Judge):
    """Answers given earlier. ``raters`` has an id or None for each item, if any has an id."""

    cdef readonly dict rater_ids
    cdef object hashes
    cdef const int64_t* _hashes

    cdef int start(self, Py_ssize_t n_items, list raters) except -1:
        self.n_items, self.is_log, self.rater_ids = n_items, True, {}
        if raters is not None:
            self.hashes, self.rater_ids = hash_raters(raters)
            self._hashes = longs(self.hashes, n_items)
        return 0

    cdef uint64_t rater(self, Py_ssize_t i) noexcept nogil:
        return self._hashes[i] if self._hashes else 0


cdef class Log(_Replay):
    """Decisions made earlier, with their losses and log-probabilities, None where missing.

    ``token_losses`` maps rows to arrays. A row's correction is empty where there is none.
    """

    cdef readonly Sequences outputs, corrections
    cdef Doubles _loss, _log_probs
    cdef dict token_losses
    cdef Buffer marks

    def __init__(
        self,
        Sequences outputs not None,
        loss,
        log_probs,
        dict token_losses,
        Sequences corrections,
        list raters=None,
    ):
        self.outputs, self.corrections, self.token_losses = outputs, corrections, token_losses
        self.start(outputs.n, raters)
        self._loss, self._log_probs = _numbers(loss, outputs.n), _numbers(log_probs, outputs.n)
        if not token_losses:
            return
        self.marks = Buffer()
        cdef double** marks = <double**>self.marks.reserve_bytes(outputs.n * sizeof(double*))
        cdef Py_ssize_t i
        for i in range(outputs.n):
            marks[i] = NULL
            if i in token_losses:
                marks[i] = doubles(token_losses[i], outputs.at(i).length)
                self._loss.data[i] = _marked(marks[i], outputs.at(i).length).loss

    @property
    def loss(self):
        return as_array(self._loss.data, self.n_items, np.float64)

    @property
    def log_probs(self):
        return as_array(self._log_probs.data, self.n_items, np.float64)

    cdef int rate(self, Py_ssize_t i, Output output, Answer* answer) except -1 nogil:
        answer[0] = Answer(self._loss.data[i], NULL)
        if self.marks is not None:
            answer.token_losses = (<double**>self.marks.memory)[i]
        return 0

    cdef Output recall(self, Py_ssize_t i, int side) noexcept nogil:
        return self.outputs.at(i)

    cdef double log_prob(self, Py_ssize_t i) noexcept nogil:
        return self._log_probs.data[i]

    cdef bint correction(self, Py_ssize_t i, Output* partial) noexcept nogil:
        if self.corrections is None:
            return False
        partial[0] = self.corrections.at(i)
        return partial.length > 0


cdef class PairLog(_Replay):
    """Choices made earlier: 1 for the first output, 0 for the second, NaN for no answer."""

    cdef readonly Sequences first, second
    cdef readonly object preferences
    cdef const double* _preferences

    def __init__(
        self, Sequences first not None, Sequences second not None, preferences, list raters=None
    ):
        self.first, self.second, self.preferences = first, second, preferences
        self.start(min(first.n, second.n), raters)
        self._preferences = doubles(preferences, self.n_items)

    cdef double compare(self, Py_ssize_t i, Output a, Output b) except? -2 nogil:
        return 2 * self._preferences[i] - 1

    cdef Output recall(self, Py_ssize_t i, int side) noexcept nogil:
        return self.second.at(i) if side else self.first.at(i)
