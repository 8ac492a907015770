"""Generations: one import of a module on each side, from which each case is forked."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from perfwatch.adapters.python.process import Request, Worker
from perfwatch.adapters.python.worker.messages import start_arguments
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.observer import Observer
from perfwatch.measure.process.runner import Lane, Runner, Runs
from perfwatch.measure.process.timeslice import set_turn
from perfwatch.measure.process.usage import Clocks, usage_of
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SideName

_KEEPS_THREADS = "its import leaves threads running, which a fork would lose"


@dataclass(frozen=True)
class Address:
    """Where a side's worker finds a case."""

    module: str
    request: Request
    timeout_s: float = 0
    # Cases with the same key share one run of `setup_cache`.
    cache: str | None = None
    # The same for cases that can be forked after one setup. Empty if this one cannot.
    setup: str = ""
    # From the unit of a number that it returns to the base unit.
    factor: float = 1


@dataclass(frozen=True)
class Assignment:
    """What is asked of which module."""

    # None imports nothing beforehand.
    module: str | None
    seed: int = 0
    # A generation gives a job one pair only, since its forks share the luck of one import.
    evidence_for: str | None = None
    # The suite's own, which can only lengthen the default.
    timeout_s: float = 0
    # Processes of its own, not forks.
    fresh: bool = False
    # One side ends before the other starts.
    apart: bool = False
    # Assignments that follow each other with the same one share a process, until one of them fails,
    # is skipped or has a report that says `ends_row`. Without one, it has a process to itself.
    row: str = ""
    # Its threads are taken to work one at a time, unless they are seen not to.
    hands_over: bool = False


@dataclass
class _Generation:
    module: str | None
    seed: int
    fresh: bool
    workers: dict[SideName, Worker] = field(default_factory=dict)
    served: set[str | None] = field(default_factory=set)
    # The row that can go on, and how many have begun.
    row: str = ""
    rows: int = 0

    def can_serve(self, assignment: Assignment, fresh: bool) -> bool:
        return (
            (self.module, self.fresh) == (assignment.module, fresh)
            and (assignment.evidence_for is None or assignment.evidence_for not in self.served)
            # One that died in its import has yet to tell of it.
            and not (self.served and any(worker.ended for worker in self.workers.values()))
            and (self._continues(assignment) or not self.rows or self._forks)
        )

    def join_row(self, assignment: Assignment) -> int:
        """Both sides get the same number, so that their processes have always done the same."""
        self.rows += bool(assignment.row) and not self._continues(assignment)
        self.row = assignment.row
        return self.rows if assignment.row else 0

    def _continues(self, assignment: Assignment) -> bool:
        return bool(assignment.row) and assignment.row == self.row

    @property
    def _forks(self) -> bool:
        return all(worker.forks for worker in self.workers.values())


def _ends_row(run: Run) -> bool:
    return bool(run.problem or run.skipped or run.report.get("ends_row"))


class Workers:
    def __init__(
        self,
        plan: Plan,
        runner: Runner,
        program: str,
        opening: Callable[[SideName, str | None], Request],
        watch: Request | None = None,
    ) -> None:
        """`program` is a module of the worker's package. `opening` tells it what to load.

        With `watch`, the workers record what their cases meet and time nothing.
        """
        self._plan, self.runner, self._task = plan, runner, plan.task(plan.name)
        self._program, self._opening, self._watch = program, opening, watch
        self.keeps_apart = plan.benchmark.mode == ALTERNATE
        self._folders: dict[tuple[Lane, SideName], Path] = {}
        self._generations: dict[Lane, _Generation] = {}
        self._caches: dict[tuple[SideName, str | None], tuple[str, Run]] = {}
        self._caching = threading.Lock()
        # Why each module that is imported anew for every case has to be.
        self.unforkable: dict[str | None, str] = {}

    def prepare(self, lane: Lane, assignment: Assignment, sides: tuple[SideName, ...]) -> None:
        """See to it that the lane has a generation that can serve the assignment.

        The sides start in the order given. A fixed one could always give a side the better core.
        """
        fresh = assignment.fresh or assignment.module in self.unforkable
        generation = self._generations.get(lane)
        if generation is None or not generation.can_serve(assignment, fresh):
            self._close(lane)
            generation = self._generations[lane] = _Generation(
                assignment.module, assignment.seed, fresh
            )
        missing = [side for side in sides if side not in generation.workers]
        for side in missing if not assignment.apart else ():
            generation.workers[side] = self._start(lane, side, generation)
        for side in missing if not assignment.apart else ():
            self._await_import(generation, side, assignment)

    def ask(
        self, place: Place, assignment: Assignment, requests: Mapping[SideName, Request]
    ) -> Runs:
        """The first of the requests has the first turn. Each report gains the import's `seed`."""
        lane = place.lane
        self.prepare(lane, assignment, tuple(requests))
        generation = self._generations[lane]
        generation.served.add(assignment.evidence_for)
        row = generation.join_row(assignment)
        requests = {side: {**request, "row": row} for side, request in requests.items()}
        runs: Runs = {}
        for sides in [[side] for side in requests] if assignment.apart else [list(requests)]:
            for side in sides:
                if side not in generation.workers:
                    generation.workers[side] = self._start(lane, side, generation)
                    self._await_import(generation, side, assignment)
            workers = {side: generation.workers[side] for side in sides}
            runs |= self._ask_at_once(place, assignment, workers, requests)
        if any(map(_ends_row, runs.values())):
            generation.row = ""
        return {
            side: replace(run, report={**(run.report or {}), "seed": generation.seed})
            for side, run in runs.items()
        }

    def caches(
        self, place: Place, assignment: Assignment, cases: Mapping[SideName, Address]
    ) -> dict[SideName, tuple[str, Run]]:
        """For each side, the folder that `setup_cache` filled and its run.

        Only a quick failure is retried.
        """
        with self._caching:
            requests = {
                side: {**case.request, "action": "cache", "cache": self._new_folder(place.lane)}
                for side, case in cases.items()
                if (known := self._caches.get((side, case.cache))) is None
                or (known[1].problem and not known[1].stopped)
            }
            assignment = replace(assignment, evidence_for=None)
            for side, run in self.ask(place, assignment, requests).items() if requests else ():
                self._caches[side, cases[side].cache] = requests[side]["cache"], run
            return {side: self._caches[side, case.cache] for side, case in cases.items()}

    def close(self, but: Lane | None = None) -> None:
        for lane in self._generations.keys() - {but}:
            self._close(lane)

    def _ask_at_once(
        self,
        place: Place,
        assignment: Assignment,
        workers: Mapping[SideName, Worker],
        requests: Mapping[SideName, Request],
    ) -> Runs:
        timeout_s = self._timeout(assignment.timeout_s) * len(workers)
        living = {side: worker for side, worker in workers.items() if not worker.ended}
        fifos = [f"{worker.folder}/turn" for worker in living.values() if len(living) > 1]
        for at, (side, worker) in enumerate(living.items()):
            set_turn(worker.pid, place.turn_s)
            beacon = f"{worker.folder}/beacon" if place.observed else ""
            worker.ask({**requests[side], "fifos": fifos, "leads": at == 0, "beacon": beacon})
        observers = {
            side: Observer(worker.timed_process)
            for side, worker in living.items()
            if place.observed
        }
        watching = list(observers.values())
        runs = {side: worker.answer(timeout_s, watching) for side, worker in workers.items()}
        for side, run in runs.items():
            if run.report and "skipped" in run.report:
                # asv takes some signs for a skip that may as well be a fault in the project.
                sign = run.report.get("sign")
                problem = sign and f"{sign}. Fix the code that it calls, or skip it in the suite."
                runs[side] = replace(run, skipped=str(run.report["skipped"]), problem=problem)
            elif run.report and "clocks" in run.report:
                clocks = Clocks(*run.report["clocks"], *run.report["sizes"])
                activity = observers[side].activity if observers else None
                usage = usage_of(clocks, activity, hands_over=assignment.hands_over)
                runs[side] = replace(run, usage=usage.per(run.report["calls"]))
        return runs

    def _start(self, lane: Lane, side: SideName, generation: _Generation) -> Worker:
        site, folder = self.runner.sites[side], self._folder(lane, side)
        places = {"root": site.root, "folder": site.folder}
        start = {**self._opening(side, generation.module), "seed": generation.seed}
        start |= {"module": generation.module, "fresh": generation.fresh, "watch": self._watch}
        start |= {name: str(path) for name, path in places.items()}
        command = lane.command(self._task, side, [generation.seed])
        command = replace(
            command, argv=(*command.argv, *start_arguments(self._program, str(folder)))
        )
        return Worker(lane.keeper(side), command, folder, start)

    def _await_import(
        self, generation: _Generation, side: SideName, assignment: Assignment
    ) -> None:
        worker = generation.workers[side]
        worker.await_import(self._timeout(assignment.timeout_s))
        # Other systems never fork, whatever the module does.
        if sys.platform == "linux" and not (worker.forks or worker.ended or generation.fresh):
            self.unforkable.setdefault(generation.module, _KEEPS_THREADS)

    def _close(self, lane: Lane) -> None:
        if generation := self._generations.pop(lane, None):
            for worker in generation.workers.values():
                worker.close(self._timeout(0))

    def _timeout(self, wanted: float) -> float:
        return self._plan.benchmark.timeout or max(wanted, self._task.timeout_s)

    def _folder(self, lane: Lane, side: SideName) -> Path:
        if (lane, side) not in self._folders:
            self._folders[lane, side] = Path(self._new_folder(lane))
            os.mkfifo(self._folders[lane, side] / "turn")
        return self._folders[lane, side]

    def _new_folder(self, lane: Lane) -> str:
        return tempfile.mkdtemp(dir=lane.folder)
