"""The stored history as terminal tables, and the words that the dashboard shares with them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from perfwatch.model.history import ChangePoint, Overview, Trend
from perfwatch.model.names import short_name
from perfwatch.report.escape import lines
from perfwatch.report.plain_table import plain_table
from perfwatch.report.terminal import show
from perfwatch.units import (
    format_amount,
    format_amounts,
    format_change,
    format_multiple,
    is_multiple,
    plural,
)

MOST_STEPS = 30


def describe_size(overview: Overview) -> str:
    return f"{plural(len(overview.trends), 'trend')} over {plural(overview.nights, 'night')}"


def describe_level(trend: Trend) -> str:
    return "was " * trend.outdated + format_amount(trend.points[-1].level, trend.unit)


def describe_standing(trend: Trend) -> str:
    if trend.outdated:
        return "not measured since a new level was accepted"
    if trend.worsening is None:
        return ""
    since = "the start" if trend.anchor is None else "the anchor"
    if round(trend.worsening, 3) == 0:
        return f"level with {since}"
    if is_multiple(trend.worsening):
        return f"{format_multiple(trend.worsening)} times as bad as {since}"
    direction = "worse" if trend.worsening > 0 else "better"
    return f"{abs(trend.worsening):,.1%} {direction} than {since}"


def describe_step(step: ChangePoint, unit: str) -> str:
    before, after = format_amounts((step.before, step.after), unit)
    change = "" if step.change is None else f" ({format_change(step.change)})"
    how = "gradually " * bool(step.creep) + ("worse" if step.worse else "better")
    return f"{how}, {before} to {after}{change}"


def count_changes(trend: Trend) -> str:
    """Such as `2 steps, 1 creep`."""
    kinds = Counter("creep" if each.creep else "step" for each in trend.change_points)
    return ", ".join(plural(count, kind) for kind, count in kinds.items()) or "none"


def show_overview(overview: Overview) -> None:
    show(*_sections(overview))


def _sections(overview: Overview) -> Iterator[RenderableType]:
    yield Text(f"perfwatch history: {describe_size(overview)}", style="bold")
    titles = ("Case", "Metric", "Level", "Standing", "Points", "Last verdict", "Commit", "Date")
    yield from _section("", titles, list(map(_trend_row, overview.trends)))
    steps = sorted(_step_rows(overview), key=lambda row: row[0], reverse=True)
    heading = "Change points" + f", the latest {MOST_STEPS}" * (len(steps) > MOST_STEPS)
    yield from _section(
        heading, ("Date", "Case", "Metric", "Change", "Commits"), steps[:MOST_STEPS]
    )
    yield from _section(
        "Flakiest",
        ("Case", "Metric", "Unsettled nights", "Noise of a pair", "Pairs a night"),
        [
            (
                short_name(e.name),
                e.metric,
                f"{e.unsettled} of {e.nights}",
                f"{e.noise:.1%}",
                str(e.pairs),
            )
            for e in overview.flakiest
        ],
    )
    yield from _section(
        "Accepted levels",
        ("Date", "Commit", "Benchmarks", "Reason"),
        [
            (e.date[:10], e.commit[:10], _named(e.benchmarks), e.reason)
            for e in overview.acceptances
        ],
    )
    for notice in overview.notices:
        yield Text(f"\n{lines(notice)}")


def _section(
    heading: str, titles: Sequence[str], rows: Sequence[Sequence[str]]
) -> Iterator[RenderableType]:
    if rows:
        yield Text(f"\n{heading}" if heading else "", style="bold")
        yield plain_table(titles, rows)


def _trend_row(trend: Trend) -> Sequence[str]:
    last = trend.points[-1]
    return (
        short_name(trend.name),
        trend.metric,
        describe_level(trend),
        describe_standing(trend),
        f"{len(trend.points):,}",
        last.verdict if trend.paired else "unpaired",
        last.commit[:10],
        last.date[:10],
    )


def _step_rows(overview: Overview) -> Iterator[Sequence[str]]:
    for trend in overview.trends:
        for step in trend.change_points:
            before, after = (trend.points[at] for at in step.ends)
            commits = (step.cause or "")[:10] or f"{before.commit[:10]}..{after.commit[:10]}"
            what = describe_step(step, trend.unit) + ", unpaired" * (not trend.paired)
            yield after.date[:10], short_name(trend.name), trend.metric, what, commits


def _named(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 5 else plural(len(names), "benchmark")
