"""What a report tells someone who does not know its words: the worst finding, and what to do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from perfwatch.model.metric import TAIL
from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    ExitStatus,
    Result,
    Threshold,
    Verdict,
)
from perfwatch.report import wording
from perfwatch.report.trailers import lines_to_paste
from perfwatch.units import format_amount, format_threshold

_MEANINGS = {
    Verdict.FLAKY: "Flaky means that some runs failed, or that early and late runs disagree.",
    Verdict.INCONCLUSIVE: "Inconclusive means that a slowdown was neither proven nor ruled out.",
    Verdict.CHANGED: "Changed means that the runs are spread differently but are no worse overall.",
    Verdict.REMOVED: "Removed means that the case ran before the change and no longer does.",
    Verdict.BROKEN: "Broken means that the case fails on the baseline, so it cannot be compared.",
}
_ONLY_TOGETHER = (
    "A benchmark whose cases got worse together has regressed, since small losses add up. "
    "Each case on its own may still be unchanged or inconclusive."
)
_MORE_TIME = "A larger `budget`, or fewer cases with `--only`, may settle it."
_PAIRED_CHANGE = (
    "Before and After are typical runs. Change compares runs taken side by side, "
    "so it can differ from their ratio."
)
_HELP_PAGE = "docs/red-check.md"
# Less than this is put down to rounding.
_VISIBLE_GAP = 0.01


@dataclass(frozen=True)
class About:
    text: str = "perfwatch checks whether a change makes the code slower."
    # The title and the address of a page of the manual. Neither needs escaping.
    title: str = "How to read this report"
    url: str | None = None
    # Whether the reader has to act, and so should see it without unfolding anything.
    is_needed: bool = False


def about(result: Result) -> About:
    """perfwatch has no public address, so only a CI job can tell where its manual is."""
    url = f"{result.manual_pages}{_HELP_PAGE}"
    if re.fullmatch(r"https?://[\w.:~/-]{1,500}", url):
        return About(url=url, is_needed=not result.passed)
    text = f"{About.text} For help, see `{_HELP_PAGE}` in its manual."
    return About(text, is_needed=not result.passed)


def worst_regression(result: Result) -> tuple[str, str] | None:
    """A name and the rest of its sentence, such as `parse` and `got 12.0% slower. ...`."""
    found = [
        (wording.case_title(case), case.change, case)
        for case in result.each_case()
        if case.verdict is Verdict.REGRESSED and not case.accepted
    ] + [(each.name, each.change, each.cases[0]) for each in _regressed_together(result)]
    if not found:
        return None
    name, change, case = max(found, key=lambda each: wording.size_of(each[1]))
    among = f", the worst of {len(found):,} regressions" if len(found) > 1 else ""
    allowed = f" The threshold is {_in_words(case.threshold)}." if case.threshold else ""
    likely = f" ({bounds})" if (bounds := wording.describe_likely_loss(change, case)) else ""
    return name, f"got {wording.describe_loss(change, case)}{likely}{among}.{allowed}"


def _in_words(threshold: Threshold) -> str:
    margin = f", and at least {format_amount(threshold.margin, 's')}" if threshold.margin else ""
    return format_threshold(threshold) + margin


def advice(result: Result, shown: Sequence[CaseResult]) -> Iterator[str]:
    """`shown` are the cases that the report puts in front of the reader."""
    # Where a benchmark has its verdict, a case that is still open needs nothing of the reader.
    verdicts = {case.verdict for case in shown} - {Verdict.INCONCLUSIVE}
    verdicts |= {each.verdict for each in result.benchmarks}
    # An error has its own remedy, and files that are compared have no budget.
    wants_time = result.policy.budget_s is not None and not result.errors
    for verdict, meaning in _MEANINGS.items():
        if verdict in verdicts:
            yield meaning + f" {_MORE_TIME}" * (verdict is Verdict.INCONCLUSIVE and wants_time)
    if any(case.metric == TAIL.name for case in shown):
        yield "Tail is the time that 95% of requests stay under."
    if _regressed_together(result):
        yield _ONLY_TOGETHER
    elif Verdict.INCONCLUSIVE in {case.verdict for case in shown} - verdicts:
        yield _MEANINGS[Verdict.INCONCLUSIVE]
    if any(map(_disagrees_with_its_columns, shown)):
        yield _PAIRED_CHANGE


def how_to_accept(result: Result) -> str | None:
    """No label accepts a check that could not be done."""
    if not result.accept_label or result.exit_status is not ExitStatus.FAILED or result.lacks_gain:
        return None
    if lines_to_paste(result):
        return f"Or add the label `{result.accept_label}` to accept every slowdown."
    return f"If this is intended, add the label `{result.accept_label}` to accept it."


def _regressed_together(result: Result) -> list[BenchmarkResult]:
    regressed = (each for each in result.benchmarks if each.gate_verdict is Verdict.REGRESSED)
    return list(filter(wording.only_together, regressed))


def _disagrees_with_its_columns(case: CaseResult) -> bool:
    change = case.change
    if not (case.seeds and change and change.kind == "ratio" and change.estimate is not None):
        return False
    before, after = (wording.typical(case, values) for values in (case.baseline, case.candidate))
    return before > 0 and abs(after / before - 1 - change.estimate) > _VISIBLE_GAP
