"""When the cases that a suite could not compare leave nothing to go by. No I/O."""

from perfwatch.model.result import NOT_COMPARED, BenchmarkResult, Failure, Verdict

_NOTHING = (
    "has only cases that are skipped, removed or fail on both sides, so nothing was measured. "
    "Install what they need, or choose others."
)


def failed_if_idle(benchmark: BenchmarkResult) -> BenchmarkResult:
    """For a whole benchmark. One shard's part says nothing of what the others measured."""
    cases = benchmark.cases
    compared = [case for case in benchmark.own_cases if case.verdict not in NOT_COMPARED]
    if benchmark.verdict is Verdict.FAILED or not all(case.is_same_code for case in compared):
        return benchmark
    # Nothing was timed, so these were all that could have seen the change.
    if any(case.leaves_gap for case in cases):
        failed = {"verdict": Verdict.FAILED, "notes": ()}
        cases = tuple(case.model_copy(update=failed) if case.leaves_gap else case for case in cases)
        return benchmark.model_copy(update={"verdict": Verdict.FAILED, "cases": cases})
    own = benchmark.own_cases
    if compared or any(case.verdict is Verdict.NEW for case in own) or not own:
        return benchmark
    failure = Failure(side="candidate", case=benchmark.name, reason=_NOTHING)
    update = {"verdict": Verdict.FAILED, "failures": (*benchmark.failures, failure)}
    return benchmark.model_copy(update=update)
