"""What the bandit estimators share: learning, sampling and scoring."""

import pickle
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

from skbandit.bandit import offline, scoring, settings
from skbandit.bandit.draws import Draws
from skbandit.bandit.judging import choose_source, make_feedback
from skbandit.bandit.settings import RuleKey
from skbandit.base.model import Data
from skbandit.base.online import Lesson, OnlineModel
from skbandit.base.validation import BOOLEAN, CALLABLE, POSITIVE, Option, check_value, number
from skbandit.feedback._judges import Log
from skbandit.learning._loop import loss_range
from skbandit.learning._optimizer import Optimizer
from skbandit.learning._rule import Rule
from skbandit.tasks.base import Batch

_NAME = Option("the name of a loss", lambda name: isinstance(name, str))
_SHARE = Option("1", lambda x: isinstance(x, Real) and x == 1), number(0, 1)
_NONE_PASSED = (None, None)
# Fewer equal losses than this may well be chance.
_SUSPICIOUS_ROUNDS = 50


@dataclass(kw_only=True, repr=False, eq=False)
class BanditModel(OnlineModel):
    """A dataclass only so that ``__init__``, which just stores the parameters, is written once."""

    _constraints: ClassVar[dict[str, list[Any]]] = {
        "clip": ["auto", None, *_SHARE],
        "doubly_robust": [BOOLEAN],
        "feedback_fn": [_NAME, CALLABLE],
        "loss_model": [_NAME, None],
        "max_importance": ["auto", POSITIVE],
        "objective": ["auto", "expected_loss", "pairwise", "cross_entropy"],
        "pair_loss": ["binary", "graded"],
        "pair_sampling": ["opposite", "independent"],
        "preference_fn": [None, CALLABLE],
        "pull": [number(0)],
    }

    feedback_fn: Any = "auto"
    preference_fn: Any = None
    loss_model: str | None = "auto"
    objective: str = "auto"
    n_features: int | None = None
    init: Any = None
    max_iter: int = 10
    max_rounds: int | None = None
    optimizer: str = "auto"
    learning_rate: float | str = "auto"
    schedule: str = "constant"
    momentum: float = 0.0
    alpha: float = 0.0
    average: bool | str = "auto"
    forgetting: float = 0.0
    temperature: float | None = None
    epoch_size: int | None = None
    clip: float | str | None = "auto"
    pair_loss: str = "binary"
    pair_sampling: str = "opposite"
    pull: float = 0.2
    max_importance: float | str = "auto"
    doubly_robust: bool = False
    early_stopping: bool = False
    validation_fraction: float = 0.1
    validation_interval: int | None = None
    n_iter_no_change: int | None = 5
    random_state: Any = None
    verbose: int = 0
    n_jobs: int | None = None

    _draws: Draws = field(init=False)
    #: Whether ``fit`` is making passes over a log of losses right now.
    _fits_a_log = False
    #: The judges that were passed to the last call that learned, for ``score`` to use.
    _passed: tuple[Any, Any] = field(init=False, default=_NONE_PASSED)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if any(map(callable, self._passed)):
            try:
                pickle.dumps(self._passed)
            except Exception:
                # A lambda or a connection given to one call must not make the model unsaveable.
                del state["_passed"]
        return state

    # ---- Learning

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        feedback_fn: Any = None,
        preference_fn: Any = None,
        X_dev: Any = None,
        y_dev: Any = None,
    ) -> Self:
        """Start afresh and make shuffled passes over the rows, asking one question a round.

        If the judge raises, or Ctrl-C arrives, the model keeps every finished round.

        Parameters
        ----------
        X : input of n_rows rows
            See the class for what a row is.
        y : array-like of length n_rows, default=None
            Hidden answers; keys from ``as_keys``; a log from ``logged`` or ``logged_pairs``; or
            ``None``, which hands the rows of ``X`` to a callable judge.
        sample_weight : array-like of shape (n_rows,), default=None
            Multiplies a row's gradient. Rows of weight 0 are never shown.
        feedback_fn, preference_fn : str or callable, default=None
            Override the parameters, for this call and for ``score`` after it.
        X_dev, y_dev : default=None
            A dev set, whose loss goes into ``history_`` and decides ``early_stopping``.

        Returns
        -------
        self
        """
        try:
            self._fit(X, y, sample_weight, X_dev, y_dev, passed=(feedback_fn, preference_fn))
        finally:
            if self.__dict__.pop("_fits_a_log", False):
                self._engine = None  # its rule holds on to the log, and its rate is a log's
        least, greatest = loss_range(self._state)
        if 0 < least == greatest != 0.5 and self.n_rounds_ >= _SUSPICIOUS_ROUNDS:
            warnings.warn(f"Every output got the same loss, {least:g}.", stacklevel=2)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        feedback_fn: Any = None,
        preference_fn: Any = None,
    ) -> Self:
        """Play one round on each row, in order, keeping what was learned before.

        How a stream is cut into batches makes no difference to the weights.

        Parameters
        ----------
        X, y, sample_weight, feedback_fn, preference_fn
            As for ``fit``.
        classes : array-like, default=None
            The label set, if the parameter of that name is not set and the first batch might
            lack some labels.

        Returns
        -------
        self
        """
        self._partial_fit(X, y, classes, sample_weight, (feedback_fn, preference_fn))
        return self

    def _set_up(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Data:
        data = super()._set_up(X, y, sample_weight, classes)
        self._draws, self._passed = Draws(self._seed), _NONE_PASSED
        return data

    def _make_lesson(self, data: Data, *, passes: bool, passed: Any = None) -> Lesson | None:
        passed = passed or _NONE_PASSED
        source = choose_source(self, *passed)
        if passes and not data.target.values and self._n_rounds_to_play(1) == 0:
            return None
        judge, compares, measure = make_feedback(self._task, data, source)
        if compares and self.objective not in ("auto", "pairwise"):
            raise ValueError(
                f"objective={self.objective!r} needs losses; for A-or-B choices use 'auto' or "
                "'pairwise'."
            )
        if judge.is_log and not compares and self.objective == "pairwise":
            raise ValueError("objective='pairwise' needs a log of pairs, from logged_pairs.")
        if not judge.is_log or passed != _NONE_PASSED:
            self._passed = passed
        if passes and not (isinstance(judge, Log) and self.objective == "auto"):
            offline.warn_if_set(self, "fit, except on a log of losses with objective='auto'")
        elif not passes and self._engine is None and not self._n_fit_rows:
            offline.warn_if_set(self, "partial_fit")
        if compares:
            return Lesson(judge, RuleKey("choices"))
        loss_model = measure if self.loss_model == "auto" else self.loss_model
        if passes and isinstance(judge, Log) and self.objective == "auto":
            self._fits_a_log = True
            return Lesson(judge, RuleKey("log", loss_model, offline.make_plan(self, data, judge)))
        return Lesson(judge, RuleKey("losses", loss_model))

    def _make_rule(self, rule_key: RuleKey) -> Rule:
        check_value("loss_model", self.loss_model, ["auto", None, *self._task.measures])
        if rule_key.feedback == "choices" and self.loss_model not in ("auto", None):
            warnings.warn("loss_model is ignored with A-or-B choices.", stacklevel=2)
        return settings.make_rule(self, rule_key)

    def _make_optimizer(self) -> Optimizer:
        settings.warn_of_ignored(self)
        return settings.make_optimizer(self)

    def _make_validator(self, data: Data, passed: Any = None) -> Callable[[], float]:
        source = choose_source(self, *(passed or _NONE_PASSED))
        feedback = make_feedback(self._task, data, source, strict=False)
        return partial(scoring.validation_loss, self, data, feedback)

    # ---- Scoring

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """One minus the mean loss of ``predict``, by the judge that the model last learned from.

        On a log of decisions it is a lower confidence bound of that, 0 without overlap. On A-or-B
        feedback it is the share of choices that the model agrees with. Unanswered rows are left
        out.

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``.

        Returns
        -------
        score : float
        """
        data = self._take(X, y, sample_weight)
        source = choose_source(self, *self._passed)
        return scoring.score(self, data, make_feedback(self._task, data, source, strict=False))

    # ---- Serving

    def sample(
        self,
        X: Any,
        *,
        explore: float = 1.0,
        allowed: Any = None,
        random_state: Any = None,
        return_index: bool = False,
    ) -> tuple[Any, ...]:
        """Draw an output to show for each row. It works before any feedback.

        Parameters
        ----------
        X : input of n_rows rows
            As for ``fit``.
        explore : float in [0, 1], default=1
            The chance that a row gets a sample of the model's distribution; otherwise it gets
            the output of ``predict``.
        allowed : list of lists of classes, or bool array (n_rows, n_classes), default=None
            For a classifier, the classes that each row may take. Log it too.
        random_state : int, RandomState or Generator, default=None
            By default every call draws new numbers. They follow from the estimator's
            ``random_state``, except in a loaded, copied or forked model, which gets fresh ones.
        return_index : bool, default=False
            Also return which candidate or derivation each output is, for ``logged(index=...)``.

        Returns
        -------
        outputs : array or list of length n_rows
        log_prob : ndarray of shape (n_rows,)
            The exact log-probability of showing each, under the mixture.
        index : array or list of length n_rows
            Only with ``return_index``.
        """
        if not (type(explore) is float and 0 <= explore <= 1):
            check_value("explore", explore, list(_SHARE))
        batch = self._encode_to_show(X, allowed)
        seed, stream = self._draws.take(batch.items.n_items, random_state)
        indices, log_prob = self._inference(batch).sample(seed, stream, explore)
        shown = self._task.decode_all(batch, indices), log_prob
        return (*shown, self._task.export_indices(indices)) if return_index else shown

    def sample_pairs(
        self, X: Any, *, allowed: Any = None, random_state: Any = None, return_index: bool = False
    ) -> tuple[Any, ...]:
        """Draw two outputs for each row, for a person to choose between.

        They are plausible, look different unless the row has only one output, and are on random
        sides. With ``objective="pairwise"`` they are the paper's: ``a`` from the model and ``b``
        as ``pair_sampling`` says. Pass the choices to ``logged_pairs``.

        Parameters
        ----------
        X, allowed, random_state, return_index
            As for ``sample``.

        Returns
        -------
        a, b : arrays or lists of length n_rows
        index_a, index_b : arrays or lists of length n_rows
            Only with ``return_index``.
        """
        batch = self._encode_to_show(X, allowed)
        self._task.prepare_pairs(batch)
        seed, stream = self._draws.take(len(batch), random_state)
        sign = settings.rival_sign(self) if self.objective == "pairwise" else 0
        pair = self._inference(batch).sample_pairs(seed, stream, sign)
        shown = tuple(self._task.decode_all(batch, indices) for indices in pair)
        return (*shown, *map(self._task.export_indices, pair)) if return_index else shown

    def _encode_to_show(self, X: Any, allowed: Any) -> Batch:
        if "_state" not in vars(self):
            self._set_up_for(X)
        return self._encode(X, allowed)
