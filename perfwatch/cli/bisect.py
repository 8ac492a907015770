from typing import Any

import click

from perfwatch.cli import options as flags


@click.command("bisect", cls=flags.TakesCommand)
@click.argument("good")
@click.argument("bad")
@flags.measuring_options
@flags.outputs_named("json", "markdown")
def command(good: str, bad: str, outputs: flags.Outputs, **options: Any) -> int:
    """Name the commit that made a benchmark worse.

    GOOD is an ancestor of BAD. A command after `--` is timed in place of the config's benchmarks.
    The budget is for each comparison. Exits 0 with a commit or a range of commits, and 2 if BAD
    is no worse than GOOD.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.report.bisect import dump_bisection, render_bisection, show_bisection
    from perfwatch.workflows.bisect.run import run_bisect
    from perfwatch.workflows.shared.lab import open_lab
    from perfwatch.workflows.shared.project import Options, open_project

    project = open_project(".", Options(**options))
    with show_progress() as progress, open_lab(project, progress) as lab:
        bisection = run_bisect(lab, good, bad)
    flags.deliver(
        bisection, outputs, show_bisection, json=dump_bisection, markdown=render_bisection
    )
    return bisection.exit_status
