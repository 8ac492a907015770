"""Finding the result files in a folder."""

import os
import re
from dataclasses import replace
from pathlib import Path

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE
from perfwatch.model.series import Readout
from perfwatch.readers import criterion
from perfwatch.readers.detect import check_format, read_source
from perfwatch.readers.pooling import pool
from perfwatch.readers.source import SIZE_LIMIT, Source, UnknownFormat
from perfwatch.units import plural

# What harnesses write beside their results, or read through them.
_COMPANION_NAMES = {"benchmarks.json", "machine.json"}
_COMPANION_SUFFIXES = {".dat", ".tdat", ".rdat", ".mdat", ".cdat", ".idat", ".adat"}
_LONGEST_NAME = 255
_REPORT_SUFFIXES = {".csv", ".html", ".md", ".png", ".svg", ".zip"}


def read_path(path: Path, format: str | None) -> Readout:
    check_format(format)
    if not os.path.isdir(path):
        _check_size([path], path)
        return read_source(Source.of_file(path), format)
    paths = _candidates(path, format)
    _check_size(paths, path)
    readings, unknown = [], []
    for file in paths:
        try:
            readings.append(read_source(Source.of_file(file), format))
        except UnknownFormat:
            if file.name not in _COMPANION_NAMES:
                unknown.append(file)
    if not readings:
        kind = f"{format} results" if format else "results in a format that perfwatch knows"
        raise InputError(f"The folder {path} holds no {kind}. Check the path.")
    reading = pool(readings, str(path))
    if not unknown:
        return reading
    notice = f"No results in {plural(len(unknown), 'file')} of {path}, such as {unknown[0].name}."
    return replace(reading, notices=(*reading.notices, notice))


def _candidates(folder: Path, format: str | None) -> list[Path]:
    paths = []
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        folders[:] = _in_order(folders)
        paths += [Path(parent, name) for name in _in_order(names)]
    if format in (None, "criterion") and (samples := criterion.latest_samples(folder, paths)):
        return samples
    return [path for path in paths if _may_hold_results(path)]


def _in_order(names: list[str]) -> list[str]:
    """Run 2 comes before run 10. Hidden names are left out."""

    def padded(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda number: number[0].zfill(_LONGEST_NAME), name), name

    return sorted((name for name in names if not name.startswith(".")), key=padded)


def _may_hold_results(path: Path) -> bool:
    if path.suffix in _COMPANION_SUFFIXES | _REPORT_SUFFIXES or not path.is_file():
        return False
    # An empty log is normal, whereas an empty result file is a run that crashed.
    return path.suffix not in (".log", ".err") or path.stat().st_size > 0


def _check_size(paths: list[Path], place: Path) -> None:
    if sum(path.stat().st_size for path in paths if os.path.isfile(path)) > SIZE_LIMIT:
        raise InputError(
            f"{place} is larger than the limit of {SIZE_LIMIT / MEGABYTE:g} MB. "
            "Split the suite, or save fewer samples."
        )


def _unreadable(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
