"""Imports one module of a suite, then carries out each request in a fork of itself.

It shares a folder with perfwatch. A byte on the FIFO `wake` announces the file `request`, and a
message on the FIFO `done` announces the file `report`.
"""

from __future__ import annotations

import atexit

from .actions import AsvActions
from .bytecode import cache_apart
from .forks import ForkServer, exit_at_once
from .messages import load


def main(folder: str) -> None:
    # Runs last, and saves the time that freeing a large import takes.
    atexit.register(exit_at_once, 0)
    start = load(f"{folder}/start")
    cache_apart(start["root"])
    kind = AsvActions
    if start["watch"]:
        from .recorded_suite import RecordedAsvActions as kind
    ForkServer(folder, kind(start, folder).carry_out).serve(fresh=start["fresh"])
