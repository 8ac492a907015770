"""What pytest collects on each side."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from perfwatch.adapters.python.workers import Assignment, Workers
from perfwatch.measure.failures import Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.sources.job import Place
from perfwatch.measure.sources.reliability import outcome_of
from perfwatch.model.result import SideName

_LEAVE_OUT = "Install what it needs, or leave it out by adding --ignore={file} to `pytest`."
_ACTIVATE = "Activate the project's environment, and install there what its tests need."
# Of a value: how many items it holds, and a digest.
Summary = tuple[int, int]


class Collected(NamedTuple):
    node: str
    # From the root.
    file: str
    # Its node id without parameters, and its place among that function's variants.
    function: str
    position: int
    values: tuple[Summary, ...] = ()
    # The same, without the state of the project's objects.
    plain_values: tuple[Summary, ...] = ()
    # Its id gives a value's place in a list, as `preset0` does.
    is_numbered: bool = False
    fixture_files: tuple[str, ...] = ()


@dataclass
class Collection:
    tests: list[Collected] = field(default_factory=list)
    # The files and folders that could not be collected, from the root.
    unreadable: Set[str] = frozenset()
    # As in a `Listing`.
    broken: dict[str, RunOutcome] = field(default_factory=dict)
    # Items that are no test functions, such as doctests.
    others: int = 0
    # The files that were imported, from the root.
    loaded: Sequence[str] = ()


def collect(plan: Plan, workers: Workers, sides: Sequence[SideName]) -> dict[SideName, Collection]:
    assignment = Assignment(None, fresh=True, apart=workers.keeps_apart)
    requests = {side: {"action": "discover"} for side in sides}
    runs = workers.ask(Place(workers.runner.lane), assignment, requests)
    return {side: _read(plan, run) for side, run in runs.items()}


def _read(plan: Plan, run: Run) -> Collection:
    if run.problem:
        return Collection(unreadable={""}, broken={f"{plan.name}/": outcome_of(run)})
    errors = run.report["broken"]
    tests = [Collected(*each) for each in run.report["tests"]]
    # Where no file can be collected, the fault lies in none of them.
    remedy = _LEAVE_OUT if tests else _ACTIVATE
    broken = {
        f"{plan.name}/{file}{':' if Path(file).suffix else '/'}": RunOutcome(
            Ending.CRASHED,
            f"could not be collected: {error['problem']}. {remedy.format(file=file)}",
            error["output"],
        )
        for file, error in errors.items()
    }
    return Collection(tests, errors.keys(), broken, run.report["others"], run.report["loaded"])
