"""Each case's change and its interval, against its threshold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from perfwatch.model.result import CaseResult, Change, Verdict
from perfwatch.report import wording
from perfwatch.report.html import figure
from perfwatch.report.html.figure import BETTER, FAINT, INK, WORSE, Figure, Json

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


def interval_of(
    name: str, verdict: Verdict, change: Change | None, case: CaseResult
) -> Interval | None:
    """None where the change is no percentage, as from a baseline of zero."""
    if change is None or change.estimate is None or change.kind != "ratio":
        return None
    bounds = (change.low, change.high) if change.level else (change.estimate,) * 2
    low, high = (None if bound is None else 100 * bound for bound in bounds)
    words = (wording.describe_estimate(change, ""), wording.describe_interval(change, ""))
    text = ", ".join(filter(None, (verdict, *words)))
    return Interval(name, verdict, 100 * change.estimate, low, high, _threshold(case), text)


def draw_intervals(intervals: Sequence[Interval]) -> Figure:
    rows = list(enumerate(intervals))
    ends = (
        end for each in intervals for end in (each.estimate, each.low, each.high, each.threshold)
    )
    known = [0, *(end for end in ends if end is not None)]
    margin = (max(known) - min(known)) / 15 or 1
    left, right = min(known) - margin, max(known) + margin
    bars = [
        [
            (left if each.low is None else each.low, row),
            (right if each.high is None else each.high, row),
        ]
        for row, each in rows
    ]
    limits = (
        [(each.threshold, row - 0.5), (each.threshold, row + 0.5)]
        for row, each in rows
        if each.threshold is not None
    )
    traces = [
        figure.strokes([[(0, -0.5), (0, len(rows) - 0.5)]], color=FAINT, width=1),
        figure.strokes(limits, "threshold", color=WORSE, dash="3px,3px"),
        figure.strokes(bars, "interval"),
        *(
            _markers(verdict, [(row, each) for row, each in rows if each.verdict is verdict])
            for verdict in dict.fromkeys(each.verdict for each in intervals)
        ),
    ]
    across = {"range": [left, right], "ticksuffix": "%", "tickformat": "+,~g"}
    layout = {
        "xaxis": figure.titled("Candidate against baseline") | across,
        "yaxis": figure.named_rows([each.name for each in intervals]),
    }
    description = "The changes in the table below, with their intervals and thresholds"
    return Figure(description, traces, layout, figure.height_for(len(rows)))


def _markers(verdict: Verdict, rows: Iterable[tuple[int, Interval]]) -> Json:
    symbol, colour = _MARKERS.get(verdict, _OTHER_MARKER)
    positions, intervals = zip(*rows, strict=True)
    return {
        "x": [each.estimate for each in intervals],
        "y": positions,
        "text": [f"{figure.label(each.name)}<br>{each.text}" for each in intervals],
        "hoverinfo": "text",
        "name": verdict,
        "mode": "markers",
        "marker": {"symbol": symbol, "color": colour, "size": 11},
    }


def _threshold(case: CaseResult) -> float | None:
    if case.threshold is None:
        return None
    percent = case.threshold.amount * (100 if case.better == "lower" else -100)
    if case.threshold.unit is None:
        return percent
    typical = wording.typical(case, case.baseline)
    return percent / typical if typical > 0 else None
