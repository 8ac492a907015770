import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfwatch.cli.options import Outputs, deliver, only_option, outputs_named
from perfwatch.cli.publish import say

if TYPE_CHECKING:
    from perfwatch.workflows.history.place import HistoryPlace


def place_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add the flags that say where the history is, and hand them over as one argument, `place`."""

    @click.option("--branch", metavar="NAME", help="The data branch. [default: perfwatch-data]")
    @click.option(
        "--folder",
        type=click.Path(file_okay=False, path_type=Path),
        help="Keep the history in this folder, in place of a branch.",
    )
    @click.option("--push", is_flag=True, help="Send the new records to origin.")
    @functools.wraps(command)
    def with_place(branch: str | None, folder: Path | None, push: bool, **others: Any) -> int:
        from perfwatch.workflows.history.place import HistoryPlace

        return command(place=HistoryPlace(branch, folder, push), **others)

    return with_place


@click.command("history")
@place_options
@only_option
@outputs_named("csv", "json", "html")
@click.option(
    "--import",
    "imports",
    multiple=True,
    type=click.Path(path_type=Path),
    help="First add a data.js of github-action-benchmark, or asv's results. Repeatable.",
)
def command(
    place: "HistoryPlace", only: tuple[str, ...], outputs: Outputs, imports: tuple[Path, ...]
) -> int:
    """List, export and draw what the nights recorded."""
    from perfwatch.report.history import show_overview
    from perfwatch.report.history_export import dump_csv, dump_overview
    from perfwatch.report.html import render_dashboard
    from perfwatch.workflows.history.archive import import_results, read_overview

    outputs.spare(imports)
    store = place.open(writing=bool(imports))
    if imports:
        say(import_results(store, imports))
    if store.entries():
        place.publish(store)
    overview = read_overview(store, only)
    deliver(
        overview, outputs, show_overview, csv=dump_csv, json=dump_overview, html=render_dashboard
    )
    return 0
