"""A result as GitHub's workflow commands, which show on the run's page and the pull request."""

from collections.abc import Iterator
from typing import Literal

from perfwatch.model.result import BenchmarkResult, Result, Verdict
from perfwatch.report import wording
from perfwatch.report.doubts import notices_of
from perfwatch.report.escape import lines, log_safe
from perfwatch.report.headline import first_line_remarks, headline, is_complete

Level = Literal["error", "warning", "notice"]

# The runner shows ten of each level, and cuts a message at 4,096 characters.
_MOST = 10
_LONGEST = 1000


def annotation(level: Level, message: str) -> str:
    text = log_safe(lines(message[:_LONGEST])).replace("%", "%25").replace("\n", "%0A")
    return f"::{level} title=perfwatch::{text}"


def annotations(result: Result) -> Iterator[str]:
    broken = [each for each in result.benchmarks if each.verdict == Verdict.FAILED]
    offending = [_describe(each) for each in result.offending if each not in broken]
    errors, warnings = [*result.errors, *map(_describe, broken)], list(notices_of(result))
    if result.accepted:
        warnings += [f"{text} Accepted by {result.accepted}." for text in offending]
    else:
        errors += offending
    if not result.passed:
        errors.insert(0, headline(result))
    elif warnings or first_line_remarks(result) or not is_complete(result):
        warnings.insert(0, headline(result))
    yield from _first_few("error", errors)
    yield from _first_few("warning", warnings)


def _first_few(level: Level, messages: list[str]) -> Iterator[str]:
    if len(messages) > _MOST:
        messages = [*messages[: _MOST - 1], f"{len(messages) - _MOST + 1} more are in the report."]
    return (annotation(level, message) for message in messages)


def _describe(benchmark: BenchmarkResult) -> str:
    changes = [
        f"{case.name} ({case.metric}) {wording.describe_estimate(case.change, case.unit)}".strip()
        for case in benchmark.cases
        if case.verdict == benchmark.verdict
    ]
    reasons = [failure.reason for failure in benchmark.failures[-1:]]
    together = [wording.describe_together(benchmark)] if wording.only_together(benchmark) else []
    detail = "; ".join([*together, *reasons, *changes][:5])
    return f"{benchmark.name}: {benchmark.verdict}. {detail}".strip(" .") + "."
