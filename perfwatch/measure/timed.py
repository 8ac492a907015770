"""Pairs of a command's run time, peak memory and instructions."""

from collections.abc import Iterator, Sequence
from statistics import median

from perfwatch.measure import modes
from perfwatch.measure.instructions import InstructionJob
from perfwatch.measure.jobs import INSTRUCTIONS_JOB, Plan
from perfwatch.measure.machine import can_share_core
from perfwatch.measure.modes import ALTERNATE, CLOCKS, SHARED_CORE
from perfwatch.measure.process import Run
from perfwatch.measure.reliability import Reliability, failed_sides
from perfwatch.measure.runner import Lane, Runs
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import MAX_PAIRS, Batch, Case, Draw, JobState, Order, Pair, Reading
from perfwatch.units import format_amount

# The pilots are alternating pairs, and count as evidence if the job stays in that mode.
_PILOTS = 3
# A blip in the pilots gets this many pairs to fade before the job alternates for good.
_MOST_PILOTS = 5
# A run this long says enough about itself, and a cold start hardly shows in it.
_LONG_RUN_S = 2.0
# Pairs are given up only if the budget buys this many more.
_PAIRS_TO_START_AGAIN = 8
_RECURRENCES = 5
_NEAR_FLOOR = 1.1


class TimedSource:
    def __init__(self, plan: Plan, lane: Lane) -> None:
        self._jobs: dict[str, _TimedJob | InstructionJob] = {}
        for name, task in plan.tasks.items():
            cases = {case.metric: case for case in plan.cases(name)}
            if counted := cases.pop("instructions", None):
                job = name + INSTRUCTIONS_JOB
                self._jobs[job] = InstructionJob(
                    job, counted, task, lane, may_be_new=plan.may_be_new
                )
            if cases:
                self._jobs[name] = _TimedJob(plan, name, list(cases.values()), lane)
        self.jobs = {name: job.state for name, job in self._jobs.items()}

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        for order in orders:
            job = self._jobs[order.job]
            for draw in order.draws:
                if job.state.ended is None:
                    yield job.take(draw, order.affordable)

    def confirm(self, order: Order, case: Case, change: float) -> bool:
        return self._jobs[order.job].confirm(order, case, change)


class _TimedJob:
    def __init__(self, plan: Plan, name: str, cases: list[Case], lane: Lane) -> None:
        self._name, self._task, self._lane = name, plan.tasks[name], lane
        self._setting = plan.benchmark.mode
        self._threshold = plan.threshold("time", "s")
        self._timed = "time" in plan.benchmark.metrics
        self.state = JobState(cases, ALTERNATE, CLOCKS[ALTERNATE])
        self._reliability = Reliability(name, self.state, may_be_new=plan.may_be_new)
        self._history: dict[SideName, list[Run]] = {side: [] for side in SIDES}
        self._pairs = 0
        self._piloting = self._setting == "auto" and self._timed
        if self._setting != ALTERNATE and self._timed and not can_share_core():
            self._alternate("this system cannot pin a process to a core")
        elif self._setting == SHARED_CORE:
            self._set_mode(SHARED_CORE)

    def take(self, draw: Draw, affordable: float) -> Batch:
        mode = self.state.mode
        warmed_up = self._pairs == 1 and self._drop_warm_up(affordable)
        if self._piloting:
            self._weigh_pilots(affordable)
        runs = self._attempt(draw)
        discard = warmed_up or self.state.mode != mode
        if runs is None:
            return Batch(self._name, discard_earlier=discard)
        self._pairs += 1
        for side, run in runs.items():
            self._history[side].append(run)
        if self.state.mode == SHARED_CORE and not self._shared_core_holds():
            return Batch(self._name, discard_earlier=True)
        readings = {case: self._read(case, runs) for case in self.state.cases}
        return Batch(self._name, [Pair(draw, readings)], discard)

    def confirm(self, order: Order, case: Case, change: float) -> bool:
        """Two processes on one core can hurt each other's caches, so look at them apart too."""
        chosen = self.state.mode == SHARED_CORE and self._setting == "auto"
        if not chosen or order.affordable < 2 * len(order.draws):
            return True
        threshold = case.threshold.amount
        if case.threshold.unit is not None:
            threshold /= median(run.cpu_s for run in self._history["baseline"])
        changes: list[float] = []
        for draw in order.draws:
            runs = self._lane.alternate(self._task, draw)
            if failed_sides(runs):
                self._alternate("a run failed while a regression was being confirmed")
                return False
            changes.append(runs["candidate"].wall_s / runs["baseline"].wall_s - 1)
            if changes[-1] >= change:
                return True
        if modes.contradicts(changes, change, threshold):
            self._alternate("a slowdown on a shared core did not show when the sides ran apart")
        return self.state.mode == SHARED_CORE

    def _drop_warm_up(self, affordable: float) -> bool:
        """The first pair fills caches and writes byte code."""
        if self._is_long or affordable < _PAIRS_TO_START_AGAIN or not self._history["baseline"]:
            return False
        for runs in self._history.values():
            runs.clear()
        return True

    @property
    def _is_long(self) -> bool:
        return any(runs and runs[0].wall_s > _LONG_RUN_S for runs in self._history.values())

    def _weigh_pilots(self, affordable: float) -> None:
        if self._pairs < (1 if self._is_long else _PILOTS):
            return
        reason = modes.unseen_time(self._history, self._threshold)
        reason = reason or modes.different_working_sets(self._history)
        if reason is None and affordable < _PAIRS_TO_START_AGAIN:
            reason = "the budget is too small to give up the pilot runs"
        if reason is None:
            self._set_mode(SHARED_CORE)
        else:
            self._alternate(reason)
            self._piloting = self._pairs < _MOST_PILOTS

    def _attempt(self, draw: Draw) -> Runs | None:
        crowded = self.state.mode == SHARED_CORE
        runs = (self._lane.share_core if crowded else self._lane.alternate)(self._task, draw)
        if not failed_sides(runs):
            self._reliability.succeeded()
            return runs
        retry = self._lane.alternate(self._task, draw)
        self._reliability.retried(draw.seed, runs, retry, crowded=crowded)
        if crowded and self.state.ended is None:
            self._alternate("a run failed while the other side was running")
        return None if failed_sides(retry) else retry

    def _shared_core_holds(self) -> bool:
        reason = modes.unseen_time(self._history, self._threshold)
        if reason and self._setting == "auto":
            self._alternate(reason)
            # The pair that showed it is dropped with the rest, so wait until it can recur.
            self.state.min_pairs = min(_RECURRENCES * self._pairs, MAX_PAIRS)
            return False
        warning = f"{reason}, which the CPU time of mode shared-core does not show"
        if reason and self._pairs >= _PILOTS and warning not in self.state.warnings:
            self.state.warnings.append(warning)
        return True

    def _alternate(self, reason: str) -> None:
        self._set_mode(ALTERNATE)
        self.state.notes[:] = [f"the sides ran in turn because {reason}"]

    def _set_mode(self, mode: str) -> None:
        self._piloting = False
        self.state.mode, self.state.clock = mode, CLOCKS[mode]
        self.state.notes.clear()

    def _read(self, case: Case, runs: Runs) -> Reading:
        baseline, candidate = runs["baseline"], runs["candidate"]
        if case.metric == "memory":
            self._warn_at_memory_floor(baseline.peak_memory)
            return Reading(baseline.peak_memory, candidate.peak_memory)
        if self.state.mode == SHARED_CORE:
            return Reading(baseline.cpu_s, candidate.cpu_s)
        return Reading(baseline.wall_s, candidate.wall_s)

    def _warn_at_memory_floor(self, peak: int) -> None:
        if self._pairs == 1 and peak < _NEAR_FLOOR * (floor := self._lane.memory_floor):
            self.state.warnings.append(
                f"no process reads as smaller than {format_amount(floor, 'B')}, the size of the "
                "one that starts it, so growth below that is not seen"
            )
