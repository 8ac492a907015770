"""The sampling loop. It takes its pairs and its clock as arguments, so recordings can drive it."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from perfwatch.gate.paired.allocation import dearest_step
from perfwatch.gate.paired.benchmark import BenchmarkRun, Clock
from perfwatch.gate.paired.gain import GainSearch
from perfwatch.gate.paired.shortfall import budget_errors
from perfwatch.model.caveat import Caveat
from perfwatch.model.result import BenchmarkResult, Policy
from perfwatch.model.sampling import Subject

# The last part of the budget goes first to the cases that look worst.
_RESERVE = 0.25


@dataclass(frozen=True)
class LoopProgress:
    """Where the loop stands, for a progress display."""

    benchmark: str
    pairs: int
    # In cases. Some sources learn of more cases as they run.
    settled: int
    total: int
    seconds_left: float


@dataclass(frozen=True)
class LoopResult:
    benchmarks: tuple[BenchmarkResult, ...]
    errors: tuple[str, ...] = ()
    interrupted: bool = False
    caveats: tuple[Caveat, ...] = ()


def run_loop(
    subjects: Sequence[Subject],
    policy: Policy,
    clock: Clock,
    on_step: Callable[[LoopProgress], None] = lambda step: None,
) -> LoopResult:
    gain = GainSearch(is_wanted=policy.require_gain)
    runs = [BenchmarkRun(subject, policy.seed or 0, clock, gain) for subject in subjects]
    _share_out_alpha(runs, policy)
    budget = policy.budget_s or float("inf")
    try:
        _spend(runs, budget, on_step)
        errors, interrupted = budget_errors(runs, budget), False
    except KeyboardInterrupt:
        errors, interrupted = (), True
    states = (state for subject in subjects for state in subject.source.jobs.values())
    caveats = dict.fromkeys(caveat for state in states for caveat in state.caveats)
    return LoopResult(tuple(run.result() for run in runs), errors, interrupted, tuple(caveats))


def _share_out_alpha(runs: list[BenchmarkRun], policy: Policy) -> None:
    """A benchmark with nothing to measure leaves its share to the others."""
    alpha = policy.alpha / policy.benchmark_count * sum(run.subject.alpha_share for run in runs)
    working = [run for run in runs if run.open_jobs]
    shares = sum(run.subject.alpha_share for run in working)
    for run in working:
        run.allot(alpha * run.subject.alpha_share / shares)


class _Claim(IntEnum):
    """Why a benchmark should go next, from the strongest reason to the weakest."""

    # If some cases are still unseen this late, the check cannot pass, but it can still be red.
    SUSPECT = auto()
    UNSEEN = auto()
    UNJUDGED = auto()
    FAIR_TURN = auto()


def _claim(run: BenchmarkRun, remaining: float, *, in_reserve: bool) -> tuple[_Claim, float]:
    if in_reserve:
        run.shorten_shortlist()
        if urgency := run.urgency(remaining):
            return _Claim.SUSPECT, -urgency
    if run.needs(lambda job: job.screening, remaining):
        return _Claim.UNSEEN, run.seconds
    unjudged = run.needs(lambda job: job.first_look, remaining)
    return _Claim.UNJUDGED if unjudged else _Claim.FAIR_TURN, run.seconds


def _spend(
    runs: list[BenchmarkRun], budget: float, on_step: Callable[[LoopProgress], None]
) -> None:
    runs = sorted(runs, key=lambda run: not run.is_reached)
    total, unsettled = sum(run.cases for run in runs), sum(run.open_cases for run in runs)
    remaining, in_reserve = budget, False

    def entry(index: int) -> tuple[tuple[_Claim, float], int]:
        return _claim(runs[index], remaining, in_reserve=in_reserve), index

    def report() -> None:
        left = max(0, remaining - (run.seconds - seconds))
        on_step(LoopProgress(run.subject.name, run.pairs, total - unsettled, total, left))

    queue = sorted(map(entry, range(len(runs))))
    while queue:
        step = dearest_step(runs[queue[0][1]].open_jobs)
        if not in_reserve and remaining - step < budget * _RESERVE:
            in_reserve = True
            queue = sorted(entry(index) for _, index in queue)
        claim, index = heapq.heappop(queue)
        run = runs[index]
        # A claim lapses when others have spent what it would take.
        if entry(index)[0] <= claim:
            seconds, cases, open_cases = run.seconds, run.cases, run.open_cases
            report()
            share = max(remaining, 0) / (len(queue) + 1)
            run.advance(share, remaining, report, pursuing=claim[0] is _Claim.SUSPECT)
            total += run.cases - cases
            unsettled += run.open_cases - open_cases
            remaining, seconds = remaining - (run.seconds - seconds), run.seconds
        if run.finished:
            report()
        else:
            heapq.heappush(queue, entry(index))
