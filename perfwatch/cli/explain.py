from dataclasses import replace
from typing import Any

import click

from perfwatch.cli.check import check_options
from perfwatch.cli.options import Outputs, TakesCommand, emit

_USUAL_S = 300


@click.command("explain", cls=TakesCommand)
@check_options
def command(base: str | None, candidate: str | None, outputs: Outputs, **options: Any) -> int:
    """Check, and find the lines that cause each regression.

    It takes the arguments of `check` and exits as that does. The search gets the time in
    --explain or in the config's `explain`, or else five minutes.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.workflows.check import open_check, run_check
    from perfwatch.workflows.shared.project import Options

    project = open_check(Options(**options), base, candidate)
    if options["explain"] is not None and not project.explain_s:
        raise click.UsageError("`explain` always looks for causes. Use `perfwatch check` instead.")
    project = replace(project, explain_s=project.explain_s or _USUAL_S)
    with show_progress() as progress:
        result = run_check(project, base, candidate, progress, outputs.paths)
    return emit(result, outputs)
