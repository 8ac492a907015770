"""The shift between two samples whose runs were not taken in pairs."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from perfwatch.stats.mannwhitney import continuous_null
from perfwatch.stats.means import MeanShift
from perfwatch.stats.shift import Values, sorted_median

MOST_RANKED_RUNS = 500
# Beyond this the normal curve stands in. Its tails are heavier than those of the exact null.
_MOST_EXACT_STEPS = 50**3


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
    """Welch's t with the smaller side's degrees of freedom, which errs on the safe side."""

    def __init__(self, first: Values, second: Values) -> None:
        self.estimate = float(second.mean() - first.mean())
        variance = sum(side.var(ddof=1) / len(side) for side in (first, second))
        # A few timings that agree exactly show a coarse clock, not a quiet machine.
        self._error = math.sqrt(variance) if np.ptp(first) or np.ptp(second) else math.inf
        self._freedom = min(len(first), len(second)) - 1

    def p_above(self, limit: float) -> float:
        return float(stdtr(self._freedom, (limit - self.estimate) / (self._error or math.inf)))

    def p_below(self, limit: float) -> float:
        return 1 - self.p_above(limit)

    def bounds(self, tail: float) -> tuple[float, float]:
        margin = float(stdtrit(self._freedom, 1 - tail)) * self._error
        return self.estimate - margin, self.estimate + margin


class UnpairedMeanShift(MeanShift):
    """`MeanShift` for independent sides, each with its own number of runs."""

    def __init__(self, cases: Sequence[tuple[Values, Values]], *, logarithmic: bool) -> None:
        self._logarithmic = logarithmic
        sides = list(zip(*cases, strict=True))
        self._means = [np.array([runs.mean() for runs in side]) for side in sides]
        # Relative to each mean, so that objective values such as 1e-80 do not underflow.
        centred = [
            [runs / runs.mean() - 1 if logarithmic else runs - runs.mean() for runs in side]
            for side in sides
        ]
        self._deviations = [np.concatenate(side) for side in centred]
        # Two rows, one for each side, with a column for each case.
        self._runs = np.array([[len(runs) for runs in side] for side in centred], dtype=float)
        squares, cubes = (
            np.array([[np.sum(runs**power) for runs in side] for side in centred])
            for power in (2, 3)
        )
        self._variances = squares / (self._runs * (self._runs - 1))
        self._third_moments = cubes / self._runs**3

    def _statistics(self, limit: float) -> tuple[float, float, float]:
        first, second = self._means
        if self._logarithmic:
            levelled = second * math.exp(-limit)
            weights = np.array([-first, levelled]) / (first + levelled)
            centre = float(weights.sum())
        else:
            weights = np.array([[-1.0], [1.0]])
            centre = float(np.sum(second - first - limit))
        variances = weights**2 * self._variances
        variance = float(variances.sum())
        if variance**1.5 == 0:
            certain = math.copysign(math.inf, centre) if centre else 0.0
            return certain, certain, 1.0
        skew = float(np.sum(weights**3 * self._third_moments)) / variance**1.5
        student = centre / math.sqrt(variance)
        hall = student * (1 + skew * student / 3 + (skew * student) ** 2 / 27) + skew / 6
        # Each case has the degrees of freedom of its smaller side, as in `WelchShift`.
        shares = variances.sum(axis=0) / variance
        return student, hall, 1 / float(np.sum(shares**2 / (self._runs.min(axis=0) - 1)))
