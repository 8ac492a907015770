"""Sending one request to both servers in turns, so that both meet the same machine."""

import os
import random
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from statistics import fmean, median, mode
from typing import NamedTuple

import numpy as np

from perfwatch.config.requests import Request
from perfwatch.measure.process.machine import usable_cores
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.process.tree import Spent, spent_by, spent_since
from perfwatch.measure.service.server import Servers, SideServer
from perfwatch.model.metric import CPU, TAIL, TIME
from perfwatch.model.result import SideName


class RequestQuota(NamedTuple):
    """Turns go on until the slower side has spent this long answering, within these counts."""

    seconds: float
    fewest: int
    most: int = 500
    # The count is a multiple of this, so that a cost of every tenth request gets its true weight.
    step: int = 1


_ONCE = RequestQuota(0, fewest=1)
_WARM_UP = RequestQuota(0.025, fewest=3)
_FOR_A_TOTAL = RequestQuota(0.08, fewest=10, step=10)
_FOR_A_TAIL = RequestQuota(0.4, fewest=60, step=10)
# Servers that take more CPU time than this to start get larger quotas, to be worth their start.
_QUICK_START_S = 0.5
_TAIL_PERCENT = 95
_NEARLY_ALL = 0.9


class ServerFigures(NamedTuple):
    by_metric: Mapping[str, float]
    # Of the usual answer's body.
    size: float
    # The latencies of the server's first answer to the request, and of a usual later one.
    first_s: float = 0
    usual_s: float = 0


class _Work:
    """What one server does for one quota."""

    def __init__(self, server: SideServer) -> None:
        self._server = server
        self.latencies: list[float] = []
        self.sizes: list[int] = []
        self._threads, self._cpu_before_s = spent_by(server.tree.threads()), server.tree.cpu_s()
        self.cpu_s = 0.0
        # For each request, the thread that answered it alone, or None.
        self._answered_by: list[int | None] = []
        # The usual one of those. None too if threads or children that began later did a part.
        self.main_thread: int | None = None

    def ask(self, request: Request) -> None:
        before = spent_by(self._threads)
        if answer := self._server.ask(request):
            spent = spent_since(before)
            self.latencies.append(without_queueing(answer.seconds, spent.values()))
            self.sizes.append(answer.size)
            most_s = _NEARLY_ALL * sum(each.cpu_s for each in spent.values())
            self._answered_by.append(next((t for t in spent if spent[t].cpu_s > most_s), None))

    def finish(self, patience_s: float) -> None:
        """Work that is put off until after the answer counts as CPU time of these requests."""
        self._server.wait_until_idle(patience_s)
        self.cpu_s = self._server.tree.cpu_s() - self._cpu_before_s
        spent = spent_since(self._threads)
        if sum(each.cpu_s for each in spent.values()) > _NEARLY_ALL * self.cpu_s:
            self.main_thread = mode(self._answered_by or [None])

    def figures(self, warm_up: "_Work") -> ServerFigures:
        by_metric = {
            TIME.name: fmean(self.latencies),
            TAIL.name: float(np.percentile(self.latencies, _TAIL_PERCENT)),
            CPU.name: self.cpu_s / len(self.latencies),
        }
        first_s, usual_s = warm_up.latencies[0], median(self.latencies)
        return ServerFigures(by_metric, median(self.sizes), first_s, usual_s)


def measure(servers: Servers, request: Request, seed: int, *, tail: bool) -> Runs:
    """Each side's figures, or its fault. If one has a fault, the other has no figures."""
    coins = random.Random(seed)
    warm_up = _take_turns(servers, request, _WARM_UP, coins)
    with _on_one_core([each.main_thread for each in warm_up.values()], coins):
        works = _take_turns(servers, request, _FOR_A_TAIL if tail else _FOR_A_TOTAL, coins)
    return _outcomes(servers, warm_up, works)


def ask_once(servers: Servers, request: Request, seed: int) -> Runs:
    works = _take_turns(servers, request, _ONCE, random.Random(seed))
    return _outcomes(servers, works, works)


def _outcomes(
    servers: Servers, warm_up: Mapping[SideName, _Work], works: Mapping[SideName, _Work]
) -> Runs:
    alive = [server.confirm_alive() for server in servers.values()]
    return {
        side: server.outcome(works[side].figures(warm_up[side]) if all(alive) else None)
        for side, server in servers.items()
    }


def without_queueing(wall_s: float, threads: Iterable[Spent]) -> float:
    """A request's latency, less the time in which the thread that worked most had no core.

    Other threads may have queued beside it, so their time cannot be taken off too. What it queued
    after answering cannot be told apart, but it cannot have answered in less than its own work.
    """
    busiest = max(threads, default=Spent(0, 0))
    return max(wall_s - busiest.queued_s, min(wall_s, busiest.cpu_s)) or wall_s


@contextmanager
def _on_one_core(main_threads: Sequence[int | None], coins: random.Random) -> Iterator[None]:
    """Cores differ in speed from moment to moment.

    A thread is held only if it answers alone on both sides, so work that is parallel stays so.
    """
    core, free = coins.choice(usable_cores()), {}
    for thread in filter(None, main_threads if all(main_threads) else ()):
        with suppress(OSError):
            free[thread] = os.sched_getaffinity(thread)
            os.sched_setaffinity(thread, {core})
    yield
    for thread, cores in free.items():
        with suppress(OSError):
            os.sched_setaffinity(thread, cores)


def _take_turns(
    servers: Servers, request: Request, quota: RequestQuota, coins: random.Random
) -> dict[SideName, _Work]:
    works, started = {side: _Work(server) for side, server in servers.items()}, time.monotonic()
    start_s = min(server.start_cpu_s for server in servers.values())
    wanted_s = quota.seconds * max(1, start_s / _QUICK_START_S)
    for count in range(1, quota.most + 1):
        # A fixed order could fall into step with the scheduler's own rhythm.
        for side in coins.sample(list(works), len(works)):
            works[side].ask(request)
        spent_s = max(sum(work.latencies) for work in works.values())
        is_enough = count >= quota.fewest and spent_s >= wanted_s and count % quota.step == 0
        if is_enough or any(server.fault for server in servers.values()):
            break
    patience_s = time.monotonic() - started
    for work in works.values():
        work.finish(patience_s)
    return works
