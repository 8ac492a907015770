"""`pytest --benchmark-json`, and the files of `--benchmark-save`. All from one process."""

from typing import Any

from pydantic import Field

from perfwatch.model.series import Selector
from perfwatch.readers.building import TIME, Amount, Found, Layout, first_entry
from perfwatch.readers.source import Source


class _Stats(Layout):
    median: Amount
    rounds: int | None = None
    data: list[float | str] = Field(default_factory=list)


class _Benchmark(Layout):
    fullname: str
    stats: _Stats


class _Cpu(Layout):
    brand_raw: str | None = None


class _Machine(Layout):
    cpu: _Cpu | str | None = None


class _Commit(Layout):
    id: str | None = None


class _File(Layout):
    benchmarks: list[_Benchmark]
    machine_info: _Machine = Field(default_factory=_Machine)
    commit_info: _Commit = Field(default_factory=_Commit)


def recognises(document: Any) -> bool:
    return "stats" in first_entry(document, "benchmarks") or (
        isinstance(document, dict) and {"machine_info", "benchmarks"} <= document.keys()
    )


def read(document: Any, source: Source) -> Found:
    file = _File.model_validate(document)
    cpu = file.machine_info.cpu
    found = Found(
        subject=file.commit_info.id, processor=cpu.brand_raw if isinstance(cpu, _Cpu) else None
    )
    for entry in file.benchmarks:
        name, selector, stats = found.unique(entry.fullname), Selector(entry.fullname), entry.stats
        values = [value for value in stats.data if not isinstance(value, str)]
        # Data that someone has shortened is no sample of the rounds.
        if values and stats.rounds in (None, len(values)):
            found.add(name, TIME, [values], selector=selector)
        else:
            found.add_summary(name, TIME, stats.median, stats.rounds, selector=selector)
    return found
