"""Lasting steps in a series whose points each have their own error.

The split is the optimal partitioning of Jackson et al. (2005), pruned as in PELT (Killick,
Fearnhead and Eckley, 2012): weighted squared error, plus a penalty for each step.

Neither ruptures nor Apache Otava would do: they do not weight points, and know nothing of an error
that all the nights under one anchor share.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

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
# A step must be this many times the error of the seams that could have made it.
_SEAM = 3.0
# Steps are one ramp if a line fits them to within this many times the scatter, or this part of
# one of them. Any two fit a line too well to tell.
_RAMP_SCATTERS, _RAMP_PART, _FEWEST_IN_A_RAMP = 1.5, 0.1, 3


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
    scatter = _scatter(values)
    scatter *= 1 + _FEW / len(values)
    # Exact values have no scatter. Sums of squares stay accurate above this floor.
    errors = np.maximum(errors / span, max(scatter, 1e-5))
    penalty = _PENALTY * math.log(max(len(values), _SHORT))
    usual = median_filter(values, _NEIGHBOURS, mode="nearest")
    calm = np.clip(values, usual - _SPIKE * errors, usual + _SPIKE * errors)
    edges = [0, *cheapest_split(calm, errors**-2.0, penalty), len(values)]
    shared = np.zeros(len(values))
    for position, error in seams.items():
        shared[position] = error / span or errors[position]
    steps = []
    for start, step, end in zip(edges, edges[1:], edges[2:], strict=False):
        size = abs(np.median(values[step:end]) - np.median(values[start:step]))
        between_middles = shared[(start + step - 1) // 2 + 1 : (step + end) // 2 + 1]
        if size > _SEAM * np.linalg.norm(between_middles):
            steps.append(step)
    return steps


def group_ramps(values: Values, steps: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first and last step of each ramp, which `find_steps` can only see as a staircase.

    A step that belongs to none is both.
    """
    scatter, first = _scatter(values) if steps else 0, 0
    while first < len(steps):
        last = first
        for end in range(first + _FEWEST_IN_A_RAMP - 1, len(steps)):
            if not _is_line(values[steps[first] - 1 : steps[end] + 1], end - first + 1, scatter):
                break
            last = end
        yield steps[first], steps[last]
        first = last + 1


def _is_line(values: Values, steps: int, scatter: float) -> bool:
    positions = np.arange(len(values))
    line = np.polyval(np.polyfit(positions, values, 1), positions)
    step = abs(line[-1] - line[0]) / steps
    misfit = float(np.std(values - line))
    return bool(misfit <= min(step, max(_RAMP_SCATTERS * scatter, _RAMP_PART * step)))


def _scatter(values: Values) -> float:
    return float(np.median(np.abs(np.diff(values)))) / _MEDIAN_GAP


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
