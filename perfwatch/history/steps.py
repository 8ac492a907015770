"""A trend's lasting changes, each a step between two points or a creep over several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from perfwatch.model.history import ChangePoint, Point
from perfwatch.model.result import Better
from perfwatch.stats.changepoints import Values, find_steps, group_ramps

# A smaller step is not listed, however sure it is.
SMALLEST_STEP = 0.01
# The points on either side that give a step its size. Further ones would add creep to it.
_NEAR = 20
# Exact intervals from few pairs are wide. On recorded noise, nights scatter by about this part of
# the error that they imply.
_TRUE_PART = 0.75


def change_points(
    points: Sequence[Point], better: Better, errors: Sequence[float], seams: Mapping[int, float]
) -> list[ChangePoint]:
    levels, spread = np.array([point.level for point in points]), _TRUE_PART * np.array(errors)
    values = levels
    if levels.min() > 0:
        values, spread = np.log(levels), spread / levels
        seams = {at: error / levels[at] for at, error in seams.items()}
    ramps = [(0, 0), *group_ramps(values, find_steps(values, spread, seams)), (len(points),) * 2]
    found: list[ChangePoint] = []
    for (_, earlier), (first, last), (later, _) in zip(ramps, ramps[1:], ramps[2:], strict=False):
        near = range(max(earlier, first - _NEAR), min(later, last + _NEAR))
        step = _change(levels, near, first, last, better)
        if found and _are_one_slope(found[-1], step):
            lower = found.pop()
            creep = (lower.ends[0], step.ends[1])
            step = replace(step, index=lower.index, before=lower.before, creep=creep)
        found.append(step)
    return [
        each
        for each in found
        if each.after != each.before
        and abs(each.after - each.before) >= SMALLEST_STEP * abs(each.before)
    ]


def _are_one_slope(one: ChangePoint, other: ChangePoint) -> bool:
    meet = one.creep and other.creep and one.creep[1] >= other.creep[0]
    return bool(meet) and one.worse == other.worse


def _change(levels: Values, near: range, first: int, last: int, better: Better) -> ChangePoint:
    """The steps from `first` to `last`. A true step covers most of the way at once."""

    def sides(start: int, end: int) -> tuple[float, float]:
        old, new = levels[near.start : start + 1], levels[end : near.stop]
        return float(np.median(old)), float(np.median(new))

    (before, after), creep = sides(first - 1, last), None
    jump = (levels[first] - levels[first - 1]) * np.sign(after - before)
    if first != last or jump <= abs(after - before) / 2:
        creep = _ends_of_slope(levels, near, first, last)
        before, after = sides(*creep)
    return ChangePoint(first, before, after, (after > before) == (better == "lower"), creep)


def _ends_of_slope(levels: Values, near: range, first: int, last: int) -> tuple[int, int]:
    """Of the line that is flat, slopes and is flat again, and fits the levels best."""
    ends = np.array(list(product(range(near.start, first), range(last, near.stop))))
    starts, stops = ends.T[:, :, None]
    shapes = np.clip((np.array(near) - starts) / (stops - starts), 0, 1)
    shapes -= shapes.mean(axis=1, keepdims=True)
    fits = np.abs(shapes @ levels[near.start : near.stop]) / np.linalg.norm(shapes, axis=1)
    start, end = ends[fits.argmax()]
    return int(start), int(end)
