"""The upper tail of a sum of independent ranks, with full relative accuracy however small it is.

An FFT alone loses everything below 1e-16 of the peak. So each distribution is first tilted, that
is multiplied by exp(tilt * rank), until the peak of the sum lies at the observed value; the tilt
is divided out afterwards. This is an identity, not an approximation. The tilted sum is narrow,
so the transform covers only a window around it, whose width grows as the root of the terms.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from perfwatch.stats.null import RankNull
from perfwatch.stats.samples import Floats, Integers, StatisticsError

Complex = NDArray[np.complex128]

# Tilted mass outside the window, and frequencies that are dropped, are below exp(-45) = 3e-20.
_NEGLIGIBLE_LOG = 45.0
# Under this tilted mass the rounding of the FFT could reach the ninth digit.
_SMALLEST_TRUSTED_MASS = 1e-6
_MAX_WINDOW = 2**25


class RankSum:
    """The sum of independent ranks, seen from one observed value.

    `terms` gives the number of copies of each distribution.
    """

    def __init__(self, terms: Mapping[RankNull, int], observed: int) -> None:
        self._copies = np.array(list(terms.values()))
        self._sizes = np.array([null.ranks.size for null in terms])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._log_probabilities = np.concatenate([null.log_probabilities for null in terms])
        # Count from each term's lowest rank, in the largest step that all terms share.
        ranks = np.concatenate([null.ranks - null.ranks[0] for null in terms])
        step = int(np.gcd.reduce(ranks)) or 1
        self._ranks = ranks // step
        lowest = sum(int(null.ranks[0]) * copies for null, copies in terms.items())
        self._observed = -((lowest - observed) // step)
        self._highest = int(self._copies @ self._ranks[self._starts + self._sizes - 1])
        self._tilt, self._low, self._high = 0.0, 0, 0
        if 0 < self._observed < self._highest:
            self._tilt = self._find_tilt()
            self._low, self._high = self._find_window()

    @property
    def window(self) -> int:
        """How many sums the transform must cover. Time and memory are proportional to it."""
        return self._high - self._low + 1

    def log_tail(self) -> float:
        """The logarithm of the probability that the sum reaches the observed value."""
        if self._observed <= self._low:
            return 0.0
        if self._observed > self._highest:
            return -math.inf
        if self._observed == self._highest:
            return float(self._copies @ self._log_probabilities[self._starts + self._sizes - 1])
        if self.window > _MAX_WINDOW:
            raise StatisticsError(
                f"The rank sum spreads over {self.window:,} values, and the limit is "
                f"{_MAX_WINDOW:,}. Join fewer cases, or use a test with fewer ranks."
            )
        probabilities, log_scale = self._tilted(self._tilt)
        mass = self._discounted_tail(probabilities)
        if mass < _SMALLEST_TRUSTED_MASS:
            return self._log_tail_term_by_term()
        return min(0.0, math.log(mass) + log_scale - self._tilt * self._observed)

    def _tilted(self, tilt: float) -> tuple[Floats, float]:
        """Every term's tilted probabilities, and log E[exp(tilt * sum)]."""
        exponents = self._log_probabilities + tilt * self._ranks
        peaks = np.maximum.reduceat(exponents, self._starts)
        weights = np.exp(exponents - peaks.repeat(self._sizes))
        totals = np.add.reduceat(weights, self._starts)
        return weights / totals.repeat(self._sizes), float(self._copies @ (peaks + np.log(totals)))

    def _mean_and_deviation(self, tilt: float) -> tuple[float, float]:
        probabilities, _ = self._tilted(tilt)
        means = np.add.reduceat(probabilities * self._ranks, self._starts)
        squares = probabilities * (self._ranks - means.repeat(self._sizes)) ** 2
        variance = self._copies @ np.add.reduceat(squares, self._starts)
        # The floor keeps steps finite where nearly all the mass is on one value.
        return float(self._copies @ means), max(math.sqrt(variance), 0.1)

    def _find_tilt(self) -> float:
        """Newton's method inside a bracket. Any tilt is correct; a near one is accurate."""
        tilt, too_low, too_high = 0.0, 0.0, math.inf
        for _ in range(200):
            mean, deviation = self._mean_and_deviation(tilt)
            shortfall = self._observed - mean
            if abs(shortfall) < deviation / 2 or (tilt == 0 and shortfall < 0):
                break
            too_low, too_high = (tilt, too_high) if shortfall > 0 else (too_low, tilt)
            tilt += shortfall / deviation**2
            if not too_low < tilt < too_high:
                tilt = (too_low + too_high) / 2
        return tilt

    def _find_window(self) -> tuple[int, int]:
        """Chernoff's bounds on the tilted sum, which hold at every slope that is tried."""
        if self._highest < 2048:
            return 0, self._highest
        _, log_scale = self._tilted(self._tilt)
        _, deviation = self._mean_and_deviation(self._tilt)
        best_if_normal = math.sqrt(2 * _NEGLIGIBLE_LOG) / deviation
        slopes = [best_if_normal / 4**power for power in range(3)]

        def bound(slope: float) -> float:
            return (self._tilted(self._tilt + slope)[1] - log_scale + _NEGLIGIBLE_LOG) / slope

        low = math.floor(max(bound(-slope) for slope in slopes))
        high = math.ceil(min(bound(slope) for slope in slopes))
        return max(low, 0), min(high, self._highest)

    def _discounted_tail(self, probabilities: Floats) -> float:
        """The tilted mass at `observed + j`, times exp(-tilt * j), summed over the window.

        At each frequency that sum is a geometric series, so no inverse transform is needed.
        """
        length = min(factor << ((self.window - 1) // factor).bit_length() for factor in (1, 3, 5))
        frequencies, spectrum = self._spectrum(probabilities, length)
        count = self._high - self._observed + 1

        def phase(steps: int) -> Complex:
            turns = frequencies * (steps % length) % length / length
            return np.asarray(2j * np.pi * turns, dtype=np.complex128)

        ratio = np.expm1(phase(1) - self._tilt)
        series = np.full(frequencies.size, count, dtype=np.complex128)
        np.divide(np.expm1(phase(count) - self._tilt * count), ratio, out=series, where=ratio != 0)
        with_conjugate = np.where(2 * frequencies % length == 0, 1, 2)
        terms = with_conjugate * spectrum * np.exp(phase(self._observed)) * series
        return float(terms.real.sum() / length)

    def _spectrum(self, probabilities: Floats, length: int) -> tuple[Integers, Complex]:
        """The frequencies, up to half the length, at which the sum's transform matters."""
        frequencies = self._screen_frequencies(probabilities, length)
        product = np.ones(frequencies.size, dtype=np.complex128)
        for term in np.argsort(-self._copies, kind="stable").tolist():
            part, copies = self._part(term), int(self._copies[term])
            factor = _transform(self._ranks[part], probabilities[part], frequencies, length)
            # No factor exceeds 1, so a frequency that has died out stays dead.
            alive = np.abs(factor) > math.exp(-_NEGLIGIBLE_LOG / copies)
            alive &= np.abs(product) > math.exp(-_NEGLIGIBLE_LOG)
            if not alive.all():
                frequencies, product, factor = frequencies[alive], product[alive], factor[alive]
            product *= factor**copies
        return frequencies, product

    def _screen_frequencies(self, probabilities: Floats, length: int) -> Integers:
        """Rule out whole bands on a coarse grid, where the window dwarfs any single term.

        A transform f has log|f| <= -(1 - |f|^2) / 2. The sum of these dampings curves no faster
        than the variance, which bounds how far it can sag between two points of the grid.
        """
        grid = 8 << int(self._ranks.max()).bit_length()
        if length < 16 * grid:
            return np.arange(length // 2 + 1)
        points = np.arange(grid // 2 + 1)
        damping = np.zeros(points.size)
        for term in np.flatnonzero(self._copies >= 8).tolist():
            part = self._part(term)
            factor = _transform(self._ranks[part], probabilities[part], points, grid)
            damping += self._copies[term] * (1 - np.abs(factor) ** 2) / 2
        sag = (self._mean_and_deviation(self._tilt)[1] * 2 * np.pi / grid) ** 2 / 8
        bands = np.flatnonzero(np.minimum(damping[:-1], damping[1:]) - sag < _NEGLIGIBLE_LOG)
        width = length // grid
        return np.append(np.add.outer(bands * width, np.arange(width)), length // 2)

    def _log_tail_term_by_term(self) -> float:
        """Slow but sure, for an observed sum in a valley that no tilt can raise to a peak."""
        log_sum = np.zeros(1)
        for term in np.repeat(np.arange(self._copies.size), self._copies).tolist():
            part = self._part(term)
            ranks = self._ranks[part]
            grown = np.full(log_sum.size + ranks[-1], -np.inf)
            for rank, log_probability in zip(ranks, self._log_probabilities[part], strict=True):
                shifted = grown[rank : rank + log_sum.size]
                np.logaddexp(shifted, log_sum + log_probability, out=shifted)
            log_sum = grown
        return float(np.logaddexp.reduce(log_sum[self._observed :]))

    def _part(self, term: int) -> slice:
        return slice(self._starts[term], self._starts[term] + self._sizes[term])


def _transform(
    ranks: Integers, probabilities: Floats, frequencies: Integers, length: int
) -> Complex:
    """One term's discrete Fourier transform at these frequencies, by the cheaper route."""
    if 4 * ranks.size * frequencies.size > length:
        return np.fft.rfft(np.bincount(ranks % length, probabilities, length))[frequencies]
    turns = np.outer(frequencies, ranks) % length / length
    return np.asarray((np.exp(-2j * np.pi * turns) * probabilities).sum(axis=1))
