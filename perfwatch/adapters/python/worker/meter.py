"""Reading the kernel's counters around calls."""

from __future__ import annotations

import gc
import os
import resource
import select
import sys
from itertools import repeat
from time import clock_gettime, process_time, thread_time

from .clock import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .timed import Timed

# The process's clock and the thread's are read one after the other, so they never quite agree.
_CLOCKS_DIFFER_S = 1e-4
_LOOK_S = 0.005
_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)


class Meter:
    """Totals over samples. With `fresh`, teardown and setup run before each call, untimed."""

    def __init__(self, function: Timed, *, fresh: bool = False, beacon: str = "") -> None:
        """While it times, it keeps this process's id in the file `beacon`, for an observer."""
        self._function, self._fresh = function, fresh
        self._beacon = _mapped(beacon) if beacon else None
        self.calls = 0
        self.wall_s = self._own_s = self._helpers_s = self._slept_s = 0.0
        self._switches, self._queued_s = -1, 0.0
        self._samples_s: list[float] = []

    def sample(self, number: int) -> Meter:
        function, before_s = self._function, self._spent_s
        # Without an observer helpers are not expected, so one look at them does for a sample.
        self._helpers_s -= 0 if self._beacon else _helpers_cpu()
        for _ in range(number if self._fresh else 1):
            if self._fresh:
                function.renew()
            function.lend(self, 1 if self._fresh else number)
        self._helpers_s += 0 if self._beacon else _helpers_cpu()
        self.calls += number
        self._samples_s.append(self._spent_s - before_s)
        return self

    def once(self, call: Callable[..., object]) -> Meter:
        """Of another callable that takes the function's arguments."""
        self.time_calls(call, 1)
        self.calls += 1
        return self

    @property
    def call_s(self) -> float:
        return (self.wall_s if queued_s() is None else self._spent_s) / self.calls

    @property
    def _spent_s(self) -> float:
        return self._own_s + self._slept_s

    def report(self) -> dict[str, Any]:
        slept_s = None if queued_s() is None else self._slept_s
        helpers_s = self._helpers_s if self._helpers_s > _CLOCKS_DIFFER_S else 0.0
        clocks = (self.wall_s, self._own_s + helpers_s, self._own_s, slept_s)
        samples = sorted(self._samples_s) or [self._spent_s]
        # What a call costs on average beyond what it costs in a typical sample.
        spikes_s = (self._spent_s - len(samples) * samples[len(samples) // 2]) / self.calls
        return {"clocks": clocks, "calls": self.calls, "call_s": self.call_s, "spikes_s": spikes_s}

    def start(self) -> Callable[[], None]:
        """For work that is no call. Gives the function that stops the clock."""
        before, start = self._start(), perf_counter()
        return lambda: self._stop(perf_counter() - start, *before)

    def time_calls(self, call: Callable[..., object], number: int) -> None:
        arguments, loop = self._function.arguments, repeat(None, number)
        before = self._start()
        start = perf_counter()
        for _ in loop:
            call(*arguments)
        self._stop(perf_counter() - start, *before)

    def time_awaits(self, number: int) -> None:
        self._function.finish(self._awaits(number))

    async def _awaits(self, number: int) -> None:
        call, arguments, loop = self._function.call, self._function.arguments, repeat(None, number)
        before = self._start()
        start = perf_counter()
        for _ in loop:
            await call(*arguments)
        self._stop(perf_counter() - start, *before)

    def _start(self) -> tuple[int, float]:
        # The collector stays on, so both sides must start with nothing owed to it.
        gc.collect()
        if self._beacon:
            self._beacon[:] = os.getpid().to_bytes(4, "big")
            self._helpers_s -= _helpers_cpu()
        usage = resource.getrusage(_THREAD)
        # Reading /proc cools the caches, and its figure changes only when the core changes hands.
        if self._switches != usage.ru_nvcsw + usage.ru_nivcsw:
            self._switches, self._queued_s = usage.ru_nvcsw + usage.ru_nivcsw, queued_s() or 0.0
        return usage.ru_nvcsw, thread_time()

    def _stop(self, wall: float, sleeps: int, cpu: float) -> None:
        # Reading the CPU clock costs more than a short call, and the wall clock leaves that out.
        own = min(wall, thread_time() - cpu)
        # Time that the hypervisor took looks like a sleep, but gives up no core.
        if resource.getrusage(_THREAD).ru_nvcsw > sleeps:
            self._slept_s += max(0.0, wall - own - ((queued_s() or 0.0) - self._queued_s))
        if self._beacon:
            self._helpers_s += _helpers_cpu()
            self._beacon[:] = bytes(4)
        self._own_s += own
        self.wall_s += wall


def set_aside() -> None:
    """Spare later collections all that is alive now, such as what a setup made."""
    gc.collect()
    gc.freeze()


def peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def written() -> int | None:
    """Grows by the bytes written elsewhere than to stdout and stderr, if the system tells."""
    fields = _fields("/proc/self/io")
    printed = sum(os.fstat(descriptor).st_size for descriptor in (1, 2))
    return int(fields[3]) - printed if fields else None


def _mapped(path: str) -> Any:
    import mmap

    with open(path, "r+b") as file:
        return mmap.mmap(file.fileno(), 4)


def queued_s() -> float | None:
    """Seconds that this thread has queued for a core. A kernel that keeps no count has no turns."""
    fields = _fields("/proc/thread-self/schedstat")
    return int(fields[1]) / 1e9 if fields and int(fields[2]) else None


def _helpers_cpu() -> float:
    """Of other threads, of children that have ended, and of those that live on, as a pool's do."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    living = _descendants_cpu(os.getpid()) if has_children() else 0
    return ended.ru_utime + ended.ru_stime + living + process_time() - thread_time()


def threads_are_busy() -> bool:
    """Not those that wait for work, as a pool's or a server's do."""
    # The first look may meet one on its way to rest.
    for _ in range(2):
        before = process_time() - thread_time()
        select.select([], [], [], _LOOK_S)
        if process_time() - thread_time() - before < _CLOCKS_DIFFER_S:
            return False
    return True


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return False
    return True


def _descendants_cpu(pid: int) -> float:
    total = 0.0
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            for child in map(int, _fields(f"/proc/{pid}/task/{thread}/children")):
                # The number of a process's CPU clock, as clock_getcpuclockid makes it.
                total += clock_gettime(~child << 3 | 2) + _descendants_cpu(child)
                # Its own ended children, such as a forkserver's. A name may hold spaces.
                ticks = b" ".join(_fields(f"/proc/{child}/stat")).rpartition(b")")[2].split()[13:15]
                total += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    except OSError:
        pass
    return total


def _fields(path: str) -> list[bytes]:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return []
    try:
        return os.read(descriptor, 16384).split()
    finally:
        os.close(descriptor)
