"""`perfwatch compare`."""

from pathlib import Path
from typing import Any

import click

from perfwatch.cli import options
from perfwatch.model.formats import FORMATS


@click.command("compare")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice([*FORMATS, "table"]),
    metavar="NAME",
    help=f"{', '.join(FORMATS)} or table. [default: by the content]",
)
@click.option("--config", type=options.FILE, help="Take threshold, alpha and fail_on from here.")
@options.only_option
@options.threshold_option
@options.alpha_option
@click.option(
    "--fail-on",
    multiple=True,
    metavar="VERDICT",
    help="Also fail on changed, flaky, inconclusive or removed. Repeatable.",
)
@click.option(
    "--better",
    multiple=True,
    metavar="[GLOB=]higher|lower",
    help="The direction where the files give none, or of matching metrics. Repeatable.",
)
@click.option("--target", type=float, help="Count an optimiser's evaluations to this value.")
@click.option("--penalty", type=float, help="What a run that missed the target counts as.")
@options.output_options
def command(old: Path, new: Path, outputs: options.Outputs, **settings: Any) -> int:
    """Judge result files that a harness already wrote.

    OLD and NEW are files or folders. A folder with several runs of the harness allows a test;
    with a single process a side, only a large change fails.
    """
    from perfwatch.workflows.compare import compare

    outputs.spare((old, new))
    return options.emit(compare(old, new, **settings), outputs)
