"""Pairs from one call of a function: its peak memory, or the number that it returns."""

from dataclasses import replace

from perfwatch.adapters.python.job import WorkerJob
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Assignment
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sources.job import Place
from perfwatch.model.metric import MEMORY
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, Pair, Reading


class ValueJob(WorkerJob):
    def assignment(self, place: Place, draw: Draw) -> Assignment:
        """A fork's size is not a process's, and a tracked number may be a time of its own."""
        usual = super().assignment(place, draw)
        return replace(usual, apart=True, fresh=usual.fresh or MEMORY in self.metrics)

    def request(self, place: Place, side: SideName) -> Request:
        return {"action": "call"}

    def seconds(self, run: Run) -> float | None:
        return run.report["value"] if self.metrics[0].unit == "s" else None

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        self.state.warnings[:] = self.plan.doubts(self.metrics[0])
        values = (runs[side].report["value"] * self.addresses[side].factor for side in SIDES)
        return [Pair(draw, {self.state.cases[0]: Reading(next(values), next(values))})]
