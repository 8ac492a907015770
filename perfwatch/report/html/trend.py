"""One case's level over the nights.

Hundreds of trends share their dates, commits and machines. A trace therefore holds `nights`,
positions in a table that the page has once, and page.js makes `x` and the hover text from them.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from perfwatch.model.history import Point, Trend
from perfwatch.report.html import figure
from perfwatch.report.html.figure import BETTER, INK, WORSE, Axis, Figure, Json

_FEW_POINTS = 60


class NightTable:
    def __init__(self) -> None:
        self._positions: dict[tuple[str, str, str, str], int] = {}

    def positions(self, points: Iterable[Point]) -> list[int]:
        known = self._positions
        keys = ((each.date, each.commit, each.verdict, each.machine) for each in points)
        return [known.setdefault(key, len(known)) for key in keys]

    def rows(self) -> list[Json]:
        return [
            {
                # Plotly has no time zones.
                "date": date[:19],
                "commit": commit,
                "details": ", ".join(filter(None, (date[:10], verdict, machine))),
                "text": "<br>".join(
                    figure.label(line)
                    for line in (f"{commit[:10]}, {date[:10]}", verdict, machine)
                    if line
                ),
            }
            for date, commit, verdict, machine in self._positions
        ]


def draw_trend(trend: Trend, table: NightTable) -> Figure:
    points = trend.points
    axis = Axis.fitting((each.level for each in points), trend.unit)
    nights, levels = table.positions(points), axis.scale(each.level for each in points)
    hover = axis.hover("<br>%{text}<extra></extra>")

    def marks(name: str, indices: Sequence[int], symbol: str, colour: str) -> Json:
        return {
            "name": name,
            "nights": [nights[index] for index in indices],
            "y": [levels[index] for index in indices],
            "mode": "markers",
            "marker": {"symbol": symbol, "color": colour, "size": 13},
            **hover,
        }

    level = {
        "name": "level" if trend.paired else "as measured",
        "nights": nights,
        "y": levels,
        "mode": "lines+markers" if len(points) <= _FEW_POINTS else "lines",
        "line": {"color": INK, "width": 1.5, "dash": "solid" if trend.paired else "dot"},
        "marker": {"size": 5},
        **hover,
    }
    steps = [each for each in trend.change_points if not each.creep]
    creeps = [
        marks("creep", each.ends, "circle", WORSE if each.worse else BETTER)
        | {"mode": "lines", "line": {"color": WORSE if each.worse else BETTER, "width": 5}}
        | {"opacity": 0.5, "hoverinfo": "skip", "hovertemplate": "", "showlegend": at == 0}
        for at, each in enumerate(each for each in trend.change_points if each.creep)
    ]
    traces = [
        _band(points, nights, axis),
        *creeps,
        level,
        marks("anchor", [] if trend.anchor is None else [trend.anchor], "square-open", INK),
        marks("step worse", [each.index for each in steps if each.worse], "x", WORSE),
        marks("step better", [each.index for each in steps if not each.worse], "star", BETTER),
    ]
    # Zooming the level's axis could make any step look flat.
    upright = axis.layout(trend.metric) | {"fixedrange": True}
    layout = {
        "xaxis": {"type": "date"},
        "yaxis": upright,
        "hovermode": "closest",
        "unit": axis.unit,
    }
    shown = [trace for trace in traces if trace["nights"]]
    return Figure(f"{trend.name}: {trend.metric} over time", shown, layout, height=250)


def _band(points: Sequence[Point], nights: Sequence[int], axis: Axis) -> Json:
    """Along the upper bounds and back along the lower. It breaks where a night has no interval."""
    known = (each.low is not None and each.high is not None for each in points)
    outline: list[tuple[int | None, float | None]] = []
    for has_interval, group in groupby(zip(known, nights, points, strict=True), itemgetter(0)):
        if has_interval:
            run = list(group)
            outline += [(night, point.high) for _, night, point in run]
            outline += [(night, point.low) for _, night, point in reversed(run)]
            outline.append((None, None))
    return {
        "name": "likely range",
        "nights": [night for night, _ in outline],
        "y": axis.scale(bound for _, bound in outline),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": "--band",
        "line": {"color": "--band", "width": 2},
        "hoverinfo": "skip",
    }
