"""What a user is told of how learning is going."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules.default._fields import (
    LEARNER,
    PERSON,
    STREAM,
    fields_of,
    habits,
)
from skbandit.learning.rules.default.comparison import ANSWER, REWARD, Comparison
from skbandit.learning.rules.default.design import Design
from skbandit.learning.rules.default.guard import GUARD
from skbandit.learning.rules.default.tuning import TUNING
from skbandit.learning.state import State

# A rater is named after so many ratings, and is careless if their scale is this near 0.
_FEW_RATINGS, _FLAT = 20, 0.4
_MOST_NAMED = 5
_REASONS = {
    "answer": "One output seems to be right, and the ratings say how near to it an output is.",
    "reward": "Each output seems to have its own mean rating.",
    "null": "So far nothing foretells the ratings better than their mean.",
}


@dataclass(frozen=True)
class RaterStatus:
    """What a model has found out about one rater.

    Attributes
    ----------
    rater : str or int
        The id that the log gave.
    n_ratings : int
        Their ratings, up to the last few thousand.
    level : float
        By how much their losses exceed the average rater's for the same outputs.
    scale : float
        How much their losses change when the average rater's change by 1.
    careless : float
        The share by which their ratings count for less, because they are noisy or say little.
    kind : {"average", "strict", "lenient", "careless", "reversed"}
        A word for all that.
    """

    rater: Any
    n_ratings: int
    level: float
    scale: float
    careless: float
    kind: str


@dataclass(frozen=True)
class Status:
    """Whether a model is learning, and if not, why. ``print`` gives it in plain words.

    Attributes
    ----------
    is_learning : bool
        Whether new ratings change what ``predict`` returns.
    n_ratings : int
        The answers received: ratings, choices and corrections.
    n_held_back : int
        Those of them that do not count at present. They are kept, as far as the memory reaches.
    rating_model : {"answer", "reward", "null"} or None
        The model of the ratings that leads; ``None`` if the default rule has had none.
    reason : str
        The present state of affairs, and what to do about it.
    forgetting : float
        The share of what it knows that the leader forgets with each rating.
    changed_at : int or None
        The rating with which the world was last seen to change, so that learning began anew.
    loss_model : str or None
        The named loss that the answer model takes the ratings for.
    overlooked : float
        The chance with which raters seem to miss a chunk or a label of the answer.
    ties, mistakes : float or None
        After A-or-B choices: the share of ties, and that of the others which seem to be mistaken.
    raters : tuple of RaterStatus
        The raters that the logs have named, the busiest first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbandit import BanditClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> status = BanditClassifier(max_rounds=600, random_state=0).fit(X, y).status_
    >>> status.is_learning, status.n_ratings, status.n_held_back
    (True, 600, 0)
    """

    is_learning: bool
    n_ratings: int
    n_held_back: int = 0
    rating_model: str | None = None
    reason: str = ""
    forgetting: float = 0.0
    changed_at: int | None = None
    loss_model: str | None = None
    overlooked: float = 0.0
    ties: float | None = None
    mistakes: float | None = None
    raters: tuple[RaterStatus, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        state = "Learning" if self.is_learning else "Not learning"
        held = f", of which {self.n_held_back:,} are held back" if self.n_held_back else ""
        ratings = "1 rating" if self.n_ratings == 1 else f"{self.n_ratings:,} ratings"
        lines = [f"{state}: {ratings}{held}.", self.reason]
        if self.forgetting:
            lines.append(f"It goes by about the last {1 / self.forgetting:,.0f} ratings.")
        if self.changed_at is not None:
            lines.append(f"It saw a change at about rating {self.changed_at:,}, and began anew.")
        if self.overlooked:
            lines.append(f"Raters seem to overlook {self.overlooked:.0%} of the chunks or labels.")
        if self.ties is not None:
            lines.append(
                f"Of the choices {self.ties:.0%} are ties, and {self.mistakes:.0%} seem mistaken."
            )
        for kind in ("strict", "lenient", "careless", "reversed"):
            if names := [repr(each.rater) for each in self.raters if each.kind == kind]:
                more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
                lines.append(f"{kind.capitalize()} raters: {', '.join(names[:_MOST_NAMED])}{more}.")
        return "\n".join(filter(None, lines))


def describe(state: State, design: Design, rater_ids: Mapping[int, Any]) -> Status:
    """Of a state in which the default rule has had a round."""
    stream, guard = fields_of(state, "stream", STREAM), fields_of(state, "guard", GUARD)
    learner, comparison = fields_of(state, "learner", LEARNER), Comparison(state, TUNING)
    leader, n_held = int(learner.leader), guard.n_set_aside
    rating_model = "answer" if leader == ANSWER else "reward"
    if comparison.fields.n_compared > TUNING.level_window and comparison.leads()[leader] <= 0:
        rating_model = "null"
    is_learning, reason = learner.n_ratings > 0, _REASONS[rating_model]
    if stream.is_holding:
        n_held += stream.n_ratings - guard.since + 1
        is_learning, reason = False, why_held(state)
    elif not is_learning:
        reason = "No rating has come yet."
    elif rating_model == "null" and comparison.are_all_alike:
        is_learning, reason = False, "All recent ratings are the same, which teaches nothing."
    rater_model = learner.answer.rater_model
    reads = design.loss_specs[int(rater_model.loss_model) :] if leader == ANSWER else ()
    return Status(
        bool(is_learning),
        int(stream.n_ratings),
        int(n_held),
        rating_model,
        reason,
        design.forgetting or TUNING.forgetting[max(0, leader - REWARD)],
        int(guard.changed_at) or None,
        reads[0].measure if reads else None,
        reads[0].overlooked if reads else 0.0,
        float(rater_model.ties) if rater_model.n_choices else None,
        float(rater_model.mistakes) if rater_model.n_choices else None,
        _raters(state, rater_ids),
    )


def warn(message: str) -> None:
    """At the line of the user's program that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith("skbandit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def why_held(state: State) -> str:
    guard = fields_of(state, "guard", GUARD)
    if guard.is_reversed:
        return (
            "The ratings are held back, because they are worse for the start's best outputs than "
            "for random ones. Were rewards passed as losses? Use loss= where lower is better, and "
            "reward= where higher is. If the start really is worse than chance, leave it out."
        )
    if guard.is_alarmed:
        return (
            f"The ratings are held back, because since about number {guard.since:,.0f} they no "
            "longer fit the outputs. Either their source is broken or the world has changed. The "
            "last sound weights predict, while some requests get other outputs to find out which."
        )
    return (
        "The ratings are held back until they show that they depend on the output. Meanwhile the "
        "start predicts, and a few requests get other outputs. Log sample's log_prob with each."
    )


def known_raters(state: State) -> NDArray[Any]:
    """The slots of their registry, of which at least half are empty."""
    return state.vectors.get("raters", np.zeros(1))[1:].view(PERSON)


def _raters(state: State, ids: Mapping[int, Any]) -> tuple[RaterStatus, ...]:
    people, found = known_raters(state), []
    for person in people[np.argsort(-people["count"], kind="stable")][: len(ids)]:
        if (key := int(person["key"])) in ids:
            level, scale, credence = habits(person, state.vectors["stream"], TUNING.rater_spread)
            n_ratings = round(person["count"])
            kind = _kind(level, scale) if n_ratings >= _FEW_RATINGS else "average"
            found.append(RaterStatus(ids[key], n_ratings, level, scale, 1 - credence, kind))
    return tuple(found)


def _kind(level: float, scale: float) -> str:
    if scale < _FLAT:
        return "reversed" if scale < -_FLAT else "careless"
    if abs(level) < TUNING.notable_level:
        return "average"
    return "strict" if level > 0 else "lenient"
