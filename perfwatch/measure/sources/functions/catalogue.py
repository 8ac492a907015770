"""What one side's suite holds."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from perfwatch.config.schema import MAX_CASES
from perfwatch.measure.plan import Plan, job_name, selects
from perfwatch.measure.sources.functions.workers import Workers
from perfwatch.model.result import Failure, SideName
from perfwatch.units import base_unit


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

    @property
    def is_timed(self) -> bool:
        return self.prefix in ("bench", "time")

    @property
    def is_supported(self) -> bool:
        return self.prefix not in ("mem", "timeraw")

    @property
    def measured(self) -> tuple[str, str, float]:
        """The metric, its base unit and the factor that leads there."""
        if self.prefix == "track":
            return ("value", *base_unit(self.unit))
        return ("time", "s", 1.0) if self.is_timed else ("memory", "B", 1.0)


@dataclass(frozen=True)
class Entry:
    """One combination of a function's parameters."""

    function: Function
    labels: tuple[str, ...]


@dataclass
class Catalogue:
    entries: dict[str, Entry] = field(default_factory=dict)
    # By module. The empty name stands for the whole suite.
    broken: dict[str, Failure] = field(default_factory=dict)

    def hides(self, entry: Entry) -> bool:
        """Whether the other side's entry may be missing here only because of a failure."""
        return "" in self.broken or entry.function.place[0] in self.broken


def discover(plan: Plan, workers: Workers, side: SideName) -> Catalogue:
    def failure(module: str, reason: str, output: str = "") -> Failure:
        case = f"{plan.name}/{module}" if module else plan.name
        return Failure(side=side, case=case, reason=reason, output=output)

    suite = workers.suite(side)
    if not suite.is_dir() and not (suite.is_file() and suite.suffix == ".py"):
        return Catalogue()
    reply = workers.alone(side, {}, 0)
    if reply.run.problem:
        return Catalogue(broken={"": failure("", reply.run.problem, reply.run.output)})
    functions = [Function(**each) for each in reply.report["functions"]]
    if sum(math.prod(map(len, each.params.values())) for each in functions) > MAX_CASES:
        reason = f"has more cases than the limit of {MAX_CASES:,}. Point `python` at a part of it."
        return Catalogue(broken={"": failure("", reason)})
    catalogue = Catalogue()
    for module, error in reply.report["broken"].items():
        if not module or _may_select(plan.only, f"{plan.name}/{module}."):
            reason = f"could not be imported: it {error['problem']}"
            catalogue.broken[module] = failure(module, reason, error["output"])
    taken: set[str] = set()
    for function in functions:
        # Subclasses inherit a method's `benchmark_name`.
        own = ".".join(filter(None, function.place)) if function.name in taken else function.name
        taken.add(own)
        whole = f"{plan.name}/{own}"
        for labels in itertools.product(*function.params.values()):
            name = job_name(whole, dict(zip(function.params, labels, strict=True)))
            if selects(plan.only, name, whole):
                catalogue.entries[name] = Entry(function, labels)
    return catalogue


def _may_select(patterns: Sequence[str], start: str) -> bool:
    fixed = [pattern.replace("?", "*").partition("*")[0] for pattern in patterns]
    return not fixed or any(each.startswith(start) or start.startswith(each) for each in fixed)
