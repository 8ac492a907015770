"""Profiling one case on both sides, with the profiler that fits it, within a time limit."""

import math
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from perfwatch.adapters.python.imports import OwnImports
from perfwatch.adapters.python.profile import sample_command
from perfwatch.errors import MeasureError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Lane, Runner, Task
from perfwatch.measure.process.site import Site
from perfwatch.measure.profile.folded import Batches, Samples, located, read_folded
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.result import SIDES, CaseResult, SideName
from perfwatch.report.wording import typical

# For each side. The longer gives a thousand samples, which show a gain of a tenth of the time.
_SHORTEST_S, _LONGEST_S, _SMALLEST_GAIN = 0.5, 2.0, 0.1


def can_profile(plan: Plan) -> bool:
    benchmark = plan.benchmark
    # These commands run more than what is timed.
    is_command = benchmark.command and not (benchmark.format or benchmark.serve)
    return bool(
        benchmark.profile or is_command or (isinstance(benchmark, Adapter) and benchmark.can_sample)
    )


def sample_sides(
    plan: Plan,
    sites: Mapping[SideName, Site],
    changed: Sequence[str],
    case: CaseResult,
    scratch: Path,
    seconds: float,
) -> Batches:
    """Raises PerfwatchError if the profiler fails or the time runs out."""
    wanted_s, job = min(_seconds_to_show(case), seconds / 6), case.job or case.name
    with _runner_for(seconds, sites, scratch) as runner:
        plan, lane = OwnImports(runner, changed).protect(plan), runner.lane
        if plan.benchmark.profile:
            found = _in_turns(partial(_run_profile, lane, _profile_task(plan, case)), wanted_s)
        elif isinstance(plan.benchmark, Adapter):
            found = plan.benchmark.sample(plan, runner, changed, job, wanted_s)
        else:
            found = _in_turns(partial(sample_command, lane, plan.task(job)), wanted_s)
    return {side: [located(each, sites[side]) for each in found[side] if each] for side in SIDES}


def typical_times(case: CaseResult) -> dict[SideName, float]:
    """The change is from runs side by side, so it is surer than the ratio of typical runs."""
    before, after = typical(case, case.baseline), typical(case, case.candidate)
    if case.change and case.change.kind == "ratio" and case.change.estimate is not None:
        after = before * (1 + case.change.estimate)
    return {"baseline": before, "candidate": after}


def _seconds_to_show(case: CaseResult) -> float:
    """A larger gain needs fewer samples."""
    before, after = typical_times(case).values()
    gain = 1 - before / (after or math.inf)
    return max(_SHORTEST_S, _LONGEST_S * _SMALLEST_GAIN / max(gain, _SMALLEST_GAIN))


@contextmanager
def _runner_for(seconds: float, sites: Mapping[SideName, Site], scratch: Path) -> Iterator[Runner]:
    """Closing a runner kills its processes, which makes whatever waits for them raise."""
    end = time.monotonic() + seconds
    with (
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder,
        Runner(sites, Path(folder)) as runner,
        ExitStack() as stack,
    ):
        limit = threading.Timer(seconds, runner.__exit__)
        limit.start()
        stack.callback(limit.join)
        stack.callback(limit.cancel)
        try:
            yield runner
        except Exception as error:
            if time.monotonic() < end:
                raise
            raise MeasureError("Its part of the time ran out. Raise `explain`.") from error


def _in_turns(sample: Callable[[SideName, int], Samples], wanted_s: float) -> Batches:
    """Both sides run with the same seeds, until the time is used or a round gives nothing."""
    found: Batches = {side: [] for side in SIDES}
    end = time.monotonic() + 2 * wanted_s
    for seed in count(1):
        for side in SIDES:
            found[side].append(sample(side, seed))
        if time.monotonic() > end or not any(each[-1] for each in found.values()):
            break
    return found


def _profile_task(plan: Plan, case: CaseResult) -> Task:
    task = plan.task(case.job or case.name)
    params = {"case": case.name.removeprefix(f"{plan.name}/"), **task.params}
    return replace(task, command=plan.benchmark.profile, params=params)


def _run_profile(lane: Lane, task: Task, side: SideName, seed: int) -> Samples:
    run = lane.alone(task, side, [seed])
    if run.problem:
        said = "".join(f" It said: {line}" for line in run.output.splitlines()[-1:])
        raise MeasureError(f"On the {side}, `profile` {run.problem}{said}")
    if not lane.output(side).exists():
        raise MeasureError("`profile` left no file. Have it write folded stacks to {output}.")
    return read_folded(lane.output(side), "what `profile` wrote")
