"""Which of a benchmark's jobs get how many pairs out of a slice of the budget."""

from collections.abc import Iterable, Sequence
from statistics import median_high

from perfwatch.gate.paired.orders import JobProgress
from perfwatch.gate.paired.prices import Prices, groups
from perfwatch.gate.schedule import LOOKS
from perfwatch.model.sampling import MAX_PAIRS

Counts = list[tuple[JobProgress, int]]


def first_orders(jobs: Sequence[JobProgress]) -> Counts:
    """All pairs to the first look, for a suite that has not run. Each order costs it a start."""
    if not all(job.state.group and job.rough_cost is None for job in jobs):
        return []
    deepest = _depth(jobs)
    return [(job, min(job.missing, deepest)) for job in sorted(jobs, key=_precedence)]


def spread(jobs: Sequence[JobProgress], seconds: float, remaining: float, prices: Prices) -> Counts:
    """Pairs for about `seconds`. A group's jobs get theirs together."""
    counts: Counts = []
    planned = guessed = 0.0
    is_ample, deepest = prices.seconds_to(jobs, lambda job: job.target) <= seconds, _depth(jobs)
    for group in groups(sorted(jobs, key=_precedence)):
        start, cost = prices.start_of(group), prices.round_of(group)
        fair = seconds * len(group) / len(jobs)
        most = deepest if group[0].state.group else MAX_PAIRS
        most = 1 if any(job.cost is None for job in group) else most
        fitting = most if is_ample or most * cost <= fair else int(fair / cost)
        # A cheap group need not wait for a dear one to catch up.
        if counts and planned + guessed >= seconds and not fitting:
            continue
        starts = 0
        for job in group:
            count = min(job.missing, max(job.state.at_once, fitting - fitting % job.step))
            if job.cost is None:
                guessed += prices.of(job)
            elif start + job.cost <= remaining - planned:
                planned += count * job.cost
            else:
                continue
            counts.append((job, count))
            starts = max(starts, count)
        planned += starts * start
    return counts


def _depth(jobs: Iterable[JobProgress]) -> int:
    """What most of the jobs in groups need. One that needs more can share later starts too."""
    return median_high([job.missing for job in jobs if job.state.group] or [MAX_PAIRS])


def dearest_step(jobs: Sequence[JobProgress]) -> float:
    """The most that `spread` may have to spend at once, whatever its slice."""
    return max(map(Prices((), 0).round_of, groups(jobs)), default=0)


def _precedence(job: JobProgress) -> tuple[bool, int]:
    reached = job.state.reached and job.pairs < LOOKS[0]
    return not reached, job.pairs


def pursue(jobs: Sequence[JobProgress], seconds: float, remaining: float) -> Counts:
    """Pairs for the job that looks worst, and for those that look at least half as bad."""
    ranked = sorted(suspects(jobs, remaining), key=lambda job: -job.urgency)
    counts: Counts = []
    planned, started = 0.0, set[str | None]()
    for job in ranked:
        cost = (job.cost or 0) + (0 if job.state.group in started else job.start_cost)
        if counts and (planned + cost > seconds or job.urgency < ranked[0].urgency / 2):
            break
        fitting = int((remaining - planned) / cost) if cost else MAX_PAIRS
        counts.append((job, min(job.missing, max(1, fitting))))
        planned += counts[-1][1] * cost
        started.add(job.state.group)
    return counts


def suspects(jobs: Iterable[JobProgress], remaining: float) -> list[JobProgress]:
    affordable = (job for job in jobs if (job.cost or 0) + job.start_cost <= remaining)
    return [job for job in affordable if job.urgency >= 1]


def glaring(jobs: Sequence[JobProgress], remaining: float) -> list[JobProgress]:
    """The added cases that were beyond their margin in every pair, once alpha can be split."""
    if any(job.is_unknown and not job.state.expected for job in jobs):
        return []
    return [
        job
        for job in jobs
        if job.pairs >= job.screening
        and (job.cost or 0) + job.start_cost < remaining
        and any(track.is_open and track.is_beyond_margin for track in job.tracks.values())
    ]
