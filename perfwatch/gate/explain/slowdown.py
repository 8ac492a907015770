"""A regression that is to be explained, and what pairs say about how much of it a tree has."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from perfwatch.gate.scale import Scale
from perfwatch.model.metric import Kind
from perfwatch.model.result import Better, CaseResult, Threshold
from perfwatch.model.sampling import MEAN_METHOD
from perfwatch.stats.means import MeanShift
from perfwatch.stats.shift import (
    NEXT_TO_ZERO,
    ShiftTest,
    StudentShift,
    Values,
    robust_deviation,
    signed_rank_shift,
)

# A tree, named by the hunks that are undone in it. The candidate has none; the baseline, all.
Undone = frozenset[int]
# For each case, the values of the tree with more hunks undone, and then those of the other.
Pairs = Sequence[tuple[Values, Values]]


class BrokenError(Exception):
    """A tree does not build or run, which says nothing about its speed."""

    def __init__(self, names: Collection[str] = ()) -> None:
        # Those that its error message complains of.
        self.names = names


class OutOfTimeError(Exception):
    pass


class TreeProbe(Protocol):
    def take(self, older: Undone, newer: Undone, count: int) -> Pairs:
        """Pairs that were never given before. Raises BrokenError and OutOfTimeError."""
        ...

    @property
    def time_left(self) -> float:
        """As a share of all that was given."""
        ...


@dataclass(frozen=True)
class Slowdown:
    """A pair's *loss* is how much worse the newer tree is: a log ratio, or else a difference."""

    kind: Kind
    better: Better
    logarithmic: bool
    # The check's typical loss, the deviation of one pair's, and how many pairs it took.
    size: float = 0
    noise: float = 0
    pairs: int = 0
    # The loss that counts as a regression.
    threshold: float = 0

    @classmethod
    def of(cls, cases: Sequence[CaseResult]) -> Self:
        """Several cases, of one metric, are taken as one."""
        lead, count = cases[0], min(len(case.baseline) for case in cases)
        pairs = [(np.array(c.baseline[:count]), np.array(c.candidate[:count])) for c in cases]
        kind = Kind.COUNT if lead.method == MEAN_METHOD else Kind[(lead.kind or "timing").upper()]
        # Ratios cancel the machine's speed. A count is judged on its mean, which they would not be.
        logarithmic = kind is Kind.TIMING and bool(np.min(pairs) > 0)
        bare = cls(kind, lead.better, logarithmic)
        losses = bare.losses(pairs)
        reference = float(np.mean([older for older, _ in pairs]))
        threshold = _least_loss(lead.threshold, lead.better, reference, logarithmic=logarithmic)
        size, noise = bare.typical(losses), bare.deviation(losses)
        return cls(kind, lead.better, logarithmic, size, noise, count, threshold)

    @property
    def clarity(self) -> float:
        return self.size / max(self.noise, abs(self.size) / 100, NEXT_TO_ZERO)

    def losses(self, pairs: Pairs) -> Values:
        values = np.log(np.maximum(pairs, NEXT_TO_ZERO)) if self.logarithmic else np.array(pairs)
        losses: Values = (values[:, 1] - values[:, 0]).mean(axis=0)
        return losses if self.better == "lower" else -losses

    def typical(self, losses: Values) -> float:
        return self.test(losses).estimate

    def deviation(self, losses: Values) -> float:
        if self.kind is Kind.COUNT:
            return float(losses.std(ddof=1))
        return robust_deviation(losses - np.median(losses))

    def test(self, losses: Values) -> ShiftTest:
        if self.kind is Kind.COUNT:
            return MeanShift([(np.zeros_like(losses), losses)], logarithmic=False)
        if self.kind is Kind.EXACT:
            return StudentShift(float(np.median(losses)), error=NEXT_TO_ZERO, freedom=1)
        return signed_rank_shift(losses)

    def share(self, loss: float, whole: float | None = None) -> float:
        """The part of the whole slowdown that is gone in a tree this much better than the newer."""
        whole = self.size if whole is None else whole
        if whole <= 0:
            return 0.0
        # A tree that is far worse than the newer one is simply of no help.
        loss = max(loss, -whole)
        return math.expm1(-loss) / math.expm1(-whole) if self.logarithmic else loss / whole

    def loss(self, share: float) -> float:
        """The inverse of `share`."""
        return (
            -math.log1p(share * math.expm1(-self.size)) if self.logarithmic else share * self.size
        )

    def beyond_half(self, gains: Values, rests: Values) -> Values:
        """Centred above zero only if a tree is nearer to the baseline than to the candidate.

        `gains` are the losses from it to the candidate, and `rests` from the baseline to it. In
        ratios the question is whether log((e**gain + e**-rest) / 2) > 0. That curve would turn
        noise into a bias, so this is its tangent, which lies below it and touches it where the
        tree is halfway along the slowdown that the check saw.
        """
        if not self.logarithmic:
            return gains - rests
        weight = 1 / (1 + math.exp(-self.size))
        return weight * (gains - math.log(2 * weight)) - (1 - weight) * (
            rests + math.log(2 * weight) - self.size
        )


def _least_loss(
    threshold: Threshold | None, better: Better, reference: float, *, logarithmic: bool
) -> float:
    if threshold is None:
        return 0.0
    scale = Scale.choose(threshold, better, reference, has_ratio=logarithmic)
    loss = scale.worse_by(1)
    return math.log1p(loss / reference) if logarithmic and not scale.logarithmic else loss
