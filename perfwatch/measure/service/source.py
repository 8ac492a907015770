"""A service's requests as a source of pairs. Each request is a job, and so is the peak memory."""

import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile

from perfwatch.config.requests import Request
from perfwatch.errors import MeasureError
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner, Runs
from perfwatch.measure.selection import Selection, matches
from perfwatch.measure.service import turns
from perfwatch.measure.service.load import load_job
from perfwatch.measure.service.server import Servers, running
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.sources.reliability import Reliability
from perfwatch.measure.suite.adapter import ListedCase, Listing, Suite
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.metric import CPU, MEMORY, TAIL, TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, Case, Draw, JobState, Order, Pair, PairSource, Reading
from perfwatch.units import format_amount

MODE = "taking-turns"
_OTHER_SIZE = 1.5
_FIRST = AddedClock.FIRST_CALL


def service_source(plan: Plan, runner: Runner) -> PairSource:
    if sys.platform != "linux" and {CPU, MEMORY} & set(plan.benchmark.measured):
        raise MeasureError(
            f"Only Linux tells a server's CPU time and memory. Give {plan.name} `metrics: [time]`."
        )
    if plan.benchmark.command:
        return Driver(runner, [load_job(plan, runner)])
    return SuiteSource(plan, ServiceSuite(plan, runner))


class _RequestJob:
    def __init__(self, name: str, state: JobState, request: Request | None, edit: Edit) -> None:
        self.name, self.state, self.request = name, state, request
        self.reliability = Reliability(name, self.state, edit)
        # It joins the job's cases if the first pair shows a first answer that does more.
        self.first_call: Case | None = None
        self.wanted: Collection[Case] = ()
        self._has_pairs = False

    @property
    def wants_first_call(self) -> bool:
        return self.first_call in self.wanted

    def measure(self, servers: Servers, request: Request, seed: int) -> Runs:
        later = {case.metric for case in self.wanted if case is not self.first_call}
        if not later:
            return turns.ask_once(servers, request, seed)
        return turns.measure(servers, request, seed, tail=TAIL.name in later)

    def pair(self, draw: Draw, runs: Runs) -> Pair:
        old, new = (runs[side].report for side in SIDES)
        self._compare_sizes(old.size, new.size)
        cases, first = self.state.cases, self.first_call
        # Either side may show it, so that the choice favours neither.
        if first and not self._has_pairs and any(map(_starts_slowly, (old, new))):
            cases += [first] * (first not in cases)
        self._has_pairs = True
        readings = {
            case: Reading(old.first_s, new.first_s)
            if case is first
            else Reading(old.by_metric[case.metric], new.by_metric[case.metric])
            for case in cases
        }
        return Pair(draw, readings)

    def _compare_sizes(self, old: float, new: float) -> None:
        if max(old, new) > _OTHER_SIZE * min(old, new) and not self.state.warnings:
            self.state.warnings.append(
                f"the answer to {self.name} went from {format_amount(old, 'B')} to "
                f"{format_amount(new, 'B')}, so the sides may not do the same work"
            )


class ServiceSuite(Suite):
    """A round starts both servers and gives each job one pair, all with the same seed."""

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._requests = plan.benchmark.named_requests(plan.name)
        metrics = plan.benchmark.measured
        of_requests = [metric for metric in metrics if metric != MEMORY]
        self._listed = {
            name: ListedCase(metrics=of_requests) for name in self._requests if of_requests
        }
        if MEMORY in metrics:
            self._listed[plan.name] = ListedCase(metrics=[MEMORY])

    def list(self) -> Mapping[SideName, Listing]:
        return dict.fromkeys(SIDES, Listing(self._listed))

    def edit(self, name: str) -> Edit:
        return Edit.ADDED if name in self._plan.added else Edit.NONE

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        plan, self._jobs = self._plan, {}
        for name, edit in edits.items():
            cases = [plan.case(name, metric) for metric in self._listed[name].metrics]
            state, first = JobState(cases, MODE, group=plan.name), name + _FIRST.suffix
            job = self._jobs[name] = _RequestJob(name, state, self._requests.get(name), edit)
            if TIME in self._listed[name].metrics and not matches(plan.exclude, first):
                job.first_call = plan.with_margin(first, _FIRST.fraction, _FIRST.seconds)
                cases += [job.first_call] * (first in plan.revisited)
        return {name: job.state for name, job in self._jobs.items()}

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        deadline = time.monotonic() + min(order.seconds_left for order in orders)
        ordered = {order.job: order for order in orders}
        # In the config's order, which has the memory last.
        left = {
            job: list(ordered[name].draws) for name, job in self._jobs.items() if name in ordered
        }
        for job in left:
            job.wanted = ordered[job.name].wanted or job.state.cases
        alpha = min(order.failure_alpha for order in orders)
        while due := [job for job, draws in left.items() if draws and not job.state.ended]:
            for batch in self._take_round(due, left[due[0]][0], alpha):
                del left[self._jobs[batch.job]][0]
                yield batch
            if time.monotonic() > deadline:
                break

    def _take_round(self, jobs: Sequence[_RequestJob], draw: Draw, alpha: float) -> Iterator[Batch]:
        started = time.monotonic()
        latest, seconds = self._round(jobs, draw)
        taken = latest
        while failed := [
            job
            for job, runs in taken.items()
            if job.reliability.weigh(draw.seed, runs, alpha).needs_retry
        ]:
            taken = self._round(failed, draw)[0]
            latest |= taken
        start_s = time.monotonic() - started - sum(seconds.values())
        for at, (job, runs) in enumerate(latest.items()):
            _drop_repeats(job, [*latest][:at])
            is_whole = not job.state.ended and all(run.report for run in runs.values())
            pairs = [job.pair(draw, runs)] if is_whole else []
            yield Batch(job.name, pairs, seconds=seconds[job], start_s=start_s)

    def _round(
        self, jobs: Sequence[_RequestJob], draw: Draw
    ) -> tuple[dict[_RequestJob, Runs], dict[_RequestJob, float]]:
        """It ends at the job that breaks a server. One that never started fails every job."""
        plan, runs, seconds = self._plan, dict[_RequestJob, Runs](), dict[_RequestJob, float]()
        lane, task = self._runner.server_lane, plan.task(plan.name)
        with running(lane, task, plan.benchmark.ready, draw) as servers:
            sent = {job.name for job in jobs}
            for job in jobs:
                begun = time.monotonic()
                for name in self._before(job.name) if job.wants_first_call else ():
                    if name not in sent:
                        sent.add(name)
                        turns.ask_once(servers, self._requests[name], draw.seed)
                runs[job] = (
                    job.measure(servers, job.request, draw.seed)
                    if job.request
                    else self._memory(servers, draw, sent={each.name for each in runs})
                )
                seconds[job] = time.monotonic() - begun
                if any(server.fault and server.was_ready for server in servers.values()):
                    break
        return runs, seconds

    def _before(self, name: str) -> Iterator[str]:
        """The requests that pay for what a server sets up once, whichever comes first.

        They go first even when settled, so that a first call is the same work in every pair.
        """
        ended = {each for each, job in self._jobs.items() if job.state.ended}
        plan, is_asked_for = self._plan, name + _FIRST.suffix in self._plan.revisited
        selection = Selection(exclude=plan.exclude) if is_asked_for else plan.selection
        for other in takewhile(lambda each: each != name, self._requests):
            if selection.takes(other) and other not in ended | plan.added:
                yield other

    def _memory(self, servers: Servers, draw: Draw, sent: set[str]) -> Runs:
        """After every request that both sides have, including those that are settled."""
        ended = {name for name, job in self._jobs.items() if job.state.ended}
        passed = sent | ended | self._plan.added
        for name, request in self._requests.items():
            if name not in passed and not matches(self._plan.exclude, name):
                turns.measure(servers, request, draw.seed, tail=False)
        return {
            side: server.outcome(
                turns.ServerFigures({MEMORY.name: server.tree.peak_memory()}, size=0)
            )
            for side, server in servers.items()
        }


def _drop_repeats(job: _RequestJob, earlier: Sequence[_RequestJob]) -> None:
    """A server that did not start fails every job, but its log is shown once."""
    told = {(each.side, each.reason) for other in earlier for each in other.state.failures}
    job.state.failures[:] = [
        each for each in job.state.failures if (each.side, each.reason) not in told
    ]


def _starts_slowly(figures: turns.ServerFigures) -> bool:
    extra_s = figures.first_s - figures.usual_s
    return extra_s > max(_FIRST.fraction * figures.usual_s, _FIRST.seconds)
