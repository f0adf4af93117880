"""Full-information learning on the online loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from skbandit.base.labels import GrowingLabels
from skbandit.base.model import Data
from skbandit.base.online import Lesson
from skbandit.base.validation import BOOLEAN
from skbandit.learning._optimizer import Optimizer
from skbandit.supervised.answers import make_judge
from skbandit.supervised.base import AnyStructureModel
from skbandit.supervised.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class OnlineSupervised(AnyStructureModel, GrowingLabels):
    _constraints: ClassVar[dict[str, list[Any]]] = AnyStructureModel._constraints | {
        "average": [BOOLEAN]
    }

    fit_intercept: bool = True
    max_iter: int = 10
    average: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int | None = 5

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_dev: Any = None, y_dev: Any = None
    ) -> Self:
        """Start afresh, from ``init`` or from zeros, and learn from the right answers.

        Parameters
        ----------
        X : input of n_rows rows
            What the bandit estimator of the same structure takes.
        y : array-like of length n_rows
            Classes; label sequences; for candidates a loss for each, the index of the best or
            reference texts; for hypergraphs reference texts, or whatever ``loss`` takes.
        sample_weight : array-like of shape (n_rows,), default=None
            Multiplies a row's loss.
        X_dev, y_dev : default=None
            For online learning: a dev set, whose ``loss`` after each pass goes into ``history_``
            and decides ``early_stopping``.

        Returns
        -------
        self
        """
        self._fit(X, y, sample_weight, X_dev, y_dev)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Take one step on each row, in order, keeping what was learned before.

        How a stream is cut into batches makes no difference to the weights.

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``.
        classes : array-like, default=None
            The label set, if the parameter of that name is not set and the first batch might
            lack some labels.

        Returns
        -------
        self
        """
        self._partial_fit(X, y, classes, sample_weight)
        return self

    def _make_lesson(self, data: Data, *, passes: bool, passed: Any = None) -> Lesson:
        answers = self._answers(data)
        if passes and not self._training_set.any():  # a shard may make its lesson again
            self._adapt_to(self._problem(data, answers))
        return Lesson(answers)

    def _adapt_to(self, problem: Problem) -> None:
        """Note what defaults depend on. It is in the state so that a saved model can go on."""
        self._training_set[:] = problem.total_weight, problem.row_size, self._unit(problem)

    @property
    def _training_set(self) -> NDArray[np.float64]:
        """The rows of ``fit``, their size, and the unit of scores; zeros in a mere stream."""
        return self._state.vector("training_set", 3)

    def _unit(self, problem: Problem) -> float:
        """The size of a difference between scores that matters."""
        return 1.0

    def _plain_steps(self, alpha: float) -> Optimizer:
        return Optimizer(
            1.0,
            alpha=alpha,
            fit_intercept=self._has_intercept,
            average=self.average,
            average_power=0,
        )

    def _make_validator(self, data: Data, passed: Any = None) -> Callable[[], float]:
        judge = make_judge(self._task, data, self.loss)
        return lambda: judge.corpus_loss(self._inference(data.batch).best(), data.weights)
