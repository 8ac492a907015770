"""Each case's change and its interval, against its threshold.

The figure has only rows. overview.js draws those that match the search, on a scale that fits them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from perfwatch.model.result import CaseResult, Change, Verdict
from perfwatch.report import wording
from perfwatch.report.escape import one_line
from perfwatch.report.html.figure import BETTER, INK, WORSE, Figure, Json

MOST_SHOWN = 40
_ROW_PIXELS, _FRAME_PIXELS = 38, 110
# The shape says as much as the colour.
_MARKERS = {
    Verdict.REGRESSED: ("triangle-up", WORSE),
    Verdict.IMPROVED: ("triangle-down", BETTER),
    Verdict.UNCHANGED: ("circle", INK),
    Verdict.CHANGED: ("square", INK),
    Verdict.FLAKY: ("x", INK),
}
_OTHER_MARKER = ("diamond-open", INK)


@dataclass(frozen=True)
class Interval:
    """In percent of the baseline. A bound of None is open."""

    name: str
    verdict: Verdict
    estimate: float
    low: float | None
    high: float | None
    # On the side that is worse.
    threshold: float | None
    # The estimate and the bounds in words.
    change: str
    bounds: str
    # The id of the section with its runs.
    link: str | None = None


def interval_of(
    name: str, verdict: Verdict, change: Change | None, case: CaseResult, link: str | None = None
) -> Interval | None:
    """None where the change is no percentage, as from a baseline of zero."""
    if change is None or change.estimate is None or change.kind != "ratio":
        return None
    bounds = (change.low, change.high) if change.level else (change.estimate,) * 2
    low, high = (None if bound is None else 100 * bound for bound in bounds)
    words = wording.describe_estimate(change, ""), wording.describe_interval(change, "")
    return Interval(name, verdict, 100 * change.estimate, low, high, _threshold(case), *words, link)


def draw_intervals(intervals: Sequence[Interval]) -> Figure:
    sizes = {"most": MOST_SHOWN, "row": _ROW_PIXELS, "frame": _FRAME_PIXELS}
    description = "The changes in the table below, with their likely ranges and thresholds"
    height = _FRAME_PIXELS + _ROW_PIXELS * min(len(intervals), MOST_SHOWN)
    return Figure(description, [], {"rows": list(map(_row, intervals)), "sizes": sizes}, height)


def _row(interval: Interval) -> Json:
    symbol, colour = _MARKERS.get(interval.verdict, _OTHER_MARKER)
    return vars(interval) | {"name": one_line(interval.name), "symbol": symbol, "color": colour}


def _threshold(case: CaseResult) -> float | None:
    if case.threshold is None:
        return None
    typical = wording.typical(case, case.baseline)
    percent = case.threshold.at(typical) * (100 if case.better == "lower" else -100)
    if case.threshold.unit is None:
        return percent
    return percent / typical if typical > 0 else None
