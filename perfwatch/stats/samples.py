"""What the statistics accept as a sample."""

from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perfwatch.errors import PerfwatchError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class StatisticsError(PerfwatchError, ValueError):
    """A procedure cannot be applied to the values or options that it was given."""


def check_choice(name: str, value: object, literal: object) -> None:
    if value not in (choices := get_args(literal)):
        raise StatisticsError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def as_numbers(values: ArrayLike, name: str) -> Floats:
    """Return a flat array without NaN. Infinity stays: it ranks above every finite value."""
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise StatisticsError(f"{name} must be a list of numbers: {error}.") from error
    if numbers.ndim != 1:
        raise StatisticsError(
            f"{name} must be a flat list of numbers, not of shape {numbers.shape}."
        )
    if np.isnan(numbers).any():
        position = np.isnan(numbers).argmax()
        raise StatisticsError(f"{name} has NaN at index {position}. Replace or remove that value.")
    return numbers


def doubled_midranks(values: Floats) -> Integers:
    """Twice the ranks from 1, tied values sharing their mean rank. Doubling keeps them whole."""
    ordered = np.sort(values)
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1
