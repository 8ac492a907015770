"""A service's requests as a source of pairs. Each request is a job, and so is the peak memory."""

import sys
import time
from collections.abc import Iterator, Sequence

from perfwatch.config.requests import Request
from perfwatch.errors import MeasureError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner, Runs
from perfwatch.measure.selection import matches
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.sources.reliability import Reliability, failed_sides
from perfwatch.measure.sources.service import turns
from perfwatch.measure.sources.service.load import load_job
from perfwatch.measure.sources.service.server import Servers, running
from perfwatch.model.metric import CPU, MEMORY, TAIL, Metric
from perfwatch.model.result import SIDES, Failure, Verdict
from perfwatch.model.sampling import Batch, Draw, JobState, Order, Pair, PairSource, Reading
from perfwatch.units import format_amount

MODE = "taking-turns"
_OTHER_SIZE = 1.5


def service_source(plan: Plan, runner: Runner) -> PairSource:
    if sys.platform != "linux" and {CPU, MEMORY} & set(plan.benchmark.measured):
        raise MeasureError(
            f"Only Linux tells a server's CPU time and memory. Give {plan.name} `metrics: [time]`."
        )
    if plan.benchmark.command:
        return Driver(runner, [load_job(plan, runner)])
    return ServiceSource(plan, runner)


class _Job:
    def __init__(
        self, plan: Plan, name: str, metrics: Sequence[Metric], request: Request | None
    ) -> None:
        self.name, self.request = name, request
        cases = [plan.case(name, metric) for metric in metrics]
        self.state = JobState(cases, MODE, group=plan.name)
        may_be_new = plan.may_be_new or name in plan.added
        self.reliability = Reliability(name, self.state, may_be_new=may_be_new)

    def pair(self, draw: Draw, runs: Runs) -> Pair:
        old, new = (runs[side].report for side in SIDES)
        self._compare_sizes(old.size, new.size)
        readings = {
            case: Reading(old.by_metric[case.metric], new.by_metric[case.metric])
            for case in self.state.cases
        }
        return Pair(draw, readings)

    def _compare_sizes(self, old: float, new: float) -> None:
        if max(old, new) > _OTHER_SIZE * min(old, new) and not self.state.warnings:
            self.state.warnings.append(
                f"the answer to {self.name} went from {format_amount(old, 'B')} to "
                f"{format_amount(new, 'B')}, so the sides may not do the same work"
            )


class ServiceSource:
    """A round starts both servers and gives each job one pair, all with the same seed."""

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        metrics = plan.benchmark.measured
        of_requests = [metric for metric in metrics if metric != MEMORY]
        self._requests = plan.benchmark.named_requests(plan.name)
        jobs = {
            name: _Job(plan, name, of_requests, request)
            for name, request in self._requests.items()
            if of_requests
        }
        if MEMORY in metrics:
            jobs[plan.name] = _Job(plan, plan.name, [MEMORY], None)
        taken = list(filter(plan.selection.takes, jobs))
        self._jobs = {name: jobs[name] for name in plan.selection.share(taken)}
        self.jobs = {name: job.state for name, job in self._jobs.items()}
        if not taken:
            reason = f"has no request that {plan.selection.flags} leaves. It has {', '.join(jobs)}."
            failure = Failure(side="candidate", case=plan.name, reason=reason)
            self.jobs[plan.name] = JobState([], MODE, ended=Verdict.FAILED, failures=[failure])

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        deadline = time.monotonic() + min(order.seconds_left for order in orders)
        ordered = {order.job: order for order in orders}
        # In the config's order, which has the memory last.
        left = {
            job: list(ordered[name].draws) for name, job in self._jobs.items() if name in ordered
        }
        tails = {order.job for order in orders if _wants_tail(order, self.jobs[order.job])}
        while due := [job for job, draws in left.items() if draws and not job.state.ended]:
            for batch in self._take_round(due, left[due[0]][0], tails):
                del left[self._jobs[batch.job]][0]
                yield batch
            if time.monotonic() > deadline:
                break

    def _take_round(self, jobs: Sequence[_Job], draw: Draw, tails: set[str]) -> Iterator[Batch]:
        started = time.monotonic()
        first, seconds = self._round(jobs, draw, tails)
        failed = [job for job, runs in first.items() if failed_sides(runs)]
        again = self._round(failed, draw, tails)[0] if failed else {}
        shared_s = (time.monotonic() - started - sum(seconds.values())) / len(first)
        for job, runs in first.items():
            if job not in failed:
                job.reliability.succeeded()
            else:
                # A retry that broke off before this job says nothing in its favour.
                runs = again.get(job, runs)
                job.reliability.retried(draw.seed, first[job], runs, crowded=False)
                _drop_repeats(job, failed[: failed.index(job)])
            is_whole = not job.state.ended and all(run.report for run in runs.values())
            pairs = [job.pair(draw, runs)] if is_whole else []
            yield Batch(job.name, pairs, seconds=seconds[job] + shared_s)

    def _round(
        self, jobs: Sequence[_Job], draw: Draw, tails: set[str]
    ) -> tuple[dict[_Job, Runs], dict[_Job, float]]:
        """It ends at the job that breaks a server. One that never started fails every job."""
        plan, runs, seconds = self._plan, dict[_Job, Runs](), dict[_Job, float]()
        lane, task = self._runner.server_lane, plan.task(plan.name)
        with running(lane, task, plan.benchmark.ready, draw) as servers:
            for job in jobs:
                begun = time.monotonic()
                runs[job] = (
                    turns.measure(servers, job.request, draw.seed, tail=job.name in tails)
                    if job.request
                    else self._memory(servers, draw, sent={each.name for each in runs})
                )
                seconds[job] = time.monotonic() - begun
                if any(server.fault and server.was_ready for server in servers.values()):
                    break
        return runs, seconds

    def _memory(self, servers: Servers, draw: Draw, sent: set[str]) -> Runs:
        """After every request that both sides have, including those that are settled."""
        ended = {name for name, state in self.jobs.items() if state.ended}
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


def _drop_repeats(job: _Job, earlier: Sequence[_Job]) -> None:
    """A server that did not start fails every job, but its log is shown once."""
    told = {(each.side, each.reason) for other in earlier for each in other.state.failures}
    job.state.failures[:] = [
        each for each in job.state.failures if (each.side, each.reason) not in told
    ]


def _wants_tail(order: Order, state: JobState) -> bool:
    return any(case.metric == TAIL.name for case in order.wanted or state.cases)
