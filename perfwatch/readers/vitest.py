"""`vitest bench`: `--outputJson` up to version 4, the JSON reporter and `writeResult` from 5."""

from pathlib import PureWindowsPath
from typing import Any

from pydantic import Field

from perfwatch.model.series import Selector
from perfwatch.readers.building import Amount, Found, Layout, first_entry, parse_unit
from perfwatch.readers.source import Source

_MILLISECONDS = parse_unit("ms")


class _Summary(Layout):
    name: str
    median: Amount | None = None
    mean: Amount | None = None
    sampleCount: int | None = None


class _Group(Layout):
    fullName: str
    benchmarks: list[_Summary]


class _BenchFile(Layout):
    filepath: str = ""
    groups: list[_Group]


class _Latency(Layout):
    p50: Amount
    samples: list[Amount] | None = None
    samplesCount: int | None = None


class _Task(Layout):
    name: str
    latency: _Latency | None = None


class _Benchmark(Layout):
    name: str
    tasks: list[_Task]


class _Test(Layout):
    fullName: str
    status: str
    failureMessages: list[str] | None = None
    benchmarks: list[_Benchmark] = Field(default_factory=list)


class _TestFile(Layout):
    name: str
    status: str = ""
    message: str = ""
    assertionResults: list[_Test]


class _File(Layout):
    files: list[_BenchFile] = Field(default_factory=list)
    testResults: list[_TestFile] = Field(default_factory=list)
    latency: _Latency | None = None


def recognises(document: Any) -> bool:
    return (
        "groups" in first_entry(document, "files")
        or "assertionResults" in first_entry(document, "testResults")
        or (isinstance(document, dict) and {"latency", "period"} <= document.keys())
    )


def read(document: Any, source: Source) -> Found:
    file, found = _File.model_validate(document), Found()
    # Files finish in any order, and the numbers given to equal names must not depend on it.
    for bench_file in sorted(file.files, key=lambda each: each.filepath):
        for group in bench_file.groups:
            _add_group(found, group, bench_file.filepath)
    for test_file in sorted(file.testResults, key=lambda each: each.name):
        _add_tests(found, test_file)
    if file.latency:
        _add_latency(found, "benchmark", file.latency, Selector(""))
    return found


def _add_group(found: Found, group: _Group, path: str) -> None:
    for entry in group.benchmarks:
        name = found.unique(f"{group.fullName} > {entry.name}")
        typical = entry.mean if entry.median is None else entry.median
        if typical is None:
            found.fail(name, "it has no figures, so it probably threw")
        else:
            selector = Selector(entry.name, path)
            found.add_summary(name, _MILLISECONDS, typical, entry.sampleCount, selector=selector)


def _add_tests(found: Found, file: _TestFile) -> None:
    # The path is absolute, so it differs between checkouts. This class splits at both slashes.
    short = PureWindowsPath(file.name).name
    if file.status == "failed" and not file.assertionResults:
        found.fail(short, file.message or "the file failed to load")
    for test in file.assertionResults:
        if test.status == "failed":
            reason = (test.failureMessages or ["it failed"])[0].partition("\n")[0]
            found.fail(f"{short} > {test.fullName}", reason)
            continue
        if test.status != "passed":
            found.skip(f"{short} > {test.fullName}")
        for benchmark in test.benchmarks:
            for task in benchmark.tasks:
                name = found.unique(f"{short} > {benchmark.name} > {task.name}")
                _add_latency(found, name, task.latency, Selector(test.fullName, file.name))


def _add_latency(found: Found, name: str, latency: _Latency | None, selector: Selector) -> None:
    if latency is None:
        found.fail(name, "it has no figures, so it probably threw")
    elif latency.samples:
        found.add(name, _MILLISECONDS, [latency.samples], selector=selector)
    else:
        found.add_summary(name, _MILLISECONDS, latency.p50, latency.samplesCount, selector=selector)
