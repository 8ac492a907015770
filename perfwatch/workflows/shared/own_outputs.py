"""Telling perfwatch's own outputs in the work tree from the user's changes."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_HEADLINE = rb"perfwatch( shard \d+/\d+)? (passed|failed|could not check|was interrupted): "
_STARTS = (
    rb'\{"format_version": \d+, "passed": ',
    rb"(### \S+ )?" + _HEADLINE,
    rb"<!doctype html>.*<title>\W*" + _HEADLINE,
    rb"Preparing [^\n]+\n(Preparing [^\n]+\n)?Measuring\n",
)
_OUTPUT = re.compile(b"|".join(_STARTS), re.DOTALL)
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
