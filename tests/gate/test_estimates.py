"""The gate's tests and intervals, against SciPy and simulation."""

import numpy as np
import pytest
from scipy import stats

from perfwatch.stats.means import MeanShift
from perfwatch.stats.shift import StudentShift, signed_rank_shift


@pytest.mark.parametrize("size", [6, 14, 46])
@pytest.mark.parametrize("limit", [-0.3, 0.1, 0.8])
def test_signed_rank_pvalues_equal_scipys(size, limit):
    values = np.random.default_rng(size).normal(0.3, 1, size)
    shift = signed_rank_shift(values)
    for ours, side in ((shift.p_above, "greater"), (shift.p_below, "less")):
        theirs = stats.wilcoxon(values - limit, alternative=side, method="exact").pvalue
        assert ours(limit) == pytest.approx(theirs, rel=1e-9)


def test_the_interval_is_what_the_test_does_not_reject():
    values = np.random.default_rng(1).normal(0, 1, 20)
    shift = signed_rank_shift(values)
    low, high = shift.bounds(0.025)
    assert shift.p_above(low - 1e-9) <= 0.025 < shift.p_above(low + 1e-9)
    assert shift.p_below(high + 1e-9) <= 0.025 < shift.p_below(high - 1e-9)
    averages = [(a + b) / 2 for at, a in enumerate(values) for b in values[at:]]
    assert shift.estimate == pytest.approx(np.median(averages))


def test_five_pairs_give_no_95_percent_interval():
    assert signed_rank_shift(np.arange(5.0)).bounds(0.025) == (-np.inf, np.inf)


def test_students_test_equals_scipys():
    values = np.random.default_rng(2).normal(1, 1, 6)
    theirs = stats.ttest_1samp(values, 0.2, alternative="greater")
    assert StudentShift.of(values).p_above(0.2) == pytest.approx(theirs.pvalue)
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert StudentShift.of(values).bounds(0.025) == pytest.approx(tuple(interval))


def test_the_ratio_test_is_never_bolder_than_students():
    baseline, candidate = np.random.default_rng(3).lognormal(0, 1, (2, 100))
    shift = MeanShift([(baseline, candidate)], logarithmic=True)
    assert shift.estimate == pytest.approx(np.log(candidate.mean() / baseline.mean()))
    for factor in (0.6, 1.6):
        tests = [
            (ours(np.log(factor)), stats.ttest_rel(candidate, factor * baseline, alternative=side))
            for ours, side in ((shift.p_above, "greater"), (shift.p_below, "less"))
        ]
        assert all(ours >= theirs.pvalue * (1 - 1e-9) for ours, theirs in tests)
        assert any(ours == pytest.approx(theirs.pvalue) for ours, theirs in tests)


@pytest.mark.parametrize(("cases", "pairs"), [(1, 100), (300, 6)])
def test_the_ratio_of_skewed_means_is_covered(cases, pairs):
    """Scaling by the baseline's mean alone would put 300 small cases far too high."""
    random, wrong = np.random.default_rng(4), np.zeros(2)
    for _ in range(400):
        samples = [(one[0], 1.3 * one[1]) for one in random.exponential(1, (cases, 2, pairs))]
        shift = MeanShift(samples, logarithmic=True)
        wrong += [shift.p_above(np.log(1.3)) <= 0.025, shift.p_below(np.log(1.3)) <= 0.025]
    assert wrong.max() <= stats.binom.ppf(0.999, 400, 0.025)
    low, high = shift.bounds(0.025)
    assert (shift.p_above(low), shift.p_below(high)) == pytest.approx((0.025, 0.025), abs=1e-4)
