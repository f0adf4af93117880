"""The margin-infused relaxed algorithm."""

from dataclasses import dataclass
from typing import Any, ClassVar

from skbandit.base.model import Data
from skbandit.base.online import Lesson
from skbandit.base.validation import BOOLEAN, POSITIVE
from skbandit.feedback.measures import TEXT_MEASURES
from skbandit.learning._hope_fear import GuidedHopeAndFear
from skbandit.learning._optimizer import Optimizer
from skbandit.learning._rule import Rule
from skbandit.learning._supervised import PassiveAggressive
from skbandit.supervised.answers import choose_loss
from skbandit.supervised.docs import with_shared_docs
from skbandit.supervised.online import OnlineSupervised
from skbandit.supervised.problem import Problem
from skbandit.tasks.hypergraph import HypergraphTask

_STREAM_STEP = 0.01


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class StructuredMIRA(OnlineSupervised):
    """Passive-aggressive learning: the least step that gives the target its margin on this row.

    The step is τ (φ(target) − φ(fear)), where fear maximises score + Δ, and τ is at most ``C``.

    Parameters
    ----------
    {structure}
    C : float or "auto", default="auto"
        The largest τ. In ``fit``, ``"auto"`` follows the scale of the features and costs, and
        stretches a table of costs to the scale of ``init``'s scores. In a stream
        it is 0.01.
    hope : bool or "auto", default="auto"
        Aim at the output that maximises score − Δ, not at the one of least loss (Chiang 2012).
        ``"auto"`` does so where ``y`` holds reference texts, which are mostly out of reach.
    max_iter : int, default=10
        The passes that ``fit`` makes.
    {online}
    {common}
    {jobs}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from skbandit import Candidates, StructuredMIRA
    >>> X = [Candidates([{"lm": -4.0}, {"lm": -2.0}], items=["cat a sat", "a cat sat"])]
    >>> StructuredMIRA(random_state=0).fit(X, ["the cat sat"]).predict(X)
    ['a cat sat']
    """

    _constraints: ClassVar[dict[str, list[Any]]] = OnlineSupervised._constraints | {
        "C": ["auto", POSITIVE],
        "hope": ["auto", BOOLEAN],
    }

    C: float | str = "auto"
    hope: bool | str = "auto"

    def _make_lesson(self, data: Data, *, passes: bool, passed: Any = None) -> Lesson:
        lesson, hope = super()._make_lesson(data, passes=passes), self.hope
        loss = choose_loss(self._task, data, self.loss)
        if hope and loss in TEXT_MEASURES and isinstance(self._task, HypergraphTask):
            return Lesson(self._task.guided_judge(loss, data.batch, data.target.values), "guided")
        return lesson._replace(rule_key=loss in TEXT_MEASURES if hope == "auto" else bool(hope))

    def _unit(self, problem: Problem) -> float:
        if self.C != "auto" or problem.answers.costs is None:
            return problem.cost_size
        # Beside the large scores of a decoder's weights, hope and fear would both be the best.
        scores = problem.items.matrix() @ self.coef_
        unit = max(problem.cost_size, problem.spread(scores))
        self._state.vector("cost_weight", 1)[0] = unit / problem.cost_size
        return unit

    def _make_rule(self, rule_key: bool | str) -> Rule:
        largest = self.C
        if isinstance(largest, str):
            n_rows, row_size, unit = self._training_set
            unit = 1.0 if rule_key == "guided" else unit  # its Δ counts words
            largest = unit / row_size if n_rows else _STREAM_STEP
        if rule_key == "guided":
            return GuidedHopeAndFear(largest)
        cost_weight = self._state.vector("cost_weight", 1)[0] or 1.0
        return PassiveAggressive(largest, bool(rule_key), self._has_intercept, cost_weight)

    def _make_optimizer(self) -> Optimizer:
        return self._plain_steps(0.0)
