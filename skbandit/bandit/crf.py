"""Sequence labelling from a score for the one labelling that was shown."""

from dataclasses import dataclass
from typing import Any, Self

from skbandit.bandit.base import BanditEstimator
from skbandit.bandit.docs import with_shared_docs
from skbandit.engine import attributes
from skbandit.tasks.chain import ChainTask


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BanditCRF(BanditEstimator):
    """A linear-chain conditional random field that is told only the loss of what it tried.

    A row of ``X`` is a sequence: a list of feature dicts or of string lists, as sklearn-crfsuite
    takes them, or a dense or sparse matrix with a row for each token. The named losses are
    ``"hamming"`` (the default), ``"chunk_f1"`` and ``"zero_one"``. A callable may also return a
    list with a loss, or ``None``, for each token.

    Parameters
    ----------
    classes : array-like, default=None
        The labels; by default those in ``y``, ``init`` and ``prior``.
    order : {1, 2}, default=1
        How many earlier labels a transition looks at.
    pair_features : bool, default=False
        At ``order=2``, give each feature a weight for each pair of neighbouring labels too.
    constraints : "bio" or list of pairs of labels, default=None
        Transitions that are never predicted or sampled. In a pair, ``None`` is the start or the
        end of a sequence. ``"bio"`` keeps BIO, BIOES and BILOU chunks well formed.
    {parameters}
    fit_intercept : bool, default=True
        Whether each label has a constant term. The optimizer needs it to centre the features.
    {more_parameters}

    Other Parameters
    ----------------
    {paper}

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The labels, sorted.
    coef_ : ndarray of shape (n_labels, n_features)
        A copy of the weights of features.
    intercept_, start_ : ndarray of shape (n_labels,)
        The weight of a label anywhere, and at the start.
    transitions_ : ndarray of shape (n_labels, n_labels)
        From one label to the next. At ``order=2`` this and ``stop_`` have a leading axis for the
        label before, whose extra last entry is the start of the sequence.
    stop_ : ndarray of shape (n_labels,)
        The weight of a label at the end.
    pair_coef_ : ndarray of shape (n_labels + 1, n_labels, n_features)
        With ``pair_features``; likewise ``pair_intercept_``.
    state_features_, transition_features_ : dict
        The non-zero weights by name, as sklearn-crfsuite gives them.
    {attributes}

    Examples
    --------
    >>> from skbandit import BanditCRF
    >>> X = [[{"word": word} for word in text.split()] for text in ["the dog barks", "dogs bark"]]
    >>> y = [["B-NP", "I-NP", "O"], ["B-NP", "O"]]
    >>> crf = BanditCRF(feedback_fn="chunk_f1", constraints="bio", max_rounds=300, random_state=0)
    >>> crf.fit(X, y).predict(X)
    [['B-NP', 'I-NP', 'O'], ['B-NP', 'O']]
    """

    _task_class = ChainTask

    classes: Any = None
    order: int = 1
    pair_features: bool = False
    constraints: Any = None
    fit_intercept: bool = True

    transitions_ = attributes.weights("transitions")
    start_ = attributes.weights("start")
    stop_ = attributes.weights("stop")
    pair_coef_ = attributes.weights("pair_coef")
    pair_intercept_ = attributes.weights("pair_intercept")
    state_features_ = attributes.Fitted(attributes.state_features)
    transition_features_ = attributes.Fitted(attributes.transition_features)

    def predict_single(self, xseq: Any) -> list[Any]:
        """The best labels of one sequence."""
        return self.predict([xseq])[0]

    def predict_marginals(self, X: Any) -> list[list[dict[Any, float]]]:
        """For each token of each sequence, a dict from label to its probability there."""
        return self._model().marginals(X)

    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        """The marginals of one sequence."""
        return self.predict_marginals([xseq])[0]

    def predict_nbest(self, X: Any, k: int = 5) -> list[list[tuple[Any, float]]]:
        """For each row, up to k pairs of an output and its score w·φ, best first."""
        return self._model().nbest(X, k)

    def add_classes(self, classes: Any) -> Self:
        """Add labels to a fitted model, as :meth:`BanditClassifier.add_classes` does."""
        return self._add_classes(classes)

    def remove_classes(self, classes: Any) -> Self:
        """Retire labels of a fitted model, as :meth:`BanditClassifier.remove_classes` does."""
        return self._remove_classes(classes)
