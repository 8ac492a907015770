"""What a budget can detect, predicted from the pairs of one commit against itself. No I/O.

The noise is resampled into many imagined checks. A change only moves the limits that are tested, so
one set of checks answers for every change and threshold.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from perfwatch.gate import schedule
from perfwatch.gate.paired.evidence import Evidence
from perfwatch.gate.scale import Scale
from perfwatch.gate.schedule import Allowance, Shares, can_prove_exactly
from perfwatch.gate.verdicts import ThresholdTest
from perfwatch.model.metric import Kind
from perfwatch.stats.shift import NEXT_TO_ZERO, ShiftTest, StudentShift, Values, signed_rank_shift

STATED_RATE = 0.9
# A threshold is practical if no change is cleared, and a change of this many thresholds is caught.
THRESHOLDS_CAUGHT = 1.5
# Above the stated rate, since the imagined checks are only a model of the loop.
_AIMED_RATE = 0.96
# A machine has calm and busy spells. This is the deviation of the logarithm of its noise.
_SPELLS = 0.45
_CHECKS = 500
# With more pairs than this, a rank test's bounds are taken as normal.
_MOST_RANKED = 46
# Thresholds that people write.
_ROUND_NUMBERS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_FINEST_PERCENTAGE = 0.001
_WIDEST = 1000


@dataclass(frozen=True)
class Noise:
    """Of one pair, on the axis of `scale`."""

    kind: Kind
    scale: Scale
    # The deviation of normal noise that would make the estimate as uncertain.
    deviation: float
    # How many independent values it was estimated from.
    freedom: float
    residuals: Values
    # The number of cases, if they are judged on their common mean.
    pooled: int = 1

    @classmethod
    def of(cls, evidence: Evidence) -> "Noise":
        kind, scale, pairs = evidence.case.kind, evidence.scale, evidence.pairs
        if kind.is_constant:
            return cls(kind, scale, 0.0, pairs, np.zeros(1))
        if kind is Kind.COUNT:
            # One seed gives equal counts here, but need not once the code has changed.
            values = evidence.baseline / (evidence.baseline.mean() if scale.logarithmic else 1)
            residuals = values - values.mean()
            variance = float(residuals.var(ddof=1))
            kurtosis = float(np.mean(residuals**4)) / variance**2 if variance else 3
            freedom = 2 * (pairs - 1) / max(2, kurtosis - 1)
            return cls(kind, scale, math.sqrt(2 * variance), freedom, residuals)
        shift = signed_rank_shift(evidence.differences)
        low, high = shift.bounds(tail := max(0.025, 2.0 ** (1 - pairs)))
        deviation = (high - low) / 2 / -float(ndtri(tail)) * math.sqrt(pairs)
        # Ranks estimate a spread about half as well as a variance does.
        return cls(kind, scale, deviation, (pairs - 1) / 2, evidence.differences - shift.estimate)

    @classmethod
    def together(cls, cases: Sequence["Noise"]) -> "Noise":
        """Of the mean over cases of counts."""
        variances = [case.deviation**2 for case in cases]
        doubt = sum(case.deviation**4 / case.freedom for case in cases)
        return replace(
            cases[0],
            deviation=math.sqrt(sum(variances)) / len(cases),
            freedom=sum(variances) ** 2 / doubt if doubt else cases[0].freedom,
            pooled=len(cases),
        )


class Power:
    """Changes and thresholds are amounts for the worse, in the terms of the noise's scale."""

    def __init__(self, noise: Noise, shares: Shares, min_pairs: int = 0) -> None:
        self._noise = noise
        self._tests = cache(self._imagine_tests)
        self._first = schedule.first_look(noise.kind, noise.pooled, min_pairs)
        if noise.kind is Kind.STEADY:
            level = Allowance(shares.case, self._first).steady
            proving = next(look for look in schedule.LOOKS if can_prove_exactly(look, level))
            self._first = max(proving, min_pairs)
        alpha = shares.family if noise.pooled > 1 else shares.case
        self._allowance = Allowance.of(alpha, self._first, noise.pooled)

    def smallest_change(self, threshold: float, pairs: int) -> float | None:
        """That is called `regressed` at the stated rate. None if the pairs are too few."""
        if pairs < self._first:
            return None
        if self._noise.kind.is_constant:
            return threshold
        return _least(
            lambda change: self._rates(change, threshold, pairs)[0] >= _AIMED_RATE,
            threshold,
            self._widest,
        )

    def finest_threshold(self, pairs: int) -> float | None:
        """The lowest round one that is practical. None if none is, or if any is."""
        scale = self._noise.scale
        if self._noise.kind.is_constant:
            return None
        lowest = _FINEST_PERCENTAGE if scale.logarithmic else scale.threshold / _WIDEST
        powers = range(math.ceil(math.log10(lowest)), math.ceil(math.log10(self._widest)))
        rounded = (float(f"{number}e{power}") for power in powers for number in _ROUND_NUMBERS)
        return next((each for each in rounded if self.is_practical(each, pairs)), None)

    def pairs_needed(self, threshold: float) -> int | None:
        """For the threshold to be practical. None if the last look is too early."""
        timing = self._noise.kind is Kind.TIMING
        fewest = self._allowance.first if timing else 0
        looks = (look for look in self._schedule(schedule.LOOKS[-1]) if look >= fewest)
        return next((look for look in looks if self.is_practical(threshold, look)), None)

    def is_practical(self, threshold: float, pairs: int) -> bool:
        if pairs < self._first or self._noise.kind.is_constant:
            return pairs >= self._first
        if THRESHOLDS_CAUGHT * threshold > self._widest:
            return False
        caught, _ = self._rates(THRESHOLDS_CAUGHT * threshold, threshold, pairs)
        return caught >= _AIMED_RATE and self._rates(0, threshold, pairs)[1] >= _AIMED_RATE

    @property
    def _widest(self) -> float:
        scale = self._noise.scale
        if not scale.logarithmic:
            return _WIDEST * max(scale.threshold, self._noise.deviation)
        return _WIDEST if scale.better == "lower" else 0.999

    def _rates(self, change: float, threshold: float, pairs: int) -> tuple[float, float]:
        """The shares of the checks that end in `regressed`, and in `unchanged`."""
        scale = replace(self._noise.scale, threshold=threshold)
        shift = scale.worse_by(change / threshold)
        caught, cleared = np.zeros((2, _CHECKS), dtype=bool)
        sizes, allowance = self._schedule(pairs), self._allowance
        for size in sizes:
            levels = allowance.at_end(size, size) if size == sizes[-1] else allowance.at(size)
            counted = self._noise.kind is Kind.COUNT
            clearing = levels.clearing.for_means() if counted else levels.clearing
            tests, finer = self._tests(size)
            test = ThresholdTest(tests, lambda thresholds: scale.worse_by(thresholds) - shift)
            caught |= ~cleared & test.is_regressed(levels.proven)
            cleared |= ~caught & test.is_ruled_out(clearing, finer)
            if (caught | cleared).all():
                break
        return float(caught.mean()), float(cleared.mean())

    def _schedule(self, pairs: int) -> list[int]:
        last = min(pairs, schedule.LOOKS[-1])
        looks = {self._first, *schedule.LOOKS}
        return [*sorted(look for look in looks if self._first <= look < last), last]

    def _imagine_tests(self, pairs: int) -> tuple[ShiftTest, ShiftTest | None]:
        """At one look of checks without a change: the test, and the finer one that helps it."""
        noise = self._noise
        if noise.kind is Kind.TIMING and pairs <= _MOST_RANKED:
            values = self._resampled[:pairs] * self._doubt
            return signed_rank_shift(values), StudentShift.of(values)
        deviation = noise.deviation * self._doubt + NEXT_TO_ZERO
        estimate, error = _walks()[pairs - 1] * deviation / pairs, deviation / math.sqrt(pairs)
        return StudentShift(estimate, error, pairs * noise.pooled - 1), None

    @cached_property
    def _doubt(self) -> Values:
        """For each check, the true noise over the noise that the short sample showed."""
        freedom, random = self._noise.freedom, np.random.default_rng(0)
        sampling = np.sqrt(freedom / random.chisquare(freedom, _CHECKS))
        spells = _SPELLS if self._noise.kind is Kind.TIMING else 0
        return sampling * random.lognormal(0, spells, _CHECKS)

    @cached_property
    def _resampled(self) -> Values:
        """A coin sets the order of a pair, so either sign is as likely."""
        both = np.concatenate([self._noise.residuals, -self._noise.residuals])
        return np.random.default_rng(1).choice(both, (_MOST_RANKED, _CHECKS))


@cache
def _walks() -> Values:
    """Sums of normal noise, so that a check's later looks hold its earlier pairs."""
    steps = np.random.default_rng(2).standard_normal((schedule.LOOKS[-1], _CHECKS))
    return steps.cumsum(axis=0)


def _least(holds: Callable[[float], bool], low: float, high: float) -> float | None:
    if low >= high or not holds(high):
        return None
    while high > 1.002 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
