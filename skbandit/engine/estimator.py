"""The base of all estimators. It holds parameters, and passes calls on to a trainer and a model."""

import copy
import warnings
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from skbandit.engine import attributes, old_pickles, saving
from skbandit.engine._lock import ModelLock
from skbandit.engine._memo import Memo
from skbandit.engine.attributes import Fitted, fitted_trainer, present_trainer
from skbandit.engine.classes import check_classes_among
from skbandit.engine.data import Data
from skbandit.engine.labels import without_classes, without_retired
from skbandit.engine.model import Model
from skbandit.engine.parameters import Parameters, check_layout, defaults_of
from skbandit.engine.privacy import within_memory_size
from skbandit.engine.requests import count_names
from skbandit.engine.settings import Settings, describe_passes
from skbandit.engine.setup import Setup
from skbandit.engine.trainer import Trainer
from skbandit.engine.validation import BOOLEAN, check_parameters, check_value
from skbandit.engine.weights import Weights
from skbandit.engine.wrappers import unwrap
from skbandit.feedback._judges import Judge
from skbandit.io.model_file import Arrays, File
from skbandit.io.private_file import Pair, write_pair
from skbandit.tasks.base import Task
from skbandit.tasks.columns import Columns
from skbandit.tasks.labelled import list_labels, sort_labels

# Fitted models and judges, which may hold a connection or a counter, are not copied by `clone`.
_KEPT_BY_CLONE = ("init", "prior", "feedback_fn", "preference_fn")


class _LockOnFirstUse:
    """scikit-learn lets ``__init__`` store nothing but parameters."""

    def __get__(self, estimator: object, owner: type) -> ModelLock:
        lock = ModelLock()
        return lock if estimator is None else estimator.__dict__.setdefault("_lock", lock)


class Estimator(BaseEstimator):
    """All that is fitted is in ``_trainer``, which is built aside and then put in place.

    So a call that is refused changes nothing, and other threads see the old model or the new.
    Subclasses are dataclasses only so that ``__init__``, which stores the parameters, is written
    for them.
    """

    #: Options for parameters that the bases and ``validation.CONSTRAINTS`` lack, or have otherwise.
    _constraints: ClassVar[dict[str, list[Any]]] = {}
    _model_class: ClassVar[type[Model]] = Model
    #: If so, its inputs are users' requests, which its model file must not give away.
    _is_bandit: ClassVar[bool] = False

    _trainer: Trainer
    _lock = _LockOnFirstUse()
    n_jobs: int | None

    classes_ = Fitted(attributes.classes, ": its structure has no classes")
    coef_ = attributes.weights("coef")
    intercept_ = attributes.weights("intercept")
    feature_names_ = Fitted(attributes.feature_names, ": its features are hashed or have no names")
    feature_names_in_ = Fitted(lambda trainer: trainer.model.columns.names)
    n_features_in_ = Fitted(lambda trainer: trainer.model.task.encoder.n_positional)
    n_iter_ = attributes.reported("n_iter_")

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._constraints = dict(ChainMap(*(vars(c).get("_constraints", {}) for c in cls.__mro__)))
        cls._is_bandit = hasattr(cls, "sample")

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
        return self._model().predict(X, self.n_jobs)

    def save(
        self,
        path: File,
        *,
        resume: bool = True,
        metadata: Any = None,
        private: BinaryIO | None = None,
    ) -> None:
        """Write the model as arrays and JSON, for :func:`skbandit.load`.

        A bandit estimator's model file holds no past input. What it needs to go on learning
        exactly goes into ``<path>.private``, which only its owner can read. A crash leaves the old
        files or the new ones. If another thread is learning, this waits for its call to end.

        Parameters
        ----------
        path : str, path-like or binary stream
            Where to write.
        resume : bool, default=True
            Keep the learner's state and ``init``, so that learning can go on exactly. Without
            them the model predicts the same, and there is no private file.
        metadata : dict, default=None
            Anything of your own that JSON can hold, such as how far a log has been read.
        private : binary stream, default=None
            Takes the place of the private file. If ``path`` is a stream, the private part is
            written only here.
        """
        with self._as_files(resume, metadata) as pair:
            write_pair(path, pair, private)

    @contextmanager
    def _as_files(self, resume: bool, metadata: Any) -> Iterator[Pair]:
        """The content of the files, which learning leaves alone within the block."""
        check_value("resume", resume, [BOOLEAN])
        with self._lock.for_reading():
            parameters = self._check_parameters()
            trainer = within_memory_size(fitted_trainer(self), parameters.get("memory_size"))
            content = saving.Content(parameters, trainer, self.__dict__)
            yield saving.describe(type(self), content, bool(resume), metadata)

    @classmethod
    def _restore(cls, document: saving.Document, arrays: Arrays, resume: bool) -> Self:
        content = saving.restore(cls, cls._model_class, document, arrays, resume)
        check_parameters(content.parameters, cls._constraints)
        estimator = cls(**content.parameters)
        estimator.__dict__.update(content.attributes, _trainer=content.trainer)
        return estimator

    @classmethod
    def _upgraded(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Today's parameters for those that an earlier release has stored; other entries stay."""
        return stored

    # ---- scikit-learn's and Python's protocols

    def __sklearn_is_fitted__(self) -> bool:
        return "_trainer" in self.__dict__

    def __sklearn_clone__(self) -> Self:
        parameters = self.get_params(deep=False)
        copied = {k: clone(v, safe=False) for k, v in parameters.items() if k not in _KEPT_BY_CLONE}
        twin = type(self)(**parameters | copied)
        # What scikit-learn's own clone carries over, such as metadata requests.
        # A request points to its estimator, which must become the twin and not be copied.
        for name in self.__dict__.keys() & {"_metadata_request", "_sklearn_output_config"}:
            setattr(twin, name, copy.deepcopy(getattr(self, name), {id(self): twin}))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # A copy, because pickle goes through the arrays after the lock is released.
        with self._lock.for_reading():
            state = dict(self.__dict__)
            del state["_lock"]
            if "_trainer" in state:
                state["_trainer"] = within_memory_size(
                    self._trainer, state.get("memory_size")
                ).copy()
            return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_state" in state:
            state = old_pickles.upgrade(state, type(self).__name__, self._model_class)
        if "_trainer" in state:  # the model of an older pickle does not know them
            vars(state["_trainer"].model).setdefault("declared", state.get("classes"))
        self.__dict__.update(self._upgraded(state))

    # ---- What a subclass supplies. Only those that learn online need more than the first.

    def _make_task(self, parameters: Parameters, X: Any, y: Any) -> Task:
        """A task for this input, as yet without classes or features."""
        raise NotImplementedError

    def _fits_online(self) -> bool:
        """Whether ``fit`` plays rounds, as opposed to running a batch solver."""
        return False

    def _prepare(self, trainer: Trainer, data: Data, judges: tuple[Any, ...], fits: bool) -> Judge:
        """Configure the trainer for the feedback in the data, and return who answers.

        ``judges`` are those that the call was given. ``fits`` tells ``fit``, which may show a row
        many times, from ``partial_fit``.
        """
        raise NotImplementedError

    def _describe(self, parameters: Parameters, trainer: Trainer, feedback: Any) -> Settings:
        """The settings for a kind of feedback."""
        raise NotImplementedError

    def _validator(self, model: Model, dev: Data, judges: tuple[Any, ...]) -> Callable[[], float]:
        """A function that gives the model's present loss on held-out data."""
        raise NotImplementedError

    # ---- What a subclass builds on

    def _model(self) -> Model:
        return fitted_trainer(self).model

    def _weights(self) -> Weights:
        """What another estimator takes from this one as its ``init``."""
        with self._lock.for_reading():
            return self._model().weights()

    def _check_parameters(self) -> dict[str, Any]:
        parameters = {name: getattr(self, name) for name in defaults_of(type(self))}
        check_parameters(parameters, self._constraints)
        return parameters

    def _setup(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Setup:
        self._check_parameters()
        parameters, columns = Parameters(self), Columns(type(self).__name__)
        task = self._make_task(parameters, X, y)
        given = X, y, sample_weight, classes
        kind = self._is_bandit, self._fits_online(), self._trainer_of_init(parameters)
        return Setup(self._model_class, task, columns, parameters, *given, *kind)

    def _trainer_of_init(self, parameters: Parameters) -> Trainer | None:
        """A copy of it, if ``init`` is a bandit estimator that learns by the same rule."""
        init = unwrap(parameters.init)[1]
        is_alike = type(init) is type(self) and self._is_bandit and "_trainer" in vars(init)
        if not (is_alike and init.objective == parameters.objective):
            return None
        return present_trainer(copy.copy(init))  # which takes its lock, and copies its trainer

    def _configure(self, trainer: Trainer, feedback: Hashable) -> Settings:
        """Parameters are checked and described anew only after one of them has changed."""
        memo = trainer.memo
        if memo is None or not memo.is_current(self.__dict__):
            memo = Memo(self._check_parameters(), self.__dict__)
            check_layout(trainer.model.task, Parameters(self))
            trainer.memo = memo
        settings = memo.settings.get(feedback)
        if settings is None:
            settings = memo.settings[feedback] = self._describe(Parameters(self), trainer, feedback)
        trainer.configure(settings)
        return settings

    def _fit_online(
        self, X: Any, y: Any, sample_weight: Any, X_dev: Any, y_dev: Any, judges: tuple[Any, ...]
    ) -> None:
        with self._lock:
            trainer, data = self._setup(X, y, sample_weight).finish(learns=True)
            parameters, model, dev = Parameters(self), trainer.model, None
            passes, rows = describe_passes(parameters), data.counted_rows()
            shuffler = np.random.default_rng(trainer.seed)
            if X_dev is not None:
                parameters.warn_of_ignored("fit with X_dev", "validation_fraction")
                dev = model.read(X_dev, y_dev)
            elif y_dev is not None:
                raise ValueError("y_dev is given without X_dev.")
            elif passes.early_stopping:
                rows, dev = trainer.hold_out(data, rows, passes.validation_fraction, shuffler)
            else:
                unused = "validation_fraction", "validation_interval"
                parameters.warn_of_ignored("fit without early_stopping or X_dev", *unused)
            trainer.n_fit_rows = len(rows)
            judge = self._prepare(trainer, data, judges, fits=True)
            validate = None if dev is None else self._validator(model, dev, judges)
            model.task.warn_about(data.batch, judge)
            _report_lost_state(model)
            self._trainer = trainer  # from here on, an error keeps every finished round
            trainer.make_passes(data, judge, rows, passes, shuffler, validate)

    def _partial_fit(
        self, X: Any, y: Any, classes: Any, sample_weight: Any, judges: tuple[Any, ...]
    ) -> None:
        with self._lock:
            trainer = self.__dict__.get("_trainer")
            if trainer is None:
                trainer, data = self._setup(X, y, sample_weight, classes).finish(learns=True)
                judge = self._prepare(trainer, data, judges, fits=False)
                Parameters(self).warn_of_ignored("partial_fit", "early_stopping")
                _report_lost_state(trainer.model)
                self._trainer = trainer
            else:
                model = self._model()
                _report_lost_state(model)
                if classes is not None:
                    check_classes_among(classes, sort_labels([*self.classes_, *model.retired]))
                if model.retired and self._is_bandit:
                    if (rest := without_retired(model, X, y, sample_weight)) is None:
                        return
                    X, y, sample_weight = rest
                try:
                    data = model.read(X, y, sample_weight, True, self._is_bandit)
                    judge = self._prepare(trainer, data, judges, False)
                    model.grow()
                except BaseException:
                    model.task.encoder.forget_beyond(model.n_known)
                    raise
                if self._is_bandit:
                    count_names(model.task, data)
            trainer.play(data, judge)

    def _add_classes(self, classes: Any) -> Self:
        with self._lock:
            self._trainer = self._labelled_trainer().with_classes(list_labels(classes))
        return self

    def _remove_classes(self, classes: Any) -> Self:
        with self._lock:
            trainer = self._labelled_trainer()
            model = without_classes(trainer.model, list_labels(classes))
            self._trainer = trainer.on(model)
            if hasattr(model.task, "constraints"):  # which may have named those labels
                self.constraints = model.task.constraints
        return self

    def _labelled_trainer(self) -> Trainer:
        trainer = present_trainer(self)
        if not trainer.model.task.has_labels:
            raise AttributeError(f"A model of {trainer.model.task.name} has no classes.")
        return trainer


def _report_lost_state(model: Model) -> None:
    if model.lost_state is not None:
        warnings.warn(
            f"This model was loaded without its private file: {model.lost_state}. Learning goes "
            "on from its weights, without the ratings that it had kept.",
            stacklevel=4,
        )
        model.lost_state = None


def trainer_of(estimator: Estimator) -> Trainer:
    """A fitted estimator's trainer, and through it the model, for the rest of this package."""
    estimator._model()  # which brings its exploration up to date with the parameters
    return fitted_trainer(estimator)
