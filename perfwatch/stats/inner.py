"""The tests that the joiner runs on each case. Each gives a rank and that rank's exact null.

Their statistics and ranks are:

    ks            D, ranked by its position among all values |i/m - j/n| for m and n runs
    mann-whitney  U of the first sample, with the rank 2U
    signed-rank   W+ of first - second, paired by position, with the rank 2W+
    sign          the pairs in which the first is greater, with twice that count as the rank

Doubling keeps ranks whole under ties. Two-sided, the last three rank the distance from the null
mean.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from perfwatch.stats import kolmogorov, mannwhitney
from perfwatch.stats.null import RankNull
from perfwatch.stats.samples import Floats, StatisticsError, doubled_midranks
from perfwatch.stats.signflip import MAX_COUNTED_SCORES, signed_ranks, subset_sum_weights


@dataclass(frozen=True)
class RankedStatistic:
    """What a test says of one case. A higher rank is stronger evidence against the null."""

    statistic: float
    rank: int
    null: RankNull


InnerTest = Callable[[Floats, Floats], RankedStatistic]
TestName = Literal["ks", "mann-whitney", "signed-rank", "sign"]


def ks(first: Floats, second: Floats, two_sided: bool, given_ties: bool) -> RankedStatistic:
    """Kolmogorov-Smirnov. One-sided, it asks whether `first` tends to be greater."""
    first, second = np.sort(first), np.sort(second)
    pooled = np.sort(np.concatenate([first, second]))
    m, n = second.size, first.size
    from_second, from_first = (
        second.searchsorted(pooled, "right"),
        first.searchsorted(pooled, "right"),
    )
    heights = from_second * n - from_first * m
    height = int((np.abs(heights) if two_sided else heights).max())
    smaller, larger = sorted((m, n))
    if given_ties and (pooled[1:] == pooled[:-1]).any():
        null = kolmogorov.tied_null(m, n, two_sided, np.unique(from_second + from_first))
    else:
        null = kolmogorov.continuous_null(smaller, larger, two_sided)
    rank = int(kolmogorov.possible_heights(smaller, larger).searchsorted(height))
    return RankedStatistic(height / (m * n), rank, null)


def mann_whitney(
    first: Floats, second: Floats, two_sided: bool, given_ties: bool
) -> RankedStatistic:
    """U counts the couples in which the value from `first` is greater, a tie as a half."""
    m, n = first.size, second.size
    ordered = np.sort(second)
    wins = int(ordered.searchsorted(first, "left").sum())
    losses = m * n - int(ordered.searchsorted(first, "right").sum())
    doubled = m * n + wins - losses
    pooled = np.concatenate([first, second])
    if given_ties and np.unique(pooled).size < m + n:
        null, rank = mannwhitney.tied_null(m, n, doubled_midranks(pooled)), doubled
    else:
        # Under a null that knows no ties, only counting each against the alternative is safe.
        null = mannwhitney.continuous_null(m, n)
        rank = 2 * (max(wins, losses, m * n // 2) if two_sided else wins)
    if two_sided:
        null, rank = _folded(null, m * n), abs(rank - m * n)
    return RankedStatistic(doubled / 2, rank, null)


def signed_rank(first: Floats, second: Floats, two_sided: bool, _: bool) -> RankedStatistic:
    """Wilcoxon's W+ of `first - second`. Its null is always conditioned on the ties."""
    scores = signed_ranks(_nonzero_differences(first, second))
    if scores.size > MAX_COUNTED_SCORES:
        raise StatisticsError(
            f"The signed-rank test takes at most {MAX_COUNTED_SCORES:,} unequal pairs, "
            f'not {scores.size:,}. Use fewer runs, or test="sign".'
        )
    doubled = int(scores[scores > 0].sum())
    null, rank = _signed_rank_null(np.sort(np.abs(scores)).tobytes()), doubled
    if two_sided:
        centre = scores.size * (scores.size + 1) // 2
        null, rank = _folded(null, centre), abs(rank - centre)
    return RankedStatistic(doubled / 2, rank, null)


def sign(first: Floats, second: Floats, two_sided: bool, _: bool) -> RankedStatistic:
    """The number of pairs in which `first` is greater. Equal pairs are left out."""
    differences = _nonzero_differences(first, second)
    wins = int(np.count_nonzero(differences > 0))
    null, rank = _sign_null(differences.size), 2 * wins
    if two_sided:
        null, rank = _folded(null, differences.size), abs(rank - differences.size)
    return RankedStatistic(float(wins), rank, null)


BUILT_IN: dict[TestName, Callable[[Floats, Floats, bool, bool], RankedStatistic]] = {
    "ks": ks,
    "mann-whitney": mann_whitney,
    "signed-rank": signed_rank,
    "sign": sign,
}


def _nonzero_differences(first: Floats, second: Floats) -> Floats:
    if first.size != second.size:
        raise StatisticsError(
            f"A paired test needs equally many runs on both sides, not {first.size} and "
            f'{second.size}. For unpaired runs use test="ks" or test="mann-whitney".'
        )
    unequal = first != second  # Compared first, because inf - inf is NaN.
    return np.asarray(first[unequal] - second[unequal])


@lru_cache(maxsize=32)
def _signed_rank_null(packed_magnitudes: bytes) -> RankNull:
    magnitudes = np.frombuffer(packed_magnitudes, dtype=np.int64)
    return RankNull.from_weights(subset_sum_weights(magnitudes, int(magnitudes.sum())))


@lru_cache(maxsize=256)
def _sign_null(pairs: int) -> RankNull:
    steps = np.arange(pairs)
    log_binomials = np.append(0.0, np.cumsum(np.log((pairs - steps) / (steps + 1))))
    return RankNull.from_log_weights(2 * np.arange(pairs + 1), log_binomials)


@lru_cache(maxsize=64)
def _folded(null: RankNull, centre: int) -> RankNull:
    """The null of the distance from the centre."""
    return RankNull.from_log_weights(np.abs(null.ranks - centre), null.log_probabilities)
