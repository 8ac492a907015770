"""Timing a function in samples, in turns with the other side's worker."""

from __future__ import annotations

import os
import sys

from .clock import perf_counter
from .meter import Meter, queued_s, set_aside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .timed import Timed
    from .turns import Turns

_CALIBRATION_S = 0.005
# A call this long is not repeated to calibrate or to warm up.
LONG_CALL_S = 1.0
_CHEAP_SETUP_S = 0.001
# What cold caches may add to the first call after a slow setup.
_COLD_CALL_S = 0.0005
# Lines of Python that are counted in a call, and how far two calls' counts may differ.
_MOST_LINES, _SAME_LINES = 20_000, 0.1
# What calibration reports of something that is called once in a process.
ONE_CALL = {"renew_s": 0.0, "fresh": False, "warm_up": False, "has_setup": False, "awaited": False}


def calibrate(function: Timed, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
    """What a call costs on this side, and whether each needs a setup of its own."""
    beacon = request["beacon"]
    turns.meet()
    with turns:
        meter = Meter(function, beacon=beacon).once(function.checked_call)
    if request.get("once"):
        return {**meter.report(), **ONE_CALL, "awaited": function.awaited}
    set_aside()
    fresh, renew_s, warm_up = bool(function.setups), 0.0, meter.wall_s < LONG_CALL_S
    if warm_up and fresh:
        renew_s = _seconds(function.renew)
    turns.meet()
    with turns:
        # Both sides are timed in one way, so the slower setup decides whether to save on it.
        dearest_s = max(renew_s, request.get("other_renew_s", 0))
        if warm_up and fresh and dearest_s > _CHEAP_SETUP_S and function.setting("number") != 1:
            fresh = not _repeats_alike(function, dearest_s)
        if warm_up and not (fresh and renew_s > _CALIBRATION_S):
            meter = _steady(function, fresh, beacon)
        if warm_up and fresh and renew_s <= _CALIBRATION_S:
            renew_s = min(renew_s, _seconds(function.renew))
    found = {"renew_s": renew_s, "fresh": fresh, "has_setup": bool(function.setups)}
    return {**meter.report(), **found, "warm_up": warm_up, "awaited": function.awaited}


def measure(function: Timed, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
    pace, function.awaited = request["pace"], request["awaited"]
    number, samples, fresh = pace["number"], pace["samples"], pace["fresh"] and pace["warm_up"]
    if request.get("allocations"):
        return _count_allocations(function, pace["warm_up"], fresh)
    if pace["warm_up"]:
        # In a turn too, or the side that leads would start its first sample with warmer caches.
        with turns:
            _warm_up(function, number, fresh)
    if "PERFWATCH_PROFILE" in os.environ:
        from .profiling import profile_calls

        return profile_calls(Meter(function, fresh=fresh), number, repeats=pace["warm_up"])
    # Only now, and only this thread: libraries size their pools by the cores that they may use.
    if request["core"] is not None:
        os.sched_setaffinity(0, {request["core"]})
    meter = Meter(function, fresh=fresh, beacon=request["beacon"])
    turns.meet()
    if request["samples_in_a_turn"] is None:
        for _ in range(samples):
            meter.sample(number)
        # Neither side may tear down or exit while the other is being timed.
        turns.meet()
        return meter.report()
    for _ in range(samples // request["samples_in_a_turn"]):
        with turns:
            for _ in range(request["samples_in_a_turn"]):
                meter.sample(number)
    return meter.report()


def _warm_up(function: Timed, number: int, fresh: bool) -> None:
    until = perf_counter() + max(0, function.setting("warmup_time", 0))
    Meter(function).sample(1 if fresh else number)
    while perf_counter() < until:
        Meter(function, fresh=fresh).sample(number)
    set_aside()


def _count_allocations(function: Timed, warm_up: bool, fresh: bool) -> dict[str, Any]:
    from .allocations import AllocationMeter

    # Counted as well, since the interpreter allocates when it first traces a function.
    if warm_up:
        AllocationMeter(function).sample(1)
    return AllocationMeter(function, fresh=fresh).sample(1).report()


def _steady(function: Timed, fresh: bool, beacon: str = "") -> Meter:
    """A sample long enough to go by."""
    number = 1
    while True:
        meter, start = Meter(function, fresh=fresh, beacon=beacon), perf_counter()
        meter.sample(number)
        if perf_counter() - start >= _CALIBRATION_S:
            return meter
        number *= 4


def _repeats_alike(function: Timed, setup_s: float) -> bool:
    """False for a call that uses up what setup made, as sorting in place or caching does.

    Time shows that only in a long call. In a short one, the lines that it runs show it.
    """
    first_lines, first_s = _traced_call(function)
    if setup_s < 2 * first_s:
        return False
    try:
        later_lines, later_s = min(_traced_call(function) for _ in range(2))
        _steady(function, False)
    except Exception:
        return False
    same_lines = abs(first_lines - later_lines) <= _SAME_LINES * later_lines
    return same_lines and later_s / 2 < first_s < 2 * later_s + _COLD_CALL_S


def _traced_call(function: Timed) -> tuple[int, float]:
    lines, before = 0, sys.gettrace()

    def count(*_: object) -> Any:
        nonlocal lines
        lines += 1
        if lines == _MOST_LINES:
            sys.settrace(before)
        return count

    def call(*arguments: object) -> None:
        sys.settrace(count)
        try:
            function.finish(function.call(*arguments))
        finally:
            sys.settrace(before)

    seconds = Meter(function).once(call).call_s
    return lines, seconds


def _seconds(work: Callable[[], None]) -> float:
    """Less the time in the queue for a core, and with the collector as the suite has it."""
    start, queued = perf_counter(), queued_s() or 0
    work()
    return perf_counter() - start - ((queued_s() or 0) - queued)
