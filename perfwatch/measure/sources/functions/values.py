"""Pairs from one call of a function: its peak memory, or the number that it returns."""

from collections.abc import Sequence

from perfwatch.measure.sources.functions.job import FunctionJob
from perfwatch.model.result import SIDES, Verdict
from perfwatch.model.sampling import Batch, Draw, Kind, Pair, Reading

# Pairs in which neither side's number may vary, for it to be taken as exact.
_PAIRS_TO_CALL_EXACT = 6
_REQUEST = {"action": "call"}


class Values:
    def __init__(self, job: FunctionJob) -> None:
        self._job = job
        # The pairs taken before the kind of number is known.
        self._held: list[tuple[Draw, Reading]] = []
        self._distinct: set[Reading] = set()

    def take(self, draws: Sequence[Draw], affordable: float) -> Batch:
        job, state, (draw,) = self._job, self._job.state, draws
        replies = job.settle(draw, _REQUEST, job.apart(draw, _REQUEST))
        if replies is None:
            return Batch(job.name)
        baseline, candidate = (
            replies[side].report["value"] * job.entries[side].function.measured[2] for side in SIDES
        )
        self._held.append((draw, Reading(baseline, candidate)))
        self._distinct.add(self._held[-1][1])
        if not state.cases:
            if (kind := self._kind()) is None:
                return Batch(job.name)
            job.open_case(kind)
        (case,) = state.cases
        if case.kind is Kind.EXACT and len(self._distinct) > 1:
            state.warnings.append(
                f"{job.name} seemed constant and then varied, so it was not judged. "
                "Set `min_pairs: 100`."
            )
            job.end(Verdict.FLAKY)
        held, self._held = self._held, []
        return Batch(job.name, [Pair(each, {case: reading}) for each, reading in held])

    def _kind(self) -> Kind | None:
        metric, unit, _ = self._job.function.measured
        if metric == "memory":
            return Kind.TIMING
        if len(self._distinct) > 1:
            return Kind.TIMING if unit == "s" else Kind.COUNT
        enough = max(_PAIRS_TO_CALL_EXACT, self._job.plan.benchmark.min_pairs)
        return Kind.EXACT if len(self._held) >= enough else None
