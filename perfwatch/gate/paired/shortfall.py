"""When a check that ran out of budget must not pass, and what budget would do.

It may pass with open cases only if all were seen, and the worst-looking ones had enough pairs
for a proof, had there been anything to prove.
"""

from collections.abc import Sequence

from perfwatch.gate.paired.benchmark import BenchmarkRun
from perfwatch.gate.paired.orders import JobProgress
from perfwatch.gate.paired.prices import Prices, groups
from perfwatch.model.names import short_name
from perfwatch.model.result import Verdict
from perfwatch.units import format_duration

_MOST_NAMED = 5
# A proof whose pairs do not all agree takes about this many times the fewest.
_FOR_NOISE = 1.4


def budget_errors(runs: Sequence[BenchmarkRun], budget: float) -> tuple[str, ...]:
    reasons = [reason for run in runs if (reason := _why_too_short(run))]
    if not reasons:
        return ()
    more = f"; and {len(reasons) - _MOST_NAMED} more" if len(reasons) > _MOST_NAMED else ""
    guess = Prices([job for run in runs for job in run.jobs], budget).usual
    needed = max(sum(_seconds_needed(run, guess) for run in runs), 2 * budget)
    return (
        f"The budget of {format_duration(budget)} is too short: "
        f"{'; '.join(reasons[:_MOST_NAMED])}{more}. "
        f"Raise budget to at least {format_duration(needed)}, or check fewer cases with --only.",
    )


def _why_too_short(run: BenchmarkRun) -> str | None:
    if not run.out_of_budget or run.gate_verdict in (Verdict.REGRESSED, Verdict.FAILED):
        return None
    unseen = sum(job.is_unknown for job in run.open_jobs)
    unseen += sum(track.is_open and not track.is_seen for track in run.tracks)
    if unseen:
        which = f" in {unseen:,} of its {run.cases:,} cases" if run.cases > 1 else ""
        return f"{run.subject.name} got too few runs for a verdict{which}"
    if not run.owed:
        return None
    worst = max(run.owed, key=lambda track: track.suspicion)
    return (
        f"{short_name(worst.case.name)} got {len(worst.rows):,} runs a side, "
        f"and it would take at least {run.owed[worst]:,} to prove it worse"
    )


def _seconds_needed(run: BenchmarkRun, guess: float) -> float:
    """For each case to reach its first look, where most are settled, and the worst their proof."""

    def pairs(job: JobProgress) -> int:
        return max([job.first_look, *(run.owed.get(track, 0) for track in job.tracks.values())])

    prices, jobs = Prices(run.jobs, guess), run.open_jobs
    # Of many cases some will look worse, and their pairs need a start each, however few they are.
    start = max(map(prices.start_of, groups(jobs)), default=0) if len(jobs) > 1 else 0
    further = max(0, run.pairs_to_prove() * _FOR_NOISE - max(map(pairs, jobs), default=0))
    return run.seconds + prices.seconds_to(jobs, pairs) + further * start
