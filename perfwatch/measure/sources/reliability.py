"""What a job's failed runs mean: bad luck, a flaky benchmark, a broken one or a new one."""

from collections import Counter
from collections.abc import Mapping

import scipy  # Loads `special`, which is slow to import, on first use.

from perfwatch.measure.process.client import Run
from perfwatch.model.result import Failure, FailureKind, SideName, Verdict
from perfwatch.model.sampling import JobState

# Enough pairs for a failure to recur, and enough for the other side to fail as well if it does.
_PAIRS_AFTER_FAILURE = 30
_PAIRS_TO_BLAME_ONE_SIDE = 100
_ONE_SIDED = 0.01
_MOST_LOST_IN_A_ROW = 4
_MOST_FAILURES_KEPT = 20

Attempt = Mapping[SideName, Run]


def failed_sides(attempt: Attempt) -> set[SideName]:
    return {side for side, run in attempt.items() if run.problem}


class Reliability:
    def __init__(self, job: str, state: JobState, *, may_be_new: bool) -> None:
        self._job, self._state, self._may_be_new = job, state, may_be_new
        self._worked: set[SideName] = set()
        self._pairs_failed: Counter[SideName] = Counter()
        self._failures = 0
        self._lost_in_a_row = 0

    def succeeded(self) -> None:
        self._worked = {"baseline", "candidate"}
        self._lost_in_a_row = 0

    def retried(self, seed: int, first: Attempt, retry: Attempt, *, crowded: bool) -> None:
        """Weigh a pair that failed and was taken again, each run alone.

        `crowded` says that the first attempt had company, which may have been the cause.
        """
        blamed = [retry] if crowded else [first, retry]
        for attempt in blamed:
            for side, run in attempt.items():
                self._note(side, run, seed)
        self._pairs_failed.update({side for attempt in blamed for side in failed_sides(attempt)})
        self._failures += bool(failed_sides(first)) + bool(failed_sides(retry))
        self._lost_in_a_row = self._lost_in_a_row + 1 if failed_sides(retry) else 0
        twice = failed_sides(first) & failed_sides(retry)
        broken = {side for side in twice if side not in self._worked or retry[side].stopped}
        if broken == {"baseline"} and self._may_be_new and "candidate" in self._worked:
            self._state.ended = Verdict.NEW
            self._state.failures.clear()
        elif broken or self._lost_in_a_row >= _MOST_LOST_IN_A_ROW:
            self._state.ended = Verdict.FAILED
        else:
            self._weigh()

    def _note(self, side: SideName, run: Run, seed: int) -> None:
        if run.problem is None:
            self._worked.add(side)
            return
        kind = FailureKind.TIMEOUT if run.timed_out else FailureKind.OTHER
        failure = Failure(
            side=side, case=self._job, reason=run.problem, seed=seed, output=run.output, kind=kind
        )
        self._state.failures[_MOST_FAILURES_KEPT - 1 :] = [failure]

    def _weigh(self) -> None:
        state = self._state
        baseline, candidate = self._pairs_failed["baseline"], self._pairs_failed["candidate"]
        state.min_pairs = max(state.min_pairs, _PAIRS_AFTER_FAILURE)
        if self._failures < 2 and not (baseline and candidate):
            return
        # A candidate that fails less often than its baseline is not to blame.
        blamed = candidate or baseline
        if scipy.special.bdtrc(blamed - 1, baseline + candidate, 0.5) <= _ONE_SIDED:
            state.ended = Verdict.FAILED
        elif baseline and candidate:
            state.unreliable = Verdict.FLAKY
        elif baseline or candidate:
            state.unreliable = Verdict.FAILED
            state.min_pairs = max(state.min_pairs, _PAIRS_TO_BLAME_ONE_SIDE)
