"""Taking pairs of any kind of job, each on the rung that the ladder chooses, on all cores."""

import math
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from perfwatch.measure.process.runner import Lane, Runner, Runs
from perfwatch.measure.sharing.records import Rung, Step
from perfwatch.measure.sources.climb import Climb
from perfwatch.measure.sources.job import Job, Place
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.model.sampling import Batch, Draw, Order

# Each turn starts with caches that the other side has emptied, so short turns charge a program
# for its working set. Long ones no longer meet the same machine.
_SHORTEST_TURN_S, _LONGEST_TURN_S, _TURNS_IN_A_RUN = 0.01, 0.04, 8


@dataclass
class _Attempt:
    climb: Climb
    step: Step
    draws: Sequence[Draw]
    is_evidence: bool
    # None if the time ran out before it could start.
    runs: Runs | None = None
    seconds: float = 0


class _Machine:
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
        self._climbs = {job.name: Climb(job) for job in jobs}
        self.jobs = {name: climb.job.state for name, climb in self._climbs.items()}
        self._deadline = math.inf
        for job in (climb.job for climb in self._climbs.values()):
            # Its first order outlasts the pair that it has to take alone.
            if job.terms.calibrates and job.terms.top > Rung.ALONE:
                job.state.at_once = runner.most_at_once

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        self._deadline = self._clock() + min(order.seconds_left for order in orders)
        wanted: dict[Climb, list[Draw]] = {}
        for order in orders:
            climb = self._climbs[order.job]
            climb.job.wanted = order.wanted
            climb.afford(order.affordable)
            yield (batch := climb.deliver(0))
            # The order was made for the pairs that the job had then.
            if not batch.discard_earlier:
                wanted[climb] = list(order.draws)
        spare = random.Random(orders[0].draws[0].seed)
        try:
            while strips := self._round(wanted, spare):
                yield from self._run_round(strips)
                if self._clock() > self._deadline:
                    break
        finally:
            # After an interrupt, the lanes start nothing more.
            self._deadline = -math.inf

    def _width(self, climb: Climb) -> int:
        if not climb.step.abreast:
            return 1
        runner = self._runner
        return max(1, runner.core_count // 2) if climb.job.terms.counts else runner.most_at_once

    def _round(self, wanted: dict[Climb, list[Draw]], spare: random.Random) -> list[list[_Attempt]]:
        """Strips of attempts. A lane runs a strip in a row, so its jobs can share a start."""
        strips: dict[tuple[str, int], list[_Attempt]] = defaultdict(list)
        due = {
            climb: draws
            for climb, draws in wanted.items()
            if not climb.job.state.ended and (draws or climb.step.checks)
        }
        width = max(map(self._width, due), default=1)
        for climb, draws in due.items():
            job, step = climb.job, climb.step
            group = job.state.group or job.name
            if not climb.gives_values:
                draw = Draw(spare.getrandbits(31), len(climb.history) % 2 == 0)
                strips[group, 0].append(_Attempt(climb, step, [draw], is_evidence=False))
                continue
            for at in range(width if step.abreast or job.state.group else 1):
                if draws:
                    strips[group, at].append(_Attempt(climb, step, draws[: job.batch], True))
                    del draws[: job.batch]
        return list(strips.values())

    def _run_round(self, strips: list[list[_Attempt]]) -> Iterator[Batch]:
        attempts = [attempt for strip in strips for attempt in strip]
        started, lanes = self._clock(), max(self._width(each.climb) for each in attempts)
        machine, cores = _Machine(lanes), self._runner.cores
        # By the seed, so that two checks on one machine do not always meet on a core.
        first_core = attempts[0].draws[0].seed

        def run_strip(lane: Lane, strip: list[_Attempt]) -> None:
            core, shared_s = cores[(first_core + lane.index) % len(cores)], 0.0
            for attempt in strip:
                job, place = attempt.climb.job, _place(attempt, lane, core)
                with machine.held(whole=not attempt.step.abreast):
                    if (begun := self._clock()) > self._deadline:
                        break
                    job.prepare(place, attempt.draws[0])
                    prepared = self._clock()
                    attempt.runs = job.run(place, attempt.draws)
                    held = 1 if attempt.step.abreast else lanes
                    attempt.seconds = (self._clock() - prepared) * held
                    shared_s += (prepared - begun) * held
            for attempt in strip:
                attempt.seconds += shared_s / len(strip)

        list(self._runner.on_all_cores(run_strip, strips, lanes))
        scale = (self._clock() - started) / (sum(each.seconds for each in attempts) or 1)
        spent: dict[Climb, float] = defaultdict(float)
        for attempt in attempts:
            begun = self._clock()
            if attempt.runs and not attempt.climb.job.state.ended:
                self._settle(attempt, attempt.runs)
            spent[attempt.climb] += attempt.seconds * scale + self._clock() - begun
        for climb, seconds in spent.items():
            climb.choose()
            climb.job.state.at_once = self._width(climb)
            yield climb.deliver(seconds)

    def _settle(self, attempt: _Attempt, runs: Runs) -> None:
        climb, step, draws = attempt.climb, attempt.step, attempt.draws
        job, crowded = climb.job, False
        if failed_sides(runs):
            crowded = step.taken_on is not Rung.ALONE
            place = Place(self._runner.lane, observed=True, is_retry=True)
            runs = job.retry(place, draws, runs, crowded=crowded)
            step = replace(step, rung=Rung.ALONE, abreast=False) if crowded else step
        else:
            job.reliability.succeeded()
        lost = bool(failed_sides(runs) or job.state.ended)
        if crowded or not lost:
            pairs = [] if lost else job.read(draws, runs)
            climb.record(step, runs, pairs if attempt.is_evidence else [], failed=crowded)


def _place(attempt: _Attempt, lane: Lane, core: int) -> Place:
    history, rung = attempt.climb.history, attempt.step.taken_on
    counts = attempt.climb.job.terms.counts
    latest = history[-1].sides if history else ()
    run_s = min((run.time_s for run in latest), default=0)
    # Threads that work side by side must advance together, which takes the system's short turns.
    overlaps = any(run.overlap_s > _SHORTEST_TURN_S for run in latest)
    has_helpers = not history or any(run.has_helpers for each in history for run in each.sides)
    turn_s = min(_LONGEST_TURN_S, max(_SHORTEST_TURN_S, run_s / _TURNS_IN_A_RUN))
    return Place(
        lane,
        rung,
        core=None if counts or rung is Rung.ALONE else core,
        turn_s=0 if overlaps else turn_s,
        observed=has_helpers and not counts,
        is_evidence=attempt.is_evidence,
    )
