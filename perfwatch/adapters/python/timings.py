"""Pairs of the time that a function's call takes, and of the bytes that it allocates."""

from collections.abc import Sequence
from dataclasses import replace

from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.long_runs import LongRuns
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sharing.records import SHARED_CORE, Sharing, Terms
from perfwatch.measure.sources.job import Place, timing_terms
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.measure.suite.pace import Pace, choose_pace, seconds_per_call
from perfwatch.model.metric import ALLOCATIONS, TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, Pair, Reading

_SETUP_ONCE = (
    "setup ran once in each process, since it is slow and repeated calls took as long as the "
    "first. `number = 1` runs it before each call"
)
_LONG = "its runs were made long, since a few of the candidate's calls were far slower"


class TimingJob(WorkerJob):
    """Calls that take turns on one core are its middle level. Only long ones gain from the top."""

    def __init__(
        self, plan: Plan, case: WorkerCase, workers: Workers, long_runs: LongRuns | None = None
    ) -> None:
        super().__init__(plan, case, workers)
        terms = timing_terms(plan, case=case.name, calibrates=True)
        self.terms = replace(terms, modes={**terms.modes, Sharing.OWN_CORE: SHARED_CORE})
        if TIME not in self.metrics:
            self.terms = Terms(calibrates=True, counts=True)
        self._pace: Pace | None = None
        self._long_runs = long_runs or LongRuns()
        self._long_pace: Pace | None = None
        # It is called once in each process.
        self._once = bool(case.clock)
        self._awaited: dict[SideName, bool] = {}
        # Setup is to run once in a process, and no process has yet shown that to work.
        self._reuse_untried = False

    def request(self, place: Place, side: SideName) -> Request:
        pace, setup = self._pace, self.addresses[side].setup
        if pace is None:
            return {"action": "calibrate", "setup": setup * (not self._once), "once": self._once}
        return {
            "action": "time",
            "awaited": self._awaited[side],
            "pace": vars(pace),
            "samples_in_a_turn": (pace.samples, 1, None)[place.level],
            "core": place.core,
            # Without a warm-up, the call would pay for copying what the setup made.
            "setup": setup if pace.warm_up and pace.slow_setup else "",
        }

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        pace = self._pace
        runs = self._measure(place, draws[0])
        if pace and self._reuse_untried and not pace.fresh and failed_sides(runs):
            # The calls may have used up what setup made.
            self._pace = replace(pace, number=1, samples=1, fresh=True)
            # What may be one side's own crash or hang has to be weighed as such.
            if all(run.problem and not run.timed_out for run in runs.values()):
                return self._measure(place, draws[0])
        if pace is None and _all_ran(runs):
            runs = self._agreed(place, draws[0], runs)
            self._try_long_run(place, draws[0], runs)
        return runs

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        if self._pace is None:
            self._adopt(runs)
            return []
        if self._reuse_untried and not self._pace.fresh:
            self.state.notes.append(_SETUP_ONCE)
        self._reuse_untried = False
        baseline, candidate = (_values(runs[side]) for side in SIDES)
        readings = {
            case: Reading(baseline[case.metric], candidate[case.metric])
            for case in self.state.cases
            if case.metric in baseline
        }
        return [Pair(draw, readings)]

    def choose_pace(self, calibration: Sequence[Run]) -> Pace:
        return choose_pace(calibration)

    def learn(self, calibration: Runs) -> None:
        """What a request needs to know of each side."""
        self._awaited = {side: run.report["awaited"] for side, run in calibration.items()}

    def _agreed(self, place: Place, draw: Draw, calibration: Runs) -> Runs:
        """A slow setup before each call leaves the caches cold, which a quick one does not."""
        reports = [run.report for run in calibration.values()]
        if len({each["fresh"] for each in reports if each["has_setup"]}) < len(reports):
            return calibration
        other = {"other_renew_s": max(each["renew_s"] for each in reports)}
        again = self.ask(place, draw, lambda place, side: {**self.request(place, side), **other})
        return again if _all_ran(again) else calibration

    def _try_long_run(self, place: Place, draw: Draw, calibration: Runs) -> None:
        """Calibration is taken alone, so nothing else reads what this sets."""

        def run_at(pace: Pace) -> Runs:
            self.learn(calibration)
            self._pace = pace
            runs = self.ask(replace(place, is_evidence=False), draw, self.request)
            self._pace = None
            return runs

        runs = list(calibration.values())
        usual, threshold = choose_pace(runs), self.plan.threshold("time", "s", self.name)
        self._long_pace = self._long_runs.pace_for_proof(
            self.name, usual, seconds_per_call(runs), threshold, run_at
        )

    def _measure(self, place: Place, draw: Draw) -> Runs:
        """Counting allocations slows a call many times over, so it gets runs of its own."""
        wanted = {case.metric for case in self.wanted or self.state.cases}
        if self._pace and TIME not in self.metrics:
            return self.ask(place, draw, self._allocations_request)
        timed = self.ask(place, draw, self.request)
        if ALLOCATIONS.name not in wanted or failed_sides(timed):
            return timed
        aside = replace(place, observed=False, is_evidence=False)
        counted = self.ask(aside, draw, self._allocations_request)
        if failed_sides(counted):
            return counted
        return {
            side: replace(run, report={**counted[side].report, **run.report})
            for side, run in timed.items()
        }

    def _allocations_request(self, place: Place, side: SideName) -> Request:
        return {**self.request(place, side), "allocations": True}

    def _adopt(self, calibration: Runs) -> None:
        usual = self.choose_pace(list(calibration.values()))
        self._pace = pace = self._long_pace or usual
        self.state.notes += [_LONG] if self._long_pace else []
        self.learn(calibration)
        self._reuse_untried = any(run.report["has_setup"] for run in calibration.values())
        if not pace.long_calls:
            self.terms = replace(self.terms, top=min(self.terms.top, Sharing.OWN_CORE))


def _all_ran(runs: Runs) -> bool:
    return not any(run.problem or run.skipped for run in runs.values())


def _values(run: Run) -> dict[str, float]:
    counted = {ALLOCATIONS.name: run.report["allocated"]} if "allocated" in run.report else {}
    return {TIME.name: run.usage.time_s, **counted}
