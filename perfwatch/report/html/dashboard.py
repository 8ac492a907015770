"""The page for a whole history."""

from dataclasses import dataclass

from perfwatch.model.history import ChangePoint, Overview, Point, Trend
from perfwatch.report.html.figure import Figure
from perfwatch.report.html.page import render_page
from perfwatch.report.html.trend import NightTable, draw_trend
from perfwatch.units import format_amount, format_percent, plural

MOST_STEPS_LISTED = 10


@dataclass(frozen=True)
class _Step:
    before: Point
    after: Point
    text: str


@dataclass(frozen=True)
class _Card:
    trend: Trend
    level: str
    standing: str
    # The latest first.
    steps: list[_Step]
    figure: Figure


def render_dashboard(overview: Overview) -> str:
    table = NightTable()
    cards = [_card(trend, table) for trend in overview.trends]
    url = overview.commit_url
    return render_page(
        "dashboard.html.j2",
        overview=overview,
        summary=f"{plural(len(cards), 'trend')} over {plural(overview.nights, 'night')}",
        cards=cards,
        nights=table.rows(),
        commit_url=url if url and url.startswith(("https://", "http://")) else None,
    )


def _card(trend: Trend, table: NightTable) -> _Card:
    return _Card(
        trend=trend,
        level=format_amount(trend.points[-1].level, trend.unit),
        standing=_standing(trend),
        steps=[_step(trend, each) for each in trend.change_points[::-1][:MOST_STEPS_LISTED]],
        figure=draw_trend(trend, table),
    )


def _standing(trend: Trend) -> str:
    if trend.worsening is None:
        return ""
    since = "the start" if trend.anchor is None else "the anchor"
    if round(trend.worsening, 3) == 0:
        return f"level with {since}"
    return (
        f"{abs(trend.worsening):,.1%} {'worse' if trend.worsening > 0 else 'better'} than {since}"
    )


def _step(trend: Trend, step: ChangePoint) -> _Step:
    before, after = (format_amount(level, trend.unit) for level in (step.before, step.after))
    change = "" if step.change is None else f" ({format_percent(step.change)})"
    text = f"{'worse' if step.worse else 'better'}, {before} to {after}{change}"
    return _Step(trend.points[step.index - 1], trend.points[step.index], text)
