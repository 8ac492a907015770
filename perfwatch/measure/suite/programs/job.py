"""One compiled benchmark: the same number of iterations on both sides, in a process each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs, in_order
from perfwatch.measure.process.usage import Usage
from perfwatch.measure.sharing.records import Sharing
from perfwatch.measure.sources.job import Job, Place, timing_terms
from perfwatch.measure.suite.programs.harness import Figures, Harness, Program
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Case, Draw, Pair, Reading

# A short run finds the pace. A measured one lasts several turns on a shared core.
_PACE_S, _RUN_S = 0.01, 0.08
# How many times as long as a measured run its inputs may take to make.
_MOST_UNTIMED = 3
# Go's own limit, which a loop that was optimised away would reach.
_MOST_ITERATIONS = 10**9


class ProgramJob(Job):
    def __init__(
        self,
        plan: Plan,
        name: str,
        edit: Edit,
        harness: Harness,
        programs: Mapping[SideName, Program],
    ) -> None:
        cases = [plan.harness_case(name, metric) for metric in harness.metrics]
        super().__init__(plan, name, cases, timing_terms(plan, case=name, calibrates=True), edit)
        self._harness, self._programs = harness, programs
        self._own_name = name.removeprefix(programs["candidate"].prefix)
        self._iterations = 0
        self._needs_wall = ""

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        runs = self._run(place, draws[0]) if self.state.cases else self._calibrate(place, draws[0])
        runs = _evened(runs, self._harness.size_noise)
        return {side: self._timed_part(run, place) for side, run in runs.items()}

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        if self._needs_wall:
            self.terms = replace(self.terms, top=Sharing.ALONE, reason=self._needs_wall)
        old, new = runs["baseline"], runs["candidate"]
        readings = {
            case: Reading(_value(old, case), _value(new, case)) for case in self.state.cases
        }
        return [Pair(draws[0], readings)]

    def _calibrate(self, place: Place, draw: Draw) -> Runs:
        """It is taken alone, so nothing else reads what this sets."""
        self._iterations = 0
        runs = self._run(place, draw, _PACE_S)
        if not all(run.report for run in runs.values()):
            return runs
        slower_s = max(self._timed_part(run, place).usage.time_s for run in runs.values())
        slower_s = max(slower_s, *(run.report.untimed_s / _MOST_UNTIMED for run in runs.values()))
        self._iterations = max(1, round(_RUN_S / max(slower_s, _RUN_S / _MOST_ITERATIONS)))
        counts = {run.report.iterations for run in runs.values() if not run.report.paces_itself}
        if counts - {self._iterations}:
            runs = self._run(place, draw)
        reports: list[Figures] = [run.report for run in runs.values() if run.report]
        self._needs_wall = max((each.needs_wall for each in reports), default="")
        return runs

    def _run(self, place: Place, draw: Draw, seconds: float = _RUN_S) -> Runs:
        harness, lane, name = self._harness, place.lane, self._own_name
        programs = {side: self._programs[side] for side in in_order(draw)}
        commands = {
            side: harness.command(lane, program, name, draw.seed, seconds, self._iterations)
            for side, program in programs.items()
        }
        runs = place.run(commands, self.plan.task(self.name).timeout_s)
        return {side: harness.read(lane, programs[side], name, run) for side, run in runs.items()}

    def _timed_part(self, run: Run, place: Place) -> Run:
        if run.report:
            # Held to one core, a runtime does one thing at a time. The cross-check looks for more.
            usage = run.usage if place.core is None else replace(run.usage, overlap_s=0.0)
            return replace(run, usage=timed_part(usage, run.report, bool(self._needs_wall)))
        return run


def timed_part(process: Usage, figures: Figures, by_wall: bool) -> Usage:
    """One iteration of what the harness timed, on the clock of all other benchmarks.

    Waiting and overlap are known only for the whole process, its setup included. The timed part is
    given as much of each as fits into it, so that a sleep in the loop is never missed.
    """
    wall, cpu = figures.wall_s, figures.cpu_s
    if by_wall or process.waited_s is None or not figures.iterations:
        wall *= 1 - figures.queued_share
        return replace(process, wall_s=wall, cpu_s=cpu, waited_s=None, overlap_s=0.0)
    overlap = max(cpu - wall, min(process.overlap_s / figures.iterations, figures.most_overlap_s))
    fits = min(figures.most_waited_s, max(0.0, wall - cpu + overlap))
    waited = min(process.waited_s / figures.iterations, fits)
    return replace(process, wall_s=wall, cpu_s=cpu, waited_s=waited, overlap_s=overlap)


def _evened(runs: Runs, noise: float) -> Runs:
    """Sizes that differ by noise alone would keep the sides off the shared core."""
    faults = sorted(run.usage.page_faults for run in runs.values())
    memory = sorted(run.usage.peak_memory for run in runs.values())
    if any(larger > (1 + noise) * smaller for smaller, larger in (faults, memory)):
        return runs
    return {
        side: replace(run, usage=replace(run.usage, page_faults=faults[0], peak_memory=memory[0]))
        for side, run in runs.items()
    }


def _value(run: Run, case: Case) -> float:
    return run.usage.time_s if case.unit == "s" else float(run.report.others[case.metric])
