"""A night's report: that of a check, then both comparisons side by side, then the blame."""

from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from perfwatch.model.nightly import NightComparison, NightResult
from perfwatch.model.result import Verdict
from perfwatch.report.bisect import render_bisection, show_bisection
from perfwatch.report.comment import render_within
from perfwatch.report.escape import one_line
from perfwatch.report.markdown import render_markdown, render_template
from perfwatch.report.plain_table import plain_table
from perfwatch.report.terminal import show, show_result
from perfwatch.report.wording import describe_estimate

MOST_ROWS = 50
_TITLES = ("Benchmark", "Against the anchor", "Against the last night")
_TOO_LONG = "\nThe comparisons and the search for the commit are in the result file.\n"


@dataclass(frozen=True)
class _Table:
    # The worst benchmark first. Nothing is escaped yet.
    rows: list[tuple[str, str, str]]
    more: int


def render_night(night: NightResult, template: Path | None = None) -> str:
    report = render_markdown(night, template)
    return report if template else report + _appendix(night)


def render_night_within(night: NightResult, limit: int) -> str:
    """At most `limit` bytes."""
    appendix = _appendix(night)
    if _size(appendix) > limit // 2:
        appendix = _TOO_LONG
    return render_within(night, limit - _size(appendix)) + appendix


def show_night(night: NightResult) -> None:
    show_result(night)
    table = _table(night)
    if table.rows:
        show("", plain_table(_TITLES, table.rows), *[f"and {table.more} more"] * bool(table.more))
    for bisection in night.bisections:
        show("")
        show_bisection(bisection)
    if night.done:
        show("", Text(one_line(" ".join(night.done))))


def _appendix(night: NightResult) -> str:
    blames = list(map(render_bisection, night.bisections))
    return render_template("nightly.md.j2", titles=_TITLES, table=_table(night), blames=blames)


def _table(night: NightResult) -> _Table:
    cells: dict[str, dict[str, str]] = {}
    for each in sorted(night.comparisons, key=lambda each: list(Verdict).index(each.verdict)):
        if each.verdict is not Verdict.NEW:
            cells.setdefault(each.benchmark, {})[each.against] = _cell(each)
    rows = [(name, c.get("anchor", ""), c.get("last night", "")) for name, c in cells.items()]
    return _Table(rows[:MOST_ROWS], len(rows[MOST_ROWS:]))


def _cell(comparison: NightComparison) -> str:
    change = describe_estimate(comparison.change, comparison.unit)
    named = comparison.case not in (None, comparison.benchmark)
    where = f" in {comparison.case}" if named else ""
    amount = f", {change}{where}" if change else ""
    return f"{comparison.verdict}{amount} since {comparison.commit[:10]}"


def _size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))
