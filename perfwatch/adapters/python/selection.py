"""Clearing the cases that a change cannot reach, and putting first those that it does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from perfwatch.adapters.python.reach.difference import find_difference
from perfwatch.adapters.python.reach.survey import Recording, reasons_to_time, seen_to_be_reached
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.site import Site
from perfwatch.measure.reach.trees import differing_paths
from perfwatch.model.result import SAME_CODE_METHOD, SideName, Verdict
from perfwatch.model.sampling import JobState

# With fewer cases, each has its first turn soon whatever the order.
_FEWEST_TO_ORDER = 10
_MOST_REASONS = 3


class Selectable(Protocol):
    @property
    def state(self) -> JobState: ...

    def end(self, verdict: Verdict) -> None:
        """Gives a job that has no case yet one without values, in `state.unpaired`."""


def select(
    plan: Plan,
    sites: Mapping[SideName, Site],
    changed: Sequence[str],
    jobs: Mapping[str, Selectable],
    record: Recording,
) -> list[str]:
    """To be called before any job has run. Returns notes that say why cases are timed."""
    jobs = {name: job for name, job in jobs.items() if not job.state.ended}
    roots, checkout = {side: site.root for side, site in sites.items()}, sites["candidate"].checkout
    if plan.select == "all":
        if len(jobs) >= _FEWEST_TO_ORDER:
            _order(sites, changed, jobs, record)
        return []
    difference = find_difference(roots, differing_paths(roots["baseline"], roots["candidate"]))
    reasons = reasons_to_time(difference, checkout, list(jobs), record)
    for name, job in jobs.items():
        if name in reasons:
            job.state.reached = True
        else:
            _clear(job)
    return _notes(reasons)


def _order(
    sites: Mapping[SideName, Site],
    changed: Sequence[str],
    jobs: Mapping[str, Selectable],
    record: Recording,
) -> None:
    """A guess will do, so a function's first parameters, mostly its cheapest, stand for all."""
    roots = {side: site.root for side, site in sites.items()}
    difference = find_difference(roots, (path for path in changed if path.endswith(".py")))
    if not difference.functions:
        return
    firsts: dict[str, str] = {}
    first_of = {name: firsts.setdefault(name.partition("[")[0], name) for name in jobs}
    reached = seen_to_be_reached(
        difference, sites["candidate"].checkout, [*firsts.values()], record
    )
    for name, job in jobs.items():
        job.state.reached = first_of[name] in reached


def _clear(job: Selectable) -> None:
    job.end(Verdict.UNCHANGED)
    job.state.unpaired[:] = [
        case.model_copy(update={"method": SAME_CODE_METHOD}) for case in job.state.unpaired
    ]


def _notes(reasons: Mapping[str, str]) -> list[str]:
    counts = Counter(reasons.values()).most_common(_MOST_REASONS)
    return [f"cases that {reason} were timed: {count:,}" for reason, count in counts]
