"""Pairs from one call of a function: its peak memory, or the number that it returns."""

from dataclasses import replace

from perfwatch.adapters.python.job import FunctionJob
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Errand
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import Draw, Pair, Reading
from perfwatch.units import base_unit


class ValueJob(FunctionJob):
    def errand(self, place: Place, draw: Draw) -> Errand:
        """A fork's size is not a process's, and a tracked number may be a time of its own."""
        errand = super().errand(place, draw)
        return replace(errand, apart=True, fresh=errand.fresh or self.function.prefix == "peakmem")

    def request(self, place: Place, side: SideName) -> Request:
        return {"action": "call"}

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        (metric,) = self.metrics
        baseline, candidate = (runs[side].report["value"] * self._factor(side) for side in SIDES)
        if metric.unit == "s" and candidate <= 0 < baseline:
            reason = "returned a time of zero or less. Check that the work was done."
            self.state.failures.append(Failure(side="candidate", case=self.name, reason=reason))
            self.end(Verdict.FAILED)
            return []
        if not self.state.cases:
            self.open_cases()
            self.state.warnings += self.plan.doubts(metric)
        return [Pair(draw, {self.state.cases[0]: Reading(baseline, candidate)})]

    def _factor(self, side: SideName) -> float:
        function = self.entries[side].function
        return base_unit(function.unit)[1] if function.prefix == "track" else 1.0
