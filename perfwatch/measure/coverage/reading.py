"""Which changed files a benchmark's runs use, themselves or as built. Only Linux tells."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from perfwatch.measure.process.site import Site
from perfwatch.measure.reach.opens import watching_files
from perfwatch.model.coverage import FilesRead
from perfwatch.model.sampling import Batch, Order, PairSource

# Each watch is taken from an allowance that the user's other programs share.
_MOST_OUTPUTS = 2000


@contextmanager
def noting_reads(read: FilesRead, root: Path, paths: Iterable[str]) -> Iterator[None]:
    wanted = [path for path in paths if path not in read.paths and (root / path).is_file()]
    names = {file: path for path in wanted for file in (root / path, *_byte_code(root / path))}
    with watching_files(names) as watch:
        try:
            yield
        finally:
            read.paths.update(names[file] for file in watch.drain())
            read.unknown.update(names[file] for file in watch.unknown)


def _byte_code(file: Path) -> Iterable[Path]:
    return (file.parent / "__pycache__").glob(f"{glob.escape(file.stem)}.*.pyc")


def file_stamps(site: Site) -> dict[str, int]:
    """When each of a side's files last changed. Its environment and targets lie beside its tree."""
    stamps = {}
    for folder, inside, names in os.walk(site.root.parent):
        # Byte code stands for its source alone.
        inside[:] = set(inside) - {".git", "__pycache__"}
        for path in (os.path.join(folder, name) for name in names):
            with suppress(OSError):
                stamps[path] = os.lstat(path).st_ctime_ns
    return stamps


def written_since(site: Site, before: Mapping[str, int]) -> list[Path]:
    """The latest first, since a build ends with what it is for."""
    now = file_stamps(site)
    written = (path for path, stamp in now.items() if before.get(path) != stamp)
    return list(map(Path, sorted(written, key=now.__getitem__, reverse=True)))


class NotedSource:
    """A source of pairs, with the changed files that its runs use on the candidate's side."""

    def __init__(self, source: PairSource, site: Site, paths: Sequence[str]) -> None:
        self._source, self._site, self._paths = source, site, paths
        self.jobs, self.read = source.jobs, FilesRead()
        self._outputs = site.build_outputs if paths else ()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        with noting_reads(self.read, self._site.root, self._paths), self._noting_outputs():
            yield from self._source.take(orders)

    @contextmanager
    def _noting_outputs(self) -> Iterator[None]:
        """What the build read counts once a run uses something that the build wrote."""
        inputs, has_more = self._site.build_inputs, len(self._outputs) > _MOST_OUTPUTS
        files = [path for path in self._outputs[:_MOST_OUTPUTS] if os.path.isfile(path)]
        with watching_files(files) as watch:
            try:
                yield
            finally:
                is_used = bool(watch.drain())
        if is_used:
            self.read.paths |= inputs.paths
            self.read.unknown |= inputs.unknown
            self._outputs = ()
        elif watch.unknown or has_more or any(map(Path.is_socket, self._outputs)):
            # A run can use a socket without opening it.
            self.read.unknown |= inputs.possibly
