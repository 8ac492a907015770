"""Choosing the project's own installer, and what to ask of it. No I/O."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers.inventory import Inventory
from perfwatch.measure.dependencies.change import Change
from perfwatch.measure.dependencies.listings import Listing, Role

_FOR_BENCHMARKS = re.compile(r"bench(mark)?s?|perf(ormance)?|tests?|testing|dev(elop(ment)?)?")
_PIP = ("python", "-m", "pip", "install", "--disable-pip-version-check", "--no-input")
_NPM_FLAGS = ("--include=dev", "--no-audit", "--no-fund")


@dataclass(frozen=True)
class Step:
    argv: Sequence[str]
    # From the repository's root.
    folder: PurePosixPath
    # The dependency files that it follows.
    paths: Collection[str]


def python_home(change: Change, folder: PurePosixPath) -> PurePosixPath:
    """The folder of the Python project that commands in `folder` belong to."""
    listings = [each for each in change.own | change.other if each.entries]
    above = (each for each in (folder, *folder.parents) if _in(each, listings))
    projects = {each.file.parent for each in listings if each.role in (Role.MAIN, Role.LOCK)}
    return next(above, projects.pop() if len(projects) == 1 else folder)


def python_steps(change: Change, home: PurePosixPath, shared: Inventory) -> list[Step]:
    chosen = sorted(
        (each for each in change.own if _is_wanted(each, change, home, shared)),
        # Where two lists disagree the later wins, so the project's own come last.
        key=lambda each: (_is_main(each, home), each.role is Role.FILE, each.path, each.name),
    )
    at_home = _in(home, change.own)
    signs = {each.file.name for each in at_home if each.role is Role.LOCK}
    signs = signs or {f"{each.name}.lock" for each in at_home if each.role is Role.SETTINGS}
    extras, groups = (
        sorted({each.name for each in _in(home, chosen) if each.role is role})
        for role in (Role.EXTRA, Role.GROUP)
    )
    paths = {each.path for each in at_home if each.role not in (Role.FILE, Role.FOREIGN)}
    # `[tool.uv]` may be there only to set up `uv pip`.
    has_packages = any(each.entries and each.path in paths for each in at_home)
    if "uv.lock" in signs and has_packages:
        flags = [*(f"--extra={each}" for each in extras), *(f"--group={each}" for each in groups)]
        return [Step(("uv", "sync", *flags), home, paths)]
    if "poetry.lock" in signs and has_packages:
        flags = [*(f"--extras={each}" for each in extras), *(f"--with={each}" for each in groups)]
        argv = ("poetry", "install", "--no-root", "--no-interaction", *flags)
        return [Step(argv, home, paths)]
    return list(_pip_steps(chosen, home, change.own))


def _pip_steps(
    chosen: Iterable[Listing], home: PurePosixPath, every: Collection[Listing]
) -> Iterator[Step]:
    """A call for each list, since pip cannot mix lists that have hashes with others."""
    for listing in chosen:
        if listing.role is Role.FILE:
            folder = home if listing.file.is_relative_to(home) else listing.file.parent
            words = ["-r", f"./{listing.file.relative_to(folder)}"]
        else:
            folder = listing.file.parent
            words = sorted(set(_from_an_index(listing, every, {listing})))
        if words:
            yield Step((*_PIP, *words), folder, {listing.path})


def _from_an_index(
    listing: Listing, every: Collection[Listing], seen: set[Listing]
) -> Iterator[str]:
    """A project of this repository stands for what it needs: a stranger may own its name."""
    projects = {each.name: each.path for each in every if each.role is Role.NAME}
    for entry in listing.entries:
        if not (wanted := entry.requirement):
            continue
        if wanted.name not in projects:
            yield entry.text
            continue
        extras = set(map(canonicalize_name, wanted.extras))
        for each in every:
            is_extra = each.role is Role.EXTRA and canonicalize_name(each.name) in extras
            is_needed = each.path == projects[wanted.name] and (each.role is Role.MAIN or is_extra)
            if is_needed and each not in seen:
                yield from _from_an_index(each, every, seen | {each})


def _is_wanted(listing: Listing, change: Change, home: PurePosixPath, shared: Inventory) -> bool:
    """Both sides come to the same answer for a list that both have."""
    if listing.role in (Role.LOCK, Role.SETTINGS, Role.FOREIGN) or not listing.entries:
        return False
    if "constraints" in listing.file.name:
        return False
    if _is_main(listing, home) or _FOR_BENCHMARKS.fullmatch(_label(listing, home)):
        return True
    place = listing.path, listing.role, listing.name
    return any(
        any(entry.package in shared.packages for entry in each.entries)
        and all(map(shared.satisfies, each.entries))
        for each in change.own | change.other
        if (each.path, each.role, each.name) == place
    )


def _is_main(listing: Listing, home: PurePosixPath) -> bool:
    if listing.role is Role.FILE:
        return listing.file == home / "requirements.txt"
    return listing.role is Role.MAIN and listing.file.parent == home


def _label(listing: Listing, home: PurePosixPath) -> str:
    """`dev` for requirements-dev.txt, requirements/dev.txt and dev/requirements.txt alike."""
    if listing.role is not Role.FILE:
        return listing.name if listing.file.parent == home else ""
    path = listing.file.relative_to(home) if listing.file.is_relative_to(home) else listing.file
    return re.sub(r"requirements|\.txt$|[-_./]", "", str(path))


def node_homes(change: Change) -> set[PurePosixPath]:
    """The folders to install in: a workspace's packages share the lock file above them."""
    locked = {each.file.parent for each in change.own | change.other if each.role is not Role.MAIN}
    changed = {listing.file.parent for listing, _ in change.differences}
    return {next(filter(locked.__contains__, (each, *each.parents)), each) for each in changed}


def node_steps(change: Change, homes: Iterable[PurePosixPath]) -> Iterator[Step]:
    for home in sorted(homes):
        roles = {each.role for each in _in(home, change.own)}
        if Role.LOCK in roles or roles == {Role.MAIN}:
            below = (each for each in change.own | change.other if each.file.is_relative_to(home))
            paths = {
                each.path
                for each in below
                if each.role is Role.MAIN or (each.role is Role.LOCK and each.file.parent == home)
            }
            verb = "ci" if Role.LOCK in roles else "install"
            yield Step(("npm", verb, *_NPM_FLAGS), home, paths)


def _in(folder: PurePosixPath, listings: Iterable[Listing]) -> list[Listing]:
    return [each for each in listings if each.file.parent == folder]
