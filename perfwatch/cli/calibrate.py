from pathlib import Path
from typing import Any

import click

from perfwatch.cli import options as flags


@click.command("calibrate", cls=flags.TakesCommand)
@click.argument("commit", required=False)
@flags.measuring_options
@click.option(
    "--duration", metavar="TIME", default="1m", show_default=True, help="Longest time to measure."
)
@flags.json_option
@flags.markdown_option
def command(
    commit: str | None,
    duration: str,
    json_path: Path | None,
    markdown_path: Path | None,
    **options: Any,
) -> int:
    """Find the threshold and budget that suit this machine.

    Measures COMMIT, by default the working tree, against itself. --threshold, --alpha and --budget
    describe the check to predict. A command after `--` is timed in place of the config's
    benchmarks.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.report.calibration import dump_calibration, render_calibration, show_calibration
    from perfwatch.workflows.calibrate import run_calibration
    from perfwatch.workflows.shared.project import Options, open_project

    outputs = flags.Outputs(json_path, markdown_path)
    outputs.verify()
    project = open_project(".", Options(**options))
    with show_progress() as progress:
        calibration = run_calibration(project, commit, duration, progress)
    flags.deliver(
        calibration,
        outputs,
        show=show_calibration,
        json=dump_calibration,
        markdown=render_calibration,
    )
    return calibration.exit_status
