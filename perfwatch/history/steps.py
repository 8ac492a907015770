"""A trend's lasting changes, each a step between two points or a creep over several."""

from collections.abc import Iterator, Mapping, Sequence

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
) -> Iterator[ChangePoint]:
    levels, spread = np.array([point.level for point in points]), _TRUE_PART * np.array(errors)
    values = levels
    if levels.min() > 0:
        values, spread = np.log(levels), spread / levels
        seams = {at: error / levels[at] for at, error in seams.items()}
    ramps = [(0, 0), *group_ramps(values, find_steps(values, spread, seams)), (len(points),) * 2]
    for (_, earlier), (first, last), (later, _) in zip(ramps, ramps[1:], ramps[2:], strict=False):
        before = float(np.median(levels[max(earlier, first - _NEAR) : first]))
        after = float(np.median(levels[last : min(later, last + _NEAR)]))
        if after != before and abs(after - before) >= SMALLEST_STEP * abs(before):
            creep = _creep((levels - before) / (after - before), first, last)
            yield ChangePoint(first, before, after, (after > before) == (better == "lower"), creep)


def _creep(progress: Values, first: int, last: int) -> tuple[int, int] | None:
    """`progress` is 0 at the old level and 1 at the new. A step covers most of that at once."""
    if first == last and progress[first] - progress[first - 1] > 0.5:
        return None
    start = np.flatnonzero(progress[:first] <= 0)[-1]
    return int(start), last + int(np.flatnonzero(progress[last:] >= 1)[0])
