import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfwatch.stats import StatisticsError, hochberg, holm


def test_adjusted_values_come_in_input_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert hochberg([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.08, 0.04, 0.08, 0.9])


@given(st.lists(st.floats(0, 0.1) | st.floats(0, 1), max_size=8), st.floats(0.001, 0.5))
def test_they_reject_what_the_stepwise_procedures_reject(pvalues, alpha):
    passes = [p * (len(pvalues) - i) <= alpha for i, p in enumerate(sorted(pvalues))]
    step_down = [*passes, False].index(False)
    step_up = max((i + 1 for i, passed in enumerate(passes) if passed), default=0)
    for adjust, rejected in (holm, step_down), (hochberg, step_up):
        assert sorted(np.compress(adjust(pvalues) <= alpha, pvalues)) == sorted(pvalues)[:rejected]


@pytest.mark.parametrize("adjust", [holm, hochberg])
@pytest.mark.parametrize("bad", [math.nan, -0.1, 1.1])
def test_what_is_no_probability_is_refused(adjust, bad):
    with pytest.raises(StatisticsError, match="pvalues"):
        adjust([0.5, bad])
