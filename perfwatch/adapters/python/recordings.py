"""Running a suite's cases on one side under a `Recorder`, on all cores."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.reach.survey import Record
from perfwatch.adapters.python.workers import Address, Assignment, Workers
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SideName


def record_cases(
    workers: Workers, side: SideName, cases: Mapping[str, Address], seed: int, row: str = ""
) -> dict[str, list[Record]]:
    """The workers must have been told what to watch. They are closed afterwards."""

    def record(lane: Lane, strip: Sequence[str]) -> dict[str, list[Record]]:
        found = {}
        for name in strip:
            case = cases[name]
            assignment = Assignment(case.module, seed, timeout_s=case.timeout_s, row=row)
            runs = _runs(workers, Place(lane), assignment, side, case)
            if _record_of(runs[-1]).get("is_stale"):
                runs = _runs(workers, Place(lane), assignment, side, case)
            if all(records := list(map(_record_of, runs))):
                found[name] = records
            # An import or a fixture that hangs would use up the timeout for each of its cases.
            if runs[-1].timed_out:
                break
        return found

    lanes = 1 if workers.keeps_apart else workers.runner.core_count
    found = list(workers.runner.on_all_cores(record, _strips(cases, lanes), lanes))
    workers.close()
    return {name: each for strip in found for name, each in strip.items()}


def _strips(cases: Mapping[str, Address], lanes: int) -> Iterator[list[str]]:
    """Each lane that takes a strip imports its module, so only a large module is split."""
    longest = math.ceil(len(cases) / (2 * lanes))
    for _, group in groupby(cases, lambda name: cases[name].module):
        module = list(group)
        yield from (module[at : at + longest] for at in range(0, len(module), longest))


def _runs(
    workers: Workers, place: Place, assignment: Assignment, side: SideName, case: Address
) -> list[Run]:
    request: Request = case.request
    runs = []
    if case.cache:
        folder, run = workers.caches(place, assignment, {side: case})[side]
        if "record" not in run.report:
            return [run]
        request, runs = {**request, "cache": folder}, [run]
    return [*runs, workers.ask(place, assignment, {side: {**request, "action": "record"}})[side]]


def _record_of(run: Run) -> Record:
    """Empty if the process died."""
    unfinished = run.report.get("record_so_far")
    return {**unfinished, "unfinished": True} if unfinished else run.report.get("record", {})
