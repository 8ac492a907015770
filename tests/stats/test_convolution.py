import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from perfwatch.stats import RankNull, StatisticsError
from perfwatch.stats.convolution import RankSum
from perfwatch.stats.kolmogorov import continuous_null


def direct_tails(nulls):
    total = np.ones(1)
    for null in nulls:
        total = np.convolve(total, np.bincount(null.ranks, np.exp(null.log_probabilities)))
    return np.cumsum(total[::-1])[::-1]


@pytest.mark.parametrize(
    "sizes",
    [[(5, 5)] * 200, [(100, 100)] * 60, [(7, 9), (30, 30), (12, 31), (1, 1), (3, 40)] * 8],
    ids=["small", "large", "mixed"],
)
def test_the_tail_matches_direct_convolution_down_to_1e_minus_280(sizes):
    nulls = [continuous_null(m, n, True) for m, n in sizes]
    tails = direct_tails(nulls)
    for observed in np.linspace(0, np.count_nonzero(tails > 1e-280) - 1, 60).astype(int).tolist():
        log_tail = RankSum(Counter(nulls), observed).log_tail()
        assert log_tail == pytest.approx(math.log(tails[observed]), abs=1e-10)


weights = st.lists(st.sampled_from([0, 0, 1e-18, 1e-7, 0.01, 1, 3]), min_size=1, max_size=9)


@given(st.lists(st.tuples(weights.filter(any), st.integers(1, 4)), min_size=1, max_size=3))
def test_gaps_and_valleys_cost_no_accuracy(terms):
    copies = Counter({RankNull.from_weights(values): count for values, count in terms})
    tails = direct_tails(copies.elements())
    for observed, tail in enumerate(tails):
        assert RankSum(copies, observed).log_tail() == pytest.approx(math.log(tail), abs=1e-9)
    assert RankSum(copies, tails.size).log_tail() == -math.inf


@pytest.mark.parametrize("deviations", [-3, 0, 2, 9, 25])
@pytest.mark.parametrize("step", [2, 97])
def test_a_sum_that_is_nearly_periodic_keeps_its_high_frequencies(step, deviations):
    coin = np.log([0.5, 0.5])
    terms = {RankNull(np.array([0, step]), coin): 400_000, RankNull(np.array([0, 1]), coin): 9}
    observed = step * (200_000 + 316 * deviations) + 7
    ones = np.arange(10)
    rest = stats.binom.sf(np.ceil((observed - ones) / step) - 1, 400_000, 0.5)
    expected = stats.binom.pmf(ones, 9, 0.5) @ rest
    assert RankSum(terms, observed).log_tail() == pytest.approx(math.log(expected), abs=1e-9)


def test_the_logarithm_is_right_where_the_tail_underflows():
    exact = math.log(sum(math.comb(5000, k) for k in range(4900, 5001))) - 5000 * math.log(2)
    log_tail = RankSum({RankNull.from_weights([1, 1]): 5000}, 4900).log_tail()
    assert exact < -2000
    assert log_tail == pytest.approx(exact, abs=1e-9)


def test_a_sum_too_wide_for_memory_is_refused():
    null = RankNull(np.array([0, 1, 10**9]), np.log([0.25, 0.25, 0.5]))
    with pytest.raises(StatisticsError, match="the limit is"):
        RankSum({null: 10}, 6 * 10**9).log_tail()


@pytest.mark.parametrize("values", [[], [0, 0], [1, -1], [1, math.inf], [1, math.nan]])
def test_weights_that_are_no_distribution_are_refused(values):
    with pytest.raises(StatisticsError, match="weights"):
        RankNull.from_weights(values)
