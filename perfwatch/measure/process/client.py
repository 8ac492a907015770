"""Running commands through the launcher, and what came of each."""

import io
import marshal
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from perfwatch.errors import MeasureError
from perfwatch.files import MEGABYTE, full_disk
from perfwatch.measure.process.observer import Observer, observe_until
from perfwatch.measure.process.usage import Activity, Clocks, Moment, Usage, usage_of

MAX_OUTPUT_BYTES = 100 * MEGABYTE
_LAUNCHER = Path(__file__).with_name("launcher.py")
_TAIL_LINES = 15
_TAIL_BYTES = 2000


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    # A folder for its stdout and stderr.
    logs: Path


@dataclass(frozen=True)
class Run:
    usage: Usage
    # Holds everything that it printed, until the next run with the same logs.
    stdout: Path
    # A fact and its remedy, if the run gave no value.
    problem: str | None = None
    # Why the harness passed it over. With a problem too, it may as well be a fault.
    skipped: str = ""
    # It hit a limit. Doing so again would cost as much again.
    stopped: bool = False
    timed_out: bool = False
    output: str = ""
    # It started a process and did not wait for it, so that process's work was not timed.
    left_processes: bool = False
    # What its source read from it, such as the number that it printed.
    report: Any = None
    # If it was observed.
    moments: Sequence[Moment] = ()

    def failing(self, problem: str) -> "Run":
        """With the end of what it printed."""
        return replace(self, problem=problem, output=output_tail(self.stdout.parent))


class Launcher:
    def __init__(self, remove_at_exit: Path | None = None) -> None:
        if not hasattr(os, "fork"):
            raise MeasureError("Measuring needs a POSIX system. On Windows, use WSL.")
        # In a session of its own, so that Ctrl-C reaches only perfwatch, which then closes it.
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-I", _LAUNCHER, remove_at_exit or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.pid = self._process.pid
        assert self._process.stdin is not None
        assert isinstance(self._process.stdout, io.BufferedReader)
        # Unbuffered, so that `select` knows whether a report has come.
        self._requests, self.reports = self._process.stdin, self._process.stdout.raw
        self._running: tuple[Sequence[Command], list[int], float] = (), [], 0.0

    def run(
        self,
        commands: Sequence[Command],
        timeout_s: float,
        *,
        core: int | None = None,
        keep_leftovers: bool = False,
        observed: bool = False,
    ) -> list[Run]:
        """Release the commands at once, in this order, and wait for all of them.

        `observed` watches their threads and children, which the clock needs if they have any.
        """
        pids = self.start(commands, timeout_s, core=core, keep_leftovers=keep_leftovers)
        observers = [Observer(partial(int, pid)) for pid in pids if observed]
        observe_until([self.reports], observers)
        return self.wait([observer.activity for observer in observers])

    def start(
        self,
        commands: Sequence[Command],
        timeout_s: float,
        *,
        core: int | None = None,
        keep_leftovers: bool = False,
    ) -> list[int]:
        """Their process ids. `wait` must follow."""
        specs = [_spec(command) for command in commands]
        request = marshal.dumps((specs, core, timeout_s, MAX_OUTPUT_BYTES, keep_leftovers))
        with _launcher_alive():
            self._requests.write(len(request).to_bytes(4) + request)
            self._requests.flush()
            self._running = commands, marshal.load(self.reports), timeout_s
        return self._running[1]

    def wait(self, activities: Sequence[Activity] = ()) -> list[Run]:
        commands, pids, timeout_s = self._running
        with _launcher_alive():
            reports, sessions = marshal.load(self.reports)
        runs = []
        for command, pid, report, activity in zip_longest(commands, pids, reports, activities):
            ending, status, *clocks = report
            problem = describe_ending(ending, status, timeout_s)
            # On a full disk the command's own complaint is lost with the rest of its output.
            if problem and (cause := full_disk()):
                problem += f" {cause}"
            runs.append(
                Run(
                    usage_of(Clocks(*clocks), activity),
                    command.logs / "stdout",
                    problem,
                    stopped=ending != "exit",
                    timed_out=ending == "timeout",
                    output=output_tail(command.logs) if problem else "",
                    # A daemon has a session of its own, which tells nothing of who started it.
                    left_processes=pid in sessions or (len(pids) == 1 and bool(sessions)),
                    moments=activity.moments if activity else (),
                )
            )
        return runs

    def close(self) -> None:
        """Kill whatever still runs."""
        with suppress(OSError):
            self._requests.close()
        self._process.wait()
        self.reports.close()


@contextmanager
def _launcher_alive() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, ValueError) as error:
        raise MeasureError(
            "The process that starts the benchmarks died. Check for a full disk, a lack of "
            "memory, or a benchmark that kills its parent."
        ) from error


def read_end(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read(size).decode("utf-8-sig", "replace")


def output_tail(logs: Path) -> str:
    """The last lines of stdout, then of stderr."""
    files = [path for name in ("stdout", "stderr") if (path := logs / name).exists()]
    ends = [read_end(path, _TAIL_BYTES).strip().splitlines()[-_TAIL_LINES:] for path in files]
    return "\n".join(line for end in ends for line in end)


def find_program(name: str, folder: Path, search_path: str) -> str | None:
    """The file that a shell in `folder` would run."""
    if "/" in name:
        return shutil.which(str(folder / name))
    return shutil.which(
        name, path=os.pathsep.join(str(folder / entry) for entry in search_path.split(os.pathsep))
    )


@lru_cache(maxsize=256)
def _located(name: str, folder: Path, search_path: str) -> str:
    return find_program(name, folder, search_path) or str(folder / name)


def _spec(command: Command) -> tuple[object, ...]:
    program = _located(command.argv[0], command.folder, command.env.get("PATH", os.defpath))
    logs = str(command.logs)
    argv, folder, env = list(command.argv), str(command.folder), dict(command.env)
    return program, argv, folder, env, f"{logs}/stdout", f"{logs}/stderr"


def describe_timeout(timeout_s: float, setting: str = "the timeout") -> str:
    return f"timed out after {timeout_s:g} s. Raise {setting}, or look for a hang."


def describe_ending(ending: str, status: int, timeout_s: float) -> str | None:
    if ending == "timeout":
        return describe_timeout(timeout_s)
    if ending == "flood":
        return (
            f"printed more than the limit of {MAX_OUTPUT_BYTES // MEGABYTE} MB. "
            "Send its output to /dev/null."
        )
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)}). Run it by hand."
    if status == 127:
        return (
            "exited with status 127, as when a program is missing. Install it, or put it on PATH. "
            "If it is a file that git ignores, have `build` make it."
        )
    if status == 128 + signal.SIGPIPE:
        return "ended with a broken pipe. Let the pipeline's last command read all of its input."
    return f"exited with status {status}. Run it by hand to see why." if status else None
