"""One worker, from its import to its end, as perfwatch sees it."""

import marshal
import math
import os
import select
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfwatch.adapters.python.worker.forks import QUIT, RUN
from perfwatch.adapters.python.worker.messages import load, save
from perfwatch.measure.process.client import (
    MAX_OUTPUT_BYTES,
    Command,
    Launcher,
    Run,
    describe_ending,
    output_tail,
)
from perfwatch.measure.process.observer import Observer, observe_until
from perfwatch.measure.process.usage import Usage

Request = Mapping[str, Any]

# The launcher's limit is on all that a worker prints, and the next case should have most of it.
_MOST_PRINTED = MAX_OUTPUT_BYTES // 10
_NO_RESULT = (
    "ended without a result. Check that `interpreter` is a Python, and that the suite does not "
    "exit."
)


class Worker:
    """Its methods come in twos, so that both sides can work between the one and the other."""

    def __init__(self, launcher: Launcher, command: Command, folder: Path, start: Request) -> None:
        """`command` must serve `folder`. Call `await_import` next."""
        self._launcher, self._logs, self.folder = launcher, command.logs, folder
        save(f"{folder}/start", dict(start))
        # An earlier worker's may be long, and would be read along with each of this one's.
        (folder / "report").unlink(missing_ok=True)
        (folder / "beacon").write_bytes(bytes(4))
        self._beacon = os.open(folder / "beacon", os.O_RDONLY)
        self._wake, self._done = (_new_fifo(folder / name) for name in ("wake", "done"))
        (self.pid,) = launcher.start([command], math.inf)
        self._since = time.monotonic()
        self.forks = self._in_row = False
        self._blank = Run(Usage(0, 0), self._logs / "stdout")
        # Why it is gone, once it is.
        self.ended: Run | None = None

    def await_import(self, timeout_s: float) -> None:
        self.forks = bool(self._message(timeout_s, ()))

    def ask(self, request: Request) -> None:
        save(f"{self.folder}/report", None)
        save(f"{self.folder}/request", dict(request))
        os.write(self._wake, RUN)
        self._since, self._in_row = time.monotonic(), bool(request.get("row"))

    def answer(self, timeout_s: float, observers: Sequence[Observer] = ()) -> Run:
        """The run's `report` is the worker's, even if it tells of a problem."""
        status = self._message(timeout_s, observers)
        if self.ended:
            return self.ended
        run, report = self._blank, None
        with suppress(OSError, EOFError, ValueError):
            report = load(f"{self.folder}/report")
        if report is None:
            problem = describe_ending("exit", status, timeout_s) or _NO_RESULT
            report = {"problem": problem, "output": output_tail(self._logs)}
        if not (self.forks or self._in_row) or self._printed() > _MOST_PRINTED:
            self.close(timeout_s)
        if "problem" in report:
            run = replace(
                run, problem=report["problem"], output=report["output"] or output_tail(self._logs)
            )
        return replace(run, report=report)

    def timed_process(self) -> int:
        return 0 if self.ended else int.from_bytes(os.pread(self._beacon, 4, 0))

    def close(self, timeout_s: float) -> None:
        """It gets the time to run the suite's `atexit` functions."""
        if not self.ended:
            os.write(self._wake, QUIT)
            self._end(timeout_s, killed=not observe_until([self._launcher.reports], (), timeout_s))

    def _printed(self) -> int:
        with os.scandir(self._logs) as logs:
            return sum(log.stat().st_size for log in logs if log.name.startswith("std"))

    def _message(self, timeout_s: float, observers: Sequence[Observer]) -> Any:
        if self.ended:
            return None
        left_s = timeout_s - (time.monotonic() - self._since)
        in_time = observe_until([self._done, self._launcher.reports], observers, left_s)
        if select.select([self._done], [], [], 0)[0]:
            with open(self._done, "rb", buffering=0, closefd=False) as messages:
                return marshal.load(messages)
        self._end(timeout_s, killed=not in_time)
        return None

    def _end(self, timeout_s: float, *, killed: bool) -> None:
        if killed:
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        (run,) = self._launcher.wait()
        for descriptor in (self._wake, self._done, self._beacon):
            os.close(descriptor)
        if killed:
            problem = describe_ending("timeout", 0, timeout_s)
            run = replace(run, problem=problem, stopped=True, timed_out=True)
        self.ended = replace(run, problem=run.problem or _NO_RESULT, output=output_tail(self._logs))


def _new_fifo(path: Path) -> int:
    """Open at both ends, so that neither process waits for the other to open it."""
    path.unlink(missing_ok=True)
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)
