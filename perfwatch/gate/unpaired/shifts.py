"""The shift between two samples whose runs were not taken in pairs."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtr, stdtrit

from perfwatch.stats.mannwhitney import continuous_null
from perfwatch.stats.means import MeanTest
from perfwatch.stats.shift import Values, sorted_median

MOST_RANKED_RUNS = 500
# Beyond this the normal curve stands in. Its tails are heavier than those of the exact null.
_MOST_EXACT_STEPS = 50**3
_SIGNS = np.array([[-1.0], [1.0]])


def thinned(values: Values) -> Values:
    """Evenly spaced quantiles of a large sample. Counting them as its runs only weakens a test."""
    if len(values) <= MOST_RANKED_RUNS:
        return values
    positions = (np.arange(MOST_RANKED_RUNS) + 0.5) * len(values) / MOST_RANKED_RUNS
    return np.sort(values).take(positions.astype(np.intp))


def smallest_pvalue(m: int, n: int) -> float:
    """What an exact test gives when every run of one side is above every run of the other."""
    return math.exp(math.lgamma(m + 1) + math.lgamma(n + 1) - math.lgamma(m + n + 1))


class RankSumShift:
    """Mann and Whitney's test with the Hodges-Lehmann estimate. Ties count against rejecting."""

    def __init__(self, first: Values, second: Values) -> None:
        first, second = thinned(first), thinned(second)
        self._differences = np.sort(np.subtract.outer(second, first), axis=None)
        self._tail = _tail_of_wins(len(first), len(second))
        self.estimate = sorted_median(self._differences)

    def p_above(self, limit: float) -> float:
        return float(self._tail[np.count_nonzero(self._differences > limit)])

    def p_below(self, limit: float) -> float:
        return float(self._tail[np.count_nonzero(self._differences < limit)])

    def bounds(self, tail: float) -> tuple[float, float]:
        count = int(np.count_nonzero(self._tail <= tail))
        ends = self._differences[[count - 1, -count]] if count else (-math.inf, math.inf)
        return float(ends[0]), float(ends[1])


@lru_cache(maxsize=64)
def _tail_of_wins(m: int, n: int) -> Values:
    """P(U >= u) for u from 0 to m * n."""
    if min(m, n) * m * n <= _MOST_EXACT_STEPS:
        return np.exp(continuous_null(m, n).log_tails[:-1])
    deviation = math.sqrt(m * n * (m + n + 1) / 12)
    return np.asarray(ndtr((m * n / 2 + 0.5 - np.arange(m * n + 1)) / deviation))


class WelchShift:
    """Welch's t. It is too bold for few, unequal runs, so those get the smaller side's freedom."""

    def __init__(self, first: Values, second: Values) -> None:
        self.estimate = float(second.mean() - first.mean())
        parts = [float(side.var(ddof=1)) / len(side) for side in (first, second)]
        variance = sum(parts)
        # A few timings that agree exactly show a coarse clock, not a quiet machine.
        self._error = math.sqrt(variance) if np.ptp(first) or np.ptp(second) else math.inf
        self._freedom = min(len(first), len(second)) - 1.0
        if len(first) == len(second) and variance:
            self._freedom /= sum((part / variance) ** 2 for part in parts)

    def p_above(self, limit: float) -> float:
        return float(stdtr(self._freedom, (limit - self.estimate) / (self._error or math.inf)))

    def p_below(self, limit: float) -> float:
        return 1 - self.p_above(limit)

    def bounds(self, tail: float) -> tuple[float, float]:
        margin = float(stdtrit(self._freedom, 1 - tail)) * self._error
        return self.estimate - margin, self.estimate + margin


class UnpairedMeanShift(MeanTest):
    """`MeanShift` for independent sides, each with its own number of runs."""

    def __init__(self, cases: Sequence[tuple[Values, Values]], *, logarithmic: bool) -> None:
        sides = list(zip(*cases, strict=True))
        self._means = [np.array([runs.mean() for runs in side]) for side in sides]
        # Relative to each mean, so that objective values such as 1e-80 do not underflow.
        centred = [
            [runs / runs.mean() - 1 if logarithmic else runs - runs.mean() for runs in side]
            for side in sides
        ]
        super().__init__([np.concatenate(side) for side in centred], logarithmic=logarithmic)
        # Two rows, one for each side, with a column for each case.
        self._runs = np.array([[len(runs) for runs in side] for side in centred], dtype=float)
        squares, cubes = (
            np.array([[np.sum(runs**power) for runs in side] for side in centred])
            for power in (2, 3)
        )
        self._variances = squares / (self._runs * (self._runs - 1))
        self._third_moments = cubes / self._runs**3

    def find_estimate(self) -> float:
        first, second = self._means
        if not self.logarithmic:
            return float(np.mean(second - first))
        shifts = np.log(second) - np.log(first)
        if shifts.min() == shifts.max():
            return float(shifts[0])
        ends = shifts.min() - 1, shifts.max() + 1
        return float(brentq(lambda limit: float(self._weights(limit).sum()), *ends))

    def _weights(self, limit: float) -> Values:
        """Each mean over its case's pooled mean. Other divisors favour the side with few runs."""
        levelled = np.array(self._means) * np.array([[1.0], [math.exp(-limit)]])
        pooled = (levelled * self._runs).sum(axis=0) / self._runs.sum(axis=0)
        return np.asarray(_SIGNS * levelled / pooled)

    def statistics(self, limit: float) -> tuple[float, float, float]:
        first, second = self._means
        weights = self._weights(limit) if self.logarithmic else _SIGNS
        centre = float(np.sum(weights if self.logarithmic else second - first - limit))
        own = weights**2 * self._variances
        # A few runs of a skewed count look too steady, so the pooled spread is a lower bound.
        freedom = self._runs - 1
        pooled = (own * self._runs * freedom).sum(axis=0) / freedom.sum(axis=0)
        variances = np.maximum(own.sum(axis=0), pooled * (1 / self._runs).sum(axis=0))
        variance = float(variances.sum())
        if variance**1.5 == 0:
            certain = math.copysign(math.inf, centre) if centre else 0.0
            return certain, certain, 1.0
        skew = float(np.sum(weights**3 * self._third_moments)) / variance**1.5
        student = centre / math.sqrt(variance)
        bend = skew * student
        hall = student * (1 + bend / 3 + bend * bend / 27) + skew / 6
        # Each case has the degrees of freedom of its smaller side, which errs on the safe side.
        return student, hall, 1 / float(np.sum((variances / variance) ** 2 / freedom.min(axis=0)))
