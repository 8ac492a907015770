"""The history that github-action-benchmark keeps in `data.js`. It is parsed, never executed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from perfwatch.model.record import first_fault
from perfwatch.model.result import Better
from perfwatch.model.series import Series
from perfwatch.readers.building import LARGEST_VALUE, Found, Layout, parse_unit
from perfwatch.readers.source import Source

_OPENING = re.compile(r"\s*(?:window\.BENCHMARK_DATA\s*=\s*)?")
_DIRECTIONS: dict[str, Better] = {
    "customBiggerIsBetter": "higher",
    "customSmallerIsBetter": "lower",
}
_REMEDY = "Give the data.js that github-action-benchmark wrote, or asv's results."


class _Commit(Layout):
    """Its authors and its message are not even read."""

    id: str


class _StoredValue(Layout):
    name: str
    unit: str = ""
    value: float | None


class _StoredRun(Layout):
    commit: _Commit
    date: float
    tool: str = ""
    benches: list[_StoredValue]


class _File(Layout):
    entries: dict[str, list[_StoredRun]]


@dataclass(frozen=True)
class SuiteAtCommit:
    suite: str
    commit: str
    milliseconds: float
    series: list[Series]
    # How many of its benchmarks have no usable value.
    unusable: int


def document(source: Source) -> object:
    """The JSON, with or without the assignment before it."""
    opening = _OPENING.match(source.text)
    content, end = source.json_at(opening.end() if opening else 0, _REMEDY)
    if source.text[end:].replace(";", "").strip():
        line = source.text.count("\n", 0, end) + 1
        raise source.error("more follows the JSON", "Give one history in each file.", line)
    return content


def read(document: object, source: Source) -> Iterator[SuiteAtCommit]:
    try:
        file = _File.model_validate(document)
    except ValidationError as error:
        place, problem = first_fault(error)
        fact = f"{place or 'the content'} is not as in a data.js ({problem})"
        raise source.error(fact, _REMEDY) from error
    for suite, entries in file.entries.items():
        for entry in entries:
            series = _series(entry)
            yield SuiteAtCommit(
                suite, entry.commit.id, entry.date, series, len(entry.benches) - len(series)
            )


def _series(entry: _StoredRun) -> list[Series]:
    found = Found()
    for bench in entry.benches:
        # Go's further metrics may be glued on after a tab.
        name, unit = found.unique(bench.name), parse_unit(bench.unit.partition("\t")[0])
        unit = unit._replace(better=_DIRECTIONS.get(entry.tool, unit.better))
        if bench.value is not None and abs(bench.value) <= LARGEST_VALUE:
            found.add(name, unit, [[bench.value]], metric=unit.plain_metric)
    return found.series
