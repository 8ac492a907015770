"""Pairs of instruction counts. They get runs of their own, since counting can distort time."""

from collections.abc import Sequence
from dataclasses import replace

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.counters import choose_counter
from perfwatch.measure.process.runner import Lane, Runs, in_order
from perfwatch.measure.sharing.records import Terms
from perfwatch.measure.sources.job import Job, Place
from perfwatch.model.sampling import Case, Draw, Pair, Reading


class InstructionJob(Job):
    def __init__(self, plan: Plan, name: str, case: Case, lane: Lane) -> None:
        super().__init__(plan, name, [case], Terms(counts=True))
        self.state.clock, self._count = choose_counter(lane)
        self._warm = False

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        task, runs = self.plan.task(self.name), {}
        if not self._warm:
            # A first run may compile byte code. Its failure will show in the run that counts.
            place.run_task(task, draws)
            self._warm = True
        for side in in_order(draws[0]):
            run, count = self._count(place.lane, task, side, draws[0].seed)
            runs[side] = replace(run, report=count)
        return runs

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        reading = Reading(runs["baseline"].report, runs["candidate"].report)
        return [Pair(draws[0], {self.state.cases[0]: reading})]
