"""Pairs of a command's run time, peak memory and instructions."""

from collections.abc import Iterator, Sequence
from itertools import count

from perfwatch.measure.plan import INSTRUCTIONS_JOB, Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.machine import can_share_core
from perfwatch.measure.process.runner import Lane, Runner, Runs, in_rounds
from perfwatch.measure.sharing import modes
from perfwatch.measure.sharing.crosscheck import CrossCheck, Times
from perfwatch.measure.sharing.modes import ALTERNATE, SHARED_CORE, Way
from perfwatch.measure.sources.instructions import InstructionJob
from perfwatch.measure.sources.reliability import Reliability, failed_sides
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import MAX_PAIRS, Batch, Case, Draw, JobState, Order, Pair, Reading
from perfwatch.units import format_amount

# The pilots are alternating pairs, and count as evidence if the job stays that way. A blip in them
# gets this many pairs to fade.
_MOST_PILOTS = 5
# A run this long says enough about itself, and a cold start hardly shows in it.
_LONG_RUN_S = 2.0
# Pairs are given up only if the budget buys this many more.
_PAIRS_TO_START_AGAIN = 8
_RECURRENCES = 5
_NEAR_FLOOR = 1.1


class TimedSource:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._jobs: dict[str, _TimedJob | InstructionJob] = {}
        for name, task in plan.tasks.items():
            cases = {case.metric: case for case in plan.cases(name)}
            if counted := cases.pop("instructions", None):
                job = name + INSTRUCTIONS_JOB
                self._jobs[job] = InstructionJob(
                    job, counted, task, runner.lane, may_be_new=plan.may_be_new
                )
            if cases:
                self._jobs[name] = _TimedJob(plan, name, list(cases.values()), runner)
        self.jobs = {name: job.state for name, job in self._jobs.items()}

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        for order in orders:
            job = self._jobs[order.job]
            for draws in in_rounds(order.draws, job.state):
                if isinstance(job, _TimedJob) and job.starts_again(order.affordable):
                    yield Batch(order.job, discard_earlier=True)
                    break
                yield job.take(draws, order.affordable)


class _TimedJob:
    def __init__(self, plan: Plan, name: str, cases: list[Case], runner: Runner) -> None:
        self._name, self._task = name, plan.tasks[name]
        self._runner, self._lane = runner, runner.lane
        self._setting = plan.benchmark.mode
        self._threshold = plan.threshold("time", "s")
        self._way = Way.SERIAL
        self.state = JobState(cases, *self._way.value)
        self._reliability = Reliability(name, self.state, may_be_new=plan.may_be_new)
        self._history: dict[SideName, list[Run]] = {side: [] for side in SIDES}
        self._pairs = 0
        # CPU times of the latest pair, and of the latest that ran alone.
        self._latest = self._pilot = (0.0, 0.0)
        self._cross_check: CrossCheck | None = None
        self._fits_abreast = self._needs_room = False
        timed = "time" in plan.benchmark.metrics
        self._piloting = self._setting == "auto" and timed
        if self._setting != ALTERNATE and timed and not can_share_core():
            self._arrange(Way.SERIAL, "this system cannot pin a process to a core")
        elif self._setting == SHARED_CORE:
            self._arrange(Way.SHARED)

    def starts_again(self, affordable: float) -> bool:
        """Weigh the first pairs. True if they were only a warm-up, or pilots for another way."""
        if not self._history["baseline"]:
            return False
        way, long = self._way, self._history["baseline"][0].wall_s > _LONG_RUN_S
        # The first pair fills caches and writes byte code.
        warm_up = self._pairs == 1 and not long and affordable >= _PAIRS_TO_START_AGAIN
        if self._piloting:
            self._weigh_pilots(affordable, warm_up)
        if warm_up:
            self._history = {side: [] for side in SIDES}
        return warm_up or self._way is not way

    def take(self, draws: Sequence[Draw], affordable: float) -> Batch:
        way, at_once = self._way, self.state.at_once
        pairs: list[Pair] = []
        for draw, first in self._runner.abreast(self._attempt, draws, at_once, failed_sides):
            runs = self._settle(draw, first)
            if runs is None:
                break
            self._remember(runs)
            pair = Pair(draw, {case: self._read(case, runs) for case in self.state.cases})
            if self._way is not way:
                return Batch(self._name, [pair], discard_earlier=True)
            if way is not Way.SERIAL:
                self._watch()
            if self._way is not way or self.state.at_once < at_once:
                return Batch(self._name, discard_earlier=True)
            pairs.append(pair)
        check = self._cross_check if self._way is way else None
        if check and (reason := check.objection(self._alone(draws[-1]), affordable)):
            self._arrange(Way.APART if way is Way.SHARED else Way.SERIAL, reason)
        changed = self._way is not way
        return Batch(self._name, [] if changed else pairs, discard_earlier=changed)

    def _alone(self, draw: Draw) -> Iterator[Times]:
        for at in count():
            runs = self._lane.alternate(self._task, Draw(draw.seed, at % 2 == 0))
            if failed_sides(runs):
                self._arrange(Way.SERIAL, "a run failed during a cross-check")
                self._settle(draw, runs)
                return
            yield _cpu_times(runs)

    def _attempt(self, lane: Lane, draw: Draw, core: int) -> Runs:
        if self._way is Way.SHARED:
            return lane.share_core(self._task, draw, core, modes.turn_for(min(self._latest)))
        if self._way is Way.APART:
            return lane.apart(self._task, draw, core)
        return lane.alternate(self._task, draw)

    def _settle(self, draw: Draw, first: Runs) -> Runs | None:
        """The pair, taken again alone if it failed. None if it failed again."""
        if not failed_sides(first):
            self._reliability.succeeded()
            return first
        crowded = self._way is not Way.SERIAL
        retry = self._lane.alternate(self._task, draw)
        self._reliability.retried(draw.seed, first, retry, crowded=crowded)
        if crowded and self.state.ended is None:
            self._arrange(Way.SERIAL, "a run failed while another was running")
        return None if failed_sides(retry) else retry

    def _remember(self, runs: Runs) -> None:
        self._pairs += 1
        for side, run in runs.items():
            self._history[side].append(run)
        self._latest = _cpu_times(runs)
        if self._way is Way.SERIAL:
            self._pilot = self._latest
        elif self._cross_check:
            self._cross_check.pairs.append(self._latest)
        self._fits_abreast = all(map(modes.fits_abreast, runs.values()))
        # The first pair may only have written byte code.
        self._needs_room |= not self._fits_abreast and self._pairs > 1
        self._set_at_once()

    def _weigh_pilots(self, affordable: float, warm_up: bool) -> None:
        unseen = modes.unseen_time(self._history, self._threshold)
        different = modes.different_working_sets(self._history)
        if affordable < _PAIRS_TO_START_AGAIN:
            small = "the budget is too small to give up the pilot runs"
            self._arrange(Way.SERIAL, unseen or different or small)
        elif unseen or (different and warm_up):
            self._arrange(Way.SERIAL, unseen or different)
            self._piloting = self._pairs < _MOST_PILOTS
        else:
            self._arrange(Way.APART if different else Way.SHARED, different)

    def _watch(self) -> None:
        unseen = modes.unseen_time(self._history, self._threshold)
        if self._setting != "auto":
            warning = f"{unseen}, which the CPU time of mode shared-core does not show"
            if unseen and self._pairs > 2 and warning not in self.state.warnings:
                self.state.warnings.append(warning)
        elif unseen:
            self._arrange(Way.SERIAL, unseen)
            # The pair that showed it is dropped with the rest, so wait until it can recur.
            self.state.min_pairs = min(_RECURRENCES * self._pairs, MAX_PAIRS)
        elif self._way is Way.SHARED and (different := modes.different_working_sets(self._history)):
            self._arrange(Way.APART, different)

    def _arrange(self, way: Way, reason: str | None = None) -> None:
        self._way, self._piloting = way, False
        self._cross_check = None
        if self._setting == "auto" and way is not Way.SERIAL:
            self._cross_check = CrossCheck(self._pilot, self._threshold, shared=way is Way.SHARED)
        self.state.mode, self.state.clock = way.value
        self.state.notes[:] = [f"the sides ran in turn because {reason}"] if reason else []
        self._set_at_once()

    def _set_at_once(self) -> None:
        abreast = self._way is not Way.SERIAL and self._fits_abreast and not self._needs_room
        self.state.at_once = self._runner.most_at_once if abreast else 1

    def _read(self, case: Case, runs: Runs) -> Reading:
        baseline, candidate = runs["baseline"], runs["candidate"]
        if case.metric == "memory":
            self._warn_at_memory_floor(baseline.peak_memory)
            return Reading(baseline.peak_memory, candidate.peak_memory)
        if self._way is Way.SERIAL:
            return Reading(baseline.wall_s, candidate.wall_s)
        return Reading(baseline.cpu_s, candidate.cpu_s)

    def _warn_at_memory_floor(self, peak: int) -> None:
        if self._pairs == 1 and peak < _NEAR_FLOOR * (floor := self._lane.memory_floor):
            self.state.warnings.append(
                f"no process reads as smaller than {format_amount(floor, 'B')}, the size of the "
                "one that starts it, so growth below that is not seen"
            )


def _cpu_times(runs: Runs) -> Times:
    return runs["baseline"].cpu_s, runs["candidate"].cpu_s
