"""One benchmark, with a new process on each side for each pair."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from perfwatch.adapters.node.catalogue import Catalogue
from perfwatch.adapters.node.process import Event, Request
from perfwatch.adapters.node.workers import of_benchmark
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs, in_order
from perfwatch.measure.process.usage import Clocks, Usage, usage_of
from perfwatch.measure.sharing.records import SHARED_CORE, Sharing, Terms
from perfwatch.measure.sources.job import Job, Place, timing_terms
from perfwatch.measure.suite import leaks
from perfwatch.measure.suite.pace import Pace, choose_pace
from perfwatch.model.metric import RETAINED, TIME
from perfwatch.model.result import SIDES, Threshold
from perfwatch.model.sampling import Case, Draw, Pair, Reading

# Starting a process costs far more than a usual run.
_RUNS_IN_ONE = 2
# A call this long warms itself up.
_LONG_CALL_S = 1.0
# Otherwise V8 would always be at the same stage on a side, and its luck would pass for a change.
_WARM_UP_VARIES = 0.3
_BLOCK_BYTES = 512
_ISOLATED = "each run had no company, because a run failed otherwise"


class NodeJob(Job):
    """Calls that take turns on one core are its top level."""

    def __init__(self, plan: Plan, name: str, edit: Edit, catalogue: Catalogue) -> None:
        terms = timing_terms(plan, calibrates=True)
        modes = {**terms.modes, Sharing.OWN_CORE: SHARED_CORE}
        terms = replace(terms, top=min(terms.top, Sharing.OWN_CORE), modes=modes)
        self._is_timed = TIME in plan.benchmark.measured
        cases = [plan.case(name, TIME) if self._is_timed else _retained_case(plan, name, 0)]
        if not self._is_timed:
            terms = Terms(calibrates=True, counts=True)
        super().__init__(plan, name, cases, terms, edit)
        self._catalogue = catalogue
        self._pace: Pace | None = None
        self._warm_calls = 0
        self._leaks = self._is_isolated = False
        if catalogue.workers.needs_solitude:
            self._isolate()

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        runs = self._ask(place, draws[0], self._request(place, draws[0]))
        ran = (side for side, run in runs.items() if not (run.problem or run.skipped))
        taken = {side: runs[side].report["samples"] for side in ran}
        # While calibrating, each side takes its own number of samples.
        for sides in [list(taken)] if self._pace else [[side] for side in taken]:
            for side, samples in zip(sides, steady([taken[s] for s in sides]), strict=True):
                runs[side] = replace(runs[side], usage=_usage(samples, runs[side].report["memory"]))
        return runs

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        old, new = (runs[side] for side in SIDES)
        if self._pace is None:
            self._adopt(old, new)
            return []
        readings = {}
        for case in self.state.cases:
            if case.metric == TIME.name:
                readings[case] = Reading(old.usage.time_s, new.usage.time_s)
            elif "kept" in new.report:
                before, after = old.report["kept"], new.report["kept"]
                readings[case] = Reading(before, after if self._leaks else min(before, after))
        return [Pair(draws[0], readings)]

    def had_company(self, place: Place) -> bool:
        return not (self._is_isolated or place.is_retry)

    def avoid_company(self, failed: Runs, place: Place) -> None:
        self._isolate()

    def _isolate(self) -> None:
        self._is_isolated, self.terms = True, replace(self.terms, top=Sharing.ALONE)
        self.state.notes += [_ISOLATED] * (_ISOLATED not in self.state.notes)

    def _ask(self, place: Place, draw: Draw, request: Request) -> Runs:
        catalogue, workers = self._catalogue, self._catalogue.workers
        requests = {s: {**catalogue.request(s, self.name), **request} for s in in_order(draw)}
        if self.had_company(place):
            runs = workers.ask(place.lane, requests, draw.seed, place.core)
        else:
            runs = workers.ask_apart(place.lane, requests, draw.seed)
        return {side: of_benchmark(run) for side, run in runs.items()}

    def _request(self, place: Place, draw: Draw) -> Request:
        if (pace := self._pace) is None:
            return {"action": "calibrate", "retains": RETAINED.name in self.plan.benchmark.metrics}
        samples = pace.samples * (_RUNS_IN_ONE if pace.warm_up else 1) if self._is_timed else 1
        warm_calls = self._warm_calls * (1 + _WARM_UP_VARIES * random.Random(draw.seed).random())
        return {
            "action": "time",
            "number": pace.number,
            "warm_samples": math.ceil(warm_calls / pace.number) * pace.warm_up,
            "samples": samples,
            "samples_in_a_turn": samples if place.level is Sharing.ALONE else 1,
            "retains": any(case.metric == RETAINED.name for case in self.state.cases),
        }

    def _adopt(self, old: Run, new: Run) -> None:
        self._pace = choose_pace([_with_costs(old), _with_costs(new)])
        # The slower side sets the count, so that a huge regression is not also a huge wait.
        self._warm_calls = min(run.report["warm_calls"] for run in (old, new))
        before, after = (run.report.get("kept") or 0 for run in (old, new))
        if after - before < leaks.allowed_bytes(self.plan, self.name, before):
            return
        request = {"action": "retain", "kept": after, "beyond": (before + after) / 2}
        request |= self._catalogue.request("candidate", self.name)
        workers = self._catalogue.workers
        run = of_benchmark(workers.ask(workers.runner.lane, {"candidate": request})["candidate"])
        found = leaks.is_leak(run.report)
        self.state.caveats += [leaks.unsure(self.name)] * (found is None)
        self._leaks = bool(found)
        if found and self._is_timed:
            self.state.cases.append(_retained_case(self.plan, self.name, before))


def steady(sides: Sequence[Sequence[Event]]) -> list[list[Event]]:
    """Without the turns in which V8 compiled on a side, which Node usually does in the background.

    Where those are most of them, compiling is a part of the work.
    """
    turns = list(zip(*sides, strict=True))
    quiet = [turn for turn in turns if not any(sample["compiled"] for sample in turn)]
    kept = quiet if 2 * len(quiet) >= len(turns) else turns
    return [[turn[at] for turn in kept] for at in range(len(sides))]


def _usage(samples: Sequence[Event], memory: int) -> Usage:
    def total(name: str) -> float:
        return float(sum(each[name] for each in samples))

    slept = None if samples[0]["slept"] is None else total("slept")
    written = int(total("blocks")) * _BLOCK_BYTES
    clocks = Clocks(total("wall"), total("cpu"), total("own"), slept, memory, 0, written)
    return usage_of(clocks).per(total("calls"))


def _with_costs(run: Run) -> Run:
    """With the report that a pace is chosen by."""
    sample = run.report["samples"][-1]
    renew_s = max(0, sample["spent"] / sample["calls"] - run.usage.time_s)
    costs = {"renew_s": renew_s, "warm_up": run.usage.time_s < _LONG_CALL_S}
    return replace(run, report=run.report | costs)


def _retained_case(plan: Plan, name: str, before: float) -> Case:
    threshold = Threshold(amount=leaks.allowed_bytes(plan, name, before), unit=RETAINED.unit)
    return replace(plan.case(name, RETAINED), threshold=threshold)
