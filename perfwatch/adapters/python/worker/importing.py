"""Importing the project's modules in a new process, as the suite imports them."""

from __future__ import annotations

import atexit
import os
import sys
from importlib import import_module

from . import django_start
from .actions import Actions
from .bytecode import cache_apart
from .fence import Fence
from .forks import ForkServer, exit_at_once
from .messages import load
from .meter import Meter
from .timed import Timed
from .timing import ONE_CALL, measure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .turns import Turns


class ImportActions(Actions):
    def __init__(self, start: dict[str, Any], folder: str) -> None:
        if start["watch"]:
            from .recording import Recorder

            self._recorder = Recorder(start["watch"])
        self._modules = start["modules"]
        sys.path[:] = start["path"]
        # A conftest.py may have set what keeps an import away from the user's own data.
        os.environ.update(start["environment"])
        for name in start["unset"]:
            os.environ.pop(name, None)
        cache_apart(start["root"])
        has_django = start["django"] or os.environ.get("DJANGO_SETTINGS_MODULE")
        self._django = start["django"] if has_django else None
        # The suite's monkeypatches cannot be made here, and they may be what protects the user.
        self._fence = Fence([os.path.dirname(os.path.dirname(start["root"])), folder])
        self._has_failed = False

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if request["action"] == "record":
            names = self._outermost() if request["outermost"] else self._modules
            imported = list(filter(self._can_import, names))
            refusals = self._fence.refusals
            return {"imported": imported, "has_failed": self._has_failed, "refusals": refusals}
        work = Timed(lambda: list(map(self._import, self._modules)))
        if request["action"] == "calibrate":
            return {**ONE_CALL, **Meter(work).once(work.call).report()}
        return measure(work, request, turns)

    def _outermost(self) -> Iterator[str]:
        """A module is listed after those that it loads. It may need an earlier one to have run."""
        modules = [name for name in self._modules if name != django_start.SETUP]
        yield from set(self._modules) - set(modules)
        yield from (name for name in modules[::-1] + modules if name not in sys.modules)

    def _can_import(self, name: str) -> bool:
        try:
            self._import(name)
        except BaseException:
            self._has_failed = True
            return False
        return True

    def _import(self, name: str) -> object:
        self._fence.is_closed = True
        # Under the clock, since it loads much of Django and of what Django depends on.
        if self._django is not None:
            django_start.prepare(self._django)
            self._django = None
        if name == django_start.SETUP:
            return import_module("django").setup()
        return import_module(name)


def main(folder: str) -> None:
    atexit.register(exit_at_once, 0)
    ForkServer(folder, ImportActions(load(f"{folder}/start"), folder).carry_out).serve(fresh=True)
