"""What an adapter gives so that each side can have packages of its own."""

import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Protocol, Self

from perfwatch.checkout.git import Git
from perfwatch.config.schema import Config
from perfwatch.measure.dependencies.change import Change
from perfwatch.measure.dependencies.listings import Dependency, Listing, Read
from perfwatch.measure.dependencies.shell import Shell
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.site import Site

_ASIDE = re.compile(r"docs?|documentation|website|examples?|samples?|demos?|\.?binder|\.github")


@dataclass(frozen=True)
class SideNeeds:
    """One side, before anything is installed or built in it."""

    config: Config
    plans: Sequence[Plan]
    site: Site
    shell: Shell
    # False if nothing is to be installed.
    change: Change

    @property
    def folder(self) -> PurePosixPath:
        """Where commands run, from the repository's root."""
        return PurePosixPath(self.site.folder.relative_to(self.site.root))

    @cached_property
    def files(self) -> list[str]:
        return Git(self.site.root)("ls-files", "-z").split("\0")[:-1]

    @property
    def build_text(self) -> str:
        return _text(self.config.build)

    @property
    def install_text(self) -> str:
        return _text(self.config.install)

    @cached_property
    def benchmarks_text(self) -> str:
        tasks = (next(iter(plan.tasks.values())) for plan in self.plans)
        return "\n".join(_text(task.command) for task in tasks)

    def commands(self, site: Site) -> Iterator[Command]:
        """One of each benchmark, to be looked at and not run."""
        for plan in self.plans:
            task = next(iter(plan.tasks.values()))
            yield site.command(task.command, task.env, task.params, site.root)

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.build_text}\n{self.benchmarks_text}"))

    @property
    def has_commands(self) -> bool:
        """Whether a command of the user's runs in the tree, which may do anything there."""
        is_free = any(plan.benchmark.command or plan.benchmark.serve for plan in self.plans)
        return bool(is_free or self.config.build)

    def may_run(self, suffixes: tuple[str, ...]) -> bool:
        """Whether there are such sources, and a command of the user's that could start them."""
        return self.has_commands and any(path.endswith(suffixes) for path in self.files)

    def is_aside(self, parts: Iterable[str]) -> bool:
        """Whether these names are of documents or examples that the config does not lead to."""
        return any(
            _ASIDE.fullmatch(part)
            and part not in self.folder.parts
            and not self.mentions(rf"\b{part}\b")
            for part in parts
        )

    def bring_settings(self, folder: PurePosixPath, names: Collection[str]) -> None:
        """Copy an installer's settings that git ignores, since they may name a private index."""
        for path in (folder / name for name in names):
            source, target = self.site.checkout / path, self.site.root / path
            is_missing = source.is_file() and target.parent.is_dir() and not target.exists()
            if is_missing and Git(self.site.root).attempt("check-ignore", str(path)):
                shutil.copy(source, target)


class SidePackages(Protocol):
    """The packages of one side. The methods are called in this order."""

    def users_folders(self) -> Iterable[Path]:
        """Those that hold the user's own packages, whose entries must stay as they are."""

    def aim(self, site: Site) -> Site:
        """The site in which to run the config's `install`, so that it fills the side's own."""

    def install(self, site: Site) -> Site:
        """The site to build and run in. `install`, if the config has one, has run."""

    def shield(self, site: Site) -> Site:
        """The site for the config's `build` alone, in which no installer finds the user's."""

    def finish(self, site: Site) -> Site:
        """The site to run in. The build has run."""

    def versions(self) -> Mapping[str, Collection[str]]:
        """Of the packages that the benchmarks get from an install."""

    def follows(self, listing: Listing) -> bool:
        """Whether this list was to be installed."""

    def concerns(self, listing: Listing, entry: Dependency) -> bool:
        """Whether a benchmark could feel a change to this entry."""

    def was_measured(self, listing: Listing, entry: Dependency, candidate: Self) -> bool:
        """Asked of the baseline, after measuring."""

    def moved(self, candidate: Self) -> Iterable[str]:
        """Asked of the baseline: the packages that differ, with both versions."""


@dataclass(frozen=True)
class Ecosystem:
    # Whether a change to this path is a reason to read the dependency files.
    may_matter: Callable[[str], bool]
    read: Callable[[Sequence[str], Read], Iterable[Listing]]
    packages: Callable[[SideNeeds], SidePackages]
    # Such as the Python or the Node that another ecosystem's installer then uses.
    brings_interpreters: bool = False


def moves(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [
        f"{name} {before.get(name, 'none')} → {after.get(name, 'none')}"
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    ]


def _text(command: str | Sequence[str] | None) -> str:
    return command if isinstance(command, str) else " ".join(command or ())
