"""All that the default rule is told of its task and its settings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skbandit.learning.rules.default._loss_models import LossModel
from skbandit.learning.rules.default.loss_models import LossSpec, make_loss_model
from skbandit.learning.rules.default.tuning import Tuning
from skbandit.structures._base import Structure


class Design(NamedTuple):
    tuning: Tuning
    #: Makes the structure in which kept ratings are replayed.
    workspace: Callable[[], Structure]
    classes: Sequence[Any]
    #: Gives the shared parts that are allowed, but that no right answer is likely to have.
    strays: Callable[[], Any]
    #: Gives the prior means of the shared parts and the intercepts, for a ``continuation``.
    expected_scores: Callable[[float], Any]
    #: How the ratings may come from a right answer, and the loss that the user expects.
    loss_specs: tuple[LossSpec, ...]
    hint: str | None
    is_choice: bool
    labels_compete: bool
    fit_intercept: bool
    #: Whether there is a reward model beside the answer model.
    has_rewards: bool
    #: Whether inference needs more of an input than its rows, which are all that is kept.
    needs_graph: bool
    #: The positions of a page, if outputs are pages, and their bias if it is known.
    n_positions: int
    position_bias: tuple[float, ...] | None
    #: Whether the feedback is choices between two outputs.
    compares: bool
    #: Whether a ``temperature`` decides what is shown, and so the start keeps its scale.
    is_tempered: bool
    has_prior: bool
    #: Above 0, the one rate at which all models forget.
    forgetting: float
    #: What a rating weighs against the priors.
    rate: float
    #: The rounds after which a log only repeats itself.
    n_logged: float
    n_bytes: int

    @property
    def has_labels(self) -> bool:
        return len(self.classes) > 0

    def loss_models(self) -> dict[LossSpec, LossModel]:
        settings = self.classes, self.strays, self.tuning.guesses
        return {spec: make_loss_model(spec, *settings) for spec in self.loss_specs}
