"""Recognising a format by its content, and checking what its reader found."""

from collections.abc import Iterator
from typing import Any, Protocol

from pydantic import ValidationError

from perfwatch.errors import ConfigError
from perfwatch.model.record import first_fault
from perfwatch.model.series import Readout
from perfwatch.readers import (
    FORMATS,
    asv,
    benchmarkdotnet,
    bmf,
    coco,
    codspeed,
    criterion,
    gab_custom,
    go,
    google_benchmark,
    hyperfine,
    ioh,
    jmh,
    libtest,
    pyperf,
    pytest_benchmark,
    vitest,
)
from perfwatch.readers.addresses import without_addresses
from perfwatch.readers.building import LARGEST_VALUE, Found
from perfwatch.readers.pooling import pool
from perfwatch.readers.source import Source, UnknownFormat


class _JsonReader(Protocol):
    def recognises(self, document: Any) -> bool: ...
    def read(self, document: Any, source: Source) -> Found: ...


class _TextReader(Protocol):
    def recognises_text(self, text: str) -> bool: ...
    def read_text(self, source: Source) -> Found: ...


_TEXT: dict[str, _TextReader] = {"go": go, "libtest": libtest, "coco": coco, "ioh": ioh}
_JSON: dict[str, _JsonReader] = {
    "hyperfine": hyperfine,
    # Its benchmarks have `stats` too, so it goes first.
    "codspeed": codspeed,
    "pytest-benchmark": pytest_benchmark,
    "pyperf": pyperf,
    "google-benchmark": google_benchmark,
    "jmh": jmh,
    "criterion": criterion,
    "asv": asv,
    "benchmarkdotnet": benchmarkdotnet,
    "vitest": vitest,
    "ioh": ioh,
    "gab-custom": gab_custom,
    # It has no key of its own, so it comes last.
    "bmf": bmf,
}
# Lines such as PASS also occur in other harnesses' logs, so they count only when all else fails.
_WITHOUT_RESULTS = {"go": go.CLOSING_LINE, "libtest": libtest.OPENING_LINE}


def check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise ConfigError(f"{format!r} is not a format. Choose from {', '.join(FORMATS)}.")


def read_source(source: Source, format: str | None) -> Readout:
    check_format(format)
    if not source.text or source.text.isspace():
        raise source.error("it is empty")
    readings = [
        _checked(without_addresses(found), name, source) for name, found in _find(source, format)
    ]
    if readings:
        return pool(readings, source.name)
    if format is not None:
        raise UnknownFormat(f"{source.name} holds no {format} results. Check the format.")
    raise UnknownFormat(
        f"{source.name} is in no format that perfwatch knows. It reads {', '.join(FORMATS)}; "
        "most harnesses need a flag to write JSON."
    )


def _find(source: Source, format: str | None) -> list[tuple[str, Found]]:
    for name, reader in _TEXT.items():
        if format in (None, name) and reader.recognises_text(source.text):
            return [(name, reader.read_text(source))]
    if format not in _WITHOUT_RESULTS and (found := list(_find_in_json(source, format))):
        return found
    for name, line in _WITHOUT_RESULTS.items():
        if format in (None, name) and line.search(source.text):
            return [(name, _TEXT[name].read_text(source))]
    return []


def _find_in_json(source: Source, format: str | None) -> Iterator[tuple[str, Found]]:
    readers = {name: reader for name, reader in _JSON.items() if format in (None, name)}
    for document in source.documents():
        name = next((name for name in readers if readers[name].recognises(document)), None)
        if name is None:
            continue
        try:
            yield name, readers[name].read(document, source)
        except ValidationError as error:
            place, problem = first_fault(error)
            raise source.error(f"{place} is not as {name} writes it ({problem})") from error


def _checked(found: Found, format: str, source: Source) -> Readout:
    for series in found.series:
        lowest = 0 if series.unit == "s" else -LARGEST_VALUE
        for value in series.values:
            if not lowest <= value <= LARGEST_VALUE:
                raise source.error(f"{series.name} has the impossible value {value} {series.unit}")
    return Readout(
        source=source.name,
        format=format,
        series=tuple(found.series),
        failed=tuple(entry for entry in found.absent if not entry.skipped),
        skipped=tuple(entry for entry in found.absent if entry.skipped),
        not_numbers=tuple(found.not_numbers),
        subject=found.subject,
        processor=found.processor,
        unfinished=found.unfinished,
    )
