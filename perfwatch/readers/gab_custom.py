"""github-action-benchmark's custom JSON: a list of names, units and single values."""

import math
from typing import Any

from pydantic import RootModel

from perfwatch.model.series import Selector
from perfwatch.readers.building import Found, Layout, parse_unit
from perfwatch.readers.source import Source


class _NamedValue(Layout):
    name: str
    unit: str
    value: float | None


class _File(RootModel[list[_NamedValue]]):
    pass


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        isinstance(entry, dict) and {"name", "value"} <= entry.keys() for entry in document
    )


def read(document: Any, source: Source) -> Found:
    found = Found()
    for entry in _File.model_validate(document).root:
        name, unit = found.unique(entry.name), parse_unit(entry.unit)
        if entry.value is None or math.isnan(entry.value):
            found.fail(name, "it has no value")
            continue
        # Bytes may as well be free memory as used memory.
        unit = unit._replace(better=None) if unit.base == "B" else unit
        found.add(
            name, unit, [[entry.value]], metric=unit.plain_metric, selector=Selector(entry.name)
        )
    return found
