"""Sets of labels, from a score for the one set that was shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from skbandit.bandit.base import BanditEstimator
from skbandit.bandit.docs import with_shared_docs
from skbandit.engine.setup import Setup
from skbandit.structures import frames
from skbandit.tasks.multilabel import MultiLabelTask


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BanditMultiLabelClassifier(ClassifierMixin, BanditEstimator):
    """A linear model for each label, told only the loss of the set of labels that was chosen.

    ``X`` is as for :class:`BanditClassifier`. ``y`` is an indicator matrix, dense or sparse, with a
    column of 0 and 1 for each label; outputs are dense ones. The named losses are ``"hamming"``
    (the default), ``"f1"`` and ``"zero_one"``. A callable gets one row, and may also return a list
    with a loss, or ``None``, for each label.

    Parameters
    ----------
    classes : array-like, default=None
        A name for each column, in order, such as ``range(20)``; by default those of a frame
        ``y`` or of ``init``, or the columns' numbers. A frame's columns are matched by name.
    {parameters}
    fit_intercept : bool, default=True
        Whether each label has a constant term.
    {more_parameters}

    Other Parameters
    ----------------
    {paper}

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The name of each column.
    coef_ : ndarray of shape (n_labels, n_features)
        A copy of the weights.
    intercept_ : ndarray of shape (n_labels,)
        The constant terms.
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from skbandit import BanditMultiLabelClassifier
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> clf = BanditMultiLabelClassifier(random_state=0).fit(X, X > 0)
    >>> clf.predict([[1, -1, 1]])
    array([[1, 0, 1]])
    """

    _task_class = MultiLabelTask

    classes: Any = None
    fit_intercept: bool = True

    # Not the mixin's accuracy, which cannot read keys or logs.
    score = BanditEstimator.score

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The score of each label; those above 0 are predicted."""
        return self._model().scores(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The model's probability of each label."""
        return self._model().marginals(X)

    def predict_nbest(self, X: Any, k: int = 5) -> list[list[tuple[Any, float]]]:
        """For each row, up to k pairs of an output and its score w·φ, best first."""
        return self._model().nbest(X, k)

    def _setup(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Setup:
        setup = super()._setup(X, y, sample_weight, classes)
        if frames.is_frame(y):  # a judge gets its rows in the order of the labels, now known
            setup.target = setup.target._replace(values=setup.task.answer_rows(y))
        return setup

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        self._task_class.tag(tags)
        return tags
