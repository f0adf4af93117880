"""scikit-learn's validation of a table of features, for a model that is no estimator."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from skbandit.feedback._records import is_missing
from skbandit.structures import frames
from skbandit.structures.sparse_input import check_indices

_MATRICES = {np.ndarray, sparse.csr_matrix, sparse.csr_array}
_ROWS = {np.ndarray, list, tuple}


@dataclass(eq=False)
class Columns:
    """The names of a data frame's columns, and the estimator that messages should speak of."""

    estimator_name: str
    names: NDArray[np.object_] | None = None

    def read_plain(self, X: Any, n_columns: int | None) -> Any:
        """What ``validate`` would give, for input that is plainly right; otherwise ``None``.

        scikit-learn's validation takes as long as ten rounds.
        """
        if self.names is not None:
            X = frames.plain_matrix(X, self.names.tolist()) if frames.is_frame(X) else None
        elif type(X) is list and X and type(X[0]) in _ROWS:
            try:
                X = np.asarray(X)
            except (TypeError, ValueError):
                return None
        if type(X) not in _MATRICES:
            return None
        shape = X.shape
        return X if shape[1:] == (n_columns,) and shape[0] and X.dtype.kind in "biuf" else None

    def validate(self, X: Any, n_columns: int | None, reset: bool) -> Any:
        """``X`` as an array or a CSR matrix; ``reset`` takes its names instead of checking them."""
        check_indices(X)
        frames.refuse_lazy(X, "X")
        stand_in = _estimator_named(self.estimator_name)()
        known = {"n_features_in_": n_columns, "feature_names_in_": self.names}
        vars(stand_in).update({name: value for name, value in known.items() if value is not None})
        options = {"accept_sparse": "csr", "ensure_all_finite": False}
        if frames.is_frame(X):
            _refuse_other_columns(X)
            validate_data(stand_in, X, reset=reset, skip_check_array=True)
            checked = check_array(X if frames.is_sparse(X) else frames.to_matrix(X), **options)
        else:
            try:
                checked = validate_data(stand_in, X, reset=reset, **options)
            except (TypeError, ValueError):
                _refuse_texts(X)
                raise
            if checked.dtype == object:  # a list with None in it
                checked = checked.astype(np.float64)
        self.names = getattr(stand_in, "feature_names_in_", None)
        return checked

    def read_dicts(self, rows: list[Any]) -> NDArray[np.float64]:
        """Rows whose keys are the names of the columns, as a matrix."""
        names = [] if self.names is None else list(self.names)
        matrix = np.empty((len(rows), len(names)))
        for row, given in enumerate(rows):
            values = frames.match_keys(given, names, f"row {row} of X")
            if any(isinstance(value, str) for value in values):
                raise ValueError(f"Row {row} has text, but the model was fitted on numbers.")
            matrix[row] = [np.nan if is_missing(value) else value for value in values]
        return matrix


def _refuse_other_columns(frame: Any) -> None:
    if names := frames.non_numeric_columns(frame):
        raise ValueError(
            f"X has dates, lists or text in the columns {names}, but the model needs numbers. "
            "skbandit.tabular_pipeline(model, X) puts transformers for text, categories and dates "
            "in front of it, as your own ColumnTransformer could. Or pass the rows as dicts, whose "
            "strings are categories: X.to_dict('records') in pandas, X.to_dicts() in polars."
        )


def _refuse_texts(X: Any) -> None:
    if not isinstance(X, str) and np.iterable(X) and isinstance(next(iter(X), None), str):
        raise ValueError(
            "X holds texts, but the model needs numbers. Put it in a StreamingPipeline behind a "
            "transformer, such as a HashingVectorizer."
        ) from None


@cache
def _estimator_named(name: str) -> type:
    return type(name, (BaseEstimator,), {})
