"""The page for a whole history."""

from dataclasses import dataclass

from perfwatch.model.history import ChangePoint, Overview, Point, Trend
from perfwatch.report.history import describe_level, describe_size, describe_standing, describe_step
from perfwatch.report.html.figure import Figure
from perfwatch.report.html.page import render_page
from perfwatch.report.html.trend import NightTable, draw_trend

MOST_STEPS_LISTED = 10


@dataclass(frozen=True)
class _Step:
    before: Point
    after: Point
    text: str
    cause: str | None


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
        summary=describe_size(overview),
        cards=cards,
        nights=table.rows(),
        commit_url=url if url and url.startswith(("https://", "http://")) else None,
    )


def _card(trend: Trend, table: NightTable) -> _Card:
    return _Card(
        trend=trend,
        level=describe_level(trend),
        standing=describe_standing(trend),
        steps=[_step(trend, each) for each in trend.change_points[::-1][:MOST_STEPS_LISTED]],
        figure=draw_trend(trend, table),
    )


def _step(trend: Trend, step: ChangePoint) -> _Step:
    before, after = (trend.points[at] for at in step.ends)
    return _Step(before, after, describe_step(step, trend.unit), step.cause)
