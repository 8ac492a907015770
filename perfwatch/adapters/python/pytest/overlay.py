"""Lending one side's tests to the other, so that an edit to a test is on both sides or on none."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from zlib import crc32

from perfwatch.measure.process.site import Site
from perfwatch.model.result import SideName

# Byte code is kept by its source's size and time, in whole seconds. So each content that is lent
# gets a time of its own, up to this much earlier.
_MOST_OLDER_S = 10**7


class Version(StrEnum):
    """Whose tests the sides run."""

    CANDIDATE = "candidate"
    BASELINE = "baseline"
    # Each side runs its own.
    OWN = "own"


class Overlay:
    """Other benchmarks and checks use the same trees, so it holds only while the tests run."""

    def __init__(self, sites: Mapping[SideName, Site], scratch: Path, paths: Iterable[str]) -> None:
        self._roots = sites["baseline"].root, sites["candidate"].root
        self._aside = Path(tempfile.mkdtemp(dir=scratch))
        self.paths = [path for path in paths if self._can_lend(path)]
        self.version = Version.OWN
        self._undoing = ExitStack()

    @property
    def borrower(self) -> SideName | None:
        """The side that has the other's files now."""
        if self.version is Version.OWN or not self.paths:
            return None
        return "baseline" if self.version is Version.CANDIDATE else "candidate"

    @contextmanager
    def applied(self, version: Version) -> Iterator[None]:
        """It may be nested, and the innermost holds."""
        outer = self.version
        try:
            self._switch(version)
            yield
        finally:
            self._switch(outer)

    def _switch(self, version: Version) -> None:
        if version is self.version:
            return
        self._undoing.close()
        self.version = version
        if version is not Version.OWN:
            taker, giver = self._roots if version is Version.CANDIDATE else self._roots[::-1]
            for at, path in enumerate(self.paths):
                self._lend(giver / path, taker / path, self._aside / str(at))

    def _lend(self, given: Path, own: Path, kept: Path) -> None:
        undoing = self._undoing
        if own.exists():
            shutil.move(own, kept)
            undoing.callback(shutil.move, kept, own)
        if given.exists():
            for folder in reversed([each for each in own.parents if not each.exists()]):
                folder.mkdir()
                undoing.callback(shutil.rmtree, folder, ignore_errors=True)
            shutil.copy(given, own)
            undoing.callback(own.unlink, missing_ok=True)
            older_s = 1 + crc32(own.read_bytes() if own.suffix == ".py" else b"") % _MOST_OLDER_S
            time = (kept if kept.exists() else given).stat().st_mtime - older_s
            os.utime(own, (time, time))

    def _can_lend(self, path: str) -> bool:
        """Not a link or a submodule, nor a file that the other side has as a folder."""
        for file in (root / path for root in self._roots):
            if file.is_symlink() or file.is_dir() or any(map(Path.is_file, file.parents)):
                return False
        return True
