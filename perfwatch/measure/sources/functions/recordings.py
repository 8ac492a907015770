"""Running a suite's cases on one side under a `Recorder`, on all cores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.reach.decision import Record
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.functions.job import FunctionJob
from perfwatch.measure.sources.functions.workers import Errand, Workers
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SideName


@dataclass(frozen=True)
class Recordings:
    plan: Plan
    runner: Runner
    jobs: Mapping[str, FunctionJob]

    def __call__(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> dict[str, list[Record]]:
        # What their `setup_cache` makes is not kept for timing: the sides' seeds differ.
        workers = Workers(self.plan, self.runner, watch)
        # A module that hangs in a fork would use up the timeout for each of its cases.
        hung: set[str] = set()

        def records(lane: Lane, job: FunctionJob) -> list[Record]:
            module = job.function.place[0]
            runs = [] if module in hung else _runs(workers, Place(lane), job, side, seed)
            if any(run.timed_out for run in runs):
                hung.add(module)
            return [run.report["record"] for run in runs] if all(map(_has_record, runs)) else []

        jobs = [job for job in map(self.jobs.__getitem__, names) if self._can_record(job, side)]
        at_most = 1 if self.plan.benchmark.mode == ALTERNATE else 0
        found = list(self.runner.on_all_cores(records, jobs, at_most))
        workers.close()
        return {job.name: each for job, each in zip(jobs, found, strict=True)}

    def _can_record(self, job: FunctionJob, side: SideName) -> bool:
        function = job.entries[side].function
        # Merely to order the work, a second `setup_cache` costs too much.
        return function.prefix != "timeraw" and not (function.cache and self.plan.select == "all")


def _runs(workers: Workers, place: Place, job: FunctionJob, side: SideName, seed: int) -> list[Run]:
    function, request, runs = job.entries[side].function, job.locate(side), []
    errand = Errand(function.place[0], seed, timeout_s=function.timeout_s)
    if function.cache:
        folder, run = workers.caches(place, errand, {side: (function.cache, request)})[side]
        if not _has_record(run) or run.report["record"]["hit"]:
            return [run]
        request, runs = {**request, "cache": folder}, [run]
    request = {**request, "action": "record", "repeats": function.is_timed}
    return [*runs, workers.ask(place, errand, {side: request})[side]]


def _has_record(run: Run) -> bool:
    return "record" in run.report
