"""Timing one test. It was not written to be repeated, nor to follow just any other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from perfwatch.adapters.python.job import WorkerCase
from perfwatch.adapters.python.long_runs import LongRuns
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.timings import TimingJob
from perfwatch.adapters.python.workers import Assignment, Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sources.job import Place
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.measure.suite.pace import Pace, choose_pace, seconds_per_call
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Draw, Pair

# A generation samples for at least as long as pytest takes to start, shared out over its tests.
_GENERATION_S = 0.3
# How far the times of two single calls lie apart: a part of them, and what cold caches add.
# A run makes enough calls to narrow that to the threshold.
_SCATTER, _COLD_S = 0.1, 50e-6
# A test that this many pairs have not settled is a noisy one, and gets twice the calls.
_USUAL_PAIRS = 6
_ONCE = "it was called once in each process, since it fails when it is repeated"


class PytestJob(TimingJob):
    def __init__(self, plan: Plan, case: WorkerCase, workers: Workers, long_runs: LongRuns) -> None:
        super().__init__(plan, case, workers, long_runs)
        self.file = case.addresses["candidate"].request["file"]
        self.terms = replace(self.terms, starts_abreast=not case.clock)
        self._times_fixtures = case.clock is AddedClock.FIXTURES
        # The sum of `need` over the jobs whose pairs are being taken together.
        self.all_needs: Callable[[], float] = lambda: self.need
        # The seconds of calls that a run of this test needs. Calibration tells.
        self.need = 0.0
        # Whether it can be run in one process with other tests, whose fixtures then stay up.
        self.joins_row = not (workers.keeps_apart or case.clock)
        self._whole: dict[SideName, bool] = {}
        self._calibration: Sequence[Run] = ()
        self._retries = self._pairs = 0
        # Whether its threads work one at a time, as Python's do unless calibration shows otherwise.
        self._hands_over = True
        self._has_waited, self._tolerance = False, self.terms.threshold

    def assignment(self, place: Place, draw: Draw) -> Assignment:
        """Even a retry is a fork: a suite may hold hundreds of tests that fail."""
        is_slow_to_start = self.plan.name in self._workers.unforkable and not self.joins_row
        # The sides make different numbers of calls in calibration, so timing starts a new row.
        row = "" if not self.joins_row else "time" if self._pace else "calibrate"
        module = self.file if is_slow_to_start else self.plan.name
        usual = super().assignment(place, draw)
        # Only one that passes needs a generation in which it has given no evidence yet.
        evidence_for = None if place.is_retry else usual.evidence_for
        return replace(
            usual,
            module=module,
            fresh=False,
            row=row,
            evidence_for=evidence_for,
            hands_over=self._hands_over,
        )

    def request(self, place: Place, side: SideName) -> Request:
        own = {"once": self._once, "whole": self._whole.get(side), "attempt": self._retries}
        return {**super().request(place, side), **own, "fixtures": self._times_fixtures}

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        if self._pace and self._pace.warm_up and not self._long_pace:
            run_s = self.need * max(1, _GENERATION_S / self.all_needs())
            self._pace = choose_pace(self._calibration, run_s)
        # Each retry draws other random numbers.
        self._retries += place.is_retry
        runs, pace = self._run_in_row_or_not(place, draws), self._pace
        if not failed_sides(runs) or self._once or _stopped(runs):
            return runs
        # It may be the repeats that fail. They would also make a rare failure a sure one.
        self._once, self._pace = True, pace and _one_call(pace)
        runs = super().run(replace(place, is_evidence=False), draws)
        if not failed_sides(runs):
            self.state.notes.append(_ONCE)
        elif self.had_company(place):
            self._once, self._pace = False, pace
        return runs

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        """One that only computes, in turns with the other side, would read the same alone."""
        found = super().pairs(draw, runs)
        self._pairs += len(found)
        self.need *= 2 if found and self._pairs == _USUAL_PAIRS else 1
        self._has_waited |= any(_stands_out(run.usage.waited_s, run) for run in runs.values())
        only_computes = self._hands_over and not self._has_waited
        self.terms = replace(self.terms, threshold=None if only_computes else self._tolerance)
        return found

    def avoid_company(self, failed: Runs, place: Place) -> None:
        self.isolate()

    def choose_pace(self, calibration: Sequence[Run]) -> Pace:
        self._calibration, pace = calibration, choose_pace(calibration)
        threshold = self.plan.threshold("time", "s", self.name)
        call_s = min(run.usage.time_s for run in calibration)
        # The more that the floor widens its threshold, the more noise it can bear.
        bearable_s = threshold.seconds_at(call_s)
        calls = (math.hypot(_SCATTER * call_s, _COLD_S) / bearable_s) ** 2
        # Long calls share their core all the time, and so scatter little.
        self.need = seconds_per_call(calibration) * (1 if pace.long_calls else calls)
        if pace.long_calls or any(_stands_out(r.usage.overlap_s, r) for r in calibration):
            # The system's turns and cores are handed out as a process starts.
            self.joins_row = self._hands_over = False
        return pace if pace.warm_up else _one_call(pace)

    def _run_in_row_or_not(self, place: Place, draws: Sequence[Draw]) -> Runs:
        in_row, runs = self.joins_row, super().run(place, draws)
        if failed_sides(runs) or any(run.report.get("ends_row") for run in runs.values()):
            self.joins_row = False
        if in_row and failed_sides(runs) and not _stopped(runs):
            # The tests before it may have left something behind.
            return super().run(replace(place, is_evidence=False), draws)
        return runs

    def learn(self, calibration: Runs) -> None:
        super().learn(calibration)
        self._whole = {side: run.report["whole"] for side, run in calibration.items()}


def _stands_out(seconds: float | None, run: Run) -> bool:
    return seconds is None or seconds > _SCATTER * run.usage.time_s


def _one_call(pace: Pace) -> Pace:
    return replace(pace, number=1, samples=1, warm_up=False)


def _stopped(runs: Runs) -> bool:
    return any(run.stopped for run in runs.values())
