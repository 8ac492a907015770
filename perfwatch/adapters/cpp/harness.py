"""Listing, running and reading the benchmarks of a Google Benchmark program."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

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
    run_alone,
)
from perfwatch.model.metric import TIME, Metric
from perfwatch.model.result import SideName
from perfwatch.units import base_unit

_NO_RESULT = "wrote no result. Check that it passes its arguments to benchmark::Initialize."


class GoogleHarness:
    metrics: Sequence[Metric] = (TIME,)
    size_noise = 0.0
    example = "BM_Sort/1024"
    built_from: Collection[str] = {".cmake", "CMakeLists.txt", "meson.build"}

    def __init__(self, plan: Plan, runner: Runner, path: str) -> None:
        self._plan, self._runner, self._path = plan, runner, path
        # Releases before 1.8 take only a time. Both sides are run alike.
        self._takes_iterations = True

    def programs(self, side: SideName) -> Sequence[Program]:
        folder = self._runner.sites[side].folder
        path = (
            folder / self._runner.lane.command(self._plan.task(self._plan.name), side, [1]).argv[0]
        )
        found = path.is_file() and os.access(path, os.X_OK)
        return [Program(side, path, folder, f"{self._plan.name}/")] if found else []

    def missing(self, side: SideName) -> str | None:
        problem = f"cannot be run: the tree has no program {self._path}. Make it with `build`."
        return None if self.programs(side) else problem

    def left_out(self, changed: Sequence[str]) -> Sequence[str]:
        return ()

    def list(self, program: Program, *, exercise: bool) -> ProgramListing:
        usage = self._run(program, "--help")
        self._takes_iterations &= "<integer>x" in printed(usage)
        run = self._run(program, "--benchmark_list_tests=true", "--benchmark_format=console")
        if run.problem:
            return ProgramListing(broken={"": run})
        names = [*dict.fromkeys(filter(str.strip, printed(run).split("\n")))]
        taken = [name for name in names if self._plan.selection.takes(*groups(program, name))]
        for name in taken if exercise else ():
            command = self.command(self._runner.lane, program, name, 1, 1e-6, 1)
            run = run_alone(self._plan, self._runner.lane, command)
            run = self.read(self._runner.lane, program, name, run)
            if run.problem and not run.skipped:
                return ProgramListing(names, all_ran=False)
        return ProgramListing(names)

    def command(
        self, lane: Lane, program: Program, name: str, seed: int, seconds: float, iterations: int
    ) -> Command:
        length = f"{seconds:f}"
        if self._takes_iterations:
            length = f"{iterations}x" if iterations else f"{length}s"
        # In brackets, since the library's three kinds of regular expression escape differently.
        pattern = re.sub(r"[.+*?()|\[\]{}$]|([\\^])", _literal, name)
        flags = {
            "filter": f"^{pattern}$",
            "min_time": length,
            "repetitions": 1,
            "out": lane.output(program.side),
            "out_format": "json",
        }
        arguments = [f"--benchmark_{flag}={value}" for flag, value in flags.items()]
        return command_of(self._plan, lane, program, arguments, seed)

    def read(self, lane: Lane, program: Program, name: str, run: Run) -> Run:
        if run.problem:
            return run
        try:
            content = lane.output(program.side).read_bytes()
            # A line that the program merely printed beside its list selects nothing.
            rows = json.loads(content.decode("utf-8", "replace"))["benchmarks"] if content else []
        except (OSError, ValueError, KeyError):
            return run.failing(_NO_RESULT)
        if error := next((row for row in rows if row.get("error_occurred")), None):
            # Before 1.8, SkipWithError was the only way to skip.
            problem = f"reported an error: {error.get('error_message')}"
            return replace(run.failing(problem), skipped=problem)
        if not content:
            return replace(run.failing(_NO_RESULT), skipped="is no benchmark")
        rows = [
            row
            for row in rows
            if row.get("aggregate_name", "median") == "median" and not row.get("skipped")
        ]
        usage = run.usage
        # The result file is its own, and so no reason to keep other runs away.
        usage = replace(usage, written=usage.written and max(0, usage.written - len(content)))
        if not rows:
            return replace(run, skipped="is skipped")
        return replace(run, usage=usage, report=_figures(rows, name, run))

    def _run(self, program: Program, *arguments: str) -> Run:
        lane = self._runner.lane
        return run_alone(self._plan, lane, command_of(self._plan, lane, program, arguments))


def _literal(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[1] or match[0] == "[" else f"[{match[0]}]"


def _figures(rows: Sequence[Any], name: str, run: Run) -> Figures:
    """Repetitions give their median. Benchmarks that were registered under one name add up."""
    families: dict[object, list[Any]] = {}
    for row in rows:
        key = (row.get("family_index"), row.get("per_family_instance_index"))
        families.setdefault(key, []).append(row)
    wall, cpu = (
        sum(
            median(row[clock] * base_unit(row["time_unit"])[1] for row in family)
            for family in families.values()
        )
        for clock in ("real_time", "cpu_time")
    )
    reason = ""
    if "/manual_time" in name:
        reason = "it reports its own time"
    elif run.usage.has_helpers:
        reason = "it works in threads or processes that Google Benchmark's CPU time leaves out"
    return Figures(rows[0]["iterations"], wall, cpu, reason)
