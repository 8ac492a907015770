"""Joining the results of several calls of a harness into one reading."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from perfwatch.errors import InputError
from perfwatch.model.series import NoResult, Readout, Series


def pool(readings: Sequence[Readout], source: str) -> Readout:
    """A benchmark that is in several of the readings gets the runs of all of them."""
    _refuse_unlike(readings, source)
    notices = [notice for reading in readings for notice in reading.notices]
    parts: dict[tuple[str, str], list[Series]] = {}
    seen: dict[object, str] = {}
    for reading in readings:
        # Timings never repeat exactly, and a copy is no further evidence.
        timings = tuple((each.key, each.runs) for each in reading.series if each.unit == "s")
        if timings and timings in seen:
            notices.append(f"{reading.source} repeats the timings in {seen[timings]}: left out.")
            continue
        seen[timings] = reading.source
        for series in reading.series:
            parts.setdefault(series.key, []).append(series)
    return Readout(
        source=source,
        format=readings[0].format,
        series=tuple(_join(same, source) for same in parts.values()),
        failed=_once(entry for reading in readings for entry in reading.failed),
        skipped=_once(entry for reading in readings for entry in reading.skipped),
        not_numbers=tuple({each: None for one in readings for each in one.not_numbers}),
        subject=readings[0].subject,
        processor=readings[0].processor,
        unfinished=any(reading.unfinished for reading in readings),
        notices=tuple(notices),
    )


def with_evaluations(reading: Readout, target: float | None) -> Readout:
    """Add an optimiser's evaluations to `target`, or else to the target that its files state."""

    def expand(series: Series) -> Iterator[Series]:
        goal = series.target if target is None else target
        if series.progress and goal is not None:
            yield series.evaluations_to(goal)
            series = replace(series, target=goal)
        yield series

    return replace(reading, series=tuple(new for old in reading.series for new in expand(old)))


def _refuse_unlike(readings: Sequence[Readout], source: str) -> None:
    first = readings[0]
    for other in readings:
        if other.format != first.format:
            raise InputError(
                f"{source} mixes {first.format} results ({first.source}) with {other.format} "
                f"results ({other.source}). Choose one with --format."
            )
        if other.subject != first.subject:
            raise InputError(
                f"{source} mixes results for {first.subject} ({first.source}) with results for "
                f"{other.subject} ({other.source}). Give the files of one version only."
            )


def _once(entries: Iterable[NoResult]) -> tuple[NoResult, ...]:
    return tuple({entry.name: entry for entry in entries}.values())


def _join(parts: Sequence[Series], source: str) -> Series:
    first = parts[0]
    if len(parts) == 1:
        return first
    runs: list[tuple[float, ...]] = []
    failed: list[int] = []
    for part in parts:
        if (part.unit, part.better) != (first.unit, first.better):
            raise InputError(
                f"{source}: the unit or direction of {first.name} varies ({first.unit}, "
                f"{part.unit}). Give the files of one version only."
            )
        failed += (len(runs) + index for index in part.failed_runs)
        runs += part.runs
    return replace(
        first,
        runs=tuple(runs),
        failed_runs=tuple(failed),
        summary_only=any(part.summary_only for part in parts),
        at_most=any(part.at_most for part in parts),
        reported=sum(part.reported or 0 for part in parts) or None,
        progress=tuple(run for part in parts for run in part.progress),
    )
