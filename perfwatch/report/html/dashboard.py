"""The page for a whole history."""

from perfwatch.model.history import Overview
from perfwatch.model.names import short_name
from perfwatch.report.history import (
    count_changes,
    describe_level,
    describe_size,
    describe_standing,
    describe_step,
)
from perfwatch.report.html.page import render_page
from perfwatch.report.html.trend import NightTable, draw_trend

MOST_STEPS_LISTED = 10


def render_dashboard(overview: Overview) -> str:
    table = NightTable()
    figures = [draw_trend(trend, table) for trend in overview.trends]
    url = overview.commit_url
    return render_page(
        "dashboard.html.j2",
        overview=overview,
        summary=describe_size(overview),
        figures=figures,
        most_steps=MOST_STEPS_LISTED,
        short_name=short_name,
        count_changes=count_changes,
        describe_level=describe_level,
        describe_standing=describe_standing,
        describe_step=describe_step,
        nights=table.rows(),
        commit_url=url if url and url.startswith(("https://", "http://")) else None,
    )
