"""Importing the project's modules in a new process, as the suite imports them."""

from __future__ import annotations

import atexit
import os
import sys
from importlib import import_module

from .actions import Actions
from .forks import ForkServer, exit_at_once
from .messages import load
from .meter import Meter
from .timed import Timed
from .timing import ONE_CALL, measure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .turns import Turns


class ImportActions(Actions):
    def __init__(self, start: dict[str, Any]) -> None:
        if start["watch"]:
            from .recording import Recorder

            self._recorder = Recorder(start["watch"])
        self._modules = start["modules"]
        sys.path[:] = start["path"]
        # A conftest.py may have set what keeps an import away from the user's own data.
        os.environ.update(start["environment"])
        sys.dont_write_bytecode = False

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if request["action"] == "record":
            return {"imported": [name for name in self._modules if _can_import(name)]}
        work = Timed(lambda: list(map(import_module, self._modules)))
        if request["action"] == "calibrate":
            return {**ONE_CALL, **Meter(work).once(work.call).report()}
        return measure(work, request, turns)


def _can_import(name: str) -> bool:
    try:
        import_module(name)
    except BaseException:
        return False
    return True


def main(folder: str) -> None:
    atexit.register(exit_at_once, 0)
    ForkServer(folder, ImportActions(load(f"{folder}/start")).carry_out).serve(fresh=True)
