from typing import Any

import click

from perfwatch.cli.options import Outputs, emit, gate_options, output_options


@click.command("demo")
@gate_options
@output_options
def command(outputs: Outputs, **options: Any) -> int:
    """Check a small built-in repository that has a planted slowdown.

    Finding it is the point, so this exits 0 although the check fails.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.model.result import ExitStatus
    from perfwatch.workflows.demo import run_demo
    from perfwatch.workflows.shared.project import Options

    with show_progress() as progress:
        result = run_demo(Options(**options), progress)
    status = emit(result, outputs)
    return ExitStatus.PASSED if status == ExitStatus.FAILED else status
