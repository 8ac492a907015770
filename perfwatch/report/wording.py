"""The sentences and figures that every kind of report shares."""

from collections import Counter
from collections.abc import Iterable

from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    Change,
    Drift,
    ExitStatus,
    Result,
    Side,
    Verdict,
)
from perfwatch.units import format_amount, format_percent, format_threshold, plural

_CLEAR = 0.01
_OUTCOMES = {
    ExitStatus.PASSED: "passed",
    ExitStatus.FAILED: "failed",
    ExitStatus.COULD_NOT_CHECK: "could not check",
    ExitStatus.INTERRUPTED: "was interrupted",
}


def headline(result: Result) -> str:
    """Such as `perfwatch failed: 1 regressed, 2 unchanged`. It holds no text of the user's."""
    counts = Counter(benchmark.verdict for benchmark in result.benchmarks)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    shard = f" shard {result.shard.index}/{result.shard.count}" if result.shard else ""
    accepted = " (accepted)" if result.accepted and result.offending else ""
    outcome = _OUTCOMES[result.exit_status]
    return f"perfwatch{shard} {outcome}: {tally or 'nothing was measured'}{accepted}"


def all_new(benchmarks: Iterable[BenchmarkResult]) -> list[str]:
    """The notice for a check that passes without having compared anything."""
    verdicts = {benchmark.verdict for benchmark in benchmarks} - {Verdict.REMOVED}
    return ["Every benchmark is new, so nothing was compared."] if verdicts == {Verdict.NEW} else []


def describe_side(side: Side) -> str:
    if side.commit is None:
        return side.label
    short = side.commit[:10] + (" with uncommitted changes" if side.dirty else "")
    return short if side.commit.startswith(side.label) else f"{side.label} ({short})"


def describe_estimate(change: Change | None, unit: str) -> str:
    if change is None or change.estimate is None:
        return ""
    return _shift(change.estimate, change, unit)


def describe_interval(change: Change | None, unit: str) -> str:
    if change is None or change.level is None or (change.low is None and change.high is None):
        return ""
    low, high = (
        "?" if end is None else _shift(end, change, unit) for end in (change.low, change.high)
    )
    return f"{low} to {high}"


def describe_measuring(case: CaseResult) -> str:
    return f"{case.mode}, {case.clock}" if case.clock else case.mode


def describe_restarts(case: CaseResult) -> str | None:
    """Each reason once, with the looks at which it held."""
    looks_by_reason: dict[str, list[str]] = {}
    for look in case.looks:
        if look.restart:
            looks_by_reason.setdefault(look.restart, []).append(str(look.pairs))
    parts = (f"{why} at {', '.join(pairs)} pairs" for why, pairs in looks_by_reason.items())
    return "; ".join(parts) or None


def describe_ruled_out(case: CaseResult, min_pairs: int = 0) -> str:
    """What an unsettled case does show."""
    change = case.change
    bound = None if change is None else (change.high if case.better == "lower" else change.low)
    if change is None or bound is None or change.level is None:
        return "too few runs to rule anything out"
    pairs = len(case.seeds)
    if 0 < pairs < min_pairs:
        return f"only {pairs:,} of the {min_pairs:,} pairs that min_pairs asks for were taken"
    if pairs and not case.looks:
        return "too few runs to rule anything out"
    wanted = f"; the threshold is {format_threshold(case.threshold)}" if case.threshold else ""
    return f"anything worse than {_shift(bound, change, case.unit)} is ruled out{wanted}"


def describe_joined(benchmark: BenchmarkResult) -> str | None:
    """The joiner's finding, where it says more than the cases do."""
    if benchmark.change is None or benchmark.joined_pvalue is None or len(benchmark.cases) < 2:
        return None
    if benchmark.verdict not in (Verdict.REGRESSED, Verdict.IMPROVED, Verdict.CHANGED):
        return None
    by_a_case = any(case.verdict == benchmark.verdict for case in benchmark.cases)
    if by_a_case and benchmark.verdict != Verdict.CHANGED and not _joiner_agrees(benchmark):
        return None
    estimate = describe_estimate(benchmark.change, benchmark.cases[0].unit)
    return (
        f"{benchmark.verdict}, {estimate} over its cases together "
        f"(joined p = {benchmark.joined_pvalue:.2g})"
    )


def _joiner_agrees(benchmark: BenchmarkResult) -> bool:
    """Whether the cases together moved clearly, and as far as the verdict says."""
    case = next(each for each in benchmark.cases if each.verdict == benchmark.verdict)
    rose = (case.better == "lower") == (benchmark.verdict == Verdict.REGRESSED)
    estimate = (benchmark.change and benchmark.change.estimate) or 0
    beyond = (estimate if rose else -estimate) > (case.threshold.amount if case.threshold else 0)
    return beyond and (benchmark.joined_pvalue or 0) <= _CLEAR


def describe_drift(drift: Drift) -> str:
    direction = "worse" if drift.estimate > 0 else "better"
    return (
        f"Taken together, {plural(drift.benchmarks, 'benchmark')} are {abs(drift.estimate):.1%} "
        f"{direction} (p = {drift.pvalue:.2g}). This does not fail the check."
    )


def _shift(value: float, change: Change, unit: str) -> str:
    if change.kind == "ratio":
        return format_percent(value)
    return format_amount(value + 0.0, unit, signed=True)
