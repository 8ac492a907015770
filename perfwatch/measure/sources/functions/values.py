"""Pairs from one call of a function: its peak memory, or the number that it returns."""

from collections.abc import Mapping
from dataclasses import replace

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sources.functions.catalogue import Entry
from perfwatch.measure.sources.functions.job import FunctionJob
from perfwatch.measure.sources.functions.process import Request
from perfwatch.measure.sources.functions.workers import Errand, Workers
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import Draw, Kind, Pair, Reading

# Pairs in which neither side's number may vary, for it to be taken as exact.
_PAIRS_TO_CALL_EXACT = 6


class ValueJob(FunctionJob):
    def __init__(
        self, plan: Plan, name: str, entries: Mapping[SideName, Entry], workers: Workers
    ) -> None:
        super().__init__(plan, name, entries, workers)
        # The pairs taken before the kind of number is known.
        self._held: list[tuple[Draw, Reading]] = []
        self._distinct: set[Reading] = set()

    def errand(self, place: Place, draw: Draw) -> Errand:
        """A fork's size is not a process's, and a tracked number may be a time of its own."""
        errand = super().errand(place, draw)
        return replace(errand, apart=True, fresh=errand.fresh or self.function.prefix == "peakmem")

    def request(self, place: Place, side: SideName) -> Request:
        return {"action": "call"}

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        values = {
            side: runs[side].report["value"] * self.entries[side].function.measured[2]
            for side in SIDES
        }
        if self.function.measured[1] == "s" and values["candidate"] <= 0 < values["baseline"]:
            reason = "returned a time of zero or less. Check that the work was done."
            self.state.failures.append(Failure(side="candidate", case=self.name, reason=reason))
            self.end(Verdict.FAILED)
            return []
        self._held.append((draw, Reading(*values.values())))
        self._distinct.add(self._held[-1][1])
        if not self.state.cases:
            if (kind := self._kind()) is None:
                return []
            self.open_case(kind)
        (case,) = self.state.cases
        if case.kind is Kind.EXACT and len(self._distinct) > 1:
            self.state.warnings.append(
                f"{self.name} seemed constant and then varied, so it was not judged. "
                "Set `min_pairs: 100`."
            )
            self.end(Verdict.FLAKY)
        held, self._held = self._held, []
        return [Pair(each, {case: reading}) for each, reading in held]

    def _kind(self) -> Kind | None:
        metric, unit, _ = self.function.measured
        if metric == "memory":
            return Kind.TIMING
        if len(self._distinct) > 1:
            return Kind.TIMING if unit == "s" else Kind.COUNT
        enough = max(_PAIRS_TO_CALL_EXACT, self.plan.benchmark.min_pairs)
        return Kind.EXACT if len(self._held) >= enough else None
