"""Ranked pages, from clicks."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skbandit.bandit.base import BanditEstimator
from skbandit.bandit.docs import with_shared_docs
from skbandit.engine import attributes, positions
from skbandit.engine.validation import COLLECTION
from skbandit.tasks.slate import SlateTask


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BanditSlateRanker(BanditEstimator):
    """A linear ranker that shows a page of candidates, and is told what was clicked.

    A row of ``X`` is as for :class:`BanditReranker`. An output, a *slate*, is a list of different
    items, or of indices if the list has no items. Feedback is a list with a loss for each position,
    ``None`` where it was not seen, or one loss for the page. For the one named loss, ``"ndcg"``,
    ``y[i]`` has each candidate's relevance grade, or is a dict from item to grade.

    Parameters
    ----------
    slate_size : int, default=10
        The positions of a page, at most 100,000. A shorter list is shown whole.
    position_bias : array-like of shape (slate_size,), default=None
        How often each position is looked at, on any scale. By default it is learned.
    {parameters}
    {more_parameters}

    Other Parameters
    ----------------
    {paper}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        A copy of the weights.
    position_bias_ : ndarray of shape (slate_size,)
        The clicks that a candidate gets at each position, over those at the first. Only the default
        rule has it.
    {attributes}

    Examples
    --------
    >>> from skbandit import BanditSlateRanker, Candidates, logged
    >>> X = [Candidates([{"stars": 2}, {"stars": 5}, {"stars": 4}], items=["a", "b", "c"])] * 50
    >>> ranker = BanditSlateRanker(slate_size=2, random_state=0)
    >>> slates, log_prob = ranker.sample(X)
    >>> clicks = [[item == "b" for item in slate] for slate in slates]
    >>> ranker.partial_fit(X, logged(slates, reward=clicks, log_prob=log_prob)).predict(X[:1])
    [['b', 'c']]
    """

    _task_class = SlateTask
    _constraints: ClassVar[dict[str, list[Any]]] = {"position_bias": [None, COLLECTION]}

    slate_size: int = 10
    position_bias: Any = None

    position_bias_ = attributes.Fitted(attributes.position_bias, ": no default rule has learned")

    def decision_function(self, X: Any) -> list[NDArray[np.float64]]:
        """For each list, the score of each candidate."""
        return self._model().scores(X)

    def rank(self, X: Any) -> list[NDArray[np.intp]]:
        """For each list, the indices of all its candidates from best to worst."""
        return self._model().rank(X)

    def position_probabilities(
        self, X: Any, slates: Any, *, explore: float = 1.0, index: Any = None
    ) -> list[NDArray[np.float64]]:
        """For each position of each slate, the chance that ``sample`` puts that item there.

        Ask before the model learns again, and log them as ``prob``: :func:`evaluate` then need
        not estimate them.

        Parameters
        ----------
        X, explore
            As given to ``sample``.
        slates, index
            As it returned them.

        Returns
        -------
        probabilities : list of n_rows arrays
        """
        return positions.probabilities(self._model(), X, slates, index, explore)
