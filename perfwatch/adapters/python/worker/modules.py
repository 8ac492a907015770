"""Finding and importing the files of a suite."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import ModuleType

_MAY_HOLD_BENCHMARKS = (
    rb"(?m)^class\s|(^|def\s+)(bench|time|timeraw|track|mem|peakmem)_\w+\s*[(=]|benchmark_name"
)


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def module_files(suite: str) -> Iterator[tuple[str, str]]:
    """Each module's name and file. They are named from the suite's folder; a file has no name."""
    if not os.path.isdir(suite):
        yield "", suite
    for folder, folders, files in os.walk(suite):
        folders[:] = sorted(
            name
            for name in folders
            if "." not in name and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        )
        for path in filter(_belongs, (os.path.join(folder, file) for file in sorted(files))):
            parts = os.path.relpath(path, suite)[:-3].split(os.sep)
            yield ".".join(part for part in parts if part != "__init__"), path


def _belongs(path: str) -> bool:
    """Outside a package there may be scripts, which importing would run."""
    import re

    folder, file = os.path.split(path)
    if not file.endswith(".py") or file.startswith(".") or file == "__main__.py":
        return False
    with open(path, "rb") as source:
        return _is_package(folder) or bool(re.search(_MAY_HOLD_BENCHMARKS, source.read()))


class Modules:
    def __init__(self, path: str, root: str, scratch: str) -> None:
        self._path, self._scratch = path, scratch
        self._folder = path if os.path.isdir(path) else os.path.dirname(path)
        top = self._folder
        while top != root and _is_package(top) and _is_package(os.path.dirname(top)):
            top = os.path.dirname(top)
        parts = os.path.relpath(path, top).removesuffix(".py").split(os.sep)
        self._top, self._root = top, root
        self._parts = [part for part in parts if part not in (".", "__init__")]
        # Last, so that a file such as bench/json.py hides nothing.
        sys.path += [self._folder] if top == root else [os.path.dirname(top), self._folder]

    def load(self, name: str) -> ModuleType:
        return import_module(".".join(filter(None, (self._package(), *self._parts, name))))

    def holds(self, member: object) -> bool:
        """Whether a function or class was defined in the suite. A `partial` counts as such."""
        home = sys.modules.get(getattr(member, "__module__", None) or "")
        file = getattr(home, "__file__", None) or ""
        is_named = hasattr(member, "__qualname__")
        return not is_named or file == self._path or file.startswith(self._path + os.sep)

    def _package(self) -> str:
        """Make the top folder importable, whatever else is installed under its name."""
        parent, name = os.path.split(self._top)
        if _is_package(self._top) and self._top != self._root and "." not in name:
            sys.meta_path.insert(0, _Only(name, parent))
            return name
        rival = PathFinder.find_spec(name)
        if self._top == self._root or "." in name or (rival and rival.origin):
            # A real file, so that a process started with "spawn" can import it too.
            name = "_perfwatch_suite"
            if name not in sys.modules:
                folder = os.path.join(self._scratch, "alias")
                os.makedirs(folder, exist_ok=True)
                with open(os.path.join(folder, f"{name}.py"), "w") as file:
                    file.write(f"__path__ = [{self._top!a}]\n")
                sys.path.append(folder)
        return name


class _Only:
    """An import hook that looks for one package in one folder."""

    def __init__(self, name: str, folder: str) -> None:
        self._name, self._folder = name, folder

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folder]) if name == self._name else None
