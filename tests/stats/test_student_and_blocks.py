"""The quick forms that the sampling loop uses, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from perfwatch.stats.shift import student_cdf
from perfwatch.stats.signflip import signed_ranks_in_blocks


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 6, 29, 100, 1099])
def test_students_distribution_with_whole_freedom(freedom):
    points = [-1e98, -40.0, -5.0, -3.3, -0.4, 0.0, 1.0, 7.0, 1e98]
    expected = pytest.approx(stats.t.cdf(points, freedom), rel=1e-9, abs=1e-13)
    assert [student_cdf(freedom, t) for t in points] == expected


def test_blocks_with_ties_and_zeros_are_ranked_apart():
    sizes = [6, 1, 2, 30, 5]
    values = np.random.default_rng(0).integers(-4, 5, sum(sizes)).astype(float)
    expected = np.zeros(len(values))
    for block in np.split(np.arange(len(values)), np.cumsum(sizes)[:-1]):
        ranked = block[values[block] != 0]
        expected[ranked] = 2 * stats.rankdata(np.abs(values[ranked])) * np.sign(values[ranked])
    assert signed_ranks_in_blocks(values, sizes).tolist() == expected.tolist()
