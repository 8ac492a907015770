from pathlib import Path

import click

from perfwatch.cli.options import FILE, Outputs, emit, output_options


@click.command("report")
@click.argument("results", nargs=-1, required=True, type=FILE, metavar="RESULT.json...")
@output_options
def command(results: tuple[Path, ...], outputs: Outputs) -> int:
    """Render a saved result again, and exit as its check did.

    Several files are the shards of one check, and are merged.
    """
    from perfwatch.workflows.shared.shards import load_check

    return emit(load_check(results), outputs)
