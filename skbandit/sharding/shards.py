"""One shard of the data, and an epoch on it.

A shard does not change while it trains: all that is learned travels in a ``State``. So an epoch
may run on any worker, and again if that worker dies.
"""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import wrap_non_picklable_objects
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skbandit.base.model import Data
from skbandit.base.online import Lesson, OnlineModel
from skbandit.base.validation import Given
from skbandit.base.weights import read_init
from skbandit.feedback.records import LoggedDecision
from skbandit.learning.state import State
from skbandit.structures._items import Items
from skbandit.tasks.base import Batch, LabelledTask, Task


class Part(NamedTuple):
    """The arguments of ``fit`` for one shard."""

    X: Any
    y: Any = None
    sample_weight: Any = None

    def listed(self) -> "Part":
        """With generators turned into lists, which can be read twice."""
        return Part(*(list(given) if isinstance(given, Iterator) else given for given in self))


class File(NamedTuple):
    """A part that a worker reads for itself."""

    read: Callable[[Any], Any]
    path: Any

    def load(self) -> Part:
        content = self.read(self.path)
        if not (isinstance(content, tuple) and len(content) in (2, 3)):
            raise TypeError(
                f"read must return (X, y) or (X, y, sample_weight), got a {type(content).__name__}."
            )
        return Part(*content).listed()

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"In the shard {self.path}")
            raise


class Survey(NamedTuple):
    """What the trainer must know of a shard."""

    #: A model that is set up for the shard's features, and has not learned yet.
    model: Any
    n_rows: int
    is_online: bool


def set_up(estimator: Any, part: Part) -> Any:
    """A clone that has checked a part and has its features and labels, but has learned nothing."""
    model, parameters = clone(estimator), estimator.get_params(deep=False)
    idle = {"max_iter": 0, "max_rounds": 0, "verbose": 0, "early_stopping": False}
    idle = {name: value for name, value in idle.items() if name in parameters}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "validation_.* is ignored")
        model.set_params(**idle).fit(*part)
    for name in ("objective_", "dual_gap_"):  # they would describe the starting weights
        model.__dict__.pop(name, None)
    return model.set_params(**{name: parameters[name] for name in idle})


def examine(estimator: Any, part: Part) -> Task:
    """The task for a part, with its labels; the features are not looked at."""
    return clone(estimator)._examine(*part, None, read_init(estimator.init))[0]


def labels_of(estimator: Any, file: File) -> list[Any]:
    with file.named_in_errors():
        task = examine(estimator, file.load())
    return task.classes if isinstance(task, LabelledTask) else []


def read_shard(estimator: Any, file: File) -> "Shard":
    with file.named_in_errors():
        return make_shard(estimator, file.load())


def learns_online(estimator: Any) -> bool:
    return isinstance(estimator, OnlineModel) and not estimator._fits_in_batch()


def make_shard(estimator: Any, part: Part) -> "Shard":
    is_log = part.y is not None and isinstance(next(iter(part.y), None), LoggedDecision)
    if is_log or not learns_online(estimator):
        model = set_up(estimator, part)
        return SolvedShard(model, part, len(model._encode(part.X)))
    model = clone(estimator)
    data = model._set_up(*part)
    if data.target.given is not Given.NOTHING:
        data = data._replace(raw=None)  # only a judge without y is shown the input
    if isinstance(model._task, LabelledTask):
        data = data._replace(batch=Batch(data.batch.items, None))
    rows = np.arange(len(data.batch), dtype=np.int64)
    rows = rows if data.weights is None else rows[data.weights > 0]
    model._n_fit_rows = len(rows)
    lesson = model._make_lesson(data, passes=True)
    if lesson is not None:
        model._loop(lesson.rule_key)  # refuses or warns of settings now, not on some worker later
    return OnlineShard(model, data, rows, lesson)


@dataclass
class SolvedShard:
    """For a batch solver, or a log: an epoch is a whole ``fit``, from the mixed weights."""

    model: Any
    part: Part
    n_rows: int

    def survey(self) -> Survey:
        return Survey(self.model, self.n_rows, False)

    def train(self, state: State, start: int, stop: int) -> State:
        solver = clone(self.model)
        if start > 0:
            solver.set_params(init=_with_state(self.model, state)._weights())
        return State(state.n_rows, {"weights": solver.fit(*self.part)._table()})

    def __reduce__(self) -> tuple[Any, ...]:
        return SolvedShard, (_by_value(self.model), _by_value(self.part), self.n_rows)


@dataclass
class OnlineShard:
    """For an online learner: an epoch is a stretch of its shuffled passes."""

    model: Any
    data: Data
    rows: NDArray[np.int64]
    #: Compiled judges cannot be pickled, so each worker makes its own, once.
    lesson: Lesson | None = None

    def survey(self) -> Survey:
        return Survey(self.model, len(self.rows), True)

    def train(self, state: State, start: int, stop: int) -> State:
        """Play the shard's rounds from ``start`` to ``stop``."""
        if self.lesson is None:
            # Making a lesson may adapt the state to the weights, which only the first one should.
            scratch = _with_state(self.model, self.model._state)
            self.lesson = scratch._make_lesson(self.data, passes=True)
        model, n = _with_state(self.model, state), len(self.rows)
        while start < stop:
            shuffled = np.random.default_rng([model._seed, start // n]).permutation(self.rows)
            order = shuffled[start % n :][: stop - start]
            model._play(self.data, self.lesson, order)
            start += len(order)
        return model._state

    def __sizeof__(self) -> int:
        # Dask sends a task to where its largest input already is.
        return self.data.batch.items.columns.nbytes + self.data.batch.items.values.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        # The encoded features stay in sight of joblib, which maps them into memory.
        items = self.data.batch.items
        rest = _by_value((self.model, self.data.batch.inputs, self.data[1:]))
        return _rebuilt, (items, rest, self.rows)


Shard = OnlineShard | SolvedShard


def _with_state(model: Any, state: State) -> Any:
    twin = copy.copy(model)
    twin._state = copy.copy(state)
    return twin


def _rebuilt(items: Items, rest: tuple[Any, ...], rows: NDArray[np.int64]) -> OnlineShard:
    model, inputs, supervision = rest
    return OnlineShard(model, Data(Batch(items, inputs), *supervision), rows)


def _by_value(content: Any) -> Any:
    """Pickles as the content itself, even if that holds a lambda."""
    return wrap_non_picklable_objects(content, keep_wrapper=False)
