"""What a case's failures and skips mean, whatever its language. No I/O.

| What happened                                     | Meaning                                   |
|---------------------------------------------------|-------------------------------------------|
| A failure in company                              | nothing yet: run each side alone          |
| Only the candidate fails, more than chance allows | `failed`                                  |
| Some runs fail                                    | `flaky`, and more pairs while it is open  |
| Both sides always fail                            | `broken`: not compared                    |
| Only the baseline always fails                    | `new` if the change adds it, or `broken`  |
| A side lacks it or skips it                       | `new`, `removed` or `skipped`             |
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from itertools import takewhile
from typing import NamedTuple

from perfwatch.model.result import SIDES, SideName, Verdict
from perfwatch.model.sampling import MAX_PAIRS

NO_TIME = "gave a time of zero or less, which no work takes. Check that the work was done."
# Enough for a rare failure to come again.
_PAIRS_AFTER_FAILURE = 30
# More than any proof takes, so only failures on both sides get this far.
_MOST_LOST_IN_A_ROW = 40
# Of the failures that strike one side only, the share that a guilty candidate is taken to have.
_GUILTY_SHARE = 0.9


class Ending(Enum):
    MEASURED = auto()
    # The side has no such case.
    ABSENT = auto()
    # By a marker or a call that can only mean a skip.
    SKIPPED = auto()
    # In a way that may be a skip and may be a fault, such as a NaN.
    GAVE_UP = auto()
    CRASHED = auto()
    # At the limit of its time or output, so that every further try is dear.
    STOPPED = auto()


class RunOutcome(NamedTuple):
    """How one run of a case ended on one side."""

    ending: Ending = Ending.MEASURED
    # Completes "It ...". For a failure, it is the fact and its remedy.
    reason: str = ""
    output: str = ""
    timed_out: bool = False
    # Where it gave up: the reason without the remedy, for when that is taken as a skip.
    as_skip: str = ""


class Attempt(NamedTuple):
    baseline: RunOutcome
    candidate: RunOutcome
    # Something else ran beside it or before it in its process, and may be to blame. A side that
    # waits for its turn even times out when the other hangs.
    in_company: bool = False

    def on(self, side: SideName) -> RunOutcome:
        return self.baseline if side == "baseline" else self.candidate


class Edit(IntEnum):
    """What the change does to the benchmark's own code."""

    NONE = auto()
    # So a skip may be meant.
    EDITED = auto()
    # So the baseline need not be able to run it either.
    ADDED = auto()


@dataclass(frozen=True)
class Meaning:
    # The sides on which the last attempt counts as a failure.
    failed: frozenset[SideName] = frozenset()
    # The case is not to be measured further.
    verdict: Verdict | None = None
    flaky: bool = False
    # The pairs to see before any verdict.
    min_pairs: int = 0

    @property
    def needs_retry(self) -> bool:
        return bool(self.failed) and self.verdict is None


def meaning(attempts: Sequence[Attempt], edit: Edit, alpha: float) -> Meaning:
    """After the last attempt. Chance alone gives `failed` with a probability of at most `alpha`.

    That does not hold for a run that is stopped twice running, which is too dear to try again.
    """
    worked = {side for each in attempts for side in SIDES if _ran(each.on(side))}
    failures = [_failed_sides(each, worked, edit) for each in attempts]
    last, failed = attempts[-1], failures[-1]
    trials = [
        sides
        for each, sides in zip(attempts, failures, strict=True)
        if not (sides and each.in_company)
    ]
    if not failed:
        verdict = _without_failure(last)
    elif last.in_company or not _is_lasting(attempts, failures, trials, edit, alpha):
        verdict = None
    elif failed == {"candidate"}:
        verdict = Verdict.FAILED
    elif "candidate" not in failed and not _ran(last.candidate):
        verdict = Verdict.REMOVED
    else:
        is_new = failed == {"baseline"} and edit is Edit.ADDED
        verdict = Verdict.NEW if is_new else Verdict.BROKEN
    flaky = sum(map(bool, trials)) > 1
    return Meaning(failed, verdict, flaky, _pairs_wanted(attempts, failures, trials))


def meaning_of_fact(attempt: Attempt, edit: Edit) -> Meaning:
    """Of what would be the same in every attempt, such as a listing."""
    return meaning([attempt, attempt], edit, alpha=1)


Sides = frozenset[SideName]


def _ran(outcome: RunOutcome) -> bool:
    return outcome.ending is Ending.MEASURED


def _failed_sides(attempt: Attempt, worked: set[SideName], edit: Edit) -> Sides:
    def has_failed(side: SideName) -> bool:
        ending = attempt.on(side).ending
        if ending in (Ending.CRASHED, Ending.STOPPED):
            return True
        if side in worked:
            return ending is not Ending.MEASURED
        is_unexplained = side == "candidate" and "baseline" in worked and edit is Edit.NONE
        return ending is Ending.GAVE_UP and is_unexplained

    return frozenset(filter(has_failed, SIDES))


def _without_failure(attempt: Attempt) -> Verdict | None:
    if _ran(attempt.baseline):
        return None if _ran(attempt.candidate) else Verdict.REMOVED
    return Verdict.NEW if _ran(attempt.candidate) else Verdict.SKIPPED


def _is_lasting(
    attempts: Sequence[Attempt],
    failures: Sequence[Sides],
    trials: Sequence[Sides],
    edit: Edit,
    alpha: float,
) -> bool:
    """Whether the last attempt's failure is the code's doing, and no bad luck."""
    failed = failures[-1]
    if len(attempts) < 2 or not failed <= failures[-2]:
        return _is_candidates_fault(trials, alpha)
    if all(each.on(side).ending is Ending.STOPPED for each in attempts[-2:] for side in failed):
        return True
    if all(sides == failed for sides in trials):
        # Neither of these blames a side.
        if len(failed) == len(SIDES) or (failed == {"baseline"} and edit is Edit.ADDED):
            return True
        # Where both sides fail with the chance p, one does so alone with p(1 - p), at most 1/4.
        if 4.0 ** len(trials) * alpha / 2 >= 1:
            return True
    lost = len(list(takewhile(bool, reversed(trials))))
    return _is_candidates_fault(trials, alpha) or lost >= _MOST_LOST_IN_A_ROW


def _is_candidates_fault(trials: Sequence[Sides], alpha: float) -> bool:
    return trials[-1] == {"candidate"} and _odds_against_candidate(trials) * alpha / 2 >= 1


def _odds_against_candidate(trials: Sequence[Sides]) -> float:
    """A bet that a failure of one side is the candidate's, which a coin would decide by chance.

    A fair bet gets to 1/alpha with a probability of at most alpha, however often we look.
    """
    won, lost = (trials.count(frozenset({side})) for side in ("candidate", "baseline"))
    return (2 * _GUILTY_SHARE) ** won * (2 * (1 - _GUILTY_SHARE)) ** lost


def _pairs_wanted(
    attempts: Sequence[Attempt], failures: Sequence[Sides], trials: Sequence[Sides]
) -> int:
    if sum(map(bool, trials)) > 1 and _odds_against_candidate(trials) > 1:
        # As many again as it took to get to the latest failure.
        latest = max(at for at, sides in enumerate(trials) if sides)
        return min(MAX_PAIRS, 2 * latest + _PAIRS_AFTER_FAILURE)
    # A crash of both sides in company is the company's fault.
    is_telling = (
        sides
        and not (each.in_company and each.baseline.ending is Ending.CRASHED and len(sides) > 1)
        for each, sides in zip(attempts, failures, strict=True)
    )
    return _PAIRS_AFTER_FAILURE if any(is_telling) else 0
