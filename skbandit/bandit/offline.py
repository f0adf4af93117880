"""Setting up ``fit`` on a log of losses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skbandit.base.model import Data
from skbandit.feedback._judges import Log
from skbandit.feedback.regression import predict_part_losses, select_parts
from skbandit.learning._offline import Offline
from skbandit.learning._rule import Rule
from skbandit.tasks.candidates import CandidatesTask
from skbandit.tasks.multiclass import MulticlassTask

_PARAMETERS = ("pull", "max_importance", "doubly_robust")
# Without `init`, imitation takes one pass, or this share of all rounds if that is less.
_MOST_IMITATION = 0.2
# The power and the cap of importance weights. A sequence's is a product, and so far wilder.
_FOR_CHOICES, _FOR_SEQUENCES = (1.0, 100.0), (0.5, 2.0)


@dataclass(eq=False)
class Plan:
    """What the rule needs to know of one log as a whole."""

    n_imitating: float
    predictions: tuple[Any, Any, Any] | None = None


def make_plan(model: Any, data: Data, log: Log) -> Plan:
    weights = np.ones(len(data.batch)) if data.weights is None else data.weights
    n_answers = int(np.count_nonzero(~np.isnan(log.loss) & (weights > 0)))
    n_passes = model.max_iter
    if model.max_rounds is not None:
        n_passes = model.max_rounds / max(1, int(np.count_nonzero(weights)))
    plan = Plan(n_answers * min(1, _MOST_IMITATION * n_passes) * (model.init is None))
    if getattr(model, "doubly_robust", False):
        structure, items = model._task.structure(), data.batch.items
        offsets, parts = predict_part_losses(structure, items, log.outputs, log.loss, weights)
        shown = offsets + select_parts(structure, items, log.outputs) @ parts.ravel()
        plan.predictions = shown, parts, items.bounds * structure.stride
    return plan


def make_offline_rule(model: Any, plan: Plan, online: Rule, is_traced: bool) -> Rule:
    if is_traced:
        warn_if_set(model, "a loss model, which needs no importance weights")
    power, cap = 1.0, model.max_importance
    if cap == "auto":
        is_choice = isinstance(model._task, MulticlassTask | CandidatesTask)
        power, cap = _FOR_CHOICES if is_choice else _FOR_SEQUENCES
    return Offline(online, is_traced, model.pull, power, cap, plan.n_imitating, plan.predictions)


def warn_if_set(model: Any, ignored_by: str) -> None:
    model._warn_of_ignored(ignored_by, *_PARAMETERS)
