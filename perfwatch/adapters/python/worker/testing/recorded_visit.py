"""Running one test under a `Recorder`, in the ways that timing will."""

from __future__ import annotations

from functools import partial

from ..clock import perf_counter
from ..endings import SkipRequested, Unmeasurable
from ..line_log import FIRST, FIXTURES, LATER
from ..timing import LONG_CALL_S
from .visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..recording import Recorder
    from ..turns import Turns
    from .fixture import BenchmarkTarget
    from .item import RepeatedTest


class RecordedVisit(Visit):
    def __init__(
        self, test: RepeatedTest, request: dict[str, Any], turns: Turns, recorder: Recorder
    ) -> None:
        super().__init__(test, request, turns)
        self._recorder, self._is_long = recorder, False

    def _act(self) -> None:
        """A second call tells the changed lines that every call runs from those of the first."""
        lines = self._recorder.lines
        lines.enter(FIXTURES)
        self._test.run(self._call_first)
        if lines.has_any and not (self._target or self._is_long):
            lines.enter(FIXTURES)
            try:
                self._test.run(self._call_later)
            except (SkipRequested, Unmeasurable):
                # It cannot be repeated, so its first call is the one that is timed.
                lines.disown(LATER)

    def _call_first(self, body: Callable[[], object]) -> None:
        """Timing does not repeat a long call either."""
        start = perf_counter()
        self._recorder.lines.during(FIRST, body)
        self._is_long = perf_counter() - start > LONG_CALL_S

    def _call_later(self, body: Callable[[], object]) -> None:
        self._recorder.lines.during(LATER, partial(self._recorder.call_once, body))

    def _act_on(self, target: BenchmarkTarget) -> None:
        lines = self._recorder.lines
        # A benchmark's author meant all else to go untimed.
        lines.disown(FIXTURES, FIRST)
        self._call_first(partial(target.checked_call, *target.arguments))
        if self._is_long and self._recorder.reached:
            return
        target.renew()

        def call() -> None:
            target.finish(target.call(*target.arguments))

        self._call_later(call)
        self._recorder.call_again(call, target.renew if target.setups else None)
