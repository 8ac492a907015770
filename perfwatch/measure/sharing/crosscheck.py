"""Whether pairs that ran in company read as they would alone. No I/O.

They need not: runs share caches, can wait for each other's locks, and can spend in the queue for
a core the time that they would otherwise have waited.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from statistics import median

from perfwatch.measure.process.usage import Usage
from perfwatch.measure.sharing.records import Trial
from perfwatch.model.result import Threshold

# Pairs that all lie on one side do so by chance less than once in a hundred.
ENOUGH = 8
_DEVIATIONS_PER_MAD = 1.4826
_FAR = 1.25
_WIDE_SCATTER = 0.1
_SCATTER_OVER_SWING = 0.6
_TINY_S = 1e-12

# What would be wrong, a figure of a pair, its value in company, and how far off it may be alone.
_Test = tuple[str, Callable[[Trial], float], float, float]


class Finding(IntEnum):
    ALIKE = 0
    UNSURE = 1
    DIFFERENT = 2


def cross_check(
    company: Sequence[Trial], alone: Sequence[Trial], threshold: Threshold
) -> tuple[Finding, str]:
    """It starts before the first look, so that no verdict rests on pairs that were not checked."""
    findings = [(Finding.ALIKE, "")]
    for reason, figure, expected, tolerance in (
        _tests(company, threshold) if len(company) >= ENOUGH / 2 else ()
    ):
        offsets = [figure(trial) - expected for trial in alone]
        centre = median(offsets)
        against = sum(offset * centre <= 0 for offset in offsets)
        if abs(centre) > tolerance and against <= len(offsets) // ENOUGH:
            findings.append((Finding.UNSURE if len(alone) < ENOUGH else Finding.DIFFERENT, reason))
    return max(findings)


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


def _tests(company: Sequence[Trial], threshold: Threshold) -> Iterator[_Test]:
    time_s = max(_TINY_S, median(trial.baseline.time_s for trial in company))
    half = threshold.at(time_s) / 2 / (1 if threshold.unit is None else time_s)
    reason = "they wait longer or shorter when they have company"
    # Not the median: two runs of one side that want one lock wait in only half of the pairs.
    waits = sorted(map(_waited, company), reverse=True)
    yield reason, _waited, waits[len(waits) // 3], half * time_s
    # A program that starts a thread for each core that it may use is another program on one.
    reason = "they are less parallel when held to one core"
    yield reason, _speed_up, median(map(_speed_up, company)), math.log(_FAR)
    reason = "one side gains more from spare cores than the other"
    yield reason, _speed_up_change, median(map(_speed_up_change, company)), half
    reason = "the change read differently when each side ran alone"
    yield reason, _cpu_change, median(map(_cpu_change, company)), max(half, _FAR * _swing(company))


def _waited(trial: Trial) -> float:
    """By both: of two runs that want one lock, either may be the one that waits."""
    return sum(run.waited_s or 0 for run in trial.sides)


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
