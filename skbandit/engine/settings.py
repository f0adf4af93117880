"""Frozen descriptions of how to learn and to explore. They hold no data and no state."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skbandit.engine.parameters import Parameters
from skbandit.learning.optimizers._adagrad import AdaGrad
from skbandit.learning.optimizers._dual import DualAscent
from skbandit.learning.optimizers._sgd import Momentum, Optimizer, StandardisedSGD
from skbandit.learning.rules._base import Rule

#: The public name of each optimizer, by the name of its class. Model files store the latter.
OPTIMIZER_NAMES = {
    "Optimizer": "sgd",
    "Momentum": "sgd",
    "StandardisedSGD": "standardized_sgd",
    "AdaGrad": "adagrad",
    "DualAscent": "dual_ascent",
}


class RuleSettings(NamedTuple):
    make: Callable[..., Rule]
    arguments: tuple[Any, ...] = ()

    def build(self) -> Rule:
        return self.make(*self.arguments)


class OptimizerSettings(NamedTuple):
    name: str
    learning_rate: float
    fit_intercept: bool
    average: bool
    #: In the average, step t counts for t to this power.
    average_power: float
    schedule: str = "constant"
    alpha: float = 0.0
    #: For ``"sgd"``.
    momentum: float = 0.0
    #: For ``"adagrad"`` and ``"dual_ascent"``.
    forgetting: float = 0.0
    #: For ``"adagrad"``.
    damping: float = 1.0
    #: For ``"dual_ascent"``: the prior's, and the share of it that an intercept has.
    variances: tuple[float, float] = (1.0, 1.0)

    def build(self) -> Optimizer:
        names = "learning_rate", "fit_intercept", "average", "average_power", "schedule", "alpha"
        shared = {name: getattr(self, name) for name in names}
        if self.name == "dual_ascent":
            return DualAscent(*self.variances, self.forgetting, **shared)
        if self.name == "adagrad":
            return AdaGrad(self.forgetting, self.damping, **shared)
        if self.name == "standardized_sgd":
            return StandardisedSGD(**shared)
        return Momentum(self.momentum, **shared) if self.momentum else Optimizer(**shared)


class Exploration(NamedTuple):
    """The distribution from which outputs are shown: by default p ∝ exp(score / T)."""

    temperature: float = 1.0
    #: The rounds after which T falls; 0 keeps it.
    epoch_size: int = 0
    #: Instead: the best output or, with this probability, one drawn uniformly.
    epsilon: float | None = None
    #: Instead: the default rule's policy.
    by_doubt: bool = False


SOFTMAX, BY_DOUBT = Exploration(), Exploration(by_doubt=True)


class Settings(NamedTuple):
    """All that a trainer needs in order to play rounds."""

    rule: RuleSettings
    optimizer: OptimizerSettings
    exploration: Exploration = SOFTMAX


class Passes(NamedTuple):
    """How long ``fit`` goes on, and how it is validated."""

    n_passes: int
    max_rounds: int | None
    early_stopping: bool
    validation_fraction: float
    validation_interval: int | None
    patience: int | None
    verbose: bool

    def n_rounds(self, n_rows: int) -> int:
        return self.n_passes * n_rows if self.max_rounds is None else self.max_rounds


def describe_passes(parameters: Parameters) -> Passes:
    return Passes(
        10 if parameters.max_iter is None else parameters.max_iter,
        parameters.get("max_rounds"),
        parameters.get("early_stopping", False),
        parameters.get("validation_fraction"),
        parameters.get("validation_interval"),
        parameters.get("n_iter_no_change"),
        bool(parameters.verbose),
    )
