"""Finding a regression that grows with a number in the cases' names, such as a size."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from perfwatch.model.result import BenchmarkResult, CaseResult, Change, Verdict
from perfwatch.report.wording import describe_estimate

# As in `sort[size=10]`, pytest's `test_sort[10-fast]`, `BM_Sort/1024` and `BenchmarkSort/n=10`.
_PARAMETER = re.compile(r"(?:([\w-]+)[=:]|(?<=[\[/,-]))(\d+(?:\.\d+)?(?:e\+?\d+)?)(?=[\]/,-]|$)")
# How many times worse the largest case must have got than the smallest.
_STEEP = 1.5

_Series = dict[float, tuple[str, CaseResult, Change]]


def growths(benchmark: BenchmarkResult) -> Iterator[tuple[str, str]]:
    """The cases' name with a star for the number, and a sentence."""
    series: dict[tuple[str, str, str], _Series] = {}
    for case in benchmark.cases if benchmark.verdict is Verdict.REGRESSED else ():
        for match in _PARAMETER.finditer(case.name, len(benchmark.name)):
            if case.change and case.change.kind == "ratio" and case.change.estimate is not None:
                name = f"{case.name[: match.start(2)]}*{case.name[match.end(2) :]}"
                members = series.setdefault((name, match[1] or "", case.metric), {})
                members[float(match[2])] = (match[2], case, case.change)
    for (name, parameter, _), members in series.items():
        ordered = [members[value] for value in sorted(members)]
        if _grows([(case, change) for _, case, change in ordered]):
            ends = [ordered[0], ordered[-1]]
            small, large = (f"{describe_estimate(c, '')} at {value}" for value, _, c in ends)
            loss = "slowdown" if ends[0][1].unit == "s" else "regression"
            what = f"`{parameter}`" if parameter else "the parameter"
            yield name, f"The {loss} grows with {what}, from {small} to {large}."


def _grows(ordered: list[tuple[CaseResult, Change]]) -> bool:
    """The ends are clearly apart, and no step between them clearly goes down."""
    losses = [_loss(*each) for each in ordered]
    (_, first, first_most), (last_least, last, _) = losses[0], losses[-1]
    return (
        ordered[-1][0].verdict is Verdict.REGRESSED
        and last_least > first_most
        and last > _STEEP * first
        and all(later[2] >= earlier[0] for earlier, later in pairwise(losses))
    )


def _loss(case: CaseResult, change: Change) -> tuple[float, float, float]:
    """At least, likely and at most. More is worse."""
    low = -math.inf if change.low is None else change.low
    high = math.inf if change.high is None else change.high
    estimate = change.estimate or 0
    return (low, estimate, high) if case.better == "lower" else (-high, -estimate, -low)
