"""Running a test to learn whether it passes here, and perhaps what it asks of the project."""

from __future__ import annotations

from contextlib import suppress

from ..endings import SkipRequested, Unmeasurable
from .visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..turns import Turns
    from .calls import CallTracer
    from .fixture import BenchmarkTarget
    from .item import RepeatedTest

# A short test is repeated, since its first call pays for imports and caches.
_REPEATS, _SHORT_S = 3, 0.1


class TrialVisit(Visit):
    def __init__(
        self, test: RepeatedTest, request: dict[str, Any], turns: Turns, tracer: CallTracer | None
    ) -> None:
        super().__init__(test, request, turns)
        self._tracer = tracer
        self._runs: list[dict[str, Any]] = []

    def _act(self) -> None:
        if not (tracer := self._tracer):
            self._test.run()
            return
        tracer.next_test()
        with tracer.tracing():
            self._test.run(self._follow)
            if not self._runs:
                return
            with suppress(SkipRequested, Unmeasurable):
                for _ in range(_REPEATS if self._runs[0]["total_s"] < _SHORT_S else 0):
                    self._target = None
                    self._test.run(self._follow)
        least = {key: min(run[key] for run in self._runs) for key in ("steps", "own_s", "total_s")}
        self._found = {"trace": {**self._runs[0], **least, "reads": tracer.reads}}

    def _follow(self, body: Callable[[], object]) -> None:
        if tracer := self._tracer:
            given = [] if self._runs else list(map(tracer.summary, self._test.given()))
            self._runs.append({**tracer.follow(body), "given": given})

    def _act_on(self, target: BenchmarkTarget) -> None:
        target.checked_call(*target.arguments)
