import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from perfwatch.stats import StatisticsError
from perfwatch.stats.signflip import sign_flip_pvalue, signed_rank_tail, signed_ranks


def by_enumeration(scores):
    sums = np.zeros(1, dtype=np.int64)
    for score in scores:
        sums = np.concatenate([sums + score, sums - score])
    return np.mean(sums >= sum(scores))


def by_halving(scores):
    below = np.zeros(1 - scores[scores < 0].sum())
    below[0] = 1.0
    for magnitude in np.abs(scores):
        below[magnitude:] += below[:-magnitude]
        below /= 2
    return below.sum()


def signed(rng, magnitudes, positive):
    return magnitudes * np.where(rng.random(magnitudes.size) < positive, 1, -1)


def test_ties_share_a_midrank_and_zeros_take_no_rank():
    ranks = signed_ranks([0.5, -0.5, 0.0, 0.1, -math.inf, 0.0])
    assert ranks.dtype == np.int64
    assert ranks.tolist() == [5, -5, 0, 2, -8, 0]


def test_nothing_is_no_evidence():
    assert sign_flip_pvalue([]) == sign_flip_pvalue([0, 0]) == 1.0
    assert sign_flip_pvalue(signed_ranks([])) == 1.0


@given(st.lists(st.integers(-9, 9) | st.integers(-50_000, 50_000), max_size=12))
def test_few_scores_match_enumeration(scores):
    assert sign_flip_pvalue(scores) == by_enumeration(scores)


def test_the_callers_scores_are_left_as_they_were():
    scores = np.array([4, 8, -2])
    sign_flip_pvalue(scores)
    assert scores.tolist() == [4, 8, -2]


@pytest.mark.parametrize("n", [6, 25, 50])
def test_signed_ranks_give_wilcoxons_exact_test(n):
    differences = np.random.default_rng(n).normal(0.4, size=n)
    expected = stats.wilcoxon(differences, alternative="greater", method="exact")
    assert sign_flip_pvalue(signed_ranks(differences)) == pytest.approx(expected.pvalue)
    assert signed_rank_tail(n)[int(expected.statistic)] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("positive", [0.45, 0.53, 0.8])
def test_many_scores_match_direct_convolution(positive):
    rng = np.random.default_rng(1)
    scores = signed(rng, rng.integers(1, 30, 2500), positive)
    assert sign_flip_pvalue(scores) == pytest.approx(by_halving(scores), rel=1e-9, abs=0)


def test_a_hundred_thousand_equal_magnitudes_give_the_sign_test():
    expected = stats.binom.sf(52_999, 100_000, 0.5)
    pvalue = sign_flip_pvalue([6] * 53_000 + [-6] * 47_000)
    assert pvalue == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(5))
def test_coarsening_few_huge_scores_never_lowers_the_pvalue(seed):
    rng = np.random.default_rng(seed)
    scores = signed(rng, rng.integers(1, 10**9, 18), 0.7)
    assert by_enumeration(scores) <= sign_flip_pvalue(scores) <= 1.01 * by_enumeration(scores)


def test_coarsening_many_huge_scores_costs_a_few_percent():
    rng = np.random.default_rng(2)
    small = signed(rng, rng.integers(1, 100, 1100), 0.56)
    # Adding one to each score breaks the common factor, and moves the sum by under one step.
    pvalue = sign_flip_pvalue(small * 10_000 + 1)
    assert by_halving(small) * 0.99 <= pvalue <= by_halving(small) * 1.05


def test_the_signed_rank_table_is_accurate_at_its_far_end():
    tail = signed_rank_tail(1000)
    # Cumulative numbers of partitions of 0, 1, ... into distinct parts.
    assert np.ldexp(tail[:-8:-1], 1000).tolist() == [1, 2, 3, 5, 7, 10, 14]
    assert tail[0] == pytest.approx(1.0)
    assert not tail.flags.writeable


def test_the_largest_look_has_a_symmetric_table():
    tail = signed_rank_tail(1100)
    assert tail.size == 1100 * 1101 // 2 + 1
    assert np.allclose(tail[1:] + tail[:0:-1], 1.0, rtol=0, atol=1e-11)


def test_fractions_and_nan_are_refused():
    with pytest.raises(StatisticsError, match="integers"):
        sign_flip_pvalue([0.5, 1.5])
    with pytest.raises(StatisticsError, match="NaN at index 1"):
        signed_ranks([1, math.nan])
