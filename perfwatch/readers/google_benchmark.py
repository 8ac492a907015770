"""Google Benchmark's JSON. Repetitions share one process."""

import math
import re
from typing import Any, Literal

from pydantic import ConfigDict

from perfwatch.model.series import NotANumber
from perfwatch.readers.building import Found, Layout, Unit, first_entry, parse_unit
from perfwatch.readers.source import Source

# Numbers on a row that are not counters.
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetition_index", "threads"}
# The file does not mark rates, so the counter's name has to. A miss rate is no throughput.
_RATE = re.compile(r"(per_?sec(ond)?|/s(ec)?|(?<![a-z])rate)$", re.IGNORECASE)
_UNWANTED = re.compile(r"miss|err|fail|drop|loss|fault|alloc|collision", re.IGNORECASE)


class _Row(Layout):
    model_config = ConfigDict(extra="allow")

    name: str
    run_name: str | None = None
    run_type: str = "iteration"
    aggregate_name: str | None = None
    repetitions: int | None = None
    iterations: float | None = None
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


class _File(Layout):
    benchmarks: list[_Row]


def recognises(document: Any) -> bool:
    return not first_entry(document, "benchmarks").keys().isdisjoint({"real_time", "run_type"}) or (
        isinstance(document, dict) and {"context", "benchmarks"} <= document.keys()
    )


def read(document: Any, source: Source) -> Found:
    groups: dict[str, list[_Row]] = {}
    for row in _File.model_validate(document).benchmarks:
        if row.run_type == "iteration" or row.aggregate_name == "median":
            groups.setdefault(row.run_name or row.name, []).append(row)
    found = Found()
    for name, rows in groups.items():
        if error := next((row for row in rows if row.error_occurred), None):
            found.fail(name, error.error_message or "it reported an error")
        elif all(row.skipped for row in rows):
            found.skip(name, rows[0].skip_message or "it was skipped")
        elif any(row.real_time is None and not row.skipped for row in rows):
            raise source.error(f"{name} has no real_time")
        else:
            _add(found, name, [row for row in rows if not row.skipped])
    return found


def _add(found: Found, name: str, rows: list[_Row]) -> None:
    repetitions = [row for row in rows if row.run_type == "iteration"]
    metrics: dict[str, list[float]] = {}
    for row in repetitions or rows[:1]:
        for metric, value in _figures(row).items():
            if math.isfinite(value):
                metrics.setdefault(metric, []).append(value)
            else:
                # A counter that was divided by zero, while the row's times are sound.
                found.not_numbers.append(NotANumber(name, metric))
    for metric, values in metrics.items():
        if repetitions:
            found.add(name, _unit(metric), [values], metric=metric)
        else:
            found.add_summary(name, _unit(metric), values[0], rows[0].repetitions, metric=metric)


def _figures(row: _Row) -> dict[str, float]:
    seconds = parse_unit(row.time_unit).factor
    clocks = {"real_time": row.real_time, "cpu_time": row.cpu_time}
    figures = {clock: time * seconds for clock, time in clocks.items() if time is not None}
    for counter, value in (row.model_extra or {}).items():
        if counter not in _BOOKKEEPING and type(value) in (int, float):
            is_finite = abs(value) < math.inf
            figures[counter] = float(min(max(value, -1e300), 1e300)) if is_finite else math.nan
    return figures


def _unit(metric: str) -> Unit:
    if metric in ("real_time", "cpu_time"):
        return parse_unit("s")
    if metric == "bytes_per_second":
        return parse_unit("B/s")
    if _RATE.search(metric) and not _UNWANTED.search(metric):
        return parse_unit("1/s")
    return Unit("count")
