"""Importing the project's modules in a new process, as the suite imports them."""

from __future__ import annotations

import atexit
import os
import sys
from importlib import import_module

from .actions import Actions
from .bytecode import cache_apart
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
        for name in start["unset"]:
            os.environ.pop(name, None)
        cache_apart(start["root"])
        if os.environ.get("DJANGO_SETTINGS_MODULE"):
            _keep_django_from_databases()

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if request["action"] == "record":
            choose = _outermost if request["outermost"] else _importable
            return {"imported": choose(self._modules)}
        work = Timed(lambda: list(map(import_module, self._modules)))
        if request["action"] == "calibrate":
            return {**ONE_CALL, **Meter(work).once(work.call).report()}
        return measure(work, request, turns)


def _keep_django_from_databases() -> None:
    """The settings name the user's own, and an app may use them as it loads."""
    if not _can_import("django.db.backends.base.base"):
        return
    from django.db import OperationalError
    from django.db.backends.base.base import BaseDatabaseWrapper

    usual = BaseDatabaseWrapper.connect

    def connect(db: Any) -> None:
        if not (db.vendor == "sqlite" and db.is_in_memory_db()):
            raise OperationalError("perfwatch keeps imports out of your database.")
        usual(db)

    BaseDatabaseWrapper.connect = connect


def _importable(names: list[str]) -> list[str]:
    return list(filter(_can_import, names))


def _outermost(names: list[str]) -> list[str]:
    """A module is listed after those that it loads. It may need an earlier one to have run."""
    kept = {name for name in names[::-1] + names if name not in sys.modules and _can_import(name)}
    return [name for name in names if name in kept]


def _can_import(name: str) -> bool:
    try:
        import_module(name)
    except BaseException:
        return False
    return True


def main(folder: str) -> None:
    atexit.register(exit_at_once, 0)
    ForkServer(folder, ImportActions(load(f"{folder}/start")).carry_out).serve(fresh=True)
