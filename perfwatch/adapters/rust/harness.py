"""Listing, running and reading the benchmarks of programs that were built with the overlay."""

import math
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from perfwatch.adapters.rust.build import BenchProgram, bench_programs, lacking
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run
from perfwatch.measure.process.observer import overlap_share
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.suite.programs.harness import (
    Figures,
    Program,
    ProgramListing,
    command_of,
    groups,
    printed,
    run_alone,
)
from perfwatch.model.metric import TIME, Metric
from perfwatch.model.result import SIDES, SideName
from perfwatch.units import some_of

# They start the lines that the clock prints, so a program that holds one has the clock.
_LIBTEST, _HOOKED = "perfwatch-libtest", "perfwatch-harness"
# Any program with libtest holds this, also one without benchmarks.
_TESTS = "RUST_TEST_THREADS"
_LIBRARY_PATH = "DYLD_FALLBACK_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
_NO_RESULT = "ended without a result. Check that it calls its bencher, and that nothing exits."
_NO_BENCHMARKS = (
    "has no Criterion, divan or libtest benchmarks. Give `cargo` the arguments with which `cargo "
    "bench` runs them, such as --workspace or --features. For another harness, use `format`."
)


class _Round(NamedTuple):
    """A line of the clock. The times are those of all its iterations."""

    iterations: float
    threads: float
    spans: float
    wall_s: float
    cpu_s: float
    waits: float
    own_s: float
    spent_s: float
    ended_s: float


class CargoHarness:
    metrics: Sequence[Metric] = (TIME,)
    size_noise = 0.0
    example = "package/target/sort/small"
    built_from: Collection[str] = {".rs", "Cargo.toml", "Cargo.lock"}

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._built = {side: [*bench_programs(plan.name, runner.sites[side])] for side in SIDES}
        self._by_path = {each.path: each for side in SIDES for each in self._built[side]}
        self._marks = {path: _mark_in(path) for path in self._by_path}

    def programs(self, side: SideName) -> Sequence[Program]:
        return [
            Program(side, each.path, each.package, self._prefix(each))
            for each in self._built[side]
            if self._marks[each.path] in (_LIBTEST, _HOOKED)
        ]

    def missing(self, side: SideName) -> str | None:
        if side == "candidate" and (names := lacking(self._plan.name, self._runner.sites[side])):
            return f"has no bench target or feature named {some_of(names)}. Correct `cargo`."
        return None if any(map(self.programs, SIDES)) else _NO_BENCHMARKS

    def left_out(self, changed: Sequence[str]) -> Iterator[str]:
        names = [
            each.name
            for each in self._built["candidate"]
            if each.is_bench and not self._marks[each.path]
            if self._plan.selection.may_take_under(self._prefix(each))
        ]
        if names:
            yield (
                f"{some_of(names)} did not run, since perfwatch cannot drive that harness. Run it "
                "with `command` and `format`, and give `cargo` the other targets with --bench."
            )

    def list(self, program: Program, *, exercise: bool) -> ProgramListing:
        plan, lane = self._plan, self._runner.lane
        run = run_alone(plan, lane, self._command(lane, program, ["--list"], {}))
        if run.problem:
            return ProgramListing(broken={"": run})
        names = [*dict.fromkeys(re.findall(r"^(.+): benchmark$", printed(run), re.MULTILINE))]

        def fails(lane: Lane, name: str) -> bool:
            run = run_alone(plan, lane, self.command(lane, program, name, 1, 0, 1))
            return bool(self.read(lane, program, name, run).problem)

        taken = [name for name in names if plan.selection.takes(*groups(program, name))]
        failed = [*self._runner.on_all_cores(fails, taken if exercise else ())]
        return ProgramListing(names, all_ran=not any(failed))

    def command(
        self, lane: Lane, program: Program, name: str, seed: int, seconds: float, iterations: int
    ) -> Command:
        settings = {
            "PERFWATCH_CASE": name,
            "PERFWATCH_SECONDS": str(seconds),
            "PERFWATCH_ITERATIONS": str(iterations),
        }
        flags = ["--bench", "--nocapture", "--exact", name]
        return self._command(lane, program, flags, settings, seed)

    def read(self, lane: Lane, program: Program, name: str, run: Run) -> Run:
        if run.problem:
            return run
        text = printed(run)
        lines = re.findall(rf"^{self._marks[program.path]}((?: \S+){{9}})$", text, re.MULTILINE)
        if rounds := [_Round(*map(float, line.split())) for line in lines]:
            return replace(run, report=_figures(rounds, run))
        if re.search(r"\(ignored\)|\.\.\. ignored", text):
            return replace(run, skipped="is ignored")
        return run.failing(_NO_RESULT)

    def _prefix(self, program: BenchProgram) -> str:
        return f"{self._plan.name}/{program.name}/"

    def _command(
        self,
        lane: Lane,
        program: Program,
        for_libtest: Sequence[str],
        settings: dict[str, str],
        seed: int = 1,
    ) -> Command:
        """The other harnesses take their orders from the settings alone."""
        arguments = for_libtest if self._marks[program.path] == _LIBTEST else ()
        command = command_of(self._plan, lane, program, arguments, seed)
        libraries = [*self._by_path[program.path].libraries, command.env.get(_LIBRARY_PATH)]
        as_under_cargo = {
            "CARGO_MANIFEST_DIR": str(program.folder),
            _LIBRARY_PATH: os.pathsep.join(filter(None, libraries)),
            # Or Criterion would ask Cargo for a folder, which it then does not use.
            "CRITERION_HOME": str(lane.output(program.side)),
        }
        return replace(command, env={**command.env, **as_under_cargo, **settings})


def _mark_in(program: Path) -> str | None:
    content = program.read_bytes()
    return next((each for each in (_LIBTEST, _HOOKED, _TESTS) if each.encode() in content), None)


def _figures(rounds: Sequence[_Round], run: Run) -> Figures:
    """Those under one name add up, such as a benchmark's several numbers of threads."""
    wall = cpu = spent = overlap = 0.0
    reason = ""
    for each in rounds:
        if not each.spans:
            each = each._replace(wall_s=each.own_s, cpu_s=each.own_s)
            reason = "it reports its own time"
        elif each.threads > 1:
            reason = "it runs in several threads"
        wall += each.wall_s / each.iterations
        cpu += each.cpu_s / each.iterations
        spent += each.spent_s / each.iterations
        share = overlap_share(run.moments, each.ended_s - each.spent_s, each.ended_s)
        overlap += share * each.cpu_s / each.iterations
    return Figures(
        int(rounds[0].iterations),
        wall,
        cpu,
        reason,
        most_waited_s=math.inf if any(each.waits for each in rounds) else 0,
        most_overlap_s=overlap,
        untimed_s=max(0, spent - wall),
    )
