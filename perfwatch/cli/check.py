from collections.abc import Callable
from typing import Any

import click

from perfwatch.cli.options import Outputs, TakesCommand, emit, measuring_options, output_options


def choosing_options(command: Callable[..., int]) -> Callable[..., int]:
    """--exclude, --select, --shard and --explain."""
    exclude = click.option(
        "--exclude",
        multiple=True,
        metavar="GLOB",
        help="Leave out these benchmarks or cases. Repeatable.",
    )
    select = click.option(
        "--select",
        type=click.Choice(["all", "changed"]),
        help="Time all cases, or only those that run changed code.",
    )
    shard = click.option(
        "--shard", metavar="I/N", help="Measure only the Ith of N parts of the cases."
    )
    explain = click.option(
        "--explain",
        metavar="TIME|false",
        help="Time for finding the lines that cause a regression, apart from the budget.",
    )
    return exclude(select(shard(explain(command))))


def check_options(command: Callable[..., int]) -> Callable[..., int]:
    """All that `check` and `explain` take."""
    build = click.option(
        "--build", metavar="COMMAND", help="Build each side with this, in place of `build`."
    )
    base, candidate = (click.argument(name, required=False) for name in ("base", "candidate"))
    return base(candidate(measuring_options(choosing_options(build(output_options(command))))))


@click.command("check", cls=TakesCommand)
@check_options
def command(base: str | None, candidate: str | None, outputs: Outputs, **options: Any) -> int:
    """Measure a candidate commit against a baseline.

    BASE defaults to the merge base with the default branch, CANDIDATE to the working tree with
    its uncommitted changes. A command after `--` is timed in place of the config's benchmarks.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.workflows.check import run_check
    from perfwatch.workflows.shared.project import Options, open_project

    project = open_project(".", Options(**options))
    with show_progress() as progress:
        result = run_check(project, base, candidate, progress, outputs.paths)
    return emit(result, outputs)
