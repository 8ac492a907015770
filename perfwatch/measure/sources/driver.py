"""Taking pairs of any kind of job, each on the level that the ladder chooses, on all cores."""

import math
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from perfwatch.measure.failures import NO_TIME, Meaning
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane, Runner, Runs
from perfwatch.measure.sharing.records import Sharing, Step
from perfwatch.measure.sources.job import Job, Place
from perfwatch.measure.sources.progress import LadderProgress
from perfwatch.model.result import Verdict
from perfwatch.model.sampling import Batch, Draw, Order

# Each turn starts with caches that the other side has emptied, so short turns charge a program
# for its working set. Long ones no longer meet the same machine.
_SHORTEST_TURN_S, _LONGEST_TURN_S, _TURNS_IN_A_RUN = 0.01, 0.04, 8
# Once one case has failed, no other can raise a false alarm, and two tries are enough for each.
_ALPHA_ONCE_RED = 1 / 8


@dataclass
class _PairTaken:
    progress: LadderProgress
    step: Step
    draws: Sequence[Draw]
    is_evidence: bool
    # None if the time ran out before it could start.
    runs: Runs | None = None
    # Where it was taken, if it had company there.
    crowded_place: Place | None = None
    seconds: float = 0
    # Of the start that it shared with the rest of its strip.
    start_s: float = 0


class _Admission:
    """Lets through one pair that needs the machine to itself, or several that do not."""

    def __init__(self, lanes: int) -> None:
        self._lanes, self._free, self._queue = lanes, threading.Semaphore(lanes), threading.Lock()

    @contextmanager
    def held(self, *, whole: bool) -> Iterator[None]:
        count = self._lanes if whole else 1
        with self._queue:
            for _ in range(count):
                self._free.acquire()
        try:
            yield
        finally:
            self._free.release(count)


class Driver:
    """A source of pairs. It works in rounds, in which each job takes a pair in each lane."""

    def __init__(
        self, runner: Runner, jobs: Iterable[Job], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._runner, self._clock = runner, clock
        self._progress = {job.name: LadderProgress(job) for job in jobs}
        self.jobs = {name: progress.job.state for name, progress in self._progress.items()}
        self._deadline = math.inf
        self._failure_alphas: dict[str, float] = {}
        self._is_red = False
        for job in (progress.job for progress in self._progress.values()):
            # Its first order outlasts the pair that it has to take alone.
            if job.terms.calibrates and job.terms.top > Sharing.ALONE:
                job.state.at_once = runner.most_at_once

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        self._deadline = self._clock() + min(order.seconds_left for order in orders)
        wanted: dict[LadderProgress, list[Draw]] = {}
        for order in orders:
            progress = self._progress[order.job]
            progress.job.wanted, self._failure_alphas[order.job] = order.wanted, order.failure_alpha
            progress.afford(order.affordable)
            yield (batch := progress.deliver(0))
            # The order was made for the pairs that the job had then.
            if not batch.discard_earlier:
                wanted[progress] = list(order.draws)
        spare = random.Random(orders[0].draws[0].seed)
        try:
            while strips := self._round(wanted, spare):
                yield from self._run_round(strips)
                if self._clock() > self._deadline:
                    break
        finally:
            # After an interrupt, the lanes start nothing more.
            self._deadline = -math.inf

    def _width(self, progress: LadderProgress) -> int:
        if not progress.step.abreast:
            return 1
        runner = self._runner
        return max(1, runner.core_count // 2) if progress.job.terms.counts else runner.most_at_once

    def _round(
        self, wanted: dict[LadderProgress, list[Draw]], spare: random.Random
    ) -> list[list[_PairTaken]]:
        """Strips of pairs. A lane runs a strip in a row, so its jobs can share a start."""
        strips: dict[tuple[str, int], list[_PairTaken]] = defaultdict(list)
        due = {
            progress: draws
            for progress, draws in wanted.items()
            if not progress.job.state.ended and (draws or progress.step.checks)
        }
        width = max(map(self._width, due), default=1)
        for place, (progress, draws) in enumerate(due.items()):
            job, step = progress.job, progress.step
            group = job.state.group or job.name
            if not progress.gives_values:
                draw = Draw(spare.getrandbits(31), len(progress.history) % 2 == 0)
                at = place * width // len(due) if step.abreast else 0
                strips[group, at].append(_PairTaken(progress, step, [draw], is_evidence=False))
                continue
            for at in range(width if step.abreast or job.state.group else 1):
                if draws:
                    strips[group, at].append(_PairTaken(progress, step, draws[: job.batch], True))
                    del draws[: job.batch]
        return list(strips.values())

    def _run_round(self, strips: list[list[_PairTaken]]) -> Iterator[Batch]:
        pairs_taken = [taken for strip in strips for taken in strip]
        started, lanes = self._clock(), max(self._width(each.progress) for each in pairs_taken)
        machine, cores = _Admission(lanes), self._runner.cores
        # By the seed, so that two checks on one machine do not always meet on a core.
        first_core = pairs_taken[0].draws[0].seed

        def run_strip(lane: Lane, strip: list[_PairTaken]) -> None:
            core, shared_s = cores[(first_core + lane.index) % len(cores)], 0.0
            for taken in strip:
                job, place = taken.progress.job, _place(taken, lane, core)
                with machine.held(whole=not taken.step.abreast):
                    if (begun := self._clock()) > self._deadline:
                        break
                    job.prepare(place, taken.draws[0])
                    prepared = self._clock()
                    taken.runs = _run(job, place, taken.draws)
                    taken.crowded_place = place if job.had_company(place) else None
                    held = 1 if taken.step.abreast else lanes
                    taken.seconds = (self._clock() - prepared) * held
                    shared_s += (prepared - begun) * held
            for taken in strip:
                taken.start_s = shared_s

        list(self._runner.on_all_cores(run_strip, strips, lanes))
        busy = sum(each.seconds for each in pairs_taken) + sum(s[0].start_s for s in strips)
        scale = (self._clock() - started) / (busy or 1)
        spent: dict[LadderProgress, float] = defaultdict(float)
        starts: dict[LadderProgress, float] = defaultdict(float)
        for taken in (each for each in pairs_taken if each.runs):
            begun = self._clock()
            starts[taken.progress] += taken.start_s * scale
            if taken.runs and not taken.progress.job.state.ended:
                self._settle(taken, taken.runs)
            spent[taken.progress] += taken.seconds * scale + self._clock() - begun
        for progress, seconds in spent.items():
            progress.choose()
            progress.job.state.at_once = self._width(progress)
            yield replace(progress.deliver(seconds), start_s=starts[progress])

    def _settle(self, taken: _PairTaken, runs: Runs) -> None:
        progress, step, draws = taken.progress, taken.step, taken.draws
        job, first = progress.job, runs
        found = self._weigh(job, draws, runs, in_company=bool(taken.crowded_place))
        is_crowded = found.needs_retry and step.taken_on is not Sharing.ALONE
        place, spare = Place(self._runner.lane, observed=True, is_retry=True), _spare(draws)
        is_repeat = bool(taken.crowded_place)
        while found.needs_retry:
            # Each try is evidence of its own, and a hang is too dear to wait for another seed's.
            if not (is_repeat or any(run.stopped for run in runs.values())):
                draws = [each._replace(seed=spare.getrandbits(31)) for each in draws]
            job.prepare(place, draws[0])
            runs, is_repeat = _run(job, place, draws), False
            found = self._weigh(job, draws, runs, in_company=False)
        if found.verdict:
            return
        if taken.crowded_place and runs is not first:
            job.avoid_company(first, taken.crowded_place)
        step = replace(step, level=Sharing.ALONE, abreast=False) if is_crowded else step
        pairs = job.read(draws, runs)
        progress.record(step, runs, pairs if taken.is_evidence else [], failed=is_crowded)

    def _weigh(self, job: Job, draws: Sequence[Draw], runs: Runs, *, in_company: bool) -> Meaning:
        alpha = _ALPHA_ONCE_RED if self._is_red else self._failure_alphas[job.name]
        found = job.reliability.weigh(draws[0].seed, runs, alpha, in_company=in_company)
        self._is_red |= found.verdict is Verdict.FAILED
        return found


def _run(job: Job, place: Place, draws: Sequence[Draw]) -> Runs:
    def checked(run: Run) -> Run:
        seconds = None if run.problem or run.skipped else job.seconds(run)
        return run if seconds is None or seconds > 0 else run.failing(NO_TIME)

    return {side: checked(run) for side, run in job.run(place, draws).items()}


def _spare(draws: Sequence[Draw]) -> random.Random:
    return random.Random(f"again {draws[0].seed}")


def _place(taken: _PairTaken, lane: Lane, core: int) -> Place:
    history, level = taken.progress.history, taken.step.taken_on
    counts = taken.progress.job.terms.counts
    latest = history[-1].sides if history else ()
    run_s = min((run.time_s for run in latest), default=0)
    # Threads that work side by side must advance together, which takes the system's short turns.
    overlaps = any(run.overlap_s > _SHORTEST_TURN_S for run in latest)
    has_helpers = not history or any(run.has_helpers for each in history for run in each.sides)
    turn_s = min(_LONGEST_TURN_S, max(_SHORTEST_TURN_S, run_s / _TURNS_IN_A_RUN))
    return Place(
        lane,
        level,
        core=None if counts or level is Sharing.ALONE else core,
        turn_s=0 if overlaps else turn_s,
        observed=has_helpers and not counts,
        is_evidence=taken.is_evidence,
    )
