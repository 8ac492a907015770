"""Pairs of calls of a harness. After the first look, only the open cases are run again."""

from collections.abc import Sequence
from dataclasses import replace

from perfwatch.adapters.reported.calls import HarnessCommand
from perfwatch.adapters.reported.cases import Calls, ReportedCases
from perfwatch.adapters.reported.removals import Removals
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner, Runs, in_order
from perfwatch.measure.sharing.records import Terms
from perfwatch.measure.sources.job import Job, Place
from perfwatch.measure.suite.roster import NothingToCompare
from perfwatch.model.sampling import Draw, Pair

_NO_FILTER = "restarts ran the whole suite, since perfwatch cannot add a filter to this command"
_FILTER_FAILED = "restarts ran the whole suite, since a call with the harness's filter failed"
_PARTLY_NEW = "the baseline ran only a part of the suite without failing; the rest counts as new"


class HarnessJob(Job):
    def __init__(self, plan: Plan, name: str, runner: Runner, changed: Sequence[str]) -> None:
        super().__init__(plan, name, [], Terms(counts=True))
        self._harness = HarnessCommand(plan, name, runner)
        self._cases = ReportedCases(plan, name, self.state, Removals(runner.sites, changed))
        self._may_filter, self._failed_on_both = True, False
        # The cases that the latest calls were narrowed to, or None for the whole suite.
        self._kept: set[str] | None = None

    def prepare(self, place: Place, draw: Draw) -> None:
        if place.is_retry and self._kept is not None:
            self._stop_filtering(_FILTER_FAILED)
        self._kept = None if place.is_retry else self._names_to_keep()

    def had_company(self, place: Place) -> bool:
        """A filter may be what fails, but then on both sides. Or it could hide a rare crash."""
        return self._kept is not None and self._failed_on_both

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        draw = draws[0]
        calls = {side: self._harness.call(side, draw.seed, self._kept) for side in in_order(draw)}
        runs = {side: replace(call.run, report=call) for side, call in calls.items()}
        if runs["baseline"].problem and calls["baseline"].series and self.plan.may_be_new:
            # Calling all of it new, for one benchmark that the baseline cannot run, would pass
            # any regression in the others.
            runs["baseline"] = replace(runs["baseline"], problem=None)
            self._cases.warn(_PARTLY_NEW)
        for side, fault in self._cases.faults(calls, self._kept).items():
            runs[side] = runs[side].failing(fault)
        self._failed_on_both = all(run.problem for run in runs.values())
        return runs

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        calls: Calls = {side: run.report for side, run in runs.items()}
        try:
            if self._kept is None:
                self._cases.learn(calls)
            readings = self._cases.readings(calls)
        except NothingToCompare as error:
            self.reliability.refuse(error.side, str(error), draws[0].seed)
            return []
        if not readings:
            self.reliability.finish()
        return [Pair(draws[0], readings)] if readings else []

    def _names_to_keep(self) -> set[str] | None:
        cases = self.state.cases
        if not self._may_filter or not cases:
            return None
        names = {case.name for case in self.wanted or cases}
        is_whole = not (self.plan.selection.flags or self.plan.shard_part)
        # Until a case is settled, what seems to be on one side only gets its chance to turn up.
        if is_whole and all(case.name in names for case in cases):
            return None
        if not self._harness.has_more_than(names):
            return None
        if not self._harness.can_narrow(names):
            self._stop_filtering(_NO_FILTER)
            return None
        return names

    def _stop_filtering(self, note: str) -> None:
        self._may_filter = False
        self.state.notes.append(note)
