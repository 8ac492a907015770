"""The metric `retained`: the bytes that each further call keeps, once caches have filled."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from perfwatch.adapters.python.hosts import Host, HostedSource, Hosting
from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Assignment
from perfwatch.config.thresholds import Thresholds
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner, Runs
from perfwatch.measure.selection import matches
from perfwatch.measure.sources.job import Place
from perfwatch.measure.suite.leaks import LEAST_BYTES, allowed_bytes, is_leak, unsure
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.caveat import Caveat
from perfwatch.model.metric import RETAINED
from perfwatch.model.result import SIDES, SideName, Threshold
from perfwatch.model.sampling import Draw, Pair, Reading

# Bytes and objects, for each call.
Kept = Sequence[float]

_SCREENING_S = 3.0
_SUFFIX = AddedClock.RETAINED.suffix
_RETAIN = {"probe": "retain"}


class Retention:
    """Beside another metric, a case is measured only if a quick look finds a leak."""

    def __init__(self, plan: Plan, runner: Runner, hosting: Hosting) -> None:
        self._plan, self._runner, self._hosting = plan, runner, hosting
        self.sources: list[HostedSource] = []
        self.caveats: list[Caveat] = []

    def measure(self, cases: Sequence[WorkerCase]) -> None:
        named = {case.name: case for case in cases}
        for host in self._hosts(list(named)):
            jobs = [RetainedJob(self._plan, named[name], host, None) for name in host.addresses]
            self.sources.append(HostedSource(host, jobs))

    def screen(self, timed: Sequence[str], covering: Sequence[str]) -> None:
        plan = self._plan
        for host in self._hosts([name for name in timed if name + _SUFFIX in plan.revisited]):
            self._add(host, dict.fromkeys(host.addresses, 0.0))
        wanted = [name for name in covering if not matches(plan.exclude, name + _SUFFIX)]
        for host in self._hosts(wanted) if RETAINED.name in plan.benchmark.metrics else ():
            for name, before in _screened(plan, host) if not self.sources else ():
                if before is None:
                    self.caveats.append(unsure(name))
                else:
                    self._add(host, {name: before})

    def _add(self, host: Host, leaking: Mapping[str, float]) -> None:
        jobs = []
        for name, before in leaking.items():
            case = WorkerCase(name + _SUFFIX, (RETAINED,), host.addresses[name], Edit.ADDED)
            jobs.append(RetainedJob(self._plan, case, host, before))
        self.sources.append(HostedSource(host, jobs))

    def _hosts(self, names: Sequence[str]) -> Iterator[Host]:
        while names:
            yield (host := self._hosting(self._plan, self._runner, names))
            names = [name for name in names if name not in host.addresses]


def _allowed(plan: Plan, name: str, before: float) -> float:
    return allowed_bytes(plan, name.removesuffix(_SUFFIX) + _SUFFIX, before)


def _leaks(plan: Plan, host: Host, name: str, old: Kept, new: Kept) -> bool | None:
    """Whether the candidate goes on keeping more. None if its calls are too slow to tell."""
    if new[0] - old[0] < _allowed(plan, name, old[0]):
        return False
    beyond = [(before + after) / 2 for before, after in zip(old, new, strict=True)]
    return is_leak(host.probe("candidate", name, {**_RETAIN, "beyond": beyond}, row=f"long {name}"))


def _screened(plan: Plan, host: Host) -> Iterator[tuple[str, float | None]]:
    """The first case that leaks, with the baseline's bytes; and with None, one that may."""
    with host.opened():
        end = None
        for name in host.addresses:
            new = host.probe("candidate", name, _RETAIN, row="retain")
            end = end or time.monotonic() + _SCREENING_S
            old = (
                new
                and new[0] >= LEAST_BYTES
                and host.probe("baseline", name, _RETAIN, row="retain")
            )
            if old and (leaks := _leaks(plan, host, name, old, new)) is not False:
                yield name, old[0] if leaks else None
                break
            if time.monotonic() > end:
                break


class RetainedJob(WorkerJob):
    """Its runs are short. That a loss is no cache that is filling is seen once, in a long run."""

    def __init__(self, plan: Plan, case: WorkerCase, host: Host, before: float | None) -> None:
        """`before` is what the baseline keeps, if the case is known to leak."""
        threshold = Threshold(amount=_allowed(plan, case.name, before or 0), unit=RETAINED.unit)
        own = replace(plan, thresholds=(Thresholds(threshold),))
        super().__init__(own, case, host.workers)
        self._usual, self._host, self._case = plan, host, case.name.removesuffix(_SUFFIX)
        self._is_leak = None if before is None else True

    def assignment(self, place: Place, draw: Draw) -> Assignment:
        """In a row a test is repeated without pytest's hooks, as it is in screening."""
        return replace(super().assignment(place, draw), row=self.name)

    def request(self, place: Place, side: SideName) -> Request:
        return {**_RETAIN, "action": "probe"}

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        old, new = (runs[side].report["found"] for side in SIDES)
        if self._is_leak is None and new[0] - old[0] >= _allowed(self._usual, self._case, old[0]):
            leaks = _leaks(self._usual, self._host, self._case, old, new)
            self._is_leak = bool(leaks)
            self.state.caveats += [unsure(self.name)] * (leaks is None)
        after = new[0] if self._is_leak else min(old[0], new[0])
        return [Pair(draw, {self.state.cases[0]: Reading(old[0], after)})]
