"""From a bandit estimator's parameters to descriptions of its rule and its optimizer."""

import sys
from functools import partial
from typing import Any, NamedTuple

from skbandit.bandit.needs import unmet_needs
from skbandit.engine.parameters import Parameters
from skbandit.engine.positions import read_bias
from skbandit.engine.settings import BY_DOUBT, SOFTMAX, Exploration, OptimizerSettings, RuleSettings
from skbandit.engine.validation import check_value
from skbandit.learning.rules._custom import Custom
from skbandit.learning.rules._paper import CrossEntropy, ExpectedLoss, Pairwise
from skbandit.learning.rules.default import tuning
from skbandit.learning.rules.default._rule import Default
from skbandit.learning.rules.default.design import Design
from skbandit.learning.rules.default.loss_models import list_loss_specs
from skbandit.tasks.base import Task

# AdaGrad's rate is the task's times the objective's.
_RATE_FACTORS = {"expected_loss": 1.0, "pairwise": 0.2, "cross_entropy": 0.5}
_RATES = {"sgd": 0.001, "standardized_sgd": 0.08, "dual_ascent": 1.0}
# Having no baseline, the paper's rules give a sequence gradients that are nearly all noise.
_SEQUENCE_DAMPING = 0.005
_CLIP = 0.01
# For gradient steps, step t counts for t² in the average, which soon forgets the cold start.
_AVERAGE_POWER = 2
_MEGABYTES = 100


class FeedbackKind(NamedTuple):
    """What, besides the parameters and the task, decides the rule."""

    #: A-or-B choices, as opposed to losses.
    compares: bool
    is_log: bool
    #: The name of the loss, if it has one.
    measure: str | None
    #: The rounds after which a log only repeats itself; infinite if none does.
    n_logged: float


def describe_rule(parameters: Parameters, task: Task, feedback: FeedbackKind) -> RuleSettings:
    objective = parameters.objective
    if callable(objective):
        return RuleSettings(partial(Custom, objective, *task.real_parts()))
    if objective == "pairwise":
        return RuleSettings(Pairwise, (parameters.pair_loss == "graded", rival_sign(parameters)))
    if objective == "cross_entropy":
        clip = _CLIP if parameters.clip == "auto" else parameters.clip or 0
        return RuleSettings(CrossEntropy, (clip,))
    if objective == "expected_loss":
        return RuleSettings(ExpectedLoss)
    return RuleSettings(Default, (describe_design(parameters, task, feedback),))


def _variances(task: Task) -> tuple[float, float]:
    """A class has to stand further out to win among many; a label of a set need not at all."""
    variance, shared = tuning.TUNING.variance, tuning.TUNING.shared_variance
    if not task.labels_compete:
        return tuning.TUNING.set_variance, shared * variance / tuning.TUNING.set_variance
    width = (len(task.classes) / 10) ** 0.5 if task.is_choice and task.has_labels else 1
    return width * variance, shared


def describe_design(parameters: Parameters, task: Task, feedback: FeedbackKind) -> Design:
    hint = feedback.measure if parameters.loss_model == "auto" else parameters.loss_model
    megabytes = _MEGABYTES if parameters.memory_size == "auto" else parameters.memory_size
    # A loss that is no distance from a right output leaves nothing to believe in.
    measures = () if hint in task.regressed_measures else task.measures
    return Design(
        tuning.TUNING,
        task.replay_structure,
        task.classes,
        task.stray_parts,
        task.expected_scores,
        loss_specs=list_loss_specs(measures, hint, task.classes),
        hint=hint,
        is_choice=task.is_choice and not task.n_positions,
        labels_compete=task.labels_compete,
        fit_intercept=parameters.get("fit_intercept", False),
        has_rewards=task.may_regress,
        needs_graph=task.needs_graph,
        n_positions=task.n_positions,
        position_bias=read_bias(parameters.get("position_bias"), task.n_positions),
        compares=feedback.compares,
        is_tempered=parameters.temperature is not None,
        has_prior=parameters.get("prior") is not None,
        forgetting=parameters.forgetting,
        rate=1.0 if parameters.learning_rate == "auto" else parameters.learning_rate,
        n_logged=feedback.n_logged,
        n_bytes=int(min(megabytes * 2**20, sys.maxsize // 2)),
    )


def rival_sign(parameters: Parameters) -> int:
    """What multiplies the scores for the second output of the paper's pair."""
    return -1 if parameters.pair_sampling == "opposite" else 1


def describe_exploration(objective: Any, temperature: float | None, epoch_size: int) -> Exploration:
    if temperature is not None:
        return Exploration(temperature, epoch_size)
    return BY_DOUBT if objective == "auto" else SOFTMAX


def describe_optimizer(parameters: Parameters, task: Task) -> OptimizerSettings:
    name, rate = _optimizer(parameters, task), parameters.learning_rate
    if rate == "auto" and name == "adagrad":
        rate = _RATE_FACTORS[_tuned_as(parameters.objective)] * task.learning_rate
    elif rate == "auto":
        rate = _RATES[name]
    average = parameters.average
    if average == "auto":
        average = name == "dual_ascent" or (name == "adagrad" and not parameters.forgetting)
    return OptimizerSettings(
        name,
        rate,
        fit_intercept=parameters.get("fit_intercept", False),
        average=average,
        average_power=tuning.TUNING.average_power if name == "dual_ascent" else _AVERAGE_POWER,
        schedule=parameters.schedule,
        alpha=parameters.alpha,
        momentum=parameters.momentum,
        forgetting=parameters.forgetting,
        damping=_SEQUENCE_DAMPING if task.is_sequence else 1,
        variances=_variances(task),
    )


def _tuned_as(objective: Any) -> str:
    """A user's objective gets the defaults of the paper's first."""
    return "expected_loss" if callable(objective) else objective


def _optimizer(parameters: Parameters, task: Task) -> str:
    """The one that is named, or that ``"auto"`` stands for."""
    if parameters.optimizer != "auto":
        return parameters.optimizer
    if parameters.objective == "auto":
        return "dual_ascent"
    # Algorithm 1 learns to tag better, and twice as fast, without AdaGrad.
    is_plain = _tuned_as(parameters.objective) == "expected_loss" and task.is_sequence
    return "standardized_sgd" if is_plain else "adagrad"


def check_settings(parameters: Parameters, task: Task, feedback: FeedbackKind) -> None:
    """Refuse parameters that do not suit each other, or this kind of feedback."""
    for name, need in unmet_needs(vars(parameters), _optimizer(parameters, task)).items():
        raise ValueError(f"{name}={parameters.get(name)!r} needs {need}.")
    objective = parameters.objective
    if feedback.compares and objective not in ("auto", "pairwise"):
        raise ValueError(
            f"objective={objective!r} needs losses; for A-or-B choices use 'auto' or 'pairwise'."
        )
    if feedback.is_log and not feedback.compares and objective == "pairwise":
        raise ValueError("objective='pairwise' needs a log of pairs, from logged_pairs.")
    check_value("loss_model", parameters.loss_model, ["auto", None, *task.measures])
    if feedback.compares:  # not refused, as the same model may get ratings in another call
        hints = ["loss_model"] if parameters.loss_model else []
        parameters.warn_of_ignored("A-or-B choices", *hints, "position_bias")
