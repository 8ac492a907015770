"""Imports one module of a suite, then carries out each request in a fork of itself.

It shares a folder with perfwatch. A byte on the FIFO `wake` announces the file `request`, and a
message on the FIFO `done` announces the file `report`.
"""

from __future__ import annotations

import atexit

from .actions import Suite
from .forks import Server, exit_at_once
from .messages import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def main(folder: str) -> None:
    # Runs last, and saves the time that freeing a large import takes.
    atexit.register(exit_at_once, 0)
    start = load(f"{folder}/start")
    kind = Suite
    if start["watch"]:
        from .recorded_suite import RecordedSuite as kind
    serve(folder, kind(start, folder).carry_out, fresh=start["fresh"])


def serve(
    folder: str, carry_out: Callable[[dict[str, Any]], dict[str, Any]], *, fresh: bool
) -> None:
    """With `fresh`, or if a fork would lose threads, it carries out one request in this process."""
    Server(folder, carry_out).serve(fresh=fresh)
