"""Pairs between trees that lie between the baseline and the candidate."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from perfwatch.checkout.hunks import Hunk
from perfwatch.checkout.workspace import Revision
from perfwatch.errors import PerfwatchError
from perfwatch.gate.explain.slowdown import BrokenError, OutOfTimeError, Pairs, Undone
from perfwatch.gate.paired.orders import JobProgress
from perfwatch.measure.plan import INSTRUCTIONS_JOB, Plan
from perfwatch.measure.process.site import Site
from perfwatch.model.result import BenchmarkResult, CaseResult, SideName
from perfwatch.model.sampling import Draw, Order, PairSource, Reading
from perfwatch.workflows.explain.clues import names_in_errors
from perfwatch.workflows.shared.lab import Lab

# A run that hangs is given twice its timeout on a shared core, and is then tried once more.
_TIMEOUTS_IN_A_HANG = 3
# Beyond what the check spent on the whole benchmark, for a run that is only slow to start.
_GRACE_S = 5

Key = tuple[str, str]


def key_of(case: CaseResult) -> Key:
    return case.name, case.metric


@dataclass(frozen=True)
class CheckedChange:
    """What the check compared."""

    baseline: Revision
    candidate: Revision
    benchmarks_from: Revision
    hunks: Sequence[Hunk]


class Trees:
    """A tree is named by the hunks that are undone in it. Only those in use are kept on disk."""

    def __init__(self, lab: Lab, change: CheckedChange, deadline: float) -> None:
        self._lab, self._change, self.deadline = lab, change, deadline
        self.ends = lab.sites(change.baseline, change.candidate, change.benchmarks_from)
        self.changed = lab.changed_between(change.baseline, change.candidate, self.ends)
        self._everything = frozenset(range(len(change.hunks)))
        self._built: dict[Undone, tuple[Revision, Site, ExitStack]] = {}
        self._open: dict[tuple[Undone, Undone, str], _Comparison] = {}
        self._seeds = (f"{lab.project.policy.seed}/explain/{at}" for at in itertools.count())

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def take(
        self, older: Undone, newer: Undone, plan: Plan, cases: Sequence[CaseResult], count: int
    ) -> dict[Key, Pairs]:
        """Fresh pairs of those of the cases that run. Raises BrokenError and OutOfTimeError."""
        if self.seconds_left <= 0:
            raise OutOfTimeError
        try:
            return self._comparison(older, newer, plan).take(cases, count, self.deadline)
        except PerfwatchError as error:
            if self.seconds_left <= 0:
                raise OutOfTimeError from error
            raise BrokenError(names_in_errors(str(error))) from error

    def close(self) -> None:
        self._keep_only([])

    def _comparison(self, older: Undone, newer: Undone, plan: Plan) -> "_Comparison":
        key = (
            older,
            newer,
            repr((plan.name, plan.only, sorted(plan.revisited), list(plan.tasks))),
        )
        if key not in self._open:
            # A proof goes to and fro between two comparisons that have a tree in common.
            self._keep_only([key, *(each for each in self._open if each[0] == newer)])
            (old, old_site), (new, new_site) = self._tree(older), self._tree(newer)
            sites: dict[SideName, Site] = {"baseline": old_site, "candidate": new_site}
            changed = self._lab.changed_between(old, new, sites)
            limited = _limited(plan, self.seconds_left / _TIMEOUTS_IN_A_HANG)
            stack = ExitStack()
            (subject,) = stack.enter_context(self._lab.subjects([limited], sites, changed))
            self._open[key] = _Comparison(subject.source, next(self._seeds), stack)
        return self._open[key]

    def _tree(self, undone: Undone) -> tuple[Revision, Site]:
        change = self._change
        if not undone:
            return change.candidate, self.ends["candidate"]
        if undone == self._everything:
            return change.baseline, self.ends["baseline"]
        if undone not in self._built:
            revision = self._lab.workspace.without(change.candidate, change.hunks, undone)
            ends, stack = (change.baseline, change.candidate), ExitStack()
            site = stack.enter_context(
                self._lab.scratch_site(revision, change.benchmarks_from, ends, self.seconds_left)
            )
            self._built[undone] = revision, site, stack
        return self._built[undone][:2]

    def _keep_only(self, keys: Sequence[tuple[Undone, Undone, str]]) -> None:
        with ExitStack() as stack:
            for tree in self._built.keys() - {tree for key in keys for tree in key[:2]}:
                stack.push(self._built.pop(tree)[2])
            for key in self._open.keys() - keys:
                stack.push(self._open.pop(key).stack)


def narrowed(plan: Plan, benchmark: BenchmarkResult, cases: Sequence[CaseResult]) -> Plan:
    """For these cases alone. Undoing half of an edit can make a loop endless, hence the timeout."""
    jobs = {(case.job or case.name).removesuffix(INSTRUCTIONS_JOB) for case in cases}
    tasks = {job: task for job, task in plan.tasks.items() if job in jobs} or plan.tasks
    plan = plan.only_for({case.name for case in cases} if plan.benchmark.is_suite else ())
    plan = replace(plan, tasks=tasks, may_be_new=False)
    return _limited(plan, benchmark.seconds + _GRACE_S)


def _limited(plan: Plan, seconds: float) -> Plan:
    seconds = min(seconds, plan.benchmark.timeout or seconds)
    tasks = {job: replace(task, timeout_s=seconds) for job, task in plan.tasks.items()}
    benchmark = plan.benchmark.model_copy(update={"timeout": seconds})
    return replace(plan, tasks=tasks, benchmark=benchmark)


@dataclass
class _Comparison:
    source: PairSource
    seed: str
    # Ends its processes.
    stack: ExitStack
    _progress: dict[str, JobProgress] = field(default_factory=dict)
    # A source may withdraw pairs and deliver some of them again.
    _given: dict[Key, set[Draw]] = field(default_factory=dict)

    def take(self, cases: Sequence[CaseResult], count: int, deadline: float) -> dict[Key, Pairs]:
        while orders := list(self._orders(cases, count, deadline - time.monotonic())):
            for batch in self.source.take(orders):
                self._progress[batch.job].receive(batch, 0)
                if time.monotonic() > deadline:
                    raise OutOfTimeError
        taken: dict[Key, Pairs] = {}
        for case in cases:
            if len(rows := (self._fresh(case) or [])[:count]) == count:
                self._given.setdefault(key_of(case), set()).update(draw for draw, _ in rows)
                older, newer = np.array([reading[:2] for _, reading in rows]).T
                taken[key_of(case)] = [(older, newer)]
        if not taken:
            failures = (each for state in self.source.jobs.values() for each in state.failures)
            said = "\n".join(f"{each.reason}\n{each.output}" for each in failures)
            raise BrokenError(names_in_errors(said))
        return taken

    def _orders(self, cases: Sequence[CaseResult], count: int, seconds: float) -> Iterator[Order]:
        missing: dict[JobProgress, int] = {}
        for case in cases:
            if (rows := self._fresh(case)) is not None and len(rows) < count:
                progress = self._progress[case.job or case.name]
                missing[progress] = max(missing.get(progress, 0), count - len(rows))
        if missing and seconds <= 0:
            raise OutOfTimeError
        for progress, pairs in missing.items():
            # A source can set its first pair aside as a warm-up only if that is ordered alone.
            is_first = progress.cost is None
            pairs = min(pairs, progress.state.at_once) if is_first else pairs
            yield progress.order(pairs, math.inf, seconds)

    def _fresh(self, case: CaseResult) -> list[tuple[Draw, Reading]] | None:
        """None if the case does not run in these trees."""
        job = case.job or case.name
        state = self.source.jobs.get(job)
        if state is None or state.ended:
            return None
        if job not in self._progress:
            self._progress[job] = JobProgress(job, state, f"{self.seed}/{job}")
        progress, given = self._progress[job], self._given.get(key_of(case), ())
        for own, track in progress.tracks.items():
            if (own.name, own.metric) == key_of(case):
                return [row for row in track.rows if row[0] not in given]
        return None if progress.tracks else []
