"""Timing a function in samples, in turns with the other side's worker."""

from __future__ import annotations

import os
from time import perf_counter

from .meter import Meter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .function import Function
    from .turns import Turns

_CALIBRATION_S = 0.005
# A call this long is not repeated to calibrate or to warm up.
_LONG_CALL_S = 1.0
_CHEAP_SETUP_S = 0.001
# More than a core's own caches hold.
_EVICTING_BYTES = 8 * 1024 * 1024


def calibrate(function: Function, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
    """What a call costs on this side, and whether each needs a setup of its own."""
    beacon = request["beacon"]
    turns.meet()
    with turns:
        meter = Meter(function, beacon=beacon).first_call()
    fresh, renew_s, warm_up = bool(function.setups), 0.0, meter.wall_s < _LONG_CALL_S
    if warm_up and fresh:
        start = perf_counter()
        function.renew()
        renew_s = perf_counter() - start
    turns.meet()
    with turns:
        if warm_up and fresh:
            meter = Meter(function, beacon=beacon).sample(1)
            slow_setup = renew_s > max(_CHEAP_SETUP_S, 2 * meter.call_s)
            if slow_setup and function.setting("number") != 1:
                fresh = not _repeats_alike(function, meter.call_s)
        if warm_up and not (fresh and renew_s > _CALIBRATION_S):
            meter, elapsed = _steady(function, fresh, beacon)
            renew_s = max(0.0, elapsed - meter.wall_s) / meter.calls if fresh else renew_s
    found = {"renew_s": renew_s, "fresh": fresh, "has_setup": bool(function.setups)}
    return {**meter.report(), **found, "warm_up": warm_up, "awaited": function.awaited}


def measure(function: Function, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
    pace, function.awaited = request["pace"], request["awaited"]
    number, samples, fresh = pace["number"], pace["samples"], pace["fresh"] and pace["warm_up"]
    if pace["warm_up"]:
        until = perf_counter() + max(0, function.setting("warmup_time", 0))
        Meter(function).sample(1 if fresh else number)
        while perf_counter() < until:
            Meter(function, fresh=fresh).sample(number)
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


def _steady(function: Function, fresh: bool, beacon: str = "") -> tuple[Meter, float]:
    """A sample long enough to go by, and the time that it took in all."""
    number = 1
    while True:
        meter = Meter(function, fresh=fresh, beacon=beacon)
        start = perf_counter()
        meter.sample(number)
        elapsed = perf_counter() - start
        if elapsed >= _CALIBRATION_S:
            return meter, elapsed
        number *= 4


def _repeats_alike(function: Function, first_s: float) -> bool:
    """False for a call that uses up what setup made, as sorting in place or caching does."""
    try:
        later_s = _steady(function, False)[0].call_s
        # The first call found the processor's caches full of what setup had touched.
        bytearray(b"\1") * _EVICTING_BYTES
        cold_s = Meter(function).sample(1).call_s
    except Exception:
        return False
    return later_s / 2 < first_s < 2 * max(later_s, cold_s)
