"""The result of a night: a check's result, and what only a night has."""

from typing import Literal

from perfwatch.model.bisect import Bisection
from perfwatch.model.record import Record
from perfwatch.model.result import UNSETTLED, Change, Result, Verdict

# A night with one of these says nothing on whether the code got worse.
WITHOUT_ANSWER = (Verdict.FAILED, *UNSETTLED)


class NightComparison(Record):
    """One benchmark against one earlier commit."""

    benchmark: str
    against: Literal["anchor", "last night"]
    commit: str
    verdict: Verdict
    # Of the worst case, which is named, or of the cases together.
    change: Change | None = None
    case: str | None = None
    unit: str = ""


class NightResult(Result):
    """`benchmarks` holds the worse of each benchmark's comparisons."""

    comparisons: tuple[NightComparison, ...] = ()
    bisections: tuple[Bisection, ...] = ()
    # Benchmarks that failed an earlier night and that this one could not settle.
    uncleared: tuple[str, ...] = ()
    # What became of the record and the issue. Unlike a notice, none of this is a warning.
    done: tuple[str, ...] = ()
