"""Other tools' histories as records. Only names, values, commits, dates and machines are kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from perfwatch.errors import InputError
from perfwatch.history.records import ImportedRun, Value, ValueKey
from perfwatch.model.series import Series
from perfwatch.readers import asv, data_js
from perfwatch.readers.detect import read_source
from perfwatch.readers.source import Source
from perfwatch.units import plural

_ASV_COMPANIONS = ("benchmarks.json", "machine.json")
# In 1973. Any date in seconds is a smaller number.
_EARLIEST_MS = 1e11


@dataclass
class Imported:
    tool: str
    runs: list[ImportedRun] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unusable: int = 0


def read_import(path: Path) -> Imported:
    """A data.js, one of asv's result files, or a folder with asv's results."""
    if path.is_dir():
        imported = _read_asv_folder(path)
    else:
        source = Source.of_file(path)
        document = data_js.document(source)
        imported = Imported("asv" if asv.recognises(document) else "github-action-benchmark")
        (_add_asv if imported.tool == "asv" else _add_data_js)(imported, document, source)
    if not imported.runs:
        raise InputError(
            f"{path} holds no results to import. Give a data.js, or the folder of asv's results."
        )
    if imported.unusable:
        count = plural(imported.unusable, "result")
        imported.notices.append(f"{path}: left out {count} that failed or had no value.")
    return imported


def without_known(runs: Iterable[ImportedRun], known: set[ValueKey]) -> list[ImportedRun]:
    """Also adds what it returns to `known`."""
    new = []
    for run in runs:
        if values := tuple(value for value in run.values if run.key(value) not in known):
            known.update(map(run.key, values))
            new.append(run.model_copy(update={"values": values}))
    return new


def _read_asv_folder(folder: Path) -> Imported:
    imported, others = Imported("asv"), []
    for path in sorted(folder.rglob("[!.]*.json")):
        if path.name not in _ASV_COMPANIONS and path.is_file():
            source = Source.of_file(path)
            if asv.recognises(document := source.document()):
                _add_asv(imported, document, source)
            else:
                others.append(path)
    if others:
        count = plural(len(others), "file")
        imported.notices.append(f"No asv results in {count} of {folder}, such as {others[0].name}.")
    return imported


def _add_asv(imported: Imported, document: Any, source: Source) -> None:
    reading = read_source(source, "asv")
    machine = str(document.get("params", {}).get("machine") or "")
    # Each machine and environment has trends of its own, as in asv.
    suite = "/".join(filter(None, (machine, str(document.get("env_name") or "")))) or "asv"
    imported.unusable += len(reading.failed)
    commit, date = str(document["commit_hash"]), document.get("date")
    imported.runs += _run(source, suite, commit, date, reading.series, reading.processor or machine)


def _add_data_js(imported: Imported, document: object, source: Source) -> None:
    for entry in data_js.read(document, source):
        imported.unusable += entry.unusable
        imported.runs += _run(source, entry.suite, entry.commit, entry.milliseconds, entry.series)


def _run(
    source: Source,
    suite: str,
    commit: str,
    milliseconds: Any,
    series: Sequence[Series],
    machine: str = "",
) -> list[ImportedRun]:
    values = tuple(
        # Both tools take a rise for a regression unless they know better.
        Value(
            name=s.name, metric=s.metric, unit=s.unit, better=s.better or "lower", values=s.values
        )
        for s in series
    )
    try:
        if milliseconds < _EARLIEST_MS:
            raise ValueError("it is in seconds, or missing")
        date = datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
        run = ImportedRun(
            suite=suite, commit=commit.lower(), date=date, machine=machine, values=values
        )
    except (TypeError, ValueError, OverflowError, OSError) as error:
        raise source.error(
            f"a run of {suite} has the commit {commit!r:.70} and the date {milliseconds!r:.40}",
            "It needs a commit's hash and a date in milliseconds.",
        ) from error
    return [run] if values else []
