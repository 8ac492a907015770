"""The commands that test a fix and look for causes, on just the cases that went wrong."""

import shlex
from collections.abc import Collection, Iterator

from perfwatch.model.explanation import Outcome
from perfwatch.model.nightly import NightResult
from perfwatch.model.result import Result, Verdict
from perfwatch.report.why import inquiries

_MOST_NAMED = 5
_LONGER = ["--explain", "30m"]
_WRONG = (Verdict.REGRESSED, Verdict.FAILED)


def retest_command(result: Result) -> str | None:
    return _command(result, "check", [str(result.baseline.commit)], _WRONG)


def explain_command(result: Result) -> str | None:
    """Unless causes were found, or the search for them came to its end."""
    found = inquiries(result)
    unfinished = any(each.explanation.outcome is Outcome.OUT_OF_TIME for each in found)
    if any(each.causes for each in found) or (found and not unfinished):
        return None
    # As for a fix, the working tree: a pull request's test merge is in nobody's clone.
    arguments = [str(result.baseline.commit)]
    bisections = result.bisections if isinstance(result, NightResult) else ()
    blamed = {(b.span.baseline, b.span.candidate) for each in bisections for b in each.blames}
    arguments = list(*blamed) if len(blamed) == 1 else arguments
    return _command(result, "explain", arguments + _LONGER * unfinished, (Verdict.REGRESSED,))


def _command(
    result: Result, name: str, arguments: list[str], verdicts: Collection[Verdict]
) -> str | None:
    """Made from `reproduce`, since only the merged shards of a check know all that went wrong."""
    try:
        words = shlex.split(result.reproduce or "")
    except ValueError:
        return None
    move, words = (words[:2], words[3:]) if words[2:3] == ["&&"] else ([], words)
    names = list(dict.fromkeys(_names(result, verdicts)))
    if not names or words[:3] != ["perfwatch", "check", result.baseline.commit]:
        return None
    rest = words[4:] if words[3:4] == [result.candidate.commit] else words[3:]
    cut = rest.index("--") if "--" in rest else len(rest)
    flags, command = list(zip(rest[:cut:2], rest[1:cut:2], strict=False)), rest[cut:]
    if not command and len(names) <= _MOST_NAMED:
        flags = [*(each for each in flags if each[0] != "--only"), *(("--only", n) for n in names)]
    kept = [word for flag in flags if flag[0] not in ("--seed", "--explain") for word in flag]
    words = ["perfwatch", name, *arguments, *kept, *command]
    return " && ".join(map(shlex.join, filter(None, (move, words))))


def _names(result: Result, verdicts: Collection[Verdict]) -> Iterator[str]:
    for benchmark in result.benchmarks:
        wrong = (case for case in benchmark.cases if case.verdict in verdicts and not case.accepted)
        cases = [case.grown.case if case.grown else case.name for case in wrong]
        if 0 < len(cases) <= _MOST_NAMED:
            yield from cases
        elif cases or benchmark.gate_verdict in verdicts:
            yield benchmark.name
