"""Where paired differences are centred: an estimate, one-sided tests and an interval that agree."""

import math
from functools import lru_cache
from typing import Protocol

import numpy as np
import scipy  # Loads `special`, which is slow to import, on first use.
from numpy.typing import NDArray

from perfwatch.stats.signflip import signed_rank_tail

Values = NDArray[np.float64]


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


class HodgesLehmann:
    """The exact signed-rank test and its estimate. Ties count against rejecting."""

    def __init__(self, differences: Values) -> None:
        first, second = _index_pairs(len(differences))
        halves = differences / 2
        self._averages = halves.take(first) + halves.take(second)
        self._averages.sort()
        self._tail = signed_rank_tail(len(differences))
        self.estimate = sorted_median(self._averages)

    def p_above(self, limit: float) -> float:
        return float(self._tail[len(self._averages) - self._averages.searchsorted(limit, "right")])

    def p_below(self, limit: float) -> float:
        return float(self._tail[self._averages.searchsorted(limit, "left")])

    def bounds(self, tail: float) -> tuple[float, float]:
        rejecting = int(np.count_nonzero(self._tail <= tail))
        if not rejecting:
            return -math.inf, math.inf
        return float(self._averages[rejecting - 1]), float(self._averages[-rejecting])


class StudentMean:
    """Student's t, for when there are too few pairs for an exact test to reject."""

    def __init__(self, differences: Values, least_deviation: float = 0) -> None:
        self.estimate = float(differences.mean())
        deviation = max(float(differences.std(ddof=1)), least_deviation)
        self._error = deviation / math.sqrt(len(differences))
        self._freedom = len(differences) - 1

    def p_above(self, limit: float) -> float:
        return self._tail_beyond(self.estimate - limit)

    def p_below(self, limit: float) -> float:
        return self._tail_beyond(limit - self.estimate)

    def bounds(self, tail: float) -> tuple[float, float]:
        margin = -float(scipy.special.stdtrit(self._freedom, tail)) * self._error
        return self.estimate - margin, self.estimate + margin

    def _tail_beyond(self, distance: float) -> float:
        if self._error == 0:
            return 0.0 if distance > 0 else 1.0
        return float(scipy.special.stdtr(self._freedom, -distance / self._error))


def sorted_median(values: Values) -> float:
    return float(values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2)


@lru_cache(maxsize=8)
def _index_pairs(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    first, second = np.triu_indices(size)
    return first, second
