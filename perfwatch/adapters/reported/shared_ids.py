"""Criterion ids that several targets use. The later target overwrites the earlier one's files."""

import re
from dataclasses import replace
from pathlib import Path

from perfwatch.model.series import NoResult, Readout, Series
from perfwatch.readers.building import parse_unit
from perfwatch.readers.source import Source

# A long id stands on a line of its own. The figure in the middle is the estimate.
_PRINTED = re.compile(r"^(\S.*?)\s+time: +\[\S+ \S+ (\d+(?:\.\d+)?) ([pnµum]?s) ", re.MULTILINE)


def with_overwritten(reading: Readout, home: Path, printed: str) -> Readout:
    """Each use of such an id as a benchmark of its own, from what Criterion printed."""
    times: dict[str, list[float]] = {}
    for name, figure, unit in _PRINTED.findall(Source.of_text(printed, "stdout").text):
        factor = 1e-12 if unit == "ps" else parse_unit(unit).factor
        times.setdefault(name, []).append(float(figure) * factor)
    series: list[Series] = []
    for each in reading.series:
        uses = times.get(each.name, [])
        series += [each] if len(uses) < 2 else _numbered(each, uses)
    # In a new folder, only a second use finds earlier results to compare itself with.
    reused = [path.parent.parent for path in home.rglob("change/estimates.json")]
    if len(reused) > sum(len(times.get(each.name, [])) > 1 for each in reading.series):
        reason = "two targets use this id, and the later overwrote the earlier: rename one"
        lost = NoResult(min(reused).relative_to(home).as_posix(), reason)
        return replace(reading, failed=(*reading.failed, lost))
    return replace(reading, series=tuple(series))


def _numbered(series: Series, times: list[float]) -> list[Series]:
    names = [series.name, *(f"{series.name} #{use}" for use in range(2, len(times) + 1))]
    return [
        replace(series, name=name, runs=((time,),), summary_only=True)
        for name, time in zip(names, times, strict=True)
    ]
