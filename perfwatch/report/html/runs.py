"""One case's runs in the order in which they were taken, beside both distributions."""

from collections.abc import Sequence
from typing import TypeVar

from perfwatch.model.names import short_name
from perfwatch.model.result import SIDES, CaseResult
from perfwatch.report.html import figure
from perfwatch.report.html.figure import WORSE, Axis, Figure, Json

Item = TypeVar("Item")

MOST_RUNS = 2000
STYLES = {
    "baseline": ("--baseline", "circle-open", "dot"),
    "candidate": ("--candidate", "diamond", "solid"),
}
_CROWDED = 150


def draw_runs(case: CaseResult) -> Figure:
    axis = Axis.fitting((*case.baseline, *case.candidate), case.unit)
    traces: list[Json] = []
    sides = zip(
        SIDES,
        (case.baseline, case.candidate),
        (case.baseline_missed, case.candidate_missed),
        strict=True,
    )
    for side, values, missed in sides:
        colour, symbol, dash = STYLES[side]
        shown = _thinned(range(len(values)))
        marker = {"color": colour, "symbol": symbol, "size": 4 if len(shown) > _CROWDED else 7}
        common = {"name": side, "legendgroup": side, "marker": marker} | axis.hover()
        in_order = {
            **_at(shown, values, axis),
            "mode": "markers" if len(shown) > _CROWDED else "lines+markers",
            "line": {"color": colour, "dash": dash, "width": 1},
        }
        spread = {
            "type": "box",
            "y": axis.scale(_thinned(sorted(values))),
            "xaxis": "x2",
            "boxpoints": "all",
            "hoveron": "points",
            "pointpos": -1.7,
            "jitter": 0.5,
            "line": {"width": 1.5},
            "showlegend": False,
        }
        crosses = {
            **_at(
                [position for position in missed if position in range(len(values))], values, axis
            ),
            "name": f"{side} missed the target",
            "mode": "markers",
            "marker": {"symbol": "x-thin-open", "color": WORSE, "size": 13},
            **axis.hover(),
        }
        traces += [common | in_order, common | spread, *([crosses] if missed else [])]
    order = "Pair, in time order" if case.candidate_first else "Run, in the order of the files"
    most = max(len(case.baseline), len(case.candidate))
    if most > MOST_RUNS:
        order = f"{MOST_RUNS:,} of {most:,} runs, evenly spaced"
    layout = {
        "xaxis": figure.titled(order) | {"domain": [0, 0.66]} | ({"dtick": 1} if most < 9 else {}),
        "xaxis2": figure.titled("Distribution") | {"domain": [0.7, 1], "anchor": "y"},
        "yaxis": axis.layout(case.metric),
    }
    return Figure(
        f"The runs of {short_name(case.name)} on both sides, and their distributions",
        traces,
        layout,
    )


def _at(positions: Sequence[int], values: Sequence[float], axis: Axis) -> Json:
    return {
        "x": [position + 1 for position in positions],
        "y": axis.scale(values[position] for position in positions),
    }


def _thinned(items: Sequence[Item]) -> Sequence[Item]:
    """Evenly spaced, with the first and the last."""
    if len(items) <= MOST_RUNS:
        return items
    return [items[step * (len(items) - 1) // (MOST_RUNS - 1)] for step in range(MOST_RUNS)]
