"""pyperf's JSON. Each run is a process; calibration runs have no values."""

from typing import Any

from pydantic import Field

from perfwatch.model.series import Selector
from perfwatch.readers.building import Amount, Found, Layout, first_entry, parse_unit
from perfwatch.readers.source import Source


class _Metadata(Layout):
    name: str | None = None
    unit: str | None = None
    cpu_model_name: str | None = None


class _Described(Layout):
    metadata: _Metadata = Field(default_factory=_Metadata)


class _Run(_Described):
    values: list[Amount] = Field(default_factory=list)


class _Benchmark(_Described):
    runs: list[_Run]


class _File(_Described):
    benchmarks: list[_Benchmark]


def recognises(document: Any) -> bool:
    return "runs" in first_entry(document, "benchmarks")


def read(document: Any, source: Source) -> Found:
    file = _File.model_validate(document)
    found = Found(processor=file.metadata.cpu_model_name)
    for entry in file.benchmarks:
        layers = [layer.metadata for layer in (*entry.runs[:1], entry, file)]
        name = next((layer.name for layer in layers if layer.name), None)
        if name is None:
            raise source.error("a benchmark has no name")
        unit = parse_unit(next((layer.unit for layer in layers if layer.unit), "second"))
        runs = (run.values for run in entry.runs)
        found.add(found.unique(name), unit, runs, selector=Selector(name))
    return found
