"""Which files under a folder get opened, by any process. Only Linux tells."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from perfwatch.measure.site import holds_tools

if sys.platform == "linux":
    from inotify_simple import INotify, flags

_MOST_FOLDERS = 2500


class OpenedFiles:
    def __init__(self, notifier: "INotify", folders: Iterable[Path]) -> None:
        self._notifier = notifier
        self._folders: dict[int, Path] = {}
        wanted = list(islice(folders, _MOST_FOLDERS))
        # Whether silence means that nothing was opened.
        self.complete = all([self._add(each) for each in wanted]) and len(wanted) < _MOST_FOLDERS  # noqa: C419

    def drain(self) -> set[Path]:
        """The files opened since the last call."""
        opened = set()
        for event in self._notifier.read(timeout=0):
            if event.wd not in self._folders:
                continue
            path = self._folders[event.wd] / event.name
            if not event.mask & flags.ISDIR:
                opened.add(path)
            elif event.mask & flags.CREATE and event.name == "__pycache__":
                self._add(path)
        return opened

    def _add(self, folder: Path) -> bool:
        with suppress(OSError):
            self._folders[self._notifier.add_watch(folder, flags.OPEN | flags.CREATE)] = folder
            return True
        return not folder.is_dir()


@contextmanager
def watch(root: Path, first: Iterable[Path] = (), *, tools: bool) -> Iterator[OpenedFiles | None]:
    """Watch the folders `first`, then the rest. `tools` includes virtual environments."""
    notifier = None
    if sys.platform == "linux":
        with suppress(OSError):  # A user may have only so many.
            notifier = INotify()
    if notifier is None:
        yield None
        return
    with notifier:
        yield OpenedFiles(notifier, chain(first, _walk(root, tools)))


def _walk(root: Path, tools: bool) -> Iterator[Path]:
    for folder, inside, _ in os.walk(root):
        yield Path(folder)
        inside[:] = [
            name
            for name in inside
            if name != ".git"
            and not name.startswith("perfwatch-")
            and (tools or not holds_tools(Path(folder, name)))
        ]
