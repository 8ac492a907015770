"""Programs that a build puts on PATH outside its tree, as `make install` and `go install` do.

A script that calls one gets the same copy on both sides, and nothing in its command shows that.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from perfwatch.config.schema import Config
from perfwatch.measure.process.site import Site
from perfwatch.model.result import SIDES, SideName


class InstalledPrograms:
    def __init__(self, config: Config) -> None:
        self._config = config
        # By a side's root, what its build wrote, with the digests.
        self._written: dict[Path, set[tuple[Path, bytes]]] = {}

    @contextmanager
    def watching(self, site: Site) -> Iterator[None]:
        """Round the build of one side."""
        before = set(self._stamps(site))
        yield
        written = self._written[site.root] = set()
        for path, _ in set(self._stamps(site)) - before:
            with suppress(OSError), path.open("rb") as content:
                written.add((path, hashlib.file_digest(content, "sha256").digest()))

    def replaced(self, sites: Mapping[SideName, Site]) -> list[Path]:
        """A tool that the first build installs and the second leaves as it is does no harm."""
        old, new = (self._written[sites[side].root] for side in SIDES)
        return sorted(path for path, _ in new - old)

    def _stamps(self, site: Site) -> Iterator[tuple[Path, int]]:
        if self._config.build is None:
            return
        search = site.environment([self._config.env], {"root": str(site.root)}).get("PATH", "")
        for folder in {Path(each) for each in search.split(os.pathsep)}:
            if folder.is_absolute() and not folder.is_relative_to(site.root.parents[1]):
                with suppress(OSError), os.scandir(folder) as entries:
                    files = (each for each in entries if each.is_file())
                    yield from ((Path(each), each.stat().st_ctime_ns) for each in files)
