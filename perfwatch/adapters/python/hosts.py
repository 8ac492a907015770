"""Workers of their own for cases that perfwatch looks into, apart from those that it times."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from perfwatch.adapters.python.job import WorkerJob
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Address, Assignment, Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Batch, Order


@dataclass(frozen=True)
class Host:
    workers: Workers
    addresses: Mapping[str, Mapping[SideName, Address]]
    # Puts in place the files that the cases need.
    staged: Callable[[], AbstractContextManager[object]] = nullcontext

    @contextmanager
    def opened(self) -> Iterator[None]:
        with self.staged():
            yield
            self.workers.close()

    def probe(self, side: SideName, name: str, request: Request, row: str = "") -> Any:
        """What the worker's `probes.py` found, or None if the case failed."""
        address, place = self.addresses[name][side], Place(self.workers.runner.lane)
        assignment = Assignment(address.module, 1, timeout_s=address.timeout_s, row=row, apart=True)
        request = {**address.request, **request, "action": "probe"}
        if address.cache:
            request["cache"] = self.workers.caches(place, assignment, {side: address})[side][0]
        return self.workers.ask(place, assignment, {side: request})[side].report.get("found")


# Gives a host in the runner's trees, which need not be those of the check. It has the first of the
# named cases, and those of the others that can share its workers.
Hosting = Callable[[Plan, Runner, Sequence[str]], Host]


class HostedSource:
    """The pairs of jobs that run in a host's workers."""

    def __init__(self, host: Host, jobs: Sequence[WorkerJob]) -> None:
        self._host, self._driver = host, Driver(host.workers.runner, jobs)
        self.jobs = self._driver.jobs

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        with self._host.opened():
            yield from self._driver.take(orders)
