"""A result's measurements as the records that are kept."""

from perfwatch.history.records import StoredCase, StoredComparison
from perfwatch.model.result import BenchmarkResult, CaseResult, Change


def keep_comparison(baseline: str, benchmark: BenchmarkResult) -> StoredComparison:
    cases = tuple(map(_keep_case, benchmark.cases))
    verdict, accepted = benchmark.verdict.value, benchmark.is_accepted
    return StoredComparison(commit=baseline, verdict=verdict, cases=cases, accepted=accepted)


def _keep_case(case: CaseResult) -> StoredCase:
    change = case.change or Change(estimate=None)
    return StoredCase(
        name=case.name,
        metric=case.metric,
        unit=case.unit,
        better=case.better,
        verdict=case.verdict.value,
        mode=case.mode,
        clock=case.clock,
        method=case.method,
        is_ratio=change.kind == "ratio",
        estimate=change.estimate,
        low=change.low,
        high=change.high,
        confidence=change.level,
        baseline=case.baseline,
        candidate=case.candidate,
        order="".join("c" if first else "b" for first in case.candidate_first),
        baseline_missed=case.baseline_missed,
        candidate_missed=case.candidate_missed,
        accepted=case.accepted,
    )
