"""Counting a command's instructions: with the processor's own counter, or else under valgrind."""

import ctypes
import os
import platform
import re
import shutil
import struct
import sys
from collections.abc import Callable
from dataclasses import replace

from perfwatch.errors import MeasureError
from perfwatch.measure.process.client import Run, read_end
from perfwatch.measure.process.runner import Lane, Task
from perfwatch.model.result import SideName

Counter = Callable[[Lane, Task, SideName, int], tuple[Run, int]]

# From linux/perf_event.h: the event's type and number.
INSTRUCTIONS_EVENT = (0, 1)
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241}
_ATTRIBUTES = struct.Struct("IIQQQQQ16x")
_WITH_TIMES = 0b11
# Off, inherited by children, user code only, and switched on by `exec`.
_FLAGS = 1 << 0 | 1 << 1 | 1 << 5 | 1 << 6 | 1 << 12
_CLOSE_ON_EXEC = 8
_VALGRIND_OPTIONS = (
    "--tool=cachegrind",
    "--cache-sim=no",
    "--trace-children=yes",
    "--log-file=/dev/null",
    "--vgdb=no",
    "--cachegrind-out-file={output}.%p",
)


def choose_counter(lane: Lane) -> tuple[str, Counter]:
    """The counter's name, and the counter."""
    nothing = Task(("true",), timeout_s=60)
    # Waits until the launcher has started, whose own `exec` would switch the counter on.
    lane.alone(nothing, "baseline", [0])
    if count_in_hardware(lane, nothing, "baseline", 0)[1]:
        return "hardware counter", count_in_hardware
    if _valgrind():
        return "valgrind", count_in_valgrind
    raise MeasureError(
        "The metric instructions needs a hardware counter or valgrind, and this machine offers "
        "neither. Install valgrind, or remove the metric."
    )


def count_in_hardware(lane: Lane, task: Task, side: SideName, seed: int) -> tuple[Run, int]:
    """The counter sits on the launcher, which never calls `exec`, so only its child counts."""
    descriptor = _open_counter(lane.launcher.pid)
    count = enabled = running = 0
    try:
        run = lane.alone(task, side, [seed])
        if descriptor >= 0:
            count, enabled, running = struct.unpack("QQQ", os.read(descriptor, 24))
    finally:
        if descriptor >= 0:
            os.close(descriptor)
    # A counter that was shared with another program, or is on some cores only, missed a part.
    whole = count if running >= enabled else 0
    return _counted(run, whole, "Stop other profilers, and run on cores of one kind.")


def count_in_valgrind(lane: Lane, task: Task, side: SideName, seed: int) -> tuple[Run, int]:
    wrapper = (_valgrind() or "valgrind", *_VALGRIND_OPTIONS)
    run, output = lane.alone(replace(task, wrapper=wrapper), side, [seed]), lane.output(side)
    ends = (read_end(path, 200) for path in output.parent.glob(f"{output.name}.*"))
    total = sum(int(count) for end in ends for count in re.findall(r"^summary: (\d+)", end, re.M))
    return _counted(run, total, "Check that it runs under valgrind and leaves $TMPDIR alone.")


def _valgrind() -> str | None:
    return shutil.which("valgrind")


def _counted(run: Run, count: int, remedy: str) -> tuple[Run, int]:
    if count or run.problem:
        return run, count
    return replace(run, problem=f"gave no count of instructions. {remedy}"), 0


def _open_counter(pid: int) -> int:
    """Negative if there is none."""
    number = _PERF_EVENT_OPEN.get(platform.machine())
    if sys.platform != "linux" or number is None:
        return -1
    kind, event = INSTRUCTIONS_EVENT
    attributes = _ATTRIBUTES.pack(kind, _ATTRIBUTES.size, event, 0, 0, _WITH_TIMES, _FLAGS)
    arguments = map(ctypes.c_long, (pid, -1, -1, _CLOSE_ON_EXEC))
    return int(ctypes.CDLL(None).syscall(ctypes.c_long(number), attributes, *arguments))
