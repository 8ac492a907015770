from pathlib import Path

import click

from perfwatch.cli.options import FILE, Outputs, emit, output_options


@click.command("report")
@click.argument("result", type=FILE)
@output_options
def command(result: Path, outputs: Outputs) -> int:
    """Render a saved result again, and exit as its check did."""
    from perfwatch.report.resultfile import load_result

    return emit(load_result(result), outputs)
