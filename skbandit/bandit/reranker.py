"""Choosing from a list, from a score for the one candidate that was shown."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.bandit.base import BanditEstimator
from skbandit.bandit.docs import with_shared_docs
from skbandit.tasks.candidates import CandidatesTask


@with_shared_docs
class BanditReranker(BanditEstimator):
    """A linear ranker that is told only the loss of the candidate that it chose.

    A row of ``X`` is a :class:`Candidates`, or just its features. An output is the chosen item,
    or its index if the list has no items. With ``feedback_fn="auto"``, ``y[i]`` may be a loss for
    every candidate (``"table"``), the best one's index (``"zero_one"``), or one or several
    reference texts (``"bleu"``; also ``"word_error"``). When named, ``"zero_one"`` also takes the
    best item itself.

    Parameters
    ----------
    {parameters}
    {more_parameters}

    Other Parameters
    ----------------
    {paper}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        A copy of the weights.
    {attributes}

    Examples
    --------
    >>> from skbandit import BanditReranker, Candidates
    >>> X = [Candidates([{"lm": -4.0}, {"lm": -2.0}], items=["cat the sat", "the cat sat"])]
    >>> reranker = BanditReranker(max_rounds=100, random_state=0).fit(X, ["the cat sat"])
    >>> reranker.predict(X)
    ['the cat sat']
    """

    _task_class = CandidatesTask

    def decision_function(self, X: Any) -> list[NDArray[np.float64]]:
        """For each list, the score of each candidate."""
        return self._model().scores(X)

    def predict_proba(self, X: Any) -> list[NDArray[np.float64]]:
        """For each list, the model's probability of each candidate."""
        return self._model().marginals(X)

    def rank(self, X: Any) -> list[NDArray[np.intp]]:
        """For each list, the indices of its candidates from best to worst."""
        return self._model().rank(X)

    def predict_nbest(self, X: Any, k: int = 5) -> list[list[tuple[Any, float]]]:
        """For each row, up to k pairs of an output and its score w·φ, best first."""
        return self._model().nbest(X, k)
