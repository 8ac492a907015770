import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfwatch.cli.options import FILE, Outputs, html_option, only_option
from perfwatch.cli.publish import say

if TYPE_CHECKING:
    from perfwatch.workflows.history.place import Place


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
        from perfwatch.workflows.history.place import Place

        return command(place=Place(branch, folder, push), **others)

    return with_place


@click.command("history")
@place_options
@only_option
@click.option("--csv", "csv_path", type=FILE, help="Write every point as CSV.")
@click.option("--json", "json_path", type=FILE, help="Write the trends as JSON.")
@html_option
@click.option(
    "--import",
    "imports",
    multiple=True,
    type=click.Path(path_type=Path),
    help="First add a data.js of github-action-benchmark, or asv's results. Repeatable.",
)
def command(
    place: "Place",
    only: tuple[str, ...],
    csv_path: Path | None,
    json_path: Path | None,
    html_path: Path | None,
    imports: tuple[Path, ...],
) -> int:
    """List, export and draw what the nights recorded."""
    from perfwatch.files import write_text
    from perfwatch.report.history import show_overview
    from perfwatch.report.history_export import dump_csv, dump_overview
    from perfwatch.workflows.history.archive import import_results, read_overview

    for path in filter(None, (csv_path, json_path, html_path)):
        if path.resolve() in map(Path.resolve, imports):
            raise click.UsageError(f"{path} is an input, and would be lost. Write to another file.")
    Outputs(json_path=json_path, html_path=html_path).verify()
    Outputs(json_path=csv_path).verify()
    store = place.open(writing=bool(imports))
    if imports:
        say(import_results(store, imports))
    if store.entries():
        place.publish(store)
    overview = read_overview(store, only)
    if csv_path:
        write_text(csv_path, dump_csv(overview))
    if json_path:
        write_text(json_path, dump_overview(overview))
    if html_path:
        from perfwatch.report.html import render_dashboard

        write_text(html_path, render_dashboard(overview))
    show_overview(overview)
    return 0
