"""What a result's figures leave in doubt: how bad an unsettled case could be, and huge gains."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import Better, CaseResult, Result, Verdict
from perfwatch.report.wording import case_title, describe_estimate, typical, worst_bound
from perfwatch.units import format_change, is_multiple, some_of

_TOO_GOOD = 10


class Loss(NamedTuple):
    """A change as a fraction of the baseline. The greater of two is the worse."""

    worsening: float
    better: Better

    @property
    def percent(self) -> str:
        change = self.worsening if self.better == "lower" else -self.worsening
        if is_multiple(change):
            return format_change(change)
        return f"{change + 0.0:+,.{0 if abs(change) >= 0.1 else 1}%}"


@dataclass(frozen=True)
class Doubt:
    estimate: Loss | None = None
    # Anything worse is ruled out.
    limit: Loss | None = None
    # All that was seen of it lies beyond the threshold.
    looks_worse: bool = False
    # It had enough runs to rule something out, though perhaps not as a percentage.
    is_bounded: bool = False


def doubt_about(case: CaseResult, min_pairs: int) -> Doubt:
    change, bound = case.change, worst_bound(case, min_pairs)
    if change is None or change.kind != "ratio":
        return Doubt(is_bounded=bound is not None)
    sign = 1 if case.better == "lower" else -1
    estimate, limit, at_best = (
        None if value is None else Loss(sign * value, case.better)
        for value in (
            change.estimate,
            bound,
            change.low if case.better == "lower" else change.high,
        )
    )
    least = at_best or estimate
    looks_worse = least is not None and least.worsening > _threshold(case)
    return Doubt(estimate, limit, looks_worse, bound is not None)


def is_too_good(case: CaseResult) -> bool:
    """A crash, a skipped step or a cached result looks like a large gain."""
    cleared = case.verdict in (Verdict.IMPROVED, Verdict.UNCHANGED)
    if not (cleared and case.baseline and case.candidate):
        return False
    before, after = typical(case, case.baseline), typical(case, case.candidate)
    less, more = (after, before) if case.better == "lower" else (before, after)
    return before > 0 and (less * _TOO_GOOD < more or math.isclose(less * _TOO_GOOD, more))


def has_doubled_under_floor(case: CaseResult) -> bool:
    return case.under_floor == "slower" and bool(case.change and (case.change.estimate or 0) >= 1)


def caveats_of(result: Result) -> tuple[Caveat, ...]:
    """The result's own, and those that its figures call for."""
    caveats = list(result.caveats)
    if losses := _named(filter(has_doubled_under_floor, result.each_case())):
        text = (
            f"At least twice as slow, but by less than the floor: {losses}. That fails nothing, "
            "but the loss may grow with the input. Try a larger one, or lower `floor`."
        )
        caveats.append(Caveat(CaveatKind.DOUBLED_UNDER_FLOOR, text))
    if gains := _named(filter(is_too_good, result.each_case())):
        text = (
            f"At least {_TOO_GOOD} times better: {gains}. Check that the work is still done, "
            "since a crash, a skipped step or a cached result would look the same."
        )
        caveats.append(Caveat(CaveatKind.LARGE_SPEED_UP, text))
    return tuple(caveats)


def _named(cases: Iterable[CaseResult]) -> str:
    names = [f"{case_title(case)} ({describe_estimate(case.change, case.unit)})" for case in cases]
    return some_of(names) if names else ""


def notices_of(result: Result) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*result.notices, *(each.text for each in caveats_of(result)))))


def _threshold(case: CaseResult) -> float:
    """As a fraction of the baseline."""
    if case.threshold is None or case.threshold.unit is None:
        return case.threshold.amount if case.threshold else 0
    before = typical(case, case.baseline)
    return case.threshold.amount / before if before > 0 else math.inf
