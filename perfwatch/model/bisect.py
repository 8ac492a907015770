"""The result of a bisection. These records are its JSON file, field for field."""

from typing import Literal

from pydantic import computed_field

from perfwatch.model.record import Record
from perfwatch.model.result import (
    FORMAT_VERSION,
    BenchmarkResult,
    Change,
    ExitStatus,
    Result,
)

Outcome = Literal["regressed", "timed out", "not regressed", "unsettled", "skipped"]
# Anything but `commit` says why there is only a range.
Answer = Literal["commit", "skipped", "spread", "unsettled", "interrupted"]


class Comparison(Record):
    """Two commits, measured on one benchmark."""

    baseline: str
    candidate: str
    outcome: Outcome
    change: Change | None = None
    # Why the candidate was skipped.
    reason: str | None = None

    @property
    def is_bad(self) -> bool:
        return self.outcome in ("regressed", "timed out")


class Commit(Record):
    commit: str
    subject: str


class Blame(Record):
    """Where one benchmark got worse: after `span.baseline`, and by `span.candidate`."""

    benchmark: str
    # The case whose changes are given, or None for the benchmark's cases together.
    case: str | None
    unit: str
    answer: Answer
    span: Comparison
    # From GOOD to BAD.
    total: Comparison
    # What still regresses between the end of the span and BAD.
    rest: Comparison | None = None
    # The merge that brought the span in.
    merge: str | None = None
    # The commits of the span, oldest first.
    suspects: tuple[Commit, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    # The commit against its parent, with causes and hotspots, if `explain` gave time for them.
    explained: BenchmarkResult | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def commit(self) -> str | None:
        return self.span.candidate if self.answer == "commit" else None


class Bisection(Record):
    format_version: int = FORMAT_VERSION
    good: str
    bad: str
    # One for each benchmark that regressed, the earliest in the history first.
    blames: tuple[Blame, ...] = ()
    # Why a benchmark, or all of them, could not be followed.
    errors: tuple[str, ...] = ()
    interrupted: bool = False
    seconds: float = 0
    # The check of BAD against GOOD.
    ends: Result

    @computed_field  # type: ignore[prop-decorator]
    @property
    def commit(self) -> str | None:
        """The first commit that is named, if any is."""
        return next((blame.commit for blame in self.blames if blame.commit), None)

    @property
    def exit_status(self) -> ExitStatus:
        if self.interrupted:
            return ExitStatus.INTERRUPTED
        return ExitStatus.COULD_NOT_CHECK if self.errors else ExitStatus.PASSED
