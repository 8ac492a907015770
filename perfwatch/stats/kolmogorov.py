"""Exact null distributions of the two-sample Kolmogorov-Smirnov statistic.

Reading the pooled sample in ascending order traces a path from (0, 0) to (m, n), and under the
null all paths are equally likely. The point (i, j) has the height i*n - j*m, which is m*n times
the gap between the two distribution functions. The statistic is the path's greatest height.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from perfwatch.stats.null import RankNull
from perfwatch.stats.samples import Floats, Integers, StatisticsError

# Where one side is crossed with probability p, both are with about p**4. Below this p the
# two-sided tail is twice the one-sided tail to twelve digits.
_ONE_CROSSING_TAIL = 5e-5
_SMALLEST_WALKED_TAIL = 1e-290
_MAX_POINTS = 10**7
_MAX_WALK_STEPS = 3 * 10**10


@lru_cache(maxsize=64)
def possible_heights(m: int, n: int) -> Integers:
    """All values of |i*n - j*m|, ascending. A statistic's rank is its position here."""
    if m == n:
        return np.arange(n + 1) * n
    if m * n > _MAX_POINTS:
        raise _too_large(m, n)
    return np.unique(np.abs(np.subtract.outer(np.arange(m + 1) * n, np.arange(n + 1) * m)))


@lru_cache(maxsize=256)
def continuous_null(m: int, n: int, two_sided: bool) -> RankNull:
    """The null of the rank where no two values are equal. The order of m and n is immaterial."""
    if m == n:
        return _from_log_tails(np.arange(n + 1), _log_tails_by_reflection(n, two_sided))
    # Smirnov's limit says how high the walk below must go, which allows a refusal before any work.
    squared_reach = -math.log(_ONE_CROSSING_TAIL) / 2 * m * n * (m + n)
    if two_sided and squared_reach / math.gcd(m, n) > _MAX_WALK_STEPS:
        raise _too_large(m, n)
    heights = possible_heights(m, n)
    log_tails = _one_sided_log_tails(m, n, heights)
    if two_sided:
        walked = np.count_nonzero(log_tails > math.log(_ONE_CROSSING_TAIL))
        log_tails += math.log(2)
        everywhere = np.ones(m + n, dtype=np.bool_)
        log_tails[:walked] = np.log(_walk_tails(m, n, heights[:walked], everywhere, two_sided))
    return _from_log_tails(np.arange(heights.size), log_tails)


def tied_null(m: int, n: int, two_sided: bool, group_ends: Integers) -> RankNull:
    """The null given the ties: the path is seen only after these numbers of pooled values."""
    if m * n > _MAX_POINTS:
        raise _too_large(m, n)
    heights = possible_heights(m, n)
    attainable = np.zeros(heights.size, dtype=np.bool_)
    attainable[0] = True
    for end in group_ends.tolist():
        reached = np.arange(max(0, end - n), min(m, end) + 1) * (m + n) - end * m
        attainable[heights.searchsorted(np.abs(reached) if two_sided else reached)] = True
    ranks = np.flatnonzero(attainable)
    seen = np.zeros(m + n, dtype=np.bool_)
    seen[group_ends - 1] = True
    tails = _walk_tails(m, n, heights[ranks], seen, two_sided)
    log_tails = np.log(np.maximum(tails, _SMALLEST_WALKED_TAIL))
    # Doubles give out here. Ties only hide heights, so the tail without them is an upper bound.
    for index in np.flatnonzero(tails < _SMALLEST_WALKED_TAIL):
        bound = continuous_null(m, n, two_sided).log_tail(ranks[index])
        log_tails[index] = min(log_tails[index], bound)
    return _from_log_tails(ranks, log_tails)


def _from_log_tails(ranks: Integers, log_tails: Floats) -> RankNull:
    # Rounding can make a tail near 1 rise by 1e-16 from one rank to the next.
    falling = np.minimum.accumulate(np.minimum(log_tails, 0.0))
    with np.errstate(divide="ignore"):
        log_masses = falling + np.log(-np.expm1(np.diff(falling, append=-np.inf)))
    return RankNull.from_log_weights(ranks, log_masses)


def _log_tails_by_reflection(n: int, two_sided: bool) -> Floats:
    """Gnedenko and Korolyuk's formulas for samples of equal size."""
    steps = np.arange(n)
    one_sided = np.append(0.0, np.cumsum(np.log((n - steps) / (n + steps + 1))))
    if not two_sided:
        return one_sided
    series = np.ones(n + 1)
    for crossings in range(2, n + 1):
        reflected = one_sided[crossings::crossings]
        span = slice(1, reflected.size + 1)
        series[span] -= (-1) ** crossings * np.exp(reflected - one_sided[span])
    log_tails: Floats = one_sided + np.log(2 * series)
    log_tails[:2] = 0.0  # The first step of any path reaches rank 1.
    return log_tails


def _one_sided_log_tails(m: int, n: int, heights: Integers) -> Floats:
    """Cut each path where it first reaches its peak, which gives all tails in m*n steps.

    Read backwards, the part before the cut stays above zero; the part after it never rises
    above its start.
    """
    grid = np.subtract.outer(np.arange(m + 1) * n, np.arange(n + 1) * m)
    log_paths = _log_paths_within(grid > 0) + _log_paths_within(grid <= 0)[::-1, ::-1]
    peaks = RankNull.from_log_weights(grid.ravel(), log_paths.ravel())
    return peaks.log_tails[peaks.ranks.searchsorted(heights)]


def _log_paths_within(allowed: NDArray[np.bool_]) -> Floats:
    """Count the paths to each point that, once they leave the origin, use allowed points only.

    The allowed points of each row must be adjacent.
    """
    log_paths = np.full(allowed.shape, -np.inf)
    arriving = np.full(allowed.shape[1], -np.inf)
    arriving[0] = 0.0
    allowed[0, 0] = True
    for row, open_points in zip(log_paths, allowed, strict=True):
        row[open_points] = np.logaddexp.accumulate(arriving[open_points])
        arriving = row
    return log_paths


def _walk_tails(
    m: int, n: int, barriers: Integers, seen: NDArray[np.bool_], two_sided: bool
) -> Floats:
    """For each ascending barrier, the probability that the path is seen on or beyond it."""
    band = np.minimum(2 * barriers, m * n) if two_sided else np.full(barriers.size, m * n)
    if band.sum() > _MAX_WALK_STEPS:
        raise _too_large(m, n)
    # Neighbouring barriers walk together, few enough that their state stays in the cache.
    batches = np.array_split(barriers, math.ceil(barriers.size * (m + 1) / 2**18))
    return np.concatenate([_walk(m, n, batch, seen, two_sided) for batch in batches if batch.size])


def _walk(m: int, n: int, barriers: Integers, seen: NDArray[np.bool_], two_sided: bool) -> Floats:
    """Only sums and products of probabilities occur, so small tails keep their accuracy."""
    total, nearest, farthest = m + n, int(barriers[0]), int(barriers[-1])
    # Row i: the chance of having taken i values of the first sample and met no barrier yet.
    state = np.zeros((m + 2, barriers.size))
    state[0] = 1.0
    stopped = np.zeros(barriers.size)
    rows = np.arange(m + 2)[:, np.newaxis]
    low, high = 0, 1
    for taken, is_seen in enumerate(seen.tolist(), start=1):
        live, left = state[low:high], total - taken + 1
        moving = live * ((m - rows[low:high]) / left)
        live *= (rows[low:high] + left - m) / left
        state[low + 1 : high + 1] += moving
        low, high = max(low, taken - n), min(high, m) + 1
        if not is_seen:
            continue
        level = taken * m  # Row i is at the height i * total - level.
        edges = [(1, max(low, -(-(level + nearest) // total)), high)]
        if two_sided:
            edges.append((-1, low, min(high, (level - nearest) // total + 1)))
        for sign, start, stop in edges:
            if start < stop:
                hit = state[start:stop] * (sign * (rows[start:stop] * total - level) >= barriers)
                stopped += hit.sum(axis=0)
                state[start:stop] -= hit
        high = min(high, (level + farthest) // total + 1)
        if two_sided:
            low = max(low, (level - farthest) // total)
    return stopped


def _too_large(m: int, n: int) -> StatisticsError:
    return StatisticsError(
        f"The exact Kolmogorov-Smirnov null for {m:,} against {n:,} runs is too large to compute. "
        "Use fewer runs, or equally many on both sides without conditioning on ties."
    )
