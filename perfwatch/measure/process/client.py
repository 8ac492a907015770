"""Running commands through the launcher, and what came of each."""

import marshal
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from perfwatch.errors import MeasureError
from perfwatch.files import MEGABYTE, full_disk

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
    wall_s: float
    cpu_s: float
    # The CPU time of its first thread, and the time in which it neither ran nor queued for a
    # core. None where the system does not tell.
    own_cpu_s: float | None
    waited_s: float | None
    peak_memory: int
    page_faults: int
    # Bytes that it wrote elsewhere than to stdout and stderr, or None.
    written: int | None
    # Holds everything that it printed, until the next run with the same logs.
    stdout: Path
    # A fact and its remedy, if the run gave no value.
    problem: str | None = None
    # It hit a limit. Doing so again would cost as much again.
    stopped: bool = False
    output: str = ""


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
        assert self._process.stdout is not None
        self._requests, self._reports = self._process.stdin, self._process.stdout

    def run(
        self,
        commands: Sequence[Command],
        timeout_s: float,
        *,
        core: int | None = None,
        keep_leftovers: bool = False,
    ) -> list[Run]:
        """Release the commands at once, in this order, and wait for all of them."""
        specs = [_spec(command) for command in commands]
        request = marshal.dumps((specs, core, timeout_s, MAX_OUTPUT_BYTES, keep_leftovers))
        try:
            self._requests.write(len(request).to_bytes(4) + request)
            self._requests.flush()
            reports = marshal.load(self._reports)
        except (EOFError, OSError, ValueError) as error:
            raise MeasureError(
                "The process that starts the benchmarks died. Check for a full disk, a lack of "
                "memory, or a benchmark that kills its parent."
            ) from error
        runs = []
        for command, (ending, status, *figures) in zip(commands, reports, strict=True):
            problem = _problem(ending, status, timeout_s)
            # On a full disk the command's own complaint is lost with the rest of its output.
            if problem and (cause := full_disk()):
                problem += f" {cause}"
            output = output_tail(command.logs) if problem else ""
            runs.append(Run(*figures, command.logs / "stdout", problem, ending != "exit", output))  # type: ignore[call-arg]
        return runs

    def close(self) -> None:
        """Kill whatever still runs."""
        with suppress(OSError):
            self._requests.close()
        self._process.wait()
        self._reports.close()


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


def _problem(ending: str, status: int, timeout_s: float) -> str | None:
    if ending == "timeout":
        return f"timed out after {timeout_s:g} s. Raise the timeout, or look for a hang."
    if ending == "flood":
        return (
            f"printed more than the limit of {MAX_OUTPUT_BYTES // MEGABYTE} MB. "
            "Send its output to /dev/null."
        )
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)}). Run it by hand."
    if status == 127:
        return (
            "exited with status 127, as when a program is missing. Files that git ignores are "
            "not in a side's tree: make them with `build`."
        )
    if status == 128 + signal.SIGPIPE:
        return "ended with a broken pipe. Let the pipeline's last command read all of its input."
    return f"exited with status {status}. Run it by hand to see why." if status else None
