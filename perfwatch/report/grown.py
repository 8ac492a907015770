"""The words for an input that was grown until the candidate was far slower."""

from collections.abc import Iterator
from dataclasses import dataclass

from perfwatch.model.grown import GrownInput, GrownSide
from perfwatch.model.names import short_name
from perfwatch.model.result import CaseResult, Result, Verdict
from perfwatch.report.wording import typical
from perfwatch.units import format_amounts

# Each up to an exponent.
_SHAPES = (
    (0.5, "about constant"),
    (1.3, "about linear"),
    (1.7, "worse than linear"),
    (2.5, "about quadratic"),
    (3.5, "about cubic"),
)


@dataclass(frozen=True)
class LargeInput:
    """`function` and `text` make one sentence, and `code` follows it."""

    function: str
    text: str
    code_title: str
    code: str


def grown_cases(result: Result) -> Iterator[tuple[CaseResult, GrownInput]]:
    cases = (case for case in result.each_case() if case.verdict is Verdict.REGRESSED)
    return ((case, case.grown) for case in cases if case.grown)


def large_inputs(result: Result) -> tuple[LargeInput, ...]:
    return tuple(_large_input(case, grown) for case, grown in grown_cases(result))


def _large_input(case: CaseResult, grown: GrownInput) -> LargeInput:
    before, after = format_amounts([typical(case, v) for v in (case.baseline, case.candidate)], "s")
    what = f"grown to a size of {grown.sizes[-1]:,}"
    if grown.expression and "`" not in grown.expression:
        what = f"`{grown.expression}` with n = {grown.n:,}"
    text = (
        f"took {before} before and takes {'over ' * grown.candidate.stopped}{after} now, when "
        f"`{grown.argument}` is {what}. As the input grows, its time is {_shape(grown.baseline)} "
        f"before and {_shape(grown.candidate)} after."
    )
    if case.reproducer:
        title = "This test passed before the change and fails after it:"
        return LargeInput(grown.function, text, title, case.reproducer)
    which = f"call {grown.call:,} of that function" if grown.call > 1 else "the call"
    text += f" The input is grown from {which} in `{short_name(grown.case)}`."
    if grown.expression and "original" in grown.expression:
        text += " There, `original` is the value that the call was given."
    return LargeInput(grown.function, text, "", "")


def _shape(side: GrownSide) -> str:
    if side.exponent is None:
        return "too short to see"
    return next((words for most, words in _SHAPES if side.exponent < most), "worse than cubic")
