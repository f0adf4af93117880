"""The parameters in model files and pickles of version 0.1, as they are written today."""

from typing import Any

from skbandit.bandit.needs import unmet_needs

_DROPPED = "pull", "max_importance", "doubly_robust"
_USUAL_PULL = 0.2


def upgraded(stored: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Name what one setting used to imply of another, and reset those that had no effect."""
    if "pull" not in stored:
        return stored
    new = defaults | {name: value for name, value in stored.items() if name not in _DROPPED}
    is_default, rate = new["objective"] == "auto", new["learning_rate"]
    if new["optimizer"] == "auto":
        has_steps = not is_default and (rate != "auto" or new["schedule"] != "constant")
        if new["momentum"] or has_steps:
            new["optimizer"] = "sgd"
        elif new["forgetting"] and not is_default:
            new["optimizer"] = "adagrad"
    if is_default and new["optimizer"] not in ("auto", "dual_ascent"):
        new |= {"optimizer": "auto", "learning_rate": "auto"}  # that was the size of a step
    elif is_default and stored["pull"] != _USUAL_PULL:
        weight = 2 * _USUAL_PULL / (_USUAL_PULL + stored["pull"])
        new["learning_rate"] = weight * (1 if rate == "auto" else rate)
    if new["pair_sampling"] == "auto":
        new["pair_sampling"] = "opposite" if new["optimizer"] == "sgd" else "independent"
    optimizer = "dual_ascent" if is_default else new["optimizer"]
    return new | {name: defaults[name] for name in unmet_needs(new, optimizer)}
