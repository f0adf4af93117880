"""Weights outside the engine: read from whatever ``init`` is, and matched to a model by name."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skbandit.features._vocabulary import Vocabulary, alias
from skbandit.features.encoder import RowEncoder
from skbandit.feedback._records import plain_list
from skbandit.feedback.measures import Numbering
from skbandit.tasks.base import Task

_HAVE_FEATURES = ("coef", "pair_coef")
NOT_FITTED = (
    "is not fitted. A grid search copies the values of its grid without what they learned; wrap "
    "the fitted model in sklearn.frozen.FrozenEstimator to keep it."
)


@dataclass
class Weights:
    """Plain arrays, named and shaped as ``Task.views`` gives them.

    Without ``classes`` or ``feature_names``, that axis is matched by position.
    """

    arrays: dict[str, NDArray[np.float64]]
    classes: list[Any] | None = None
    feature_names: list[str] | None = None
    n_hashed: int | None = None
    #: If they correct a prior, what its scores were multiplied by.
    prior_weight: float | None = None
    #: That of the aliases among the names, if a model file has kept rare ones from being read.
    salt: bytes | None = None


def read_init(init: Any) -> Weights | None:
    """The weights of a fitted model, an array, or a mapping from feature names."""
    if init is None or isinstance(init, Weights):
        return init
    if hasattr(init, "fit"):
        weights = _from_estimator(init)
    else:
        try:
            weights = _from_mapping(init) if isinstance(init, Mapping) else _from_array(init)
        except (TypeError, ValueError) as error:
            raise TypeError(
                "init must be a fitted model, an array or a dict of weights, got "
                f"{reprlib.repr(init)}: {error}."
            ) from None
    for name, array in weights.arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"init has NaN or infinite weights in its {name}.")
    return weights


def _from_array(coef: Any) -> Weights:
    coef = np.asarray(coef.toarray() if sparse.issparse(coef) else coef, dtype=np.float64)
    return Weights({"coef": np.atleast_1d(coef)})


def _from_estimator(model: Any) -> Weights:
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    if not hasattr(model, "_weights") and getattr(model, "state_features_", None) is not None:
        return _from_mapping(model.state_features_, model.transition_features_, model.classes_)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise ValueError(f"init {NOT_FITTED}") from None
    if hasattr(model, "_weights"):
        return model._weights()
    if not (hasattr(model, "coef_") and hasattr(model, "classes_")):
        raise TypeError(f"init must be a linear model, but {type(model).__name__} has no coef_.")
    if hasattr(model, "n_support_") and len(model.classes_) > 2:
        raise ValueError(
            f"{type(model).__name__} has weights for each pair of classes, which init cannot take. "
            "Give it to a bandit estimator as prior, or use LinearSVC."
        )
    coef = model.coef_.toarray() if sparse.issparse(model.coef_) else np.atleast_2d(model.coef_)
    intercept = np.broadcast_to(getattr(model, "intercept_", 0.0), len(coef))
    if len(coef) == 1:  # scikit-learn keeps only the difference between two classes
        coef, intercept = np.r_[-coef, coef] / 2, np.r_[-intercept, intercept] / 2
    names = getattr(model, "feature_names_in_", None)
    return Weights(
        {"coef": coef, "intercept": intercept},
        plain_list(model.classes_),
        None if names is None else list(names),
    )


def _from_mapping(
    weights: Mapping[Any, Any], transitions: Mapping[Any, float] | None = None, classes: Any = ()
) -> Weights:
    """From ``{feature: w}``, ``{(feature, label): w}`` or ``{feature: {label: w}}``."""
    by_label: dict[Any, Any] = {}
    for key, value in weights.items():
        if isinstance(value, Mapping):
            by_label |= {(key, label): weight for label, weight in value.items()}
        elif isinstance(key, tuple):
            by_label[key] = value
    if not by_label and transitions is None:
        coef = np.array(list(weights.values()), dtype=np.float64).T
        return Weights({"coef": coef} if weights else {}, feature_names=list(weights))

    if not all(isinstance(k, tuple) or isinstance(v, Mapping) for k, v in weights.items()):
        raise ValueError("init mixes weights that have a label with weights that have none")
    features, labels = Numbering(), Numbering({label: k for k, label in enumerate(classes)})
    places = [(features[name], labels[label]) for name, label in by_label]
    columns, rows = np.array(places, dtype=np.intp).reshape(-1, 2).T
    arrays = {"coef": np.zeros((len(labels), len(features)))}
    arrays["coef"][rows, columns] = list(by_label.values())
    if transitions is not None:
        arrays["transitions"] = np.zeros((len(labels), len(labels)))
        for (before, after), weight in transitions.items():
            arrays["transitions"][labels[before], labels[after]] = weight
    return Weights(arrays, list(labels), list(features))


def match_columns(weights: Weights, task: Task, column_names: Any = None) -> NDArray[Any]:
    """The model's column for each feature of the weights, or −1. A vocabulary gains them all."""
    encoder, names = task.encoder, weights.feature_names
    if weights.n_hashed not in (None, encoder.n_hashed):
        raise ValueError(f"init hashes its features, so n_features must be {weights.n_hashed}.")
    if names is not None:
        if weights.salt is not None:
            names = _resolve_aliases(names, weights.salt, encoder, column_names)
        if encoder.n_positional is None:
            return encoder.columns_of(names)
        if column_names is None and set(names) <= {f"x{j}" for j in range(encoder.n_columns)}:
            return np.array([int(name[1:]) for name in names], dtype=np.intp)
        if column_names is not None:
            columns = {name: j for j, name in enumerate(column_names)}
            matched = np.array([columns.get(name, -1) for name in names], dtype=np.intp)
            if (matched >= 0).any():
                return matched
        raise ValueError(f"init names features such as {names[:3]}, but X has no such columns.")
    n_given = weights.arrays["coef"].shape[-1]
    if n_given != encoder.n_columns:
        raise ValueError(
            f"init has {n_given} features, but X has {encoder.n_columns}. Make X with the fitted "
            "transformers that init had; in a pipeline, FrozenEstimator keeps them as they are."
        )
    return np.arange(n_given)


def _resolve_aliases(names: list[str], salt: bytes, encoder: RowEncoder, columns: Any) -> list[str]:
    """Aliases of the names that the model has become those. It takes the salt to find the rest."""
    if encoder.n_hashed is not None:
        raise ValueError(
            "init was loaded without its private file, so n_features cannot hash its rare names. "
            "Load it beside that file, or leave n_features out."
        )
    if encoder.n_positional is None:
        old = encoder.vocabulary or Vocabulary()
        encoder.vocabulary, own = Vocabulary(*old.arrays(), old.witnesses(), salt), old.names()
    else:
        own = [f"x{j}" for j in range(encoder.n_columns)] if columns is None else columns
    plain = {alias(name, salt): name for name in own}
    return [plain.get(name, name) for name in names]


def add_weights(weights: Weights, task: Task, table: NDArray[Any], columns: NDArray[Any]) -> None:
    """Add weights into a padded table; labels and features that it lacks are left out."""
    views = task.views(table)
    classes = list(task.classes)
    given = classes if weights.classes is None else weights.classes
    numbers = {label: k for k, label in enumerate(classes)}
    # The entry after the labels is the start of a sequence.
    labels = np.array([*(numbers.get(label, -1) for label in given), len(classes)])
    if classes and not (labels[:-1] >= 0).any():
        raise ValueError(f"init has the labels {given}, none of which is among {classes}.")

    for name, array in weights.arrays.items():
        view = views.get(name)
        label_sizes = array.shape[: array.ndim - (name in _HAVE_FEATURES)]
        fits = view is not None and (
            array.ndim == view.ndim or (array.ndim < view.ndim and name not in _HAVE_FEATURES)
        )
        if view is None or not fits or (label_sizes and label_sizes[-1] != len(given)):
            raise ValueError(
                f"init has {name} of shape {array.shape}, but this model has "
                + (f"shape {view.shape}." if view is not None else "no such weights.")
            )
        axes = [labels[:size] for size in label_sizes] + [columns] * (name in _HAVE_FEATURES)
        source = np.ix_(*(np.flatnonzero(axis >= 0) for axis in axes))
        # Leading axes repeat: first-order transitions hold whatever label came before.
        target: Any = (..., *np.ix_(*(axis[axis >= 0] for axis in axes)))
        if task.encoder.n_hashed is None or weights.feature_names is None:
            view[target] += array[source]
        else:
            np.add.at(view, target, array[source])  # names may collide
