"""`hyperfine --export-json`. Every value is a process of its own."""

from statistics import median_low
from typing import Any

from pydantic import Field

from perfwatch.model.series import Selector
from perfwatch.readers.building import MEMORY, TIME, Amount, Found, Layout, first_entry, with_params
from perfwatch.readers.source import Source


class _Command(Layout):
    command: str
    median: Amount | None = None
    times: list[Amount] | None = None
    # A run that a signal killed has None.
    exit_codes: list[int | None] = Field(default_factory=list)
    memory_usage_byte: list[Amount] | None = None
    parameters: dict[str, str] = Field(default_factory=dict)


class _File(Layout):
    results: list[_Command]


def recognises(document: Any) -> bool:
    return "command" in first_entry(document, "results")


def read(document: Any, source: Source) -> Found:
    found = Found()
    # hyperfine records the peak of all that it has run so far, which hides any lower one.
    peak = 0.0
    for entry in _File.model_validate(document).results:
        name = found.unique(with_params(entry.command, entry.parameters))
        selector = Selector(entry.command, params=tuple(entry.parameters.items()))
        failed = tuple(index for index, code in enumerate(entry.exit_codes) if code != 0)
        if failed and (len(failed) == len(entry.exit_codes) or not entry.times):
            found.fail(name, f"it exited with status {entry.exit_codes[failed[0]]}")
        elif not entry.times and entry.median is not None:
            found.add_summary(name, TIME, entry.median, None, selector=selector)
        else:
            measured = {TIME: entry.times or []}
            if entry.memory_usage_byte and any(entry.memory_usage_byte):
                measured[MEMORY] = entry.memory_usage_byte
            for unit, values in measured.items():
                if failed and len(values) != len(entry.exit_codes):
                    raise source.error(f"{name} does not have one exit code for each run")
                runs = ([value] for value in values)
                hidden = unit is MEMORY and median_low(values) == peak > 0
                found.add(name, unit, runs, selector=selector, failed_runs=failed, at_most=hidden)
        peak = max([peak, *(entry.memory_usage_byte or ())])
    return found
