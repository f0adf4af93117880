"""Solving the reward model: its Gaussian posterior, and the variances that the ratings suggest.

``_reward.pyx`` describes the model, and keeps the posterior up to date between two solves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules.default._fields import LEARNER, fields_of
from skbandit.learning.rules.default._reward import COLUMN, are_clocks, publish
from skbandit.learning.rules.default.design import Design
from skbandit.learning.state import State

Floats = NDArray[np.float64]
# The intercept and the start's score come before the head.
FIRST = 2
# The prior variance of what the ratings alone are to decide.
_WIDE = 100.0
# Ratings with less variance are all alike.
_ALIKE = 1e-10
# Of each span: its observations and their weight, both faded; its noise; its prior variances.
SPANS = np.dtype([("count", "f8"), ("weight", "f8"), ("noise", "f8"), ("variances", "f8", 3)])


class Solution(NamedTuple):
    """Axes are spans, then blocks where they have them, then predictors."""

    shared: Floats
    own: Floats
    #: Of the own weights, given the shared ones.
    covariances: Floats
    #: The marginal variance of each weight.
    shared_doubts: Floats
    own_doubts: Floats


def solve(grams: Floats, moments: Floats, own_prior: Floats, shared_prior: Floats) -> Solution:
    """The posterior of target = (shared + own[block]) · z + noise of variance 1.

    ``grams`` are each block's Σ z z', and ``moments`` its Σ z target. The priors are variances,
    and may be 0. Eliminating the blocks first keeps the cost linear in their number.
    """
    covariances = _covariance(grams, own_prior[:, None])
    explained = covariances @ grams
    common = _covariance((grams - grams @ explained).sum(axis=1), shared_prior)
    alone = _times(covariances, moments)
    shared = _times(common, (moments - _times(grams, alone)).sum(axis=1))
    own = alone - _times(explained, shared[:, None])
    own_doubts = _diagonal(covariances) + (explained @ common[:, None] * explained).sum(axis=-1)
    return Solution(shared, own, covariances, _diagonal(common), own_doubts)


def _covariance(gram: Floats, prior: Floats) -> Floats:
    spreads = np.sqrt(prior[..., :, None] * prior[..., None, :])
    return spreads * np.linalg.inv(spreads * gram + np.eye(gram.shape[-1]))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _diagonal(matrices: Floats) -> Floats:
    return np.einsum("...ii->...i", matrices)


def shapes(n_spans: int, n_blocks: int, size: int) -> dict[str, tuple[int, ...]]:
    """Of the head's vectors. In the sums, the target comes after the predictors."""
    return {
        "origin": (size,),
        "largest": (size,),
        "records": (size,),  # how often it has been broken
        "strays": (size,),  # the largest value that was left out
        "gram": (n_blocks, size + 1, size + 1),
        "sums": (n_spans, n_blocks, size + 1, size + 1),
        "shared": (n_spans, size),
        "means": (n_spans, n_blocks, size),
        "covariances": (n_spans, n_blocks, size, size),
        "prior": (n_spans, size, size),  # the covariance of a class that is yet to come
    }


class Posterior:
    """A view of the reward model in a state."""

    def __init__(self, state: State, design: Design) -> None:
        self.state, self.design, self.tuning = state, design, design.tuning
        self.fields = fields_of(state, "learner", LEARNER).reward
        self.n_spans, self.n_blocks = len(self.tuning.forgetting), max(1, len(design.classes))

    def begin(self) -> None:
        state, stride = self.state, self.state.tables["weights"].shape[1]
        state.table("reward", stride)
        state.table("precisions", stride)
        state.table("tail", COLUMN.itemsize // 8)
        for name, shape in shapes(self.n_spans, self.n_blocks, FIRST).items():
            state.vectors[f"reward/{name}"] = np.zeros(shape).ravel()
        state.vectors["reward/spans"] = np.zeros(self.n_spans * SPANS.itemsize // 8)
        self.spans["variances"] = self.tuning.reward_variances
        self.fields.tail_variance = self.tuning.reward_variances[1]
        self.fields.noise = self.fields.unit = self.fields.start_coef = 1
        self.fields.widest_head = self.widest_head
        self.array("shared")[:] = 0.5, 0
        self.array("covariances")[..., 0, 0] = _WIDE

    @property
    def spans(self) -> NDArray[Any]:
        return self.state.vectors["reward/spans"].view(SPANS)

    @property
    def size(self) -> int:
        return len(self.state.vectors["reward/origin"])

    @property
    def head(self) -> int:
        return (self.size - FIRST) // (2 - self.design.has_labels)

    @property
    def widest_head(self) -> int:
        most = int((self.tuning.most_covariances / self.n_blocks) ** 0.5)
        return (min(most, self.tuning.most_predictors) - FIRST) // (2 - self.design.has_labels)

    @property
    def cost(self) -> float:
        """About the multiplications of one solve."""
        n_tail = max(0, self.fields.n_columns - self.head) * self.n_blocks
        return 8.0 * self.n_spans * self.n_blocks * self.size**3 + 200 * n_tail

    def array(self, name: str) -> Floats:
        shape = shapes(self.n_spans, self.n_blocks, self.size)[name]
        return self.state.vectors[f"reward/{name}"].reshape(shape)

    def update(self, n_ratings: float) -> None:
        """Solve anew; so many ratings have come since the last time."""
        self._widen_head()
        spans, sums, gram, fields = self.spans, self.array("sums"), self.array("gram"), self.fields
        rates = [self.design.forgetting or rate for rate in self.tuning.forgetting]
        kept = (1 - np.array(rates)) ** n_ratings
        fresh = np.sqrt(kept)  # on average they are half as old
        sums[:] = kept[:, None, None, None] * sums + fresh[:, None, None, None] * gram
        spans["count"] = kept * spans["count"] + fresh * fields.n_observations
        spans["weight"] = kept * spans["weight"] + fresh * fields.summed_weight
        gram[:] = fields.n_observations = fields.summed_weight = 0
        if spans["weight"][0] > 1e-100:
            self._solve_head(sums)
            self._solve_tail(kept[0])
        self.choose(int(fields.span))

    def choose(self, span: int) -> None:
        """Let one span's weights be those in the table."""
        self.fields.span, self.fields.noise = span, self.spans["noise"][span] or 1
        publish(self.state, self.design.workspace())
        if self.design.is_tempered and self.fields.start_coef > 0:  # a start keeps its scale
            self.fields.unit = 1 / self.fields.start_coef

    def _solve_head(self, sums: Floats) -> None:
        self._move_origin(sums)
        spans, total = self.spans, sums[0].sum(axis=0)
        scales, is_used = self._standardisation(total)
        used, change = np.flatnonzero(is_used), np.eye(self.size)[is_used] * scales[:, None]
        grams = sums.take(used, axis=-2).take(used, axis=-1) * scales[:, None] * scales
        moments, squares = sums[..., -1, :-1] @ change.T, sums[..., -1, -1].sum(axis=1)

        # The prior's mean: the mean reward, and some trust in a start.
        level = total[0, -1] / total[0, 0] if total[0, 0] else 0.0
        variance = max(0.0, total[-1, -1] - level * total[0, -1]) / spans["weight"][0] + 1e-12
        expected = np.zeros(self.size)
        expected[:FIRST] = level, self.tuning.start_effect * variance**0.5
        expected = expected[is_used]
        left = moments - grams @ expected
        squares = squares - (moments + left).sum(axis=1) @ expected

        own, shared, widths = (part[..., is_used] for part in self._groups(is_used))
        learned = spans["variances"] * self.design.rate
        variances = np.c_[learned, np.full((self.n_spans, 2), (_WIDE, self.tuning.start_effect**2))]
        own_prior, shared_prior = variances @ own / widths, variances @ shared / widths
        found = solve(grams, left, own_prior, shared_prior)
        misfit = squares - (left * (found.own + found.shared[:, None])).sum(axis=(1, 2))
        noise = spans["noise"] = (misfit.clip(0) + 2 * variance) / (spans["count"] + 2)

        # MacKay's update: the weights' squares over the number of them that the ratings determine.
        sizes = ((found.own**2).sum(axis=1) * widths) @ own.T + (
            found.shared**2 * widths
        ) @ shared.T
        counts = (1 - found.own_doubts / (own_prior[:, None] + 1e-300)).sum(axis=1) @ own.T
        counts += (1 - found.shared_doubts / (shared_prior + 1e-300)) @ shared.T
        first = np.array(self.tuning.reward_variances)
        spans["variances"] = (sizes[:, :3] / noise[:, None] + first) / (counts[:, :3].clip(0) + 1)

        self.array("shared")[:] = (found.shared + expected) @ change
        self.array("means")[:] = found.own @ change
        covariances = self.array("covariances")
        covariances[:] = 0
        covariances[..., used[:, None], used] = found.covariances * scales[:, None] * scales
        self.array("prior")[:] = change.T * own_prior[:, None] @ change
        self.fields.unit = 1 / (self.tuning.nat * max(variance**0.5, 1e-3))

    def _move_origin(self, sums: Floats) -> None:
        """To the mean input, or the mean centre of a list."""
        has_labels, totals = self.design.has_labels, sums[0, :, 0].sum(axis=0)
        if totals[0] and (self.design.fit_intercept or not has_labels):
            shift, first = totals / totals[0], FIRST if has_labels else FIRST + self.head
            shift[:first] = shift[-1] = 0
            self.array("origin")[:] += shift[:-1]
            sums -= shift[:, None] * sums[..., :1, :]
            sums -= sums[..., :1] * shift

    def _standardisation(self, total: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """What scales the predictors which vary, and which those are."""
        variances, largest = np.diag(total)[:-1] / self.spans["weight"][0], self.array("largest")
        is_used = variances > 1e-26 * self.array("origin") ** 2 + 1e-12 * largest**2 + 1e-250
        is_used[FIRST:] &= ~are_clocks(self.array("records")[FIRST:], self.spans["count"][0])
        is_used[0], variances[0] = True, 1
        spreads = np.sqrt(variances[is_used])
        # A rare feature's standard deviation is far below its values.
        spreads = np.sqrt(spreads * np.maximum(spreads, largest[is_used] / 3))
        spreads = np.maximum(spreads, largest[is_used] / 30)
        return 1 / spreads, is_used

    def _groups(self, is_used: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
        """Which prior variance each own and each shared weight has, and among how many it is split.

        The variances are the three that are learned, the intercept's and the start's.
        """
        own, shared, widths = np.zeros((5, self.size)), np.zeros((5, self.size)), np.ones(self.size)
        slopes, levels = slice(FIRST, FIRST + self.head), slice(FIRST + self.head, None)
        own[1, slopes] = 1
        if self.design.has_labels:
            own[0, 0] = self.design.fit_intercept
            shared[2, slopes] = shared[3, 0] = shared[4, 1] = 1
        else:
            own[2, levels] = own[3, 0] = own[4, 1] = 1
        widths[slopes], widths[levels] = (
            max(1, is_used[slopes].sum()),
            max(1, is_used[levels].sum()),
        )
        return own, shared, widths

    def _solve_tail(self, kept: float) -> None:
        """Give the tail's weights the prior that they suggest, and their columns' present sizes."""
        fields, tables = self.fields, self.state.tables
        n_ratings = self.spans["count"][0] + self.tuning.level_window
        if fields.n_columns > self.tuning.most_scanned * n_ratings:
            return
        tail, first = tables["tail"].view(COLUMN)[:, 0], 1 + self.head
        rows = first + np.flatnonzero(tail["count"][first : 1 + int(fields.n_columns)] > 0)
        if not len(rows):
            return
        names = "tail", "reward", "precisions"
        parts = records, weights, precisions = [tables[name].take(rows, axis=0) for name in names]
        columns = records.view(COLUMN)[:, 0]
        before = columns["prior"][:, None].copy()
        size = fields.tail_variance * (weights**2 * before).sum() / self.spans["noise"][0]
        count = (precisions / (precisions + before)).sum()
        variance = (size + self.tuning.reward_variances[1]) / (count + 1)
        if self.spans["noise"][0] < _ALIKE:  # in units of no noise, any weight is huge
            variance = fields.tail_variance
        fields.tail_variance = variance = min(variance, self.tuning.growth * fields.tail_variance)
        squares = columns["squares"] / np.maximum(1, columns["count"])
        columns["prior"] = squares * max(1, fields.tail_entries) / variance
        after = columns["prior"][:, None]
        levels = columns["level"][:, None], columns["precision"][:, None]
        for mean, precision in ((weights, precisions), levels):
            mean *= kept * (precision + before) / (kept * precision + after)
            precision *= kept
        for name, part in zip(names, parts, strict=True):
            tables[name][rows] = part

    def _wanted_head(self) -> int:
        """All columns while they fit. Of more, those at the front that are often not zero."""
        fields, most = self.fields, self.widest_head
        if fields.n_columns <= most:
            return min(most, -(-int(fields.n_columns) // 4) * 4)
        if self.head or not 1 <= fields.n_tail_rows / self.tuning.review_gaps[0] < 3:
            return self.head
        shares = self.state.tables["tail"][1 : 1 + most].view(COLUMN)["count"] / fields.n_tail_rows
        return int(np.r_[0, np.cumsum(shares - self.tuning.dense_share)].argmax())

    def _widen_head(self) -> None:
        """The head takes columns over from the tail."""
        fields, has_labels = self.fields, self.design.has_labels
        if (head := self._wanted_head()) <= (old := self.head):
            return
        size = FIRST + head * (2 - has_labels)
        places = np.r_[: FIRST + old, FIRST + head + np.arange(0 if has_labels else old), size]
        grown = {}
        for name, shape in shapes(self.n_spans, self.n_blocks, size).items():
            before, after = self.array(name), np.zeros(shape)
            moved = places[: before.shape[-1]]
            is_square = name in ("gram", "sums", "covariances", "prior")
            index: Any = np.ix_(*[moved] * (1 + is_square))
            after[..., *index] = before
            grown[f"reward/{name}"] = after.ravel()
        for name in ("reward", "precisions", "tail"):
            self.state.tables[name][1 + old : 1 + head] = 0
        fields.n_tail_rows = fields.tail_entries = 0
        # Sums about the first input, and later about the mean,
        # keep their digits, even those of a timestamp.
        fields.needs_origin = not old and (self.design.fit_intercept or not has_labels)
        self.state.vectors = self.state.vectors | grown
