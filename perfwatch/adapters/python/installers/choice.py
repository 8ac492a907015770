"""Choosing which of a project's lists a side needs, and what to ask of its installer. No I/O."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers.files import CONFLICTS, FORKS, LOCKED_GROUPS, is_pylock
from perfwatch.adapters.python.installers.inventory import Inventory
from perfwatch.adapters.python.installers.requirements import parse
from perfwatch.adapters.python.installers.setuptools_files import PROJECT
from perfwatch.measure.dependencies.change import Change
from perfwatch.measure.dependencies.listings import Dependency, Listing, Role, workspace_of

_FOR_BENCHMARKS = re.compile(r"bench(mark)?s?|perf(ormance)?|tests?|testing|dev(elop(ment)?)?")
_FOR_DOCUMENTS = re.compile(r"sphinx|mkdocs")
_LISTS = (Role.MAIN, Role.EXTRA, Role.GROUP, Role.FILE)
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_PIP = ("python", "-m", "pip", "install", "--disable-pip-version-check", "--no-input")


@dataclass(frozen=True)
class Step:
    argv: Sequence[str]
    # From the repository's root.
    folder: PurePosixPath


def home_of(change: Change, folder: PurePosixPath) -> PurePosixPath:
    """The folder of the project, or of its workspace, that commands in `folder` belong to."""
    listings = [each for each in change.both if each.entries]
    projects = {each.folder for each in listings if each.role in (Role.MAIN, Role.LOCK, Role.FACTS)}
    above = [each for each in (folder, *folder.parents) if _in(each, listings)]
    only = list(projects) if len(projects) == 1 else []
    home = next(iter([*filter(projects.__contains__, above), *above, *only]), folder)
    is_locked = any(each.role is Role.LOCK for each in _in(home, listings))
    return home if is_locked else workspace_of(home, listings)


@dataclass(frozen=True)
class Choice:
    """Both sides come to the same answer for a list that both have."""

    change: Change
    # Where commands run.
    folder: PurePosixPath
    # The user's environment, which shows what the benchmarks need.
    users: Inventory
    checkout: Path
    is_aside: Callable[[Iterable[str]], bool]
    # A command of the config installs, and it may read any list.
    has_own_install: bool

    @cached_property
    def home(self) -> PurePosixPath:
        return home_of(self.change, self.folder)

    @cached_property
    def tool(self) -> str:
        """The installer that the project has a lock file or settings for."""
        at_home = _in(self.home, self.change.own)
        signs = {each.name for each in at_home if each.role is Role.LOCK}
        # `[tool.uv]` may be there only to set up `uv pip`, and `[tool.pdm]` to build.
        if any(each.entries for each in at_home if each.file.name == "pyproject.toml"):
            signs = signs or {e.name for e in at_home if e.role is Role.SETTINGS} - {"pdm"}
        return next((each for each in ("uv", "poetry", "pdm", "pipenv") if each in signs), "pip")

    @cached_property
    def projects(self) -> dict[str, Listing]:
        """Those of the repository, by name. Test data may bear the name of a real package."""
        found = {}
        for each in sorted(self.change.own, key=lambda listing: listing.path, reverse=True):
            for name in each.packages if (each.role, each.name) == (Role.FACTS, PROJECT) else ():
                installed = self.users.packages.get(name)
                is_member = self._root_of(each.folder) == self.home
                if is_member or not installed or installed.is_from_source(self.checkout):
                    found[name] = each
        return found

    @cached_property
    def changed(self) -> set[str]:
        return {entry.package for _, entry in self.change.differences} - {""}

    @cached_property
    def wanted(self) -> set[tuple[str, Role, str]]:
        return {each.place for each in self.change.both if self._is_wanted(each)}

    def follows(self, listing: Listing) -> bool:
        if listing.role is Role.FOREIGN:
            return listing.folder == self.home and listing.file.name in _PROJECT_FILES
        if listing.role in (Role.LOCK, Role.SETTINGS):
            return self._root_of(listing.folder) == self.home and listing.name == self.tool
        return listing.place in self.wanted

    def concerns(self, listing: Listing, entry: Dependency) -> bool:
        if listing.role is Role.ENTRY_POINTS:
            return self.project_at(listing.folder) in self.users.packages
        if not self.users.applies(entry) or self._only_raises_a_floor(listing, entry):
            return False
        if self.change.is_lone_option(listing):
            return listing.place in self.wanted and not self.users.satisfies(entry)
        if self._is_for_documents(listing) and not (self.has_own_install or self.follows(listing)):
            return False
        if not entry.package:
            is_foreign = listing.role is Role.FOREIGN and listing.folder == self.home
            return is_foreign or self.follows(listing)
        # A lock also holds the packages of other platforms, and of groups that nobody installed.
        is_needed = listing.place in self.wanted
        return entry.package in self.users.packages or is_needed

    def project_at(self, folder: PurePosixPath) -> str | None:
        return next((name for name, each in self.projects.items() if each.folder == folder), None)

    def locked_steps(self) -> Iterator[Step]:
        flags = self._flags(self.home)
        names = [flag.partition("=")[2] for flag in flags]
        if self.tool == "uv":
            yield from self._uv_steps()
        elif self.tool == "poetry":
            groups = {e.name for e in _in(self.home, self.change.own) if e.role is Role.GROUP}
            asked = [f.replace("-extra=", "-extras=").replace("-group=", "-with=") for f in flags]
            others = [f"--without={each}" for each in sorted(groups - {"main", *names})]
            argv = ("poetry", "install", "--no-root", "--no-interaction", *asked, *others)
            yield Step(argv, self.home)
        elif self.tool == "pdm":
            locked = {each.text for each in self._facts(LOCKED_GROUPS, self.change.own)}
            chosen = [f"--group={each}" for each in names if each in locked]
            others = [f"--without={each}" for each in sorted(locked - {"default", *names})]
            yield Step(("pdm", "install", "--no-self", *chosen, *others), self.home)
        elif self.tool == "pipenv":
            yield Step(("pipenv", "sync", "--dev"), self.home)

    def pip_steps(self, venv: Path, has_uv: bool) -> Iterator[Step]:
        """A call for each list, since pip cannot mix lists that have hashes with others."""
        # Whatever pip's settings say. An empty prefix would mean the system's root folder.
        pip = (*_PIP, "--no-user", "--target=", f"--prefix={venv}", "--root=/")
        differing = {each.place for each, _ in self.change.differences}
        chosen = sorted(
            (each for each in self.change.own if each.entries and self.follows(each)),
            # Where two lists disagree the later wins, so the project's own come last.
            key=lambda each: (self._is_main(each), each.role is Role.FILE, each.path, each.name),
        )
        for listing in chosen:
            if listing.role is Role.FILE and (self.tool == "pip" or listing.place in differing):
                folder = self.home if listing.file.is_relative_to(self.home) else listing.folder
                tool = ("uv", "pip", "install") if has_uv and is_pylock(listing.path) else pip
                yield Step((*tool, "-r", f"./{listing.file.relative_to(folder)}"), folder)
            elif self.tool != "pip":
                continue
            elif listing.role is Role.FOREIGN and listing.place in differing:
                yield Step((*pip, "-e", "."), listing.folder)
            elif words := sorted(set(self._from_an_index(listing, {listing}))):
                yield Step((*pip, *words), listing.folder)

    def _root_of(self, folder: PurePosixPath) -> PurePosixPath:
        return folder if folder == self.home else workspace_of(folder, self._workspaces)

    @cached_property
    def _workspaces(self) -> list[Listing]:
        return [each for each in _in(self.home, self.change.both) if each.role is Role.FACTS]

    def _facts(self, name: str, listings: Iterable[Listing]) -> list[Dependency]:
        found = (each for each in listings if (each.role, each.name) == (Role.FACTS, name))
        return sorted(
            e for each in found if self._root_of(each.folder) == self.home for e in each.entries
        )

    def _uv_steps(self) -> Iterator[Step]:
        """The root, and then each member of the workspace that is in use."""
        sync = ("uv", "sync", "--inexact", "--no-default-groups")
        members = {
            name: each.folder
            for name, each in self.projects.items()
            if self._root_of(each.folder) == self.home
            and (name in self.users.packages or self.folder.is_relative_to(each.folder))
        }
        if (flags := self._flags(self.home)) or self.project_at(self.home) or not members:
            yield Step((*sync, *flags), self.home)
        for name, folder in sorted(members.items()):
            if folder != self.home:
                yield Step((*sync, f"--package={name}", *self._flags(folder)), self.home)

    def _flags(self, folder: PurePosixPath) -> list[str]:
        """For the extras and groups that are wanted. Of those that conflict, the user's one."""
        flags = {
            f"--{each.role.name.lower()}={each.name}"
            for each in _in(folder, self.change.own)
            if each.role in (Role.EXTRA, Role.GROUP) and each.place in self.wanted
        }
        versions = {(name, each.version) for name, each in self.users.packages.items()}
        forks = self._facts(FORKS, self.change.both)
        fitting = [each.text for each in forks if (each.package, each.version) in versions]
        for conflict in self._facts(CONFLICTS, self.change.own):
            rivals = sorted(flags.intersection(conflict.text.split()))
            rivals.sort(key=lambda flag: (-fitting.count(flag), not flag.startswith("--group")))
            flags -= set(rivals[1:])
        return sorted(flags)

    def _from_an_index(self, listing: Listing, seen: Collection[Listing]) -> Iterator[str]:
        """A project of the repository stands for what it needs: a stranger may own its name."""
        for entry in listing.entries if listing.role in _LISTS else ():
            wanted = parse(entry.text)
            if wanted and wanted.name not in self.projects:
                yield entry.text
            elif wanted and self.users.applies(entry):
                extras = set(map(canonicalize_name, wanted.extras))
                for each in _in(self.projects[wanted.name].folder, self.change.own):
                    is_extra = each.role is Role.EXTRA and each.name in extras
                    if (each.role is Role.MAIN or is_extra) and each not in seen:
                        yield from self._from_an_index(each, {*seen, each})

    def _is_wanted(self, listing: Listing) -> bool:
        label = self._label(listing)
        if listing.role not in _LISTS or "constraints" in listing.file.name or not listing.entries:
            return False
        project = self.project_at(listing.folder)
        if self._is_main(listing) or (listing.role is Role.MAIN and project in self.users.packages):
            return True
        if self.is_aside((*listing.folder.parts, label, listing.name)):
            return False
        installed = listing.packages & self.users.packages.keys()
        if _FOR_BENCHMARKS.fullmatch(label):
            # Only the installer knows which of a lock's packages a list brings.
            is_locked = self.tool != "pip" and listing.role is not Role.FILE
            is_touched = installed if is_locked else installed & self.changed
            return bool(is_touched) or (
                bool(installed) and all(map(self.users.has, listing.entries))
            )
        return bool(installed) and all(map(self.users.satisfies, listing.entries))

    def _is_for_documents(self, listing: Listing) -> bool:
        """Or for examples. Such a file also pins common packages, which any environment has."""
        label = self._label(listing)
        return listing.role is Role.FILE and (
            self.is_aside((*listing.folder.parts, label))
            or bool(_FOR_DOCUMENTS.search(listing.file.name))
        )

    def _is_main(self, listing: Listing) -> bool:
        if listing.role is Role.FILE:
            is_near = listing.folder == self.home or self.folder.is_relative_to(listing.folder)
            names = ("requirements.txt", "requirements.lock", "pylock.toml")
            return (
                is_near and listing.folder.is_relative_to(self.home) and listing.file.name in names
            )
        return listing.role is Role.MAIN and self._is_near(listing.folder)

    def _is_near(self, folder: PurePosixPath) -> bool:
        """Whether this is the project, or the member of its workspace in which commands run."""
        is_member = self.folder.is_relative_to(folder) and self._root_of(folder) == self.home
        return folder == self.home or is_member

    def _label(self, listing: Listing) -> str:
        """`dev` for requirements-dev.txt, requirements/dev.txt and dev/requirements.txt alike."""
        if listing.role is not Role.FILE:
            return listing.name if self._is_near(listing.folder) else ""
        inside = listing.file.is_relative_to(self.home)
        path = listing.file.relative_to(self.home) if inside else listing.file
        return re.sub(r"requirements|pylock|\.\w+$|[-_./]", "", str(path))

    def _only_raises_a_floor(self, listing: Listing, entry: Dependency) -> bool:
        """From `a>=1` to `a>=2`, with 2 installed: an installer gives both sides the same."""
        asked = [
            [(each, parse(each.text)) for each in version.entries if each.package == entry.package]
            for version in self.change.versions_of(listing)
        ]
        if not entry.package or [len(each) for each in asked] != [1, 1]:
            return False
        rest = {
            wanted
            and self.users.satisfies(each)
            and (
                frozenset(s for s in wanted.specifier if s.operator not in (">", ">=")),
                frozenset(wanted.extras),
                str(wanted.marker),
                wanted.url,
            )
            for ((each, wanted),) in asked
        }
        return len(rest) == 1 and all(rest)


def _in(folder: PurePosixPath, listings: Iterable[Listing]) -> list[Listing]:
    return [each for each in listings if each.folder == folder]
