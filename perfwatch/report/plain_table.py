"""A terminal table whose cells are users' text."""

from collections.abc import Container, Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from perfwatch.report.escape import one_line


def plain_table(
    titles: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    *,
    right: Container[int] = (),
    tight: bool = False,
) -> Table:
    """`right` are the positions of the columns that hold figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=tight)
    for at, title in enumerate(titles):
        table.add_column(_cell(title), justify="right" if at in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(content: str | Text) -> Text:
    return content if isinstance(content, Text) else Text(one_line(content))
