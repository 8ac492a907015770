"""Folded stacks, which most profilers can give: `main;parse (src/a.py:38) 120` on each line."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.measure.process.site import Site, holds_tools
from perfwatch.model.result import SideName

MAX_PROFILE_BYTES = 50 * MEGABYTE
_LINE = re.compile(r"(?:(.*)\s)?(\d{1,20})")
_FRAME = re.compile(r"(.+?) \((.+?)(?::(\d{1,9}))?\)")


class Frame(NamedTuple):
    function: str
    path: str | None = None
    line: int | None = None


# How often each stack was seen. A stack starts with its outermost call.
Samples = Counter[tuple[Frame, ...]]
# For each side, the samples of each run of the profiler.
Batches = dict[SideName, list[Samples]]


def read_folded(path: Path, source: str) -> Samples:
    samples, frame = Samples(), cache(_frame)
    for number, line in enumerate(read_text(path, MAX_PROFILE_BYTES).splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if not (match := _LINE.fullmatch(line.strip())):
            raise InputError(
                f"Line {number} of {source} is not a stack and its count, like `main;parse 12`."
            )
        names = filter(None, map(str.strip, (match[1] or "").split(";")))
        samples[tuple(map(frame, names))] += int(match[2])
    return +samples


def _frame(text: str) -> Frame:
    match = _FRAME.fullmatch(text)
    return Frame(match[1], match[2], int(match[3] or 0) or None) if match else Frame(text)


def located(samples: Samples, site: Site) -> Samples:
    """With paths from the repository's root. Any other file becomes a part of the name."""
    root = site.root.resolve()

    @cache
    def locate(frame: Frame) -> Frame:
        if frame.path is None:
            return frame
        file = Path(os.path.realpath(site.folder / frame.path))
        if file.is_relative_to(root) and os.path.isfile(file):
            own = file.relative_to(root)
            if not any(holds_tools(root / folder) for folder in own.parents):
                return frame._replace(path=own.as_posix())
        # The folders above these can differ between the sides.
        return Frame(f"{frame.function} ({'/'.join(frame.path.split('/')[-2:])})")

    return gathered((tuple(map(locate, stack)), count) for stack, count in samples.items())


def gathered(stacks: Iterable[tuple[tuple[Frame, ...], int]]) -> Samples:
    samples = Samples()
    for stack, count in stacks:
        samples[stack] += count
    return samples


def joined(batches: Iterable[Samples]) -> Samples:
    return gathered(each for batch in batches for each in batch.items())
