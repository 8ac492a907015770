"""One call of a harness on one side, and the results that it left."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from perfwatch.adapters.reported.filters import narrowed
from perfwatch.adapters.reported.names import stable_name
from perfwatch.adapters.reported.shared_ids import with_overwritten
from perfwatch.errors import InputError
from perfwatch.measure.failures import NO_TIME, Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run
from perfwatch.measure.process.runner import Runner
from perfwatch.model.lapses import timeless
from perfwatch.model.result import SideName
from perfwatch.model.series import NotANumber, Readout, Selector, Series
from perfwatch.readers import read
from perfwatch.readers.pooling import pool
from perfwatch.units import some_of

_OUTPUT = "{output}"

# A case's name, metric and unit.
Key = tuple[str, str, str]


@dataclass(frozen=True)
class Call:
    run: Run
    # There may be some although the run has a problem.
    series: Mapping[Key, Series] = field(default_factory=dict)
    # By its case's name, how each benchmark ended that the harness names without a result.
    without_result: Mapping[str, RunOutcome] = field(default_factory=dict)
    not_numbers: Collection[NotANumber] = ()

    def failing(self, problem: str) -> "Call":
        return replace(self, run=self.run.failing(problem))


class HarnessCommand:
    """The command of one job."""

    def __init__(self, plan: Plan, job: str, runner: Runner) -> None:
        self._plan, self._job, self._runner = plan, job, runner
        self._format = str(plan.benchmark.format)
        task = plan.task(job)
        if self._format == "criterion":
            # In target/criterion, earlier calls' results would pass for this call's.
            task = replace(task, env=(*task.env, {"CRITERION_HOME": _OUTPUT}))
        self._task = task
        words = [task.command] if isinstance(task.command, str) else list(task.command)
        self._template = " ".join(words + [text for env in task.env for text in env.values()])
        self._selectors: dict[SideName, dict[str, Selector]] = {"baseline": {}, "candidate": {}}

    def call(self, side: SideName, seed: int, keep: Collection[str] | None = None) -> Call:
        """Run the cases named in `keep`, and perhaps more. None runs the command as it is."""
        lane = self._runner.lane
        command = lane.command(self._task, side, [seed])
        if keep is not None:
            command = self._narrowed(command, side, keep) or command
        if f"{_OUTPUT}/" in self._template:
            lane.output(side).mkdir()
        (run,) = lane.launcher.run([command], self._task.timeout_s)
        if run.stopped:
            return Call(run)
        try:
            reading = self._read(run, lane.output(side))
        except InputError as error:
            fault = str(error).replace(str(run.stdout), "stdout")
            fault = fault.replace(str(lane.output(side)), _OUTPUT)
            return Call(run).failing(run.problem or f"gave no results that can be read: {fault}")
        return self._sorted_out(run, reading, side, seed)

    def can_narrow(self, keep: Collection[str]) -> bool:
        """Both sides or neither: what runs before a benchmark can change its time."""
        return all(
            self._narrowed(self._runner.lane.command(self._task, side, [0]), side, keep)
            for side in self._selectors
        )

    def has_more_than(self, names: Collection[str]) -> bool:
        return any(name not in names for known in self._selectors.values() for name in known)

    def _narrowed(self, command: Command, side: SideName, keep: Collection[str]) -> Command | None:
        known = self._selectors[side].items()
        kept = [selector for name, selector in known if name in keep]
        dropped = [selector for name, selector in known if name not in keep]
        return narrowed(self._format, command, kept, dropped)

    def _read(self, run: Run, output: Path) -> Readout:
        target = self._plan.benchmark.target
        if _OUTPUT not in self._template:
            try:
                return read(run.stdout, self._format, target=target)
            except InputError as error:
                raise InputError(f"{error} If it writes a file, name it {_OUTPUT}.") from error
        # Such as {output}.json, for a harness that goes by the extension.
        written = sorted(output.parent.glob(f"{output.name}*"))
        if not written:
            raise InputError(f"it wrote nothing to {_OUTPUT}. Check the flag that names the file.")
        readings = [read(path, self._format, target=target) for path in written]
        reading = readings[0] if len(readings) == 1 else pool(readings, _OUTPUT)
        if self._format == "criterion":
            return with_overwritten(reading, output, run.stdout.read_text("utf-8", "replace"))
        return reading

    def _sorted_out(self, run: Run, reading: Readout, side: SideName, seed: int) -> Call:
        def name_of(name: str) -> str:
            root, output = self._runner.sites[side].root, self._runner.lane.output(side)
            used = seed if "{seed}" in self._template else None
            return f"{self._job}/{stable_name(name, root, output, used)}"

        every = [replace(series, name=name_of(series.name)) for series in reading.series]
        self._selectors[side].update((series.name, series.selector) for series in every)
        ended = {
            **{
                name_of(e.name): RunOutcome(Ending.SKIPPED, f"is skipped: {e.reason}")
                for e in reading.skipped
            },
            **dict.fromkeys(timeless(every), RunOutcome(Ending.CRASHED, NO_TIME)),
            **{
                each.name: _failure("some of its runs failed") for each in every if each.failed_runs
            },
            **{name_of(entry.name): _failure(entry.reason) for entry in reading.failed},
        }
        crashed = {name for name, outcome in ended.items() if outcome.ending is Ending.CRASHED}
        call = Call(
            run,
            {
                (each.name, each.metric, each.unit): each
                for each in every
                if each.name not in crashed
            },
            ended,
            [replace(entry, name=name_of(entry.name)) for entry in reading.not_numbers],
        )
        if run.problem and crashed:
            faults = (f"{name} {ended[name].reason}" for name in sorted(crashed))
            return call.failing(f"did not do all its work: {some_of(faults, 3)}")
        if run.problem:
            return call
        if reading.unfinished:
            return call.failing("stopped before the end of its results. Run it by hand.")
        if not (reading.series or crashed):
            return call.failing("ran no benchmark. Check the command's paths and filters.")
        return call


def _failure(reason: str) -> RunOutcome:
    return RunOutcome(Ending.CRASHED, f"reported a failure ({reason}). Run it by hand.")
