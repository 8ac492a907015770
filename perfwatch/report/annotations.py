"""A result as GitHub's workflow commands, which show on the run's page and the pull request."""

from collections.abc import Iterator
from typing import Literal

from perfwatch.model.explanation import Cause
from perfwatch.model.names import short_name
from perfwatch.model.result import BenchmarkResult, Result, Verdict
from perfwatch.report import wording
from perfwatch.report.doubts import notices_of
from perfwatch.report.escape import lines, log_safe, one_line
from perfwatch.report.headline import first_line_remarks, headline, is_complete
from perfwatch.report.why import describe_causes, inquiries

Level = Literal["error", "warning", "notice"]

# The runner shows ten of each level, and cuts a message at 4,096 characters.
_MOST = 10
_LONGEST = 1000


def annotation(level: Level, message: str, cause: Cause | None = None) -> str:
    """With a cause, it is shown beside those lines."""
    properties: dict[str, object] = {"title": "perfwatch"}
    if cause:
        properties |= {"file": cause.path, "line": cause.start, "endLine": cause.end}
    settings = ",".join(
        f"{name}={_escaped(one_line(str(value))).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {settings}::{_escaped(lines(message[:_LONGEST]))}"


def _escaped(text: str) -> str:
    return log_safe(text).replace("%", "%25").replace("\n", "%0A")


def annotations(result: Result, *, on_lines: bool = False) -> Iterator[str]:
    """`on_lines` is for a job that runs on the result's candidate."""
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
    marks = _marks(result)[: _MOST // 2] if on_lines else []
    levels: dict[Level, list[str]] = {"error": errors, "warning": warnings}
    for level, messages in levels.items():
        own = [annotation(*mark) for mark in marks if mark[0] == level]
        yield from _first_few(level, messages, _MOST - len(own))
        yield from own


def _marks(result: Result) -> list[tuple[Level, str, Cause]]:
    """One for each place, however many cases it makes worse. Only what is proven is an error."""
    marks: dict[object, tuple[Level, str, Cause]] = {}
    for each in inquiries(result):
        message = f"{each.title} got {each.worse}. {describe_causes(each)}"
        for cause in each.causes:
            level: Level = "error" if cause.proven and not result.passed else "warning"
            marks.setdefault((cause.path, cause.start), (level, message, cause))
    return list(marks.values())


def _first_few(level: Level, messages: list[str], most: int) -> Iterator[str]:
    if len(messages) > most:
        messages = [*messages[: most - 1], f"{len(messages) - most + 1} more are in the report."]
    return (annotation(level, message) for message in messages)


def _describe(benchmark: BenchmarkResult) -> str:
    changes = [
        f"{short_name(case.name)} ({case.metric}) "
        f"{wording.describe_estimate(case.change, case.unit)}".strip()
        for case in benchmark.cases
        if case.verdict == benchmark.verdict and not case.accepted
    ]
    reasons = [failure.reason for failure in benchmark.failures[-1:]]
    together = [wording.describe_together(benchmark)] if wording.only_together(benchmark) else []
    detail = "; ".join([*together, *reasons, *changes][:5])
    return f"{benchmark.name}: {benchmark.verdict}. {detail}".strip(" .") + "."
