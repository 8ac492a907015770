import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from perfwatch.stats import Rating, StatisticsError, glicko2_update, omnibus_test, rank_algorithms
from perfwatch.stats.practical import merge_close
from perfwatch.stats.ranking.omnibus import cliques, critical_difference
from perfwatch.stats.ranking.pairs import representative_pvalue
from perfwatch.stats.ranking.twosample import ad_statistics, pvalues


def rank_one(runs, **options):
    return rank_algorithms({"f": runs}, **options).problems[0]


def test_runs_within_epsilon_meet_at_their_midpoint():
    a, b = merge_close([1.0, 5.0, 2.0], [1.1, 7.0, 2.0], 0.1)
    assert (a.tolist(), b.tolist()) == ([1.05, 5, 2], [1.05, 7, 2])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("m", "n"), [(2, 2), (5, 9), (30, 30), (130, 90)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_batched_tests_equal_scipys(m, n, decimals):
    generator = np.random.default_rng(1)
    a, b = (generator.normal(size / 50, 3, (8, size)).round(decimals) for size in (m, n))
    rows = list(zip(a, b, strict=True))
    assert pvalues(a, b, "ks") == pytest.approx([stats.ks_2samp(*row).pvalue for row in rows])
    assert ad_statistics(a, b) == pytest.approx(
        [stats.anderson_ksamp(row).statistic for row in rows]
    )


@pytest.mark.parametrize("test", ["ks", "ad"])
def test_equal_distributions_are_rarely_called_different(test):
    a, b = np.random.default_rng(2).normal(size=(2, 4000, 30))
    assert 0.02 < np.mean(pvalues(a, b, test) < 0.05) < 0.06


@pytest.mark.parametrize("test", ["ks", "ad"])
def test_groups_share_ranks_and_intransitive_tests_fall_back_to_means(test):
    runs = {"a": [0] * 20, "b": [0.6] * 20, "c": [1.2] * 20}
    chained = rank_one(runs, test=test, epsilon=1)
    assert (chained.basis, chained.ranks) == ("means", {"a": 1, "b": 2, "c": 3})
    grouped = rank_one(runs | {"c": [9] * 20}, test=test, epsilon=1, better="higher")
    assert (grouped.basis, grouped.ranks) == ("tests", {"a": 2.5, "b": 2.5, "c": 1})


def test_twelve_algorithms_can_differ_by_anderson_darling():
    ranked = rank_one({str(i): np.arange(20) + 100 * i for i in range(12)}, test="ad")
    assert list(ranked.ranks.values()) == list(range(1, 13))


def test_too_few_runs_are_flagged_up_to_the_size_that_can_reject():
    few, enough = (rank_one({"a": range(n), "b": range(9, 9 + n)}) for n in (3, 4))
    assert (few.too_few_runs, few.ranks) == (True, {"a": 1.5, "b": 1.5})
    assert (enough.too_few_runs, enough.ranks) == (False, {"a": 1, "b": 2})
    single = rank_one({"a": [2], "b": [1]})
    assert (single.basis, single.ranks) == ("values", {"a": 2, "b": 1})


@given(
    st.lists(st.lists(st.floats(-1e308, 1e308), min_size=1, max_size=6), min_size=2, max_size=4),
    st.sampled_from(["sequential", "monte-carlo", "crs4eas"]),
    st.sampled_from(["ks", "ad"]),
)
def test_any_finite_runs_give_proper_ranks_in_any_order_of_algorithms(samples, method, test):
    runs = {str(i): sample for i, sample in enumerate(samples)}
    options = {"method": method, "test": test, "epsilon": 1, "shuffles": 10, "alpha": 0.3}
    ranked = rank_one(runs, allow_unequal_runs=True, **options)
    backwards = rank_one(dict(reversed(runs.items())), allow_unequal_runs=True, **options)
    assert ranked.ranks == backwards.ranks
    assert sum(ranked.ranks.values()) == len(runs) * (len(runs) + 1) / 2
    assert all(0 <= pair.pvalue <= 1 for pair in ranked.pairs)


def test_monte_carlo_turns_at_the_share_of_rejections_that_a_plain_loop_finds():
    generator = np.random.default_rng(3)
    a, b = generator.normal(size=(2, 30)) + np.array([[0], [1.0]])
    merged = [
        merge_close(generator.permutation(a), generator.permutation(b), 1.5) for _ in range(400)
    ]
    share = np.mean([stats.ks_2samp(*pair).pvalue < 0.05 for pair in merged])
    assert 0.1 < share < 0.9
    options = {"method": "monte-carlo", "epsilon": 1.5}
    below = rank_one({"a": a, "b": b}, alpha_p=share - 0.09, **options)
    above = rank_one({"a": a, "b": b}, alpha_p=share + 0.09, **options)
    assert (below.pairs[0].different, above.pairs[0].different) == (True, False)
    assert rank_one({"a": a[::-1], "b": np.sort(b)}, alpha_p=share - 0.09, **options) == below


def test_the_representative_pvalue_is_the_mode_of_the_rejections():
    rejections = np.random.default_rng(4).beta(2, 9, 300) * 0.05
    width = 0.9 * min(rejections.std(ddof=1), stats.iqr(rejections) / 1.34) * 300**-0.2
    grid = np.linspace(rejections.min(), rejections.max(), 512)
    mode = grid[stats.gaussian_kde(rejections, width / rejections.std(ddof=1))(grid).argmax()]
    assert representative_pvalue(np.append(rejections, [0.5] * 700), 0.05, 0.05) == pytest.approx(
        mode
    )
    assert representative_pvalue(rejections * 1e-250, 0.05, 0.05) * 1e250 == pytest.approx(mode)


def test_two_algorithms_get_the_exact_wilcoxon_test():
    differences = [1] * 7 + [-1, 0, 0]
    found = omnibus_test([{"a": 1.5 + d / 2, "b": 1.5 - d / 2} for d in differences])
    exact = stats.wilcoxon([1] * 7 + [-1], method=stats.PermutationMethod())
    assert (found.statistic, found.pvalue) == pytest.approx((exact.statistic, exact.pvalue))
    assert omnibus_test([{"a": 1.5, "b": 1.5}] * 3).pvalue == 1


def test_full_agreement_gives_its_exact_chance_and_not_zero():
    found = omnibus_test([{"a": 1, "b": 2, "c": 3}] * 2, test="iman-davenport")
    assert (found.statistic, found.pvalue) == (None, pytest.approx(1 / 6))


def test_the_critical_difference_and_its_cliques():
    assert critical_difference(2, 9, 0.05) == pytest.approx(stats.norm.isf(0.025) / 3)
    means = {"a": 1.0, "b": 1.5, "c": 2.2, "d": 2.3, "e": 5.0}
    assert cliques(means, 1.0) == (("a", "b"), ("b", "c", "d"))


def test_glickmans_example_is_reproduced():
    games = [(Rating(1400, 30), 1), (Rating(1550, 100), 0), (Rating(1700, 300), 0)]
    after = glicko2_update(Rating(1500, 200), games)
    assert (after.rating, after.deviation) == pytest.approx((1464.06, 151.52), abs=0.02)
    assert after.volatility == pytest.approx(0.05999, abs=1e-5)
    assert glicko2_update(Rating(1500, 200), []).deviation == pytest.approx(200.27, abs=0.01)


def test_crs4eas_draws_within_the_limit_and_follows_the_direction():
    runs = {"f": {"a": [1.0] * 9, "b": [1.5] * 9}}
    assert list(rank_algorithms(runs, method="crs4eas").ratings) == ["a", "b"]
    assert list(rank_algorithms(runs, method="crs4eas", better="higher").ratings) == ["b", "a"]
    assert rank_algorithms(runs, method="crs4eas", epsilon=1).ratings["a"].rating == 1500


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ([1, math.nan], {}, "NaN"),
        ([1, math.inf], {}, "finite"),
        ([], {}, "no runs"),
        ([1, 2, 3], {"epsilon": 1}, "pairs the runs"),
        ([1, 2], {"alpha": math.nan}, "alpha"),
        ([1, 2], {"epsilon": -1}, "epsilon"),
        ([1, 2], {"better": "less"}, "better"),
        ([1, 2], {"control": "z"}, "not among"),
        ([1, 2], {"one_sided": True}, "needs a control"),
    ],
)
def test_bad_arguments_are_refused(b, options, message):
    with pytest.raises(StatisticsError, match=message):
        rank_one({"a": [1, 2], "b": b}, **options)
