from typing import Any

import click

from perfwatch.cli.options import Outputs, TakesCommand, emit, measuring_options, output_options


@click.command("check", cls=TakesCommand)
@click.argument("base", required=False)
@click.argument("candidate", required=False)
@measuring_options
@click.option("--shard", metavar="I/N", help="Measure only the Ith of N parts of the benchmarks.")
@output_options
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
