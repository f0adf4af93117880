"""All that the default rule is told of its task and its settings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skbandit.learning.rules.default._loss_models import LossModel
from skbandit.learning.rules.default.loss_models import make_loss_models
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
    #: Gives, by label, the entropy of the type of the chunk that it opens.
    opening_entropies: Callable[[], Any]
    #: The named losses that may lie behind the ratings, and the one that the user expects.
    measures: tuple[str, ...]
    hint: str | None
    is_choice: bool
    may_regress: bool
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
    #: Above 0 the world is expected to change, so ratings that do so are not distrusted for it.
    forgetting: float
    #: What the prior's variance is divided by.
    prior_strength: float
    #: The cap of a logged rating's importance weight; 0 for no such weights.
    max_importance: float
    #: The rounds after which a log only repeats itself.
    n_logged: float
    n_bytes: int

    @property
    def has_labels(self) -> bool:
        return len(self.classes) > 0

    def loss_models(self) -> tuple[list[LossModel], int]:
        """The models, and the place of the hint among them or −1."""
        models = make_loss_models(
            self.measures, self.hint, self.classes, self.strays, self.tuning.guesses
        )
        return list(models.values()), list(models).index(self.hint) if self.hint in models else -1
