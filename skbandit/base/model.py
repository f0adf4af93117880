"""A linear model over a structure: how it is set up, grown and asked."""

import copy
import inspect
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from skbandit.base.classes import check_classes_among, find_classes
from skbandit.base.crew import Crew
from skbandit.base.validation import (
    BOOLEAN,
    Target,
    check_parameters,
    check_target,
    check_value,
    check_weights,
    count_rows,
)
from skbandit.base.weights import Weights, add_weights, match_columns, read_init
from skbandit.io.model_file import Arrays, FilePath, write_model_file
from skbandit.learning._optimizer import published
from skbandit.learning.state import State
from skbandit.structures._inference import Inference, Scorer
from skbandit.tasks.base import Batch, LabelledTask, Task
from skbandit.tasks.logs import restrict
from skbandit.tasks.memory import check_table
from skbandit.tasks.multiclass import MulticlassTask
from skbandit.tasks.outputs import Outputs

# Starting threads pays only for more rows than this.
_FEW_ITEMS = 256
# In jobs, the encoded input never fills the memory, and a fast thread takes more than a slow one.
_ITEMS_PER_JOB = 1024
# For each thread. A matrix's rows are so quick that more jobs would be mostly overhead.
_JOBS_ON_A_MATRIX = 8
# Fitted models and judges, which may hold a connection or a counter, are not copied by `clone`.
_KEPT_BY_CLONE = ("init", "feedback_fn", "preference_fn")


class Data(NamedTuple):
    """The checked arguments of a call that learns or scores."""

    batch: Batch
    target: Target
    weights: NDArray[np.float64] | None
    #: ``X`` as it was given.
    raw: Any


_DEFAULTS: dict[type, dict[str, Any]] = {}


def defaults_of(kind: type) -> dict[str, Any]:
    """An estimator's parameters and their defaults."""
    if kind not in _DEFAULTS:
        _DEFAULTS[kind] = {k: p.default for k, p in inspect.signature(kind).parameters.items()}
    return _DEFAULTS[kind]


class StructuredModel(BaseEstimator):
    """The base of all estimators: a ``Task``, and a ``State`` that holds the weights."""

    #: Options for parameters that ``validation.CONSTRAINTS`` lacks, or has otherwise.
    _constraints: ClassVar[dict[str, list[Any]]] = {}
    #: Whether the weights are all that there is to the model.
    _is_linear: ClassVar[bool] = True

    _task: Task
    _state: State
    #: The rows of the weight table that come before the features'.
    _n_fixed_rows: int

    def _make_task(self, X: Any, y: Any) -> Task:
        """A task for this input, as yet without classes or features."""
        raise NotImplementedError

    # ---- scikit-learn's protocols

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_clone__(self) -> Self:
        parameters = self.get_params(deep=False)
        copied = {k: clone(v, safe=False) for k, v in parameters.items() if k not in _KEPT_BY_CLONE}
        twin = type(self)(**parameters | copied)
        # What scikit-learn's own clone carries over, such as metadata requests.
        for name in vars(self).keys() & {"_metadata_request", "_sklearn_output_config"}:
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin

    def _check_fitted(self) -> None:
        if "_state" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call fit first."
            )

    def _check_parameters(self) -> None:
        parameters = {name: getattr(self, name) for name in defaults_of(type(self))}
        check_parameters(parameters, self._constraints)

    def _changed(self, *names: str) -> list[str]:
        """Those of some parameters that this estimator has, and not at their defaults."""
        defaults = defaults_of(type(self))
        return [
            name
            for name in names
            if name in defaults and not np.array_equal(getattr(self, name), defaults[name])
        ]

    def _warn_of_ignored(self, by: str, *names: str) -> None:
        for name in self._changed(*names):
            warnings.warn(f"{name} is ignored by {by}.", stacklevel=2)

    # ---- Taking data in

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the estimator as it was if the block, which sets it up afresh, raises."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _set_up(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Data:
        """Start a new model for this data, from ``init`` or from zeros."""
        start = read_init(getattr(self, "init", None))
        task, checked, target, weights = self._examine(X, y, sample_weight, classes, start)
        batch = task.encode(checked, known=None)
        if start is not None:
            columns = match_columns(start, task, getattr(self, "feature_names_in_", None))

        structure = task.structure()
        self._task, self._n_fixed_rows = task, structure.n_shared + 1
        self._state = State(self._checked_size(structure.stride))
        table = self._state.table("weights", structure.stride)
        if start is not None:
            add_weights(start, task, table, columns)
        if task.encoder.n_positional is not None:
            self.n_features_in_ = task.encoder.n_positional
        return Data(batch, target, weights, X if hasattr(X, "__getitem__") else checked)

    def _examine(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, start: Weights | None
    ) -> tuple[Task, Any, Target, NDArray[np.float64] | None]:
        """The task for this data, and the data as checked; nothing is encoded yet."""
        self._check_parameters()
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        task = self._make_task(X, y)
        checked = task.check_input(self, X, reset=True)
        target, weights = self._check_supervision(task, checked, y, sample_weight)
        if isinstance(task, LabelledTask):
            declared = getattr(self, "classes", None)
            task = replace(task, classes=find_classes(task, target, declared, classes, start))
        return task, checked, target, weights

    def _take(self, X: Any, y: Any, sample_weight: Any = None, grow: bool = False) -> Data:
        """Check and encode more data. If it may ``grow`` the vocabulary, call ``_grow`` next."""
        self._check_fitted()
        checked = self._task.check_input(self, X, reset=False)
        target, weights = self._check_supervision(self._task, checked, y, sample_weight)
        batch = self._task.encode(checked, None if grow else self._n_known)
        return Data(batch, target, weights, X if hasattr(X, "__getitem__") else checked)

    def _check_supervision(
        self, task: Task, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Target, NDArray[np.float64] | None]:
        n_rows = count_rows(X)
        if n_rows == 0:
            raise ValueError("X is empty: at least one row is needed.")
        target = check_target(y, n_rows, isinstance(task, MulticlassTask))
        return target, check_weights(sample_weight, target, n_rows)

    def _check_classes(self, classes: Any) -> None:
        if classes is not None:
            check_classes_among(classes, self._labelled_task.classes)

    @property
    def _n_known(self) -> int:
        """The number of features that have weights."""
        return self._state.n_rows - self._n_fixed_rows

    def _checked_size(self, stride: int) -> int:
        """The rows of weights that the features now need, if the machine can hold them."""
        n_rows = self._n_fixed_rows + self._task.encoder.n_columns
        check_table(n_rows, stride)
        return n_rows

    def _grow(self) -> None:
        """Give weights to the features that the vocabulary has gained."""
        if self._task.encoder.n_columns > self._n_known:
            self._state.grow(self._checked_size(self._state.tables["weights"].shape[1]))

    # ---- The weights

    def _table(self) -> NDArray[np.float64]:
        """A padded copy of the weights that ``predict`` uses."""
        self._check_fitted()
        return published(self._state).table(self._state.n_rows)

    def _feature_names(self) -> list[str] | None:
        if self._task.encoder.vocabulary is not None:
            return self._task.encoder.vocabulary.names()[: self._n_known]
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _weights(self) -> Weights:
        table, task = self._table(), self._task
        classes = task.classes if isinstance(task, LabelledTask) else None
        return Weights(task.views(table), classes, self._feature_names(), task.encoder.n_hashed)

    def _plain(self, name: str) -> NDArray[np.float64]:
        table = self._table()
        views = self._task.views(table)
        if name not in views:
            raise AttributeError(f"This {type(self).__name__} has no {name}_.")
        return views[name].copy()

    @property
    def _labelled_task(self) -> LabelledTask:
        self._check_fitted()
        if not isinstance(self._task, LabelledTask):
            raise AttributeError(f"A model of {self._task.name} has no classes.")
        return self._task

    @property
    def classes_(self) -> NDArray[Any]:
        return self._labelled_task.class_array

    @property
    def coef_(self) -> NDArray[np.float64]:
        return self._plain("coef")

    @property
    def intercept_(self) -> NDArray[np.float64]:
        return self._plain("intercept")

    @property
    def feature_names_(self) -> NDArray[np.object_]:
        self._check_fitted()
        names = self._feature_names()
        if names is None:
            raise AttributeError("This model's features are hashed or have no names.")
        return np.array(names, dtype=object)

    # ---- Saving

    def save(self, path: FilePath, *, resume: bool = True, metadata: Any = None) -> None:
        """Write the model to one file of arrays and JSON, for :func:`skbandit.load`.

        The file is replaced in one step, so a crash leaves the old one or the new one.

        Parameters
        ----------
        path : str or path-like
            Where to write.
        resume : bool, default=True
            Keep the optimizer's state and ``init``, so that learning can go on exactly. Without
            them the file is several times smaller, and predicts the same.
        metadata : dict, default=None
            Anything of your own that JSON can hold, such as how far a log has been read.
        """
        from skbandit.base.saving import describe  # which builds on this module

        self._check_fitted()
        check_value("resume", resume, [BOOLEAN])
        with self._held_still():
            write_model_file(path, *describe(self, bool(resume), metadata))

    @contextmanager
    def _held_still(self) -> Iterator[None]:
        yield

    def _export_nonlinear(self) -> Arrays:
        """Whatever ``_scorer`` needs besides the weights."""
        return {}

    def _import_nonlinear(self, arrays: Arrays) -> None:
        pass

    # ---- Asking

    def _scorer(self, batch: Batch) -> Scorer:
        return published(self._state)

    def _scale(self) -> float:
        """One over the temperature of the model's distribution."""
        return 1.0

    def _encode(self, X: Any, allowed: Any = None) -> Batch:
        self._check_fitted()
        batch = self._task.encode(self._task.check_input(self, X, reset=False), self._n_known)
        if allowed is not None:
            restrict(self._task, batch, allowed)
        return batch

    def _inference(self, batch: Batch) -> Inference:
        return Inference(self._task.structure(), self._scorer(batch), batch.items, self._scale())

    def _best(self, batch: Batch) -> Any:
        return self._task.decode_all(batch, self._inference(batch).best())

    def predict(self, X: Any) -> Any:
        """The best output for each row. It draws no random numbers.

        Parameters
        ----------
        X : input of n_rows rows
            As for ``fit``.

        Returns
        -------
        outputs : array or list of length n_rows
        """
        self._check_fitted()
        X = self._task.check_input(self, X, reset=False)
        n_rows, n_jobs = count_rows(X), getattr(self, "n_jobs", None)
        n_threads = 1 if n_rows <= _FEW_ITEMS else effective_n_jobs(n_jobs)
        if n_threads == 1 and n_rows <= _ITEMS_PER_JOB:
            return self._best(self._task.encode(X, self._n_known))
        jobs_each = math.ceil(n_rows / n_threads / _ITEMS_PER_JOB)
        if type(X) is not list:
            jobs_each = min(jobs_each, _JOBS_ON_A_MATRIX)
        size = math.ceil(n_rows / n_threads / jobs_each)

        def predict_job(job: int, turn: int) -> Any:
            start = job * size
            return self._best(self._task.encode_slice(X, start, start + size, self._n_known))

        with Crew(n_threads) as crew:
            pieces = crew.run(predict_job, math.ceil(n_rows / size))
        if all(isinstance(piece, np.ndarray) for piece in pieces):
            return np.concatenate(pieces)
        return Outputs(output for piece in pieces for output in piece)
