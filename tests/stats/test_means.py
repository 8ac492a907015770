import numpy as np
import pytest
from scipy.stats import ttest_rel

from perfwatch.stats.means import MeanShift


def test_cases_of_one_process_are_tested_as_their_sums():
    runs = np.random.default_rng(0).lognormal(size=(5, 2, 12))
    shift = MeanShift([tuple(case) for case in runs], logarithmic=False, sources=["call"] * 5)
    first, second = runs.sum(axis=0)
    expected = ttest_rel(second, first)
    student, _, freedom = shift.statistics(0)
    assert (student, freedom) == pytest.approx((expected.statistic, expected.df))


def test_copies_of_a_case_add_evidence_only_if_they_are_independent():
    rng = np.random.default_rng(1)
    case = rng.lognormal(size=20), 1.3 * rng.lognormal(size=20)
    alone = MeanShift([case], logarithmic=True).statistics(0)
    assert MeanShift([case] * 9, logarithmic=True, sources="a" * 9).statistics(0) == pytest.approx(
        alone
    )
    apart = MeanShift([case] * 9, logarithmic=True, sources=range(9)).statistics(0)
    assert apart[0] == pytest.approx(3 * alone[0])
