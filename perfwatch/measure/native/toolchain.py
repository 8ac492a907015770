"""An environment in which compilers align functions and use their caches, but mix up no sides.

Flags go in through small wrappers, since setting CFLAGS, RUSTFLAGS or -ldflags would replace the
project's own. A wrapper's flag comes first, so that the project's wins.
"""

import itertools
import os
import platform
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import ClassVar

from perfwatch.checkout.git import Git
from perfwatch.measure.process.site import Site, holds_tools

ALIGNMENT = 64
# As a compiler's target names it. Code for another machine is not timed here, and may have no
# room for padding.
MACHINE = platform.machine().replace("arm64", "aarch64")
_FIND_BEHIND = """\
real={path} rest=:$PATH:
case $rest in *:{folder}:*)
    rest=${{rest%%:{folder}:*}}:${{rest#*:{folder}:}}
    rest=${{rest#:}}
    PATH=${{rest%:}} real={name}
esac
"""


class Compiler(ABC):
    """How one language is compiled in a side's tree."""

    # The suffixes of the files that it turns into machine code.
    sources: ClassVar[Collection[str]]
    # A build may call it though the tree has no such file, as for code that is generated.
    serves_any_build: ClassVar[bool] = False

    def __init__(self, site: Site, laid: Sequence[str], *, align: bool) -> None:
        """`laid` are the paths, from the site's folder, that `from_candidate` has replaced."""
        self.site, self.align = site, align
        self.wrappers = site.root.parents[1] / "toolchain"

    @abstractmethod
    def settings(self, env: Mapping[str, str], *, cache: bool) -> Mapping[str, str]:
        """The variables to set. `cache` allows a compiler cache that is off unless asked for."""

    def wrapper(self, name: str, script: str, dated_as: Path | None = None) -> Path:
        if not (path := self.wrappers / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#!/bin/sh\n{script}")
            path.chmod(0o755)
            if dated_as:
                # A cache that the build itself calls takes the wrapper's date for the compiler's.
                os.utime(path, ns=(0, dated_as.stat().st_mtime_ns))
        return path

    def find_behind(self, compiler: Path) -> str:
        """Shell code that sets `$real` to the compiler that a wrapper of its name hides.

        The wrappers leave PATH, or they would call themselves. A build that has remembered a
        wrapper's path may call it with another PATH, which need not lead to the compiler.
        """
        words = {"path": compiler, "name": compiler.name, "folder": self.wrappers}
        return _FIND_BEHIND.format_map({key: shlex.quote(str(each)) for key, each in words.items()})

    def is_own(self, folder: Path) -> bool:
        """A compiler in such a folder is the project itself, and must be called as it is."""
        inside = not folder.is_absolute() or folder.is_relative_to(self.site.root)
        return inside and not holds_tools(folder.parent)

    def path_with_wrappers(self, env: Mapping[str, str]) -> str:
        entries = env.get("PATH", os.defpath).split(os.pathsep)
        if str(self.wrappers) not in entries:
            own = list(itertools.takewhile(self.is_own, map(Path, entries)))
            entries.insert(len(own), str(self.wrappers))
        return os.pathsep.join(entries)


@dataclass(frozen=True)
class Toolchain:
    compilers: Sequence[Compiler]
    cache: bool

    def __call__(self, env: dict[str, str]) -> dict[str, str]:
        for compiler in self.compilers:
            env = {**env, **compiler.settings(env, cache=self.cache)}
        return env


def toolchains(
    kinds: Sequence[type[Compiler]],
    site: Site,
    changed: Sequence[str],
    laid: Sequence[str],
    *,
    align: bool,
) -> tuple[Toolchain, Toolchain]:
    """For the build, and for the runs, since `cargo bench` and `go test` compile.

    With `changed`, both sides get the same compilers. The runs get no cache: one that times a
    compiler would time the cache.
    """
    tracked = Git(site.root).listing("ls-files", "-z", "--recurse-submodules")
    suffixes = {PurePosixPath(path).suffix for path in (*tracked, *changed)}
    used = [kind for kind in kinds if not suffixes.isdisjoint(kind.sources)]
    wanted = (kind for kind in kinds if kind in used or kind.serves_any_build)
    building = [kind(site, laid, align=align) for kind in wanted]
    running = [each for each in building if type(each) in used]
    return Toolchain(building, cache=True), Toolchain(running, cache=False)


def outputs_log(site: Site) -> Path:
    """Where a wrapper may note, one a line, how the paths of the programs it makes begin."""
    return site.root.parent / ".outputs"
