from typing import Any

import click

from perfwatch.cli.options import (
    Outputs,
    TakesCommand,
    combined,
    emit,
    measuring_options,
    output_options,
)

choosing_options = combined(
    click.option(
        "--exclude",
        multiple=True,
        metavar="GLOB",
        help="Leave out these benchmarks or cases. Repeatable.",
    ),
    click.option(
        "--select",
        type=click.Choice(["all", "changed"]),
        help="Time all cases, or only those that run changed code.",
    ),
    click.option("--shard", metavar="I/N", help="Measure only the Ith of N parts of the cases."),
    click.option(
        "--explain",
        metavar="TIME|false",
        help="Time for finding the lines that cause a regression, apart from the budget.",
    ),
    click.option(
        "--grow",
        metavar="TIME|false",
        help="Time for trying larger inputs on changed Python code, apart from the budget.",
    ),
    click.option("--floor", metavar="TIME", help="A smaller loss of time than this fails nothing."),
)
# All that `check` and `explain` take.
check_options = combined(
    click.argument("base", required=False),
    click.argument("candidate", required=False),
    measuring_options,
    choosing_options,
    click.option(
        "--build", metavar="COMMAND", help="Build each side with this, in place of `build`."
    ),
    click.option(
        "--require-gain",
        is_flag=True,
        help="Pass only if some case is proven faster, and every other is settled and no worse.",
    ),
    click.option(
        "--merge",
        is_flag=True,
        help="Merge the candidate with BASE in a private copy, as CI does with a pull request.",
    ),
    output_options,
)


@click.command("check", cls=TakesCommand)
@check_options
def command(base: str | None, candidate: str | None, outputs: Outputs, **options: Any) -> int:
    """Measure a candidate commit against a baseline.

    BASE defaults to the merge base with the default branch, CANDIDATE to the working tree with
    its uncommitted changes. A command after `--` is timed in place of the config's benchmarks.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.workflows.check import open_check, run_check
    from perfwatch.workflows.shared.project import Options

    project = open_check(Options(**options), base, candidate)
    with show_progress() as progress:
        result = run_check(project, base, candidate, progress, outputs.paths)
    return emit(result, outputs)
