"""One case's paired changes, put together into a level that no change of machine moves.

A night's level is the anchor's level moved by that night's change against the anchor. Chaining
each night to the one before would add their errors up, so that is only the fallback.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist, median
from typing import NamedTuple

from perfwatch.history.records import StoredCase
from perfwatch.model.history import Point
from perfwatch.model.result import Better

RECENT_NIGHTS = 30


class Stamp(NamedTuple):
    commit: str
    date: str
    machine: str


class Link(NamedTuple):
    """A case as measured against one earlier commit."""

    baseline: str
    case: StoredCase


@dataclass
class Levels:
    better: Better
    points: list[Point] = field(default_factory=list)
    # Standard errors of the points, in the case's unit. 0 is unknown.
    errors: list[float] = field(default_factory=list)
    # Where the level starts to hang on another commit, with the error of that commit's level.
    seams: dict[int, float] = field(default_factory=dict)
    # The latest nights: whether each was unsettled, and its values if it has any.
    recent: deque[tuple[bool, StoredCase | None]] = field(
        default_factory=lambda: deque(maxlen=RECENT_NIGHTS)
    )
    # The first point of each commit.
    positions: dict[str, int] = field(default_factory=dict)
    _base: str | None = None

    def add_night(self, stamp: Stamp, links: Sequence[Link], verdict: str) -> None:
        """`links` has the anchor's first, and only cases with a change."""
        anchor, at_anchor = links[0]
        link = next((each for each in links if each.baseline in self.positions), None)
        if link:
            base = self.points[self.positions[link.baseline]].level
        else:
            # Nothing ties this night to the earlier ones, so the level goes on from where it was.
            link = links[0]
            base = self.points[-1].level if self.points else median(at_anchor.baseline)
        case, measured = link.case, median(link.case.candidate)
        if link.baseline == stamp.commit and stamp.commit not in self.positions:
            self._add(Point(*stamp[:2], base, None, None, measured, verdict, stamp.machine), 0)
            return
        level = _moved(base, case.estimate or 0, case)
        low, high = (x if x is None else _moved(base, x, case) for x in (case.low, case.high))
        error = 0 if low is None or high is None else abs(high - low) / _width(case.confidence)
        if anchor not in self.positions and anchor != stamp.commit:
            # A commit that had no night of its own ran tonight as the baseline. Its level rests
            # on three measurements: the last night's, and both of tonight's.
            back, ran = _moved_back(level, at_anchor), median(at_anchor.baseline)
            point = Point(anchor, stamp.date, back, None, None, ran, "", stamp.machine)
            self._add(point, math.sqrt(3) * error)
        point = Point(stamp.commit, stamp.date, level, low, high, measured, verdict, stamp.machine)
        self._add(point, error)
        if anchor != self._base:
            self._base, position, last = anchor, self.positions[anchor], len(self.points) - 1
            self.seams[position if position == last - 1 else last] = self.errors[position]

    def _add(self, point: Point, error: float) -> None:
        self.positions.setdefault(point.commit, len(self.points))
        self.points.append(point)
        self.errors.append(error)


def _moved(level: float, change: float, case: StoredCase) -> float:
    if not case.is_ratio:
        return level + change
    # No ratio leads away from zero.
    return (level or median(case.baseline)) * (1 + change)


def _moved_back(level: float, case: StoredCase) -> float:
    change = case.estimate or 0
    if not case.is_ratio:
        return level - change
    return level / (1 + change) if change != -1 else median(case.baseline)


@cache
def _width(confidence: float | None) -> float:
    """Of an interval at that level, in standard errors."""
    tail = (1 - (confidence or 0)) / 2
    return -2 * NormalDist().inv_cdf(tail) if 0 < tail < 0.5 else math.inf
