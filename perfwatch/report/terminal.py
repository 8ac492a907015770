"""The report as a terminal table."""

import sys
from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from perfwatch.model.result import Result, Verdict
from perfwatch.report.escape import lines, log_safe, one_line
from perfwatch.report.view import Remark, Row, View, build_view

MAX_REMARKS = 20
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


def show_result(result: Result) -> None:
    show(*_sections(build_view(result)))


def _sections(view: View) -> Iterator[RenderableType]:
    yield Text(view.headline, style="bold")
    yield Text(one_line(f"{view.baseline} -> {view.candidate}"))
    if view.rows or view.quiet_rows:
        yield ""
        yield _table((*view.rows, *view.quiet_rows))
    yield from _remarks("Joined over cases", view.joined)
    for picture in view.pictures:
        yield from _headed(picture.name, picture.drawing)
    for failure in view.failures:
        yield from _headed(
            f"{failure.case} on the {failure.side}: {failure.reason}", failure.output
        )
    yield from _remarks("Not settled", view.ruled_out)
    yield from _remarks("Worth knowing", view.warnings)
    yield from _remarks("Restarted", view.restarts)
    yield from _remarks("Notes", view.notes)
    for message in (*view.errors, *view.notices):
        yield Text(f"\n{lines(message)}")
    yield Text(f"\n{view.footer}", style="dim")
    if view.reproduce:
        yield Text(f"To reproduce: {one_line(view.reproduce)}", style="dim")


def _table(rows: tuple[Row, ...]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in ("Benchmark", "Verdict", "Baseline", "Candidate", "Change", "Interval", "Runs"):
        left = title in ("Benchmark", "Verdict", "Interval")
        table.add_column(title, justify="left" if left else "right", overflow="fold")
    table.add_column("Measured", overflow="fold")
    for row in rows:
        figures = (row.baseline, row.candidate, row.change, row.interval, row.pairs, row.measured)
        table.add_row(
            Text(one_line(row.name)),
            Text(row.verdict, style=_COLOURS.get(row.verdict, "")),
            *(Text(one_line(figure)) for figure in figures),
        )
    return table


def _remarks(title: str, remarks: tuple[Remark, ...]) -> Iterator[RenderableType]:
    said = [
        one_line(
            f"{', '.join(each.names)}{f' and {each.more} more' * bool(each.more)}: {each.text}"
        )
        for each in remarks[:MAX_REMARKS]
    ]
    if len(remarks) > MAX_REMARKS:
        said.append(f"and {len(remarks) - MAX_REMARKS} more, which --markdown lists")
    if said:
        yield from _headed(title, "\n".join(said))


def _headed(title: str, body: str) -> Iterator[RenderableType]:
    yield Text(f"\n{one_line(title)}", style="bold")
    if body:
        yield Padding.indent(Text(lines(body)), 2)
