"""Exact tests for pairs, whose differences are equally likely to have either sign."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from perfwatch.stats.convolution import RankSum
from perfwatch.stats.null import RankNull
from perfwatch.stats.samples import Floats, Integers, StatisticsError, as_numbers, doubled_midranks

# Counts of subsets run from 1 to 2**n. In units of 2**1000, doubles hold them up to n = 2000.
MAX_COUNTED_SCORES = 2000
_COUNT_EXPONENT = 1000

_MAX_CACHED_SUM = 2**14
_MAX_COUNTING_STEPS = 10**8
_MAX_WINDOW = 2**22
_MAX_TRANSFORM_STEPS = 2**24
_FAIR_COIN = np.log([0.5, 0.5])


def signed_ranks(differences: ArrayLike) -> Integers:
    """Twice the midranks of the absolute differences, each with its difference's sign.

    Zeros score 0 and take up no rank, as in Wilcoxon's own procedure.
    """
    values = as_numbers(differences, "differences")
    zeros = values.size - np.count_nonzero(values)
    ranks = doubled_midranks(np.abs(values)) - 2 * zeros
    return np.asarray(ranks * np.sign(values), dtype=np.int64)


def signed_ranks_in_blocks(differences: Floats, sizes: Sequence[int]) -> Integers:
    """`signed_ranks` of each of the consecutive blocks that have these sizes, in one go."""
    block = np.arange(len(sizes)).repeat(sizes)
    _, places = np.unique(np.abs(differences), return_inverse=True)
    ranks = doubled_midranks((block * differences.size + places).astype(float))
    unranked = np.cumsum(sizes) - sizes + np.bincount(block, differences == 0, len(sizes))
    return np.asarray((ranks - 2 * unranked[block]) * np.sign(differences), dtype=np.int64)


def sign_flip_pvalue(scores: ArrayLike) -> float:
    """The probability that whole-numbered scores, given fair random signs, sum to as much or more.

    It is exact unless the scores are both many and large, so that their sum spreads over some
    hundred thousand values or more. Then they are rounded down to a coarser unit, which can only
    raise the result: the event is that the flipped scores sum to at most zero.
    """
    values = np.asarray(scores)
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise StatisticsError("scores must be a flat list of integers, such as signed_ranks gives.")
    values = values[values != 0].astype(np.int64, copy=False)
    if not values.size:
        return 1.0
    values //= abs(np.gcd.reduce(values))
    magnitudes = np.sort(np.abs(values))
    total = int(magnitudes.sum())
    # The sum is as high or higher when the magnitudes that get a minus add up to at most this.
    against = (total - int(values.sum())) // 2
    if values.size <= MAX_COUNTED_SCORES:
        if total <= _MAX_CACHED_SUM:
            return float(_cached_subset_cdf(magnitudes.tobytes())[against])
        if against <= _MAX_WINDOW and against * values.size <= _MAX_COUNTING_STEPS:
            return float(_subset_cdf(magnitudes, against)[-1])
    return _pvalue_by_transform(values, total - against)


@lru_cache(maxsize=32)
def signed_rank_tail(n: int) -> Floats:
    """Entry w is P(W+ >= w) for Wilcoxon's statistic on n pairs without ties. Read-only."""
    if not 0 <= n <= MAX_COUNTED_SCORES:
        raise StatisticsError(f"n must lie between 0 and {MAX_COUNTED_SCORES}, but is {n}.")
    tail = _subset_cdf(np.arange(1, n + 1), n * (n + 1) // 2)[::-1].copy()
    tail.flags.writeable = False
    return tail


def subset_sum_weights(magnitudes: Integers, limit: int) -> Floats:
    """How many subsets of the positive, ascending magnitudes sum to 0, ..., limit, over 2**1000."""
    counts = np.zeros(limit + 1)
    counts[0] = 2.0**-_COUNT_EXPONENT
    end = 1
    for magnitude in magnitudes[magnitudes <= limit].tolist():
        end = min(end + magnitude, limit + 1)
        counts[magnitude:end] += counts[: end - magnitude]
    return counts


def _subset_cdf(magnitudes: Integers, limit: int) -> Floats:
    counts = np.cumsum(subset_sum_weights(magnitudes, limit))
    return np.minimum(np.ldexp(counts, _COUNT_EXPONENT - magnitudes.size), 1.0)


@lru_cache(maxsize=128)
def _cached_subset_cdf(packed_magnitudes: bytes) -> Floats:
    magnitudes = np.frombuffer(packed_magnitudes, dtype=np.int64)
    return _subset_cdf(magnitudes, int(magnitudes.sum()))


def _pvalue_by_transform(scores: Integers, positive_sum: int) -> float:
    magnitudes, copies = np.unique(np.abs(scores), return_counts=True)
    terms = {
        RankNull(np.array([0, magnitude]), _FAIR_COIN): count
        for magnitude, count in zip(magnitudes.tolist(), copies.tolist(), strict=True)
    }
    rank_sum = RankSum(terms, positive_sum)
    # Each distinct magnitude costs a transform, until some 64 scores have killed most frequencies.
    transforms = min(magnitudes.size, int(np.cumsum(np.sort(copies)[::-1]).searchsorted(64)) + 1)
    excess = rank_sum.window / min(_MAX_WINDOW, _MAX_TRANSFORM_STEPS // transforms)
    if excess > 1:
        return sign_flip_pvalue(scores // math.ceil(excess))
    return math.exp(rank_sum.log_tail())
