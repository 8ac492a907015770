"""One test: timing it, and what its failures mean. It was not written to be repeated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from perfwatch.adapters.python.asv.catalogue import Entry, Function
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.pytest.catalogue import Collected
from perfwatch.adapters.python.timings import TimingJob
from perfwatch.adapters.python.workers import Errand, Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sharing.records import ALTERNATE, Rung
from perfwatch.measure.sources.job import Place
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.measure.suite.pace import Pace, choose_pace
from perfwatch.model.result import SIDES, Failure, FailureKind, SideName, Verdict
from perfwatch.model.sampling import Draw

# A test that fails at random fails on the candidate alone in so many tries once in 4,000 at most.
_TRIES = 6
# A generation samples for about as long as pytest takes to start, shared out over its tests.
_GENERATION_S, _SHORTEST_RUN_S = 0.3, 0.015
_ONCE = "it was called once in each process, since it fails when it is repeated"
_APART = "each run had no company, because a run failed otherwise"


class PytestJob(TimingJob):
    def __init__(
        self,
        plan: Plan,
        name: str,
        tests: Mapping[SideName, Collected],
        workers: Workers,
        is_edited: Callable[[Collected], bool],
    ) -> None:
        self._tests, self.test = tests, tests.get("candidate") or tests["baseline"]
        super().__init__(plan, name, dict.fromkeys(tests, _entry(name)), workers)
        self._is_edited = is_edited
        # The sum of `need` over the jobs whose pairs are being taken together.
        self.all_needs: Callable[[], float] = lambda: self.need
        # The part of a full run that it takes to settle this test. Calibration tells.
        self.need = 0.0
        # Whether it can be run in one process with other tests, whose fixtures then stay up.
        self.joins_row = plan.benchmark.mode != ALTERNATE
        # Why it was not compared, where that is the test's doing.
        self.excuse = ""
        self._whole: dict[SideName, bool] = {}
        self._calibration: Sequence[Run] = ()
        self._once, self._attempt = False, 0

    def errand(self, place: Place, draw: Draw) -> Errand:
        """Even a retry is a fork: a suite may hold hundreds of tests that fail."""
        is_slow_to_start = self.plan.name in self._workers.unforkable and not self.joins_row
        # The sides make different numbers of calls in calibration, so timing starts a new row.
        row = "" if not self.joins_row else "time" if self._pace else "calibrate"
        module = self.test.file if is_slow_to_start else self.plan.name
        return replace(super().errand(place, draw), module=module, fresh=False, row=row)

    def locate(self, side: SideName) -> Request:
        test = self._tests[side]
        return {"test": (test.node, test.function, test.position), "attempt": self._attempt}

    def request(self, place: Place, side: SideName) -> Request:
        return {**super().request(place, side), "once": self._once, "whole": self._whole.get(side)}

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        if self._pace and self._pace.warm_up:
            run_s = self.need * max(_SHORTEST_RUN_S, _GENERATION_S / self.all_needs())
            self._pace = choose_pace(self._calibration, run_s)
        runs, pace = self._run_in_row_or_not(place, draws), self._pace
        if not failed_sides(runs) or self._once or place.is_retry or _stopped(runs):
            return runs
        # It may be the repeats that fail.
        self._once, self._pace = True, pace and _one_call(pace)
        runs = super().run(replace(place, is_evidence=False), draws)
        if failed_sides(runs):
            self._once, self._pace = False, pace
        else:
            self.state.notes.append(_ONCE)
        return runs

    def retry(self, place: Place, draws: Sequence[Draw], first: Runs, *, crowded: bool) -> Runs:
        """One side after the other. Only a failure that always comes is held against a side."""
        # Their fixtures may hold a port or a lock.
        self._workers.close(but=place.lane)
        runs = first if _stopped(first) else self.run(place, draws)
        failed = failed_sides(runs)
        if not failed and not self._isolated:
            self._isolated, self.terms = True, replace(self.terms, top=Rung.ALONE)
            self.state.notes.append(_APART)
        elif failed == set(SIDES):
            self.leave_out(None, "fail on both sides when run alone", runs["candidate"])
        elif not failed or not self._recurs(place, draws, runs):
            self.leave_out(None, "fail in some runs only")
        elif failed == {"baseline"}:
            self.leave_out(Verdict.NEW, "fail on the baseline", runs["baseline"])
        elif self._is_edited(self.test):
            self.leave_out(Verdict.REMOVED, "are edited, and fail", runs["candidate"])
        else:
            self._fail(runs["candidate"], draws[0].seed)
        return runs

    def leave_out(self, verdict: Verdict | None, excuse: str, run: Run | None = None) -> None:
        """`excuse` completes "tests that ...". Without a verdict, it counts as skipped."""
        self.excuse, self.skipped = excuse, verdict is None
        self.state.notes += [f"it {run.problem}"] if run else []
        self.end(verdict or Verdict.NEW)

    def choose_pace(self, calibration: Sequence[Run]) -> Pace:
        self._calibration, pace = calibration, choose_pace(calibration)
        threshold = self.plan.threshold("time", "s")
        call_s = min(run.usage.time_s for run in calibration)
        # The more that the floor widens its threshold, the more noise it can bear.
        self.need = threshold.amount / threshold.at(call_s)
        # The system's turns and cores are handed out as a process starts.
        if pace.long_calls or any(run.usage.has_helpers for run in calibration):
            self.joins_row = False
        return pace if pace.warm_up else _one_call(pace)

    def _run_in_row_or_not(self, place: Place, draws: Sequence[Draw]) -> Runs:
        in_row, runs = self.joins_row, super().run(place, draws)
        if failed_sides(runs) or any(run.report.get("ends_row") for run in runs.values()):
            self.joins_row = False
        if in_row and failed_sides(runs) and not _stopped(runs):
            # The tests before it may have left something behind.
            return super().run(replace(place, is_evidence=False), draws)
        return runs

    def _adopt(self, calibration: Runs) -> None:
        super()._adopt(calibration)
        self._whole = {side: run.report["whole"] for side, run in calibration.items()}

    def _recurs(self, place: Place, draws: Sequence[Draw], runs: Runs) -> bool:
        """With other random numbers each time. Repeats would make a rare failure a sure one."""
        self._once, self._pace = True, self._pace and _one_call(self._pace)
        for _ in range(0 if _stopped(runs) else _TRIES - 1):
            self._attempt += 1
            if failed_sides(self.run(replace(place, is_evidence=False), draws)) != failed_sides(
                runs
            ):
                return False
        return True

    def _fail(self, run: Run, seed: int) -> None:
        failure = Failure(
            side="candidate",
            case=self.name,
            reason=str(run.problem),
            seed=seed,
            output=run.output,
            kind=FailureKind.TIMEOUT if run.timed_out else FailureKind.OTHER,
        )
        self.state.failures.append(failure)
        self.end(Verdict.FAILED)


def _entry(name: str) -> Entry:
    function = Function(name, ("", "", name), "time", {}, "", None, 0, False, (), False, "", ())
    return Entry(function, ())


def _one_call(pace: Pace) -> Pace:
    return replace(pace, number=1, samples=1, warm_up=False)


def _stopped(runs: Runs) -> bool:
    return any(run.stopped for run in runs.values())
