"""Telling perfwatch's own outputs in the work tree from the user's changes."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from perfwatch.workflows.shared.lab import PREPARING

# Outputs are known by their shape and the program's name, whatever their sentences say.
_STARTS = (
    r'\{"format_version": \d+, "passed": ',
    r"### \S+ perfwatch[ :][^\n]+\n.* → ",
    r"perfwatch[ :][^\n]+\n[^\n]+ -> ",
    r"<!doctype html>.*Content-Security-Policy.*<title>\W*perfwatch[ :]",
    PREPARING + r" [^\n]*[0-9a-f]{10}\)?\n",
)
_OUTPUT = re.compile("|".join(_STARTS).encode(), re.DOTALL)
_START_BYTES = 2000
_STDOUT_AND_STDERR = (1, 2)


def is_output(path: Path, asked_for: Sequence[Path]) -> bool:
    """Whether an earlier check wrote this file, or this one will."""
    if any(path.resolve() == each.resolve() for each in asked_for):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if _OUTPUT.match(file.read(_START_BYTES)):
                    return True
            return any(os.path.samestat(path.stat(), os.fstat(n)) for n in _STDOUT_AND_STDERR)
    return False
