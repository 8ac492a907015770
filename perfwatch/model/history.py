"""What the stored history shows: the records that listings, exports and the dashboard draw."""

from dataclasses import dataclass

from perfwatch.model.result import Better


@dataclass(frozen=True, slots=True)
class Point:
    """One commit on one night, or one imported run."""

    # Hexadecimal, and usually a full hash.
    commit: str
    # ISO 8601 in UTC, such as 2026-03-01T02:17:00+00:00.
    date: str
    # In the trend's unit. A paired level is the anchor's level moved by the paired change
    # since, so that a faster or slower machine does not move it. An imported level is as measured.
    level: float
    # The interval of this night's change, put round the level. None is open or unknown.
    low: float | None
    high: float | None
    # The typical run as it was measured, on whatever machine that was.
    measured: float
    verdict: str = ""
    machine: str = ""


@dataclass(frozen=True, slots=True)
class ChangePoint:
    """A lasting step between `points[index - 1]` and `points[index]` of a trend."""

    index: int
    # The levels on either side.
    before: float
    after: float
    worse: bool
    # If it crept up over several points: the last at the old level and the first at the new.
    creep: tuple[int, int] | None = None
    # The commit that a night's bisection blamed for it.
    cause: str | None = None

    @property
    def ends(self) -> tuple[int, int]:
        return self.creep or (self.index - 1, self.index)

    @property
    def change(self) -> float | None:
        """after / before - 1, or None from a level that is not positive."""
        return self.after / self.before - 1 if self.before > 0 else None


@dataclass(frozen=True, slots=True)
class Trend:
    """One metric of one case, oldest point first. It has at least one point."""

    benchmark: str
    name: str
    metric: str
    unit: str
    better: Better
    # False for imported values, in which a change of machine looks like a change of code.
    paired: bool
    points: tuple[Point, ...]
    change_points: tuple[ChangePoint, ...] = ()
    # The position in `points` of the commit that nights are now held to, if it is among them.
    anchor: int | None = None
    # The last level against the anchor's, or else the first: +0.05 is 5% worse, whatever the
    # direction. None where a level is not positive.
    worsening: float | None = None
    # A commit was accepted that no night has measured yet, so the last level is out of date.
    outdated: bool = False


@dataclass(frozen=True, slots=True)
class Flakiness:
    """How hard one case was to measure on its recent nights."""

    benchmark: str
    name: str
    metric: str
    nights: int
    # The nights on which it was flaky, inconclusive or failed.
    unsettled: int
    # The usual standard deviation of one pair's ratio: 0.04 is 4%.
    noise: float
    # The usual number of pairs a night.
    pairs: int


@dataclass(frozen=True, slots=True)
class Acceptance:
    """Someone made a commit the new anchor. No benchmarks means all of them."""

    commit: str
    date: str
    reason: str
    benchmarks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Overview:
    """A whole history. Every text in it but the commits and dates comes from users."""

    # The paired ones before the imported, and each worst first.
    trends: tuple[Trend, ...] = ()
    # Flakiest first.
    flakiest: tuple[Flakiness, ...] = ()
    acceptances: tuple[Acceptance, ...] = ()
    nights: int = 0
    # A commit's page is this followed by its hash. It starts with https:// or http://.
    commit_url: str | None = None
    # Such as the names of damaged records.
    notices: tuple[str, ...] = ()
