"""Another model's scores, on top of which a model learns a correction."""

import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skbandit.engine.prior_check import Profile, Trial, feature_rows, project, sample_rows
from skbandit.engine.weights import NOT_FITTED, Weights, add_weights
from skbandit.engine.wrappers import unwrap
from skbandit.feedback._records import plain_list
from skbandit.tasks.base import Batch, Task
from skbandit.tasks.scores import make_finite, read_scores


@dataclass(frozen=True, eq=False)
class Prior:
    """``source`` is the estimator's parameter: a fitted estimator or a callable."""

    source: Any
    #: The labels of scores that come without names.
    columns: list[Any] = field(default_factory=list)
    #: Labels that the model has gained since, for which such scores may have columns too.
    added: list[Any] = field(default_factory=list)
    #: What a callable has favoured so far, which outlasts it when another is attached.
    profile: Profile = field(default_factory=Profile)
    trial: Trial = field(init=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"profile": Profile(), "trial": Trial()} | state)  # older pickles

    def __post_init__(self) -> None:
        vars(self)["trial"] = Trial(None if self.is_estimator else self.profile.sums)
        try:
            if self.is_estimator:
                check_is_fitted(self.source)
        except NotFittedError:
            raise ValueError(f"prior {NOT_FITTED}") from None

    @property
    def is_estimator(self) -> bool:
        return not callable(self.source)  # a network may have fit and predict too

    def classes(self) -> list[Any]:
        """The labels that it knows by name."""
        final = unwrap(self.source)[1]
        return plain_list(getattr(final, "classes_", [])) if self.is_estimator else []

    def with_classes(self, classes: list[Any]) -> Self:
        known = {*self.columns, *self.added}
        return replace(self, added=[*self.added, *(x for x in classes if x not in known)])

    def following(self, other: "Prior | None") -> Self:
        """With the profile of the prior that ``init`` had, if that had the same columns."""
        if other is None or (other.columns, other.added) != (self.columns, self.added):
            return self
        return replace(self, profile=Profile(other.profile.sums))

    def shared_weights(self, task: Task) -> Weights | None:
        """The weights of one of this package's models that belong to no feature row."""
        if (model := _model_of(unwrap(self.source)[1], task)) is None:
            return None
        views = model.task.views(model.table())
        shared = {k: v for k, v in views.items() if not k.endswith(("coef", "intercept"))}
        return Weights(shared, list(model.task.classes) or None) if shared else None

    def score(self, task: Task, X: Any, batch: Batch, learns: bool) -> NDArray[np.float64]:
        """Padded scores for the feature rows of ``batch``, which encodes ``X``."""
        structure, n_rows = task.structure(), batch.items.n_rows
        # Scores are laid out as weights are, with a feature row in the place of each feature.
        table = np.zeros((structure.n_shared + 1 + n_rows, structure.stride))
        if n_rows:
            # A copy, because the batch may share the matrix's indices, and trusts them.
            scores = self._ask(task, X.copy() if sparse.issparse(X) else X, batch)
            is_known = _find_known(task, scores.classes or ())
            add_weights(scores, task, table, np.arange(n_rows))
            if not is_known.all():
                by_label = task.views(table)["coef"]
                by_label[~is_known] = by_label[is_known].mean(axis=0)
            adds = learns and task.has_labels and not (self.is_estimator or self.profile.is_full)
            if adds or self.trial.is_open:
                self._observe(task, batch, task.views(table)["coef"], adds)
        return table[structure.n_shared + 1 :]

    def _observe(self, task: Task, batch: Batch, by_label: NDArray[Any], adds: bool) -> None:
        labels, rows = [*self.columns, *self.added], sample_rows(batch.items.n_rows)
        places = {label: k for k, label in enumerate(labels)}
        favoured = np.array([places[x] for x in task.classes])[by_label[:, rows].argmax(axis=0)]
        points = project(feature_rows(batch, rows), task.encoder.vocabulary)
        if self.trial.is_open:
            self.trial.add(favoured, points, labels)
        if adds:
            self.profile.add(favoured, points, len(labels))

    def _ask(self, task: Task, X: Any, batch: Batch) -> Weights:
        items, (transform, final) = batch.items, unwrap(self.source)
        if not self.is_estimator:
            with _noted():
                given = self.source(X)
            shapes = task.score_shapes(batch)
            table, labels = read_scores(given, shapes, items.offset, self.columns, self.added)
        elif (model := _model_of(final, task)) is None:
            with _noted():
                table, labels = task.ask(final, transform, X, batch)
        else:
            with _noted():
                return _scores_of(model, transform(X), batch)
        if table.shape != (items.n_rows, len(labels))[: 1 + task.has_labels]:
            raise ValueError(f"prior gave scores of the wrong shape, {table.shape}.")
        table = make_finite(table, items.bounds, items.offset)
        return Weights({"coef": table.T}, list(labels) or None)


@contextmanager
def _noted() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(
            "This came from prior, which gets X as the bandit estimator does: in a pipeline, "
            "after the transformers."
        )
        raise


def _model_of(estimator: Any, task: Task) -> Any:
    """The model of one of this package's estimators, unless it is to be asked as any other is."""
    if not hasattr(estimator, "_trainer"):
        return None
    model = estimator._model()
    if not isinstance(task, type(model.task)):
        if model.task.is_classifier:
            return None
        raise ValueError(f"prior is a model of {model.task.name} input, not of {task.name} input.")
    if not task.has_labels:  # a row then has one score, whatever the layout
        return model
    defaults: dict[str, Any] = {f.name: f.default for f in fields(task) if f.init}
    for name, default in defaults.items():
        theirs, ours = getattr(model.task, name), getattr(task, name)
        if isinstance(ours, type(default)) and ours == default and not np.array_equal(theirs, ours):
            raise ValueError(f"prior has {name}={theirs!r}, so this model needs it too.")
    return model


def _scores_of(model: Any, X: Any, batch: Batch) -> Weights:
    own = model.encode(X)
    if not np.array_equal(own.items.bounds, batch.items.bounds):
        raise ValueError("The transformers of prior must keep every row, token and candidate.")
    fixed = np.zeros((model.n_fixed_rows, model.stride))
    views = model.task.views(np.r_[fixed, model.inference(own).row_scores()])
    scores = {name: view for name, view in views.items() if name.endswith("coef")}
    return Weights(scores, list(model.task.classes) or None)


def _find_known(task: Task, labels: Sequence[Any]) -> NDArray[np.bool_]:
    """Which of the task's classes are among a prior's labels."""
    known = set(labels)
    is_known = np.array([label in known for label in task.classes], dtype=bool)
    if task.has_labels and not is_known.any():
        raise ValueError(
            f"prior has the labels {reprlib.repr(labels)}, none of which is among "
            f"{reprlib.repr(task.classes)}."
        )
    return is_known
