"""Pairs of a number that the command prints: an evaluation count, a size, a time of its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run, output_tail, read_end
from perfwatch.measure.process.runner import Lane, Runner, in_order
from perfwatch.measure.sharing.modes import ALTERNATE
from perfwatch.measure.sources.reliability import Reliability, failed_sides
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import Batch, Draw, JobState, Order, Pair, Reading
from perfwatch.units import base_unit

PARALLEL = "parallel"
# Cubes of larger numbers overflow in the tests of a mean.
LARGEST_NUMBER = 1e90
_BYTES_A_LINE = 200


@dataclass(frozen=True)
class _Printed:
    run: Run
    numbers: Sequence[float] = ()


class _Chunk(NamedTuple):
    """The pairs that one process on each side gives."""

    job: str
    draws: Sequence[Draw]


_Attempt = dict[SideName, _Printed]


class NumberSource:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        benchmark = plan.benchmark
        self._factor = base_unit(benchmark.unit)[1]
        self._batch = benchmark.batch if "seeds" in benchmark.placeholders else 1
        # Two pairs gain little from running at once, and a size is often of a file just written.
        at_once = benchmark.is_count and benchmark.mode == "auto" and not benchmark.deterministic
        self._mode = PARALLEL if at_once else ALTERNATE
        self.jobs = {name: JobState(plan.cases(name), self._mode) for name in plan.tasks}
        self._reliability = {
            name: Reliability(name, state, may_be_new=plan.may_be_new)
            for name, state in self.jobs.items()
        }
        self._hits: dict[str, list[float]] = {name: [] for name in plan.tasks}

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        chunks = [
            _Chunk(order.job, order.draws[start : start + self._batch])
            for order in orders
            for start in range(0, len(order.draws), self._batch)
        ]
        if self._mode == PARALLEL:
            yield from self._take_at_once(chunks)
            return
        for chunk in chunks:
            if self.jobs[chunk.job].ended is None:
                yield self._settle(chunk, self._in_turn(chunk), crowded=False)

    def _take_at_once(self, chunks: list[_Chunk]) -> Iterator[Batch]:
        failed: list[tuple[_Chunk, _Attempt]] = []
        stop_at = len(chunks)

        def run(lane: Lane, request: tuple[int, SideName]) -> _Printed | None:
            # After a failure nothing new starts, or every run of a hanging job would time out.
            nonlocal stop_at
            index, side = request
            if index > stop_at:
                return None
            printed = self._run(lane, chunks[index], side)
            stop_at = min(stop_at, index) if printed.run.problem else stop_at
            return printed

        requests = [(index, side) for index in range(len(chunks)) for side in SIDES]
        outcomes = self._runner.on_all_cores(run, requests)
        for chunk, baseline, candidate in zip(chunks, outcomes, outcomes, strict=False):
            if baseline is None or candidate is None:
                continue
            attempt: _Attempt = {"baseline": baseline, "candidate": candidate}
            if failed_sides(_runs(attempt)):
                failed.append((chunk, attempt))
            else:
                yield self._settle(chunk, attempt, crowded=True)
        for chunk, attempt in failed:
            if self.jobs[chunk.job].ended is None:
                yield self._settle(chunk, attempt, crowded=True)

    def _in_turn(self, chunk: _Chunk) -> _Attempt:
        return {
            side: self._run(self._runner.lane, chunk, side) for side in in_order(chunk.draws[0])
        }

    def _run(self, lane: Lane, chunk: _Chunk, side: SideName) -> _Printed:
        run = lane.alone(self._plan.tasks[chunk.job], side, [draw.seed for draw in chunk.draws])
        if run.problem:
            return _Printed(run)
        try:
            text = read_end(run.stdout, 4096 + _BYTES_A_LINE * len(chunk.draws))
            return _Printed(run, last_numbers(text, len(chunk.draws)))
        except ValueError as error:
            return _Printed(replace(run, problem=str(error), output=output_tail(run.stdout.parent)))

    def _settle(self, chunk: _Chunk, attempt: _Attempt, *, crowded: bool) -> Batch:
        reliability = self._reliability[chunk.job]
        if failed_sides(_runs(attempt)):
            first, attempt = attempt, self._in_turn(chunk)
            reliability.retried(chunk.draws[0].seed, _runs(first), _runs(attempt), crowded=crowded)
            if failed_sides(_runs(attempt)):
                return Batch(chunk.job)
            if self._mode == PARALLEL:
                self._stop_running_at_once()
        else:
            reliability.succeeded()
        (case,) = self.jobs[chunk.job].cases
        sides = zip(attempt["baseline"].numbers, attempt["candidate"].numbers, strict=True)
        readings = [self._reading(chunk.job, *numbers) for numbers in sides]
        if self._refuse_misses(chunk, readings):
            return Batch(chunk.job)
        pairs = zip(chunk.draws, readings, strict=True)
        return Batch(chunk.job, [Pair(draw, {case: reading}) for draw, reading in pairs])

    def _stop_running_at_once(self) -> None:
        self._mode = ALTERNATE
        for state in self.jobs.values():
            state.mode = ALTERNATE
            state.notes.append("the runs took turns because one failed while others were running")

    def _reading(self, job: str, baseline: float, candidate: float) -> Reading:
        penalty = self._plan.benchmark.penalty or 0.0
        self._hits[job] += filter(math.isfinite, (baseline, candidate))
        first, second = (each if math.isfinite(each) else penalty for each in (baseline, candidate))
        factor = self._factor
        return Reading(first * factor, second * factor, math.isinf(baseline), math.isinf(candidate))

    def _refuse_misses(self, chunk: _Chunk, readings: Sequence[Reading]) -> bool:
        """A miss is never dropped, and must never count as better than a hit."""
        missed = [each for each in readings if each.baseline_missed or each.candidate_missed]
        if not missed:
            return False
        benchmark, hits = self._plan.benchmark, self._hits[chunk.job]
        sign = 1 if benchmark.better == "lower" else -1
        if benchmark.penalty is None:
            remedy = "Set `penalty` to what a miss should count as."
        elif hits and sign * benchmark.penalty < sign * fmean(hits):
            remedy = f"Set `penalty` to something worse than a hit, which averages {fmean(hits):g}."
        else:
            return False
        state = self.jobs[chunk.job]
        side: SideName = "candidate" if missed[0].candidate_missed else "baseline"
        seed = chunk.draws[readings.index(missed[0])].seed
        reason = f"missed its target (it printed inf). {remedy}"
        state.failures.append(Failure(side=side, case=chunk.job, reason=reason, seed=seed))
        state.ended = Verdict.FAILED
        return True


def last_numbers(text: str, count: int) -> list[float]:
    """The numbers on the last lines that are not blank. Raises ValueError with the remedy."""
    lines = [line.strip() for line in text.splitlines() if line.strip()][-count:]
    wanted = "one number" if count == 1 else "one number a line for each seed"
    if len(lines) < count:
        raise ValueError(f"printed {len(lines) or 'no'} lines on stdout. End with {wanted}.")
    numbers = []
    for line in lines:
        try:
            number = float(line)
        except ValueError:
            number = math.nan
        if math.isnan(number) or LARGEST_NUMBER < abs(number) < math.inf:
            raise ValueError(
                f"printed {line[:60]!r}, which is not a number that can be used. "
                f"End stdout with {wanted}, such as 1234.5, without a unit or commas."
            )
        numbers.append(number)
    return numbers


def _runs(attempt: _Attempt) -> dict[SideName, Run]:
    return {side: printed.run for side, printed in attempt.items()}
