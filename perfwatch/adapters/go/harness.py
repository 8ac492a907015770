"""Listing, running and reading the benchmarks of Go test binaries."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from perfwatch import readers
from perfwatch.adapters.go.build import built_packages, unbuilt_benchmarks
from perfwatch.adapters.go.constraints import remedy
from perfwatch.errors import InputError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run
from perfwatch.measure.process.observer import overlap_share
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.suite.programs.harness import (
    Figures,
    Program,
    ProgramListing,
    command_of,
    printed,
    run_alone,
)
from perfwatch.model.metric import Metric
from perfwatch.model.result import SideName
from perfwatch.units import some_of

# What reading the CPU clock adds to it for each pause, and the share that this may have.
_PAUSE_S, _MOST_FOR_PAUSES = 2e-6, 0.02
_COMPILED = (".go", ".s", ".c", ".cc", ".cpp", ".h")
_SKIPS = "is skipped"
_OWN_TIME = "it reports its own ns/op"
_NO_RESULT = "ended without a result. Check that nothing in it, or in TestMain, calls os.Exit."


class GoHarness:
    metrics: Sequence[Metric] = (
        Metric("ns/op", "s"),
        Metric("B/op", "B"),
        Metric("allocs/op", "allocs"),
    )
    size_noise = 0.25
    example = "import/path.BenchmarkSort/small"
    built_from: Collection[str] = {".go", "go.mod", "go.sum"}

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._built = {side: built_packages(plan.name, site) for side, site in runner.sites.items()}
        # The benchmarks that have been seen to report a time of their own.
        self._self_timed: set[str] = set()

    def programs(self, side: SideName) -> Sequence[Program]:
        found = {name: each for group in self._built[side].values() for name, each in group.items()}
        return [
            Program(side, Path(binary), Path(folder), f"{self._plan.name}/{package}.")
            for package, (binary, folder) in found.items()
        ]

    def missing(self, side: SideName) -> str | None:
        for pattern in self._built[side]:
            if not any(built[pattern] for built in self._built.values()):
                return (
                    f"has no Go benchmarks in {pattern}. Name packages of a module, such as ./..., "
                    "and give build tags in `env`, such as GOFLAGS: -tags=bench."
                )
        return None

    def left_out(self, changed: Sequence[str]) -> Iterator[str]:
        plan, site = self._plan, self._runner.sites["candidate"]
        code = (site.root / path for path in changed if not path.endswith("_test.go"))
        touched = {str(path.parent) for path in code if path.suffix in _COMPILED}
        for each in unbuilt_benchmarks(plan.name, site):
            prefix = f"{plan.name}/{each.package}."
            names = [
                name
                for name in each.benchmarks
                if plan.selection.may_take_under(f"{prefix}{name}/")
            ]
            if names and not touched.isdisjoint(each.folders):
                yield (
                    f"{some_of(names)} did not run, though the change may reach that code: a build "
                    f"constraint leaves out {Path(each.file).relative_to(site.root)}. "
                    + (remedy(each.tags) if each.tags else "Check it where Go builds that file.")
                )

    def list(self, program: Program, *, exercise: bool) -> ProgramListing:
        """Only running a benchmark shows its sub-benchmarks, so each is exercised in any case."""
        plan, lane = self._plan, self._runner.lane
        run = run_alone(plan, lane, command_of(plan, lane, program, ["-test.list=^Benchmark"]))
        if run.problem:
            return ProgramListing(broken={"": run})
        functions = [
            name
            for name in re.findall(r"Benchmark\w*$", printed(run), re.MULTILINE)
            if plan.selection.may_take_under(f"{program.prefix}{name}/")
        ]

        def parts(lane: Lane, function: str) -> tuple[Run, Sequence[str]]:
            command = command_of(plan, lane, program, _arguments(function, "1x"))
            run = run_alone(plan, lane, command)
            names = [] if run.problem else [*_results(run)]
            return run if run.problem or names else run.failing(_NO_RESULT), names

        listing = ProgramListing()
        outcomes = [*self._runner.on_all_cores(parts, functions)]
        for function, (run, names) in zip(functions, outcomes, strict=True):
            listing.names += names
            listing.broken |= {function: run} if run.problem else {}
        listing.all_ran = not listing.broken
        return listing

    def command(
        self, lane: Lane, program: Program, name: str, seed: int, seconds: float, iterations: int
    ) -> Command:
        length = f"{iterations}x" if iterations else f"{seconds}s"
        return command_of(self._plan, lane, program, _arguments(name, length), seed)

    def read(self, lane: Lane, program: Program, name: str, run: Run) -> Run:
        if run.problem:
            return run
        if (values := _results(run).get(name)) is None:
            return run.failing(_NO_RESULT)
        if values and not values.keys() & {"ns/op", "perfwatch-wall"}:
            return run.failing("reports no ns/op. Use `format: go` for its own metrics.")
        if not values:
            return replace(run, skipped=_SKIPS)
        if program.prefix + name in self._self_timed:
            # Go leaves out a time of zero.
            values.setdefault("ns/op", 0.0)
        figures = _figures(values, run)
        if figures.needs_wall == _OWN_TIME:
            self._self_timed.add(program.prefix + name)
        return replace(run, report=figures)


def _arguments(name: str, length: str) -> list[str]:
    levels = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", level) for level in name.split("/"))
    pattern = "/".join(f"^{level}$" for level in levels)
    # Only with -test.v does Go say that a benchmark skipped itself.
    fixed = ["-test.run=^$", "-test.v", "-test.benchmem"]
    return [*fixed, f"-test.bench={pattern}", f"-test.benchtime={length}"]


def _results(run: Run) -> dict[str, dict[str, float]]:
    """The figures by name and metric. A benchmark that was skipped has none."""
    # Without its package's line, the reader leaves the names bare.
    text = re.sub(r"^pkg: .*\n", "", printed(run), flags=re.MULTILINE)
    try:
        reading = readers.read_text(text, "its output", "go")
    except InputError:
        return {}
    results: dict[str, dict[str, float]] = {each.name: {} for each in reading.skipped}
    suffix = _count_of_cores({series.selector.name for series in reading.series}, text)
    for series in reading.series:
        name = series.selector.name.removesuffix(suffix)
        results.setdefault(name, {})[series.metric] = series.values[-1]
    return results


def _count_of_cores(names: set[str], text: str) -> str:
    """Such as `-8`, which Go adds to each result unless it is 1. A name may end so too.

    With -test.v, each bare name comes first, on a line of its own.
    """
    bare = set(re.findall(r"Benchmark\S*$", text, re.MULTILINE))
    suffixes = {re.sub(r".*(?=-\d+$)", "", name) for name in names - bare}
    return next((each for each in sorted(suffixes) if each.startswith("-")), "")


def _figures(values: Mapping[str, float], run: Run) -> Figures:
    others = {key: value for key, value in values.items() if key in ("B/op", "allocs/op")}
    if "perfwatch-wall" not in values:
        reason = "perfwatch could not add a CPU clock to this Go toolchain"
        return Figures(0, values["ns/op"], values["ns/op"], reason, others)
    count = int(values["perfwatch-iterations"])
    wall, cpu = (values[f"perfwatch-{clock}"] / 1e9 / count for clock in ("wall", "cpu"))
    if not math.isclose(values.get("ns/op", wall), wall, rel_tol=0.01):
        return Figures(count, values["ns/op"], cpu, _OWN_TIME, others)
    reason = ""
    if values["perfwatch-parallel"]:
        reason = "it uses RunParallel"
    elif (values["perfwatch-stops"] - 1) * _PAUSE_S > _MOST_FOR_PAUSES * cpu * count:
        reason = "it stops its timer too often for the CPU clock"
    watched, ran, queued = (values[f"perfwatch-{each}"] for each in ("watched", "ran", "queued"))
    stretch = (values[f"perfwatch-{end}"] / 1e9 for end in ("from", "to"))
    return Figures(
        count,
        wall,
        cpu,
        reason,
        others,
        most_waited_s=max(0.0, watched - values["perfwatch-busy"]) / 1e9 / count,
        most_overlap_s=cpu * overlap_share(run.moments, *stretch),
        queued_share=queued / max(watched, ran + queued, 1),
    )
