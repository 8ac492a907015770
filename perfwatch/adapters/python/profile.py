"""Sampling Python with py-spy, which `worker/profiling.py` starts from within."""

import os
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from perfwatch.adapters.python.worker import profiling
from perfwatch.errors import MeasureError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Lane, Runner, Task
from perfwatch.measure.profile.folded import Batches, Frame, Samples, gathered, read_folded
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, Order

_WORKER = os.path.dirname(profiling.__file__)
_OUTSIDE = (Frame("(outside Python code)"),)


def sample_function(
    adapter: Adapter, plan: Plan, runner: Runner, changed: Sequence[str], job: str, wanted_s: float
) -> Batches:
    """The calls of a suite's function or test that are timed: no import, setup or fixture."""
    folder = tempfile.mkdtemp(dir=runner.lane.folder)
    folders = {side: Path(f"{folder}{site.root}") for side, site in runner.sites.items()}
    for each in folders.values():
        each.mkdir(parents=True, exist_ok=True)
    setting = {
        profiling.FOLDER: f"{folder}{{root}}",
        profiling.PY_SPY: _py_spy(),
        profiling.WANTED_S: str(wanted_s),
        profiling.LONGEST_S: str(1.5 * wanted_s),
    }
    tasks = {name: replace(task, env=(*task.env, setting)) for name, task in plan.tasks.items()}
    # py-spy falls behind unless it finds a core free.
    benchmark = adapter.model_copy(update={"mode": "alternate", "metrics": ("time",)})
    plan = replace(plan.only_for([job]), benchmark=benchmark, tasks=tasks)
    source = benchmark.open(plan, runner, changed)
    if job in source.jobs:
        list(source.take([Order(job, [Draw(1, False)])]))
    for failure in (each for state in source.jobs.values() for each in state.failures):
        raise MeasureError(f"On the {failure.side} it {failure.reason}")
    return {
        side: [
            gathered((own, n) for stack, n in _recorded(log).items() if (own := _timed_part(stack)))
            for log in folders[side].glob("*.log")
        ]
        for side in SIDES
    }


def sample_command(lane: Lane, task: Task, side: SideName, seed: int) -> Samples:
    """One run. Empty if it starts no Python that reads PYTHONPATH."""
    folder = Path(tempfile.mkdtemp(dir=lane.folder))
    hook = shutil.copy(profiling.__file__, folder / "sitecustomize.py")
    command = lane.command(task, side, [seed])
    path = os.pathsep.join(filter(None, (str(folder), command.env.get("PYTHONPATH"))))
    setting = {"PYTHONPATH": path, profiling.FOLDER: str(folder), profiling.PY_SPY: _py_spy()}
    since = time.monotonic()
    (run,) = lane.launcher.run([replace(command, env={**command.env, **setting})], task.timeout_s)
    outside_s, sampled_s, samples = time.monotonic() - since, 0.0, Samples()
    if run.problem:
        raise MeasureError(f"On the {side} it {run.problem}")
    for log in folder.glob("*.log"):
        recorded = _recorded(log)
        own_s, with_waits_s = map(float, log.with_suffix(".seconds").read_text().split())
        sampled_s, outside_s = sampled_s + own_s, outside_s - with_waits_s
        samples += gathered(
            (_without_importlib(stack) or _OUTSIDE, count)
            for stack, count in recorded.items()
            if _is_main_thread(stack) and all(frame.path != str(hook) for frame in stack)
        )
    if samples and outside_s > 0:
        # Python's own start, and the command's other programs.
        samples[_OUTSIDE] += round(samples.total() * outside_s / sampled_s)
    return samples


def _py_spy() -> str:
    own = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not (program := shutil.which("py-spy", path=own)):
        raise MeasureError("py-spy is not installed. It needs Linux.")
    return program


def _recorded(log: Path) -> Samples:
    if log.with_suffix(".folded").exists():
        return read_folded(log.with_suffix(".folded"), "py-spy's output")
    if complaint := log.read_text(errors="replace").strip():
        raise MeasureError(f"py-spy said: {complaint.splitlines()[0]}")
    if not log.with_suffix(".seconds").exists():
        raise MeasureError("Python ended without running its exit functions.")
    return Samples()


def _timed_part(stack: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """What the worker called, or nothing if it was not timing."""
    # Not at the top, since it needs POSIX, and other systems are to be told so in words.
    from perfwatch.adapters.python.worker.meter import Meter

    workers = [at for at, frame in enumerate(stack) if (frame.path or "").startswith(_WORKER)]
    calls = [_bare(stack[at]) for at in workers]
    if Meter.time_calls.__name__ not in calls and Meter.time_awaits.__name__ not in calls:
        return ()
    # Below it, the worker's own functions read the clocks, which is not timed.
    is_built_in = calls[-1] == Meter.time_calls.__name__
    return _without_importlib(stack[workers[-1] + 1 :]) or _OUTSIDE * is_built_in


def _without_importlib(stack: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """As in a traceback, so that an import's time goes to the line that asks for it."""
    hidden = ("<frozen importlib", "<frozen runpy")
    return tuple(frame for frame in stack if not (frame.path or "").startswith(hidden))


def _is_main_thread(stack: tuple[Frame, ...]) -> bool:
    """Idle threads would outweigh the work. That of a busy one shows as a wait for it."""
    return not stack or _bare(stack[0]) != "_bootstrap"


def _bare(frame: Frame) -> str:
    """From Python 3.11 on, py-spy puts the class before a method's name."""
    return frame.function.rpartition(".")[2]
