"""Timing a function in samples, alone or in turns with the other side's worker."""

from __future__ import annotations

import gc
import os
import resource
from itertools import repeat
from time import perf_counter, process_time, sleep, thread_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .function import Function

_CALIBRATION_S = 0.005
# A call this long is not repeated to calibrate or to warm up.
_LONG_CALL_S = 1.0
_CHEAP_SETUP_S = 0.001
# What cold caches may add to the first call after a slow setup.
_COLD_CALL_S = 0.0005


class Turns:
    """A token that two workers pass through FIFOs. If one dies, the other goes on alone."""

    def __init__(self, fifos: Sequence[str], leads: bool) -> None:
        self.leads = leads
        modes = (os.O_RDONLY, os.O_WRONLY) if leads else (os.O_WRONLY, os.O_RDONLY)
        ends = [os.open(path, modes[at]) for at, path in enumerate(fifos)]
        self._ends = ends if leads else ends[::-1]
        # A forked child that outlived this process would keep the other side waiting.
        os.register_at_fork(after_in_child=self._leave)

    def wait(self) -> None:
        if self._ends and not os.read(self._ends[0], 1):
            self._leave()

    def hand_over(self) -> None:
        try:
            if self._ends:
                os.write(self._ends[1], b".")
        except BrokenPipeError:
            self._leave()

    def _leave(self) -> None:
        while self._ends:
            os.close(self._ends.pop())


class Meter:
    """Totals over samples. With `fresh`, teardown and setup run before each call, untimed."""

    def __init__(self, function: Function, fresh: bool, *, checked: bool = False) -> None:
        self._function, self._fresh = function, fresh
        self._call = function.checked_call if checked else function.call
        self.calls = self.waits = 0
        self.wall_s = self.cpu_s = self._own_s = self._others_s = 0.0

    def sample(self, number: int) -> Meter:
        own, others = thread_time(), _others_cpu()
        if self._fresh:
            for _ in range(number):
                self._function.renew()
                self._time(1)
        else:
            self._time(number)
        self._others_s += _others_cpu() - others
        self._own_s += thread_time() - own
        self.calls += number
        return self

    @property
    def call_s(self) -> float:
        return (self.wall_s if self.waits else self.cpu_s) / self.calls

    def report(self) -> dict[str, object]:
        # The clocks are read microseconds apart, which after one short call would seem a thread.
        own_s = max(self._own_s, _CALIBRATION_S)
        return {
            "value": self.wall_s / self.calls,
            "cpu_s": self.cpu_s / self.calls,
            "waited": self.waits > 0,
            "elsewhere": 1.0 if _has_children() else self._others_s / own_s,
        }

    def _time(self, number: int) -> None:
        call, arguments, loop = self._call, self._function.arguments, repeat(None, number)
        # As in timeit and asv: a collection that falls on one side only would read as a change.
        collecting = gc.isenabled()
        gc.disable()
        # Counted here, so that a setup which reads a file does not cost the calls their CPU clock.
        waits, cpu, start = _waits(), thread_time(), perf_counter()
        for _ in loop:
            call(*arguments)
        wall, cpu = perf_counter() - start, thread_time() - cpu
        self.waits += _waits() - waits
        if collecting:
            gc.enable()
        self.wall_s += wall
        # Reading the CPU clock costs more than a short call, and the wall clock leaves that out.
        self.cpu_s += min(wall, cpu)


def calibrate(function: Function) -> dict[str, object]:
    """What a call costs on this side, and whether each needs a setup of its own."""
    meter = Meter(function, False, checked=True).sample(1)
    fresh, renew_s, warm_up = bool(function.setups), 0.0, meter.wall_s < _LONG_CALL_S
    if warm_up and fresh:
        start = perf_counter()
        function.renew()
        renew_s = perf_counter() - start
        meter = Meter(function, False).sample(1)
        slow_setup = renew_s > max(_CHEAP_SETUP_S, 2 * meter.call_s)
        if slow_setup and function.setting("number") != 1:
            fresh = not _repeats_alike(function, meter.call_s)
    if warm_up and not (fresh and renew_s > _CALIBRATION_S):
        meter, elapsed = _steady(function, fresh)
        renew_s = max(0.0, elapsed - meter.wall_s) / meter.calls if fresh else renew_s
    return {
        **meter.report(),
        "value": meter.call_s,
        "renew_s": renew_s,
        "fresh": fresh,
        "has_setup": bool(function.setups),
        "warm_up": warm_up,
        "sees_waits": _sees_waits(),
    }


def measure(function: Function, pace: dict[str, Any], turns: Turns) -> dict[str, object]:
    number, fresh = pace["number"], pace["fresh"] and pace["warm_up"]
    if pace["warm_up"]:
        until = perf_counter() + max(0, function.setting("warmup_time", 0))
        Meter(function, False).sample(1 if fresh else number)
        while perf_counter() < until:
            Meter(function, fresh).sample(number)
    # Only now, and only this thread: libraries size their pools by the cores that they may use.
    if pace["core"] is not None:
        os.sched_setaffinity(0, {pace["core"]})
    meter = Meter(function, fresh)
    if pace["overlap"] or not turns.leads:
        turns.hand_over()
    for at in range(pace["samples"]):
        if at == 0 or not pace["overlap"]:
            turns.wait()
        meter.sample(number)
        if not pace["overlap"]:
            turns.hand_over()
    # Neither side may tear down or exit while the other is being timed.
    if pace["overlap"]:
        turns.hand_over()
    if pace["overlap"] or turns.leads:
        turns.wait()
    return meter.report()


def _steady(function: Function, fresh: bool) -> tuple[Meter, float]:
    """A sample long enough to go by, and the time that it took in all."""
    number = 1
    while True:
        start = perf_counter()
        meter = Meter(function, fresh).sample(number)
        elapsed = perf_counter() - start
        if elapsed >= _CALIBRATION_S:
            return meter, elapsed
        number *= 4


def _repeats_alike(function: Function, first_s: float) -> bool:
    """False for a call that uses up what setup made, as sorting in place does."""
    try:
        later_s = _steady(function, False)[0].call_s
    except Exception:
        return False
    return later_s / 2 < first_s < 2 * later_s + _COLD_CALL_S


def _waits() -> int:
    return resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)).ru_nvcsw


def _sees_waits() -> bool:
    """Some sandboxes count none."""
    before = _waits()
    for _ in range(20):
        sleep(0.0005)
        if _waits() > before:
            return True
    return False


def _others_cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime + process_time() - thread_time()


def _has_children() -> bool:
    """A pool's processes show in no CPU clock until they end."""
    if not hasattr(os, "waitid"):
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
