"""A ranking as JSON, markdown and terminal tables."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from rich.console import RenderableType
from rich.text import Text

from perfwatch.report.escape import one_line
from perfwatch.report.markdown import render_template
from perfwatch.report.plain_table import plain_table
from perfwatch.report.ranking_view import RankOutcome, RankView, build_view, notes
from perfwatch.report.terminal import show

# Not `format_version`, by which the other commands know the result of a check.
RANKING_VERSION = 1


def dump_ranking(outcome: RankOutcome) -> str:
    main, *others = (
        asdict(ranking) | {"notes": [*notes(ranking), *outcome.notices]}
        for ranking in outcome.rankings
    )
    fields = {
        "ranking_version": RANKING_VERSION,
        **main,
        "sweep": [main, *others] if others else [],
    }
    return json.dumps(fields, allow_nan=False) + "\n"


def render_ranking(outcome: RankOutcome) -> str:
    return render_template("ranking.md.j2", report=build_view(outcome))


def show_ranking(outcome: RankOutcome) -> None:
    show(*_sections(build_view(outcome)))


def _sections(view: RankView) -> Iterator[RenderableType]:
    yield Text(view.headline, style="bold")
    yield from map(Text, view.findings)
    for grid in view.grids:
        yield Text(f"\n{one_line(grid.title)}", style="bold")
        yield plain_table(grid.columns, grid.rows, right=range(1, len(grid.columns)))
    for note in view.notes:
        yield Text(f"\n{one_line(note)}", style="yellow")
    yield Text(f"\n{view.footer}", style="dim")
