"""The shift between two samples whose runs were not taken in pairs."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from perfwatch.stats.mannwhitney import continuous_null
from perfwatch.stats.means import MeanTest
from perfwatch.stats.shift import RankShift, StudentShift, Values

MOST_RANKED_RUNS = 500
# Beyond this the normal curve stands in. Its tails are heavier than those of the exact null.
_MOST_EXACT_STEPS = 50**3


def thinned(values: Values) -> Values:
    """Evenly spaced quantiles of a large sample. Counting them as its runs only weakens a test."""
    if len(values) <= MOST_RANKED_RUNS:
        return values
    positions = (np.arange(MOST_RANKED_RUNS) + 0.5) * len(values) / MOST_RANKED_RUNS
    return np.sort(values).take(positions.astype(np.intp))


def rank_sum_shift(first: Values, second: Values) -> RankShift:
    """Mann and Whitney's test."""
    first, second = thinned(first), thinned(second)
    differences = np.subtract.outer(second, first).ravel()
    return RankShift(differences, _tail_of_wins(len(first), len(second)))


@lru_cache(maxsize=64)
def _tail_of_wins(m: int, n: int) -> Values:
    """P(U >= u) for u from 0 to m * n."""
    if min(m, n) * m * n <= _MOST_EXACT_STEPS:
        return np.exp(continuous_null(m, n).log_tails[:-1])
    deviation = math.sqrt(m * n * (m + n + 1) / 12)
    return np.asarray(ndtr((m * n / 2 + 0.5 - np.arange(m * n + 1)) / deviation))


def welch_shift(first: Values, second: Values) -> StudentShift:
    """Welch's t. It is too bold for few, unequal runs, so those get the smaller side's freedom."""
    parts = [float(side.var(ddof=1)) / len(side) for side in (first, second)]
    variance = sum(parts) if np.ptp(first) or np.ptp(second) else 0
    freedom = min(len(first), len(second)) - 1.0
    if len(first) == len(second) and variance:
        freedom /= sum((part / variance) ** 2 for part in parts)
    # A few timings that agree exactly show a coarse clock, not a quiet machine.
    error = math.sqrt(variance) or math.inf
    return StudentShift(float(second.mean() - first.mean()), error, freedom)


class UnpairedMeanShift(MeanTest):
    """`MeanShift` for independent sides, each with its own number of runs."""

    def __init__(self, cases: Sequence[tuple[Values, Values]], *, logarithmic: bool) -> None:
        sides = list(zip(*cases, strict=True))
        means = [np.array([runs.mean() for runs in side]) for side in sides]
        # Relative to each mean, so that objective values such as 1e-80 do not underflow.
        centred = [
            [runs / runs.mean() - 1 if logarithmic else runs - runs.mean() for runs in side]
            for side in sides
        ]
        super().__init__(means, [np.concatenate(side) for side in centred], logarithmic=logarithmic)
        # Two rows, one for each side, with a column for each case.
        self._runs = np.array([[len(runs) for runs in side] for side in centred], dtype=float)
        squares, cubes = (
            np.array([[np.sum(runs**power) for runs in side] for side in centred])
            for power in (2, 3)
        )
        self._variances = squares / (self._runs * (self._runs - 1))
        self._third_moments = cubes / self._runs**3

    def _pooled(self, limit: float) -> Values:
        """The mean of all runs. Other divisors favour the side with few."""
        first, second = self._means
        levelled = [first, second * math.exp(-limit)]
        return np.asarray(np.average(levelled, axis=0, weights=self._runs))

    def statistics(self, limit: float) -> tuple[float, float, float]:
        weights = np.array([[-1.0], [1.0]])
        if self._logarithmic:
            weights = weights * self._means * [[1], [math.exp(-limit)]] / self._pooled(limit)
        own = weights**2 * self._variances
        # A few runs of a skewed count look too steady, so the pooled spread is a lower bound.
        freedom = self._runs - 1
        pooled = (own * self._runs * freedom).sum(axis=0) / freedom.sum(axis=0)
        variances = np.maximum(own.sum(axis=0), pooled * (1 / self._runs).sum(axis=0))
        third_moment = float(np.sum(weights**3 * self._third_moments))
        # Each case has the degrees of freedom of its smaller side, which errs on the safe side.
        return self._from_moments(limit, variances, third_moment, freedom.min(axis=0))
