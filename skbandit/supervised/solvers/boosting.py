"""A model whose part scores are a sum of regressors, and the steps that add them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from tqdm.auto import tqdm

from skbandit.engine.model import Model
from skbandit.engine.weights import Weights
from skbandit.io.model_file import Arrays, prefixed, under
from skbandit.learning.rules._supervised import Margin
from skbandit.structures._inference import Linear, Offset, Scorer
from skbandit.structures._items import Items
from skbandit.supervised.solvers.problem import Problem
from skbandit.supervised.solvers.trees import export_tree, import_tree
from skbandit.tasks.base import Batch
from skbandit.tasks.memory import check_memory

# Features of which more are non-zero are handed to the regressor as a dense matrix.
_DENSE = 0.1
_LEARNING_RATE = 0.3
_PARTS_PER_LEAF = 50
_LEAST_ROWS = 5


class BoostedModel(Model):
    is_linear = False

    regressors: list[Any]
    regressor_weights: NDArray[np.float64]
    train_loss: NDArray[np.float64]
    is_dense: bool

    def features(self, items: Items) -> Any:
        if items.n_columns == 0:
            return np.zeros((items.n_rows, 1))
        if self.is_dense:
            check_memory(
                8 * items.n_rows * items.n_columns,
                f"{items.n_rows:,} dense rows of {items.n_columns:,} features",
                "Use a regressor that takes sparse input.",
            )
            return items.matrix().toarray()
        # A copy with the narrowest indices, which trees need, and each feature once in a row.
        own = items.sparse()
        arrays = own.values, own.columns, own.starts
        matrix = sparse.csr_matrix(arrays, (items.n_rows, items.n_columns), copy=True)
        matrix.sum_duplicates()
        return matrix

    def scorer(self, batch: Batch) -> Scorer:
        offsets, columns = np.zeros((batch.items.n_rows, self.stride)), self.task.real_parts()[1]
        if len(offsets):
            features = self.features(batch.items)
            for weight, step in zip(self.regressor_weights, self.regressors, strict=True):
                offsets[:, columns] += weight * step.predict(features).reshape(len(offsets), -1)
        return Offset(Linear(self.state.tables["weights"]), offsets)

    def weights(self) -> Weights:
        raise TypeError("A StructuredBoosting is not linear, so it has no weights to pass on.")

    def export_nonlinear(self) -> Arrays:
        arrays = {"weights": self.regressor_weights, "train_loss": self.train_loss}
        for k, step in enumerate(self.regressors):
            arrays |= prefixed(str(k), export_tree(step))
        return arrays | {"is_dense": np.array([self.is_dense], dtype=np.uint8)}

    def import_nonlinear(self, arrays: Arrays) -> None:
        (n_trees,), self.is_dense = arrays["weights"].shape, bool(arrays["is_dense"])
        self.regressor_weights, self.train_loss = arrays["weights"], arrays["train_loss"]
        sizes = max(1, self.n_known), len(self.task.real_parts()[1])
        self.regressors = [import_tree(under(str(k), arrays), *sizes) for k in range(n_trees)]


def boost(
    problem: Problem,
    model: BoostedModel,
    *,
    regressor: Any,
    is_weighted: bool,
    learning_rate: float | str,
    alpha: float,
    max_iter: int,
    random: np.random.Generator,
    verbose: bool,
) -> None:
    """Give a new model its regressors."""
    items, table = problem.items, model.state.used_tables()["weights"]
    regressor = _choose_regressor(regressor, problem, is_weighted)
    is_full = items.matrix().nnz > _DENSE * items.n_rows * items.n_columns
    model.is_dense = is_full or not get_tags(regressor).input_tags.sparse
    features, offsets = model.features(items), np.zeros((items.n_rows, model.stride))
    scorer, sweep = Offset(Linear(table), offsets), problem.sweep(Margin())
    row_weights = np.repeat(problem.weights, np.diff(items.bounds))
    on_target, columns = _on_target(problem), model.task.real_parts()[1]
    shared = table[: model.n_fixed_rows - 1].reshape(-1)
    rate = _LEARNING_RATE * problem.cost_size if isinstance(learning_rate, str) else learning_rate

    model.regressors = []
    loss, by_row, by_shared = sweep.part_directions(scorer)
    losses = [loss]
    for _ in tqdm(range(max_iter), unit=" regressors", disable=not verbose):
        if loss == 0:
            break
        # Rows that neither output uses say nothing, and in a large graph they are nearly all.
        rows = np.flatnonzero((on_target | by_row.any(axis=1)) & (row_weights > 0))
        wanted = by_row[np.ix_(rows, columns)]
        step = _seeded(regressor, random).fit(
            features if len(rows) == items.n_rows else features[rows],
            wanted if len(columns) > 1 else wanted[:, 0],
            **{"sample_weight": row_weights[rows]} if is_weighted else {},
        )
        model.regressors.append(step)
        offsets *= 1 - alpha
        table *= 1 - alpha
        offsets[:, columns] += rate * step.predict(features).reshape(items.n_rows, -1)
        shared += rate * by_shared
        loss, by_row, by_shared = sweep.part_directions(scorer)
        if not np.isfinite(loss):
            raise ValueError(f"The scores diverge at learning_rate={rate:g}. Lower it.")
        losses.append(loss)
    model.train_loss = np.array(losses)
    model.regressor_weights = rate * (1 - alpha) ** np.arange(len(model.regressors))[::-1]


def _choose_regressor(regressor: Any, problem: Problem, is_weighted: bool) -> Any:
    if regressor is None:
        n_leaves = min(max(len(problem.answers.targets.flat()) // _PARTS_PER_LEAF, 16), 256)
        regressor = DecisionTreeRegressor(max_leaf_nodes=n_leaves, min_samples_leaf=_LEAST_ROWS)
        if is_weighted:  # or a leaf of light rows alone would vote as loudly as any other
            share = (_LEAST_ROWS - 1) / max(problem.items.n_rows, 2 * _LEAST_ROWS)
            regressor.set_params(min_weight_fraction_leaf=share)
    if is_weighted and not has_fit_parameter(regressor, "sample_weight"):
        raise ValueError(f"{type(regressor).__name__} does not take sample_weight.")
    if problem.task.structure().width > 1 and not get_tags(regressor).target_tags.multi_output:
        return MultiOutputRegressor(regressor)
    return regressor


def _on_target(problem: Problem) -> NDArray[np.bool_]:
    """Which feature rows have a part of the target."""
    if problem.task.has_labels:
        return np.ones(problem.items.n_rows, dtype=bool)
    used = np.zeros(problem.items.n_rows, dtype=bool)
    for start, target in zip(problem.items.bounds, problem.answers.targets, strict=False):
        used[start:][target] = True
    return used


def _seeded(regressor: Any, random: np.random.Generator) -> Any:
    """A clone, with a seed of its own wherever none is set."""
    twin = clone(regressor)
    names = [k for k, v in twin.get_params().items() if k.endswith("random_state") and v is None]
    return twin.set_params(**{name: int(random.integers(2**31)) for name in names})
