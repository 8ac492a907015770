"""When a check that ran out of budget must not pass, and what budget would do."""

from collections.abc import Sequence
from statistics import fmean

from perfwatch.gate.paired.allocation import seconds_to, usual_cost
from perfwatch.gate.paired.benchmark import BenchmarkRun
from perfwatch.gate.paired.case import LOOKED_WORSE
from perfwatch.gate.paired.orders import JobProgress
from perfwatch.gate.paired.track import Track
from perfwatch.model.metric import Kind
from perfwatch.model.result import Verdict
from perfwatch.units import format_duration

_MOST_NAMED = 5
_ROUNDING = 1e-9


def budget_errors(runs: Sequence[BenchmarkRun], budget: float) -> tuple[str, ...]:
    cut_short = [
        run
        for run in runs
        if run.out_of_budget and run.verdict not in (Verdict.REGRESSED, Verdict.FAILED)
    ]
    if not cut_short:
        return ()
    jobs = [job for run in runs for job in run.jobs]
    known = [job.cost for job in jobs if job.cost is not None]
    guess = fmean(known) if known else budget
    # Pairs that went to the worst-looking cases instead are not held against the others.
    lenient = _seconds_for_fewest(jobs, guess) <= budget * (1 + _ROUNDING)
    reasons = [
        f"{track.case.name} is probably worse" for run in cut_short for track in run.probably_worse
    ]
    for run in cut_short:
        if unseen := sum(_unseen(job, lenient=lenient) for job in run.open_jobs):
            which = f" in {unseen:,} of its {run.cases:,} cases" if run.cases > 1 else ""
            reasons.append(f"{run.subject.name} got too few runs for a verdict{which}")
    if not reasons:
        return ()
    more = f"; and {len(reasons) - _MOST_NAMED} more" if len(reasons) > _MOST_NAMED else ""
    needed = max(sum(_seconds_needed(run, guess) for run in runs), 2 * budget)
    return (
        f"The budget of {format_duration(budget)} ran out: {'; '.join(reasons[:_MOST_NAMED])}{more}"
        f". Raise budget to at least {format_duration(needed)}, or check fewer cases with --only.",
    )


def _seconds_for_fewest(jobs: Sequence[JobProgress], guess: float) -> float:
    """What it would have cost to give every job just the pairs that can be judged."""
    return sum(
        (job.fewest if job.is_open else min(job.pairs, job.fewest))
        * (guess if job.lowest_cost is None else job.lowest_cost)
        for job in jobs
    )


def _unseen(job: JobProgress, *, lenient: bool) -> int:
    if job.is_unknown:
        return 1
    return sum(
        len(track.rows) < (track.screening if lenient else track.fewest)
        or _is_steadily_worse(track)
        for track in job.tracks.values()
        if track.is_open
    )


def _is_steadily_worse(track: Track) -> bool:
    """Worse in every pair by the same amount, and short only of the pairs that prove it."""
    finding = track.finding
    return track.case.kind is Kind.STEADY and finding is not None and finding.doubt == LOOKED_WORSE


def _seconds_needed(run: BenchmarkRun, guess: float) -> float:
    """For each case to reach its first look, where most are settled."""
    guess = usual_cost(run.jobs) if any(job.cost for job in run.jobs) else guess
    return run.seconds + seconds_to(run.open_jobs, lambda job: job.first_look, guess)
