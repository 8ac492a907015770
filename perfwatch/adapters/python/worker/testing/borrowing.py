"""Running tests that were written for unittest's runner or Django's, with no pytest installed."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Spares:
    """It is asked last, so whatever the project has installed wins."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None

    def find_distributions(self, context: Any = None) -> Any:
        """pytest asks for their versions. It must not find perfwatch's other plugins."""
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        if (name := getattr(context, "name", None)) not in self._folders:
            return ()
        own = DistributionFinder.Context(name=name, path=[self._folders[name]])
        return MetadataPathFinder().find_distributions(own)


class _Configured(BaseException):
    """Ends a script before it runs the tests."""


def borrow_missing(spares: dict[str, Any], arguments: list[str]) -> list[str]:
    """Returns the arguments that pytest then needs."""
    folders = dict(spares["folders"]) if sys.version_info >= spares["oldest"] else {}
    plugin = {"pytest_django": folders.pop("pytest_django")} if "pytest_django" in folders else {}
    if find_spec("pytest") is None:
        sys.meta_path.append(_Spares(folders))
    if any(each.split("=")[0] == "--ds" for each in arguments) and not find_spec("pytest_django"):
        sys.meta_path.append(_Spares(plugin))
        return ["-ppytest_django.plugin", *arguments]
    return arguments


def configure_by_script(arguments: list[str]) -> list[str]:
    """Runs the script of `--ds=runtests.py` until it has made the settings. Returns the rest."""
    named = [each for each in arguments if each.startswith("--ds=") and each.endswith(".py")]
    for script in (each.partition("=")[2] for each in named):
        import runpy

        import django

        def stop(*args: object, **options: object) -> None:
            raise _Configured

        usual, django.setup = (django.setup, sys.argv), stop
        sys.argv = [script]
        sys.path.insert(1, os.path.dirname(os.path.abspath(script)))
        with suppress(_Configured):
            runpy.run_path(os.path.abspath(script), run_name="__main__")
        django.setup, sys.argv = usual
    return [each for each in arguments if each not in named]
