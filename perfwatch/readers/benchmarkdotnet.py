"""BenchmarkDotNet's JSON exporters. Each launch is a process."""

from typing import Any

from pydantic import Field

from perfwatch.model.series import Selector
from perfwatch.readers.building import MEMORY, NANOSECONDS, Amount, Found, Layout
from perfwatch.readers.source import Source


class _Statistics(Layout):
    Median: Amount
    N: int | None = None
    OriginalValues: list[Amount] = Field(default_factory=list)


class _Memory(Layout):
    BytesAllocatedPerOperation: float | None = None


class _Measurement(Layout):
    IterationMode: str = ""
    IterationStage: str = ""
    LaunchIndex: int = 0
    Operations: Amount = 0
    Nanoseconds: float = 0


class _Benchmark(Layout):
    Namespace: str | None = None
    Type: str
    Method: str
    Parameters: str = ""
    FullName: str | None = None
    DisplayInfo: str | None = None
    Statistics: _Statistics | None
    Memory: _Memory | None = None
    Measurements: list[_Measurement] = Field(default_factory=list)


class _File(Layout):
    Benchmarks: list[_Benchmark]


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("Benchmarks"), list)


def read(document: Any, source: Source) -> Found:
    found = Found()
    for entry in _File.model_validate(document).Benchmarks:
        prefix = f"{entry.Namespace}." if entry.Namespace else ""
        method = f"{entry.Type}.{entry.Method}"
        # Only DisplayInfo names the job.
        name = found.unique(prefix + (entry.DisplayInfo or f"{method} {entry.Parameters}".strip()))
        selector = Selector(entry.FullName or prefix + method)
        if entry.Statistics is None:
            found.fail(name, "it has no statistics")
            continue
        values, launches = entry.Statistics.OriginalValues, _launches(entry.Measurements)
        if launches and sum(map(len, launches)) == (len(values) or entry.Statistics.N):
            found.add(name, NANOSECONDS, launches, selector=selector)
        elif values:
            found.add(name, NANOSECONDS, [values], selector=selector)
        else:
            median, count = entry.Statistics.Median, entry.Statistics.N
            found.add_summary(name, NANOSECONDS, median, count, selector=selector)
        if entry.Memory and (allocated := entry.Memory.BytesAllocatedPerOperation) is not None:
            found.add(
                name, MEMORY, [[allocated]], metric="BytesAllocatedPerOperation", selector=selector
            )
    return found


def _launches(measurements: list[_Measurement]) -> list[list[float]]:
    launches: dict[int, list[float]] = {}
    for row in measurements:
        if (row.IterationMode, row.IterationStage) == ("Workload", "Result") and row.Operations:
            launches.setdefault(row.LaunchIndex, []).append(row.Nanoseconds / row.Operations)
    return list(launches.values())
