"""Asking the two sides' workers, at once or one after the other."""

import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from perfwatch.adapters.node.process import Event, NodeWorker, Request, WorkerProgram
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.observer import observe_until
from perfwatch.measure.process.runner import Lane, Runner, Runs
from perfwatch.model.result import SIDES, SideName

_LONGEST_MESSAGE = 200
_NO_RESULT = "ended without a result. Check that the benchmark is still run, and does not exit."


class NodeWorkers:
    def __init__(self, plan: Plan, runner: Runner, program: WorkerProgram) -> None:
        self.runner, self._program, self._task = runner, program, plan.task(plan.name)
        self._workers: dict[tuple[Lane, SideName], NodeWorker] = {}
        self._caches = {side: Path(tempfile.mkdtemp(dir=runner.lane.folder)) for side in SIDES}
        # Two workers cannot even be open at once, as when a global setup takes a fixed port.
        self.needs_solitude = False
        runner.endings.callback(self.stop)

    def ask(
        self,
        lane: Lane,
        requests: Mapping[SideName, Request],
        seed: int = 1,
        core: int | None = None,
    ) -> Runs:
        """The first of the requests has the first turn."""
        workers = {side: self._worker(lane, side) for side in requests}
        # vitest's own start is no part of the time that a benchmark may take.
        if closed := [side for side, each in workers.items() if each.must_open and requests[side]]:
            self.ask(lane, {side: {} for side in closed})
        fifos = [str(worker.fifo) for worker in workers.values() if len(workers) > 1]
        for worker in workers.values():
            worker.forget_turns()
        for at, (side, worker) in enumerate(workers.items()):
            turns = {"fifos": fifos[::-1] if at else fifos, "leads": not at}
            worker.ask({**requests[side], **turns}, seed, core)
        timeout_s = self._task.timeout_s * len(workers)
        deadline, runs = time.monotonic() + timeout_s, Runs()
        while busy := {side: worker for side, worker in workers.items() if side not in runs}:
            signals = [each for worker in busy.values() for each in worker.signals]
            is_late = not observe_until(signals, (), deadline - time.monotonic())
            for side, worker in busy.items():
                if is_late or observe_until(worker.signals, (), 0):
                    runs[side] = worker.answer(timeout_s)
                else:
                    worker.end_turns()
        return {side: runs[side] for side in requests}

    def ask_apart(self, lane: Lane, requests: Mapping[SideName, Request], seed: int = 1) -> Runs:
        """No other lane may be at work."""
        runs = Runs()
        for side, request in requests.items():
            if self.needs_solitude:
                self.stop(but=(lane, side))
            runs |= self.ask(lane, {side: request}, seed)
        return runs

    def stop(self, but: tuple[Lane, SideName] | None = None) -> None:
        for place in self._workers.keys() - {but}:
            self._workers[place].stop()

    def _worker(self, lane: Lane, side: SideName) -> NodeWorker:
        if (lane, side) not in self._workers:
            worker = NodeWorker(self._program, self._task, lane, side, self._caches[side])
            self._workers[lane, side] = self.runner.kept(worker, lambda: worker)
        return self._workers[lane, side]


def failing_with(run: Run, event: Event) -> Run:
    if "problem" in event:
        return replace(run, problem=event["problem"], output="")
    message = event["error"].strip().partition("\n")[0][:_LONGEST_MESSAGE].rstrip(".")
    problem = f"threw an error: {message}. Run it by hand to see why."
    return replace(run, problem=problem, output=event.get("output") or run.output)


def of_file(run: Run) -> Run:
    """With the problem, if any, that kept the whole file from being run."""
    faults = (each for each in run.report if is_fault(each) and not each.get("names"))
    return run if run.stopped or not (fault := next(faults, None)) else failing_with(run, fault)


def of_benchmark(run: Run) -> Run:
    """Of a request for one benchmark, whose event becomes the `report`.

    What the file does after that benchmark rests on made-up results, so it may well fail.
    """
    own = next((each for each in run.report if "key" in each), None)
    event = own or next(filter(is_fault, run.report), None)
    if run.stopped or event is None:
        return replace(run, problem=run.problem or _NO_RESULT, report=None)
    if is_fault(event):
        return replace(failing_with(run, event), report=None)
    return replace(run, problem=None, skipped="is skipped" * ("skipped" in event), report=event)


def is_fault(event: Event) -> bool:
    return "error" in event or "problem" in event
