"""Two-sided p-values for many pairs of samples at once, one pair a row.

SciPy tests one pair a call, and Monte-Carlo pDSC needs several hundred thousand tests.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from perfwatch.stats.kolmogorov import continuous_null, possible_heights
from perfwatch.stats.ranking.records import PairTest
from perfwatch.stats.samples import Floats

_SMALL_GRID = 10_000


def pvalues(a: Floats, b: Floats, test: PairTest) -> Floats:
    if test == "ks":
        return _ks_pvalues(a, b)
    if a.shape[1] + b.shape[1] < 4:  # The statistic has no variance to be scaled by.
        return np.ones(len(a))
    return ad_tail(ad_statistics(a, b))


def ad_statistics(a: Floats, b: Floats) -> Floats:
    """The standardised midrank statistic of `scipy.stats.anderson_ksamp`; -inf if all are equal."""
    m, n = a.shape[1], b.shape[1]
    total = m + n
    from_a, is_last = _pool(a, b)
    # Each run's group of ties starts after `below` runs and ends after `through` runs.
    ends = np.arange(1, total + 1)
    through = np.minimum.accumulate(np.where(is_last, ends, total)[:, ::-1], axis=1)[:, ::-1]
    below = np.zeros_like(through)
    below[:, 1:] = np.maximum.accumulate(np.where(is_last, ends, 0), axis=1)[:, :-1]
    midrank = (below + through) / 2
    a_midrank = (np.take_along_axis(from_a, below, 1) + np.take_along_axis(from_a, through, 1)) / 2
    spread = midrank * (total - midrank) - total * (through - below) / 4
    with np.errstate(invalid="ignore"):
        terms = (total * a_midrank - m * midrank) ** 2 / spread
    statistic = terms.sum(axis=1) * (total - 1) / (total * m * n)
    return np.where(through[:, 0] == total, -np.inf, (statistic - 1) / _ad_deviation(m, n))


def ad_tail(statistics: Floats) -> Floats:
    """The tail of the limit distribution, fitted to within 2% for z from 1 to 12.

    SciPy clips its p-value at 0.001, where no two of eleven algorithms could differ at 0.05.
    """
    z = np.maximum(1 + 0.7614 * statistics, 1e-9)
    return np.minimum(1, 0.955 * np.exp(-z) / np.sqrt(z))


@lru_cache(maxsize=256)
def _ad_deviation(m: int, n: int) -> float:
    """The statistic's standard deviation under the null: Scholz and Stephens's, for two samples."""
    total = m + n
    inverse = 1 / m + 1 / n
    tails = np.cumsum(1 / np.arange(total - 1, 1, -1))
    h = tails[-1] + 1
    g = np.sum(tails / np.arange(2, total))
    coefficients = [
        4 * g - 6 + (10 - 6 * g) * inverse,
        12 * g + 8 * h - 22 + (2 * g - 14 * h - 4) * inverse,
        36 * h + 4 + (2 * h - 6) * inverse,
        24,
    ]
    return math.sqrt(np.polyval(coefficients, total) / ((total - 1) * (total - 2) * (total - 3)))


def _ks_pvalues(a: Floats, b: Floats) -> Floats:
    m, n = a.shape[1], b.shape[1]
    from_a, is_last = _pool(a, b)
    gaps = np.abs(from_a[:, 1:] * (m + n) - np.arange(1, m + n + 1) * m)
    heights = (gaps * is_last).max(axis=1)
    if m == n or m * n <= _SMALL_GRID:
        null = continuous_null(m, n, True)
        ranks = possible_heights(m, n).searchsorted(heights)
        exact: Floats = np.exp(null.log_tails[null.ranks.searchsorted(ranks)])
        return exact
    # For large unequal sizes the whole null costs far more than the few tails that are needed.
    from scipy.stats import ks_2samp

    _, rows, positions = np.unique(heights, return_index=True, return_inverse=True)
    tails: Floats = np.array([ks_2samp(a[row], b[row]).pvalue for row in rows])
    return tails[positions]


def _pool(a: Floats, b: Floats) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """How many of the 0, 1, 2... smallest runs are from `a`, and which runs end a group of ties."""
    pooled = np.concatenate([a, b], axis=1)
    order = np.argsort(pooled, axis=1)
    ordered = np.take_along_axis(pooled, order, axis=1)
    from_a = np.zeros((len(a), pooled.shape[1] + 1), dtype=np.int64)
    np.cumsum(order < a.shape[1], axis=1, out=from_a[:, 1:])
    is_last = np.ones(pooled.shape, dtype=bool)
    is_last[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
    return from_a, is_last
