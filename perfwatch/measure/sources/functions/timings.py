"""Pairs of the time that a function's call takes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import count

from perfwatch.measure.process.machine import can_share_core
from perfwatch.measure.process.runner import Lane
from perfwatch.measure.sharing import modes
from perfwatch.measure.sharing.crosscheck import CrossCheck, Times
from perfwatch.measure.sharing.modes import ALTERNATE, SHARED_CORE
from perfwatch.measure.sources.functions.job import FunctionJob
from perfwatch.measure.sources.functions.pace import Pace, choose_pace, works_elsewhere
from perfwatch.measure.sources.functions.workers import Replies, Request, runs_of
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.model.result import SIDES
from perfwatch.model.sampling import Batch, Draw, Kind, Pair, Reading

_SETUP_ONCE = (
    "setup ran once in each process, since it is slow and repeated calls took as long as the "
    "first. `number = 1` runs it before each call"
)


class Timings:
    def __init__(self, job: FunctionJob) -> None:
        self._job, self._state = job, job.state
        self._setting = job.plan.benchmark.mode
        self._pace: Pace | None = None
        # One worker ends before the other starts.
        self._apart = self._setting == ALTERNATE
        self._sees_waits = self._has_setup = False
        self._cross_check: CrossCheck | None = None
        self._turn_s = 0.0

    def take(self, draws: Sequence[Draw], affordable: float) -> Batch:
        job, state = self._job, self._state
        if self._pace is None:
            self._pace = self._calibrate(draws[0])
            # With a core to spare, the first pair is better taken along with the second.
            if self._pace is None or state.at_once > 1:
                return Batch(job.name)
        before = self._arrangement
        pairs: list[Pair] = []
        for draw, first in job.runner.abreast(self._attempt, draws, state.at_once, _failed):
            replies = self._settle(draw, first)
            if replies and state.mode == SHARED_CORE and not self._holds(replies, self._pace):
                replies = None
            new = [Pair(draw, {state.cases[0]: self._read(replies)})] if replies else []
            if self._arrangement != before:
                return Batch(job.name, new, discard_earlier=True)
            pairs += new
            if state.ended:
                break
        if self._cross_check and state.mode == SHARED_CORE and not state.ended:
            self._cross_check.pairs += [pair.readings[state.cases[0]][:2] for pair in pairs]
            if reason := self._cross_check.objection(self._alone(draws[-1]), affordable):
                self._separate(reason)
        changed = self._arrangement != before
        return Batch(job.name, [] if changed else pairs, discard_earlier=changed)

    def _alone(self, draw: Draw) -> Iterator[Times]:
        assert self._pace is not None
        request = _request(self._pace, None)
        for at in count():
            replies = self._job.apart(Draw(draw.seed, at % 2 == 0), request)
            if _failed(replies):
                self._separate("a run failed during a cross-check")
                self._job.settle(draw, request, replies)
                return
            yield self._read(replies)[:2]

    @property
    def _arrangement(self) -> object:
        return self._pace, self._state.mode, self._apart, self._state.at_once

    def _calibrate(self, draw: Draw) -> Pace | None:
        """Each side runs alone and on all cores, so that it shows what it would use."""
        job, request = self._job, {"action": "calibrate"}
        replies = job.settle(draw, request, job.apart(draw, request))
        if replies is None:
            return None
        job.open_case(Kind.TIMING)
        reports, runs = [reply.report for reply in replies.values()], runs_of(replies)
        self._sees_waits = all(report["sees_waits"] for report in reports)
        self._has_setup = any(report["has_setup"] for report in reports)
        self._state.clock = "wall"
        if not self._apart and not can_share_core():
            self._unpin("this system cannot pin a process to a core")
        elif not self._apart:
            self._state.mode, self._state.clock = SHARED_CORE, "cpu"
            self._unpin_if_parallel(replies)
        alike = not modes.different_working_sets({side: [run] for side, run in runs.items()})
        may_overlap = self._state.mode == SHARED_CORE and self._sees_waits and alike
        pace = choose_pace(
            reports, min(run.cpu_s for run in runs.values()), may_overlap=may_overlap
        )
        if self._has_setup and not pace.fresh:
            self._state.notes.append(_SETUP_ONCE)
        self._turn_s = modes.turn_for(min(report["value"] for report in reports))
        if self._setting == "auto":
            pilot = replies["baseline"].report["value"], replies["candidate"].report["value"]
            self._cross_check = CrossCheck(pilot, self._state.cases[0].threshold, shared=True)
        by_cpu = self._state.mode == SHARED_CORE and self._sees_waits
        if by_cpu and all(map(modes.fits_abreast, runs.values())):
            self._state.at_once = job.runner.most_at_once
        return pace

    def _attempt(self, lane: Lane, draw: Draw, core: int) -> Replies:
        assert self._pace is not None
        request = _request(self._pace, core if self._state.mode == SHARED_CORE else None)
        if self._apart:
            return self._job.apart(draw, request)
        return self._job.together(lane, draw, request, self._turn_s if self._pace.overlap else 0)

    def _settle(self, draw: Draw, first: Replies) -> Replies | None:
        job, pace, crowded, failed = self._job, self._pace, not self._apart, _failed(first)
        assert pace is not None
        if failed and self._has_setup and not pace.fresh:
            # The calls may have used up what setup made.
            self._pace = replace(pace, number=1, samples=1, fresh=True)
            self._state.notes.remove(_SETUP_ONCE)
            ((_, again),) = job.runner.abreast(self._attempt, [draw], 1, _failed)
            return self._settle(draw, again)
        replies = job.settle(draw, _request(pace, None), first, crowded=crowded)
        if failed and crowded and self._state.ended is None:
            self._separate("a run failed while the other side was running")
        return replies

    def _holds(self, replies: Replies, pace: Pace) -> bool:
        """Whether a pair from a shared core stands. If not, later ones are taken another way."""
        waited = any(reply.report["waited"] for reply in replies.values())
        if self._unpin_if_parallel(replies) or (pace.overlap and waited):
            self._pace = replace(pace, overlap=False)
            return False
        if waited and self._state.at_once > 1:
            # It is then judged on wall time, which other pairs would disturb.
            self._state.at_once = 1
            return False
        return True

    def _unpin_if_parallel(self, replies: Replies) -> bool:
        for side in SIDES:
            if works_elsewhere(replies[side].report):
                reason = f"the {side} works in several threads or processes"
                if self._setting == "auto":
                    self._unpin(reason)
                    return True
                warning = f"{reason}, which mode shared-core may hold to one core"
                if warning not in self._state.warnings:
                    self._state.warnings.append(warning)
        return False

    def _unpin(self, reason: str) -> None:
        self._state.mode, self._state.clock, self._state.at_once = ALTERNATE, "wall", 1
        self._state.notes.append(f"the sides took turns on all cores because {reason}")

    def _separate(self, reason: str) -> None:
        self._state.mode, self._state.clock, self._apart = ALTERNATE, "wall", True
        self._state.at_once = 1
        self._state.notes.append(f"one side ran after the other because {reason}")

    def _read(self, replies: Replies) -> Reading:
        """Where neither side waits, wall time is CPU time plus what other programs took."""
        reports = [replies[side].report for side in SIDES]
        busy = not any(report["waited"] or works_elsewhere(report) for report in reports)
        by_cpu = self._state.mode == SHARED_CORE and self._sees_waits and busy
        if not by_cpu:
            self._state.clock = "wall"
        baseline, candidate = (report["cpu_s" if by_cpu else "value"] for report in reports)
        return Reading(baseline, candidate)


def _failed(replies: Replies) -> bool:
    return bool(failed_sides(runs_of(replies)))


def _request(pace: Pace, core: int | None) -> Request:
    return {"action": "time", "pace": {**asdict(pace), "core": core}}
