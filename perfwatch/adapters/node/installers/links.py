"""Letting a side's tree use the `node_modules` of the user's checkout."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perfwatch.checkout.git import Git
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.site import Site

NAME = "node_modules"
# Other names with a dot are caches and an installer's records, which a run may write to.
_HIDDEN_BUT_NEEDED = (".bin", ".pnpm", ".prisma", ".store")
_INSTALL = re.compile(r"\b(npm|pnpm|bun|yarn) +(ci|i|install|add|update)\b|\byarn *($|[-;&\n])")


def installs(command: Command) -> bool:
    """Such a benchmark brings its own packages, and could write through links."""
    return bool(_INSTALL.search(" ".join(command.argv)))


def is_installed(folder: Path, site: Site) -> bool:
    """Whether an installer has run for this folder of a side's tree."""
    return any(map(_has_own, _project_of(folder, site)))


def _has_own(folder: Path) -> bool:
    records = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
    packages = (path for path in (folder / NAME).glob("[!.@]*") if not path.is_symlink())
    return any((folder / NAME / name).exists() for name in records) or any(packages)


def share(site: Site, skipped: set[Path]) -> None:
    """Fill the places where the tree got no packages of its own, apart from those `skipped`."""
    for place in _places(site):
        folder = site.root / place
        if not is_installed(folder, site) and skipped.isdisjoint(_project_of(folder, site)):
            _link(site.checkout / place / NAME, folder / NAME, site)


@contextmanager
def shared_from_above(site: Site) -> Iterator[None]:
    """For a build, which may run an installer that would write through links in the tree.

    Node also looks for packages in the folders above the tree, and installers leave those alone.
    """
    above, inside = site.root.parent / NAME, site.folder.relative_to(site.root)
    places = _places(site)
    for place in [each for each in (inside, *inside.parents) if each in places] or places:
        _link(site.checkout / place / NAME, above, site)
    try:
        yield
    finally:
        shutil.rmtree(above, ignore_errors=True)


def _places(site: Site) -> list[Path]:
    """The folders that have packages in the checkout, each before those above it."""
    listed = Git(site.root, {"GIT_LITERAL_PATHSPECS": "0"})("ls-files", "-z", "*package.json")
    folders = {Path(path).parent for path in listed.split("\0")[:-1]}
    folders |= {Path(), site.folder.relative_to(site.root)}
    found = (each for each in folders if (site.checkout / each / NAME).is_dir())
    return sorted((each for each in found if NAME not in each.parts), reverse=True)


def _project_of(folder: Path, site: Site) -> Iterator[Path]:
    """The folder, and those above it as far as the one with the lock file."""
    for each in (folder, *folder.parents):
        yield each
        if each == site.root or any(each.glob("*[-.]lock*")):
            return


def _link(source: Path, target: Path, site: Site) -> None:
    """One link a package, so that those of a workspace can lead to the side's own code."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        link = target / path.name
        if path.name.startswith(".") and path.name not in _HIDDEN_BUT_NEEDED:
            continue
        if path.is_dir() and (path.name == ".bin" or path.name.startswith("@")):
            _link(path, link, site)
        elif not os.path.lexists(link):
            real = Path(os.path.realpath(path))
            is_own = site.is_users_code(real)
            link.symlink_to(site.root / real.relative_to(site.checkout) if is_own else path)
