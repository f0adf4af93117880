"""What the bandit estimators share: learning, sampling and scoring."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

from skbandit.bandit import insight, scoring, upgrade
from skbandit.bandit.judging import make_feedback
from skbandit.bandit.settings import (
    FeedbackKind,
    check_settings,
    describe_exploration,
    describe_optimizer,
    describe_rule,
    rival_sign,
)
from skbandit.engine import attributes
from skbandit.engine.attributes import Fitted, fitted_trainer, present_trainer
from skbandit.engine.data import Data
from skbandit.engine.estimator import Estimator
from skbandit.engine.model import Model
from skbandit.engine.parameters import Parameters, defaults_of, make_task
from skbandit.engine.settings import Exploration, Settings, describe_passes
from skbandit.engine.trainer import Trainer
from skbandit.engine.validation import CALLABLE, NAME, SHARE, check_value, number
from skbandit.feedback._judges import Judge
from skbandit.learning._loop import loss_range
from skbandit.learning.rules.default.status import Status
from skbandit.tasks.base import Task

# Fewer equal losses than this may well be chance.
_SUSPICIOUS_ROUNDS = 50


@dataclass(kw_only=True, repr=False, eq=False)
class BanditEstimator(Estimator):
    _task_class: ClassVar[type[Task]]
    _constraints: ClassVar[dict[str, list[Any]]] = {
        "clip": ["auto", None, *SHARE],
        "feedback_fn": [NAME, CALLABLE],
        "loss_model": [NAME, None],
        "objective": ["auto", "expected_loss", "pairwise", "cross_entropy", CALLABLE],
        "memory_size": ["auto", number(0)],
        "optimizer": ["auto", "dual_ascent", "sgd", "standardized_sgd", "adagrad"],
        "pair_loss": ["binary", "graded"],
        "pair_sampling": ["independent", "opposite"],
        "preference_fn": [None, CALLABLE],
    }

    init: Any = None
    prior: Any = None
    learning_rate: float | str = "auto"
    forgetting: float = 0.0
    memory_size: float | str = "auto"
    random_state: Any = None

    feedback_fn: Any = "auto"
    preference_fn: Any = None
    loss_model: str | None = "auto"
    temperature: float | None = None
    n_features: int | None = None
    max_iter: int = 10
    max_rounds: int | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    validation_interval: int | None = None
    n_iter_no_change: int | None = 5
    verbose: int = 0
    n_jobs: int | None = None

    objective: Any = "auto"
    optimizer: str = "auto"
    schedule: str = "constant"
    momentum: float = 0.0
    alpha: float = 0.0
    average: bool | str = "auto"
    epoch_size: int | None = None
    clip: float | str | None = "auto"
    pair_loss: str = "binary"
    pair_sampling: str = "independent"

    n_rounds_ = Fitted(attributes.n_rounds)
    history_ = Fitted(Trainer.history)
    optimizer_ = Fitted(attributes.optimizer)
    learning_rate_ = attributes.reported("learning_rate_")

    @property
    def status_(self) -> Status:
        """Whether the model is learning, from how many ratings, and if not, why."""
        with self._lock.for_reading():
            return insight.status(present_trainer(self), Parameters(self))

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        feedback_fn: Any = None,
        preference_fn: Any = None,
        X_dev: Any = None,
        y_dev: Any = None,
    ) -> Self:
        """Start afresh and make shuffled passes over the rows, asking one question a round.

        If the judge raises, or Ctrl-C arrives, the model keeps every finished round.

        Parameters
        ----------
        X : input of n_rows rows
            See the class for what a row is.
        y : array-like of length n_rows, default=None
            Hidden answers; keys from ``as_keys``; a log from ``logged`` or ``logged_pairs``; or
            ``None``, which hands the rows of ``X`` to a callable judge.
        sample_weight : array-like of shape (n_rows,), default=None
            Multiplies a row's gradient. Rows of weight 0 are never shown.
        feedback_fn, preference_fn : str or callable, default=None
            Override the parameters, for this call and for ``score`` after it.
        X_dev, y_dev : default=None
            A dev set, whose loss goes into ``history_`` and decides ``early_stopping``.

        Returns
        -------
        self
        """
        if y is None and describe_passes(Parameters(self)).n_rounds(1) == 0:
            with self._lock:
                self._trainer = self._setup(X, y, sample_weight).finish()[0]
            return self
        self._fit_online(X, y, sample_weight, X_dev, y_dev, _given(feedback_fn, preference_fn))
        least, greatest = loss_range(self._trainer.model.state)
        if 0 < least == greatest != 0.5 and self.n_rounds_ >= _SUSPICIOUS_ROUNDS:
            warnings.warn(f"Every output got the same loss, {least:g}.", stacklevel=2)
        insight.warn_if_held(self._trainer.model.state)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        feedback_fn: Any = None,
        preference_fn: Any = None,
    ) -> Self:
        """Play one round on each row, in order, keeping what was learned before.

        How a stream is cut into batches makes no difference to the weights.

        Parameters
        ----------
        X, y, sample_weight, feedback_fn, preference_fn
            As for ``fit``.
        classes : array-like, default=None
            The label set, if the parameter of that name is not set and the first batch might
            lack some labels.

        Returns
        -------
        self
        """
        self._partial_fit(X, y, classes, sample_weight, _given(feedback_fn, preference_fn))
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """One minus the mean loss of ``predict``, by the judge that the model last learned from.

        On a log of decisions it is a lower confidence bound of that, 0 without overlap. On A-or-B
        feedback it is the share of choices that the model agrees with. Unanswered rows are left
        out.

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``.

        Returns
        -------
        score : float
        """
        model = self._model()
        data, judges = model.read(X, y, sample_weight), self._judges(self._trainer.judges)
        return scoring.score(model, data, make_feedback(model.task, data, *judges, strict=False))

    def sample(
        self,
        X: Any,
        *,
        explore: float = 1.0,
        allowed: Any = None,
        random_state: Any = None,
        return_index: bool = False,
    ) -> tuple[Any, ...]:
        """Draw an output to show for each row. It works before any feedback.

        Parameters
        ----------
        X : input of n_rows rows
            As for ``fit``.
        explore : float in [0, 1], default=1
            The chance that a row gets a sample of the model's distribution; otherwise it gets
            the output of ``predict``.
        allowed : list of lists of classes, or bool array (n_rows, n_classes), default=None
            For a classifier, the classes that each row may take. Log it too.
        random_state : int, RandomState or Generator, default=None
            By default every call draws new numbers. They follow from the estimator's
            ``random_state``, except in a loaded, copied or forked model, which gets fresh ones.
        return_index : bool, default=False
            Also return which candidate or derivation each output is, for ``logged(index=...)``.

        Returns
        -------
        outputs : array or list of length n_rows
        log_prob : ndarray of shape (n_rows,)
            The exact log-probability of showing each, under the mixture.
        index : array or list of length n_rows
            Only with ``return_index``.
        """
        if not (type(explore) is float and 0 <= explore <= 1):
            check_value("explore", explore, SHARE)
        return self._model_to_show(X).sample(X, explore, allowed, random_state, return_index)

    def sample_pairs(
        self, X: Any, *, allowed: Any = None, random_state: Any = None, return_index: bool = False
    ) -> tuple[Any, ...]:
        """Draw two outputs for each row, for a person to choose between.

        They are plausible, look different unless the row has only one output, and are on random
        sides. With ``objective="pairwise"`` they are the paper's: ``a`` from the model and ``b``
        as ``pair_sampling`` says. Pass the choices to ``logged_pairs``.

        Parameters
        ----------
        X, allowed, random_state, return_index
            As for ``sample``.

        Returns
        -------
        a, b : arrays or lists of length n_rows
        index_a, index_b : arrays or lists of length n_rows
            Only with ``return_index``.
        """
        sign = rival_sign(Parameters(self)) if self.objective == "pairwise" else 0
        return self._model_to_show(X).sample_pairs(X, sign, allowed, random_state, return_index)

    def predict_loss(
        self, X: Any, outputs: Any = None, *, index: Any = None, return_std: bool = False
    ) -> Any:
        """The loss that a rater is expected to give, by the default rule's leading model.

        Parameters
        ----------
        X : input of n_rows rows
            As for ``fit``.
        outputs : array-like of length n_rows, default=None
            An output for each row. A classifier or ranker can do without, and then tells of every
            class or candidate.
        index : array-like of length n_rows, default=None
            Which candidate or derivation each output is, as from ``sample(return_index=True)``.
        return_std : bool, default=False
            Also return the doubt about each loss.

        Returns
        -------
        loss : ndarray of shape (n_rows,) or (n_rows, n_classes), or list of arrays
            In [0, 1]. Before any rating it is 0.5.
        std : like ``loss``
            Only with ``return_std``: the posterior's standard deviation of the expected loss. For a
            tagger or a set of labels it is that of the loss itself, over the possible answers.
        """
        model = self._model_to_show(X)
        with self._lock:
            found = insight.losses(model, Parameters(self), X, outputs, index)
        return found if return_std else found[0]

    @classmethod
    def _upgraded(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return upgrade.upgraded(stored, defaults_of(cls))

    def _model_to_show(self, X: Any) -> Model:
        if "_trainer" not in self.__dict__:
            with self._lock:
                if "_trainer" not in self.__dict__:
                    self._trainer = self._setup(X, None).finish()[0]
        return self._model()

    def _model(self) -> Model:
        trainer = fitted_trainer(self)
        model = trainer.model
        model.exploration = self._exploration(trainer.n_fit_rows)
        if self.prior is not (model.prior and model.prior.source):
            if self.prior is None or model.prior is None:
                raise ValueError("prior cannot come or go in mid-stream; call fit again.")
            self._check_parameters()
            model.prior = replace(model.prior, source=self.prior)
        return model

    def _exploration(self, n_fit_rows: int) -> Exploration:
        epoch_size = self.epoch_size or n_fit_rows
        return describe_exploration(self.objective, self.temperature, epoch_size)

    def _judges(self, given: tuple[Any, ...]) -> tuple[Any, Any]:
        """The ``feedback_fn`` and ``preference_fn`` of a call, or else the parameters."""
        if not given:
            return self.feedback_fn, self.preference_fn
        return "auto" if given[0] is None else given[0], given[1]

    def _make_task(self, parameters: Parameters, X: Any, y: Any) -> Task:
        return make_task(self._task_class, parameters)

    def _fits_online(self) -> bool:
        return True

    def _prepare(self, trainer: Trainer, data: Data, judges: tuple[Any, ...], fits: bool) -> Judge:
        if callable(self.objective):
            data.own_items()
        judge, compares, measure = make_feedback(trainer.model.task, data, *self._judges(judges))
        first_pass_ends = trainer.model.n_inherited + trainer.n_fit_rows
        n_logged = first_pass_ends if fits and judge.is_log else math.inf
        self._configure(trainer, FeedbackKind(compares, judge.is_log, measure, n_logged))
        if judges or not judge.is_log:
            trainer.judges = judges
        return judge

    def _describe(self, parameters: Parameters, trainer: Trainer, feedback: Any) -> Settings:
        task = trainer.model.task
        check_settings(parameters, task, feedback)
        return Settings(
            describe_rule(parameters, task, feedback),
            describe_optimizer(parameters, task),
            self._exploration(trainer.n_fit_rows),
        )

    def _validator(self, model: Model, dev: Data, judges: tuple[Any, ...]) -> Callable[[], float]:
        feedback = make_feedback(model.task, dev, *self._judges(judges), strict=False)
        return partial(scoring.validation_loss, model, dev, feedback)


def _given(feedback_fn: Any, preference_fn: Any) -> tuple[Any, ...]:
    return () if feedback_fn is preference_fn is None else (feedback_fn, preference_fn)
