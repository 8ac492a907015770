"""Counting the bytes that a call allocates.

tracemalloc tells only what is held now, and the most that was held. Their difference after each
line of Python is what that line freed, and a call has allocated all that it freed or still holds.
"""

from __future__ import annotations

import gc
import sys
import tracemalloc
from array import array

from .endings import Unmeasurable
from .meter import Meter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

# From 3.11 on, a call has a frame object only because it is traced.
_TRACING_MAKES_FRAMES = sys.version_info >= (3, 11)


class AllocationMeter(Meter):
    _allocated = 0

    def report(self) -> dict[str, Any]:
        return {**super().report(), "allocated": self._allocated / self.calls}

    def _start(self) -> tuple[int, float]:
        # Its collection empties the interpreter's free lists, so both sides start with none.
        before, self._collects = super()._start(), gc.isenabled()
        gc.disable()
        # Not an int, which would itself be allocated.
        self._freed, self._tracer = array("q", [0]), sys.gettrace()
        sys.settrace(_tracer(self._freed))
        tracemalloc.stop()
        tracemalloc.start()
        return before

    def _stop(self, wall: float, sleeps: int, cpu: float) -> None:
        sys.settrace(self._tracer)
        most = tracemalloc.get_traced_memory()[1]
        if not tracemalloc.is_tracing():
            raise Unmeasurable("stops tracemalloc, which counts allocations. Remove that metric.")
        tracemalloc.stop()
        self._allocated += max(0, self._freed[0] + most)
        super()._stop(wall, sleeps, cpu)
        if self._collects:
            gc.enable()


def _tracer(freed: array[int]) -> Callable[..., Any]:
    memory, reset_peak = tracemalloc.get_traced_memory, tracemalloc.reset_peak

    def on_line(frame: FrameType, event: str, argument: object) -> Any:
        held, most = memory()
        if most > held:
            freed[0] += most - held
        del held, most
        reset_peak()
        return on_line

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        on_line(frame, event, argument)
        if _TRACING_MAKES_FRAMES and frame.f_trace is None:
            freed[0] -= sys.getsizeof(frame)
            reset_peak()
        return on_line

    return on_call
