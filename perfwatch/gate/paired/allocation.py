"""Which of a benchmark's jobs get how many pairs out of a slice of the budget."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from perfwatch.gate.paired.orders import JobProgress
from perfwatch.gate.schedule import LOOKS
from perfwatch.model.sampling import MAX_PAIRS

Counts = list[tuple[JobProgress, int]]


def spread(jobs: Sequence[JobProgress], seconds: float, remaining: float, guess: float) -> Counts:
    """Pairs for about `seconds`. A group's jobs get theirs together. `guess` is a pair's cost."""
    counts: Counts = []
    planned = guessed = 0.0
    for group in _groups(sorted(jobs, key=_precedence)):
        costs = [guess if job.cost is None else job.cost for job in group]
        fair = seconds * len(group) / len(jobs)
        most = 1 if any(job.cost is None for job in group) else MAX_PAIRS
        fitting = most if most * sum(costs) <= fair else int(fair / sum(costs))
        # A cheap group need not wait for a dear one to catch up.
        if counts and planned + guessed >= seconds and not fitting:
            continue
        for job, cost in zip(group, costs, strict=True):
            count = min(job.target - job.pairs, max(job.state.at_once, fitting))
            if job.cost is None:
                counts.append((job, count))
                guessed += cost
            elif cost <= remaining - planned:
                counts.append((job, count))
                planned += count * cost
    return counts


def _groups(jobs: Iterable[JobProgress]) -> Iterable[list[JobProgress]]:
    groups: dict[object, list[JobProgress]] = {}
    for job in jobs:
        groups.setdefault(job.state.group or job, []).append(job)
    return groups.values()


def dearest_step(jobs: Iterable[JobProgress]) -> float:
    """The most that `spread` may have to spend at once, whatever its slice."""
    return max((sum(job.cost or 0 for job in group) for group in _groups(jobs)), default=0)


def _precedence(job: JobProgress) -> tuple[bool, int]:
    reached = job.state.reached and job.pairs < LOOKS[0]
    return not reached, job.pairs


def pursue(jobs: Sequence[JobProgress], seconds: float, remaining: float) -> Counts:
    """Pairs for the job that looks worst, and for those that look at least half as bad."""
    ranked = sorted(suspects(jobs, remaining), key=lambda job: -job.urgency)
    counts: Counts = []
    planned = 0.0
    for job in ranked:
        cost = job.cost or 0
        if counts and (planned + cost > seconds or job.urgency < ranked[0].urgency / 2):
            break
        fitting = int((remaining - planned) / cost) if cost else MAX_PAIRS
        counts.append((job, min(job.target - job.pairs, max(1, fitting))))
        planned += counts[-1][1] * cost
    return counts


def suspects(jobs: Iterable[JobProgress], remaining: float) -> list[JobProgress]:
    return [job for job in jobs if (job.cost or 0) <= remaining and job.urgency >= 1]


def usual_cost(jobs: Iterable[JobProgress], unknown: float = math.inf) -> float:
    known = [job.cost for job in jobs if job.cost is not None]
    return fmean(known) if known else unknown


def seconds_to(
    jobs: Iterable[JobProgress], pairs: Callable[[JobProgress], int], guess: float
) -> float:
    """What it would cost to bring each job to that many pairs."""
    missing = ((job, pairs(job) - job.pairs) for job in jobs)
    return sum(count * (job.cost or guess) for job, count in missing if count > 0)
