"""The report as a terminal table."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from perfwatch.model.result import Result, Verdict
from perfwatch.report.abridge import abridged
from perfwatch.report.escape import lines, log_safe, one_line
from perfwatch.report.grown import LargeInput
from perfwatch.report.marks import BETWEEN_SIDES
from perfwatch.report.plain_table import plain_table
from perfwatch.report.view import FIRST_ROWS, Remark, Row, View, build_view
from perfwatch.report.why import Why

_GAIN_TITLES = ("Function that got slower", "Where", "Before", "After")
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
            # A line to be pasted is left to the terminal to wrap, so that it is copied whole.
            console.print(renderable, soft_wrap=isinstance(renderable, Text) and renderable.no_wrap)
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
    yield Text.assemble(one_line(f"{view.baseline}{BETWEEN_SIDES}{view.candidate}"), (hint, "dim"))
    if view.coverage:
        yield Text(view.coverage)
    if view.finding:
        yield Text("\n" + one_line(f"{view.finding.names[0]} {view.finding.text}"))
    yield from (Text(one_line(blame)) for blame in view.blames)
    for each in view.growths:
        yield Text(one_line(f"{each.names[0]}: {each.text}"))
    yield from _large_inputs(view.large_inputs)
    yield from why_sections(view.whys)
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
    yield from _remarks("Not timed", view.untimed)
    yield from _remarks("Worth knowing", view.warnings)
    yield from _remarks("Cases taken together", view.joined)
    yield from _remarks("Runs", view.methods)
    yield from _remarks("Further runs", view.restarts)
    yield from _remarks("Notes", view.notes)
    for message in filter(None, (*view.errors, *view.notices, view.footer)):
        yield Text(f"\n{lines(message)}")
    yield from _next_steps(view)


def _large_inputs(found: Sequence[LargeInput]) -> Iterator[RenderableType]:
    for each in found:
        yield Text("\n" + one_line(f"{each.function} {each.text}"))
        yield from _headed(each.code_title, each.code) if each.code else ()


def why_sections(whys: Sequence[Why]) -> Iterator[RenderableType]:
    for why in whys:
        yield from _headed(f"{_names(why)}: " * bool(why.names) + why.sentence, "")
        for excerpt in why.excerpts:
            diff = Text(lines(excerpt.diff))
            diff.highlight_regex(r"(?m)^\+.*", "green")
            diff.highlight_regex(r"(?m)^-.*", "red")
            yield Padding.indent(Text(one_line(excerpt.place.text), style="underline"), 2)
            yield from [Padding.indent(diff, 2)] * bool(diff)
        gains = [
            (each.function, each.place.text if each.place else "", each.baseline, each.candidate)
            for each in why.gains
        ]
        if gains:
            yield Padding(plain_table(_GAIN_TITLES, gains), (1, 0, 0, 2), expand=False)
        for note in why.notes:
            yield Padding.indent(Text(one_line(note), style="dim"), 2)


def _next_steps(view: View) -> Iterator[RenderableType]:
    if view.explain or view.retest:
        yield ""
    if view.explain:
        yield Text(f"To find the lines that cause it: {one_line(view.explain)}", no_wrap=True)
    if view.retest:
        yield Text(f"To test a fix: {one_line(view.retest)}", no_wrap=True)
    if view.trailer:
        yield Text("If this is intended, put this in the message of a commit, which may be empty:")
        yield Text(lines(view.trailer), no_wrap=True)
    if view.accept:
        yield Text(one_line(view.accept))
    if view.reproduce:
        repeat = f"To repeat this very check: {one_line(view.reproduce)}"
        yield Text(repeat, style="dim", no_wrap=True)


def _table(rows: tuple[Row, ...]) -> Table:
    def cells(row: Row) -> Sequence[str | Text]:
        verdict = Text(row.label, style=_COLOURS.get(row.verdict, ""))
        return row.name, verdict, row.change, row.baseline, row.candidate, row.interval

    titles = ("Benchmark", "Verdict", "Change", "Before", "After", "Likely range")
    return plain_table(titles, map(cells, rows), right=(2, 3, 4), tight=True)


def _remarks(title: str, remarks: tuple[Remark, ...]) -> Iterator[RenderableType]:
    if said := [one_line(f"{_names(each)}: {each.text}") for each in remarks]:
        yield from _headed(title, "\n".join(said))


def _names(item: Remark | Why) -> str:
    return ", ".join(item.names) + f" and {item.more} more" * bool(item.more)


def _headed(title: str, body: str) -> Iterator[RenderableType]:
    yield Text(f"\n{one_line(title)}", style="bold")
    if body:
        yield Padding.indent(Text(lines(body)), 2)
