"""Which changed files a build or a benchmark's runs read. Only Linux tells."""

import glob
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from perfwatch.model.coverage import FilesRead
from perfwatch.model.sampling import Batch, Order, PairSource

if sys.platform == "linux":
    from inotify_simple import INotify, flags


@contextmanager
def noting_reads(read: FilesRead, root: Path, paths: Iterable[str]) -> Iterator[None]:
    wanted = [path for path in paths if path not in read.paths and (root / path).is_file()]
    if not wanted or sys.platform != "linux":
        read.unknown.update(wanted)
        yield
        return
    with ExitStack() as stack:
        watched = {}
        try:
            notifier = stack.enter_context(INotify())
            for path in wanted:
                for file in (root / path, *_byte_code(root / path)):
                    # One event a file, or a busy run would overflow the queue.
                    watched[notifier.add_watch(file, flags.OPEN | flags.ONESHOT)] = path
        except OSError:  # A user may have only so many.
            read.unknown.update(set(wanted) - set(watched.values()))
        try:
            yield
        finally:
            events = notifier.read(timeout=0) if watched else ()
            read.paths.update(watched[each.wd] for each in events if each.mask & flags.OPEN)


def _byte_code(file: Path) -> Iterable[Path]:
    return (file.parent / "__pycache__").glob(f"{glob.escape(file.stem)}.*.pyc")


class NotedSource:
    """A source of pairs, with the changed files that its runs read in the candidate's tree."""

    def __init__(self, source: PairSource, root: Path, paths: Sequence[str]) -> None:
        self._source, self._root, self._paths = source, root, paths
        self.jobs, self.read = source.jobs, FilesRead()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        with noting_reads(self.read, self._root, self._paths):
            yield from self._source.take(orders)
