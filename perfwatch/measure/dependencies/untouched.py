"""Noticing that a folder of the user's packages has changed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# Running a program fills these, as it would without perfwatch.
_CACHES = frozenset(("__pycache__", ".cache", ".vite", ".vite-temp", ".tmp"))


class UsersPackages:
    """Installers add, remove or replace a folder's own entries, so nothing deeper is read."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._seen = {folder: _entries(folder) for folder in folders}

    def changed(self) -> list[Path]:
        found = set()
        for folder, before in self._seen.items():
            found |= {folder / name for name, *_ in before ^ _entries(folder)}
        return sorted(found)


def _entries(folder: Path) -> set[tuple[str, int, int]]:
    found = set()
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in (each for each in entries if each.name not in _CACHES):
            status = entry.stat(follow_symlinks=False)
            # A package's folder gets a new time whenever bytecode is first written in it.
            is_package = entry.is_dir(follow_symlinks=False) and not entry.name.endswith("-info")
            found.add((entry.name, status.st_ino, 0 if is_package else status.st_mtime_ns))
    return found
