"""Beginning a *learner*: the rating models, with the ratings that they keep."""

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.optimizers._sgd import averaged_weights
from skbandit.learning.rules.default import _memory
from skbandit.learning.rules.default._fields import LEARNER, fields_of
from skbandit.learning.rules.default.comparison import ANSWER, REWARD
from skbandit.learning.rules.default.design import Design
from skbandit.learning.rules.default.posterior import Posterior, shapes
from skbandit.learning.state import State

# What an optimizer adds to a learner when it first meets it.
_OF_OPTIMIZER = ("lag", "start", "moments", "frequent", "dual", "mixed")

#: A table of weights, if there is one, and the weight of a prior beside it.
Start = tuple[NDArray[np.float64] | None, float]


def check_learner(state: State) -> None:
    """Refuse a state from outside that lacks part of a learner. Sizes are checked on use."""
    needed = set()
    if "learner" in state.vectors:
        needed |= {"stream", "guard", "journal", "clock", "information", "neglect"}
    if "reward" in state.tables:
        needed |= {"precisions", *(f"reward/{part}" for part in ("spans", *shapes(1, 1, 1)))}
    if missing := needed - state.vectors.keys() - state.tables.keys():
        raise ValueError(f"its learner has no {min(missing)}")


def equip(state: State, design: Design, start_weight: float) -> None:
    """Give a state that no thread uses yet the fields of a learner that starts from its weights."""
    averaged_weights(state)  # which starts the clock
    learner = fields_of(state, "learner", LEARNER)
    has_start = state.tables["weights"].any()
    learner.is_warm = bool(has_start or (design.has_prior and start_weight))
    if has_start:
        state.table("start", state.tables["weights"].shape[1])[:] = state.tables["weights"]
    learner.start_weight, learner.effort, learner.answer.start_scale = start_weight, 1, 1
    learner.reward.unit = 1
    information = state.vector("information", state.tables["weights"].shape[1])
    state.vector("neglect", len(information))
    information += learner.is_warm * design.tuning.window
    memory = state.vectors.setdefault("memory", _memory.empty_memory())
    learner.n_ratings = len(_memory.column(memory, "number")[1])
    if design.has_rewards:
        Posterior(state, design).begin()
    learner.leader = usual_leader(design, True)


def usual_leader(design: Design, needs_answers: bool) -> int:
    """Until the records tell, the reward model, which assumes less.

    But the answer model keeps a start as it is, can read ratings that are all alike, and makes more
    of the first few ratings of inputs that are too wide for a full covariance.
    """
    has_answers = design.compares or not design.has_rewards or (design.loss_specs and needs_answers)
    return ANSWER if has_answers else REWARD


def restart(
    state: State, design: Design, start: Start, since: int, first: int, oldest: int = 0
) -> None:
    """Begin afresh, and read the kept ratings again from the ``oldest`` on.

    Those from ``since`` until ``first`` are held back for good.
    """
    fresh, (table, start_weight) = State(state.capacity), start
    fresh.table("weights", state.tables["weights"].shape[1])[:] = 0 if table is None else table
    memory = fresh.vectors["memory"] = _memory.unlearned(state.vectors["memory"], oldest)
    numbers, at = _memory.column(memory, "number")
    is_counted, places = _memory.column(memory, "is_counted")
    is_counted[places[(since <= numbers[at]) & (numbers[at] < first)]] = 0
    _memory.replay_from(memory, first)
    equip(fresh, design, start_weight)
    # Other threads may be predicting, so new dicts are put in place.
    gone = (*_OF_OPTIMIZER, "comparison")
    state.tables, state.vectors = (
        {name: array for name, array in old.items() if name not in gone} | new
        for old, new in ((state.tables, fresh.tables), (state.vectors, fresh.vectors))
    )
