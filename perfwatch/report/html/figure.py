"""The parts that figures share. A figure is Plotly's JSON, with colours named as in page.css."""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from perfwatch.report.escape import one_line
from perfwatch.units import base_unit, format_amount

Json = dict[str, Any]

INK, FAINT, WORSE, BETTER = "--ink", "--faint", "--worse", "--better"
_LONGEST_LABEL = 44
_ROW_PIXELS = 26
_FRAME_PIXELS = 100


@dataclass(frozen=True)
class Figure:
    # For those who cannot see it.
    description: str
    traces: Sequence[Json]
    layout: Json
    height: int = 280


@dataclass(frozen=True)
class Axis:
    """Values in a unit that suits their size."""

    unit: str
    factor: float

    @classmethod
    def fitting(cls, values: Iterable[float], unit: str) -> "Axis":
        shown = format_amount(max(map(abs, values), default=0), unit).partition(" ")[2]
        return cls(shown, base_unit(shown)[1] / base_unit(unit)[1])

    def scale(self, values: Iterable[float | None]) -> list[float | None]:
        """Seven digits are more than a picture shows, and keep the file small."""
        scaled = (math.nan if value is None else value / self.factor for value in values)
        return [float(f"{value:.7g}") if math.isfinite(value) else None for value in scaled]

    def hover(self, more: str = "") -> Json:
        """A tooltip with the unit, in which `%{` would start a variable."""
        unit = label(self.unit).replace("%", "&#37;")
        return {"hovertemplate": f"%{{y:,.4~r}} {unit}{more}"}

    def layout(self, metric: str) -> Json:
        return titled(f"{metric} ({self.unit})" if self.unit else metric)


def plain(text: str) -> str:
    """Plotly reads tags and entities in every text that it draws."""
    return html.escape(one_line(text), quote=False)


def label(text: str) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    half = _LONGEST_LABEL // 2
    return plain(text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}")


def titled(text: str) -> Json:
    return {"title": {"text": label(text)}}


def named_rows(names: Sequence[str], above: float = 0) -> Json:
    """An axis with row 0 at the top. As numbers, so that equal or numeric names stay apart."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": list(map(label, names)),
        "range": [len(names) - 0.5, -0.5 - above],
        "ticklabelstandoff": 8,
        "fixedrange": True,
        "showgrid": False,
    }


def height_for(rows: float) -> int:
    return round(_FRAME_PIXELS + _ROW_PIXELS * rows)


def strokes(paths: Iterable[Sequence[tuple[float, float]]], name: str = "", **line: object) -> Json:
    """Separate lines as one trace. With a name it is in the legend."""
    corners = [corner for path in paths for corner in (*path, (None, None))]
    return {
        "x": [x for x, _ in corners],
        "y": [y for _, y in corners],
        "mode": "lines",
        "line": {"color": INK, **line},
        "name": name,
        "showlegend": bool(name),
        "hoverinfo": "skip",
    }
