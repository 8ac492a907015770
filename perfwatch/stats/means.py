"""The shift between the means of paired, skewed samples, for one case or several together.

The test is the more cautious of Student's t and its correction for skew (P. Hall, "On the removal
of skewness by transformation", JRSS B 54, 1992): Student's alone is too bold on one side.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from perfwatch.stats.shift import Values, student_cdf, student_quantile

_WIDEST_LOG_RATIO = 50.0
# Stands for the infinite t of constant data, which a root finder cannot use.
_CERTAIN = 1e6


class MeanTest(ABC):
    """P-values and bounds for a shift of means, from its t statistics."""

    def __init__(
        self, means: Sequence[Values], deviations: Sequence[Values], *, logarithmic: bool
    ) -> None:
        self._means, self._logarithmic = means, logarithmic
        # The farthest that a value lies from its mean.
        self._spread = max(float(np.abs(side).max()) for side in deviations)

    @cached_property
    def estimate(self) -> float:
        """The shift at which t is zero."""
        first, second = self._means
        if not self._logarithmic:
            return float(np.mean(second - first))
        shifts = np.log(second) - np.log(first)
        return _root(self._centre, float(shifts.min()), float(shifts.max()))

    def _centre(self, limit: float) -> float:
        """By how much the cases' second means exceed their first, once `limit` is taken out."""
        first, second = self._means
        if not self._logarithmic:
            return float(np.sum(second - first - limit))
        return float(np.sum((second * math.exp(-limit) - first) / self._pooled(limit)))

    @abstractmethod
    def _pooled(self, limit: float) -> Values:
        """What scales each case of a ratio. One side's mean alone would bias small samples."""

    @abstractmethod
    def statistics(self, limit: float) -> tuple[float, float, float]:
        """Student's t, Hall's t and the degrees of freedom for a shift of `limit`."""

    def _from_moments(
        self, limit: float, variances: Values, third_moment: float, freedoms: NDArray[np.number]
    ) -> tuple[float, float, float]:
        """`statistics`, from the variance and the freedom of each independent part."""
        centre, variance = self._centre(limit), float(variances.sum())
        if variance**1.5 == 0:
            certain = math.copysign(math.inf, centre) if centre else 0.0
            return certain, certain, 1.0
        skew, student = third_moment / variance**1.5, centre / math.sqrt(variance)
        bend = skew * student
        hall = student * (1 + bend / 3 + bend * bend / 27) + skew / 6
        return student, hall, 1 / float(np.sum((variances / variance) ** 2 / freedoms))

    def p_above(self, limit: float) -> float:
        student, hall, freedom = self.statistics(limit)
        return float(student_cdf(freedom, -min(student, hall)))

    def p_below(self, limit: float) -> float:
        student, hall, freedom = self.statistics(limit)
        return float(student_cdf(freedom, max(student, hall)))

    def bounds(self, tail: float) -> tuple[float, float]:
        return self._bound(tail, -1), self._bound(tail, +1)

    def _bound(self, tail: float, direction: int) -> float:
        @cache
        def shortfall(limit: float) -> float:
            """Of t, from the t that rejects. Unlike p it is nearly linear, so quick to solve."""
            student, hall, freedom = self.statistics(limit)
            cautious = min(-direction * student, -direction * hall)
            return -student_quantile(freedom, tail) - max(-_CERTAIN, min(cautious, _CERTAIN))

        spread = self._spread
        if spread == 0:
            return self.estimate
        step, widest = (0.1, _WIDEST_LOG_RATIO) if self._logarithmic else (spread, spread * 1e6)
        while shortfall(self.estimate + direction * step) > 0:
            step *= 2
            if step > widest:
                return direction * math.inf
        return _root(shortfall, self.estimate, self.estimate + direction * step)


class MeanShift(MeanTest):
    """log(mean of second / mean of first) if `logarithmic`, else the difference of the means.

    Each case weighs the same. A ratio needs both of a case's means to be positive. Cases with the
    same entry in `sources` got their n-th pairs from the same processes, which count as one pair.
    """

    def __init__(
        self,
        cases: Sequence[tuple[Values, Values]],
        *,
        logarithmic: bool,
        sources: Sequence[Hashable] | None = None,
    ) -> None:
        self._sizes = np.array([len(first) for first, _ in cases])
        starts = np.cumsum(self._sizes) - self._sizes
        values = [np.concatenate(side) for side in zip(*cases, strict=True)]
        means = [np.add.reduceat(side, starts) / self._sizes for side in values]
        self._deviations = [
            side - each.repeat(self._sizes) for side, each in zip(values, means, strict=True)
        ]
        super().__init__(means, self._deviations, logarithmic=logarithmic)
        numbers: dict[Hashable, int] = {}
        source = [numbers.setdefault(each, len(numbers)) for each in sources or range(len(cases))]
        # The independent pairs: how many each source has, and to which one each value belongs.
        self._pairs = np.zeros(len(numbers), dtype=np.intp)
        np.maximum.at(self._pairs, source, self._sizes)
        self._starts = np.cumsum(self._pairs) - self._pairs
        offsets = (self._starts[source] - starts).repeat(self._sizes)
        self._pair_of = np.arange(offsets.size) + offsets

    def _pooled(self, limit: float) -> Values:
        first, second = self._means
        return first + second * math.exp(-limit)

    def statistics(self, limit: float) -> tuple[float, float, float]:
        factor = math.exp(-limit) if self._logarithmic else 1
        divisors = self._sizes * (self._pooled(limit) if self._logarithmic else 1)
        residuals = self._deviations[1] * factor - self._deviations[0]
        # What each independent pair adds to the centre.
        parts = np.bincount(self._pair_of, residuals / divisors.repeat(self._sizes))
        squares = parts * parts
        variances = np.add.reduceat(squares, self._starts) * self._pairs / (self._pairs - 1)
        return self._from_moments(limit, variances, float(np.sum(squares * parts)), self._pairs - 1)


def _root(function: Callable[[float], float], start: float, end: float) -> float:
    # Imported here because it is slow to load and timings never need it.
    from scipy.optimize import brentq

    if function(start) * function(end) >= 0:
        return start
    return float(brentq(function, start, end, xtol=abs(end - start) * 1e-6))
