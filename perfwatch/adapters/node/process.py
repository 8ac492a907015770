"""One side's worker in one lane, as perfwatch sees it.

A script gets a process for each request. vitest stays, and starts one of its own for each.
"""

import json
import math
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from io import RawIOBase
from pathlib import Path
from typing import Any

from perfwatch.measure.process.client import MAX_OUTPUT_BYTES, Run, describe_ending, output_tail
from perfwatch.measure.process.observer import observe_until
from perfwatch.measure.process.runner import Lane, Task
from perfwatch.measure.process.usage import Usage
from perfwatch.model.result import SideName

Request = Mapping[str, Any]
# A line of a worker's report. One with a `key` is about a benchmark.
Event = dict[str, Any]

_PROGRAMS = Path(__file__).with_name("worker")
# With helper threads or a young generation that adapts, what ran earlier changes a case's time.
_FLAGS = (
    "--single-threaded",
    "--min-semi-space-size=16",
    "--max-semi-space-size=16",
    "--expose-gc",
)
_GO_ON, _STOP = b".", b"x"
# The launcher's limit is on all that a process prints, and the next case should have most of it.
_MOST_PRINTED = MAX_OUTPUT_BYTES // 10
_TEARDOWN_S = 10


@dataclass(frozen=True)
class WorkerProgram:
    # In `worker/`.
    file: str
    arguments: Sequence[str] = ()
    stays: bool = False


class NodeWorker:
    def __init__(
        self, program: WorkerProgram, task: Task, lane: Lane, side: SideName, cache: Path
    ) -> None:
        self._program, self._task, self._lane, self._side = program, task, lane, side
        self._cache, self._folder = cache, Path(tempfile.mkdtemp(dir=lane.folder))
        self._launcher = lane.keeper(self)
        # Where it waits for its turn.
        self.fifo = self._folder / "turn"
        self._turn, self._wake, self._done = (
            _new_fifo(self._folder / name) for name in ("turn", "wake", "done")
        )
        self._pid = 0
        self.is_busy = False

    @property
    def signals(self) -> list[int | RawIOBase]:
        """One of these can be read once there is an answer."""
        return [self._done, self._launcher.reports]

    @property
    def must_open(self) -> bool:
        """An empty request opens it, and gives the suite's files."""
        return self._program.stays and not self._pid

    def forget_turns(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._turn, 4096)

    def end_turns(self) -> None:
        os.write(self._turn, _STOP)

    def ask(self, request: Request, seed: int, core: int | None) -> None:
        flags = [*_FLAGS, f"--random-seed={seed or 1}"]
        # Node 20 charges a loop that was compiled while it ran to the function's caller.
        flags += ["--no-use-osr"] * (request.get("action") == "profile")
        # Coverage does not see into code that comes from the cache.
        env = {"NODE_COMPILE_CACHE": str(self._cache)}
        env = {"NODE_DISABLE_COMPILE_CACHE": "1"} if request.get("action") == "record" else env
        whole = {**request, "flags": flags, "env": env, "cache": str(self._cache)}
        (self._folder / "request").write_text(json.dumps(whole))
        (self._folder / "report").unlink(missing_ok=True)
        self.is_busy = True
        if not self._pid:
            self._start(() if self._program.stays else flags, env, seed, core)
        elif hasattr(os, "sched_setaffinity"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(self._pid, os.sched_getaffinity(0) if core is None else {core})
        if self._program.stays:
            os.write(self._wake, _GO_ON)

    def answer(self, timeout_s: float) -> Run:
        """It has had `timeout_s`. The run's `report` is the list of its events."""
        run = Run(Usage(0, 0), self._folder / "stdout")
        try:
            os.read(self._done, 1)
        except BlockingIOError:
            run = self._end(timeout_s)
        self.is_busy = False
        logs = self._folder.glob("std*")
        if sum(log.stat().st_size for log in logs) > _MOST_PRINTED:
            self.stop()
        return replace(run, report=self._events(), output=output_tail(self._folder))

    def stop(self) -> None:
        """One that rests gets the time for the suite's teardown."""
        if self._pid and not self.is_busy:
            os.write(self._wake, _STOP)
            observe_until([self._launcher.reports], (), _TEARDOWN_S)
            self._end(_TEARDOWN_S)

    def close(self) -> None:
        for descriptor in (self._turn, self._wake, self._done):
            os.close(descriptor)

    def _start(
        self, flags: Sequence[str], env: Mapping[str, str], seed: int, core: int | None
    ) -> None:
        usual = self._lane.command(self._task, self._side, [seed])
        program = (str(_PROGRAMS / self._program.file), *self._program.arguments)
        own = {"PERFWATCH_WORKER": str(self._folder), "NO_COLOR": "1", **env}
        if self._program.stays:
            # The lane's is emptied for each of its runs.
            own["TMPDIR"] = tempfile.mkdtemp(dir=self._folder)
        argv = (*usual.argv, *flags, *program)
        command = replace(usual, argv=argv, env={**usual.env, **own}, logs=self._folder)
        with suppress(BlockingIOError):
            os.read(self._wake, 4096)
        (self._pid,) = self._launcher.start([command], math.inf, core=core)

    def _end(self, timeout_s: float) -> Run:
        pid, self._pid = self._pid, 0
        if observe_until([self._launcher.reports], (), 0):
            return self._launcher.wait()[0]
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        problem = describe_ending("timeout", 0, timeout_s)
        return replace(self._launcher.wait()[0], problem=problem, stopped=True, timed_out=True)

    def _events(self) -> list[Event]:
        events = []
        # A process that was killed may have left half a line.
        with suppress(FileNotFoundError, ValueError), (self._folder / "report").open("rb") as lines:
            for line in lines:
                events.append(json.loads(line))
        return events


def _new_fifo(path: Path) -> int:
    """Open at both ends, so that no process waits for another to open it."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
