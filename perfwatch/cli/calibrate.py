from typing import Any

import click

from perfwatch.cli import options as flags


@click.command("calibrate", cls=flags.TakesCommand)
@click.argument("commit", required=False)
@flags.measuring_options
@click.option(
    "--duration", metavar="TIME", default="1m", show_default=True, help="Longest time to measure."
)
@flags.outputs_named("json", "markdown")
def command(commit: str | None, duration: str, outputs: flags.Outputs, **options: Any) -> int:
    """Find the threshold and budget that suit this machine.

    Measures COMMIT, by default the working tree, against itself. --threshold, --alpha and --budget
    describe the check to predict. A command after `--` is timed in place of the config's
    benchmarks.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.report.calibration import render_calibration, show_calibration
    from perfwatch.report.resultfile import dump_json
    from perfwatch.workflows.calibrate import run_calibration
    from perfwatch.workflows.shared.project import Options, open_project

    project = open_project(".", Options(**options))
    with show_progress() as progress:
        calibration = run_calibration(project, commit, duration, progress)
    flags.deliver(
        calibration, outputs, show_calibration, json=dump_json, markdown=render_calibration
    )
    return calibration.exit_status
