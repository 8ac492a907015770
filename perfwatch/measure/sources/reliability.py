"""Keeping a job's attempts, and writing what they mean into its state."""

from collections.abc import Iterable, Iterator, Mapping

from perfwatch.measure.failures import Attempt, Edit, Ending, Meaning, RunOutcome, meaning
from perfwatch.measure.process.client import Run
from perfwatch.model.added_cases import clock_of
from perfwatch.model.metric import Metric
from perfwatch.model.result import (
    SAME_CODE_METHOD,
    SIDES,
    CaseResult,
    Failure,
    FailureKind,
    SideName,
    Verdict,
)
from perfwatch.model.sampling import JobState

_MOST_FAILURES_KEPT = 20
_SKIPS_AT_TIMES = "was skipped in some runs only. Make it skip always or never."


def failed_sides(runs: Mapping[SideName, Run]) -> set[SideName]:
    return {side for side, run in runs.items() if run.problem}


def outcome_of(run: Run) -> RunOutcome:
    if run.skipped:
        ending = Ending.GAVE_UP if run.problem else Ending.SKIPPED
    elif run.problem:
        ending = Ending.STOPPED if run.stopped else Ending.CRASHED
    else:
        return RunOutcome()
    return RunOutcome(ending, run.problem or run.skipped, run.output, run.timed_out, run.skipped)


def failures_in(
    case: str, attempt: Attempt, sides: Iterable[SideName], seed: int | None = None
) -> Iterator[Failure]:
    for side in sorted(sides):
        ending, reason, output, timed_out, _ = attempt.on(side)
        yield Failure(
            side=side,
            case=case,
            reason=_SKIPS_AT_TIMES if ending is Ending.SKIPPED else reason,
            seed=seed,
            output=output,
            kind=FailureKind.TIMEOUT if timed_out else FailureKind.OTHER,
        )


def uncompared(
    name: str, metrics: Iterable[Metric], attempt: Attempt, verdict: Verdict, *, reached: bool
) -> list[CaseResult]:
    """`reached` is false if the case is known to meet none of the change."""
    is_harmless = verdict is Verdict.BROKEN and not reached
    said = {side: reason for side in SIDES if (reason := _told(attempt.on(side)))}
    notes = [f"on the {side} it {reason}" for side, reason in said.items()]
    if len(said) > len(set(said.values())):
        notes = [f"on both sides it {said['candidate']}"]
    return [
        metric.without_values(
            name,
            verdict,
            method=SAME_CODE_METHOD if is_harmless else None,
            notes=() if verdict is Verdict.FAILED else tuple(notes),
        )
        for metric in metrics
    ]


def _told(outcome: RunOutcome) -> str:
    return outcome.as_skip or outcome.reason


class Reliability:
    def __init__(self, job: str, state: JobState, edit: Edit) -> None:
        """A job with no `expected` cases was asked for by name, so it has to be compared."""
        self._job, self._state, self._edit = job, state, edit
        self._attempts: list[Attempt] = []
        self._is_spotless = True

    def weigh(
        self, seed: int, runs: Mapping[SideName, Run], alpha: float, *, in_company: bool = False
    ) -> Meaning:
        state = self._state
        attempt = Attempt(outcome_of(runs["baseline"]), outcome_of(runs["candidate"]), in_company)
        self._attempts.append(attempt)
        self._is_spotless &= attempt.baseline == attempt.candidate == RunOutcome()
        found = Meaning() if self._is_spotless else meaning(self._attempts, self._edit, alpha)
        state.flaky, state.min_pairs = found.flaky, max(state.min_pairs, found.min_pairs)
        for failure in () if in_company else failures_in(self._job, attempt, found.failed, seed):
            state.failures[_MOST_FAILURES_KEPT - 1 :] = [failure]
        if found.verdict:
            self._end(found.verdict, attempt)
        elif not (found.failed or state.cases):
            state.cases += state.expected
        return found

    def refuse(self, side: SideName, reason: str, seed: int | None = None) -> None:
        """For what no further run could mend."""
        self._state.failures.append(Failure(side=side, case=self._job, reason=reason, seed=seed))
        self._end(Verdict.FAILED, Attempt(RunOutcome(), RunOutcome()))

    def finish(self) -> None:
        """It has no case that both sides run."""
        self._state.ended = Verdict.SKIPPED

    def _end(self, verdict: Verdict, attempt: Attempt) -> None:
        state = self._state
        # If an added case turns out not to run, that leaves no gap but its lines.
        reached = state.reached is not False and not clock_of(self._job)
        state.ended = (
            Verdict.FAILED if verdict is Verdict.BROKEN and not state.expected else verdict
        )
        if state.ended is not Verdict.FAILED and (verdict is not Verdict.BROKEN or not reached):
            state.failures.clear()
        if not state.cases:
            metrics = (Metric(case.metric, case.unit, case.better) for case in state.expected)
            state.unpaired += uncompared(self._job, metrics, attempt, state.ended, reached=reached)
