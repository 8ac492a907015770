"""What a running process and all that it started have used so far. Only Linux tells."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from perfwatch.errors import MeasureError
from perfwatch.measure.process.observer import listed, processes_under, read_proc, stat_fields

# Counted from the state, which follows the name in /proc/PID/stat.
_REAPED_TICKS = slice(13, 15)
_SOCKET_TABLES = ("/proc/net/tcp", "/proc/net/tcp6")
_LISTENING = "0A"


class Spent(NamedTuple):
    """One thread's seconds on a core, and in the queue for one."""

    cpu_s: float
    queued_s: float


class Tree:
    """The descendants of a launcher, which adopts orphans, so that none can leave."""

    def __init__(self, launcher: int) -> None:
        self._launcher = launcher

    def processes(self) -> list[int]:
        return processes_under(self._launcher)[1:]

    def threads(self) -> list[int]:
        return [int(tid) for pid in self.processes() for tid in listed(f"/proc/{pid}/task")]

    def is_busy(self) -> bool:
        for pid in self.processes():
            for tid in listed(f"/proc/{pid}/task"):
                with suppress(OSError):
                    if stat_fields(f"{pid}/task/{tid}")[:1] == [b"R"]:
                        return True
        return False

    def cpu_s(self) -> float:
        """With that of threads and children that have ended."""
        total = 0.0
        for pid in self.processes():
            with suppress(OSError):
                total += sum(map(int, stat_fields(pid)[_REAPED_TICKS])) / os.sysconf("SC_CLK_TCK")
                # The clock that clock_getcpuclockid(3) gives. /proc rounds to a hundredth.
                total += time.clock_gettime(~pid << 3 | 2)
        return total

    def peak_memory(self) -> int:
        """The sum of each process's own peak."""
        if b"VmHWM:" not in read_proc("/proc/self/status"):
            raise MeasureError(
                "This system does not tell a server's peak memory. Take `memory` out of `metrics`."
            )
        total = 0
        for pid in self.processes():
            with suppress(OSError, IndexError):
                total += int(read_proc(f"/proc/{pid}/status").partition(b"VmHWM:")[2].split()[0])
        return total * 1024

    def listens_on(self, port: int) -> bool:
        held = set()
        for folder in (f"/proc/{pid}/fd" for pid in self.processes()):
            for descriptor in listed(folder):
                with suppress(OSError):
                    held.add(os.readlink(f"{folder}/{descriptor}"))
        return not held.isdisjoint(_listeners(port))


def spent_by(threads: Iterable[int]) -> dict[int, Spent]:
    """Of those that still exist."""
    spent = {}
    for tid in threads:
        with suppress(OSError):
            running, queued, _ = read_proc(f"/proc/{tid}/schedstat").split()
            spent[tid] = Spent(int(running) / 1e9, int(queued) / 1e9)
    return spent


def spent_since(before: Mapping[int, Spent]) -> dict[int, Spent]:
    return {
        tid: Spent(now.cpu_s - before[tid].cpu_s, now.queued_s - before[tid].queued_s)
        for tid, now in spent_by(before).items()
    }


def _listeners(port: int) -> Iterator[str]:
    """As the links in /proc/PID/fd name them.

    Linux lists them before tens of thousands of closed connections, and gVisor in any order. So
    the two tables are read side by side, and only as far as the caller goes.
    """
    for rows in zip_longest(*map(_rows, _SOCKET_TABLES)):
        for fields in filter(None, rows):
            if fields[3] == _LISTENING and int(fields[1].partition(":")[2], 16) == port:
                yield f"socket:[{fields[9]}]"


def _rows(table: str) -> Iterator[list[str]]:
    with suppress(FileNotFoundError), open(table) as rows:
        yield from map(str.split, rows)
