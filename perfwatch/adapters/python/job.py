"""One function with one combination of its parameters: running it, and what failures mean."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from perfwatch.adapters.python.asv.catalogue import Entry
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Errand, Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs, in_order
from perfwatch.measure.sharing.records import ALTERNATE, Rung, Terms
from perfwatch.measure.sources.job import Job, Place
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.model.result import (
    SIDES,
    SKIPPED_METHOD,
    Failure,
    SideName,
    Verdict,
)
from perfwatch.model.sampling import Draw, Pair

_SKIPS_AT_TIMES = "was skipped, or returned NaN, in some runs only. Make it do so always or never."
_ISOLATED = "each run had a process of its own and no company, because a run failed otherwise"


class FunctionJob(Job):
    """Its case is made only once both sides have run, since either may skip it."""

    def __init__(
        self, plan: Plan, name: str, entries: Mapping[SideName, Entry], workers: Workers
    ) -> None:
        super().__init__(plan, name, [], Terms(counts=True))
        self.entries, self._workers = entries, workers
        self.function = entries["candidate" if "candidate" in entries else "baseline"].function
        self.metrics = self.function.measured(plan.benchmark)
        self.state.group = f"{plan.name}/{self.function.place[0]}"
        self.skipped = False
        self._has_run = self._isolated = False
        self._keep_if_on_both({side for side, each in entries.items() if each.function.runs})

    @abstractmethod
    def request(self, place: Place, side: SideName) -> Request:
        """What the side's worker is to do with the function."""

    @abstractmethod
    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]: ...

    def errand(self, place: Place, draw: Draw) -> Errand:
        isolated = self._isolated or place.is_retry
        return Errand(
            self.function.place[0],
            draw.seed,
            self.name if place.is_evidence else None,
            max(entry.function.timeout_s for entry in self.entries.values()),
            fresh=isolated,
            apart=isolated or self.plan.benchmark.mode == ALTERNATE,
        )

    def prepare(self, place: Place, draw: Draw) -> None:
        self._workers.prepare(place.lane, self.errand(place, draw), in_order(draw))

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        return self.ask(place, draws[0], self.request)

    def ask(self, place: Place, draw: Draw, request: Callable[[Place, SideName], Request]) -> Runs:
        errand = self.errand(place, draw)
        requests = {side: self.locate(side) for side in in_order(draw)}
        keys = {side: self.entries[side].function.cache for side in requests}
        wanted = {side: (key, requests[side]) for side, key in keys.items() if key}
        runs: Runs = {}
        for side, (folder, run) in self._workers.caches(place, errand, wanted).items():
            requests[side] = {**requests[side], "cache": folder}
            if run.problem or "skipped" in run.report:
                runs[side] = run
                del requests[side]
        requests = {side: {**each, **request(place, side)} for side, each in requests.items()}
        runs |= self._workers.ask(place, errand, requests)
        return {side: self._checked(run, errand) for side, run in runs.items()}

    def retry(self, place: Place, draws: Sequence[Draw], first: Runs, *, crowded: bool) -> Runs:
        """In fresh processes, one after the other. A fork or company may have been at fault."""
        again, module = self.run(place, draws), self.function.place[0]
        errand: Errand = first["candidate"].report["errand"]
        forked = not errand.fresh and not crowded
        if forked and failed_sides(first) == set(SIDES) and not failed_sides(again):
            self._workers.unforkable.setdefault(module, f"{self.name} failed in a fork")
            # One side's hang stops the other too, which waits for its turn.
            if not any(run.timed_out for run in first.values()):
                return again
        excused = crowded or not (errand.fresh and errand.apart)
        self.reliability.retried(draws[0].seed, first, again, crowded=excused)
        if self.state.ended:
            self.end(self._verdict_of_failure(self.state.ended))
        elif not self._isolated:
            self._isolated, self.terms = True, replace(self.terms, top=Rung.ALONE)
            self.state.notes.append(_ISOLATED)
        return again

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        self._has_run = True
        self._keep_if_on_both({side for side, run in runs.items() if "skipped" not in run.report})
        if self.state.ended is Verdict.REMOVED:
            self._refuse_accidental_skip(runs["candidate"].report)
        if self.state.ended:
            return []
        return self.pairs(draws[0]._replace(seed=runs["candidate"].report["seed"]), runs)

    def locate(self, side: SideName) -> Request:
        """What a worker needs to find the function."""
        entry = self.entries[side]
        return {"place": entry.function.place, "labels": entry.labels, "cache": None}

    def open_cases(self) -> None:
        self.state.cases += [self.plan.case(self.name, metric) for metric in self.metrics]

    def end(self, verdict: Verdict) -> None:
        self.state.ended = verdict
        if not self.state.cases:
            method, notes = SKIPPED_METHOD if self.skipped else None, tuple(self.state.notes)
            self.state.unpaired[:] = [
                metric.without_values(self.name, verdict, method=method, notes=notes)
                for metric in self.metrics
            ]

    def _verdict_of_failure(self, verdict: Verdict) -> Verdict:
        """Earlier releases passed over `timeraw_*`, so one that never ran must not fail a check."""
        broken = {failure.side for failure in self.state.failures}
        if self.function.prefix != "timeraw" or self._has_run or broken != set(SIDES):
            return verdict
        self.state.warnings.append(
            f"{self.name} was not measured: on both sides it {self.state.failures[-1].reason}"
        )
        self.state.failures.clear()
        self.skipped = True
        return Verdict.NEW

    def _keep_if_on_both(self, sides: set[SideName]) -> None:
        if not sides:
            self.skipped = True
            self.end(Verdict.NEW)
        elif len(sides) == 1:
            self.state.notes += [f"the {side} skips it" for side in self.entries.keys() - sides]
            self.end(Verdict.NEW if "candidate" in sides else Verdict.REMOVED)

    def _refuse_accidental_skip(self, report: Request) -> None:
        """A NaN or a NotImplementedError is a skip only if the suite was edited to give it."""
        files = {self.function.file, *report.get("files", ())}
        if report.get("sign") and files.isdisjoint(self.function.edited_files):
            reason = (
                f"{report['sign']}, though it ran on the baseline and the benchmark is the same. "
                "Fix the code that it calls, or skip it in the suite."
            )
            self.state.failures.append(Failure(side="candidate", case=self.name, reason=reason))
            self.state.notes.pop()
            self.end(Verdict.FAILED)

    def _checked(self, run: Run, errand: Errand) -> Run:
        problem = _SKIPS_AT_TIMES if "skipped" in run.report and self._has_run else run.problem
        return replace(run, problem=problem, report={**run.report, "errand": errand})
