"""The long table: one run a row, under the columns problem, algorithm and value."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text

Table = dict[str, dict[str, list[float]]]

SIZE_LIMIT = 50 * MEGABYTE
_COLUMNS = ("problem", "algorithm", "value")
_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 100
_MARK_NAMES = {".": "point", ",": "comma"}
_GROUPING = " '\u2019"
# A number under each decimal mark. The other mark may then group the thousands.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_GROUPING}][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: str.maketrans(mark, ".", other + _GROUPING) for mark, other in (".,", ",.")}


@dataclass(frozen=True)
class _Header:
    row: int
    delimiter: str
    # Without the unnamed columns that spreadsheets leave at the end.
    names: list[str]


@dataclass(frozen=True, slots=True)
class _Run:
    row: int
    problem: str
    algorithm: str
    value: str


def read_table(path: Path) -> Table:
    """The runs of each algorithm on each problem, all finite, in the order of the file."""
    return parse_table(read_text(path, SIZE_LIMIT), str(path))


def parse_table(text: str, source: str) -> Table:
    header = _find_header(text, source)
    runs = list(_runs(text, header, source))
    if not runs:
        raise InputError(f"{source} has no rows under its header. Add one row for each run.")
    _refuse_near_twins(runs, source)
    plain = _PLAIN[_decimal_mark(runs, header.delimiter, source)]
    table: Table = {}
    for run in runs:
        value = float(run.value.translate(plain))
        if not math.isfinite(value):
            raise _not_a_number(run, source)
        table.setdefault(run.problem, {}).setdefault(run.algorithm, []).append(value)
    return table


def _find_header(text: str, source: str) -> _Header:
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    # Line by line, so that a stray quote in a title cannot swallow the header.
    for row, line in enumerate(itertools.islice(_lines(text), _HEADER_WITHIN), start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = _column_names(cells)
            missing = [column for column in _COLUMNS if column not in names]
            # A title can hold the three words too, so spaces only part a bare header.
            if delimiter == " " and (missing or len(names) > len(_COLUMNS)):
                continue
            if not missing:
                _refuse_repeated_columns(names, f"{source}, row {row}")
                return _Header(row, delimiter, names)
            if len(_COLUMNS) - len(missing) > nearest[0]:
                nearest = (len(_COLUMNS) - len(missing), row, missing)
    found, row, missing = nearest
    fact = (
        f"{source}, row {row}: the header has no column {' or '.join(missing)}"
        if found
        else f"{source} has no header in its first {_HEADER_WITHIN} rows"
    )
    raise InputError(f"{fact}. Name the columns problem, algorithm and value, with one run a row.")


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline=None)


def _column_names(cells: list[str]) -> list[str]:
    names = [_tidy(cell).casefold() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _refuse_repeated_columns(names: list[str], place: str) -> None:
    for column in _COLUMNS:
        if names.count(column) > 1:
            raise InputError(f"{place}: more than one column is called {column}. Rename the rest.")


@lru_cache(maxsize=4096)
def _tidy(cell: str) -> str:
    """Without the differences that nobody can see."""
    visible = cell.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _rows(text: str, header: _Header, source: str) -> Iterator[tuple[int, list[str]]]:
    body = itertools.islice(_lines(text), header.row, None)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    row = header.row + 1
    try:
        for cells in reader:
            yield row, [_tidy(cell) for cell in cells]
            row = header.row + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, row {row}: cannot split the row into cells ({error}). Check its quotes."
        ) from error


def _runs(text: str, header: _Header, source: str) -> Iterator[_Run]:
    positions = [header.names.index(column) for column in _COLUMNS]
    width = len(header.names)
    for row, cells in _rows(text, header, source):
        if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[width:]):
            raise InputError(
                f"{source}, row {row}: there are more cells than the {width} in the header. "
                f"Put quotes around a name or number that holds {header.delimiter!r}."
            )
        cells += [""] * (width - len(cells))
        problem, algorithm, value = wanted = [cells[position] for position in positions]
        if not all(wanted):
            raise InputError(
                f"{source}, row {row}: the {_COLUMNS[wanted.index('')]} is missing. "
                "Fill it in or delete the row."
            )
        # Files that were joined end to end repeat their header.
        if value.casefold() != "value" or _column_names(cells) != header.names:
            yield _Run(row, problem, algorithm, value.replace("−", "-"))


def _refuse_near_twins(runs: list[_Run], source: str) -> None:
    """`CMA` and `cma` may be one algorithm or two, and the ranks depend on which."""
    for column in ("problem", "algorithm"):
        spellings: dict[str, tuple[str, int]] = {}
        for run in runs:
            name = getattr(run, column)
            first, row = spellings.setdefault(name.casefold(), (name, run.row))
            if name != first:
                raise InputError(
                    f"{source}, row {run.row}: the {column} {name!r} differs from {first!r} in "
                    f"row {row} only by letter case. Spell them alike, or rename one."
                )


def _decimal_mark(runs: list[_Run], delimiter: str, source: str) -> str:
    """One mark holds for the whole file, so `0,5` in one row settles `1,234` in another."""
    proofs: dict[str, _Run] = {}
    doubtful: dict[str, _Run] = {}
    for run in runs:
        fitting = [mark for mark, number in _NUMBER.items() if number.fullmatch(run.value)]
        if not fitting:
            raise _not_a_number(run, source)
        if len(fitting) == 1:
            proofs.setdefault(fitting[0], run)
        elif "." in run.value or "," in run.value:
            doubtful.setdefault("." if "." in run.value else ",", run)
    if len(proofs) > 1:
        (mark, first), (other, second) = proofs.items()
        raise InputError(
            f"{source}, row {second.row}: {second.value!r} needs a decimal {_MARK_NAMES[other]}, "
            f"but {first.value!r} in row {first.row} needs a decimal {_MARK_NAMES[mark]}. "
            "Use one of them throughout."
        )
    if proofs:
        return next(iter(proofs))
    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    usual, unusual = ",." if delimiter == ";" else ".,"
    if unusual in doubtful:
        run = doubtful[unusual]
        raise InputError(
            f"{source}, row {run.row}: {run.value!r} is ambiguous, because its "
            f"{_MARK_NAMES[unusual]} may mark decimals or thousands. "
            f"Write {run.value}0 for decimals, or save the numbers without thousands separators."
        )
    return usual


def _not_a_number(run: _Run, source: str) -> InputError:
    return InputError(
        f"{source}, row {run.row}: the value {run.value[:40]!r} is not a finite number. "
        "Write a plain number; for a run that failed, write a penalty."
    )
