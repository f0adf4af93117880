"""A short way from a classifier's usual log to its judge, for loops that serve a row at a time."""

from libc.stdint cimport int32_t

from skbandit.structures._items cimport Output, Sequences

import numpy as np

from skbandit.feedback._judges import Log
from skbandit.feedback.records import LoggedDecision

cdef object ndarray = np.ndarray, Decision = LoggedDecision, Replay = Log


def replay_plain(records, dict numbers):
    """The judge for records of just a known class, a loss and a probability.

    Anything else gives ``None``, and is left to ``replay_decisions`` to read or to refuse.
    """
    if type(records) is ndarray:
        records = records.tolist()
    if type(records) is not list or not records:
        return None
    cdef Sequences outputs = Sequences.__new__(Sequences)
    cdef list losses = [], log_probs = []
    cdef int32_t number
    for record in <list>records:
        if type(record) is not Decision:
            return None
        loss = record.loss
        is_plain = record.correction is None and record.allowed is None and record.weight == 1
        if not is_plain or isinstance(loss, tuple):
            return None
        try:
            number = numbers[record.output]
        except (KeyError, TypeError):
            return None
        outputs.append(Output(&number, 1))
        losses.append(loss)
        log_probs.append(record.log_prob)
    return Replay(outputs, losses, log_probs, {}, None)
