"""What each side's suite holds."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from perfwatch.adapters.python.worker.function import CUT
from perfwatch.adapters.python.worker.modules import module_files
from perfwatch.adapters.python.workers import Address, Assignment, Workers
from perfwatch.config.schema import MAX_CASES, Benchmark
from perfwatch.measure.failures import Ending, RunOutcome
from perfwatch.measure.plan import Plan, job_name
from perfwatch.measure.process.client import Run
from perfwatch.measure.sources.job import Place
from perfwatch.measure.sources.reliability import outcome_of
from perfwatch.measure.suite.adapter import ListedCase
from perfwatch.model.metric import MEMORY, TIME, Metric
from perfwatch.model.result import SIDES, SideName
from perfwatch.units import base_unit, reported_metric

# `--only` may leave few of them, but they have to be named first.
_MOST_LISTED = 10 * MAX_CASES
_CHECKSUM = re.compile(rf"{re.escape(CUT)}[0-9a-f]{{8}}")


@dataclass(frozen=True)
class AsvFunction:
    """As the worker describes it."""

    name: str
    # Its module, its class or "", and its attribute.
    place: tuple[str, str, str]
    prefix: str
    params: Mapping[str, Sequence[str]]
    unit: str
    # Functions with the same key share one run of `setup_cache`.
    cache: str | None
    timeout_s: float
    skipped: bool
    # The asv attributes that it sets to no effect.
    ignored: Sequence[str]
    # Its setup is that of the other functions of its class or module, and needs no undoing.
    shares_setup: bool
    # Its module's file.
    file: str

    @property
    def is_timed(self) -> bool:
        return self.prefix in ("bench", "time", "timeraw")

    @property
    def is_supported(self) -> bool:
        return self.prefix != "mem"

    def measured(self, benchmark: Benchmark) -> tuple[Metric, ...]:
        if self.prefix == "track":
            return (reported_metric("value", self.unit, benchmark.better),)
        if self.prefix == "timeraw":
            return (TIME,)
        return benchmark.measured if self.is_timed else (MEMORY,)


@dataclass(frozen=True)
class Variant:
    """One combination of a function's parameters."""

    function: AsvFunction
    # For each parameter, the value's position and its label.
    labels: tuple[tuple[int, str], ...]
    # The whole names of its function and its module.
    groups: tuple[str, str]

    @property
    def address(self) -> Address:
        function = self.function
        request = {"place": function.place, "labels": self.labels, "cache": None}
        return Address(
            function.place[0],
            {**request, "repeats": function.is_timed},
            function.timeout_s,
            function.cache,
            repr((function.place[:2], self.labels)) if function.shares_setup else "",
            base_unit(function.unit)[1] if function.prefix == "track" else 1,
        )

    def listed(self, plan: Plan) -> ListedCase:
        function, outcome = self.function, RunOutcome()
        if function.skipped or not function.is_supported:
            outcome = RunOutcome(Ending.SKIPPED, "is skipped" if function.skipped else "")
        return ListedCase(self.groups, function.measured(plan.benchmark), self.groups[1], outcome)


@dataclass
class Catalogue:
    variants: dict[str, Variant] = field(default_factory=dict)
    # As in a `Listing`.
    broken: dict[str, RunOutcome] = field(default_factory=dict)


def discover(
    plan: Plan, workers: Workers, places: Mapping[SideName, Path]
) -> dict[SideName, Catalogue]:
    """It imports only the modules that can hold a selected case."""
    files = {side: dict(_selected_files(plan, place)) for side, place in places.items()}
    requests = {
        side: {"action": "discover", "modules": list(modules)}
        for side, modules in files.items()
        if modules
    }
    catalogues = {side: Catalogue() for side in SIDES}
    functions: dict[SideName, list[AsvFunction]] = {}
    for side, run in _ask(workers, requests).items():
        found = [
            AsvFunction(**each, file=files[side][each["place"][0]])
            for each in run.report.get("functions", ())
        ]
        if sum(math.prod(map(len, each.params.values())) for each in found) > _MOST_LISTED:
            limit = (
                f"has more cases than the limit of {MAX_CASES:,}. Point `python` at a part of it."
            )
            run, found = replace(run, problem=limit), []
        catalogues[side].broken, functions[side] = dict(_broken(plan, run)), found
    alike = _starts_alike(itertools.chain(*functions.values()))
    for side, found in functions.items():
        catalogues[side].variants = dict(_variants(plan, found, alike))
    return catalogues


def _ask(
    workers: Workers, requests: Mapping[SideName, Mapping[str, object]]
) -> dict[SideName, Run]:
    """Both sides at once. A module that fails then may only need something for itself."""
    place, apart = Place(workers.runner.lane), workers.keeps_apart
    runs = workers.ask(place, Assignment(None, fresh=True, apart=apart), requests)
    again = {side: requests[side] for side, run in runs.items() if run.report.get("broken")}
    return runs | workers.ask(place, Assignment(None, fresh=True, apart=True), again)


def _selected_files(plan: Plan, suite: Path) -> Iterator[tuple[str, str]]:
    if suite.is_dir() or (suite.is_file() and suite.suffix == ".py"):
        for module, file in module_files(str(suite)):
            # With `benchmark_name`, a function can go by any name.
            renames = b"benchmark_name" in Path(file).read_bytes()
            if not module or renames or plan.selection.may_take_under(f"{plan.name}/{module}."):
                yield module, file


def _broken(plan: Plan, run: Run) -> Iterator[tuple[str, RunOutcome]]:
    if run.problem:
        yield f"{plan.name}/", outcome_of(run)
    for module, error in run.report.get("broken", {}).items():
        reason = f"could not be imported: it {error['problem']}"
        start = f"{plan.name}/{module}." if module else f"{plan.name}/"
        yield start, RunOutcome(Ending.CRASHED, reason, error["output"])


def _starts_alike(functions: Iterable[AsvFunction]) -> set[tuple[str, str]]:
    """A function's name and the start of a long label, where a side has several that start so."""
    alike = set()
    for function in functions:
        for labels in function.params.values():
            starts = Counter(label.partition(CUT)[0] for label in labels if CUT in label)
            alike |= {(function.name, start) for start, count in starts.items() if count > 1}
    return alike


def _variants(
    plan: Plan, functions: Sequence[AsvFunction], alike: Collection[tuple[str, str]]
) -> Iterator[tuple[str, Variant]]:
    taken: set[str] = set()
    for function in functions:
        # Subclasses inherit a method's `benchmark_name`.
        own = ".".join(filter(None, function.place)) if function.name in taken else function.name
        taken.add(own)
        whole, module = f"{plan.name}/{own}", f"{plan.name}/{function.place[0]}"
        for labels in itertools.product(*map(enumerate, function.params.values())):
            shown = (
                label
                if (function.name, label.partition(CUT)[0]) in alike
                else _CHECKSUM.sub("...", label)
                for _, label in labels
            )
            name = job_name(whole, dict(zip(function.params, shown, strict=True)))
            yield name, Variant(function, labels, (whole, module))
