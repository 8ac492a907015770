"""Running a suite's cases on one side under a `Recorder`, on all cores."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from perfwatch.adapters.python.job import FunctionJob
from perfwatch.adapters.python.reach.decision import Record
from perfwatch.adapters.python.workers import Errand, Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.sharing.records import ALTERNATE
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

        def records(lane: Lane, strip: Sequence[FunctionJob]) -> dict[str, list[Record]]:
            found = {}
            for job in strip:
                runs = _runs(workers, Place(lane), job, side, seed)
                if all(map(_has_record, runs)):
                    found[job.name] = [run.report["record"] for run in runs]
                # A module that hangs in a fork would use up the timeout for each of its cases.
                if runs[-1].timed_out:
                    break
            return found

        jobs = [job for job in map(self.jobs.__getitem__, names) if self._can_record(job, side)]
        lanes = 1 if self.plan.benchmark.mode == ALTERNATE else self.runner.core_count
        found = list(self.runner.on_all_cores(records, _strips(jobs, lanes), lanes))
        workers.close()
        return {name: each for strip in found for name, each in strip.items()}

    def _can_record(self, job: FunctionJob, side: SideName) -> bool:
        function = job.entries[side].function
        # Merely to order the work, a second `setup_cache` costs too much.
        return function.prefix != "timeraw" and not (function.cache and self.plan.select == "all")


def _strips(jobs: Sequence[FunctionJob], lanes: int) -> Iterator[list[FunctionJob]]:
    """Each lane that takes a strip imports its module, so only a large module is split."""
    longest = math.ceil(len(jobs) / (2 * lanes))
    for _, group in groupby(jobs, lambda job: job.function.place[0]):
        module = list(group)
        yield from (module[at : at + longest] for at in range(0, len(module), longest))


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
