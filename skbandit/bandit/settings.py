"""From a bandit estimator's parameters to the rule and optimizer that they describe."""

import warnings
from typing import Any, Literal, NamedTuple

from skbandit.bandit.offline import Plan, make_offline_rule
from skbandit.learning._adagrad import AdaGrad
from skbandit.learning._default import Default
from skbandit.learning._optimizer import Momentum, Optimizer
from skbandit.learning._paper import CrossEntropy, ExpectedLoss, Pairwise
from skbandit.learning._preference import BradleyTerry
from skbandit.learning._rule import Rule
from skbandit.learning._standardised import StandardisedSGD
from skbandit.learning.tracers import make_tracer

# AdaGrad's rate is the objective's times the structure's.
_RATES = {"auto": 1.0, "expected_loss": 1.0, "pairwise": 0.2, "cross_entropy": 0.5}
_RATE_FACTORS = {"multiclass": 0.6, "chain": 1.0, "candidates": 0.7, "hypergraph": 0.5}
# Having no baseline, the paper's rules give a chain gradients that are nearly all noise.
_CHAIN_DAMPING = 0.005
# A tagger meets each logged rating again and again, and at the full rate learns its noise.
_LOG_DAMPING = 0.4
_SGD_RATE = 0.001
_STANDARDISED_RATE = 0.08
_CLIP = 0.01
# Step t counts for t² in the average, which soon forgets the cold start.
_AVERAGE_POWER = 2


class RuleKey(NamedTuple):
    """What, besides the parameters, decides the rule."""

    #: Losses, A-or-B choices, or repeated passes over a log of losses.
    feedback: Literal["losses", "choices", "log"]
    loss_model: str | None = None
    plan: Plan | None = None


def make_rule(model: Any, key: RuleKey) -> Rule:
    if model.objective == "pairwise":
        return Pairwise(model.pair_loss == "graded", rival_sign(model))
    if model.objective == "cross_entropy":
        return CrossEntropy(_CLIP if model.clip == "auto" else model.clip or 0)
    if key.feedback == "choices":
        return BradleyTerry()
    if model.objective == "expected_loss":
        return ExpectedLoss()
    classes = getattr(model._task, "classes", [])
    tracer = make_tracer(key.loss_model, classes)
    calibrates = not classes and key.plan is None and _leaves_scale_open(model)
    rule = Default(tracer, len(classes), calibrates)
    if key.plan is not None:
        return make_offline_rule(model, key.plan, rule, tracer is not None)
    return rule


def _leaves_scale_open(model: Any) -> bool:
    """Whether there are starting weights, and no setting that depends on their size."""
    is_sized = model.temperature is not None or model.learning_rate != "auto" or _uses_sgd(model)
    return model.init is not None and not is_sized


def rival_sign(model: Any) -> int:
    """What multiplies the scores for the second output of the paper's pair."""
    return -1 if model.pair_sampling == "opposite" else 1


def make_optimizer(model: Any) -> Optimizer:
    is_sgd = _uses_sgd(model)
    if model.momentum and not is_sgd:
        raise ValueError("momentum needs optimizer='sgd'.")
    if model.forgetting and is_sgd:
        raise ValueError("forgetting needs optimizer='adagrad'; with 'sgd', set alpha instead.")
    is_standardised = not is_sgd and _needs_no_adagrad(model)
    average = model.average
    if average == "auto":
        average = not (is_sgd or is_standardised or model.forgetting)
    if average and (model.momentum or model.forgetting):
        raise ValueError("average=True cannot be combined with momentum or forgetting.")

    rate = model.learning_rate
    if is_standardised:
        rate = _STANDARDISED_RATE
    elif rate == "auto":
        rate = _SGD_RATE if is_sgd else _RATES[model.objective] * _RATE_FACTORS[model._task.name]
        if not is_sgd and model._fits_a_log and model._task.name == "chain":
            rate *= _LOG_DAMPING
    settings = {
        "learning_rate": rate,
        "schedule": model.schedule,
        "alpha": model.alpha,
        "fit_intercept": getattr(model, "fit_intercept", False),
        "average": average,
        "average_power": _AVERAGE_POWER,
    }
    if is_standardised:
        return StandardisedSGD(**settings)
    if not is_sgd:
        is_noisy = model.objective != "auto" and model._task.name == "chain"
        return AdaGrad(model.forgetting, _CHAIN_DAMPING if is_noisy else 1, **settings)
    return Momentum(model.momentum, **settings) if model.momentum else Optimizer(**settings)


def _uses_sgd(model: Any) -> bool:
    """A paper objective with the paper's step parameters means the paper's step."""
    if model.optimizer != "auto":
        return model.optimizer == "sgd"
    has_paper_step = model.learning_rate != "auto" or model.schedule != "constant"
    return bool(model.momentum) or (model.objective != "auto" and has_paper_step)


def _needs_no_adagrad(model: Any) -> bool:
    """Algorithm 1 learns to tag better, and twice as fast, without it."""
    is_left_open = model.optimizer == "auto" and not model.forgetting
    return is_left_open and model.objective == "expected_loss" and model._task.name == "chain"


def warn_of_ignored(model: Any) -> None:
    needs = {
        "clip": (model.clip != "auto", model.objective == "cross_entropy"),
        "pair_loss": (model.pair_loss != "binary", model.objective == "pairwise"),
        "pair_sampling": (model.pair_sampling != "opposite", model.objective == "pairwise"),
        "loss_model": (model.loss_model not in ("auto", None), model.objective == "auto"),
    }
    for name, (is_set, is_used) in needs.items():
        if is_set and not is_used:
            warnings.warn(f"{name} is ignored by objective={model.objective!r}.", stacklevel=2)
    if model.epoch_size is not None and model.temperature is None:
        warnings.warn("epoch_size is ignored without a temperature to anneal.", stacklevel=2)
    if model.schedule == "inverse" and not model.alpha:
        warnings.warn("schedule='inverse' is constant unless alpha is set.", stacklevel=2)
