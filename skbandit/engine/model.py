"""A task and its weights: scoring, predicting and sampling."""

import copy
import math
import sys
import threading
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from skbandit.engine.data import Data, check_supervision
from skbandit.engine.draws import Draws
from skbandit.engine.policies import EpsilonGreedy
from skbandit.engine.pool import WorkerPool
from skbandit.engine.prior import Prior
from skbandit.engine.requests import encode_rated
from skbandit.engine.settings import SOFTMAX
from skbandit.engine.validation import check_value, count_rows, integer
from skbandit.engine.weights import Weights
from skbandit.io.model_file import Arrays
from skbandit.learning._loop import count_rounds, inverse_temperature
from skbandit.learning.rules.default._policy import Showing, prediction_weights
from skbandit.learning.rules.default.tuning import TUNING
from skbandit.learning.state import State
from skbandit.structures import frames
from skbandit.structures._inference import Inference, Offset, Scorer
from skbandit.structures._items import Sequences
from skbandit.structures._products import DenseInference
from skbandit.structures.candidates import Candidates
from skbandit.tasks.base import Batch, Task
from skbandit.tasks.columns import Columns
from skbandit.tasks.memory import check_table
from skbandit.tasks.outputs import Outputs

# Starting threads pays only for more rows than this.
_FEW_ITEMS = 256
# In jobs, the encoded input never fills the memory, and a fast thread takes more than a slow one.
_ITEMS_PER_JOB = 1024
# For each thread. A matrix's rows are so quick that more jobs would be mostly overhead.
_JOBS_ON_A_MATRIX = 8


class Model:
    """It does not know how its weights came about.

    Asking takes no lock. That is safe beside learning because the task, and so the layout of the
    weights, never changes, and because features get their weights before they count as known.
    """

    #: Whether the weights are all that there is to it.
    is_linear: ClassVar[bool] = True
    #: Another model, whose scores the weights correct.
    prior: Prior | None = None
    #: The estimator's ``classes`` when they were last accepted. Labels may have come or gone since.
    declared: Any = None
    #: The rounds that came with ``init``. Only the ``fit`` that took them over needs to know.
    n_inherited: int = 0
    #: The labels that have been removed. Ratings of them may still be on their way.
    retired: tuple[Any, ...] = ()
    #: Why it was loaded without the state that it was saved with, until learning has said so.
    lost_state: str | None = None

    def __init__(self, task: Task, columns: Columns, state: State | None = None) -> None:
        self.columns, self.exploration, self.draws = columns, SOFTMAX, Draws()
        self.lay_out(task, state)

    def lay_out(self, task: Task, state: State | None = None) -> None:
        """Take a task, by default with weights of zero. Only for a model that is not in use yet."""
        self.task, structure = task, task.structure()
        #: The rows of the table of weights that come before the features', and their length.
        self.n_fixed_rows, self.stride = structure.n_shared + 1, structure.stride
        self.state = state or State(self._rows_needed())
        self.state.table("weights", self.stride)

    def copy(self) -> Self:
        """A twin that learning leaves alone; hold the lock meanwhile."""
        twin, encoder = copy.copy(self), self.task.encoder
        twin.task, twin.state = copy.copy(self.task), copy.copy(self.state)
        twin.task.encoder = replace(encoder, vocabulary=copy.copy(encoder.vocabulary))
        return twin

    # ---- Taking data in

    @property
    def n_known(self) -> int:
        """The number of features that have weights."""
        return self.state.n_rows - self.n_fixed_rows

    def encode(self, X: Any, allowed: Any = None) -> Batch:
        checked = self.task.check_input(X, self.columns, False)
        batch = self.add_prior(self.task.encode(checked, self.n_known), X, checked)
        if allowed is not None:
            self.task.restrict(batch, allowed)
        return batch

    def read(
        self, X: Any, y: Any, sample_weight: Any = None, grow: bool = False, is_bandit: bool = False
    ) -> Data:
        """Check and encode data. If it may ``grow`` the vocabulary, call ``grow`` next."""
        checked = self.task.check_input(X, self.columns, False)
        target, weights = check_supervision(self.task, checked, y, sample_weight)
        if grow and is_bandit:
            batch = encode_rated(self.task, checked, target, weights)
        else:
            batch = self.task.encode(checked, None if grow else self.n_known)
        self.add_prior(batch, X, checked, learns=grow)
        return Data(batch, target, weights, X if hasattr(X, "__getitem__") else checked)

    def add_prior(
        self, batch: Batch, X: Any, checked: Any, rows: slice | None = None, learns: bool = False
    ) -> Batch:
        """Give the batch that encodes those rows the prior's scores, if there is one."""
        if self.prior is not None:
            X = X if frames.is_frame(X) else checked  # it may want a data frame's names
            X = X if rows is None else _safe_indexing(X, rows)
            batch.items.prior = self.prior.score(self.task, X, batch, learns)
        return batch

    def grow(self) -> None:
        """Give weights to the features that the vocabulary has gained."""
        if self.n_fixed_rows + self.task.encoder.n_columns > self.state.n_rows:
            self.state.grow(self._rows_needed())

    def _rows_needed(self) -> int:
        n_rows = self.n_fixed_rows + self.task.encoder.n_columns
        check_table(n_rows, self.stride)
        return n_rows

    # ---- The weights

    def table(self) -> NDArray[np.float64]:
        """A padded copy of the weights that ``predict`` uses."""
        state = self.state
        n_rows = state.n_rows  # first: the tables grow before it does
        return prediction_weights(state).table(n_rows)

    def feature_names(self) -> list[str] | None:
        if (vocabulary := self.task.encoder.vocabulary) is not None:
            return vocabulary.names()[: self.n_known]
        return None if self.columns.names is None else list(self.columns.names)

    def weights(self) -> Weights:
        task = self.task
        classes = list(task.classes) if task.has_labels else None
        prior_weight = None if self.prior is None else float(self.state.prior_weight()[0])
        arrays, names, encoder = task.views(self.table()), self.feature_names(), task.encoder
        salt = None if encoder.vocabulary is None else encoder.vocabulary.salt
        return Weights(arrays, classes, names, encoder.n_hashed, prior_weight, salt)

    def export_nonlinear(self) -> Arrays:
        """Whatever ``scorer`` needs besides the weights."""
        return {}

    def import_nonlinear(self, arrays: Arrays) -> None:
        pass

    # ---- Scores, and the distribution that is shown

    def scorer(self, batch: Batch) -> Scorer:
        linear, prior = prediction_weights(self.state), batch.items.prior
        return linear if prior is None else Offset(linear, prior, self.state.prior_weight()[0])

    def inference(self, batch: Batch) -> Inference:
        """For scores and best outputs."""
        return DenseInference(self.task.structure(), self.scorer(batch), batch.items)

    def belief(self, batch: Batch) -> Inference:
        """For marginals and pairs: the model's own distribution, at its temperature."""
        temperature, epoch_size, epsilon, _ = self.exploration
        structure, scorer = self.task.structure(), self.scorer(batch)
        if epsilon is not None:
            return EpsilonGreedy(structure, scorer, batch.items, epsilon)
        n_rounds = count_rounds(self.state) if epoch_size else 0
        scale = inverse_temperature(temperature, epoch_size, n_rounds)
        return Inference(structure, scorer, batch.items, scale)

    def policy(self, batch: Batch) -> Inference:
        """What ``sample`` draws from: the belief, unless the default rule has its own."""
        if not self.exploration.by_doubt:
            return self.belief(batch)
        return Showing(self.task.structure(), self.scorer(batch), batch.items, self.state, TUNING)

    # ---- Asking

    def predict(self, X: Any, n_jobs: int | None, allowed: Any = None) -> Any:
        if allowed is not None:
            return self._best(self.encode(X, allowed))
        given, X = X, self.task.check_input(X, self.columns, False)
        n_rows = count_rows(X)
        n_threads = 1 if n_rows <= _FEW_ITEMS else effective_n_jobs(n_jobs)
        if n_threads == 1 and n_rows <= _ITEMS_PER_JOB:
            return self._best(self.add_prior(self.task.encode(X, self.n_known), given, X))
        jobs_each = math.ceil(n_rows / n_threads / _ITEMS_PER_JOB)
        if type(X) is not list:
            jobs_each = min(jobs_each, _JOBS_ON_A_MATRIX)
        size = math.ceil(n_rows / n_threads / jobs_each)
        one_at_a_time = threading.Lock()  # a prior need not be safe for threads

        def predict_job(job: int, turn: int) -> Any:
            rows = slice(job * size, (job + 1) * size)
            batch = self.task.encode_slice(X, rows.start, rows.stop, self.n_known)
            with one_at_a_time:
                self.add_prior(batch, given, X, rows)
            return self._best(batch)

        with WorkerPool(n_threads) as pool:
            pieces = pool.run(predict_job, math.ceil(n_rows / size))
        if all(isinstance(piece, np.ndarray) for piece in pieces):
            return np.concatenate(pieces)
        return Outputs(output for piece in pieces for output in piece)

    def _best(self, batch: Batch) -> Any:
        return self.task.decode_all(batch, self.inference(batch).best())

    def scores(self, X: Any) -> Any:
        batch = self.encode(X)
        return self.task.format_scores(batch, self.inference(batch).row_scores())

    def marginals(self, X: Any, allowed: Any = None) -> Any:
        batch = self.encode(X, allowed)
        return self.task.format_marginals(batch, self.belief(batch).row_marginals())

    def log_probabilities(self, X: Any, allowed: Any = None) -> NDArray[np.float64]:
        """Of each class, even where the probability itself underflows."""
        batch = self.encode(X, allowed)
        belief = self.belief(batch)
        chances = self.task.format_marginals(batch, belief.row_marginals())
        is_tiny = chances < sys.float_info.min
        logs = np.log(np.where(is_tiny, 1, chances))
        for k in np.flatnonzero(is_tiny.any(axis=0)):
            exact = belief.log_prob(Sequences.of_singles(np.full(len(batch), k)))
            logs[is_tiny[:, k], k] = exact[is_tiny[:, k]]
        return logs if (mask := batch.items.allowed) is None else np.where(mask, logs, -np.inf)

    def rank(self, X: Any) -> list[NDArray[np.intp]]:
        return [np.argsort(-scores, kind="stable") for scores in self.scores(X)]

    def nbest(self, X: Any, k: int) -> list[list[tuple[Any, float]]]:
        batch, found = self._k_best(X, k)
        return [
            [(self.task.decode(batch, row, index), score) for index, score in best]
            for row, best in enumerate(found)
        ]

    def candidates(self, X: Any, k: int) -> list[Candidates]:
        batch, found = self._k_best(X, k)
        return [self.task.format_candidates(batch, row, best) for row, best in enumerate(found)]

    def _k_best(self, X: Any, k: int) -> tuple[Batch, list[list[tuple[list[int], float]]]]:
        check_value("k", k, [integer(1)])
        batch = self.encode(X)
        return batch, self.inference(batch).k_best(min(k, sys.maxsize))

    def sample(
        self, X: Any, explore: float, allowed: Any, random_state: Any, return_index: bool
    ) -> tuple[Any, ...]:
        batch = self.encode(X, allowed)
        seed, stream = self.draws.take(batch.items.n_items, random_state)
        indices, log_prob = self._draw(batch, seed, stream, explore)
        shown = self.task.decode_all(batch, indices), log_prob
        return (*shown, self.task.export_indices(indices)) if return_index else shown

    def _draw(
        self, batch: Batch, seed: int, stream: int, explore: float
    ) -> tuple[Sequences, NDArray[np.float64]]:
        """The default rule's policy is used again: setting it up takes longer than a draw."""
        if not self.exploration.by_doubt or self.task.needs_graph:  # it would hold on to the graphs
            return self.policy(batch).sample(seed, stream, explore)
        idle = self.state.idle
        try:
            policy = idle.pop()
        except IndexError:
            policy = self.policy(batch)
        else:
            policy.bind(self.scorer(batch), batch.items)
        drawn = policy.sample(seed, stream, explore)
        policy.release()
        idle.append(policy)
        return drawn

    def sample_pairs(
        self, X: Any, sign: int, allowed: Any, random_state: Any, return_index: bool
    ) -> tuple[Any, ...]:
        """``sign`` is as for ``Inference.sample_pairs``."""
        batch = self.encode(X, allowed)
        self.task.prepare_pairs(batch)
        seed, stream = self.draws.take(len(batch), random_state)
        pair = self.belief(batch).sample_pairs(seed, stream, sign)
        shown = tuple(self.task.decode_all(batch, indices) for indices in pair)
        return (*shown, *map(self.task.export_indices, pair)) if return_index else shown
