"""The built-in tests and their nulls, against enumeration, whole-number counting and SciPy."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from perfwatch.stats import StatisticsError, kolmogorov, rank_sum_join

ALTERNATIVES = ["two-sided", "greater", "less"]


def ks_rank(first, second, alternative):
    m, n = len(first), len(second)
    gaps = [
        Fraction(sum(b <= x for b in second), n) - Fraction(sum(a <= x for a in first), m)
        for x in [*first, *second]
    ]
    gap = {"greater": max(gaps), "less": -min(gaps), "two-sided": max(map(abs, gaps))}[alternative]
    possible = {abs(Fraction(i, m) - Fraction(j, n)) for i in range(m + 1) for j in range(n + 1)}
    return sorted(possible).index(gap)


def directed(lead, alternative):
    return {"greater": lead, "less": -lead, "two-sided": abs(lead)}[alternative]


def u_rank(first, second, alternative):
    return directed(sum((a > b) - (a < b) for a in first for b in second), alternative)


def w_rank(first, second, alternative):
    differences = [a - b for a, b in zip(first, second, strict=True) if a != b]
    return directed(np.sign(differences) @ stats.rankdata(np.abs(differences)), alternative)


def sign_rank(first, second, alternative):
    return directed(np.sign(np.subtract(first, second)).sum(), alternative)


def splits(first, second):
    pooled = [*first, *second]
    for chosen in itertools.combinations(range(len(pooled)), len(first)):
        yield [pooled[i] for i in chosen], [x for i, x in enumerate(pooled) if i not in chosen]


def swaps(first, second):
    for pairs in itertools.product(*[[(a, b), (b, a)] for a, b in zip(first, second, strict=True)]):
        yield tuple(zip(*pairs, strict=True))


BY_DEFINITION = {
    "ks": (ks_rank, splits),
    "mann-whitney": (u_rank, splits),
    "signed-rank": (w_rank, swaps),
    "sign": (sign_rank, swaps),
}


def by_enumeration(cases, tests, alternative):
    observed, ranks = 0, []
    for case, test in zip(cases, tests, strict=True):
        rank, rearrange = BY_DEFINITION[test]
        observed += rank(*case, alternative)
        ranks.append([rank(*other, alternative) for other in rearrange(*case)])
    return np.mean([sum(choice) >= observed for choice in itertools.product(*ranks)])


values = st.integers(0, 4)
unpaired = st.tuples(*[st.lists(values, min_size=1, max_size=3)] * 2)
paired = st.lists(st.tuples(values, values), min_size=1, max_size=4).map(
    lambda pairs: tuple(zip(*pairs, strict=True))
)
tested_case = st.tuples(unpaired, st.sampled_from(["ks", "mann-whitney"])) | st.tuples(
    paired, st.sampled_from(list(BY_DEFINITION))
)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@given(st.lists(tested_case, min_size=1, max_size=2))
def test_any_mix_of_tests_on_tied_values_matches_enumeration(alternative, tested):
    cases, tests = zip(*tested, strict=True)
    result = rank_sum_join(cases, test=tests, alternative=alternative, condition_on_ties=True)
    assert result.pvalue == pytest.approx(by_enumeration(cases, tests, alternative), rel=1e-10)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("test", ["ks", "mann-whitney"])
@pytest.mark.parametrize("sizes", [[(3, 3), (2, 5), (4, 2)], [(6, 4), (1, 3)], [(3, 4), (4, 4)]])
def test_cases_of_unequal_sizes_match_enumeration(sizes, test, alternative):
    rng = np.random.default_rng(sizes[0])
    cases = [(rng.normal(0.5, size=m).tolist(), rng.normal(size=n).tolist()) for m, n in sizes]
    expected = by_enumeration(cases, [test] * len(cases), alternative)
    result = rank_sum_join(cases, test=test, alternative=alternative)
    assert result.pvalue == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("test", ["ks", "mann-whitney"])
@given(st.lists(unpaired, min_size=1, max_size=3))
def test_ignoring_ties_is_conservative(test, alternative, cases):
    ignoring = rank_sum_join(cases, test=test, alternative=alternative)
    rng = np.random.default_rng(0)
    broken = [[np.add(side, rng.random(len(side)) / 2) for side in case] for case in cases]
    untied = rank_sum_join(broken, test=test, alternative=alternative)
    assert ignoring.pvalue >= untied.pvalue - 1e-12


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(("m", "n"), [(1, 1), (40, 40), (23, 57), (90, 60)])
@pytest.mark.parametrize("shift", [0.2, 2.0])
def test_one_case_gives_scipys_exact_tests(m, n, shift, alternative):
    rng = np.random.default_rng(m)
    first, second = rng.normal(shift, size=m), rng.normal(size=n)
    # SciPy's one-sided KS speaks of distribution functions, so its sides are the other way round.
    references = {
        "ks": stats.ks_2samp(second, first, alternative, method="exact"),
        "mann-whitney": stats.mannwhitneyu(first, second, alternative=alternative, method="exact"),
    }
    for test, expected in references.items():
        result = rank_sum_join([(first, second)], test=test, alternative=alternative)
        assert result.pvalue == pytest.approx(expected.pvalue, rel=1e-9, abs=0)
        assert result.cases[0].pvalue == pytest.approx(expected.pvalue, rel=1e-9, abs=0)
        if alternative != "less":
            assert result.cases[0].statistic == pytest.approx(expected.statistic)


def log_tail_by_counting(m, n, barrier, two_sided, seen):
    row = [1] + [0] * n
    for i in range(m + 1):
        for j in range(n + 1):
            height = abs(i * n - j * m) if two_sided else i * n - j * m
            blocked = height >= barrier and i + j in seen
            row[j] = 0 if blocked else row[j] + (row[j - 1] if j else 0)
    return math.log(math.comb(m + n, m) - row[n]) - math.log(math.comb(m + n, m))


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(("m", "n"), [(70, 70), (60, 61), (48, 80), (9, 400), (25, 151)])
def test_the_ks_null_matches_counting_paths_over_its_whole_range(m, n, two_sided):
    null = kolmogorov.continuous_null(m, n, two_sided)
    heights = kolmogorov.possible_heights(m, n)
    for rank in np.linspace(1, heights.size - 1, 30).astype(int):
        expected = log_tail_by_counting(m, n, int(heights[rank]), two_sided, range(m + n + 1))
        assert null.log_tail(rank) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(("m", "n"), [(50, 50), (70, 33), (21, 64)])
def test_the_tied_ks_null_matches_counting_paths(m, n, two_sided):
    groups = Counter(np.random.default_rng(m).geometric(0.1, m + n).tolist())
    ends = np.cumsum([groups[value] for value in sorted(groups)])
    null = kolmogorov.tied_null(m, n, two_sided, ends)
    heights = kolmogorov.possible_heights(m, n)
    for rank in np.linspace(1, null.ranks[-1], 15).astype(int):
        expected = log_tail_by_counting(m, n, int(heights[rank]), two_sided, set(ends.tolist()))
        assert null.log_tail(rank) == pytest.approx(expected, abs=1e-11)


def test_tied_samples_far_apart_keep_a_finite_logarithm():
    result = rank_sum_join([([1] * 600, [2] * 600)], condition_on_ties=True)
    assert result.log_pvalue == pytest.approx(math.log(2) - math.log(math.comb(1200, 600)))


@pytest.mark.parametrize(
    ("m", "n", "options"),
    [
        (3000, 3001, {}),
        (10_000, 10_001, {"alternative": "less"}),
        (10_000, 10_000, {"condition_on_ties": True}),
        (700, 700, {"test": "mann-whitney"}),
        (300, 300, {"test": "mann-whitney", "condition_on_ties": True}),
        (2001, 2001, {"test": "signed-rank"}),
    ],
)
def test_a_null_that_would_take_minutes_is_refused(m, n, options):
    with pytest.raises(StatisticsError, match="Use fewer runs"):
        rank_sum_join([(np.zeros(m), np.ones(n))], **options)
