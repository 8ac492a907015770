"""Exact null distributions of Mann and Whitney's U, doubled so that ties keep it whole."""

import itertools
import math
from functools import lru_cache

import numpy as np

from perfwatch.stats.null import RankNull
from perfwatch.stats.samples import Integers, StatisticsError

_MAX_INTEGER_STEPS = 600**3
_MAX_TIED_STEPS = 10**10


def smallest_pvalue(m: int, n: int) -> float:
    """What a one-sided exact test gives when every run of one side is above all of the other."""
    return math.exp(math.lgamma(m + 1) + math.lgamma(n + 1) - math.lgamma(m + n + 1))


def runs_to_prove(level: float) -> int:
    """The fewest runs a side with which a one-sided exact test can reach that level."""
    return next(runs for runs in itertools.count(2) if smallest_pvalue(runs, runs) < level)


@lru_cache(maxsize=64)
def continuous_null(m: int, n: int) -> RankNull:
    """The coefficients of the Gaussian binomial: the product of (1 - q^(n+i)) / (1 - q^i).

    The subtractions cancel ruinously in floating point, hence Python's integers.
    """
    m, n = sorted((m, n))
    if m * m * n > _MAX_INTEGER_STEPS:
        raise _too_large(m, n)
    half = m * n // 2 + 1  # The distribution is symmetric.
    counts = np.zeros(half + m, dtype=object)
    counts[0] = 1
    for i in range(1, m + 1):
        rows = -(-min(half, i * n + 1) // i)
        active = counts[: rows * i]
        active[n + i :] -= active[: -(n + i)]
        active[:] = active.reshape(rows, i).cumsum(axis=0).ravel()
    log_counts = np.array([math.log(count) for count in counts[:half]])
    wins = np.arange(m * n + 1)
    return RankNull.from_log_weights(2 * wins, log_counts[np.minimum(wins, m * n - wins)])


def tied_null(m: int, n: int, doubled_ranks: Integers) -> RankNull:
    """The null given the pooled midranks: every choice of m of them is equally likely."""
    chosen = min(m, n)
    width = 2 * m * n + chosen * (chosen + 1) + 1
    if (m + n) * chosen * width > _MAX_TIED_STEPS:
        raise _too_large(m, n)
    counts = np.zeros((chosen + 1, width))  # By how many ranks are chosen, then by their sum.
    counts[0, 0] = 1.0
    ranks = np.sort(doubled_ranks).tolist()
    sums = [0, *np.cumsum(ranks).tolist()]
    for offered, rank in enumerate(ranks):
        fewest = max(0, offered - max(m, n))
        for taken in range(min(offered, chosen - 1), fewest - 1, -1):
            low, high = sums[taken], sums[offered] - sums[offered - taken] + 1
            counts[taken + 1, low + rank : high + rank] += counts[taken, low:high]
    rank_sums = np.flatnonzero(counts[chosen])
    wins = rank_sums - chosen * (chosen + 1)
    return RankNull.from_log_weights(
        wins if chosen == m else 2 * m * n - wins, np.log(counts[chosen, rank_sums])
    )


def _too_large(m: int, n: int) -> StatisticsError:
    return StatisticsError(
        f"The exact Mann-Whitney null for {m:,} against {n:,} runs is too large to compute. "
        'Use fewer runs, or test="ks".'
    )
