"""Lasting steps in a series whose points each have their own error.

The split is the optimal partitioning of Jackson et al. (2005), pruned as in PELT (Killick,
Fearnhead and Eckley, 2012): weighted squared error, plus a penalty for each step.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

Values = NDArray[np.float64]

# The median of |a - b| for two standard normal values.
_MEDIAN_GAP = 0.9539
# The scatter of about this many points may well be half the true one.
_FEW = 6
# How far a point may stand from its neighbours, in its errors, before it is pulled in.
_SPIKE = 2.0
_NEIGHBOURS = 5
# A step must save this many times log(points) of squared error, and no less than at `_SHORT`.
_PENALTY = 2.0
_SHORT = 100
# A step at a seam must be this many of its errors, and this many times the scatter.
_SEAM_ERRORS, _SEAM_SCATTERS = 4.0, 2.5


def find_steps(values: Values, errors: Values, seams: Mapping[int, float]) -> list[int]:
    """The positions at which a new level starts.

    `errors` are standard errors, or 0 if unknown. None is taken for less than the scatter of the
    series itself. From each of `seams` on, all values share a further error, which is given
    for it and which no number of later points averages out.
    """
    span = float(np.ptp(values)) if len(values) else 0
    if not span:
        return []
    values = (values - np.median(values)) / span
    scatter = float(np.median(np.abs(np.diff(values)))) / _MEDIAN_GAP
    scatter *= 1 + _FEW / len(values)
    # Exact values have no scatter. Sums of squares stay accurate above this floor.
    errors = np.maximum(errors / span, max(scatter, 1e-5))
    penalty = _PENALTY * math.log(max(len(values), _SHORT))
    starts: list[int] = []
    for start, end in pairwise(sorted({0, *seams, len(values)})):
        found = _partition(values[start:end], errors[start:end], penalty)
        starts += [start + each for each in (0, *found)]
    edges, steps = [*starts, len(values)], []
    for before, step, after in zip(edges, edges[1:], edges[2:], strict=False):
        size = abs(np.median(values[step:after]) - np.median(values[before:step]))
        doubt = seams.get(step, 0) / span or errors[step]
        if step not in seams or size > max(_SEAM_ERRORS * doubt, _SEAM_SCATTERS * scatter):
            steps.append(step)
    return steps


def _partition(values: Values, errors: Values, penalty: float) -> list[int]:
    if len(values) < 2:
        return []
    usual = median_filter(values, _NEIGHBOURS, mode="nearest")
    values = np.clip(values, usual - _SPIKE * errors, usual + _SPIKE * errors)
    return cheapest_split(values, errors**-2.0, penalty)


def cheapest_split(values: Values, weights: Values, penalty: float) -> list[int]:
    """The steps that minimise the weighted squared error plus `penalty` for each."""
    weight, total = (np.concatenate(([0], np.cumsum(each))) for each in (weights, weights * values))
    # The sum of squares is the same for every split, and is left out of the costs.
    best, last_start = np.zeros(len(values) + 1), [0]
    starts = np.zeros(1, dtype=np.intp)
    for end in range(1, len(values) + 1):
        costs = best[starts] - (total[end] - total[starts]) ** 2 / (weight[end] - weight[starts])
        cheapest = costs.argmin()
        best[end] = costs[cheapest] + penalty
        last_start.append(int(starts[cheapest]))
        starts = np.append(starts[costs <= best[end]], end)
    steps = [last_start[-1]]
    while steps[-1]:
        steps.append(last_start[steps[-1]])
    return steps[-2::-1]
