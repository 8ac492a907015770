"""Which files under a folder get opened, by any process. Only Linux tells."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from perfwatch.measure.process.site import holds_tools

if sys.platform == "linux":
    from inotify_simple import INotify, flags

# Each watch is taken from an allowance that the user's other programs share. A side's tree is
# watched for moments, and the checkout for the whole check.
MOST_FOLDERS_OF_A_TREE = 20_000
_MOST_FOLDERS_OF_THE_CHECKOUT = 2500


class ChangedFiles:
    """The places in the user's checkout of the paths that differ between the sides."""

    def __init__(self, checkout: Path, changed: Iterable[str]) -> None:
        self._paths = {checkout / path for path in changed}
        parents = sorted({path.parent for path in self._paths})
        self.folders = [*parents, *(folder / "__pycache__" for folder in parents)]

    def __contains__(self, path: Path) -> bool:
        """For a submodule, any file inside it."""
        return not self._paths.isdisjoint((path, *path.parents))


class OpenedFiles:
    def __init__(self, notifier: "INotify", folders: Iterable[Path], most: int) -> None:
        self._notifier = notifier
        self._folders: dict[int, Path] = {}
        wanted = list(islice(folders, most))
        # Whether silence means that nothing was opened.
        self.complete = all([self._add(each) for each in wanted]) and len(wanted) < most  # noqa: C419

    def drain(self) -> set[Path]:
        """The files opened since the last call. Byte code stands for its source."""
        opened = set()
        for event in self._notifier.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                self.complete = False
            if event.wd not in self._folders:
                continue
            path = self._folders[event.wd] / event.name
            if not event.mask & flags.ISDIR:
                opened.add(_source_of(path))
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
        most = MOST_FOLDERS_OF_A_TREE if tools else _MOST_FOLDERS_OF_THE_CHECKOUT
        folders = (folder for folder, _ in walk(root, None if tools else holds_tools))
        yield OpenedFiles(notifier, chain(first, folders), most)


def _source_of(path: Path) -> Path:
    if path.parent.name == "__pycache__":
        return path.parent.with_name(f"{path.name.partition('.')[0]}.py")
    return path


def walk(root: Path, skipped: Callable[[Path], bool] | None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files."""
    for folder, inside, names in os.walk(root):
        yield Path(folder), names
        inside[:] = [
            name
            for name in inside
            if name != ".git"
            and not name.startswith("perfwatch-")
            and not (skipped and skipped(Path(folder, name)))
        ]
