"""How the next pair is taken, from the pairs so far, and which of those are evidence. No I/O."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from statistics import median

from perfwatch.measure.sharing.crosscheck import (
    ENOUGH,
    Finding,
    cross_check,
    scatters,
    threshold_s,
    time_bound,
)
from perfwatch.measure.sharing.records import Sharing, Step, Terms, Trial
from perfwatch.model.result import Threshold

# Nearly two cores' worth. Node's compiler threads stay below this part of the CPU time.
_MOST_OVERLAP = 0.45
# Sizes are the same within a share, or within this many page faults and bytes.
_SAME_SIZE, _SAME_PAGE_FAULTS, _SAME_MEMORY = 0.05, 48, 512 * 1024
# Several processes of this size would compete for memory itself.
_MOST_MEMORY_ABREAST = 256 * 1024 * 1024


def next_step(history: Sequence[Trial], terms: Terms, affordable: float = math.inf) -> Step:
    """`affordable` is how many more pairs the budget buys."""
    if any(trial.failed for trial in history):
        return Step(Sharing.ALONE, reason="a run failed while another was running")
    if terms.top is Sharing.ALONE:
        return Step(Sharing.ALONE, reason=terms.reason)
    if not history and terms.starts_abreast:
        return Step(Sharing.OWN_CORE, abreast=True)
    if (terms.calibrates and not history) or (terms.threshold and not _latest_alone(history)):
        # Stepping down would withdraw the pairs so far.
        is_late = len(history) > 1
        return Step(terms.top, checks=True) if is_late else Step(Sharing.ALONE, reason=terms.reason)
    # The clock is then wall time, which on a shared core holds the other side's turns too.
    if not terms.counts and history and any(run.waited_s is None for run in history[-1].sides):
        return Step(Sharing.ALONE, reason="this system cannot show whether a run waits")
    step = Step(terms.top)
    if terms.threshold:
        if terms.warms_up and affordable < ENOUGH and history[-1].step.level is Sharing.ALONE:
            return Step(Sharing.ALONE, reason="the budget buys too few pairs to try another way")
        step = min([step, *_objections(history, terms.threshold)], key=lambda each: each.level)
        step = _tested(step, history, terms.threshold)
    return replace(step, abreast=step.taken_on > Sharing.ALONE and (terms.counts or _fits(history)))


def evidence(history: Sequence[Trial], now: Step, *, warm_up: bool) -> list[int]:
    """Positions in the history. Leaving a level withdraws the pairs that were taken on it."""
    kept, lowest = [], (now.level, now.abreast or now.checks)
    for at in reversed(range(warm_up, len(history))):
        step = history[at].step
        if not step.checks:
            if (step.level, step.abreast) <= lowest:
                kept.append(at)
            lowest = min(lowest, (step.level, step.abreast))
    return kept[::-1]


def _objections(history: Sequence[Trial], threshold: Threshold) -> Iterator[Step]:
    last = history[-1].step
    if last.until > len(history):
        yield last
    # On one core, threads cannot slow each other down, as they do over a lock or a cache line.
    # Where a run mostly waits, all that they do may be too little to matter.
    alone = _latest_alone(history)
    least_s = threshold_s(alone, threshold)
    overlaps = (
        max(run.overlap_s - max(_MOST_OVERLAP * run.cpu_s, least_s) for run in trial.sides)
        for trial in alone
    )
    if median(overlaps) > 0:
        yield Step(Sharing.ALONE, reason="they work on several cores at once")
    # Processes on one core share its caches, which is fair only if they need as much of them.
    sides = list(zip(*(trial.sides for trial in history), strict=True))
    faults = [min(run.page_faults for run in runs) for runs in sides]
    memory = [min(run.peak_memory for run in runs) for runs in sides]
    for sizes, slack in ((faults, _SAME_PAGE_FAULTS), (memory, _SAME_MEMORY)):
        if max(sizes) - min(sizes) > max(slack, _SAME_SIZE * min(sizes)):
            yield Step(Sharing.OWN_CORE, reason="the sides use different amounts of memory")


def _tested(step: Step, history: Sequence[Trial], threshold: Threshold) -> Step:
    """The step, or a lower one if the pairs taken on its level do not read as they would alone."""
    if step.level is Sharing.ALONE:
        return step
    spell = takewhile(lambda trial: trial.step.level is step.level, reversed(history))
    company = [trial for trial in spell if not trial.step.checks][: 2 * ENOUGH]
    # What disturbed it may pass. Each try to climb back waits twice as long as the one before.
    until = 2 * len(history) + ENOUGH
    if step.level is Sharing.SHARED and scatters(company):
        return Step(Sharing.OWN_CORE, reason="their times did not move together", until=until)
    finding, reason = cross_check(company, _latest_alone(history), threshold)
    if finding is Finding.DIFFERENT:
        return Step(Sharing.ALONE, reason=reason, until=until)
    return replace(step, checks=Finding.UNSURE in (finding, time_bound(history)))


def _latest_alone(history: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in history if trial.step.taken_on is Sharing.ALONE][-2 * ENOUGH :]


def _fits(history: Sequence[Trial]) -> bool:
    """Runs of one side share a tree, so one that writes files could disturb its twin."""
    # The first pair may only have written byte code.
    runs = [run for trial in history[1:] or history for run in trial.sides]
    return bool(runs) and all(
        run.written == 0 and run.peak_memory <= _MOST_MEMORY_ABREAST for run in runs
    )
