"""The sentences and figures that every kind of report shares."""

from collections.abc import Sequence
from statistics import fmean, median

from perfwatch.model.names import short_name
from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    Change,
    Direction,
    Drift,
    Side,
    Verdict,
)
from perfwatch.model.sampling import MEAN_METHOD
from perfwatch.units import (
    format_amount,
    format_change,
    format_multiple,
    format_threshold,
    is_multiple,
    plural,
)

_CLEAR = 0.01
_MODES = {
    "shared-core": "with both sides sharing one core",
    "alternate": "one after the other",
    "parallel": "several at a time",
    "taking-turns": "with the two servers answering in turns",
    "unpaired": "measured apart",
}
_WORSE_BY_UNIT = {"s": "slower", "B": "larger"}
_AS_BAD_BY_UNIT = {"s": "slow", "B": "large"}
_CLOCKS = {"cpu": "counting processor time", "wall": "counting elapsed time"}


def case_title(case: CaseResult) -> str:
    return with_metric(short_name(case.name), case.metric)


def describe_verdict(verdict: Verdict, under_floor: Direction | None) -> str:
    return f"{under_floor}, under the floor" if under_floor else verdict


def with_metric(name: str, metric: str) -> str:
    return (
        name
        if metric in ("time", "value") or name.endswith(f"({metric})")
        else f"{name} ({metric})"
    )


def typical(case: CaseResult, values: Sequence[float]) -> float:
    """The mean or the median, whichever the case was judged on."""
    return (fmean if case.method == MEAN_METHOD else median)(values or [0])


def size_of(change: Change | None) -> float:
    return abs(change.estimate or 0) if change else 0


def describe_elapsed(seconds: float) -> str:
    minutes, rest = divmod(max(1, round(seconds)), 60)
    return " ".join([f"{minutes}m"] * bool(minutes) + [f"{rest}s"] * bool(rest))


def describe_side(side: Side) -> str:
    if side.commit is None:
        return side.label
    short = (side.branch_tip or side.commit)[:10] + " with uncommitted changes" * side.dirty
    short += ", merged into the target branch" * bool(side.branch_tip)
    return short if side.commit.startswith(side.label) else f"{side.label} ({short})"


def describe_estimate(change: Change | None, unit: str) -> str:
    if change is None or change.estimate is None:
        return ""
    return _shift(change.estimate, change, unit)


def describe_loss(change: Change | None, case: CaseResult) -> str:
    """Such as `12.0% slower`, or `39.3 times as slow`."""
    if change and change.kind == "ratio" and is_multiple(estimate := change.estimate or 0):
        return f"{format_multiple(estimate)} times as {_AS_BAD_BY_UNIT.get(case.unit, 'high')}"
    word = _WORSE_BY_UNIT.get(case.unit, "worse") if case.better == "lower" else "worse"
    return f"{describe_estimate(change, case.unit).lstrip('+-')} {word}".lstrip()


def describe_likely_loss(change: Change | None, case: CaseResult) -> str:
    """Such as `likely between 9.0% and 15.0%`. Empty if there is no range."""
    if change is None or change.level is None or change.low == change.high:
        return ""
    sign = 1 if case.better == "lower" else -1
    least, most = (
        None if end is None else _shift(sign * end, change, case.unit).lstrip("+")
        for end in (change.low, change.high)[::sign]
    )
    if least and most:
        return f"likely between {least} and {most}"
    return f"likely at least {least}" if least else f"likely at most {most}"


def describe_interval(change: Change | None, unit: str) -> str:
    if change is None or change.level is None or (change.low is None and change.high is None):
        return ""
    low, high = (
        "?" if end is None else _shift(end, change, unit) for end in (change.low, change.high)
    )
    return f"{low} to {high}"


def describe_measuring(case: CaseResult) -> str:
    return f"{case.mode}, {case.clock}" if case.clock else case.mode


def describe_runs(case: CaseResult) -> str | None:
    if case.is_same_code:
        return "not timed, since it runs no changed code"
    if not (case.baseline and case.candidate):
        return None
    sizes = dict.fromkeys(f"{len(values):,}" for values in (case.baseline, case.candidate))
    parts = [
        f"{' and '.join(sizes)} run{'s' * (list(sizes) != ['1'])} a side",
        _MODES.get(case.mode, case.mode),
        case.clock and _CLOCKS.get(case.clock, f"counting {case.clock}"),
        f"against a threshold of {format_threshold(case.threshold)}" if case.threshold else None,
    ]
    return ", ".join(filter(None, parts))


def describe_restarts(case: CaseResult) -> str | None:
    """Each reason once, with the looks at which it held."""
    looks_by_reason: dict[str, list[str]] = {}
    for look in case.looks:
        if look.restart:
            looks_by_reason.setdefault(look.restart, []).append(str(look.pairs))
    parts = (
        f"more were taken after {', '.join(pairs)} runs a side, since up to then {why}"
        for why, pairs in looks_by_reason.items()
    )
    return "; ".join(parts) or None


def worst_bound(case: CaseResult, min_pairs: int) -> float | None:
    """The change beyond which all is ruled out, if there were enough runs to trust it."""
    change, pairs = case.change, len(case.seeds)
    if change is None or change.level is None or (pairs and (pairs < min_pairs or not case.looks)):
        return None
    return change.high if case.better == "lower" else change.low


def describe_ruled_out(case: CaseResult, min_pairs: int = 0) -> str:
    """What an unsettled case does show."""
    if 0 < (pairs := len(case.seeds)) < min_pairs:
        return f"only {pairs:,} of the {min_pairs:,} pairs that min_pairs asks for were taken"
    if case.change is None or (bound := worst_bound(case, min_pairs)) is None:
        return "too few runs to rule anything out"
    wanted = f"; the threshold is {format_threshold(case.threshold)}" if case.threshold else ""
    return f"anything worse than {_shift(bound, case.change, case.unit)} is ruled out{wanted}"


def describe_joined(benchmark: BenchmarkResult) -> str | None:
    """The joiner's finding, where it says more than the cases do."""
    if benchmark.change is None or benchmark.joined_pvalue is None or len(benchmark.cases) < 2:
        return None
    if benchmark.verdict not in (Verdict.REGRESSED, Verdict.IMPROVED, Verdict.CHANGED):
        return None
    by_a_case = any(case.verdict == benchmark.verdict for case in benchmark.cases)
    if by_a_case and benchmark.verdict != Verdict.CHANGED and not _joiner_agrees(benchmark):
        return None
    return (
        f"{benchmark.verdict}, {describe_together(benchmark)} (p = {benchmark.joined_pvalue:.2g})"
    )


def describe_together(benchmark: BenchmarkResult) -> str:
    return f"{describe_estimate(benchmark.change, benchmark.cases[0].unit)} over its cases together"


def only_together(benchmark: BenchmarkResult) -> bool:
    """Whether its cases together earned a verdict that none of them has alone."""
    own = (case for case in benchmark.cases if benchmark.is_accepted or not case.accepted)
    alone = any(case.verdict is benchmark.verdict for case in own)
    return not alone and describe_joined(benchmark) is not None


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
        f"{direction}. This does not fail the check."
    )


def _shift(value: float, change: Change, unit: str) -> str:
    if change.kind == "ratio":
        return format_change(value, change.estimate)
    return format_amount(value + 0.0, unit, signed=True)
