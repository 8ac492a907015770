"""What pytest collects on each side, and which test of one side is which of the other."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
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


class Collected(NamedTuple):
    node: str
    # From the root.
    file: str
    # Its node id without parameters, and its place among that function's variants.
    function: str
    position: int


@dataclass
class Collection:
    tests: list[Collected] = field(default_factory=list)
    # The files and folders that could not be collected, from the root.
    unreadable: Set[str] = frozenset()
    # As in a `Listing`.
    broken: dict[str, RunOutcome] = field(default_factory=dict)
    # Items that are no test functions, such as doctests.
    others: int = 0


def collect(plan: Plan, workers: Workers, sides: Sequence[SideName]) -> dict[SideName, Collection]:
    assignment = Assignment(None, fresh=True, apart=workers.keeps_apart)
    requests = {side: {"action": "discover"} for side in sides}
    runs = workers.ask(Place(workers.runner.lane), assignment, requests)
    return {side: _read(plan, run) for side, run in runs.items()}


def _read(plan: Plan, run: Run) -> Collection:
    if run.problem:
        return Collection(unreadable={""}, broken={f"{plan.name}/": outcome_of(run)})
    errors = run.report["broken"]
    broken = {
        f"{plan.name}/{file}{':' if Path(file).suffix else '/'}": RunOutcome(
            Ending.CRASHED,
            f"could not be collected: {error['problem']}. Install what it needs, or leave it "
            f"out by adding --ignore={file} to `pytest`.",
            error["output"],
        )
        for file, error in errors.items()
    }
    tests = [Collected(*each) for each in run.report["tests"]]
    return Collection(tests, errors.keys(), broken, run.report["others"])


def matched(
    baseline: Sequence[Collected], candidate: Sequence[Collected]
) -> Iterator[tuple[str, Mapping[SideName, Collected]]]:
    """By node id. Where ids differ from run to run, by position, and under a name that is fixed."""
    counts = [Counter(test.function for test in tests) for tests in (baseline, candidate)]
    by_node, nodes = {test.node: test for test in baseline}, {test.node for test in candidate}
    left = {test[2:]: test for test in baseline if test.node not in nodes}
    for test in candidate:
        if test.node in by_node:
            yield test.node, {"baseline": by_node[test.node], "candidate": test}
        elif test[2:] in left and counts[0][test.function] == counts[1][test.function]:
            sides: dict[SideName, Collected] = {"baseline": left.pop(test[2:]), "candidate": test}
            yield f"{test.function}[#{test.position + 1}]", sides
        else:
            yield test.node, {"candidate": test}
    for test in left.values():
        yield test.node, {"baseline": test}
