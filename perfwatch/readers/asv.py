"""An asv result file, of version 1 or 2, with the `benchmarks.json` above it if there is one."""

import math
from itertools import product
from typing import Any

from pydantic import Field, RootModel, field_validator

from perfwatch.model.series import NotANumber, Selector
from perfwatch.readers.building import MEMORY, TIME, Found, Layout, Unit, parse_unit
from perfwatch.readers.source import Source

_KINDS = {"time": TIME, "timeraw": TIME, "mem": MEMORY, "peakmem": MEMORY}


class _File(Layout):
    commit_hash: str
    env_name: str = ""
    params: dict[str, Any] = Field(default_factory=dict)
    result_columns: list[str] = Field(default_factory=list)
    results: dict[str, Any]


class _Row(Layout):
    """Each list has one item for each combination of parameters."""

    result: list[float | None] | None = None
    params: list[list[str]] | None = None
    samples: list[list[float] | None] | None = None
    stats_repeat: list[int | None] | None = None
    version: str | None = None

    @field_validator("result", mode="before")
    @classmethod
    def _listed(cls, result: object) -> object:
        return result if result is None or isinstance(result, list) else [result]


class _Rows(RootModel[dict[str, _Row]]):
    pass


class _Description(Layout):
    unit: str | None = None
    param_names: list[str] = Field(default_factory=list)
    rounds: int = 1


class _Descriptions(RootModel[dict[str, _Description | int]]):
    pass


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"commit_hash", "results"} <= document.keys()


def read(document: Any, source: Source) -> Found:
    file = _File.model_validate(document)
    cpu = file.params.get("cpu")
    found = Found(
        subject=f"{file.commit_hash} {file.env_name} on {file.params.get('machine')}",
        processor=cpu if isinstance(cpu, str) else None,
    )
    descriptions = _descriptions(source)
    rows = {name: _columns(row, file.result_columns) for name, row in file.results.items()}
    for name, row in _Rows.model_validate(rows).root.items():
        if row.result is None:
            found.fail(name, "asv recorded a failure")
        elif len(row.result) != math.prod(map(len, row.params or [])):
            raise source.error(f"{name} does not have one result for each set of parameters")
        elif row.result:
            _add(found, name, row, descriptions.get(name))
    return found


def _columns(row: Any, columns: list[str]) -> Any:
    if columns and isinstance(row, list):
        return dict(zip(columns, row, strict=False))
    return row if isinstance(row, dict) else {"result": row}


def _descriptions(source: Source) -> dict[str, _Description]:
    if source.path is None:
        return {}
    for path in (source.beside("../benchmarks.json"), source.beside("benchmarks.json")):
        if path.is_file():
            entries = _Descriptions.model_validate(Source.of_file(path).document()).root
            return {name: each for name, each in entries.items() if not isinstance(each, int)}
    return {}


def _add(found: Found, benchmark: str, row: _Row, description: _Description | None) -> None:
    unit = _unit(benchmark, description)
    axes = row.params or []
    names = description.param_names[: len(axes)] if description else []
    names += [f"param{index + 1}" for index in range(len(names), len(axes))]
    samples, counts = dict(enumerate(row.samples or [])), dict(enumerate(row.stats_repeat or []))
    for index, (values, result) in enumerate(zip(product(*axes), row.result or [], strict=True)):
        name = found.unique(f"{benchmark}({', '.join(values)})" if values else benchmark)
        details: dict[str, Any] = {
            "metric": unit.plain_metric,
            "selector": Selector(benchmark, params=tuple(zip(names, values, strict=True))),
            "revision": row.version,
        }
        if result is None:
            found.fail(name, "asv recorded a failure")
        elif math.isnan(result):
            found.skip(name)
            found.not_numbers.append(NotANumber(name, details["metric"], row.version))
        elif recorded := samples.get(index):
            rounds = _rounds(recorded, description)
            found.add(name, unit, rounds or [recorded], **details)
        elif unit.base == "s":
            count = counts.get(index)
            found.add_summary(name, unit, result, count, **details)
        else:
            found.add(name, unit, [[result]], **details)


def _unit(benchmark: str, description: _Description | None) -> Unit:
    if description is None or description.unit is None:
        return _KINDS.get(benchmark.rpartition(".")[2].partition("_")[0], Unit("unknown"))
    unit = parse_unit(description.unit)
    # asv itself takes every rise for a regression.
    return unit._replace(better=unit.better or "lower")


def _rounds(samples: list[float], description: _Description | None) -> list[list[float]]:
    """Each round is a process, but asv joins their samples without a mark."""
    if description is None or description.rounds < 1 or len(samples) % description.rounds:
        return []
    size = len(samples) // description.rounds
    return [samples[start : start + size] for start in range(0, len(samples), size)]
