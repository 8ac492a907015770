"""The command that tests a fix: the working tree against the same baseline, on what went wrong."""

import shlex
from collections.abc import Iterator

from perfwatch.model.result import Result, Verdict

_MOST_NAMED = 5
_WRONG = (Verdict.REGRESSED, Verdict.FAILED)


def retest_command(result: Result) -> str | None:
    """Made from `reproduce`, since only the merged shards of a check know all that went wrong."""
    try:
        words = shlex.split(result.reproduce or "")
    except ValueError:
        return None
    move, words = (words[:2], words[3:]) if words[2:3] == ["&&"] else ([], words)
    names = list(dict.fromkeys(_names(result)))
    if not names or words[:3] != ["perfwatch", "check", result.baseline.commit]:
        return None
    rest = words[4:] if words[3:4] == [result.candidate.commit] else words[3:]
    cut = rest.index("--") if "--" in rest else len(rest)
    flags, command = list(zip(rest[:cut:2], rest[1:cut:2], strict=False)), rest[cut:]
    if not command and len(names) <= _MOST_NAMED:
        flags = [*(each for each in flags if each[0] != "--only"), *(("--only", n) for n in names)]
    kept = [word for flag in flags if flag[0] != "--seed" for word in flag]
    return " && ".join(map(shlex.join, filter(None, (move, [*words[:3], *kept, *command]))))


def _names(result: Result) -> Iterator[str]:
    for benchmark in result.benchmarks:
        cases = [case.name for case in benchmark.cases if case.verdict in _WRONG]
        if 0 < len(cases) <= _MOST_NAMED:
            yield from cases
        elif cases or benchmark.verdict in _WRONG:
            yield benchmark.name
