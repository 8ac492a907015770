"""Where paired differences are centred: an estimate, one-sided tests and an interval that agree."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from perfwatch.stats.signflip import signed_rank_tail

Values = NDArray[np.float64]

# A float. A forecast tests many samples at once, one a column, and gets an array with one for each.
PerSample = Any

# A ratio to anything smaller could overflow.
NEXT_TO_ZERO = 1e-100
_DEVIATIONS_PER_MAD = 1.4826


class ShiftTest(Protocol):
    @property
    def estimate(self) -> float: ...

    def p_above(self, limit: float) -> float:
        """The p-value for "the shift is above `limit`"."""
        ...

    def p_below(self, limit: float) -> float: ...


class Shift(ShiftTest, Protocol):
    def bounds(self, tail: float) -> tuple[float, float]:
        """Each bound is wrong with probability at most `tail`; infinite if the data give none."""
        ...


class RankShift:
    """An exact rank test and its Hodges-Lehmann estimate. Ties count against rejecting.

    The statistic is the number of `points` beyond a limit. Entry k of `tail` is the chance that
    it is k or more.
    """

    def __init__(self, points: Values, tail: Values) -> None:
        self._points, self._tail = np.sort(points, axis=0), tail
        self.estimate = sorted_median(self._points)

    def p_above(self, limit: float) -> PerSample:
        if self._points.ndim == 1:
            return self._tail.item(len(self._points) - self._points.searchsorted(limit, "right"))
        return self._tail[(self._points > limit).sum(axis=0)]

    def p_below(self, limit: float) -> PerSample:
        if self._points.ndim == 1:
            return self._tail.item(self._points.searchsorted(limit))
        return self._tail[(self._points < limit).sum(axis=0)]

    def bounds(self, tail: float) -> tuple[float, float]:
        rejecting = int(self._tail[::-1].searchsorted(tail, "right"))
        if not rejecting:
            return -math.inf, math.inf
        return float(self._points[rejecting - 1]), float(self._points[-rejecting])


def signed_rank_shift(differences: Values) -> RankShift:
    first, second = _index_pairs(len(differences))
    halves = differences / 2
    averages = halves.take(first, axis=0) + halves.take(second, axis=0)
    return RankShift(averages, signed_rank_tail(len(differences)))


@dataclass(frozen=True)
class StudentShift:
    """Student's t. It is approximate, and far too bold on a few values with two humps."""

    estimate: PerSample
    error: PerSample
    freedom: float

    @classmethod
    def of(cls, differences: Values) -> Self:
        pairs = len(differences)
        mean = np.add.reduce(differences) / pairs
        variance = np.add.reduce(np.square(differences - mean)) / (pairs - 1)
        return cls(_plain(mean), _plain(variance / pairs) ** 0.5 + NEXT_TO_ZERO, pairs - 1)

    def p_above(self, limit: float) -> PerSample:
        return student_cdf(self.freedom, (limit - self.estimate) / self.error)

    def p_below(self, limit: float) -> PerSample:
        return student_cdf(self.freedom, (self.estimate - limit) / self.error)

    def bounds(self, tail: float) -> tuple[float, float]:
        margin = -student_quantile(self.freedom, tail) * self.error
        return self.estimate - margin, self.estimate + margin


def student_cdf(freedom: float, t: PerSample) -> PerSample:
    """SciPy takes longer to import than a small check takes to judge, so timings do without it.

    Their freedom is whole, and then the sum is finite (Abramowitz and Stegun, 26.7.3 and 26.7.4).
    """
    if not (isinstance(freedom, int) and isinstance(t, float)):
        from scipy.special import stdtr

        return _plain(np.asarray(stdtr(freedom, t), dtype=float))
    angle, is_odd = math.atan(t / math.sqrt(freedom)), freedom % 2
    cosine, total = math.cos(angle), 0.0
    term = math.sin(angle) * cosine**is_odd
    for power in range(is_odd, freedom, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return min(1.0, max(0.0, 0.5 + ((angle + total) / math.pi if is_odd else total / 2)))


def student_quantile(freedom: float, chance: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, chance))


def robust_deviation(offsets: Values) -> float:
    """From their median distance to zero, on the scale of a normal standard deviation."""
    return _DEVIATIONS_PER_MAD * float(sorted_median(np.sort(np.abs(offsets))))


def sorted_median(values: Values) -> PerSample:
    return _plain(values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2)


def _plain(values: Values) -> PerSample:
    return values if values.ndim else float(values)


@lru_cache(maxsize=8)
def _index_pairs(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    first, second = np.triu_indices(size)
    return first, second
