"""What tests print. pytest does not capture it, so that the launcher's limit holds for it."""

from __future__ import annotations

import os

_MOST_KEPT = 1_000_000
_logs: list[int] = []


def hold_logs() -> None:
    """Before a test can put a file of its own in the place of stdout."""
    _logs.extend(map(os.dup, (1, 2)))


def forget_output() -> None:
    """Between calls: a test must not reach the limit only because it is repeated."""
    for log in _logs:
        if os.lseek(log, 0, os.SEEK_CUR) > _MOST_KEPT:
            os.ftruncate(log, os.lseek(log, 0, os.SEEK_SET))
