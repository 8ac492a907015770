"""What the change's trailers accepted, and the lines that would accept the rest."""

import math
import os
from collections.abc import Iterator, Sequence
from statistics import fmean

from perfwatch.model.names import short_name
from perfwatch.model.nightly import NightResult
from perfwatch.model.patterns import names_case
from perfwatch.model.result import BenchmarkResult, CaseResult, ExitStatus, Result, Verdict
from perfwatch.model.trailer import Trailer, as_pattern, widest
from perfwatch.report.wording import case_title, describe_loss
from perfwatch.units import some_of

_MOST_LINES = 5
# Sizes are rounded up to the next of these.
_STEP = 0.05
# In thresholds. What looks this much worse may be proven next time.
_NEAR = 0.75


def lines_to_paste(result: Result) -> str | None:
    """A night is accepted by its own command, and result files have no commits."""
    if result.exit_status is not ExitStatus.FAILED or isinstance(result, NightResult):
        return None
    if result.policy.require_gain or not result.candidate.commit:
        return None
    every = [(each, case) for each in result.offending for case in _to_accept(each)]
    if len(every) <= _MOST_LINES:
        lines = [_line(_own_pattern(*each), [each[1]]) for each in every]
    else:
        groups: dict[str, list[CaseResult]] = {}
        for benchmark, case in every:
            groups.setdefault(benchmark.name, []).append(case)
        if len(groups) > _MOST_LINES:
            groups = {"": [case for _, case in every]}
        lines = [_line(_shared_pattern(name, cases), cases) for name, cases in groups.items()]
    return "\n".join(dict.fromkeys(lines)) or None


def trailer_notices(result: Result) -> Iterator[str]:
    every = [(each, case) for each in result.benchmarks for case in each.cases]
    accepted: dict[Trailer | None, list[str]] = {}
    exceeded: dict[Trailer, CaseResult] = {}
    for benchmark, case in every:
        if not (case.verdict is Verdict.REGRESSED or benchmark.is_accepted):
            continue
        trailer = widest(result.trailers, benchmark.name, case.name, case.metric)
        if case.accepted:
            accepted.setdefault(trailer, []).append(case_title(case))
        elif trailer and benchmark.is_accepted:
            # Its cases may have regressed only together.
            accepted.setdefault(trailer, [])
        elif trailer:
            exceeded.setdefault(trailer, case)
    for trailer, names in accepted.items():
        by = _named(trailer) if trailer else "a trailer that an earlier night read"
        yield f"Accepted by {by}{': ' * bool(names)}{some_of(names, 3)}."
    for trailer, case in exceeded.items():
        loss = describe_loss(case.change, case)
        yield f"{case_title(case)} got {loss}, which is more than {_named(trailer)} accepts."
    # With --only, or several configs, that is usual. It matters only where it may be why.
    for trailer in result.trailers if result.offending and not result.shard else ():
        if not any(names_case(trailer.pattern, b.name, c.name, c.metric) for b, c in every):
            yield (
                f"No case matches {_named(trailer)}. "
                "Give one pattern a line, and after it a size like +30%."
            )


def _named(trailer: Trailer) -> str:
    return f"`{trailer.line}` in commit {trailer.commit[:10]}"


def _own_pattern(benchmark: BenchmarkResult, case: CaseResult) -> str:
    has_others = any(c.name == case.name and c.metric != case.metric for c in benchmark.cases)
    return as_pattern(case.name + f" ({case.metric})" * has_others)


def _shared_pattern(benchmark: str, cases: Sequence[CaseResult]) -> str:
    start = os.path.commonprefix([case.name for case in cases])  # noqa: RUF071 - not paths
    if benchmark and len(start) <= len(benchmark) + 1:
        return as_pattern(benchmark)
    # A file or a function stands for all that it holds.
    holder = start.rstrip("[/:")
    is_holder = all(names_case(holder, benchmark, case.name, case.metric) for case in cases)
    return as_pattern(holder) if is_holder else as_pattern(start) + "*"


def _line(pattern: str, cases: Sequence[CaseResult]) -> str:
    """The search for a larger input ends at another size each time, so it has no steady ratio."""
    loss = max(math.inf if case.grown else case.loss_with_room for case in cases)
    up_to = None if loss == math.inf else (max(0, round(loss / _STEP, 6)) // 1 + 1) * _STEP
    return Trailer(pattern=short_name(pattern), up_to=up_to).line


def _to_accept(benchmark: BenchmarkResult) -> list[CaseResult]:
    """Also what the next check would prove, since a red one does not settle every case."""
    proven = [c for c in benchmark.cases if c.verdict is Verdict.REGRESSED and not c.accepted]
    if not proven and benchmark.gate_verdict is not Verdict.REGRESSED:
        return []
    rest = [c for c in benchmark.cases if c.verdict is not Verdict.REGRESSED and c.change]
    likely = [c for c in rest if c.verdict is Verdict.INCONCLUSIVE and c.thresholds_worse() > _NEAR]
    named = {case.name for case in likely}
    # Losses under the floor add up.
    for metric in dict.fromkeys(case.metric for case in rest):
        group = [case for case in rest if case.metric == metric and case.name not in named]
        if len(group) > 1 and fmean(case.thresholds_worse(floor=False) for case in group) > _NEAR:
            likely += (case for case in group if case.thresholds_worse(floor=False) > _NEAR)
    return [*proven, *likely] or rest
