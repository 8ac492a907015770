"""The axis on which a case is judged: positive is worse, whatever its direction and unit."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from perfwatch.model.result import Better, Change, Threshold
from perfwatch.stats.shift import Shift, Values

INTERVAL_LEVEL = 0.95
# No percentage of a zero baseline is more than zero, so then any difference counts.
_ANY_DIFFERENCE = 1e-12


@dataclass(frozen=True)
class Scale:
    """Log ratios for a percentage; plain differences for an amount, or where there is no ratio."""

    logarithmic: bool
    better: Better
    threshold: float
    # The baseline's typical value, which turns a difference into a ratio for the report.
    reference: float = 0

    @classmethod
    def choose(
        cls, threshold: Threshold, better: Better, reference: float, *, has_ratio: bool
    ) -> "Scale":
        if threshold.unit is None and not has_ratio:
            amount = max(threshold.amount * abs(reference), threshold.least_s) or _ANY_DIFFERENCE
            return cls(False, better, amount, reference)
        return cls(threshold.unit is None, better, threshold.at(reference), reference)

    def orient(self, baseline: Values, candidate: Values) -> tuple[Values, Values]:
        """The sides in the order in which a higher second one is worse."""
        return (baseline, candidate) if self.better == "lower" else (candidate, baseline)

    def differences(self, baseline: Values, candidate: Values) -> Values:
        first, second = self.orient(baseline, candidate)
        return np.log(second / first) if self.logarithmic else second - first

    def worse_by(self, thresholds: float) -> float:
        """The point that is this many thresholds worse; negative is better."""
        amount = thresholds * self.threshold
        if not self.logarithmic:
            return amount
        sign = 1 if self.better == "lower" else -1
        # Nothing falls by 100% or more, so such a threshold is read as a factor.
        if sign * amount <= -1:
            return math.copysign(math.log1p(abs(amount)), amount)
        return sign * math.log1p(sign * amount)

    @property
    def doubled(self) -> float:
        """The point of a regression that no check may miss: twice as bad, and two thresholds."""
        return max(self.times(2), self.worse_by(2))

    def times(self, factor: float) -> float:
        """The point that is this many times as bad as the baseline."""
        return math.log(factor) if self.logarithmic else abs(self.reference) * (factor - 1)

    def change(self, estimate: float, bounds: tuple[float, float] | None = None) -> Change:
        """Back in the report's terms: candidate / baseline - 1, or the difference from zero."""
        low, high = sorted(map(self._reported, bounds)) if bounds else (math.nan, math.nan)
        return Change(
            estimate=_finite(self._reported(estimate)),
            low=_finite(low),
            high=_finite(high),
            level=INTERVAL_LEVEL if bounds else None,
            kind="ratio" if self.logarithmic or self.reference > 0 else "difference",
        )

    def summarise(self, shift: Shift) -> Change:
        return self.change(shift.estimate, shift.bounds((1 - INTERVAL_LEVEL) / 2))

    def _reported(self, point: float) -> float:
        point = point if self.better == "lower" else -point
        if not math.isfinite(point):
            return point
        if self.logarithmic:
            # Student's interval on two wild runs can be too wide to write as a ratio.
            return math.expm1(point) if point < math.log(sys.float_info.max) else math.inf
        return point / self.reference if self.reference > 0 else point


def _finite(value: float) -> float | None:
    return value + 0.0 if math.isfinite(value) else None
