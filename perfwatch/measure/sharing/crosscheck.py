"""Whether pairs that ran in company read as they would alone. No I/O.

They need not: runs share caches, can wait for each other's locks, and can spend in the queue for
a core the time that they would otherwise have waited.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import dropwhile, pairwise
from statistics import median

from perfwatch.measure.process.usage import Usage
from perfwatch.measure.sharing.records import Sharing, Trial
from perfwatch.model.result import Threshold

# Pairs that all lie on one side do so by chance less than once in a hundred.
ENOUGH = 8
_DEVIATIONS_PER_MAD = 1.4826
_FAR = 1.25
_WIDE_SCATTER = 0.1
_SCATTER_OVER_SWING = 0.6
_TINY_S = 1e-12
# Alone, a loop that watches the clock gets twice the CPU time, less what its start takes.
_TIME_BOUND = 1.4

# What would be wrong, a figure of a pair, its value in company, and how far off it may be alone.
_Test = tuple[str, Callable[[Trial], float], float, float]


class Finding(IntEnum):
    ALIKE = 0
    UNSURE = 1
    DIFFERENT = 2


def cross_check(
    company: Sequence[Trial], alone: Sequence[Trial], threshold: Threshold
) -> tuple[Finding, str]:
    """It starts before the first look, so that no verdict rests on pairs that were not checked.

    `company` has the latest pair first.
    """
    if len(company) < ENOUGH / 2:
        return Finding.ALIKE, ""
    share = threshold_s(company, threshold) / _time_s(company)
    # A deadline can pass while a run queues, so waits count from the first pair that did not.
    calm = list(dropwhile(lambda trial: _queued(trial) > share, alone))
    # Threads contend only if they happen to get a core each, so no one pair can rule that out.
    has_threads = max(map(_speed_up, (*company, *alone))) > share / 2
    lacks_calm = not calm and len(alone) < ENOUGH and _has_calmed(company, alone)
    if lacks_calm or (has_threads and len(alone) < 2):
        return Finding.UNSURE, ""
    findings = [(Finding.ALIKE, "")]
    for reason, figure, expected, tolerance in _tests(company, share / 2):
        trials = calm if calm and figure is _waited else alone
        offsets = [figure(trial) - expected for trial in trials]
        centre = median(offsets)
        against = sum(offset * centre <= 0 for offset in offsets)
        agree = against <= len(offsets) // ENOUGH or (has_threads and figure is _cpu_change)
        if abs(centre) > tolerance and agree:
            findings.append((Finding.UNSURE if len(trials) < ENOUGH else Finding.DIFFERENT, reason))
    return max(findings)


def time_bound(history: Sequence[Trial]) -> Finding:
    """Whether the runs do less on half a core, as one does that stops at a time and not when done.

    A change in the machine's speed would have to come and go with every pair that was alone.
    """
    alone, shared = (
        [trial for trial in history if trial.step.taken_on is level]
        for level in (Sharing.ALONE, Sharing.SHARED)
    )
    if not alone or len(shared) < ENOUGH / 2:
        return Finding.ALIKE
    # Threads and processes that hand work to each other are often cheaper on one core.
    aside_s = median(trial.baseline.overlap_s + (trial.baseline.waited_s or 0) for trial in alone)
    gets_more = min(map(_cpu_s, alone)) > _TIME_BOUND * max(map(_cpu_s, shared))
    if not gets_more or aside_s > _WIDE_SCATTER * _time_s(alone):
        return Finding.ALIKE
    return Finding.UNSURE if len(alone) < ENOUGH else Finding.DIFFERENT


def scatters(shared: Sequence[Trial]) -> bool:
    """On a shared core, like sides speed up and slow down together.

    Where they do not, one of them hangs on the caches, and sharing saves few pairs anyway.
    """
    if len(shared) < ENOUGH:
        return False
    changes = list(map(_cpu_change, shared))
    centre = median(changes)
    scatter = _DEVIATIONS_PER_MAD * median(abs(change - centre) for change in changes)
    return scatter > max(_WIDE_SCATTER, _SCATTER_OVER_SWING * _swing(shared))


def _time_s(trials: Sequence[Trial]) -> float:
    return max(_TINY_S, median(trial.baseline.time_s for trial in trials))


def threshold_s(trials: Sequence[Trial], threshold: Threshold) -> float:
    return threshold.seconds_at(_time_s(trials))


def _queued(trial: Trial) -> float:
    """How long other programs kept the pair off its cores, as a part of its own time."""
    walls, own_s = [run.wall_s for run in trial.sides], sum(run.time_s for run in trial.sides)
    wall_s = max(walls) if trial.step.taken_on is Sharing.SHARED else sum(walls)
    return wall_s / max(own_s, _TINY_S) - 1


def _has_calmed(company: Sequence[Trial], alone: Sequence[Trial]) -> bool:
    """Only on a shared core do the sides queue for each other, and so need a pair alone."""
    latest = company[:2]
    is_shared = latest[0].step.level is Sharing.SHARED
    return is_shared and 2 * max(map(_queued, latest)) < min(map(_queued, alone))


def _tests(company: Sequence[Trial], half: float) -> Iterator[_Test]:
    """`half` is half of the threshold, as a part of their time."""
    reason = "they wait longer or shorter when they have company"
    # Not the median: two runs of one side that want one lock wait in only half of the pairs.
    waits = sorted(map(_waited, company), reverse=True)
    yield reason, _waited, waits[len(waits) // 3], half * _time_s(company)
    # A program that starts a thread for each core that it may use is another program on one.
    reason = "they are less parallel when held to one core"
    yield reason, _speed_up, median(map(_speed_up, company)), math.log(_FAR)
    reason = "one side gains more from spare cores than the other"
    yield reason, _speed_up_change, median(map(_speed_up_change, company)), half
    reason = "the change read differently when each side ran alone"
    change = median(map(_cpu_change, company))
    # A large change stays one, even if a part of it is in doubt.
    yield reason, _cpu_change, change, max(half, _FAR * _swing(company), (_FAR - 1) * abs(change))


def _waited(trial: Trial) -> float:
    """By both: of two runs that want one lock, either may be the one that waits."""
    return sum(run.waited_s or 0 for run in trial.sides)


def _cpu_s(trial: Trial) -> float:
    return sum(run.cpu_s for run in trial.sides)


def _gains(trial: Trial) -> list[float]:
    """How much sooner each side is done for having spare cores."""
    return [-math.log1p(-run.overlap_s / (run.cpu_s + _TINY_S)) for run in trial.sides]


def _speed_up(trial: Trial) -> float:
    return max(_gains(trial))


def _speed_up_change(trial: Trial) -> float:
    baseline, candidate = _gains(trial)
    return candidate - baseline


def _cpu_change(trial: Trial) -> float:
    return _log_ratio(*trial.sides)


def _log_ratio(before: Usage, after: Usage) -> float:
    return math.log(max(after.cpu_s, _TINY_S) / max(before.cpu_s, _TINY_S))


def _swing(trials: Sequence[Trial]) -> float:
    """The deviation that alternating pairs would have, from each side's successive runs."""
    sides = zip(*(trial.sides for trial in trials), strict=True)
    return _DEVIATIONS_PER_MAD * median(
        abs(_log_ratio(*step)) for runs in sides for step in pairwise(runs)
    )
