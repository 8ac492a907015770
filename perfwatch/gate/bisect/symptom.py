"""What a bisection follows, and what a benchmark's result says about it."""

import math
from dataclasses import dataclass
from typing import Self

from perfwatch.model.bisect import Comparison, Outcome
from perfwatch.model.result import (
    UNSETTLED,
    BenchmarkResult,
    Better,
    CaseResult,
    Change,
    Failure,
    FailureKind,
    Verdict,
)


@dataclass(frozen=True)
class Symptom:
    """How a benchmark is worse at BAD than at GOOD."""

    benchmark: str
    # The cases that regressed, worst first. Empty if only the joiner or a timeout showed it.
    cases: tuple[CaseResult, ...]
    # Empty for all of them.
    jobs: frozenset[str]
    better: Better
    unit: str

    @classmethod
    def of(cls, ends: BenchmarkResult) -> Self | None:
        regressed = [c for c in ends.cases if c.verdict is Verdict.REGRESSED and not c.accepted]
        regressed.sort(key=lambda case: -_worsening(case.change, case.better))
        timeouts = _timeouts(ends)
        if not (regressed or timeouts or ends.gate_verdict is Verdict.REGRESSED):
            return None
        jobs = {case.job for case in regressed if case.job} | {each.case for each in timeouts}
        lead = next(iter(regressed or ends.cases), None)
        better, unit = (lead.better, lead.unit) if lead else ("lower", "s")
        return cls(ends.name, tuple(regressed), frozenset(jobs), better, unit)

    def read(self, baseline: str, candidate: str, result: BenchmarkResult) -> Comparison:
        by_key = {(case.name, case.metric): case for case in result.cases}
        followed = [
            by_key[key] for case in self.cases if (key := (case.name, case.metric)) in by_key
        ]
        lead = next(iter(followed if self.cases else result.cases), None)
        change = (None if self.cases else result.change) or (lead.change if lead else None)
        outcome = self._outcome(result, followed, change)
        return Comparison(
            baseline=baseline,
            candidate=candidate,
            outcome=outcome,
            change=None if outcome in ("timed out", "skipped") else change,
            reason=why_unmeasured(result) if outcome == "skipped" else None,
        )

    def size(self, comparison: Comparison) -> float:
        """How much worse the candidate is. A timeout is worse than any measurement."""
        if comparison.outcome == "timed out":
            return math.inf
        return _worsening(comparison.change, self.better)

    def is_surely_worse(self, comparison: Comparison) -> bool:
        """By any amount, however far below the threshold."""
        change = comparison.change
        if change is None:
            return comparison.is_bad
        return (change.low or 0) > 0 if self.better == "lower" else (change.high or 0) < 0

    def _outcome(
        self, result: BenchmarkResult, followed: list[CaseResult], change: Change | None
    ) -> Outcome:
        if _timeouts(result):
            return "timed out"
        verdicts = {case.verdict for case in followed} if self.cases else {result.verdict}
        by_joiner = result.verdict is Verdict.REGRESSED and not any(
            case.verdict is Verdict.REGRESSED for case in result.cases
        )
        if Verdict.REGRESSED in verdicts or by_joiner:
            return "regressed"
        if change is None or not verdicts or Verdict.FAILED in verdicts:
            return "skipped"
        return "unsettled" if verdicts.intersection(UNSETTLED) else "not regressed"


def why_unmeasured(result: BenchmarkResult) -> str:
    if result.failures:
        failure = result.failures[-1]
        return f"{failure.case} on the {failure.side}: {failure.reason}"
    return result.notes[0] if result.notes else f"{result.name} gave no values."


def _timeouts(result: BenchmarkResult) -> list[Failure]:
    """Those that set the candidate apart from the baseline."""
    if result.verdict is not Verdict.FAILED:
        return []
    excused = {each.case for each in result.failures if each.side == "baseline"}
    return [
        each
        for each in result.failures
        if each.case not in excused and each.kind is FailureKind.TIMEOUT
    ]


def _worsening(change: Change | None, better: Better) -> float:
    estimate = (change.estimate if change else None) or 0
    return estimate if better == "lower" else -estimate
