"""One case that runs in the workers, whatever is measured of it."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Address, Assignment, Workers
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runs, in_order
from perfwatch.measure.sharing.records import Sharing, Terms
from perfwatch.measure.sources.job import Job, Place
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.metric import Metric
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Draw, Pair

_ISOLATED = "each run had no company, because a run failed otherwise"


class WorkerCase(NamedTuple):
    name: str
    metrics: Sequence[Metric]
    addresses: Mapping[SideName, Address]
    edit: Edit
    clock: AddedClock | None = None
    # What an added case must gain to count.
    margin_s: float = 0


class WorkerJob(Job):
    def __init__(self, plan: Plan, case: WorkerCase, workers: Workers) -> None:
        cases = [plan.case(case.name, metric) for metric in case.metrics]
        if case.clock:
            cases = [plan.with_margin(case.name, case.clock.fraction, case.margin_s)]
        super().__init__(plan, case.name, cases, Terms(counts=True), case.edit)
        self.metrics, self.addresses, self._workers = case.metrics, case.addresses, workers
        self._module = case.addresses["candidate"].module
        self.state.group = f"{plan.name}/{self._module}"
        self._isolated = False

    @abstractmethod
    def request(self, place: Place, side: SideName) -> Request:
        """What the side's worker is to do with the case."""

    @abstractmethod
    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]: ...

    def assignment(self, place: Place, draw: Draw) -> Assignment:
        isolated = not self.had_company(place)
        return Assignment(
            self._module,
            draw.seed,
            self.name if place.is_evidence else None,
            max(address.timeout_s for address in self.addresses.values()),
            fresh=isolated,
            apart=isolated or self._workers.keeps_apart,
        )

    def prepare(self, place: Place, draw: Draw) -> None:
        if place.is_retry:
            # What the other lanes have set up may hold a port or a lock.
            self._workers.close(but=place.lane)
        self._workers.prepare(place.lane, self.assignment(place, draw), in_order(draw))

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        return self.ask(place, draws[0], self.request)

    def ask(self, place: Place, draw: Draw, request: Callable[[Place, SideName], Request]) -> Runs:
        assignment, workers = self.assignment(place, draw), self._workers
        requests = {side: self.addresses[side].request for side in in_order(draw)}
        cached = {side: self.addresses[side] for side in requests if self.addresses[side].cache}
        runs: Runs = {}
        for side, (folder, run) in workers.caches(place, assignment, cached).items():
            requests[side] = {**requests[side], "cache": folder}
            if run.problem or run.skipped:
                runs[side] = run
                del requests[side]
        requests = {side: {**each, **request(place, side)} for side, each in requests.items()}
        return runs | workers.ask(place, assignment, requests)

    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        return self.pairs(draws[0]._replace(seed=runs["candidate"].report["seed"]), runs)

    def had_company(self, place: Place) -> bool:
        """Usually it is a fork, and the other side's worker runs beside it."""
        return not (self._isolated or place.is_retry)

    def avoid_company(self, failed: Runs, place: Place) -> None:
        was_fork = not self.assignment(place, Draw(0, False)).fresh
        if (
            was_fork
            and place.level is Sharing.ALONE
            and all(run.problem for run in failed.values())
        ):
            self._workers.unforkable.setdefault(self._module, f"{self.name} failed in a fork")
            if not any(run.timed_out for run in failed.values()):
                return
        self.isolate()

    def isolate(self) -> None:
        self._isolated, self.terms = True, replace(self.terms, top=Sharing.ALONE)
        self.state.notes.append(_ISOLATED)
