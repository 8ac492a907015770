"""Pairs of a number that the command prints: an evaluation count, a size, a time of its own."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run, read_end
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sharing.records import ALTERNATE, PARALLEL, Sharing, Terms
from perfwatch.measure.sources.job import Job, Place
from perfwatch.model.metric import Kind
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Draw, Pair, Reading
from perfwatch.units import base_unit, is_rate

# Cubes of larger numbers overflow in the tests of a mean.
LARGEST_NUMBER = 1e90
_BYTES_A_LINE = 200
_MODES = {Sharing.ALONE: ALTERNATE, Sharing.SHARED: PARALLEL}


class NumberJob(Job):
    def __init__(self, plan: Plan, name: str) -> None:
        benchmark, (case,) = plan.benchmark, plan.cases(name)
        # Two pairs gain little from running at once, and a size is often of a file just written.
        at_once = case.kind in (Kind.COUNT, Kind.STEADY) and benchmark.mode == "auto"
        terms = Terms(Sharing.SHARED if at_once else Sharing.ALONE, counts=True, modes=_MODES)
        super().__init__(plan, name, [case], terms)
        self.batch = benchmark.batch if "seeds" in benchmark.placeholders else 1
        self._unit, self._factor = base_unit(benchmark.unit)
        self._is_throughput = is_rate(self._unit) and case.better == "higher"
        self.state.warnings += plan.doubts(benchmark.measured[0])
        self._hits: list[float] = []

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        runs = place.run_task(self.plan.tasks[self.name], draws)
        return {side: self._with_numbers(run, len(draws)) for side, run in runs.items()}

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        sides = zip(runs["baseline"].report, runs["candidate"].report, strict=True)
        readings = [self._reading(*numbers) for numbers in sides]
        if self._refuse_misses(draws, readings):
            return []
        # The pairs of one process all started in the order of the first.
        return [
            Pair(Draw(draw.seed, draws[0].candidate_first), {self.state.cases[0]: reading})
            for draw, reading in zip(draws, readings, strict=True)
        ]

    def seconds(self, run: Run) -> float | None:
        return min(run.report) if self._unit == "s" else None

    def _with_numbers(self, run: Run, count: int) -> Run:
        if run.problem:
            return run
        try:
            numbers = last_numbers(read_end(run.stdout, 4096 + _BYTES_A_LINE * count), count)
            if self._is_throughput and max(numbers) <= 0:
                raise ValueError(f"printed {max(numbers):g} {self._unit}, so it did no work.")
        except ValueError as error:
            return run.failing(str(error))
        return replace(run, report=numbers)

    def _reading(self, baseline: float, candidate: float) -> Reading:
        penalty = self.plan.benchmark.penalty or 0.0
        self._hits += filter(math.isfinite, (baseline, candidate))
        first, second = (each if math.isfinite(each) else penalty for each in (baseline, candidate))
        factor = self._factor
        return Reading(first * factor, second * factor, math.isinf(baseline), math.isinf(candidate))

    def _refuse_misses(self, draws: Sequence[Draw], readings: Sequence[Reading]) -> bool:
        """A miss is never dropped, and must never count as better than a hit."""
        missed = [each for each in readings if each.baseline_missed or each.candidate_missed]
        if not missed:
            return False
        benchmark, hits = self.plan.benchmark, self._hits
        sign = 1 if benchmark.better == "lower" else -1
        if benchmark.penalty is None:
            remedy = "Set `penalty` to what a miss should count as."
        elif hits and sign * benchmark.penalty < sign * fmean(hits):
            remedy = f"Set `penalty` to something worse than a hit, which averages {fmean(hits):g}."
        else:
            return False
        side: SideName = "candidate" if missed[0].candidate_missed else "baseline"
        seed = draws[readings.index(missed[0])].seed
        reason = f"missed its target (it printed inf). {remedy}"
        self.reliability.refuse(side, reason, seed)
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
