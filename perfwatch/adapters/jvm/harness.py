"""Running and reading JMH's benchmarks, one case a JVM."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple
from urllib.parse import quote_plus

from perfwatch.adapters.jvm import classes
from perfwatch.adapters.jvm.build import SINGLE_SHOT, JmhCase, read_build, record_of
from perfwatch.adapters.jvm.sources import SOURCES
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.suite.programs.harness import (
    Figures,
    Program,
    ProgramListing,
    command_of,
    groups,
    printed,
)
from perfwatch.model.metric import TIME, Metric
from perfwatch.model.result import SIDES, SideName

# The benchmark stands still while the JVM compiles, so all that is hot is compiled after a second
# of its own time. A case's first pair warms up for longer, and if that changes its pace by this
# factor, so do the others. None of these exceeds what the benchmark itself asks for.
_WARM_UP_S, _LONG_WARM_UP_S, _OTHER_PACE = 1.0, 4.0, 2.0
_MEASURE_S = 0.6
# Of its time, the part that a thread may spend off the CPU clock for the JVM's own reasons.
_MOST_BLOCKED = 0.05
_NO_RESULT = "ended without a result. Check that nothing in it calls System.exit."
_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")


class _Iteration(NamedTuple):
    """As driver/Clocks.java gives it, after JMH's own time for one operation."""

    score_s: float
    wall_s: float
    cpu_s: float
    own_s: float
    is_exact: float

    @property
    def pace_s(self) -> float:
        return self.score_s * self.own_s / self.wall_s


class JmhHarness:
    metrics: Sequence[Metric] = (TIME,)
    size_noise = 0.25
    example = "com.example.SortBenchmark.sort/size=1000"
    built_from: Collection[str] = SOURCES

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._records = {side: record_of(plan.name, runner.sites[side]) for side in SIDES}
        self._builds = {side: read_build(record) for side, record in self._records.items()}
        self._slow_to_settle: set[str] = set()

    def programs(self, side: SideName) -> Sequence[Program]:
        folder = self._runner.sites[side].folder
        return [Program(side, self._records[side], folder, f"{self._plan.name}/")]

    def missing(self, side: SideName) -> str | None:
        problem = self._builds["candidate"].problem
        if side == "baseline" or problem:
            # What only the candidate has is new.
            return self._builds[side].problem if problem else None
        roots = [self._runner.sites[each].root for each in SIDES]
        name = classes.stale_class(roots, [self._builds[each].class_path for each in SIDES])
        return name and (
            f"would run one copy of {name} on both sides, though the change alters it. Have the "
            "benchmarks depend on the version that `build` makes, and not on a release."
        )

    def left_out(self, changed: Sequence[str]) -> Sequence[str]:
        return ()

    def list(self, program: Program, *, exercise: bool) -> ProgramListing:
        plan, names = self._plan, [*self._builds[program.side].cases]

        def runs(lane: Lane, name: str) -> bool:
            command = self._command(lane, program, name, 1, 0, 1e-3)
            (run,) = lane.launcher.run([command], plan.task(plan.name).timeout_s)
            return not self.read(lane, program, name, run).problem

        taken = [
            name for name in names if exercise and plan.selection.takes(*groups(program, name))
        ]
        return ProgramListing(names, all_ran=all([*self._runner.on_all_cores(runs, taken)]))

    def command(
        self, lane: Lane, program: Program, name: str, seed: int, seconds: float, iterations: int
    ) -> Command:
        is_long = not iterations or name in self._slow_to_settle
        warm_up_s = _LONG_WARM_UP_S if is_long else _WARM_UP_S
        return self._command(lane, program, name, seed, warm_up_s, _MEASURE_S)

    def read(self, lane: Lane, program: Program, name: str, run: Run) -> Run:
        if run.problem:
            return run
        text = printed(run)
        if thrown := re.search(r"^perfwatch-threw (.{1,200})", text, re.MULTILINE):
            failed = run.failing(f"threw {thrown[1].rstrip('. ')}. Run it with JMH to see more.")
            return replace(failed, output=re.sub(r"(?m)^perfwatch-.*\n?", "", failed.output))
        warm_up, measured = (_iterations(text, kind) for kind in ("WARMUP", "MEASUREMENT"))
        if not measured:
            return run.failing(_NO_RESULT)
        if _settles_late(warm_up, measured[-1]):
            self._slow_to_settle.add(name)
        return replace(run, report=_figures(measured, self._builds[program.side].cases[name]))

    def _command(
        self, lane: Lane, program: Program, name: str, seed: int, warm_up_s: float, seconds: float
    ) -> Command:
        built = self._builds[program.side]
        case = built.cases[name]
        usual = command_of(self._plan, lane, program, (), seed)
        named = [case.benchmark, *(word for each in case.params.items() for word in each)]
        chosen = " ".join([*case.flags, *(usual.env.get(each, "") for each in _OPTION_VARIABLES)])
        words = (
            built.java,
            *_steadying(case, chosen, self._runner.core_count),
            f"-Djava.io.tmpdir={usual.env['TMPDIR']}",
            "-Djmh.ignoreLock=true",
            *case.flags,
            *("-cp", os.pathsep.join(map(str, [*built.driver, *built.class_path]))),
            "org.openjdk.jmh.runner.OneCase",
            *(lane.folder / "meeting", SIDES.index(program.side), warm_up_s, seconds, case.mode),
            *map(quote_plus, named),
        )
        return replace(usual, argv=tuple(map(str, words)))


def _steadying(case: JmhCase, chosen: str, cores: int) -> list[str]:
    """With these, a JVM that is held to one core behaves like one that is not."""
    flags = ["-XX:+IgnoreUnrecognizedVMOptions", f"-XX:ActiveProcessorCount={cores}"]
    flags += ["-XX:-UsePerfData", "-XX:-UseDynamicNumberOfCompilerThreads"]
    if case.mode != SINGLE_SHOT:
        flags.append("-Xbatch")
    if not re.search(r"-XX:\+Use\w+GC\b", chosen):
        flags.append("-XX:+UseSerialGC")
        flags += [] if re.search(r"-Xm[nsx]|New(Size|Ratio)|HeapSize", chosen) else ["-Xmn64m"]
    return flags


def _iterations(text: str, kind: str) -> list[_Iteration]:
    lines = re.findall(rf"^perfwatch-{kind} (.*)", text, re.MULTILINE)
    return [_Iteration(*map(float, line.split())) for line in lines]


def _settles_late(warm_up: Sequence[_Iteration], last: _Iteration) -> bool:
    """The iteration that would have been measured after the usual warm-up has another pace."""
    ends = zip(warm_up, accumulate(each.own_s for each in warm_up), strict=True)
    early = next((each for each, end in ends if end > _WARM_UP_S + _MEASURE_S / 3), last)
    return max(early.pace_s, last.pace_s) > _OTHER_PACE * min(early.pace_s, last.pace_s)


def _figures(measured: Sequence[_Iteration], case: JmhCase) -> Figures:
    score_s, wall_s, cpu_s, own_s, exact = map(fmean, zip(*measured, strict=True))
    reason = ""
    if case.mode == SINGLE_SHOT:
        reason = "it times single calls"
    elif exact < 1:
        reason = "it has several threads, or a fixture for each call"
    elif own_s - cpu_s > _MOST_BLOCKED * own_s:
        reason = "it waits, or works in other threads"
    share = score_s / wall_s
    return Figures(
        max(1, round(len(measured) / share)) if share else 0,
        score_s,
        cpu_s * share,
        reason,
        most_waited_s=(own_s - cpu_s) * share,
        queued_share=1 - own_s / wall_s,
        paces_itself=True,
    )
