"""The code that this process has loaded, apart from Python's and perfwatch's own."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_STANDARD = (os.path.dirname(os.__file__), "<frozen")


def file_of(module: object) -> str | None:
    """Without `getattr`, which would make a lazy module load."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return os.path.abspath(file) if isinstance(file, str) else None


def is_standard(file: str) -> bool:
    is_own = os.path.dirname(file) == os.path.dirname(__file__)
    return is_own or ("-packages" not in file and file.startswith(_STANDARD))


def loaded_files() -> Iterator[str]:
    modules = [
        each for name, each in list(sys.modules.items()) if not name.startswith("_perfwatch")
    ]
    for file in filter(None, map(file_of, modules)):
        if not is_standard(file):
            yield file
    yield from mapped_libraries()


def mapped_libraries() -> Iterator[str]:
    with suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        yield from (line[line.index("/") : -1] for line in maps if ".so" in line and "/" in line)


def loaded_places(root: str) -> dict[str, str]:
    """By a name that is the same on both sides. An installed package goes by its folder."""
    files = {name: file_of(module) for name, module in list(sys.modules.items())}
    found = {"Python": os.path.realpath(sys.executable)}
    for name, file in files.items():
        if not file or is_standard(file) or name.startswith("_perfwatch"):
            continue
        if file.startswith(root) and "-packages" not in file:
            found[file[len(root) :]] = file
        elif not files.get(name.rpartition(".")[0]):
            is_package = os.path.basename(file).startswith("__init__.")
            found[name] = os.path.dirname(file) if is_package else file
    return found
