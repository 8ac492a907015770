"""What pytest collects on each side, and which test of one side is which of the other."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from perfwatch.adapters.python.workers import Errand, Workers
from perfwatch.config.schema import MAX_CASES
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import Failure, SideName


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
    # By file or folder. The empty name stands for a pytest that did not get to collect.
    broken: dict[str, Failure] = field(default_factory=dict)
    # Items that are no test functions, such as doctests.
    others: int = 0


def collect(plan: Plan, workers: Workers, sides: Sequence[SideName]) -> dict[SideName, Collection]:
    errand = Errand(None, fresh=True, apart=plan.benchmark.mode == "alternate")
    requests = {side: {"action": "discover"} for side in sides}
    runs = workers.ask(Place(workers.runner.lane), errand, requests)
    return {side: _read(plan, side, run) for side, run in runs.items()}


def _read(plan: Plan, side: SideName, run: Run) -> Collection:
    problem, tests = run.problem, run.report.get("tests", ())
    if len(tests) > MAX_CASES:
        problem = f"has more tests than the limit of {MAX_CASES:,}. Select fewer in `pytest`."
    if problem:
        failure = Failure(side=side, case=plan.name, reason=problem, output=run.output)
        return Collection(broken={"": failure})
    broken = {
        file: Failure(
            side=side,
            case=f"{plan.name}/{file}",
            reason=(
                f"could not be collected: {error['problem']}. Install what it needs, or leave it "
                f"out by adding --ignore={file} to `pytest`."
            ),
            output=error["output"],
        )
        for file, error in run.report["broken"].items()
    }
    return Collection([Collected(*each) for each in tests], broken, run.report["others"])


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
