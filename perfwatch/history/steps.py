"""A trend's lasting changes, each a step between two points or a creep over several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from perfwatch.model.history import ChangePoint, Point
from perfwatch.model.result import Better
from perfwatch.stats.changepoints import Values, find_steps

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
    found: list[ChangePoint] = []
    for step in _steps(points, better, errors, seams):
        last = found[-1] if found else None
        if last and last.creep and step.creep and _continues(last, step):
            found[-1] = replace(last, after=step.after, creep=(last.creep[0], step.creep[1]))
        else:
            found.append(step)
    return found


def _continues(last: ChangePoint, step: ChangePoint) -> bool:
    return last.worse == step.worse and step.ends[0] <= last.ends[1]


def _steps(
    points: Sequence[Point], better: Better, errors: Sequence[float], seams: Mapping[int, float]
) -> Iterator[ChangePoint]:
    levels, spread = np.array([point.level for point in points]), _TRUE_PART * np.array(errors)
    if levels.min() > 0:
        relative = {at: error / levels[at] for at, error in seams.items()}
        steps = find_steps(np.log(levels), spread / levels, relative)
    else:
        steps = find_steps(levels, spread, seams)
    for earlier, step, later in zip([0, *steps], steps, [*steps[1:], len(points)], strict=False):
        before = float(np.median(levels[max(earlier, step - _NEAR) : step]))
        after = float(np.median(levels[step : min(later, step + _NEAR)]))
        if after != before and abs(after - before) >= SMALLEST_STEP * abs(before):
            worse = (after > before) == (better == "lower")
            progress = (levels - before) / (after - before)
            yield ChangePoint(step, before, after, worse, _creep(progress, step))


def _creep(progress: Values, step: int) -> tuple[int, int] | None:
    """`progress` is 0 at the old level and 1 at the new. A step covers most of that at once."""
    if progress[step] - progress[step - 1] > 0.5:
        return None
    start = np.flatnonzero(progress[:step] <= 0)[-1]
    return int(start), step + int(np.flatnonzero(progress[step:] >= 1)[0])
