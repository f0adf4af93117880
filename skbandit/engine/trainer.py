"""Driving the loop: shuffled passes for ``fit``, and streams for ``partial_fit``."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from skbandit.engine._memo import Memo
from skbandit.engine.data import Data
from skbandit.engine.history import learning_curve
from skbandit.engine.labels import with_classes
from skbandit.engine.model import Model
from skbandit.engine.settings import Passes, Settings
from skbandit.engine.stopping import Stopper, split_rows
from skbandit.feedback import _fingerprints
from skbandit.feedback._judges import Judge
from skbandit.feedback.learned import find_learned
from skbandit.learning._loop import Loop, count_rounds
from skbandit.learning.rules.default.status import known_raters
from skbandit.structures import frames
from skbandit.structures._items import Items

Rows = NDArray[np.int64]

# The entry of `private` that has the fingerprints of the logged rows that were learned from.
_LEARNED = "learned_rows"


@dataclass(eq=False, repr=False)
class Trainer:
    """A model, and what learning must remember besides its state. It knows no parameters."""

    model: Model
    seed: int
    #: The rows of ``fit``, or 0 if the model has only seen a stream.
    n_fit_rows: int = 0
    #: Pairs of rounds played and the validation loss then.
    validations: list[tuple[int, float]] = field(default_factory=list)
    #: What the optimizer's tables mean; ``None`` before there is one.
    optimizer_kind: str | None = None
    #: The ``feedback_fn`` and ``preference_fn`` given to the last call that learned, if any.
    judges: tuple[Any, ...] = ()
    #: Numbers about the fit, by the names of the estimator's attributes.
    report: dict[str, Any] = field(default_factory=lambda: {"n_iter_": 0})
    #: What tells of users, and so is kept out of the model file that is handed on.
    private: dict[str, NDArray[Any]] = field(default_factory=dict)
    #: The raters' ids, by the hashes under which the state knows them. They are private too.
    rater_ids: dict[int, Any] = field(default_factory=dict)

    # These are rebuilt when they are needed, and so are neither copied nor pickled.
    memo: Memo | None = field(default=None, init=False)
    settings: Settings | None = field(default=None, init=False)
    loop: Loop = field(init=False)

    def copy(self) -> Self:
        """A twin that learning leaves alone; hold the lock meanwhile."""
        return self.on(self.model.copy())

    def on(self, model: Model) -> Self:
        """A trainer that goes on with another model."""
        return replace(
            self,
            model=model,
            validations=list(self.validations),
            report=dict(self.report),
            private={name: array.copy() for name, array in self.private.items()},
            rater_ids=dict(self.rater_ids),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        judges = self.judges
        try:
            pickle.dumps(judges)
        except Exception:
            judges = ()  # a lambda or a connection given to one call must not prevent pickling
        known = self.seed, self.n_fit_rows, self.validations, self.optimizer_kind
        return Trainer, (self.model, *known, judges, self.report, self.private, self.rater_ids)

    def with_classes(self, classes: list[Any]) -> Self:
        if set(classes) <= set(self.model.task.classes):
            return self
        return self.on(with_classes(self.model, classes))

    def history(self) -> dict[str, NDArray[Any]]:
        return learning_curve(self.model.state, self.validations)

    def configure(self, settings: Settings) -> None:
        """Build the loop that the settings describe, unless that is the present one."""
        if settings is self.settings:
            return
        if settings == self.settings:
            self.settings = settings
            return
        model, optimizer, rule = self.model, settings.optimizer.build(), settings.rule.build()
        kind = type(optimizer).__name__ + " averaged" * optimizer.average
        if self.optimizer_kind not in (None, kind):
            model.state = model.state.restarted_from(model.table())
        temperature, epoch_size, *_ = model.exploration = settings.exploration
        self.loop = Loop(
            model.task.structure(), rule, optimizer, self.seed, temperature, epoch_size
        )
        self.settings, self.optimizer_kind = settings, kind
        self.report["learning_rate_"] = optimizer.learning_rate

    def play(self, data: Data, judge: Judge, order: Rows | None = None) -> None:
        """One round, as configured, on each row in ``order``; by default on all.

        An order may repeat rows, so whoever gives one must ``remember`` them.
        """
        if judge.is_log and order is None:
            self.remember(data.batch.items, judge, data.weights)
        self.loop.run(self.model.state, data.batch.items, judge, order, data.weights)
        if judge.is_log and (ids := judge.rater_ids):  # type: ignore[attr-defined]
            self._name_raters(ids)

    def _name_raters(self, ids: dict[int, Any]) -> None:
        """Only those that the state remembers, give or take, so that their number is bounded."""
        n_before = len(self.rater_ids)
        self.rater_ids |= ids
        if len(self.rater_ids) == n_before:
            return
        known = known_raters(self.model.state)
        if len(self.rater_ids) > len(known):
            keys = known["key"].astype(np.int64).tolist()
            self.rater_ids = {key: self.rater_ids[key] for key in keys if key in self.rater_ids}

    def remember(self, items: Items, log: Judge, weights: NDArray[np.float64] | None) -> None:
        """Note the rated rows of positive weight as learned from."""
        ring = self.private[_LEARNED] if _LEARNED in self.private else np.zeros(1, np.int64)
        self.private[_LEARNED] = _fingerprints.append(ring, items, log, self._label_codes, weights)

    @property
    def has_learned_from_logs(self) -> bool:
        return _LEARNED in self.private

    def find_learned(
        self, items: Items, log: Judge, log_probs: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """Which rows of a log were learned from, if it ``has_learned_from_logs``."""
        prints = _fingerprints.fingerprints(items, log, self._label_codes)
        return find_learned(prints, log_probs, self.private[_LEARNED])

    @cached_property
    def _label_codes(self) -> Rows | None:
        """Numbers for the labels that stay as they are when classes come and go."""
        task = self.model.task
        if not (task.has_labels and task.labels_compete):
            return None
        return np.array([crc32(ascii(label).encode()) for label in task.classes], dtype=np.int64)

    def hold_out(
        self, data: Data, rows: Rows, fraction: float, shuffler: np.random.Generator
    ) -> tuple[Rows, Data]:
        """The rows to learn from, and a dev set of the others."""
        kept, held = split_rows(rows, fraction, shuffler)
        model, X, y = self.model, data.raw, data.target.values
        if not (isinstance(X, list) or frames.is_frame(X) or frames.is_series(X)):
            X = model.task.check_input(X, model.columns, False)
        dev = model.read(frames.take_rows(X, held), [y[row] for row in held] if y else None)
        dev.weights = None if data.weights is None else data.weights[held]
        return kept, dev

    def make_passes(
        self,
        data: Data,
        judge: Judge,
        rows: Rows,
        passes: Passes,
        shuffler: np.random.Generator,
        validate: Callable[[], float] | None,
    ) -> None:
        model, total = self.model, passes.n_rounds(len(rows))
        interval = passes.validation_interval or len(rows)
        stretch = max(1, total // 200) if passes.verbose else len(rows)
        stopper, played = Stopper(passes.patience), 0
        was_played = np.zeros(len(data.batch))

        def should_stop() -> bool:
            if validate is None:
                return False
            loss = validate()
            self.validations.append((count_rounds(model.state), loss))
            return passes.early_stopping and stopper.record(model.state, loss)

        bar = tqdm(total=total, unit=" rounds", unit_scale=True, disable=not passes.verbose)
        try:
            should_stop()  # the starting weights may be the best
            for order in _stretches(rows, shuffler, total, stretch, interval):
                self.report["n_iter_"] = played // len(rows) + 1
                was_played[order] = 1
                self.play(data, judge, order)
                played += len(order)
                if passes.verbose:
                    bar.set_postfix(loss=f"{self.history()['loss'][-1]:.3f}", refresh=False)
                    bar.update(len(order))
                if (played % interval == 0 or played == total) and should_stop():
                    break
            model.state = stopper.best_state(model.state)
        finally:
            bar.close()
            if judge.is_log:
                self.remember(data.batch.items, judge, was_played)
            self.memo = self.settings = None  # a rule for one log holds on to it
            del self.loop


def _stretches(
    rows: Rows, shuffler: np.random.Generator, total: int, longest: int, interval: int
) -> Iterator[Rows]:
    """Shuffled passes over the rows, cut so that every multiple of ``interval`` ends a piece."""
    played, left = 0, rows[:0]
    while played < total:
        left = left if len(left) else shuffler.permutation(rows)
        size = min(longest, len(left), total - played, interval - played % interval)
        yield left[:size]
        played, left = played + size, left[size:]
