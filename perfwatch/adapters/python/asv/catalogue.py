"""What each side's suite holds."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perfwatch.adapters.python.worker.function import CUT
from perfwatch.adapters.python.worker.modules import module_files
from perfwatch.adapters.python.workers import Errand, Workers
from perfwatch.config.schema import MAX_CASES, Benchmark
from perfwatch.measure.plan import Plan, job_name
from perfwatch.measure.process.client import Run
from perfwatch.measure.sources.job import Place
from perfwatch.model.metric import MEMORY, TIME, Metric
from perfwatch.model.result import SIDES, Failure, SideName
from perfwatch.units import reported_metric

_CHECKSUM = re.compile(rf"{re.escape(CUT)}[0-9a-f]{{8}}")


@dataclass(frozen=True)
class Function:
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
    # Its module's file, and those of its side's suite that the change edits.
    file: str
    edited_files: Collection[str]

    @property
    def is_timed(self) -> bool:
        return self.prefix in ("bench", "time", "timeraw")

    @property
    def is_supported(self) -> bool:
        return self.prefix != "mem"

    @property
    def runs(self) -> bool:
        return self.is_supported and not self.skipped

    def measured(self, benchmark: Benchmark) -> tuple[Metric, ...]:
        if self.prefix == "track":
            return (reported_metric("value", self.unit, benchmark.better),)
        if self.prefix == "timeraw":
            return (TIME,)
        return benchmark.measured if self.is_timed else (MEMORY,)


@dataclass(frozen=True)
class Entry:
    """One combination of a function's parameters."""

    function: Function
    # For each parameter, the value's position and its label.
    labels: tuple[tuple[int, str], ...]

    @property
    def setup(self) -> str:
        """The same for cases that can be forked after one setup. Empty if this one cannot."""
        return repr((self.function.place[:2], self.labels)) if self.function.shares_setup else ""


@dataclass
class Catalogue:
    entries: dict[str, Entry] = field(default_factory=dict)
    # By module. The empty name stands for the whole suite.
    broken: dict[str, Failure] = field(default_factory=dict)

    def hides(self, entry: Entry) -> bool:
        """Whether the other side's entry may be missing here only because of a failure."""
        return "" in self.broken or entry.function.place[0] in self.broken


def discover(plan: Plan, workers: Workers, changed: Sequence[str]) -> dict[SideName, Catalogue]:
    """It imports only the modules that can hold a selected case."""
    files = {side: dict(_selected_files(plan, workers.suite(side))) for side in SIDES}
    requests = {
        side: {"action": "discover", "modules": list(modules)}
        for side, modules in files.items()
        if modules
    }
    catalogues = {side: Catalogue() for side in SIDES}
    functions: dict[SideName, list[Function]] = {}
    for side, run in _ask(plan, workers, requests).items():
        paths = (workers.runner.sites[side].root / path for path in changed)
        edited = {str(path) for path in paths if path.is_relative_to(workers.suite(side))}
        found = [
            Function(**each, file=files[side][each["place"][0]], edited_files=edited)
            for each in run.report.get("functions", ())
        ]
        too_many = sum(math.prod(map(len, each.params.values())) for each in found) > MAX_CASES
        catalogues[side].broken = dict(_failures(plan, side, run, too_many=too_many))
        functions[side] = [] if too_many else found
    alike = _starts_alike(itertools.chain(*functions.values()))
    for side, found in functions.items():
        catalogues[side].entries = dict(_entries(plan, found, alike))
    return catalogues


def _ask(
    plan: Plan, workers: Workers, requests: Mapping[SideName, Mapping[str, object]]
) -> dict[SideName, Run]:
    """Both sides at once. A module that fails then may only need something for itself."""
    place, apart = Place(workers.runner.lane), plan.benchmark.mode == "alternate"
    runs = workers.ask(place, Errand(None, fresh=True, apart=apart), requests)
    again = {side: requests[side] for side, run in runs.items() if run.report.get("broken")}
    return runs | workers.ask(place, Errand(None, fresh=True, apart=True), again)


def _selected_files(plan: Plan, suite: Path) -> Iterator[tuple[str, str]]:
    if suite.is_dir() or (suite.is_file() and suite.suffix == ".py"):
        for module, file in module_files(str(suite)):
            # With `benchmark_name`, a function can go by any name.
            renames = b"benchmark_name" in Path(file).read_bytes()
            if not module or renames or plan.selection.may_take_under(f"{plan.name}/{module}."):
                yield module, file


def _failures(
    plan: Plan, side: SideName, run: Run, *, too_many: bool
) -> Iterator[tuple[str, Failure]]:
    if too_many:
        reason = f"has more cases than the limit of {MAX_CASES:,}. Point `python` at a part of it."
        yield "", Failure(side=side, case=plan.name, reason=reason)
    if run.problem:
        yield "", Failure(side=side, case=plan.name, reason=run.problem, output=run.output)
    for module, error in run.report.get("broken", {}).items():
        case = f"{plan.name}/{module}" if module else plan.name
        if not module or plan.selection.may_take_under(f"{case}."):
            reason = f"could not be imported: it {error['problem']}"
            yield module, Failure(side=side, case=case, reason=reason, output=error["output"])


def _starts_alike(functions: Iterable[Function]) -> set[tuple[str, str]]:
    """A function's name and the start of a long label, where a side has several that start so."""
    alike = set()
    for function in functions:
        for labels in function.params.values():
            starts = Counter(label.partition(CUT)[0] for label in labels if CUT in label)
            alike |= {(function.name, start) for start, count in starts.items() if count > 1}
    return alike


def _entries(
    plan: Plan, functions: Sequence[Function], alike: Collection[tuple[str, str]]
) -> Iterator[tuple[str, Entry]]:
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
            if plan.selection.takes(name, whole, module):
                yield name, Entry(function, labels)
