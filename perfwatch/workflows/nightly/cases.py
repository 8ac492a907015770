"""What `new` means on a night, where the history knows more than one comparison does."""

from collections.abc import Mapping
from dataclasses import replace

from perfwatch.history.standing import Standing
from perfwatch.model.result import NOT_COMPARED, BenchmarkResult, Failure, Verdict
from perfwatch.workflows.nightly.rounds import Round


def reinterpret(each: Round, standings: Mapping[str, Standing]) -> Round:
    if each.result is None or not each.is_anchor:
        return each
    benchmarks = tuple(
        _as_new(one) if standings[one.name].is_new else _with_lost_cases(one, each, standings)
        for one in each.result.benchmarks
    )
    return replace(each, result=each.result.model_copy(update={"benchmarks": benchmarks}))


def _as_new(benchmark: BenchmarkResult) -> BenchmarkResult:
    """A first night measures a commit against itself. That shows only that a benchmark runs."""
    if benchmark.verdict is Verdict.FAILED:
        return benchmark
    as_new = {"verdict": Verdict.NEW, "under_floor": None}
    cases = tuple(case.model_copy(update=as_new) for case in benchmark.cases)
    return benchmark.model_copy(update={"verdict": Verdict.NEW, "cases": cases})


def _with_lost_cases(
    benchmark: BenchmarkResult, each: Round, standings: Mapping[str, Standing]
) -> BenchmarkResult:
    """A case that the anchor once ran is not new when it stops, and neither are all at once."""
    anchored, cases = standings[benchmark.name].anchored_cases, list(benchmark.cases)
    none_ran = all(case.verdict in NOT_COMPARED for case in cases)
    reason = (
        "does not run there, though it is not new. "
        f"`perfwatch check {each.baseline[:10]} HEAD` shows why."
    )
    failures = []
    for index, case in enumerate(cases):
        known = (case.name.removeprefix(benchmark.name), case.metric) in anchored
        if case.verdict is Verdict.NEW and (known or (none_ran and not anchored)):
            cases[index] = case.model_copy(update={"verdict": Verdict.FAILED})
            failures.append(Failure(side="baseline", case=case.name, reason=reason))
    if not failures:
        return benchmark
    failed = {"cases": tuple(cases), "failures": (*benchmark.failures, *failures)}
    return benchmark.model_copy(update={"verdict": Verdict.FAILED, **failed})
