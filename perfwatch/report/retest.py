"""The commands that test a fix and look for causes, on just the cases that went wrong."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

from perfwatch.model.explanation import Outcome
from perfwatch.model.nightly import NightResult
from perfwatch.model.result import BenchmarkResult, Result, Verdict
from perfwatch.report.why import inquiries

_MOST_NAMED = 5
_LONGER = ("--explain", "30m")
_WRONG = (Verdict.REGRESSED, Verdict.FAILED)
# They take no value.
_SWITCHES = ("--merge", "--require-gain")
# They choose what is measured and how it is judged, and neither run nor write anything.
_CHOOSING = (
    *_SWITCHES,
    *("--config", "--only", "--exclude", "--select", "--grow"),
    *("--threshold", "--floor", "--alpha", "--budget", "--seed"),
)


@dataclass(frozen=True)
class CheckCommand:
    """A result's `reproduce` in its parts. Only the merged shards know all that went wrong."""

    # Each of these is empty or has its first word: `cd`, a flag, `--`.
    move: tuple[str, ...]
    commits: tuple[str, ...]
    flags: tuple[tuple[str, ...], ...]
    program: tuple[str, ...]

    @classmethod
    def of(cls, result: Result) -> Self | None:
        try:
            words = shlex.split(result.reproduce or "")
        except ValueError:
            return None
        move, words = (words[:2], words[3:]) if words[:3:2] == ["cd", "&&"] else ([], words)
        if words[:3] != ["perfwatch", "check", result.baseline.commit]:
            return None
        commits, flags, rest = list[str](), list[tuple[str, ...]](), iter(words[2:])
        for word in rest:
            if word == "--":
                return cls(tuple(move), tuple(commits), tuple(flags), (word, *rest))
            if word.startswith("-"):
                flags.append((word,) if word in _SWITCHES else (word, next(rest, "")))
            else:
                commits.append(word)
        return cls(tuple(move), tuple(commits), tuple(flags), ())

    @property
    def only_chooses(self) -> bool:
        """Whether it does no more than check commits with a config of the repository."""
        paths = [*self.move[1:], *(flag[1] for flag in self.flags if flag[0] == "--config")]
        parts = {part for path in paths for part in PurePosixPath(path).parts}
        leaves = any(part.startswith(("/", "-")) or part == ".." for part in parts)
        return not (self.program or leaves) and all(flag[0] in _CHOOSING for flag in self.flags)

    def without(self, *names: str) -> Self:
        return replace(self, flags=tuple(flag for flag in self.flags if flag[0] not in names))

    def line(self, name: str = "check") -> str:
        flags = (word for flag in self.flags for word in flag)
        words = ("perfwatch", name, *self.commits, *flags, *self.program)
        return " && ".join(map(shlex.join, filter(None, (self.move, words))))


def retest_command(result: Result) -> str | None:
    """The fix is in the working tree, so it names no candidate."""
    command = _narrowed(result, _WRONG)
    if command and result.policy.require_gain and (whole := CheckCommand.of(result)):
        # The gain that is required lies in other cases.
        command = whole.without("--seed", "--explain")
    return replace(command, commits=command.commits[:1]).line() if command else None


def explain_command(result: Result) -> str | None:
    """Unless causes were found, or the search for them came to its end."""
    found, command = inquiries(result), _narrowed(result, (Verdict.REGRESSED,))
    unfinished = any(each.explanation.outcome is Outcome.OUT_OF_TIME for each in found)
    if command is None or any(each.causes for each in found) or (found and not unfinished):
        return None
    bisections = result.bisections if isinstance(result, NightResult) else ()
    spans = {(b.span.baseline, b.span.candidate) for each in bisections for b in each.blames}
    if len(spans) == 1:
        command = replace(command, commits=spans.pop())
    return replace(command, flags=(*[_LONGER] * unfinished, *command.flags)).line("explain")


def _narrowed(result: Result, verdicts: Collection[Verdict]) -> CheckCommand | None:
    """Never wider than the check was."""
    names, has_whole = list[str](), False
    for benchmark in _against_the_baseline(result):
        cases = _cases(benchmark, verdicts)
        if 0 < len(cases) <= _MOST_NAMED:
            names += cases
        elif cases or benchmark.gate_verdict in verdicts:
            names, has_whole = [*names, benchmark.name], True
    if not (names and (command := CheckCommand.of(result))):
        return None
    command = command.without("--seed", "--explain")
    widens = has_whole and command != command.without("--only")
    if command.program or widens or len(names) > _MOST_NAMED:
        return command
    command = command.without("--only")
    return replace(command, flags=(*command.flags, *(("--only", name) for name in names)))


def _against_the_baseline(result: Result) -> Iterator[BenchmarkResult]:
    """A night may have judged some of its benchmarks against another commit."""
    comparisons = result.comparisons if isinstance(result, NightResult) else ()
    shown = {(c.benchmark, c.verdict) for c in comparisons if c.commit == result.baseline.commit}
    return (b for b in result.benchmarks if not comparisons or (b.name, b.verdict) in shown)


def _cases(benchmark: BenchmarkResult, verdicts: Collection[Verdict]) -> list[str]:
    wrong = (case for case in benchmark.cases if case.verdict in verdicts and not case.accepted)
    return list(dict.fromkeys(case.grown.case if case.grown else case.name for case in wrong))
