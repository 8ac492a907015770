"""The two sides of a comparison: read, narrowed and given their directions."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import cast, get_args

from perfwatch.errors import ConfigError, InputError
from perfwatch.model.result import Better
from perfwatch.model.series import Readout, Selector, Series
from perfwatch.readers import read
from perfwatch.readers.building import LARGEST_VALUE
from perfwatch.readers.source import UnknownFormat
from perfwatch.readers.table import read_table

TABLE = "table"


def read_sides(old: Path, new: Path, format: str | None, target: float | None) -> Sequence[Readout]:
    """Like `read`, but it also takes the table of problems, algorithms and values."""
    return _name_alike([_read(path, format, target) for path in (old, new)])


def _read(path: Path, format: str | None, target: float | None) -> Readout:
    if format == TABLE or (format is None and path.suffix.lower() in (".csv", ".tsv")):
        return _read_table(path)
    try:
        return read(path, format, target=target)
    except UnknownFormat as unknown:
        if format is not None or not path.is_file():
            raise
        try:
            return _read_table(path)
        except InputError:
            raise unknown from None


def _read_table(path: Path) -> Readout:
    series = tuple(
        Series(
            name=f"{algorithm}[{problem}]",
            metric="value",
            unit="",
            better="lower",
            runs=tuple((value,) for value in values),
            selector=Selector(problem, algorithm),
        )
        for problem, algorithms in read_table(path).items()
        for algorithm, values in algorithms.items()
    )
    for each in series:
        if max(map(abs, each.values)) > LARGEST_VALUE:
            raise InputError(
                f"{path}: {each.name} has a value beyond 1e100. Use a smaller penalty."
            )
    return Readout(str(path), TABLE, series)


def _name_alike(sides: Sequence[Readout]) -> Sequence[Readout]:
    """Two tables of one algorithm each compare those two, whatever they are called."""
    algorithms = [{series.selector.scope for series in side.series} for side in sides]
    if any(side.format != TABLE for side in sides) or any(len(each) > 1 for each in algorithms):
        return sides
    scope = " -> ".join(dict.fromkeys(min(each) for each in algorithms))

    def renamed(series: Series) -> Series:
        return replace(
            series, name=series.selector.name, selector=replace(series.selector, scope=scope)
        )

    return [replace(side, series=tuple(map(renamed, side.series))) for side in sides]


def _fits(glob: str, *names: str) -> bool:
    # Names often hold brackets, which a glob would read as a set of characters.
    return any(name == glob or fnmatchcase(name, glob.replace("[", "[[]")) for name in names)


def select(sides: Sequence[Readout], globs: Sequence[str]) -> Sequence[Readout]:
    if not globs:
        return sides
    kept: set[str] = set()
    for glob in globs:
        names = {
            each.name
            for side in sides
            for each in side.series
            if _fits(glob, each.name, each.selector.name)
        }
        names |= {each.name for side in sides for each in side.failed if _fits(glob, each.name)}
        if not names:
            raise ConfigError(f"--only {glob!r} matches no benchmark in either file.")
        kept |= names
    return [
        replace(
            side,
            series=tuple(each for each in side.series if each.name in kept),
            failed=tuple(each for each in side.failed if each.name in kept),
        )
        for side in sides
    ]


def with_directions(sides: Sequence[Readout], rules: Sequence[str]) -> list[Readout]:
    for rule in rules:
        glob, _, word = rule.rpartition("=")
        if word not in get_args(Better):
            raise ConfigError(f"--better takes higher, lower or GLOB=higher, not {rule!r}.")
        chosen = {
            each.key
            for side in sides
            for each in side.series
            if (_fits(glob, each.metric, each.name) if glob else _undirected(each, side))
        }
        if glob and not chosen:
            raise ConfigError(f"--better {rule!r} matches no metric or benchmark in either file.")
        direction = cast(Better, word)
        sides = [
            replace(
                side,
                series=tuple(
                    replace(each, better=direction) if each.key in chosen else each
                    for each in side.series
                ),
            )
            for side in sides
        ]
    return list(sides)


def _undirected(series: Series, side: Readout) -> bool:
    return series.better is None or side.format == TABLE
