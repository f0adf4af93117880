"""Classification from a score for the one class that was shown."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from skbandit.bandit.base import BanditModel
from skbandit.bandit.docs import with_shared_docs
from skbandit.base.labels import GrowingLabels
from skbandit.base.methods import MulticlassMethods
from skbandit.base.online import Rounds
from skbandit.base.validation import count_rows
from skbandit.features.encoder import RowEncoder
from skbandit.feedback._judges import Log
from skbandit.feedback._plain import replay_plain
from skbandit.tasks.multiclass import MulticlassTask


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class BanditClassifier(ClassifierMixin, MulticlassMethods, GrowingLabels, BanditModel):
    """A linear classifier that is told only the loss of the class that it chose.

    ``X`` is a dense or sparse matrix, a data frame, or a list of feature dicts. The one named
    loss is ``"zero_one"``.

    Parameters
    ----------
    {feedback}
    classes : array-like, default=None
        The classes to choose from; by default those in ``y`` and ``init``.
    fit_intercept : bool, default=True
        Whether each class has a constant term. AdaGrad needs it to centre the features.
    {learning}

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

    classes: Any = None
    fit_intercept: bool = True

    # Not the mixin's accuracy, which cannot read keys or logs.
    score = BanditModel.score

    def _make_task(self, X: Any, y: Any) -> MulticlassTask:
        return MulticlassTask(RowEncoder(self.n_features))

    def _next_rounds(self, X: Any, y: Any, classes: Any, sample_weight: Any, passed: Any) -> Rounds:
        # In a serving loop the usual way costs more than the round itself. So a plain log goes
        # straight to the loop that took the last log, unless a parameter has changed since.
        engine: Any = self._engine
        task: Any = self._task
        if not (engine and classes is sample_weight is None and passed == (None, None)):
            return super()._next_rounds(X, y, classes, sample_weight, passed)
        loop = engine.loops.get(Log) if engine.state is self._state else None
        if loop is not None and (log := replay_plain(y, task.numbers)) is not None:
            checked = task.check_input(self, X, False)
            if count_rows(checked) == log.n_items:
                return loop, task.encode(checked, None).items, log, None
        rounds = super()._next_rounds(X, y, classes, sample_weight, passed)
        if isinstance(rounds[2], Log):
            engine.loops[Log] = rounds[0]
        return rounds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
