"""The sampling loop. It takes its pairs and its clock as arguments, so recordings can drive it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from perfwatch.gate.paired.benchmark import BenchmarkRun, Clock
from perfwatch.model.caveat import Caveat
from perfwatch.model.result import BenchmarkResult, Policy, Verdict
from perfwatch.model.sampling import Subject
from perfwatch.units import format_duration

_MOST_NAMED = 5


@dataclass(frozen=True)
class Step:
    """Where the loop stands, for a progress display."""

    benchmark: str
    pairs: int
    finished: int
    total: int
    # Set once for each benchmark, when it is finished.
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Outcome:
    benchmarks: tuple[BenchmarkResult, ...]
    errors: tuple[str, ...] = ()
    interrupted: bool = False
    caveats: tuple[Caveat, ...] = ()


def run_loop(
    subjects: Sequence[Subject],
    policy: Policy,
    clock: Clock,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Outcome:
    runs = [BenchmarkRun(subject, policy.seed or 0, clock) for subject in subjects]
    _share_out_alpha(runs, policy)
    try:
        _spend(runs, policy.budget_s or float("inf"), on_step)
        errors, interrupted = _budget_errors(runs, policy), False
    except KeyboardInterrupt:
        errors, interrupted = (), True
    states = (state for subject in subjects for state in subject.source.jobs.values())
    caveats = dict.fromkeys(caveat for state in states for caveat in state.caveats)
    return Outcome(tuple(run.result() for run in runs), errors, interrupted, tuple(caveats))


def _share_out_alpha(runs: list[BenchmarkRun], policy: Policy) -> None:
    """A benchmark with nothing to measure leaves its share to the others."""
    alpha = policy.alpha / policy.benchmark_count * sum(run.subject.alpha_share for run in runs)
    working = [run for run in runs if run.has_work]
    shares = sum(run.subject.alpha_share for run in working)
    for run in working:
        run.alpha = alpha * run.subject.alpha_share / shares


def _spend(runs: list[BenchmarkRun], budget: float, on_step: Callable[[Step], None]) -> None:
    active, spent = sorted(runs, key=lambda run: not run.is_reached), 0.0

    def report(verdict: Verdict | None = None) -> None:
        on_step(Step(run.subject.name, run.pairs, len(runs) - len(active), len(runs), verdict))

    while active:
        remaining = budget - spent
        run = _most_deserving(active, remaining)
        before = run.seconds
        run.advance(max(remaining, 0) / len(active), remaining, report)
        spent += run.seconds - before
        if run.finished:
            active.remove(run)
            report(run.verdict)


def _most_deserving(active: list[BenchmarkRun], remaining: float) -> BenchmarkRun:
    """Whoever has had the least time, but first those that could still be left without a look."""
    waiting = (run for run in active if not run.seconds or run.needs_first_look(remaining))
    return min(list(waiting) or active, key=lambda run: run.seconds)


def _budget_errors(runs: list[BenchmarkRun], policy: Policy) -> tuple[str, ...]:
    short = [f"{run.subject.name} {why}" for run in runs if (why := run.shortfall)]
    if not short:
        return ()
    more = f"; and {len(short) - _MOST_NAMED} more" if len(short) > _MOST_NAMED else ""
    budget = policy.budget_s or 0
    known = [run.seconds_needed for run in runs if run.seconds]
    needed = sum(known) * len(runs) / max(1, len(known))
    return (
        f"The budget of {format_duration(budget)} ran out: {'; '.join(short[:_MOST_NAMED])}{more}. "
        f"Raise budget to at least {format_duration(max(needed, 2 * budget))}, or check fewer "
        "benchmarks with --only.",
    )
