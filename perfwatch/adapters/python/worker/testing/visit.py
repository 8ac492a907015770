"""Carrying out one request on one test: on what it gives to `benchmark`, or else on its body."""

from __future__ import annotations

import random
import sys
from math import inf
from time import process_time

from ..endings import Unmeasurable
from ..meter import Meter, set_aside
from ..timed import Timed
from ..timing import LONG_CALL_S, ONE_CALL, calibrate, measure
from .item import NOT_TIMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..turns import Turns
    from .fixture import BenchmarkTarget
    from .item import RepeatedTest

# Calibration goes on for this long after a test's first call, its fixtures included.
_CALIBRATION_S = 0.0005


class Visit:
    def __init__(self, test: RepeatedTest, request: dict[str, Any], turns: Turns) -> None:
        self._test, self._request, self._turns = test, request, turns
        self._found: dict[str, Any] = {}
        self._target: BenchmarkTarget | None = None

    def report(self, seed: int) -> dict[str, Any]:
        _seed_generators(seed)
        self._test.within_protocol(self._act)
        awaited = bool((self._target or self._test).awaited)
        found = {**ONE_CALL, **self._found, "has_setup": False}
        return {**found, "whole": not self._target, "awaited": awaited}

    def use(self, target: BenchmarkTarget) -> None:
        """The test has called the fixture."""
        if self._target:
            raise RuntimeError("The benchmark fixture can be used only once in a test")
        self._target = target
        self._act_on(target)
        # For the test's own limits. The first call is cold, and counting allocations is slow.
        target.call_s = min(target.call_s, self._found.get("call_s", inf))

    def _act(self) -> None:
        if self._request["action"] == "calibrate":
            self._test.lending(self._calibrate_body)
        elif self._request.get("fixtures"):
            self._found = measure(Fixtures(self._test), self._request, self._turns)
        elif not self._request["whole"]:
            self._test.run()
        else:
            self._test.lending(self._measure_body)
        if not self._found.get("calls"):
            raise Unmeasurable(NOT_TIMED)

    def _act_on(self, target: BenchmarkTarget) -> None:
        request = self._request
        if request["action"] == "calibrate":
            self._found = calibrate(target, request, self._turns)
        else:
            if request["pace"]["warm_up"]:
                target.checked_call(*target.arguments)
                target.renew()
            elif not request["awaited"]:
                target.call = target.checked_call
            self._found = measure(target, request, self._turns)

    def _measure_body(self) -> None:
        self._found = measure(self._test, self._request, self._turns)

    def _calibrate_body(self) -> None:
        """Only running a test shows whether it calls the fixture."""
        test, beacon = self._test, self._request["beacon"]
        meter = Meter(test, beacon=beacon).sample(1)
        if self._target:
            return
        if self._request["once"] or meter.wall_s > LONG_CALL_S:
            self._found = meter.report()
            return
        set_aside()
        meter, start = Meter(test, beacon=beacon), process_time()
        self._turns.meet()
        with self._turns:
            while not meter.calls or max(meter.wall_s, process_time() - start) < _CALIBRATION_S:
                meter.sample(1)
        renew_s = max(0.0, (process_time() - start) / meter.calls - meter.call_s)
        self._found = {**meter.report(), "renew_s": renew_s, "fresh": True, "warm_up": True}


class Fixtures(Timed):
    """What is done for a test before its body starts."""

    def __init__(self, test: RepeatedTest) -> None:
        self._test = test

    def lend(self, meter: Meter, number: int) -> None:
        self._test.awaited = self.awaited
        stop = meter.start()
        self._test.run(lambda body: (stop(), body()))


def _seed_generators(seed: int) -> None:
    """The two runs of a pair draw the same numbers, and the next pair draws others."""
    random.seed(seed)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(seed)
    if hypothesis := sys.modules.get("hypothesis.core"):
        vars(hypothesis)["global_force_seed"] = seed
