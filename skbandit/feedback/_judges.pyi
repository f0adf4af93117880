from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._measures import Measure
from skbandit.structures._items import Sequences

_Doubles = NDArray[np.float64]

class Judge:
    n_items: int
    calls_python: bool
    is_log: bool
    raters: NDArray[np.int64]
    def losses(self, outputs: Sequences) -> _Doubles: ...
    def advantages(self, a: Sequences, b: Sequences) -> _Doubles: ...
    def corpus_loss(self, outputs: Sequences, weights: _Doubles | None = None) -> float: ...

class References(Judge):
    measure: Measure
    def __init__(
        self, measure: Measure, sequences: Sequences, bounds: NDArray[np.int64] | None = None
    ) -> None: ...
    def counts(self, outputs: Sequences, items: Any = None) -> _Doubles: ...

class Table(Judge):
    table: _Doubles
    bounds: NDArray[np.int64]
    def __init__(self, table: _Doubles, bounds: NDArray[np.int64]) -> None: ...

class Ndcg(Table): ...

class CountedTable(Table):
    measure: Measure
    counts: _Doubles
    def __init__(self, measure: Measure, counts: _Doubles, bounds: NDArray[np.int64]) -> None: ...

class Callback(Judge):
    def __init__(
        self,
        function: Callable[..., Any],
        contexts: Any,
        decode: Callable[[int, list[int]], Any] | list[Any],
        elements: str | None = None,
    ) -> None: ...

class PreferenceCallback(Callback): ...

class _Replay(Judge):
    rater_ids: dict[int, str | int]

class Log(_Replay):
    outputs: Sequences
    corrections: Sequences | None
    loss: _Doubles
    log_probs: _Doubles
    def __init__(
        self,
        outputs: Sequences,
        loss: Any,
        log_probs: Any,
        token_losses: dict[int, _Doubles],
        corrections: Sequences | None,
        raters: list[Any] | None = None,
    ) -> None: ...

class PairLog(_Replay):
    first: Sequences
    second: Sequences
    preferences: _Doubles
    def __init__(
        self,
        first: Sequences,
        second: Sequences,
        preferences: _Doubles,
        raters: list[Any] | None = None,
    ) -> None: ...
