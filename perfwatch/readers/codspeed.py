"""`.codspeed/results*.json`, from CodSpeed's wall-time mode. All from one process."""

from pathlib import PurePosixPath
from typing import Any

from perfwatch.model.series import Selector
from perfwatch.readers.building import NANOSECONDS, Amount, Found, Layout
from perfwatch.readers.source import Source


class _Stats(Layout):
    median_ns: Amount
    rounds: int | None = None


class _Benchmark(Layout):
    uri: str
    stats: _Stats


class _Instrument(Layout):
    type: str


class _File(Layout):
    instrument: _Instrument
    benchmarks: list[_Benchmark]


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"creator", "instrument"} <= document.keys()


def read(document: Any, source: Source) -> Found:
    if _Instrument.model_validate(document["instrument"]).type != "walltime":
        raise source.error(
            "CodSpeed writes figures to this file only when it measures wall time",
            "Run it with --codspeed-mode=walltime.",
        )
    found = Found()
    for entry in _File.model_validate(document).benchmarks:
        path, separator, test = entry.uri.partition("::")
        # Outside a git repository the path is absolute, and differs between checkouts.
        name = (PurePosixPath(path).name if path.startswith("/") else path) + separator + test
        stats, selector = entry.stats, Selector(entry.uri)
        name = found.unique(name)
        found.add_summary(name, NANOSECONDS, stats.median_ns, stats.rounds, selector=selector)
    return found
