"""What every reader needs to turn a harness's figures into series."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from perfwatch.model.result import Better
from perfwatch.model.series import NoResult, NotANumber, Selector, Series
from perfwatch.units import BYTES, SECONDS, base_unit

# No measurement comes near it, and sums and squares of smaller values stay finite.
LARGEST_VALUE = 1e100
Amount = Annotated[float, Field(ge=0, le=LARGEST_VALUE)]

_SPELLED = {"nanoseconds": "ns", "microseconds": "us", "milliseconds": "ms"}
_PER_CALL = ("op", "iter")
_COSTS = ("allocs", "cycles", "instructions")


class Layout(BaseModel):
    """The part of a harness's JSON that a reader uses."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


class Unit(NamedTuple):
    base: str
    factor: float = 1.0
    better: Better | None = None

    @property
    def metric(self) -> str:
        """A name for what is measured, for files that give only the unit."""
        return {"s": "time", "B": "memory"}.get(self.base, self.base or "value")

    @property
    def plain_metric(self) -> str:
        """For a unit that is free text. Were it the metric, a new spelling would hide a change."""
        return self.metric if self.base in ("s", "B") else "value"


def parse_unit(text: str) -> Unit:
    """Read `us/op`, `ops/ms` or `MB/s`. Costs are better lower, rates higher, the rest unknown."""
    what, _, per = (part.strip() for part in text.partition("/"))
    if per.lower() in SECONDS:
        what, factor = base_unit(what) if what.lower() in BYTES else (what, 1.0)
        return Unit(f"{what}/s", factor / SECONDS[per.lower()], "higher")
    base, factor = base_unit(_SPELLED.get(what.lower(), what))
    if base in ("s", "B", *_COSTS):
        return Unit(base if not per or per in _PER_CALL else f"{base}/{per}", factor, "lower")
    return Unit(text.strip())


TIME = parse_unit("s")
NANOSECONDS = parse_unit("ns")
MEMORY = parse_unit("B")


def with_params(name: str, params: Mapping[str, str]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in sorted(params.items()))
    return f"{name} [{listed}]" if listed else name


def first_entry(document: Any, key: str) -> dict[str, Any]:
    """The first object in the list under `key`, or an empty one. For recognising a format."""
    entries = document.get(key) if isinstance(document, dict) else None
    first = entries[0] if isinstance(entries, list) and entries else None
    return first if isinstance(first, dict) else {}


@dataclass
class Found:
    """What a reader has found in one document."""

    series: list[Series] = field(default_factory=list)
    absent: list[NoResult] = field(default_factory=list)
    not_numbers: list[NotANumber] = field(default_factory=list)
    subject: str | None = None
    processor: str | None = None
    unfinished: bool = False
    _uses: dict[str, int] = field(default_factory=dict)

    def unique(self, name: str) -> str:
        """Number a name that recurs, so that two benchmarks are never taken for one."""
        numbered = name
        while numbered in self._uses:
            self._uses[name] += 1
            numbered = f"{name} #{self._uses[name]}"
        self._uses[numbered] = 1
        return numbered

    def add(
        self,
        name: str,
        unit: Unit,
        runs: Iterable[Iterable[float]],
        *,
        metric: str | None = None,
        selector: Selector | None = None,
        **details: Any,
    ) -> None:
        """Add values in the file's own unit. `details` are further fields of `Series`."""
        scaled = (tuple(value * unit.factor for value in run) for run in runs)
        series = Series(
            name=name,
            metric=metric or unit.metric,
            unit=unit.base,
            better=unit.better,
            runs=tuple(run for run in scaled if run),
            selector=selector or Selector(name),
        )
        if series.runs:
            self.series.append(replace(series, **details) if details else series)
        else:
            self.fail(name, "it has no values")

    def add_summary(
        self, name: str, unit: Unit, median: float, reported: int | None, **details: Any
    ) -> None:
        self.add(name, unit, [[median]], summary_only=True, reported=reported, **details)

    def fail(self, name: str, reason: str) -> None:
        self.absent.append(NoResult(name, reason))

    def skip(self, name: str, reason: str = "it was skipped") -> None:
        self.absent.append(NoResult(name, reason, skipped=True))
