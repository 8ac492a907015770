"""The report as a terminal table."""

import sys
from collections.abc import Iterator
from dataclasses import replace

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from perfwatch.model.result import Result, Verdict
from perfwatch.report.abridge import abridged
from perfwatch.report.escape import lines, log_safe, one_line
from perfwatch.report.view import FIRST_ROWS, Remark, Row, View, build_view

_MOST_PICTURES = 2
_ROWS_ON_A_SCREEN = 20
# Logs scroll sideways, and a wrapped row cannot be searched for.
_LOG_WIDTH = 10_000
_COLOURS = {
    Verdict.FAILED: "bold red",
    Verdict.REGRESSED: "bold red",
    Verdict.FLAKY: "yellow",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.CHANGED: "yellow",
    Verdict.IMPROVED: "green",
}


def show(*renderables: RenderableType) -> None:
    """Print to stdout, with nothing that a CI runner would obey."""
    width = None if sys.stdout.isatty() else _LOG_WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        for renderable in renderables:
            console.print(renderable)
    text = "".join(f"{line.rstrip()}\n" for line in log_safe(capture.get()).splitlines())
    sys.stdout.write(text.encode(console.encoding, "replace").decode(console.encoding))
    sys.stdout.flush()


def show_result(result: Result, *, verbose: bool = False) -> None:
    view = build_view(result)
    show(*_sections(view if verbose else _essentials(view), verbose))


def _essentials(view: View) -> View:
    """Without the method, and with the unchanged cases only if all fit on a screen."""
    regressed = {row.name for row in view.rows if row.verdict is Verdict.REGRESSED}
    pictures = tuple(each for each in view.pictures if each.name in regressed)[:_MOST_PICTURES]
    view = replace(view, joined=(), methods=(), restarts=(), notes=(), footer="", reproduce=None)
    if len(view.rows) + len(view.quiet_rows) <= _ROWS_ON_A_SCREEN:
        return abridged(replace(view, pictures=pictures))
    return abridged(replace(view, pictures=pictures, quiet_rows=()), rows=FIRST_ROWS)


def _sections(view: View, verbose: bool) -> Iterator[RenderableType]:
    yield Text(view.headline, style="bold")
    hint = "" if verbose else "; --verbose shows more"
    yield Text.assemble(one_line(f"{view.baseline} -> {view.candidate}"), (hint, "dim"))
    if view.finding:
        yield Text("\n" + one_line(f"{view.finding.names[0]} {view.finding.text}"))
    if view.rows or view.quiet_rows:
        yield ""
        yield _table((*view.rows, *view.quiet_rows))
    if view.left_out:
        yield Text(view.left_out, style="dim")
    if view.advice:
        yield Text("\n" + "\n".join(view.advice))
    for picture in view.pictures:
        yield from _headed(f"The runs of {picture.name}", picture.drawing)
    for failure in view.failures:
        yield from _headed(
            f"{failure.case} on the {failure.side}: {failure.reason}", failure.output
        )
    yield from _remarks("Not settled", view.ruled_out)
    yield from _remarks("Worth knowing", view.warnings)
    yield from _remarks("Cases taken together", view.joined)
    yield from _remarks("Runs", view.methods)
    yield from _remarks("Further runs", view.restarts)
    yield from _remarks("Notes", view.notes)
    for message in filter(None, (*view.errors, *view.notices, view.footer)):
        yield Text(f"\n{lines(message)}")
    if view.retest:
        yield Text(f"\nTo test a fix: {one_line(view.retest)}")
    if view.reproduce:
        yield Text(f"To repeat this very check: {one_line(view.reproduce)}", style="dim")


def _table(rows: tuple[Row, ...]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in ("Benchmark", "Verdict", "Change", "Before", "After", "Likely range"):
        right = title in ("Change", "Before", "After")
        table.add_column(title, justify="right" if right else "left", overflow="fold")
    for row in rows:
        figures = (row.change, row.baseline, row.candidate, row.interval)
        table.add_row(
            Text(one_line(row.name)),
            Text(row.outcome, style=_COLOURS.get(row.verdict, "")),
            *(Text(one_line(figure)) for figure in figures),
        )
    return table


def _remarks(title: str, remarks: tuple[Remark, ...]) -> Iterator[RenderableType]:
    said = [
        one_line(
            f"{', '.join(each.names)}{f' and {each.more} more' * bool(each.more)}: {each.text}"
        )
        for each in remarks
    ]
    if said:
        yield from _headed(title, "\n".join(said))


def _headed(title: str, body: str) -> Iterator[RenderableType]:
    yield Text(f"\n{one_line(title)}", style="bold")
    if body:
        yield Padding.indent(Text(lines(body)), 2)
