import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import perfwatch.stats
from benchmarks.verdicts import paper_tables
from perfwatch.stats import RankedStatistic, RankNull, StatisticsError, rank_sum_join

TESTS = ["ks", "mann-whitney", "signed-rank", "sign"]
runs = st.lists(st.integers(-20, 20), min_size=1, max_size=8)
cases = st.lists(st.tuples(runs, runs), min_size=1, max_size=5)
options = st.fixed_dictionaries(
    {
        "test": st.sampled_from(["ks", "mann-whitney"]),
        "equal_weight": st.booleans(),
        "condition_on_ties": st.booleans(),
    }
)


@pytest.mark.parametrize(("counts", "printed"), paper_tables.TABLE_1 + paper_tables.TABLE_2)
def test_the_papers_counts_give_its_pvalues_to_the_last_printed_digit(counts, printed):
    pvalue = rank_sum_join(paper_tables.cases_with_counts(counts)).pvalue
    assert float(f"{pvalue:.3f}" if printed > 0.001 else f"{pvalue:.3e}") == printed


def test_the_record_describes_each_case():
    result = rank_sum_join([([1, 2, 3], [4, 5, 6]), ([1, 4], [2, 3, 5]), ([1, 2], [1, 2])])
    assert [case.statistic for case in result.cases] == [1.0, 0.5, 0.0]
    # For 2 against 3 the possible values are 0, 1/6, 1/3, 1/2, 2/3 and 1.
    assert [case.rank for case in result.cases] == [3, 3, 0]
    assert [case.pvalue for case in result.cases] == pytest.approx([0.1, 0.9, 1.0])
    assert [case.share for case in result.cases] == [1.0, 0.0, 0.0]
    assert result.rank_sum == 6
    assert result.log_pvalue == pytest.approx(math.log(result.pvalue))


def test_shares_divide_the_rank_above_the_null_means():
    # Null mean ranks: 4/3 for 2 against 2, and 17/10 for 3 against 3.
    result = rank_sum_join([([1, 2], [3, 4]), ([1, 2, 3], [4, 5, 6])])
    assert [case.share for case in result.cases] == pytest.approx([20 / 59, 39 / 59])


def test_overwhelming_evidence_keeps_a_finite_logarithm():
    result = rank_sum_join([(range(600), range(600, 1200))] * 3)
    assert result.log_pvalue == pytest.approx(3 * (math.log(2) - math.log(math.comb(1200, 600))))


@given(cases, options, st.randoms())
def test_the_order_of_cases_and_of_runs_is_immaterial(pairs, chosen, random):
    shuffled = [[random.sample(side, len(side)) for side in case] for case in pairs]
    random.shuffle(shuffled)
    expected = rank_sum_join(pairs, **chosen).pvalue
    assert rank_sum_join(shuffled, **chosen).pvalue == pytest.approx(expected, rel=1e-9)


@given(cases, options)
def test_swapping_sides_changes_only_the_direction(pairs, chosen):
    swapped = [(second, first) for first, second in pairs]
    negated = [(np.negative(first), np.negative(second)) for first, second in pairs]
    for forward, backward in ("two-sided", "two-sided"), ("greater", "less"):
        expected = rank_sum_join(pairs, alternative=forward, **chosen).pvalue
        for mirrored in swapped, negated:
            pvalue = rank_sum_join(mirrored, alternative=backward, **chosen).pvalue
            assert pvalue == pytest.approx(expected, rel=1e-9)


@given(cases, options)
def test_a_monotone_transform_changes_nothing(pairs, chosen):
    transformed = [(np.exp(first), np.exp(second)) for first, second in pairs]
    assert rank_sum_join(transformed, **chosen) == rank_sum_join(pairs, **chosen)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.slow
def test_pvalues_are_uniform_under_the_null_despite_ties(test):
    rng = np.random.default_rng(5)
    pvalues = [
        rank_sum_join(
            [rng.integers(0, 5, (2, size)) for size in (4, 7, 10, 12)],
            test=test,
            condition_on_ties=True,
            equal_weight=True,
        ).pvalue
        for _ in range(300)
    ]
    for level in 0.05, 0.25, 0.5:
        low, high = stats.binom.interval(0.999, 300, level)
        assert low <= np.count_nonzero(np.less_equal(pvalues, level)) <= high


def test_conditioning_on_ties_finds_what_the_papers_null_misses():
    pairs = [([0] * 14 + [1] * 6, [0] * 19 + [1])] * 5
    assert rank_sum_join(pairs).pvalue > 0.1
    assert rank_sum_join(pairs, condition_on_ties=True).pvalue < 0.001


def test_equal_weight_stops_a_large_case_from_drowning_small_ones():
    pairs = [(range(0, 120, 2), range(1, 120, 2))] + [(range(5), range(5, 10))] * 8
    assert rank_sum_join(pairs, test="mann-whitney").pvalue > 0.3
    assert rank_sum_join(pairs, test="mann-whitney", equal_weight=True).pvalue < 1e-6


def test_equal_weight_leaves_cases_of_one_size_alone():
    pairs = np.random.default_rng(0).normal(size=(6, 2, 9))
    assert rank_sum_join(pairs, equal_weight=True) == rank_sum_join(pairs)


def test_equal_weight_is_exact():
    def arrangements(m, n):
        for first in itertools.combinations(range(m + n), m):
            yield first, sorted(set(range(m + n)) - set(first))

    everything = itertools.product(arrangements(2, 3), arrangements(3, 3))
    results = [rank_sum_join(pairs, equal_weight=True) for pairs in everything]
    sums = np.array([result.rank_sum for result in results])
    assert [result.pvalue for result in results] == pytest.approx(
        [np.mean(sums >= s) for s in sums]
    )


def test_a_users_own_test_is_joined_like_a_built_in_one():
    def wins(first, second):
        count = int(np.sum(first > second))
        weights = [math.comb(first.size, k) for k in range(first.size + 1)]
        return RankedStatistic(count, count, RankNull.from_weights(weights))

    pairs = np.random.default_rng(3).normal(size=(7, 2, 6))
    expected = stats.binomtest(int(np.sum(pairs[:, 0] > pairs[:, 1])), 42, alternative="greater")
    assert rank_sum_join(pairs, test=wins).pvalue == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("test", TESTS)
def test_a_missed_target_ranks_above_every_count(test):
    def join(missed):
        return rank_sum_join([([missed, missed, 5, 7], [missed, 1, 2, 3])], test=test)

    assert join(math.inf) == join(1e9)


def impossible_rank(first, second):
    return RankedStatistic(0, 1, RankNull.from_weights([1, 0, 1]))


@pytest.mark.parametrize(
    ("pairs", "chosen", "message"),
    [
        ([], {}, "nothing to join"),
        ([([1], [2]), ([1], [])], {}, r"pairs\[1\]: A sample is empty"),
        ([([1], [2, math.nan])], {}, "second sample has NaN at index 1"),
        ([([1], [2, None])], {}, "NaN at index 1"),
        ([(["fast"], [2])], {}, "list of numbers"),
        (([1, 2], [3, 4]), {}, "flat list"),
        (([1, 2, 3], [4, 5, 6]), {}, "must be two samples"),
        ([([1], [2, 3])], {"test": "sign"}, "equally many runs"),
        ([([1], [2])], {"test": "t"}, "Unknown test 't'"),
        ([([1], [2])], {"test": ["ks", "ks"]}, "2 tests for 1 cases"),
        ([([1], [2])], {"alternative": "slower"}, "alternative must be"),
        ([([1], [2])], {"test": lambda first, second: 0.5}, "must return RankedStatistic"),
        ([([1], [2])], {"test": impossible_rank}, "no probability"),
    ],
)
def test_bad_input_is_named(pairs, chosen, message):
    with pytest.raises(StatisticsError, match=message):
        rank_sum_join(pairs, **chosen)


def test_every_public_name_resolves():
    for name in perfwatch.stats.__all__:
        assert getattr(perfwatch.stats, name).__name__ == name
    assert not hasattr(perfwatch.stats, "rank_sum")


def test_the_joiner_loads_neither_scipy_nor_the_ranking():
    code = "from perfwatch.stats import rank_sum_join; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "perfwatch.stats.joiner" in loaded
    assert not {"scipy", "perfwatch.stats.ranking"} & set(loaded)


def run_rls(rng, n, k):
    """The paper's Algorithm 2, bit by bit, until it first evaluates the optimum."""
    best, evaluations = np.zeros(n, dtype=bool), 0
    while evaluations < k and not best.all():
        best = max(rng.random(n) < 0.5, best, key=np.sum)
        evaluations += 1
    while not best.all():
        best[rng.integers(n)] = True  # Flipping a right bit is rejected, a wrong one accepted.
        evaluations += 1
    return evaluations


@pytest.mark.parametrize(("n", "k"), [(1, 2), (3, 4), (12, 1), (12, 3)])
def test_the_benchmarks_runtime_distribution_is_that_of_real_runs(n, k):
    rng = np.random.default_rng(n)
    real = np.sort([run_rls(rng, n, k) for _ in range(2000)])
    cdf = paper_tables.runtime_cdfs(n)[k]
    observed = real.searchsorted(np.arange(cdf.size), "right") / real.size
    assert np.abs(observed - cdf).max() < stats.kstwo.isf(0.001, real.size)


def test_the_benchmarks_rls_has_the_mean_runtime_that_the_paper_quotes():
    evaluations = np.sum(1 - paper_tables.runtime_cdfs(1000)[1])
    assert evaluations - 1 == pytest.approx(6792.32, abs=0.005)  # The paper leaves out the start.


def test_a_whole_number_beyond_floats_is_refused_by_name():
    with pytest.raises(StatisticsError, match=r"pairs\[0\].*too large"):
        rank_sum_join([([10**400], [1])])
