"""Adjusted p-values that bound the chance of any false rejection in a family of tests."""

import numpy as np
from numpy.typing import ArrayLike

from perfwatch.stats.samples import Floats, Integers, StatisticsError, as_numbers


def holm(pvalues: ArrayLike) -> Floats:
    """Holm's step-down adjustment, in input order. It holds under any dependence."""
    scaled, positions = _scale_in_ascending_order(pvalues)
    return np.maximum.accumulate(scaled)[positions]


def hochberg(pvalues: ArrayLike) -> Floats:
    """Hochberg's step-up adjustment, in input order.

    It is never above Holm's, and needs tests that are independent or positively dependent.
    """
    scaled, positions = _scale_in_ascending_order(pvalues)
    return np.minimum.accumulate(scaled[::-1])[::-1][positions]


def _scale_in_ascending_order(pvalues: ArrayLike) -> tuple[Floats, Integers]:
    """Each sorted p-value times the number not yet passed, and where each input went."""
    values = as_numbers(pvalues, "pvalues")
    outside = values[(values < 0) | (values > 1)]
    if outside.size:
        raise StatisticsError(f"pvalues must lie between 0 and 1, but one is {outside[0]}.")
    order = np.argsort(values)
    return np.minimum(values[order] * np.arange(values.size, 0, -1), 1.0), np.argsort(order)
