"""Telling perfwatch's own outputs in the work tree from the user's changes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from perfwatch.report.marks import is_marked

_START_BYTES = 2000
_STDOUT_AND_STDERR = (1, 2)


def is_output(path: Path, asked_for: Sequence[Path]) -> bool:
    """Whether an earlier check wrote this file, or this one will."""
    if any(path.resolve() == each.resolve() for each in asked_for):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if is_marked(file.read(_START_BYTES).decode(errors="replace")):
                    return True
            return any(os.path.samestat(path.stat(), os.fstat(n)) for n in _STDOUT_AND_STDERR)
    return False
