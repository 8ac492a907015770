"""What a harness wrote, in the one shape that every reader returns."""

from dataclasses import dataclass, field, replace
from statistics import median

from perfwatch.model.result import Better

EVALUATIONS_TO_TARGET = "evaluations to target"
AT_MOST = (
    "the harness records the highest peak so far, and an earlier command's hid this one's. "
    "Give the command a run of its own, or put it first"
)


@dataclass(frozen=True, slots=True)
class Selector:
    """What the harness's own filter knows a benchmark by. Nothing in it is escaped.

    `name` is the pytest node id, the Google Benchmark run name, the Criterion id, the Go name as
    printed (a trailing `-8` may be the CPU count or part of the name), and so on.
    `scope` is the Go package, the cargo target, the JMH mode or the vitest file.
    """

    name: str
    scope: str = ""
    params: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class OptimiserRun:
    """One run of an optimiser: (evaluations, objective value) as logged, and what it spent."""

    steps: tuple[tuple[float, float], ...]
    spent: float


@dataclass(frozen=True, slots=True)
class Series:
    """One metric of one benchmark, in base units. `name` and `metric` identify it."""

    name: str
    metric: str
    unit: str
    # None where neither the file nor the unit tells.
    better: Better | None
    # The values of each process, or of each seeded run. None is empty.
    # Timings whose processes the file does not mark are one run.
    runs: tuple[tuple[float, ...], ...]
    selector: Selector
    # True where a run holds only the harness's own median, of `reported` samples if it says.
    summary_only: bool = False
    reported: int | None = None
    # Positions in `runs`. A failed run's time is no result; a missed one holds what it spent.
    failed_runs: tuple[int, ...] = ()
    missed: tuple[int, ...] = ()
    # The harness could tell only that the true values are no higher than these.
    at_most: bool = False
    # Changes with the benchmark's own code.
    revision: str | None = None
    # Optimisers only: the course of each run, and the objective value to reach if one is known.
    progress: tuple[OptimiserRun, ...] = field(default=(), repr=False)
    target: float | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.metric

    @property
    def values(self) -> tuple[float, ...]:
        """Those of the runs that did not fail."""
        return tuple(value for run in self._good_runs for value in run)

    @property
    def run_values(self) -> tuple[float, ...]:
        """The independent evidence: one value, the median, for each run that did not fail."""
        return tuple(map(median, self._good_runs))

    @property
    def _good_runs(self) -> list[tuple[float, ...]]:
        failed = set(self.failed_runs)
        return [run for index, run in enumerate(self.runs) if index not in failed]

    def evaluations_to(self, target: float) -> "Series":
        """From an optimiser's best values, the evaluations that each run needed for `target`."""
        sign = -1 if self.better == "higher" else 1
        hits = [
            next((count for count, value in run.steps if sign * value <= sign * target), None)
            for run in self.progress
        ]
        return replace(
            self,
            metric=EVALUATIONS_TO_TARGET,
            unit="evaluations",
            better="lower",
            runs=tuple(
                (run.spent if hit is None else hit,)
                for hit, run in zip(hits, self.progress, strict=True)
            ),
            missed=tuple(index for index, hit in enumerate(hits) if hit is None),
            progress=(),
            target=target,
        )


@dataclass(frozen=True, slots=True)
class NoResult:
    """A benchmark that the file names without a result."""

    name: str
    reason: str
    skipped: bool = False


@dataclass(frozen=True, slots=True)
class NotANumber:
    """A NaN that is no failure by itself: a counter divided by zero, or asv's mark for a skip."""

    name: str
    metric: str
    revision: str | None = None


@dataclass(frozen=True, slots=True)
class Readout:
    """A file, a folder or a harness's output. A valid one may hold no benchmark at all."""

    source: str
    format: str
    series: tuple[Series, ...] = ()
    failed: tuple[NoResult, ...] = ()
    skipped: tuple[NoResult, ...] = ()
    not_numbers: tuple[NotANumber, ...] = ()
    # The commit or algorithm that was measured, and the processor, where the file says.
    subject: str | None = None
    processor: str | None = None
    # The harness's closing line is missing, so benchmarks may be too.
    unfinished: bool = False
    notices: tuple[str, ...] = ()
