"""Parameters that take effect only together with others."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

_DEFAULT_RULE = "the default rule, objective='auto'"
_PAIRWISE = "objective='pairwise'"
_GRADIENT_RULE = "another objective; the default rule is steered by learning_rate and forgetting"


def unmet_needs(parameters: Mapping[str, Any], optimizer: str) -> dict[str, str]:
    """What each parameter lacks that would have no effect. ``optimizer`` is the one in use."""
    given = SimpleNamespace(**{"position_bias": None, **parameters})
    objective, is_default = given.objective, given.objective == "auto"
    is_dual, is_clipped = optimizer == "dual_ascent", given.clip not in ("auto", None, 0)
    must_average = given.average != "auto" and given.average
    rules = [
        # A parameter, whether it is set, whether it can take effect, and what that needs.
        ("optimizer", is_dual, is_default, _DEFAULT_RULE),
        ("loss_model", given.loss_model not in ("auto", None), is_default, _DEFAULT_RULE),
        ("memory_size", given.memory_size not in ("auto", 0), is_default, _DEFAULT_RULE),
        ("position_bias", given.position_bias is not None, is_default, _DEFAULT_RULE),
        ("optimizer", not is_dual, not is_default, _GRADIENT_RULE),
        ("schedule", given.schedule != "constant", not is_default, _GRADIENT_RULE),
        ("alpha", given.alpha, not is_default, _GRADIENT_RULE),
        ("momentum", given.momentum, not is_default, _GRADIENT_RULE),
        ("average", not given.average, not is_default, _GRADIENT_RULE),
        ("momentum", given.momentum, optimizer == "sgd", "optimizer='sgd'"),
        ("schedule", given.schedule == "inverse", given.alpha, "an alpha above 0"),
        ("forgetting", given.forgetting, is_dual or optimizer == "adagrad", "optimizer='adagrad'"),
        ("average", must_average, not given.momentum, "momentum=0"),
        ("average", must_average, is_default or not given.forgetting, "forgetting=0"),
        ("epoch_size", given.epoch_size, given.temperature, "a temperature to anneal"),
        ("clip", is_clipped, objective == "cross_entropy", "objective='cross_entropy'"),
        ("pair_loss", given.pair_loss != "binary", objective == "pairwise", _PAIRWISE),
        ("pair_sampling", given.pair_sampling == "opposite", objective == "pairwise", _PAIRWISE),
    ]
    unmet: dict[str, str] = {}
    for name, is_set, is_met, need in rules:
        if is_set and not is_met:
            unmet.setdefault(name, need)
    return unmet
