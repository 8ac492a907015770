"""Putting the shards of one check together again.

Each shard has spent only its own share of alpha, so merging judges nothing anew. It only has to
be sure that every case is there exactly once.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from perfwatch.errors import InputError
from perfwatch.gate.paired.drift import suite_drift
from perfwatch.measure.coverage.tally import merged_coverage
from perfwatch.model.result import Result, Verdict
from perfwatch.report.resultfile import MAX_RESULT_BYTES, load_result
from perfwatch.workflows.shared.accounts import require_comparison, with_final_coverage
from perfwatch.workflows.shared.suite_parts import joined_benchmarks, miscounts

_MUST_MATCH: dict[str, Callable[[Result], object]] = {
    "baseline": lambda result: result.baseline.commit,
    "candidate": lambda result: (result.candidate.commit, result.candidate.dirty),
    "uncommitted changes": lambda result: result.candidate.snapshot,
    "number of shards": lambda result: result.shard and result.shard.count,
    "config or options": lambda result: result.shard and result.shard.fingerprint,
    "policy": lambda result: result.policy.model_dump(exclude={"seed", "budget_s"}),
}


def load_check(paths: Sequence[Path], limit: int = MAX_RESULT_BYTES) -> Result:
    """One whole result, or all the shards of one."""
    return merge_shards([(str(path), load_result(path, limit)) for path in paths])


def merge_shards(named: Sequence[tuple[str, Result]]) -> Result:
    first = named[0][1]
    if len(named) == 1 and first.shard is None:
        return first
    _require_one_check(named)
    by_index = {result.shard.index: result for _, result in named if result.shard}
    results = [by_index[index] for index in sorted(by_index)]
    benchmarks = joined_benchmarks(results)
    measured = {each.name for each in benchmarks if each.cases or each.verdict != Verdict.REMOVED}
    errors = tuple(dict.fromkeys(text for each in results for text in each.errors))
    errors += tuple(miscounts(results))
    notices = dict.fromkeys(text for each in results for text in each.notices)
    if len(measured) < first.policy.benchmark_count and not errors:
        raise InputError(
            f"The shards hold {len(measured)} of {first.policy.benchmark_count} benchmarks. "
            "Run them all again."
        )
    parts = [each.coverage for each in results if each.coverage]
    merged = results[0].model_copy(
        update={
            "shard": None,
            "benchmarks": benchmarks,
            "coverage": merged_coverage(parts) if parts else None,
            "drift": suite_drift(benchmarks, first.policy.alpha),
            "errors": errors,
            "notices": tuple(notices),
            "interrupted": any(result.interrupted for result in results),
            "accepted": _accepted(results),
            "trailers": tuple(dict.fromkeys(one for each in results for one in each.trailers)),
            "seconds": max(result.seconds for result in results),
        }
    )
    merged = merged.with_caveats(c for each in results for c in each.caveats)
    return with_final_coverage(require_comparison(merged))


def _accepted(results: Sequence[Result]) -> str | None:
    """Only if every shard that needs it was accepted."""
    reasons = [result.accepted for result in results if result.offending]
    return reasons[0] if reasons and all(reasons) else None


def _require_one_check(named: Sequence[tuple[str, Result]]) -> None:
    first_name, first = named[0]
    indexes: Counter[int] = Counter()
    for name, result in named:
        if result.shard is None:
            raise InputError(f"{name} is a whole check, not a shard. Give it on its own.")
        for what, of in _MUST_MATCH.items():
            if of(result) != of(first):
                raise InputError(
                    f"{name} and {first_name} differ in their {what}, so they are not shards of "
                    "one check. Give the files of one run."
                )
        indexes[result.shard.index] += 1
        count = result.shard.count
    for index, copies in indexes.items():
        if copies > 1 or index > count:
            raise InputError(f"Shard {index}/{count} is one too many. Give each shard once.")
    if len(indexes) < count:
        missing = next(index for index in range(1, count + 1) if index not in indexes)
        raise InputError(f"Shard {missing}/{count} is missing. Give the files of all {count}.")
