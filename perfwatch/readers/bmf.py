"""The Bencher Metric Format: one value for each benchmark and measure, without units."""

import math
from typing import Any

from pydantic import RootModel

from perfwatch.readers.building import NANOSECONDS, Found, Layout, Unit, parse_unit
from perfwatch.readers.source import Source

_BUILT_IN = {
    "latency": NANOSECONDS,
    "throughput": parse_unit("ops/s"),
    "file-size": parse_unit("B"),
    "build-time": parse_unit("s"),
}


class _Measure(Layout):
    value: float | None


class _File(RootModel[dict[str, dict[str, _Measure]]]):
    pass


def recognises(document: Any) -> bool:
    first = next(iter(document.values()), None) if isinstance(document, dict) else None
    return isinstance(first, dict) and any(
        isinstance(measure, dict) and "value" in measure for measure in first.values()
    )


def read(document: Any, source: Source) -> Found:
    found = Found()
    for name, measures in _File.model_validate(document).root.items():
        for metric, measure in measures.items():
            if measure.value is None or math.isnan(measure.value):
                found.fail(name, f"its {metric} has no value")
            else:
                unit = _BUILT_IN.get(metric.lower(), Unit(metric))
                found.add(name, unit, [[measure.value]], metric=metric)
    return found
