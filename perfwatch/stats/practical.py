"""The preprocessing of sequential pDSC (Eftimov and Korošec, GECCO 2020)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# 1.1 and 1.0 are 0.1 apart to whoever typed them, and a little more in binary.
_ROUNDING = 1 + 1e-9


def merge_close(
    a: ArrayLike, b: ArrayLike, epsilon: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Copies of `a` and `b` in which runs at most `epsilon` apart both hold their midpoint.

    Run i of `a` meets run i of `b`, so above an epsilon of 0 the shapes must be equal.
    """
    first, second = np.array(a, dtype=float), np.array(b, dtype=float)
    if epsilon == 0:
        return first, second
    with np.errstate(over="ignore", invalid="ignore"):
        close = np.abs(first - second) <= epsilon * _ROUNDING
        midpoint = first / 2 + second / 2
    return np.where(close, midpoint, first), np.where(close, midpoint, second)
