"""Files that could stand in for what the change touches, so that both sides would run one code."""

import filecmp
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from perfwatch.checkout.git import Git
from perfwatch.measure.native import elf
from perfwatch.measure.native.toolchain import outputs_log
from perfwatch.measure.own_code import named_files
from perfwatch.measure.own_code.opened_files import walk
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.site import Site, holds_others_code, holds_tools
from perfwatch.measure.reach.trees import differs
from perfwatch.model.result import SideName

_SEARCHED = re.compile(r".*(PATH|LIB)")
# Beside a `bin`, where an install puts what its programs load.
_INSTALLED = ("lib", "lib64", "lib/*-linux-*", "lib/node_modules", "libexec", "share")
_LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib|node|wasm)$")
_WORD = re.compile(rb"\w{3,}")
_LARGEST_TEXT = 4 * 2**20


class Twin(NamedTuple):
    """A file outside the trees."""

    path: Path
    # What the side would use in its place. None for a file that a side's build wrote.
    own: Path | None = None

    def is_likely(self) -> bool:
        """A stranger may have the name. Any version of one file shares half of its words."""
        if self.own is None:
            return True
        with suppress(OSError):
            one, other = _words(self.path), _words(self.own)
            return bool(one) and 4 * len(one & other) >= len(one) + len(other)
        return False


def missing_products(site: Site, changed: Sequence[str], sources: Collection[str]) -> list[Path]:
    """The machine code that git ignores in the checkout and the tree lacks, if a source changed."""
    if not any(Path(path).suffix in sources for path in changed):
        return []
    ignored = Git(site.checkout).listing(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    tops = (site.checkout / name for name in ignored)
    return sorted(
        file
        for top in filter(site.is_users_code, tops)
        for file in ((top,) if top.is_file() else _files(top))
        if _LIBRARY.search(file.name) or (os.access(file, os.X_OK) and elf.is_program(file))
        if not os.path.lexists(site.root / file.relative_to(site.checkout))
    )


def copies(
    plan: Plan, sites: Mapping[SideName, Site], changed: Sequence[str], products: Sequence[Path]
) -> Iterator[Twin]:
    """Where a run would find them: files with the name, or the content, of one that differs."""
    old, site = sites["baseline"].root, sites["candidate"]
    commands = named_files.commands(plan, site)
    own: dict[str, list[Path]] = {}
    for file in (*_files(site.root, others=False), *products):
        # An install drops the suffix of a script.
        for name in {file.name, file.name.removesuffix(file.suffix)}:
            own.setdefault(name, []).append(file)
    named = {path for command in commands for path in named_files.paths(command) if path.is_file()}
    findable = (path for command in commands[:1] for path in _findable(command, site, own))
    for path in _outside({*named, *findable}, site):
        for file in own.get(path.name, ()):
            if file in products or _differs(file, old, site.root):
                yield Twin(path, file)
    for path in _outside(named, site):
        for name in changed:
            if any(_same_content(path, each.root / name) for each in sites.values()):
                yield Twin(path, site.root / name)


def shared_outputs(sites: Mapping[SideName, Site]) -> Iterator[Twin]:
    """The programs that a compiler made from a side's sources, outside its tree."""
    for site in sites.values():
        log = outputs_log(site)
        starts = map(Path, set(os.fsdecode(log.read_bytes()).splitlines())) if log.exists() else ()
        for start in starts:
            if not start.resolve().is_relative_to(site.root.parent):
                made = (each for each in _listed(start.parent) if start.name in each.name)
                yield from map(Twin, filter(elf.is_program, made))


def _differs(file: Path, old: Path, new: Path) -> bool:
    """A library is loaded through a link, which is the same on both sides."""
    inside = os.path.relpath(os.path.realpath(file), new.resolve())
    return not inside.startswith("../") and differs(old, new, inside)


def _findable(command: Command, site: Site, names: Collection[str]) -> Iterator[Path]:
    """In the folders that are searched, and in those that the project's install would have made."""
    values = (value for name, value in command.env.items() if _SEARCHED.fullmatch(name))
    searched = {Path(each) for value in values for each in value.split(os.pathsep)}
    for folder in filter(Path.is_absolute, searched):
        found = [path for path in _listed(folder) if path.name in names]
        yield from found
        patterns = _INSTALLED if folder.name == "bin" else ()
        for place in (each for pattern in patterns for each in folder.parent.glob(pattern)):
            yield from (path for path in _listed(place) if path.name in names)
            for project in {site.checkout.name, *(path.name for path in found)}:
                yield from (path for path in _files(place / project) if path.name in names)


def _outside(paths: Iterable[Path], site: Site) -> list[Path]:
    workspace = site.root.parents[1]
    files = ((path, path.resolve()) for path in paths if os.path.isfile(path))
    # The guard watches the user's checkout.
    return sorted(
        path
        for path, real in files
        if not real.is_relative_to(workspace) and not site.is_users_code(real)
    )


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return []


def _files(top: Path, *, others: bool = True) -> Iterator[Path]:
    skipped = holds_tools if others else holds_others_code
    return (folder / name for folder, names in walk(top, skipped) for name in names)


def _words(path: Path) -> set[bytes]:
    if elf.is_program(path):
        return set(_WORD.findall(elf.loaded_data(path)))
    with path.open("rb") as file:
        # An installer may rewrite the line that names the interpreter.
        return set(_WORD.findall(re.sub(rb"\A#!.*", b"", file.read(_LARGEST_TEXT))))


def _same_content(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return filecmp.cmp(one, other, shallow=False)
    return False
