"""Seeing inside the default rule: ``predict_loss`` and ``status_``."""

import math
from typing import Any

from skbandit.bandit.settings import FeedbackKind, describe_design
from skbandit.engine.model import Model
from skbandit.engine.parameters import Parameters
from skbandit.engine.trainer import Trainer
from skbandit.feedback.records import logged
from skbandit.learning._loop import tallies
from skbandit.learning.rules.default._fields import STREAM, fields_of
from skbandit.learning.rules.default.forecasts import expected_losses
from skbandit.learning.rules.default.guard import GUARD
from skbandit.learning.rules.default.status import Status, describe, warn, why_held
from skbandit.learning.state import State
from skbandit.tasks.logs import replay_decisions

_ANY_LOG = FeedbackKind(compares=False, is_log=True, measure=None, n_logged=math.inf)


def _is_default(model: Model, parameters: Parameters) -> bool:
    """The Banditron has a rule of its own, and explores by ``epsilon``."""
    return parameters.objective == "auto" and model.exploration.epsilon is None


def losses(
    model: Model, parameters: Parameters, X: Any, outputs: Any, index: Any
) -> tuple[Any, Any]:
    """Their means and standard deviations, shaped as ``predict_loss`` returns them."""
    task, batch, indices = model.task, model.encode(X), None
    design = describe_design(parameters, task, _ANY_LOG)
    if not _is_default(model, parameters):
        raise ValueError("predict_loss needs the default rule, objective='auto'.")
    if "learner" not in model.state.vectors and tallies(model.state)[-1, 1]:
        raise ValueError(
            "predict_loss needs the learner's state, which this model lacks: it was loaded without "
            "its private file, saved by an earlier release, or merged from shards. Let it learn "
            "first."
        )
    if outputs is not None:
        records = list(logged(outputs, loss=[None] * len(outputs), index=index))
        if len(records) != len(batch):
            raise ValueError(f"X has {len(batch)} rows, but there are {len(records)} outputs.")
        indices = replay_decisions(task, batch, records).outputs
    elif not (task.is_choice or task.n_positions):
        raise ValueError(f"A {task.name} has too many outputs to list; give one for each row.")
    means, doubts = expected_losses(model.state, design, task.structure(), batch.items, indices)
    if outputs is not None:
        return means, doubts
    if task.has_labels:
        return means.reshape(-1, len(task.classes)), doubts.reshape(-1, len(task.classes))
    return batch.by_item(means), batch.by_item(doubts)


def status(trainer: Trainer, parameters: Parameters) -> Status:
    state, is_default = trainer.model.state, _is_default(trainer.model, parameters)
    if "learner" in state.vectors and is_default:
        return describe(
            state, describe_design(parameters, trainer.model.task, _ANY_LOG), trainer.rater_ids
        )
    n_ratings = int(tallies(state)[-1, 1])
    if not n_ratings:
        return Status(False, 0, reason="No rating has come yet.")
    if is_default:
        return Status(False, n_ratings, reason="No rating has come since it was loaded or merged.")
    return Status(True, n_ratings, reason="This rule takes every rating at its word.")


def warn_if_held(state: State) -> None:
    """At the end of ``fit``, unless a review has warned already."""
    is_held = "learner" in state.vectors and fields_of(state, "stream", STREAM).is_holding
    if is_held and not fields_of(state, "guard", GUARD).warned_at:
        warn(why_held(state))
