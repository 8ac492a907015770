"""Each case's change and its interval, against its threshold."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from perfwatch.model.result import CaseResult, Change, Verdict
from perfwatch.report import wording
from perfwatch.report.html import figure
from perfwatch.report.html.figure import BETTER, FAINT, INK, WORSE, Figure, Json
from perfwatch.units import format_percent

MOST_SHOWN = 40
# A change this many times the smallest regression goes to the edge, so that it flattens no other.
_OFF_THE_SCALE = 10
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
    text: str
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
    words = (wording.describe_estimate(change, ""), wording.describe_interval(change, ""))
    text = ", ".join(filter(None, (verdict, *words)))
    return Interval(name, verdict, 100 * change.estimate, low, high, _threshold(case), text, link)


def draw_intervals(intervals: Sequence[Interval]) -> Figure:
    """Every row is in the figure. page.js shows the first that match the search."""
    rows = list(enumerate(intervals))
    left, right = _scale(intervals)
    bars = [
        [
            (left if each.low is None else each.low, row),
            (right if each.high is None else each.high, row),
        ]
        for row, each in rows
    ]
    # Just short of half a row, so that each end rounds to its own row.
    limits = (
        [(each.threshold, row - 0.49), (each.threshold, row + 0.49)]
        for row, each in rows
        if each.threshold is not None
    )
    groups: dict[tuple[str, str, str], list[tuple[int, Interval]]] = {}
    for row, each in rows:
        groups.setdefault(_style(each, left, right), []).append((row, each))
    traces = [
        figure.strokes(limits, "threshold", color=WORSE, dash="3px,3px", width=1),
        figure.strokes(bars, "likely range"),
        _names(intervals, left),
        *(_markers(members, *style, (left, right)) for style, members in groups.items()),
    ]
    across = {"range": [left, right], "ticksuffix": "%", "tickformat": "+,~g", "side": "top"}
    layout = {
        "xaxis": across | {"zeroline": True, "zerolinecolor": FAINT},
        "yaxis": {"range": [len(rows) - 0.5, -0.75], "visible": False, "fixedrange": True},
        "legend": {"yref": "container", "y": 0, "yanchor": "bottom"},
        "margin": {"l": 0, "r": 0, "t": 48},
        # Not in `meta`, which makes Plotly read every title as a template.
        "rows": {
            "names": [each.name for each in intervals],
            "most": MOST_SHOWN,
            "row": _ROW_PIXELS,
            "frame": _FRAME_PIXELS,
        },
    }
    description = "The changes in the table below, with their likely ranges and thresholds"
    height = _FRAME_PIXELS + _ROW_PIXELS * min(len(rows), MOST_SHOWN)
    return Figure(description, traces, layout, height)


def _scale(intervals: Sequence[Interval]) -> tuple[float, float]:
    regressions = (abs(each.estimate) for each in intervals if each.verdict is Verdict.REGRESSED)
    reach = _OFF_THE_SCALE * min(regressions, default=math.inf)
    ends = (
        end for each in intervals for end in (each.estimate, each.low, each.high, each.threshold)
    )
    known = [0, *(end for end in ends if end is not None and abs(end) <= reach)]
    margin = (max(known) - min(known)) / 15 or 1
    return min(known) - margin, max(known) + margin


def _names(intervals: Sequence[Interval], left: float) -> Json:
    """Above the bars, since beside them a phone has room for only one of the two."""
    return {
        "name": "names",
        "x": [left] * len(intervals),
        "y": [row - 0.4 for row in range(len(intervals))],
        "text": [f"{format_percent(e.estimate / 100)} {figure.label(e.name)}" for e in intervals],
        "mode": "text",
        "textposition": "middle right",
        "textfont": {"size": 12},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _style(interval: Interval, left: float, right: float) -> tuple[str, str, str]:
    """Its name in the legend, its shape and its colour."""
    symbol, colour = _MARKERS.get(interval.verdict, _OTHER_MARKER)
    if left <= interval.estimate <= right:
        return interval.verdict, symbol, colour
    return "off the scale", "arrow-left" if interval.estimate < left else "arrow-right", colour


def _markers(
    rows: Iterable[tuple[int, Interval]],
    name: str,
    symbol: str,
    colour: str,
    scale: tuple[float, float],
) -> Json:
    positions, intervals = zip(*rows, strict=True)
    return {
        "x": [min(max(each.estimate, scale[0]), scale[1]) for each in intervals],
        "y": positions,
        "text": [f"{figure.label(each.name)}<br>{each.text}" for each in intervals],
        "customdata": [each.link for each in intervals],
        "hoverinfo": "text",
        "name": name,
        "mode": "markers",
        "marker": {"symbol": symbol, "color": colour, "size": 11},
    }


def _threshold(case: CaseResult) -> float | None:
    if case.threshold is None:
        return None
    typical = wording.typical(case, case.baseline)
    percent = case.threshold.at(typical) * (100 if case.better == "lower" else -100)
    if case.threshold.unit is None:
        return percent
    return percent / typical if typical > 0 else None
