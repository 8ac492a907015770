"""The code that this process has loaded, apart from Python's and perfwatch's own."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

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
    with suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        yield from (line[line.index("/") : -1] for line in maps if ".so" in line and "/" in line)


def digest(texts: Iterable[str]) -> int:
    from zlib import crc32

    return crc32(ascii(sorted(set(texts))).encode())
