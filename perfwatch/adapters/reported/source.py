"""Pairs of calls of a harness. After the first look, only the open cases are run again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfwatch.adapters.reported.calls import Call, Harness, Key
from perfwatch.adapters.reported.cases import Calls, Catalogue, Unusable
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner, in_order
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.reliability import Attempt, Reliability, failed_sides
from perfwatch.model.lapses import lapses
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import Batch, Case, Draw, JobState, Order, Pair
from perfwatch.units import some_of

_NO_FILTER = "restarts ran the whole suite, since perfwatch cannot add a filter to this command"
_FILTER_FAILED = "restarts ran the whole suite, since a call with the harness's filter failed"
_PARTLY_NEW = "the baseline ran only a part of the suite without failing; the rest counts as new"


class HarnessSource:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._jobs = {
            name: _HarnessJob(plan, name, runner)
            for name in plan.tasks
            if plan.selection.may_take_under(f"{name}/")
        }
        self.jobs = {name: job.state for name, job in self._jobs.items()}

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        for order in orders:
            yield from self._jobs[order.job].take(order)


class _HarnessJob:
    def __init__(self, plan: Plan, name: str, runner: Runner) -> None:
        self._name, self._plan = name, plan
        self.state = JobState([], ALTERNATE)
        self._harness = Harness(plan, name, runner)
        self._catalogue = Catalogue(plan, name, self.state)
        self._reliability = Reliability(name, self.state, may_be_new=plan.may_be_new)
        self._may_filter = True

    def take(self, order: Order) -> Iterator[Batch]:
        for draw in order.draws:
            if self.state.ended is None:
                yield Batch(self._name, self._pair(draw, order.wanted))

    def _pair(self, draw: Draw, wanted: frozenset[Case] | None) -> list[Pair]:
        keep = self._names_to_keep(wanted)
        calls = self._call_both(draw, keep)
        if failed := failed_sides(_runs(calls)):
            first, calls = calls, self._call_both(draw, None)
            # A failure on one side only is that side's, or a filter could hide a rare crash.
            by_filter = keep is not None and failed == set(SIDES)
            self._reliability.retried(draw.seed, _runs(first), _runs(calls), crowded=by_filter)
            if failed_sides(_runs(calls)):
                return []
            if keep is not None:
                self._stop_filtering(_FILTER_FAILED)
            keep = None
        else:
            self._reliability.succeeded()
        try:
            if keep is None:
                self._catalogue.learn(calls)
            readings = self._catalogue.readings(calls)
        except Unusable as error:
            failure = Failure(side=error.side, case=self._name, reason=str(error), seed=draw.seed)
            self.state.failures.append(failure)
            self.state.ended = Verdict.FAILED
            return []
        if not readings:
            self.state.ended = Verdict.NEW
            return []
        return [Pair(draw, readings)]

    def _names_to_keep(self, wanted: frozenset[Case] | None) -> set[str] | None:
        """None for the whole suite."""
        if not self._may_filter or not self.state.cases:
            return None
        names = {case.name for case in (self.state.cases if wanted is None else wanted)}
        is_whole = not (self._plan.selection.flags or self._plan.hand)
        # Until a case is settled, what seems to be on one side only gets its chance to turn up.
        if is_whole and all(case.name in names for case in self.state.cases):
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

    def _call_both(self, draw: Draw, keep: set[str] | None) -> Calls:
        due = [key for key in self._catalogue.cases if keep is None or key[0] in keep]
        calls = {side: self._call(side, draw.seed, keep, due) for side in in_order(draw)}
        old, new = calls["baseline"], calls["candidate"]
        if lapsed := lapses(old.series.values(), new.series.values(), new.not_numbers):
            faults = some_of([f"{name} ({reason})" for name, reason in lapsed.items()])
            problem = new.run.problem or f"did not do the work of {faults}. Run it by hand."
            calls["candidate"] = new.failing(problem)
        return calls

    def _call(self, side: SideName, seed: int, keep: set[str] | None, due: list[Key]) -> Call:
        call = self._harness.call(side, seed, keep)
        if call.run.problem and call.series and side == "baseline" and self._plan.may_be_new:
            # Calling all of it new, for one benchmark that the baseline cannot run, would pass
            # any regression in the others.
            call = replace(call, run=replace(call.run, problem=None))
            if _PARTLY_NEW not in self.state.warnings:
                self.state.warnings.append(_PARTLY_NEW)
        missing = {key[0] for key in due if key not in call.series}
        if missing and not call.run.problem:
            return call.failing(
                f"gave no result for {some_of(missing)}, as it did before. Look for a crash or "
                "a skip that happens only sometimes."
            )
        return call


def _runs(calls: Calls) -> Attempt:
    return {side: call.run for side, call in calls.items()}
