"""Driving the loop: shuffled passes for ``fit``, and streams for ``partial_fit``."""

import copy
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing
from tqdm.auto import tqdm

from skbandit.base.history import learning_curve
from skbandit.base.model import Data, StructuredModel, defaults_of
from skbandit.base.stopping import Stopper, split_rows
from skbandit.base.validation import draw_seed
from skbandit.feedback._judges import Judge
from skbandit.learning._loop import Loop, count_rounds, inverse_temperature
from skbandit.learning._optimizer import Optimizer
from skbandit.learning._rule import Rule
from skbandit.learning.state import State
from skbandit.structures._items import Items

# The models that are learning right now. Two calls at once would move each other's arrays.
_BUSY: dict[int, int] = {}
_SETTING_UP = threading.RLock()

#: What ``partial_fit`` runs: a loop, and its items, judge and weights.
Rounds = tuple[Loop, Items, Judge, NDArray[np.float64] | None]


class Lesson(NamedTuple):
    """Who answers the questions of one call, and what decides the rule that learns from them."""

    judge: Judge
    rule_key: Hashable = None


class _Engine(NamedTuple):
    """The compiled objects for one setting of the parameters; rebuilt after pickling."""

    state: State
    optimizer: Optimizer
    loops: dict[Hashable, Loop]


class OnlineModel(StructuredModel):
    """An estimator that learns one round at a time.

    A subclass says who judges (``_make_lesson``), which rule learns from that (``_make_rule``)
    and how it steps (``_make_optimizer``).
    """

    max_iter: int
    max_rounds: int | None = None
    temperature: float | None = None
    epoch_size: int | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    validation_interval: int | None = None
    n_iter_no_change: int | None = None
    random_state: Any = None
    verbose: int = 0

    _seed: int
    #: The rows of ``fit``, or 0 if the model has only seen a stream.
    _n_fit_rows: int
    #: Pairs of rounds played and the validation loss then.
    _validations: list[tuple[int, float]]
    #: What the optimizer's tables mean; ``None`` before its first step.
    _optimizer_kind: str | None
    _engine: _Engine | None = None

    def _make_lesson(self, data: Data, *, passes: bool, passed: Any = None) -> Lesson | None:
        """``passes`` tells ``fit``, which may show a row many times, from ``partial_fit``.

        ``passed`` holds the judges that the call itself was given. A result of ``None`` means
        that ``fit`` is only to set the model up.
        """
        raise NotImplementedError

    def _make_rule(self, rule_key: Any) -> Rule:
        raise NotImplementedError

    def _make_optimizer(self) -> Optimizer:
        raise NotImplementedError

    def _make_validator(self, data: Data, passed: Any = None) -> Callable[[], float]:
        """A function that gives the model's present loss on held-out data."""
        raise NotImplementedError

    def _fits_in_batch(self) -> bool:
        """Whether ``fit`` uses a batch solver, and only ``partial_fit`` the loop."""
        return False

    def _n_passes(self) -> int:
        return self.max_iter

    def _n_rounds_to_play(self, n_rows: int) -> int:
        return self._n_passes() * n_rows if self.max_rounds is None else self.max_rounds

    def __setattr__(self, name: str, value: Any) -> None:
        # Noticing a change here spares every call of partial_fit a look at all the parameters.
        if name in defaults_of(type(self)) and self._engine is not None:
            self._engine = None
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_engine"}

    def _set_up(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Data:
        data = super()._set_up(X, y, sample_weight, classes)
        self._seed, self._n_fit_rows = draw_seed(self.random_state), 0
        self._validations, self._optimizer_kind, self._engine = [], None, None
        self.n_iter_ = 0
        return data

    def _set_up_for(self, X: Any) -> None:
        """Set the model up from inputs alone, unless another thread just has."""
        with _SETTING_UP:
            if "_state" not in vars(self):
                twin = copy.copy(self)
                twin._set_up(X, None)
                self.__dict__ = twin.__dict__

    # ---- Playing rounds

    def _claim(self) -> None:
        thread = threading.get_ident()
        if id(self) in _BUSY or _BUSY.setdefault(id(self), thread) != thread:
            raise RuntimeError(
                f"This {type(self).__name__} is already learning, in another thread or in the "
                "call that asked for this feedback."
            )

    def _release(self) -> None:
        del _BUSY[id(self)]

    @contextmanager
    def _held_still(self) -> Iterator[None]:
        """Keep other threads from learning. A judge sees the state between two rounds anyway."""
        if _BUSY.get(id(self)) == threading.get_ident():
            yield
            return
        self._claim()
        try:
            yield
        finally:
            self._release()

    def _loop(self, rule_key: Hashable) -> Loop:
        engine = self._engine
        if engine is None or engine.state is not self._state:
            engine = self._engine = self._make_engine()
        loop = engine.loops.get(rule_key)
        if loop is None:
            loop = engine.loops[rule_key] = Loop(
                self._task.structure(),
                self._make_rule(rule_key),
                engine.optimizer,
                self._seed,
                *self._annealing(),
            )
        return loop

    def _make_engine(self) -> _Engine:
        self._check_parameters()
        self._check_layout()
        optimizer = self._make_optimizer()
        kind = type(optimizer).__name__ + " averaged" * optimizer.average
        if self._optimizer_kind not in (None, kind):
            self._restart_from(self._table())
        self._optimizer_kind = kind
        return _Engine(self._state, optimizer, {})

    def _check_layout(self) -> None:
        """Refuse changes, by ``set_params`` in mid-stream, that only a new ``fit`` can follow."""
        fitted: Any = vars(self._task) | {"n_features": self._task.encoder.n_hashed}
        now: Any = vars(self)
        for name in ("n_features", "order", "pair_features", "constraints"):
            if name in fitted and not np.array_equal(now.get(name), fitted[name]):
                raise ValueError(f"{name} has changed since the model was set up; call fit again.")
        if "classes" in fitted:
            self._check_classes(now.get("classes"))

    def _restart_from(self, table: NDArray[np.float64]) -> None:
        """Go on from other weights with a fresh optimizer; the rounds keep their count."""
        kept = {k: v for k, v in self._state.vectors.items() if k not in ("clock", "adagrad")}
        self._state = State(len(table), {"weights": table}, kept)

    def _annealing(self) -> tuple[float, int]:
        if self.temperature is None:
            return 1.0, 0
        return self.temperature, self.epoch_size or self._n_fit_rows

    def _scale(self) -> float:
        if self.temperature is None:
            return 1.0
        return inverse_temperature(*self._annealing(), count_rounds(self._state))

    def _play(self, data: Data, lesson: Lesson, order: NDArray[np.int64] | None = None) -> None:
        loop = self._loop(lesson.rule_key)
        loop.run(self._state, data.batch.items, lesson.judge, order, data.weights)

    def _partial_fit(
        self, X: Any, y: Any, classes: Any, sample_weight: Any, passed: Any = None
    ) -> None:
        self._claim()
        try:
            if "_state" in self.__dict__:
                try:
                    rounds = self._next_rounds(X, y, classes, sample_weight, passed)
                    self._grow()
                except BaseException:
                    self._task.encoder.forget_beyond(self._n_known)
                    raise
            else:
                with self._all_or_nothing():
                    rounds = self._rounds_on(self._set_up(X, y, sample_weight, classes), passed)
                    self._warn_of_ignored("partial_fit", "early_stopping")
            loop, items, judge, weights = rounds
            loop.run(self._state, items, judge, None, weights)
        finally:
            self._release()

    def _next_rounds(self, X: Any, y: Any, classes: Any, sample_weight: Any, passed: Any) -> Rounds:
        self._check_classes(classes)
        return self._rounds_on(self._take(X, y, sample_weight, grow=True), passed)

    def _rounds_on(self, data: Data, passed: Any) -> Rounds:
        lesson: Any = self._make_lesson(data, passes=False, passed=passed)
        return self._loop(lesson.rule_key), data.batch.items, lesson.judge, data.weights

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, X_dev: Any, y_dev: Any, passed: Any = None
    ) -> None:
        self._claim()
        try:
            with self._all_or_nothing():
                data = self._set_up(X, y, sample_weight)
                shuffler = np.random.default_rng(self._seed)
                rows = np.arange(len(data.batch), dtype=np.int64)
                if data.weights is not None:
                    rows = rows[data.weights > 0]  # no question is spent on a row that cannot count
                    if not len(rows):
                        raise ValueError("All sample weights are zero, so nothing can be learned.")
                lesson = self._make_lesson(data, passes=True, passed=passed)
                if lesson is None:
                    return
                rows, dev = self._hold_out(data, rows, X_dev, y_dev, shuffler)
                validate = None if dev is None else self._make_validator(dev, passed)
                self._n_fit_rows = len(rows)
                self._loop(lesson.rule_key)
                self._task.warn_about(data.batch, lesson.judge)
            self._make_passes(data, lesson, rows, shuffler, validate)
        finally:
            self._release()

    def _hold_out(
        self, data: Data, rows: NDArray[np.int64], X_dev: Any, y_dev: Any, shuffler: Any
    ) -> tuple[NDArray[np.int64], Data | None]:
        if X_dev is not None:
            self._warn_of_ignored("fit with X_dev", "validation_fraction")
            return rows, self._take(X_dev, y_dev)
        if y_dev is not None:
            raise ValueError("y_dev is given without X_dev.")
        if not self.early_stopping:
            unused = "validation_fraction", "validation_interval"
            self._warn_of_ignored("fit without early_stopping or X_dev", *unused)
            return rows, None
        kept, held = split_rows(rows, self.validation_fraction, shuffler)
        X = data.raw if isinstance(data.raw, list) or hasattr(data.raw, "iloc") else None
        X = _safe_indexing(self._task.check_input(self, data.raw, False) if X is None else X, held)
        dev = self._take(
            X, [data.target.values[row] for row in held] if data.target.values else None
        )
        return kept, dev._replace(weights=None if data.weights is None else data.weights[held])

    def _make_passes(
        self,
        data: Data,
        lesson: Lesson,
        rows: NDArray[np.int64],
        shuffler: np.random.Generator,
        validate: Callable[[], float] | None,
    ) -> None:
        total = self._n_rounds_to_play(len(rows))
        interval = self.validation_interval or len(rows)
        stretch = max(1, total // 200) if self.verbose else len(rows)
        stopper, played = Stopper(self.n_iter_no_change), 0

        def should_stop() -> bool:
            if validate is None:
                return False
            loss = validate()
            self._validations.append((self.n_rounds_, loss))
            return self.early_stopping and stopper.record(self._state, loss)

        should_stop()  # the starting weights may be the best
        with tqdm(total=total, unit=" rounds", unit_scale=True, disable=not self.verbose) as bar:
            for order in _stretches(rows, shuffler, total, stretch, interval):
                self.n_iter_ = played // len(rows) + 1
                self._play(data, lesson, order)
                played += len(order)
                if self.verbose:
                    bar.set_postfix(loss=f"{self.history_['loss'][-1]:.3f}", refresh=False)
                    bar.update(len(order))
                if (played % interval == 0 or played == total) and should_stop():
                    break
        self._state = stopper.best_state(self._state)

    # ---- What has happened so far

    @property
    def n_rounds_(self) -> int:
        self._check_fitted()
        return count_rounds(self._state)

    @property
    def history_(self) -> dict[str, NDArray[Any]]:
        self._check_fitted()
        return learning_curve(self._state, self._validations)


def _stretches(
    rows: NDArray[np.int64], shuffler: np.random.Generator, total: int, longest: int, interval: int
) -> Iterator[NDArray[np.int64]]:
    """Shuffled passes over the rows, cut so that every multiple of ``interval`` ends a piece."""
    played, left = 0, rows[:0]
    while played < total:
        left = left if len(left) else shuffler.permutation(rows)
        size = min(longest, len(left), total - played, interval - played % interval)
        yield left[:size]
        played, left = played + size, left[size:]
