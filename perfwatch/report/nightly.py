"""A night's report: that of a check, then both comparisons and the search for the commit."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from perfwatch.model.bisect import Bisection
from perfwatch.model.names import short_name
from perfwatch.model.nightly import NightComparison, NightResult
from perfwatch.model.result import Verdict
from perfwatch.report.bisect import render_bisection, show_bisection
from perfwatch.report.comment import render_within, size
from perfwatch.report.escape import one_line
from perfwatch.report.markdown import render_markdown, render_template
from perfwatch.report.plain_table import plain_table
from perfwatch.report.terminal import show, show_result
from perfwatch.report.view import FIRST_ROWS
from perfwatch.report.wording import describe_estimate

_ANCHOR = (
    "The anchor is an older commit that stays fixed, so that small losses cannot add up unseen."
)
_TITLES = ("Benchmark", "Against the anchor", "Against the last night")
_TOO_LONG = "\nThe comparisons and the search for the commit are in the result file.\n"


@dataclass(frozen=True)
class _Table:
    # The worst benchmark first. Nothing is escaped yet.
    rows: list[tuple[str, str, str]]
    more: int


def render_night(night: NightResult, template: Path | None = None, *, verbose: bool = False) -> str:
    report = render_markdown(night, template, verbose=verbose)
    return report if template else report + _appendix(night, verbose)


def render_night_within(night: NightResult, limit: int) -> str:
    """At most `limit` bytes."""
    appendix = _appendix(night)
    if size(appendix) > limit // 2:
        appendix = _TOO_LONG
    return render_within(night, limit - size(appendix)) + appendix


def show_night(night: NightResult, *, verbose: bool = False) -> None:
    show_result(night, verbose=verbose)
    table = _table(night, verbose)
    if table.rows:
        show("", plain_table(_TITLES, table.rows), *[f"and {table.more} more"] * bool(table.more))
        show(Text(_ANCHOR, style="dim"))
    for bisection in _searches(night):
        show("")
        show_bisection(bisection)
    if night.done:
        show("", Text(one_line(" ".join(night.done))))


def _appendix(night: NightResult, verbose: bool = False) -> str:
    blames = list(map(render_bisection, _searches(night)))
    return render_template(
        "nightly.md.j2", titles=_TITLES, table=_table(night, verbose), anchor=_ANCHOR, blames=blames
    )


def _searches(night: NightResult) -> Iterator[Bisection]:
    """Without the lines that they found, with which the report has begun."""
    for each in night.bisections:
        blames = tuple(blame.model_copy(update={"explained": None}) for blame in each.blames)
        yield each.model_copy(update={"blames": blames})


def _table(night: NightResult, verbose: bool) -> _Table:
    calm = (Verdict.UNCHANGED, Verdict.NEW)
    moved = {each.benchmark for each in night.comparisons if verbose or each.verdict not in calm}
    cells: dict[str, dict[str, str]] = {}
    for each in sorted(night.comparisons, key=lambda each: list(Verdict).index(each.verdict)):
        if each.verdict is not Verdict.NEW and each.benchmark in moved:
            cells.setdefault(each.benchmark, {})[each.against] = _cell(each)
    rows = [(name, c.get("anchor", ""), c.get("last night", "")) for name, c in cells.items()]
    most = len(rows) if verbose else FIRST_ROWS
    return _Table(rows[:most], len(rows[most:]))


def _cell(comparison: NightComparison) -> str:
    change = describe_estimate(comparison.change, comparison.unit)
    named = comparison.case not in (None, comparison.benchmark)
    where = f" in {short_name(comparison.case or '')}" if named else ""
    amount = f", {change}{where}" if change else ""
    return f"{comparison.verdict}{amount} since {comparison.commit[:10]}"
