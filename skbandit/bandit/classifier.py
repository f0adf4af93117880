"""Classification from a score for the one class that was shown."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from skbandit.bandit.base import BanditEstimator
from skbandit.bandit.docs import with_shared_docs
from skbandit.tasks.multiclass import MulticlassTask


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BanditClassifier(ClassifierMixin, BanditEstimator):
    """A linear classifier that is told only the loss of the class that it chose.

    ``X`` is a dense or sparse matrix, a data frame, or a list of feature dicts. The one named
    loss is ``"zero_one"``.

    A product needs ``classes`` and, if it has a model already, ``init`` or ``prior``. The other
    defaults suit most data.

    Parameters
    ----------
    classes : array-like, default=None
        The classes to choose from; by default those in ``y``, ``init`` and ``prior``.
    {parameters}
    fit_intercept : bool, default=True
        Whether each class has a constant term. The optimizer needs it to centre the features.
    {more_parameters}

    Other Parameters
    ----------------
    {paper}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    coef_ : ndarray of shape (n_classes, n_features)
        A copy of the weights, with a row for each class even if there are two.
    intercept_ : ndarray of shape (n_classes,)
        The constant terms.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbandit import BanditClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> clf = BanditClassifier(max_rounds=3000, random_state=0).fit(X, y)
    >>> clf.score(X, y) > 0.9
    True
    """

    _task_class = MulticlassTask

    classes: Any = None
    fit_intercept: bool = True

    # Not the mixin's accuracy, which cannot read keys or logs.
    score = BanditEstimator.score

    def predict(self, X: Any, *, allowed: Any = None) -> Any:
        """The best class for each row. It draws no random numbers.

        Parameters
        ----------
        X : input of n_rows rows
            As for ``fit``.
        allowed : list of classes, list of such lists, or bool array or frame, default=None
            The classes that all rows, or each row, may take. A frame's columns name them.

        Returns
        -------
        classes : ndarray of shape (n_rows,)
        """
        return self._model().predict(X, self.n_jobs, allowed)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The score of each class; with two classes, the second's lead over the first."""
        return self._model().scores(X)

    def predict_proba(self, X: Any, *, allowed: Any = None) -> NDArray[np.float64]:
        """The model's probability of each class, in the order of ``classes_``."""
        return self._model().marginals(X, allowed)

    def predict_log_proba(self, X: Any, *, allowed: Any = None) -> NDArray[np.float64]:
        """The logarithm of ``predict_proba``, which is exact even where that rounds to 0."""
        return self._model().log_probabilities(X, allowed)

    def add_classes(self, classes: Any) -> Self:
        """Add classes or labels to a fitted model; those that it has already are left alone.

        A new class starts as the average of the others, so that it gets shown and learned. All that
        the model has learned stays, and so do its kept ratings.

        Parameters
        ----------
        classes : array-like
            The labels to add.

        Returns
        -------
        self
        """
        return self._add_classes(classes)

    def remove_classes(self, classes: Any) -> Self:
        """Retire classes or labels of a fitted model. The others score as they did.

        Of the kept ratings, only those that showed a retired class are dropped.

        Parameters
        ----------
        classes : array-like
            The labels to remove. At least one must remain.

        Returns
        -------
        self
        """
        return self._remove_classes(classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
