"""Carrying out one request on one test: on what it gives to `benchmark`, or else on its body."""

from __future__ import annotations

import random
import sys
from contextlib import suppress
from time import process_time

from ..clock import perf_counter
from ..function import Skipped, Unusable
from ..meter import Meter
from ..timing import LONG_CALL_S, calibrate, measure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..recording import Recorder
    from ..turns import Turns
    from .fixture import Target
    from .item import Test

# Calibration goes on for this long after a test's first call, its fixtures included.
_CALIBRATION_S = 0.002
_ONE_CALL = {"renew_s": 0.0, "fresh": False, "warm_up": False}


class Visit:
    def __init__(self, test: Test, request: dict[str, Any], turns: Turns) -> None:
        # To the timing loop, both kinds are as good as a suite's function.
        self._test: Any = test
        self._request, self._turns = request, turns
        self._found: dict[str, Any] = {}
        self._fixture_used = False

    def report(self, seed: int) -> dict[str, Any]:
        _seed_generators(seed)
        self._test.within_protocol(self._act)
        return {
            **self._found,
            "whole": not self._fixture_used,
            "awaited": False,
            "has_setup": False,
        }

    def use(self, target: Target) -> None:
        """The test has called the fixture."""
        if self._fixture_used:
            raise RuntimeError("The benchmark fixture can be used only once in a test")
        self._fixture_used = True
        self._act_on(target)

    def _act(self) -> None:
        if self._request["action"] == "calibrate":
            self._test.lending(self._calibrate_body)
        elif not self._request["whole"]:
            self._test.run()
        else:
            self._test.lending(self._measure_body)
        if not self._found.get("calls"):
            raise Unusable("did not get to what is timed. Make it do so in every run.")

    def _act_on(self, target: Any) -> None:
        request = self._request
        if request["action"] == "calibrate" and request["once"]:
            self._found = {**Meter(target).once(target.checked_call).report(), **_ONE_CALL}
        elif request["action"] == "calibrate":
            self._found = calibrate(target, request, self._turns)
        else:
            if request["pace"]["warm_up"]:
                target.checked_call(*target.arguments)
                target.renew()
            else:
                target.call = target.checked_call
            self._found = measure(target, request, self._turns)

    def _measure_body(self) -> None:
        self._found = measure(self._test, self._request, self._turns)

    def _calibrate_body(self) -> None:
        """Only running a test shows whether it calls the fixture."""
        test, beacon = self._test, self._request["beacon"]
        meter = Meter(test, beacon=beacon).sample(1)
        if self._fixture_used:
            return
        if self._request["once"] or meter.wall_s > LONG_CALL_S:
            self._found = {**meter.report(), **_ONE_CALL}
            return
        meter, start = Meter(test, beacon=beacon), process_time()
        self._turns.meet()
        with self._turns:
            while not meter.calls or max(meter.wall_s, process_time() - start) < _CALIBRATION_S:
                meter.sample(1)
        renew_s = max(0.0, (process_time() - start) / meter.calls - meter.call_s)
        self._found = {**meter.report(), "renew_s": renew_s, "fresh": True, "warm_up": True}


class RecordedVisit(Visit):
    def __init__(
        self, test: Test, request: dict[str, Any], turns: Turns, recorder: Recorder
    ) -> None:
        super().__init__(test, request, turns)
        self._recorder, self._is_long = recorder, False

    def _act(self) -> None:
        """The second call is noted, since the first finds caches as earlier tests left them."""
        self._test.run(self._note_length)
        if not (self._fixture_used or self._recorder.reached or self._is_long):
            # It need not be one that can be repeated.
            with suppress(Skipped, Unusable):
                self._test.run(self._recorder.call_once)

    def _note_length(self, body: Callable[[], object]) -> None:
        """Timing does not repeat a long call either."""
        start = perf_counter()
        body()
        self._is_long = perf_counter() - start > 2 * LONG_CALL_S

    def _act_on(self, target: Any) -> None:
        target.checked_call(*target.arguments)
        target.renew()
        self._recorder.call_once(lambda: target.call(*target.arguments))
        renew = target.renew if target.setups else None
        self._recorder.call_again(lambda: target.call(*target.arguments), renew)


def _seed_generators(seed: int) -> None:
    """The two runs of a pair draw the same numbers, and the next pair draws others."""
    random.seed(seed)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(seed)
    if hypothesis := sys.modules.get("hypothesis.core"):
        vars(hypothesis)["global_force_seed"] = seed
