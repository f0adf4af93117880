"""Decoding a lattice or forest, from a score for the one output that was shown."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.bandit.base import BanditEstimator
from skbandit.bandit.docs import with_shared_docs
from skbandit.structures.candidates import Candidates
from skbandit.tasks.hypergraph import HypergraphTask


@with_shared_docs
class BanditDecoder(BanditEstimator):
    """A linear model of derivations that is told only the loss of the words that it showed.

    A row of ``X`` is a :class:`Hypergraph`, which is searched anew, and exactly, in every round.
    An output is a list of words. With ``feedback_fn="auto"``, ``y[i]`` is one or several reference
    texts (``"bleu"``; also ``"word_error"``).

    Probabilities are those of derivations, of which several may spell the same words. Take the
    one shown from ``sample(return_index=True)`` and log it as ``index``.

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
    >>> from skbandit import BanditDecoder, Hypergraph
    >>> arcs = [(0, 1, "a", {"lm": -4}), (0, 1, "the", {"lm": -2}), (1, 2, "cat sat")]
    >>> X = [Hypergraph.from_arcs(arcs)]
    >>> BanditDecoder(max_rounds=100, random_state=0).fit(X, ["the cat sat"]).predict(X)
    [['the', 'cat', 'sat']]
    """

    _task_class = HypergraphTask

    def decision_function(self, X: Any) -> list[NDArray[np.float64]]:
        """For each graph, the score of each edge."""
        return self._model().scores(X)

    def predict_marginals(self, X: Any) -> list[NDArray[np.float64]]:
        """For each graph, how often each edge is expected under the model."""
        return self._model().marginals(X)

    def predict_candidates(self, X: Any, k: int = 100) -> list[Candidates]:
        """For each graph, its k best distinct outputs with their features, for a reranker."""
        return self._model().candidates(X, k)

    def predict_nbest(self, X: Any, k: int = 5) -> list[list[tuple[Any, float]]]:
        """For each row, up to k pairs of an output and its score w·φ, best first."""
        return self._model().nbest(X, k)
