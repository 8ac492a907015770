"""Whether any process opens one of some files. It sees C code too, but only on Linux."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform == "linux":
    from inotify_simple import INotify, flags


class FileWatch:
    def __init__(self, paths: Iterable[Path], stack: ExitStack) -> None:
        # Those whose opens would not be heard of.
        self.unknown = set(paths)
        # All that the calls of `drain` have given.
        self.opened: set[Path] = set()
        self._watched: dict[int, list[Path]] = defaultdict(list)
        if self.unknown and sys.platform == "linux":
            with suppress(OSError):  # A user may have only so many.
                self._notifier = stack.enter_context(INotify())
                folders = set(filter(self._reports, {path.parent for path in self.unknown}))
                self._watch([path for path in self.unknown if path.parent in folders])

    def drain(self) -> set[Path]:
        """Those that were opened since the last call, under any name."""
        opened: set[Path] = set()
        for event in self._notifier.read(timeout=0) if self._watched else ():
            if event.mask & flags.OPEN:
                opened.update(self._watched.pop(event.wd, ()))
            elif event.mask & flags.Q_OVERFLOW:
                self.unknown.update(*self._watched.values())
        self.opened |= opened
        self._watch(opened)
        return opened

    def _watch(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.unknown.add(path)
            with suppress(OSError):
                # One event for each, or a file that is opened often would fill the queue.
                number = self._notifier.add_watch(path, flags.OPEN | flags.ONESHOT)
                self._watched[number].append(path)
                self.unknown.remove(path)

    def _reports(self, folder: Path) -> bool:
        """Some file systems take a watch and never report.

        A folder is tried, since opening a file would mislead all others who watch it.
        """
        with suppress(OSError):
            number = self._notifier.add_watch(folder, flags.OPEN | flags.ONESHOT)
            os.close(os.open(folder, os.O_RDONLY))
            return any(event.wd == number for event in self._notifier.read(timeout=0))
        return False


@contextmanager
def watching_files(paths: Iterable[Path]) -> Iterator[FileWatch]:
    with ExitStack() as stack:
        yield FileWatch(paths, stack)


@contextmanager
def noticing_opens(root: Path, paths: Sequence[str]) -> Iterator[Callable[[], str | None]]:
    """Gives a function that names a file that may have been opened since, if there is one."""
    names = {root / path: path for path in paths}
    with watching_files(names) as watch:
        yield lambda: min((names[each] for each in watch.drain() or watch.unknown), default=None)
