"""Pairs of instruction counts. They get runs of their own, since counting can distort time."""

from collections.abc import Sequence

from perfwatch.measure.process.counters import choose_counter
from perfwatch.measure.process.runner import Lane, Runs, Task, in_order
from perfwatch.measure.sharing.modes import ALTERNATE
from perfwatch.measure.sources.reliability import Reliability, failed_sides
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Batch, Case, Draw, JobState, Pair, Reading


class InstructionJob:
    def __init__(self, name: str, case: Case, task: Task, lane: Lane, *, may_be_new: bool) -> None:
        self._name, self._case, self._task, self._lane = name, case, task, lane
        counter, self._count = choose_counter(lane)
        self.state = JobState([case], ALTERNATE, counter)
        self._reliability = Reliability(name, self.state, may_be_new=may_be_new)
        self._warm = False

    def take(self, draws: Sequence[Draw], affordable: float) -> Batch:
        (draw,) = draws
        if not self._warm:
            # A first run may compile byte code. Its failure will show in the run that counts.
            self._lane.alternate(self._task, draw)
            self._warm = True
        runs, counts = self._attempt(draw)
        if failed_sides(runs):
            first, (runs, counts) = runs, self._attempt(draw)
            self._reliability.retried(draw.seed, first, runs, crowded=False)
            if failed_sides(runs):
                return Batch(self._name)
        else:
            self._reliability.succeeded()
        reading = Reading(counts["baseline"], counts["candidate"])
        return Batch(self._name, [Pair(draw, {self._case: reading})])

    def _attempt(self, draw: Draw) -> tuple[Runs, dict[SideName, int]]:
        runs: Runs = {}
        counts: dict[SideName, int] = {}
        for side in in_order(draw):
            runs[side], counts[side] = self._count(self._lane, self._task, side, draw.seed)
        return runs, counts
