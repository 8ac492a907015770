"""Giving a side's tree a copy of the `node_modules` of the user's checkout.

Links would be quicker, but tools such as `prisma generate` and `patch-package` write into packages,
and do so in place, which even a hard link passes on. So no link ever leads to the user's files.
Where no command of the user's runs, a side's files are hard links to the first side's copies.
"""

import json
import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from perfwatch.errors import BuildError
from perfwatch.measure.process.site import Site

NAME = "node_modules"
# What each installer leaves there.
RECORDS = {
    "pnpm": ".modules.yaml",
    "berry": ".yarn-state.yml",
    "yarn": ".yarn-integrity",
    "npm": ".package-lock.json",
}
# In each copy.
_MARK = ".perfwatch-copy"
# Beside the sides: a link to the tree whose copies the later ones share.
_FIRST_COPY = ".first-node-modules"
# Other names with a dot are records, and caches of the user's code. `yarn run` needs its record.
_HIDDEN_BUT_NEEDED = (".bin", ".bun", ".deno", ".pnpm", ".prisma", ".store", RECORDS["berry"])
_LOCAL = re.compile(r"(?:file|link|portal):(.*)|(\.\.?/.*)")
# A package with its dependencies, in the store that pnpm may keep for all of a user's projects.
_IN_GLOBAL_STORE = re.compile(rf".*/v\d+/links/(.+?/{NAME})(?=/)")


def has_own(folder: Path) -> bool:
    """Whether an installer has run in this folder of a side's tree."""
    modules = folder / NAME
    is_copy = (modules / _MARK).exists()
    names = (name for name in RECORDS.values() if not (is_copy and name in _HIDDEN_BUT_NEEDED))
    records = [folder / ".pnp.cjs", *(modules / name for name in names)]
    return any(map(os.path.exists, records)) or (not is_copy and any(modules.glob("[!.]*")))


def packages_in(modules: Path) -> Iterator[Path]:
    yield from modules.glob("[!.@]*")
    yield from modules.glob("@*/*")


def manifest(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        content = json.loads((folder / "package.json").read_bytes())
        return content if isinstance(content, dict) else {}
    return {}


def _asked(folder: Path) -> dict[str, str]:
    tables = map(manifest(folder).get, ("dependencies", "optionalDependencies", "devDependencies"))
    return {k: str(v) for table in tables if isinstance(table, dict) for k, v in table.items()}


class Copier:
    """In its copies, the packages of the repository lead to the side's own code."""

    def __init__(self, site: Site, projects: Collection[Path], *, shares: bool = False) -> None:
        """`projects` are the folders with a package.json, from the root.

        It `shares` if nothing is going to write into the copies.
        """
        self._site, self._projects = site, projects
        self._first = site.root.parents[1] / _FIRST_COPY if shares else None
        # By where it really lies, the side's version of each folder of the user's packages.
        self._own = {(site.checkout / p / NAME).resolve(): site.root / p / NAME for p in projects}
        self._installed_sources = dict(self._find_installed_sources())
        self._steps: deque[Callable[[], None]] = deque()

    def fill(self, places: Iterable[Path]) -> None:
        """Copy the packages that the checkout has in these folders, where the side has no copy."""
        for place in places:
            users, own = (each / place / NAME for each in (self._site.checkout, self._site.root))
            if not (own / _MARK).exists() and not own.is_symlink():
                self._steps.append(partial(self._copy_modules, users.resolve(), own))
        try:
            while self._steps:
                self._steps.popleft()()
        except OSError as error:
            raise BuildError(
                f"Your {NAME} could not be copied: {error}. Make it readable, or set TMPDIR to a "
                "folder that has room for a copy on each side."
            ) from error
        if self._first and not self._first.is_symlink():
            self._first.symlink_to(self._site.root)

    def _find_installed_sources(self) -> Iterator[tuple[Path, Path]]:
        """Each copy that an installer made of a folder of the repository, with that folder."""
        site = self._site
        named = {str(manifest(site.root / each).get("name")): each for each in self._projects}
        for project in self._projects:
            for name, wanted in _asked(site.checkout / project).items():
                source = named.get(name) if wanted.startswith("workspace:") else None
                if local := _LOCAL.fullmatch(wanted):
                    source = Path(os.path.normpath(project / (local[1] or local[2] or "")))
                if source is None or not (site.checkout / source).is_dir():
                    continue
                found = _resolve(name, site.checkout / project)
                is_inside = site.is_users_code(Path(os.path.normpath(site.checkout / source)))
                if is_inside and found and not site.is_users_code(found):
                    yield found, source

    def _copy_modules(self, source: Path, target: Path) -> None:
        target.mkdir(parents=True, exist_ok=True)
        (target / _MARK).touch()
        with os.scandir(source) as entries:
            for entry in entries:
                is_needed = not entry.name.startswith(".") or entry.name in _HIDDEN_BUT_NEEDED
                if is_needed and not os.path.lexists(target / entry.name):
                    self._copy(entry, str(target / entry.name))

    def _copy(self, entry: os.DirEntry[str], target: str) -> None:
        if entry.is_symlink():
            leads_to = os.path.join(os.path.dirname(entry.path), os.readlink(entry))
            self._link(target, self._sides_version(Path(os.path.normpath(leads_to))))
        elif entry.is_file() and os.path.dirname(target).endswith("/.bin"):
            self._turn_script(Path(shutil.copy2(entry, target)))
        elif entry.is_file():
            self._copy_file(entry, target)
        elif source := self._installed_sources.get(Path(entry)):
            self._link(target, self._site.root / source)
            self._steps.append(partial(self._give_dependencies, Path(entry), source))
        elif entry.is_dir():
            os.mkdir(target)
            with os.scandir(entry) as entries:
                for each in entries:
                    self._copy(each, f"{target}/{each.name}")

    def _copy_file(self, entry: os.DirEntry[str], target: str) -> None:
        with suppress(OSError):
            if self._first:
                os.link(f"{self._first}{target.removeprefix(str(self._site.root))}", target)
                return
        shutil.copy2(entry, target)

    def _link(self, link: str | Path, target: Path) -> None:
        """Relative inside the tree, as an installer would have made it."""
        is_inside = target.is_relative_to(self._site.root)
        os.symlink(os.path.relpath(target, os.path.dirname(link)) if is_inside else target, link)

    def _sides_version(self, path: Path) -> Path:
        site = self._site
        if (stored := _IN_GLOBAL_STORE.match(str(path))) and Path(stored[0]) not in self._own:
            own = self._own[Path(stored[0])] = site.root / NAME / ".global-store" / stored[1]
            if os.path.isdir(stored[0]):
                self._steps.append(partial(self._copy_modules, Path(stored[0]), own))
        for each in (path, *path.parents):
            if each in self._own:
                return self._own[each] / path.relative_to(each)
        real = Path(os.path.realpath(path))
        return site.root / real.relative_to(site.checkout) if site.is_users_code(real) else path

    def _turn_script(self, script: Path) -> None:
        """pnpm's scripts name the folders of packages by their full paths."""
        if (content := script.read_bytes()).startswith(b"#!/bin/sh"):
            own = (os.fsencode(f"{each}/") for each in (self._site.checkout, self._site.root))
            mode = script.stat().st_mode
            script.unlink()
            script.write_bytes(content.replace(next(own), next(own)))
            script.chmod(mode)

    def _give_dependencies(self, installed: Path, source: Path) -> None:
        """The folder itself may have no packages, so it gets those that its copy would find."""
        own = self._site.root / source / NAME
        if (installed / NAME).is_dir():
            self._copy_modules(installed / NAME, own)
        for path in packages_in(_modules_around(installed)):
            link = own / path.relative_to(_modules_around(installed))
            link.parent.mkdir(parents=True, exist_ok=True)
            (own / _MARK).touch()
            if not os.path.lexists(link):
                self._link(link, self._sides_version(path))


def _resolve(name: str, folder: Path) -> Path | None:
    """Where Node finds a package."""
    paths = (each / NAME / name for each in (folder, *folder.parents))
    return next((Path(os.path.realpath(path)) for path in paths if os.path.exists(path)), None)


def _modules_around(package: Path) -> Path:
    return package.parents[1] if package.parent.name.startswith("@") else package.parent
