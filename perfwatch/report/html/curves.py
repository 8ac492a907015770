"""Each side's time against the size of a grown input."""

from perfwatch.model.grown import GrownInput
from perfwatch.report.html.figure import Axis, Figure, titled
from perfwatch.report.html.runs import STYLES


def draw_curves(grown: GrownInput) -> Figure:
    sides = {"baseline": grown.baseline, "candidate": grown.candidate}
    axis = Axis.fitting((each for side in sides.values() for each in side.seconds), "s")
    traces = [
        {
            "x": list(grown.sizes),
            "y": axis.scale(sides[name].seconds),
            "name": name,
            "mode": "lines+markers",
            "marker": {"color": colour, "symbol": symbol},
            "line": {"color": colour, "dash": dash},
            **axis.hover(" at a size of %{x:,}"),
        }
        for name, (colour, symbol, dash) in STYLES.items()
    ]
    layout = {"xaxis": titled(f"size of {grown.argument}"), "yaxis": axis.layout("time")}
    return Figure(f"The time of {grown.function} against the size of its input", traces, layout)
