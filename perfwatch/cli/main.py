"""The `perfwatch` command, and the one place where errors become exit statuses."""

import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from perfwatch.cli.launchers import leave_own_environment
from perfwatch.errors import PerfwatchError
from perfwatch.report.escape import lines, log_safe

# Each is the `command` of the module of that name here. Those modules import their workflow
# only when they run, so that `--help` does not wait for NumPy.
COMMANDS = [
    "demo",
    "init",
    "check",
    "explain",
    "compare",
    "report",
    "publish",
    "ci",
    "calibrate",
    "nightly",
    "history",
    "bisect",
    "rank",
]
COULD_NOT_CHECK = 2
INTERRUPTED = 130
_RESEND_S = 0.01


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
        with suppress(OSError):
            error.show()
    except SystemExit as error:
        # Click and Rich exit with 1 on a broken pipe, which here would mean a regression.
        if error.code != 1:
            raise
    except (click.Abort, KeyboardInterrupt):
        _complain("interrupted")
        return INTERRUPTED
    except PerfwatchError as error:
        _complain(str(error))
    except OSError as error:
        from perfwatch.files import full_disk

        _complain("\n".join(filter(None, (str(error), full_disk(str(error))))))
    except Exception:
        # Python's own status for a crash is 1, which here would mean a regression.
        _complain(f"internal error, please report it:\n{traceback.format_exc()}")
    return COULD_NOT_CHECK


def main() -> None:
    leave_own_environment(Path(sys.prefix), os.environ)
    # A cancelled CI job gets the same clean stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    swallowed = _resend_swallowed_interrupts()
    try:
        status = run()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    except KeyboardInterrupt:
        status = INTERRUPTED
    if not _flush_output():
        status = status or COULD_NOT_CHECK
    sys.exit(INTERRUPTED if swallowed.is_set() else status)


def _resend_swallowed_interrupts() -> threading.Event:
    """Python drops an interrupt that lands in a finaliser, and a cancelled check would go on."""
    swallowed, usual = threading.Event(), sys.unraisablehook

    def hook(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is not KeyboardInterrupt:
            usual(unraisable)
            return
        swallowed.set()
        # Sent at once, it would land in this hook.
        threading.Timer(_RESEND_S, os.kill, (os.getpid(), signal.SIGTERM)).start()

    sys.unraisablehook = hook
    return swallowed


def _flush_output() -> bool:
    """Drop what cannot be written, or Python would try again at exit and end with 120."""
    written = True
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            written = False
    return written


def _complain(message: str) -> None:
    with suppress(OSError):
        click.echo(log_safe(f"perfwatch: {lines(message)}"), err=True)
