"""Pairs of the user's own load generator, each against two fresh servers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane, Runner, Runs, Task
from perfwatch.measure.service.server import SideServer, running
from perfwatch.measure.sharing.records import Sharing, Terms
from perfwatch.measure.sources.job import Job, Place
from perfwatch.measure.sources.numbers import NumberJob
from perfwatch.model.metric import CPU, MEMORY, TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, Pair, Reading

_REASON = "each one's server needs the machine"


@dataclass(frozen=True, kw_only=True)
class _Served(Place):
    """Given the server's task, it runs the load generator against that server."""

    plan: Plan
    server_lane: Lane

    def run_task(self, task: Task, draws: Sequence[Draw]) -> Runs:
        load = replace(task, command=self.plan.benchmark.command)
        with running(self.server_lane, task, self.plan.benchmark.ready, draws[0]) as servers:
            runs: Runs = {}
            # The first pass is the warm-up.
            for _ in range(2):
                if not any(run.problem for run in runs.values()):
                    runs = {
                        side: self._load(load, side, server, draws)
                        for side, server in servers.items()
                    }
        return runs

    def _load(self, load: Task, side: SideName, server: SideServer, draws: Sequence[Draw]) -> Run:
        if server.fault:
            return server.fault
        before = server.tree.cpu_s()
        run = self.lane.alone(server.addressed(load), side, [draw.seed for draw in draws])
        server.wait_until_idle(run.usage.wall_s)
        figures = {
            TIME.name: run.usage.time_s,
            CPU.name: server.tree.cpu_s() - before,
            MEMORY.name: server.tree.peak_memory(),
        }
        # A load generator may take no notice when its server is gone.
        if not server.confirm_listening():
            return server.outcome()
        if run.problem:
            return replace(run, output=f"{run.output}\n{server.log}".strip())
        return replace(run, report=figures)


class _TimedLoad(Job):
    def __init__(self, plan: Plan, runner: Runner) -> None:
        super().__init__(plan, plan.name, plan.cases(plan.name), Terms(reason=_REASON))
        self._runner = runner

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        served = _Served(place.lane, plan=self.plan, server_lane=self._runner.server_lane)
        return served.run_task(self.plan.task(self.name), draws)

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        readings = {
            case: Reading(*(runs[side].report[case.metric] for side in SIDES))
            for case in self.state.cases
        }
        return [Pair(draws[0], readings)]


class _ReportingLoad(NumberJob):
    def __init__(self, plan: Plan, runner: Runner) -> None:
        super().__init__(plan, plan.name)
        self.terms, self._runner = replace(self.terms, top=Sharing.ALONE, reason=_REASON), runner

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        served = _Served(place.lane, plan=self.plan, server_lane=self._runner.server_lane)
        return super().run(served, draws)


def load_job(plan: Plan, runner: Runner) -> Job:
    return (_ReportingLoad if plan.benchmark.format else _TimedLoad)(plan, runner)
