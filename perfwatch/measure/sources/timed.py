"""Pairs of a command's run time and peak memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from perfwatch.measure.plan import INSTRUCTIONS_JOB, Plan
from perfwatch.measure.process.runner import Lane, Runs
from perfwatch.measure.process.usage import Usage
from perfwatch.measure.sharing.records import Sharing
from perfwatch.measure.sources.instructions import InstructionJob
from perfwatch.measure.sources.job import Job, Place, timing_terms
from perfwatch.model.metric import INSTRUCTIONS, MEMORY, TIME
from perfwatch.model.result import SIDES
from perfwatch.model.sampling import Case, Draw, Pair, Reading
from perfwatch.units import format_amount

_NEAR_FLOOR = 1.1
_VALUE_OF: dict[str, Callable[[Usage], float]] = {
    TIME.name: lambda usage: usage.time_s,
    MEMORY.name: lambda usage: usage.peak_memory,
}


def command_jobs(plan: Plan, lane: Lane) -> Iterator[Job]:
    for name in plan.tasks:
        cases = {case.metric: case for case in plan.cases(name)}
        if counted := cases.pop(INSTRUCTIONS.name, None):
            yield InstructionJob(plan, name + INSTRUCTIONS_JOB, counted, lane)
        if cases:
            yield TimedJob(plan, name, list(cases.values()), lane)


class TimedJob(Job):
    def __init__(self, plan: Plan, name: str, cases: list[Case], lane: Lane) -> None:
        terms = timing_terms(plan, case=name)
        # Held to one core, a program sizes its thread pools, and so its memory, differently.
        if TIME.name not in plan.benchmark.metrics and plan.benchmark.mode == "auto":
            terms = replace(terms, top=Sharing.ALONE)
        super().__init__(plan, name, cases, terms)
        self._lane = lane

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        return place.run_task(self.plan.tasks[self.name], draws)

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        return [Pair(draws[0], {case: self._reading(case, runs) for case in self.state.cases})]

    def _reading(self, case: Case, runs: Runs) -> Reading:
        baseline, candidate = (_VALUE_OF[case.metric](runs[side].usage) for side in SIDES)
        if case.metric == MEMORY.name and baseline < _NEAR_FLOOR * (
            floor := self._lane.memory_floor
        ):
            warning = (
                f"no process reads as smaller than {format_amount(floor, 'B')}, the size of the "
                "one that starts it, so growth below that is not seen"
            )
            self.state.warnings += [] if warning in self.state.warnings else [warning]
        return Reading(baseline, candidate)
