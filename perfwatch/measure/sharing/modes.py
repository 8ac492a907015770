"""Whether a job's CPU time on a shared core stands for its run time. No I/O."""

from collections.abc import Mapping, Sequence
from enum import Enum
from statistics import fmean, median_low

from perfwatch.measure.process.client import Run
from perfwatch.model.result import SideName, Threshold

SHARED_CORE = "shared-core"
ALTERNATE = "alternate"

_MOST_UNSEEN = 0.025
_AT_TIMES, _BLIP = 5, 10
_SAME_SIZE = 0.05
_SAME_PAGE_FAULTS = 48
_SAME_MEMORY = 512 * 1024

# Several processes of this size would compete for memory itself.
_MOST_MEMORY_ABREAST = 256 * 1024 * 1024
# Each turn starts with caches that the other side has emptied, so short turns charge a program
# for its working set. Long ones no longer meet the same machine.
_SHORTEST_TURN_S, _LONGEST_TURN_S, _TURNS_IN_A_RUN = 0.01, 0.04, 8

History = Mapping[SideName, Sequence[Run]]


class Way(Enum):
    """How a pair is taken, as the mode and the clock that a report names."""

    # One run after the other, with nothing else running.
    SERIAL = (ALTERNATE, "wall")
    # One run after the other on one core, while other cores take other pairs.
    APART = (ALTERNATE, "cpu")
    SHARED = (SHARED_CORE, "cpu")


def turn_for(run_s: float) -> float:
    return min(_LONGEST_TURN_S, max(_SHORTEST_TURN_S, run_s / _TURNS_IN_A_RUN))


def fits_abreast(run: Run) -> bool:
    """Runs of one side share a tree, so one that writes files could disturb its twin."""
    return run.written == 0 and run.peak_memory <= _MOST_MEMORY_ABREAST


def unseen_time(history: History, threshold: Threshold) -> str | None:
    """What CPU time would miss, if that could be half a threshold or more."""
    for side, runs in history.items():
        if any(run.waited_s is None for run in runs):
            return "this system cannot show whether the command waits"
        cpu = fmean(run.cpu_s for run in runs)
        half = threshold.amount / 2 * (cpu if threshold.unit is None else 1)
        most = _MOST_UNSEEN * cpu
        if cpu - fmean(run.own_cpu_s or 0 for run in runs) > min(most, half):
            return f"the {side} works in several threads or processes"
        waits = sorted(run.waited_s or 0 for run in runs)
        if median_low(waits) > min(most, half) or _at_times(waits, min(most, _AT_TIMES * half)):
            return f"the {side} waits for something, such as a sleep, a lock or the disk"
    return None


def _at_times(waits: Sequence[float], allowed: float) -> bool:
    """Lenient, since a run that sleeps for a moment is charged what the hypervisor took from it."""
    is_blip = len(waits) > 1 and waits[-1] < _BLIP * allowed
    return fmean(waits[:-1] if is_blip else waits) > allowed


def different_working_sets(history: History) -> str | None:
    """Processes on one core share its caches, which is fair only if they need as much of them."""
    faults = [min(run.page_faults for run in runs) for runs in history.values()]
    memory = [min(run.peak_memory for run in runs) for runs in history.values()]
    for sizes, slack in ((faults, _SAME_PAGE_FAULTS), (memory, _SAME_MEMORY)):
        if max(sizes) - min(sizes) > max(slack, _SAME_SIZE * min(sizes)):
            return "the sides use different amounts of memory"
    return None
