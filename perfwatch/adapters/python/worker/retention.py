"""The memory that each further call of a case leaves behind."""

from __future__ import annotations

import gc
import sys
import tracemalloc
import warnings
from array import array
from collections import deque
from functools import lru_cache
from time import process_time

from .meter import set_aside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .probes import RunOnce

_WINDOWS, _CALLS_IN_A_WINDOW, _SLOW_CALL_S = 3, 2, 0.05
# The long run ends at the first of these.
_MOST_CALLS, _MOST_BYTES, _MOST_S = 25_000, 1 << 29, 5.0


def carry_out(request: dict[str, Any], run: RunOnce) -> Any:
    """With `beyond`, which is what a call may keep, the calls go on while they keep more."""

    def call() -> None:
        run(lambda body: body())

    # pytest would keep every warning.
    with warnings.catch_warnings():
        warnings._showwarnmsg_impl = lambda message: None  # type: ignore[attr-defined]
        start = process_time()
        call()
        calls = 1 if process_time() - start > _SLOW_CALL_S else _CALLS_IN_A_WINDOW
        set_aside()
        tracemalloc.start()
        try:
            kept = _kept_by_a_call(call, calls)
            return _go_on(call, kept, request["beyond"]) if request.get("beyond") else kept
        finally:
            tracemalloc.stop()


def _kept_by_a_call(call: Callable[[], None], calls: int) -> tuple[float, float]:
    """Bytes and objects. The least of a few windows, since a table that grows does so in jumps."""
    # Not a list, whose numbers would themselves be kept.
    readings = array("q", [0] * (2 * _WINDOWS + 2))
    for window in range(_WINDOWS + 1):
        for _ in range(calls):
            call()
        gc.collect()
        readings[2 * window] = _traced()
        readings[2 * window + 1] = sys.getallocatedblocks()
    growths = [later - earlier for earlier, later in zip(readings, readings[2:])]  # noqa: B905
    bytes_kept, objects = (max(0, min(growths[at::2])) / calls for at in (0, 1))
    return bytes_kept, objects


def _go_on(call: Callable[[], None], kept: tuple[float, float], beyond: Any) -> dict[str, Any]:
    """Whether it `levels` off, as a cache does once it is full; if not, how far it was followed."""
    caches = _bounded_caches()
    # Counting objects is free, where tracing bytes slows a call many times over.
    by_objects = kept[1] > beyond[1]
    gauge, allowed = (sys.getallocatedblocks, beyond[1]) if by_objects else (_traced, beyond[0])
    if by_objects:
        tracemalloc.stop()

    def held() -> int:
        for clear in caches:
            clear()
        gc.collect()
        return gauge()

    calls, window, end = 0, 8, process_time() + _MOST_S
    while calls < _MOST_CALLS and calls * kept[0] < _MOST_BYTES and process_time() < end:
        before, made = held(), 0
        while made < window and (calls + made) * kept[0] < _MOST_BYTES and process_time() < end:
            call()
            made += 1
        if made == window and held() - before <= allowed * made:
            return {"levels": True}
        calls, window = calls + made, max(window, calls // 2)
    return {"levels": False, "calls": calls, "is_huge": calls * kept[0] >= _MOST_BYTES}


def _bounded_caches() -> list[Callable[[], None]]:
    """What empties each of those that say how much they will hold, which may take long to reach."""
    gc.unfreeze()
    every: list[Any] = gc.get_objects()
    gc.freeze()
    cached = type(lru_cache(len))
    found = [o.cache_clear for o in every if type(o) is cached and o.cache_info().maxsize]
    return found + [o.clear for o in every if type(o) is deque and o.maxlen]


def _traced() -> int:
    return tracemalloc.get_traced_memory()[0]
