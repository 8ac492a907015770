"""The `perfwatch` command, and the one place where errors become exit statuses."""

import signal
import sys
import traceback
from importlib import import_module

import click

from perfwatch.errors import PerfwatchError
from perfwatch.report.escape import lines, log_safe

# Each is the `command` of the module of that name here. Those modules import their workflow
# only when they run, so that `--help` does not wait for NumPy.
COMMANDS = [
    "demo",
    "init",
    "check",
    "compare",
    "report",
    "publish",
    "ci",
    "bisect",
    "rank",
]
COULD_NOT_CHECK = 2
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"perfwatch.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="perfwatch")
def perfwatch() -> None:
    """Find out whether a change made anything slower, even on a noisy machine.

    Exit status: 0 passed, 1 a verdict in fail_on, 2 could not check, 130 interrupted.
    """


def run(arguments: list[str] | None = None) -> int:
    """Run a command, which returns its exit status."""
    try:
        return int(perfwatch.main(arguments, prog_name="perfwatch", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except (click.Abort, KeyboardInterrupt):
        _complain("interrupted")
        return INTERRUPTED
    except (PerfwatchError, OSError) as error:
        _complain(str(error))
    except Exception:
        # Python's own status for a crash is 1, which here would mean a regression.
        _complain(f"internal error, please report it:\n{traceback.format_exc()}")
    return COULD_NOT_CHECK


def main() -> None:
    # A cancelled CI job gets the same clean stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run())


def _complain(message: str) -> None:
    click.echo(log_safe(f"perfwatch: {lines(message)}"), err=True)
