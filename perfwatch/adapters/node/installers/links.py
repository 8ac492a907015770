"""Letting a side's tree use the `node_modules` of the user's checkout, through links."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from perfwatch.measure.process.site import Site

NAME = "node_modules"
# In each folder of links.
_MARK = ".perfwatch-links"
# Other names with a dot are caches and an installer's records, which a run may write to.
_HIDDEN_BUT_NEEDED = (".bin", ".pnpm", ".prisma", ".store")
_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_LOCAL = re.compile(r"(?:file|link|portal):(.*)|(\.\.?/.*)")
_GUARD = """#!/bin/sh
# An installer would write through the links to the user's packages, so they go before it starts.
installs={bare}
last=
for word; do
    [ "$last" != --cwd ] || word=-
    last=$word
    case $word in
    ci | i | it | install | clean-install | install-test | add | up | update | upgrade | rm | \\
        remove | uninstall | rebuild | dedupe | prune | focus) installs=yes; break ;;
    run | run-script | exec | test | -v | --version) installs=; break ;;
    -*) ;;
    *) installs= ;;
    esac
done
[ -z "$installs" ] || for folder in {folders}; do
    [ ! -e "$folder/{mark}" ] || rm -rf "$folder"
done
{variables} exec {program} "$@"
"""
# Or pnpm would start an install of its own before a script.
_PNPM_VARIABLES = "npm_config_verify_deps_before_run=false pnpm_config_verify_deps_before_run=false"


def has_own(folder: Path) -> bool:
    """Whether an installer has run in this folder of a side's tree."""
    modules = folder / NAME
    if (modules / _MARK).exists():
        return False
    records = [folder / ".pnp.cjs", *(modules / name for name in _RECORDS)]
    return any(map(os.path.exists, records)) or any(modules.glob("[!.]*"))


def packages_in(modules: Path) -> Iterator[Path]:
    yield from modules.glob("[!.@]*")
    yield from modules.glob("@*/*")


def manifest(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        content = json.loads((folder / "package.json").read_bytes())
        return content if isinstance(content, dict) else {}
    return {}


def _asked(folder: Path, *kinds: str) -> dict[str, str]:
    content = manifest(folder)
    tables = (content.get(kind) for kind in ("dependencies", "optionalDependencies", *kinds))
    return {k: str(v) for table in tables if isinstance(table, dict) for k, v in table.items()}


def guarded(site: Site, places: Iterable[Path], find: Callable[[str], str | None]) -> Site:
    """The site with a script in front of each installer, which may hide in a Makefile."""
    guards = site.root.parent / ".installers"
    guards.mkdir(exist_ok=True)
    folders = shlex.join(str(site.root / place / NAME) for place in places)
    for name in ("npm", "pnpm", "yarn", "bun", "corepack"):
        if program := find(name):
            script = _GUARD.format(
                bare="yes" if name == "yarn" else "",
                folders=folders,
                mark=_MARK,
                variables=_PNPM_VARIABLES if name in ("pnpm", "corepack") else "",
                program=shlex.quote(program),
            )
            (guards / name).write_text(script)
            (guards / name).chmod(0o755)
    return site.with_variables({}, guards)


class Links:
    """One link a package, so that those of the repository lead to the side's own code."""

    def __init__(self, site: Site, projects: Iterable[Path]) -> None:
        """`projects` are the folders with a package.json, from the root."""
        self._site = site
        self._named = {str(manifest(site.root / each).get("name")): each for each in projects}
        # By where it really lies, each installed copy of a folder of the repository.
        self._copies: dict[Path, Path] = {}
        self._own_names: set[str] = set()
        for project in projects:
            self._find_own(project)

    def fill(self, place: Path, target: Path | None = None) -> None:
        """Link the packages that the checkout has at `place`, by default at the same place."""
        source, target = (
            self._site.checkout / place / NAME,
            target or self._site.root / place / NAME,
        )
        self._link_all(source, target)
        # `yarn run` refuses to start without it.
        if (state := source / ".yarn-state.yml").exists():
            shutil.copy(state, target)

    def _find_own(self, project: Path) -> None:
        checkout = self._site.checkout
        for name, wanted in _asked(checkout / project, "devDependencies").items():
            local = _LOCAL.fullmatch(wanted)
            source = self._named.get(name) if wanted.startswith("workspace:") else None
            source = (
                Path(os.path.normpath(project / (local[1] or local[2] or ""))) if local else source
            )
            if source is None or not self._site.is_users_code(
                Path(os.path.normpath(checkout / source))
            ):
                continue
            found = _resolve(name, checkout / project)
            if found and (checkout / source).is_dir() and not self._site.is_users_code(found):
                self._copies[found] = source
                self._own_names.add(name)
        for name in self._named.keys() - self._own_names:
            path = checkout / project / NAME / name
            if path.is_symlink() and self._site.is_users_code(path.resolve()):
                self._own_names.add(name)

    def _link_all(self, source: Path, target: Path, *, copying: bool = True) -> None:
        target.mkdir(parents=True, exist_ok=True)
        (target / _MARK).touch()
        hidden = [source / name for name in _HIDDEN_BUT_NEEDED[1:] if (source / name).exists()]
        for path in (*hidden, *packages_in(source), *source.glob(".bin/*")):
            link = target / path.relative_to(source)
            link.parent.mkdir(exist_ok=True)
            if os.path.lexists(link):
                continue
            if path.parent.name == ".bin":
                # Both a link and pnpm's script name their package by a relative path.
                shutil.copy(path, link, follow_symlinks=False)
            else:
                self._link(path, link, copying)

    def _link(self, path: Path, link: Path, copying: bool) -> None:
        site, real = self._site, Path(os.path.realpath(path))
        if site.is_users_code(real):
            link.symlink_to(site.root / real.relative_to(site.checkout))
        elif source := self._copies.get(real):
            link.symlink_to(site.root / source)
            # The folder itself may have no packages, so it gets those that its copy would find.
            for modules in (site.checkout / source / NAME, real / NAME, _modules_around(real)):
                self._link_all(modules, site.root / source / NAME)
        elif copying and self._needs_own_code(real):
            # From where it lies, Node would find the checkout's code and not the side's.
            shutil.copytree(real, link, ignore=lambda folder, _: [NAME] * (folder == str(real)))
            self._link_all(real / NAME, link / NAME, copying=False)
            if path.is_symlink():
                self._link_all(_modules_around(real), link / NAME, copying=False)
        else:
            link.symlink_to(path)

    def _needs_own_code(self, package: Path) -> bool:
        names = self._own_names and self._own_names & _asked(package, "peerDependencies").keys()
        found = filter(None, (_resolve(name, package) for name in names))
        return any(each in self._copies or self._site.is_users_code(each) for each in found)


def _resolve(name: str, folder: Path) -> Path | None:
    """Where Node finds a package."""
    paths = (each / NAME / name for each in (folder, *folder.parents))
    return next((Path(os.path.realpath(path)) for path in paths if os.path.exists(path)), None)


def _modules_around(package: Path) -> Path:
    return package.parents[1] if package.parent.name.startswith("@") else package.parent
