"""Lending the candidate's tests to the baseline, so that an edit to a test is on both sides."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from perfwatch.measure.process.site import Site
from perfwatch.model.result import SideName

# Not `testing`, which is often a part of the library.
_TEST_FOLDERS = {"test", "tests", "bench", "benches", "benchmarks"}
# Byte code is kept by its source's size and time, in whole seconds.
_OLDER_S = 10


def belonging_to_tests(paths: Iterable[str], test_files: Collection[str]) -> list[str]:
    """Test files, each conftest.py, and all that is in a folder such as tests/ that holds some.

    Code that is taken for a test would be the same on both sides, so doubt means no.
    """
    nearest = (
        next((up for up in PurePosixPath(file).parents if up.name in _TEST_FOLDERS), None)
        for file in test_files
    )
    folders = set(filter(None, nearest))

    def belongs(path: PurePosixPath) -> bool:
        is_test = str(path) in test_files and ("test" in path.stem or "bench" in path.stem)
        return is_test or path.name == "conftest.py" or not folders.isdisjoint(path.parents)

    return [path for path in paths if belongs(PurePosixPath(path))]


class Overlay:
    """Other benchmarks and checks use the same tree, so it holds only while the tests run."""

    def __init__(self, sites: Mapping[SideName, Site], scratch: Path, paths: Iterable[str]) -> None:
        self._old, self._new = sites["baseline"].root, sites["candidate"].root
        self._aside = Path(tempfile.mkdtemp(dir=scratch))
        self.paths = [path for path in paths if self._can_lend(path)]

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as undoing:
            for at, path in enumerate(self.paths):
                own, given, kept = self._old / path, self._new / path, self._aside / str(at)
                if own.exists():
                    shutil.move(own, kept)
                    undoing.callback(shutil.move, kept, own)
                if given.exists():
                    for folder in reversed([each for each in own.parents if not each.exists()]):
                        folder.mkdir()
                        undoing.callback(shutil.rmtree, folder, ignore_errors=True)
                    shutil.copy(given, own)
                    undoing.callback(own.unlink, missing_ok=True)
                    time = (kept if kept.exists() else given).stat().st_mtime - _OLDER_S
                    os.utime(own, (time, time))
            yield

    def _can_lend(self, path: str) -> bool:
        """Not a link or a submodule, nor a file that the other side has as a folder."""
        for file in (self._old / path, self._new / path):
            if file.is_symlink() or file.is_dir() or any(map(Path.is_file, file.parents)):
                return False
        return True
