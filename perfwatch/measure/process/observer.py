"""Watching a run's threads and children through /proc, to tell waiting from working elsewhere.

A thread that queues for a core counts as working. That is what makes a parallel program look
parallel on a busy machine too, where its wall time and CPU time would call it serial.
"""

import math
import os
import select
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from io import RawIOBase
from typing import NamedTuple

from perfwatch.measure.process.machine import core_count
from perfwatch.measure.process.timeslice import set_turn
from perfwatch.measure.process.usage import Activity, Moment

_SHORTEST_PERIOD_S = 0.001
# Watching takes at most this part of a core.
_DUTY = 0.1
# A thread that asks for the shortest turns is let onto a busy core as soon as it wakes.
_PROMPT_TURN_S = 0.0001


class Thread(NamedTuple):
    # The kernel's letter: R to run or queue, S or D to sleep, others before and after its life.
    state: bytes
    # How often it has gone to sleep.
    sleeps: int
    cpu_s: float
    queued_s: float = 0.0

    @property
    def runnable(self) -> bool:
        return self.state == b"R"


Threads = Mapping[int, Thread]


class Timeline:
    """Replays the threads as if each had a core to itself. No I/O.

    A thread that was runnable from one sample to the next worked beside the others. Those that
    slept or woke in between may have handed work to each other, so their times are added up.
    """

    def __init__(self) -> None:
        self.cpu_s = self.span_s = 0.0
        self._last: Threads = {}
        self._reached: dict[int, float] = {}
        # How long each thread has run or queued.
        self.busy_s: dict[int, float] = defaultdict(float)

    def add(self, threads: Threads) -> None:
        last, self._last = self._last, threads
        if not last:
            self._reached = dict.fromkeys(threads, self.span_s)
            return
        chained, chain_s = [], 0.0
        for tid, thread in threads.items():
            before = last.get(tid, Thread(b"", -1, 0.0))
            worked = max(0.0, thread.cpu_s - before.cpu_s)
            self.cpu_s += worked
            self.busy_s[tid] += worked + thread.queued_s - before.queued_s
            if before.runnable and thread.runnable and before.sleeps == thread.sleeps:
                self._reached[tid] += worked
            else:
                chain_s += worked
                chained.append(tid)
        wakers = (self._reached[tid] for tid, thread in last.items() if thread.runnable)
        self._reached |= dict.fromkeys(chained, max(wakers, default=self.span_s) + chain_s)
        self.span_s = max([self.span_s, *(self._reached[tid] for tid in threads)])


class Observer:
    def __init__(self, timed_process: Callable[[], int]) -> None:
        """`timed_process` gives its id, or 0 while what it does is not being timed."""
        self._timed_process = timed_process
        self._timeline = Timeline()
        self._moments = [Moment(0, 0, 0)]
        self._watched_s = self._asleep_s = self._idle_s = 0.0

    def sample(self, elapsed_s: float) -> None:
        pid = self._timed_process()
        threads = threads_under(pid) if pid else {}
        self._timeline.add(threads)
        self._moments.append(Moment(time.time(), self._timeline.cpu_s, self._timeline.span_s))
        self._watched_s += elapsed_s * bool(threads)
        if pid not in threads or threads[pid].state not in (b"S", b"D"):
            return
        idle = not any(thread.runnable for thread in threads.values())
        # Work may have passed from a thread not yet read to one already read.
        if idle and threads_under(pid) != threads:
            return
        self._asleep_s += elapsed_s
        self._idle_s += elapsed_s * idle

    @property
    def activity(self) -> Activity:
        # One sample can stand for a long time on a busy machine, but the kernel's counts are exact.
        most_idle_s = self._watched_s - max(self._timeline.busy_s.values(), default=0)
        idle_s = max(0.0, min(self._idle_s, most_idle_s))
        idle_share = idle_s / self._asleep_s if self._asleep_s else None
        return Activity(idle_share, overlap_share(self._moments), self._moments)


def overlap_share(moments: Sequence[Moment], start_s: float = 0, end_s: float = math.inf) -> float:
    """Of the CPU time between two instants, what spare cores would have done beside other work."""
    within = [each for each in moments if start_s <= each.epoch_s <= end_s]
    if not within or not (cpu_s := within[-1].cpu_s - within[0].cpu_s):
        return 0.0
    return 1 - max((within[-1].span_s - within[0].span_s) / cpu_s, 1 / core_count())


def observe_until(
    files: Sequence[int | RawIOBase],
    observers: Sequence[Observer],
    timeout_s: float = math.inf,
) -> bool:
    """Sample until one of the files can be read. False if the time ran out first."""
    poll = select.poll()
    for file in files:
        poll.register(file, select.POLLIN)
    if not observers:
        return bool(poll.poll(None if timeout_s == math.inf else max(0.0, timeout_s) * 1000))
    set_turn(0, _PROMPT_TURN_S)
    try:
        started = before = time.perf_counter()
        period_s = _SHORTEST_PERIOD_S
        while not poll.poll(period_s * 1000):
            now, spent = time.perf_counter(), time.thread_time()
            if now - started > timeout_s:
                return False
            for observer in observers:
                observer.sample(now - before)
            before, period_s = now, max(_SHORTEST_PERIOD_S, (time.thread_time() - spent) / _DUTY)
        return True
    finally:
        set_turn(0, 0)


def threads_under(pid: int) -> Threads:
    threads = {}
    for process in processes_under(pid):
        for tid in listed(f"/proc/{process}/task"):
            # Any thread may end while it is being read.
            with suppress(OSError, ValueError, IndexError):
                folder = f"/proc/{process}/task/{tid}"
                status = read_proc(f"{folder}/status")
                threads[int(tid)] = Thread(
                    status.partition(b"\nState:\t")[2][:1],
                    int(status.partition(b"\nvoluntary_ctxt_switches:")[2].split()[0]),
                    *(int(ns) / 1e9 for ns in read_proc(f"{folder}/schedstat").split()[:2]),
                )
    return threads


def processes_under(pid: int) -> list[int]:
    """The process itself, then its descendants."""
    found, children = [pid], child_finder()
    for process in found:
        found += children(process)
    return found


def child_finder() -> Callable[[int], list[int]]:
    """gVisor and some builds of Linux list no children, so there each process names its parent."""
    if _lists_children():
        return _listed_children
    children: dict[int, list[int]] = defaultdict(list)
    for pid in filter(str.isdigit, listed("/proc")):
        with suppress(OSError, IndexError):
            children[int(stat_fields(pid)[1])].append(int(pid))
    return children.__getitem__


@cache
def _lists_children() -> bool:
    return os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _listed_children(pid: int) -> list[int]:
    found: list[int] = []
    for tid in listed(f"/proc/{pid}/task"):
        with suppress(OSError):
            found += map(int, read_proc(f"/proc/{pid}/task/{tid}/children").split())
    return found


def stat_fields(task: int | str) -> list[bytes]:
    """Those of /proc/TASK/stat that follow the name, starting with the state and the parent."""
    return read_proc(f"/proc/{task}/stat").rpartition(b")")[2].split()


def listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def read_proc(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 16384)
    finally:
        os.close(descriptor)
