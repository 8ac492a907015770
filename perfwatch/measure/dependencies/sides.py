"""Giving each side its dependencies, and saying which changes to them were not measured."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path, PurePosixPath

from perfwatch.adapters.node.installers import links as node_modules
from perfwatch.adapters.python.imports import interpreters
from perfwatch.adapters.python.installers import choice as installers
from perfwatch.adapters.python.installers import virtualenv as python_side
from perfwatch.adapters.python.installers.inventory import Inventory
from perfwatch.adapters.python.installers.lending import lend, needless
from perfwatch.checkout.workspace import Revision, Workspace
from perfwatch.config.schema import Config
from perfwatch.measure.dependencies.change import Change
from perfwatch.measure.dependencies.listings import (
    Entry,
    Listing,
    may_matter,
    read_listings,
)
from perfwatch.measure.dependencies.shell import Shell
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Launcher
from perfwatch.measure.process.site import Site
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, SideName
from perfwatch.units import some_of


@dataclass
class _Installed:
    """What was done for one side."""

    # The dependency files that an installer followed.
    paths: set[str] = field(default_factory=set)
    node_folders: set[Path] = field(default_factory=set)
    # Environments in the tree that only lead to the checkout's packages.
    borrowed: set[Path] = field(default_factory=set)
    # Of each interpreter that a benchmark runs under.
    pythons: list[Inventory] = field(default_factory=list)


class Dependencies:
    def __init__(
        self, config: Config, plans: Sequence[Plan], workspace: Workspace, launcher: Launcher
    ) -> None:
        self._config, self._plans = config, plans
        self._workspace, self._launcher = workspace, launcher
        self._listings = cache(self._read)
        self._installed: dict[Path, _Installed] = {}

    def _change(self, own: Revision, other: Revision) -> Change:
        if any(map(may_matter, self._workspace.changed_paths(own, other))):
            return Change(self._listings(own.content), self._listings(other.content)) or Change()
        return Change()

    def differ(self, own: Revision, other: Revision) -> bool:
        return bool(self._change(own, other))

    def to_install(self, own: Revision, other: Revision) -> Change:
        return self._change(own, other) if self._config.dependencies == "per-side" else Change()

    @contextmanager
    def provided(self, site: Site, change: Change, what: str) -> Iterator[Site]:
        """The site with its dependencies, to be built inside this block. Raises BuildError."""
        done = self._installed[site.root] = _Installed()
        shell = Shell(self._config, self._launcher, what)
        if change:
            site = self._install(shell, site, change, done)
        with node_modules.shared_from_above(site) if self._config.build else nullcontext():
            yield site
        commands = list(python_side.commands(self._plans, site))
        if not any(map(node_modules.installs, commands)):
            node_modules.share(site, done.node_folders)
        for place in python_side.named_environments(self._plans, site):
            if not os.path.lexists(site.root / place):
                python_side.borrow(shell, site, place)
                done.borrowed.add(site.root / place)
        if change.of("python"):
            pythons = sorted({each for command in commands for each in interpreters(command, site)})
            done.pythons = [python_side.take_inventory(shell, site, each) for each in pythons]

    def caveats(
        self, baseline: Revision, candidate: Revision, sites: Mapping[SideName, Site]
    ) -> Iterator[Caveat]:
        """Ask after measuring, since a command such as `uv run` installs too."""
        change = self._change(baseline, candidate)
        old, new = (self._installed[sites[side].root] for side in SIDES)
        missed = [each for each in change.differences if not self._was_measured(*each, sites)]
        if missed:
            paths = some_of(sorted({listing.path for listing, _ in missed}))
            packages = some_of(sorted({entry.package for _, entry in missed if entry.package}))
            yield Caveat(
                CaveatKind.DEPENDENCIES_NOT_MEASURED,
                f"The change to the dependencies in {paths}{packages and f' ({packages})'} was not "
                f"measured, since the sides did not each get their own. {self._remedy()}",
            )
        if old.pythons and new.pythons and (moved := _moved(old.pythons[0], new.pythons[0])):
            text = f"The sides ran with different packages: {some_of(moved)}."
            yield Caveat(CaveatKind.NOTE, text)

    def _remedy(self) -> str:
        if self._config.dependencies == "shared":
            return "To measure it, set `dependencies: per-side`."
        return (
            "To measure it, set `install` to a command that installs them into the active "
            "environment, and call Python as `python`."
        )

    def _read(self, commit: str) -> frozenset[Listing]:
        read = cache(partial(self._workspace.read, commit))
        return frozenset(read_listings(self._workspace.paths(commit), read))

    def _install(self, shell: Shell, site: Site, change: Change, done: _Installed) -> Site:
        custom, python = self._config.install, change.of("python")
        # A command of the user's may call pip, which must never find the checkout's environment.
        if python or (custom and (python.own or python.other)):
            site = self._install_python(shell, site, python, done)
        elif custom:
            shell.run(python_side.with_own_conda(site), custom)
        if custom:
            return site
        node = change.of("node")
        homes = (home for home in installers.node_homes(node) if _uses_packages_of(home, site))
        for step in installers.node_steps(node, homes):
            shell.run(site, step.argv, site.root / step.folder)
            done.paths.update(step.paths)
            done.node_folders.add(site.root / step.folder)
        return site

    def _install_python(self, shell: Shell, site: Site, change: Change, done: _Installed) -> Site:
        home = installers.python_home(change, PurePosixPath(site.folder.relative_to(site.root)))
        python = python_side.usual_python(self._plans, site, site.root / home)
        shared = python_side.take_inventory(shell, site, python)
        venv = python_side.create(shell, site, shared, site.root / home)
        active = python_side.activated(site, venv, shared)
        if self._config.install:
            shell.run(python_side.with_own_conda(active), self._config.install)
            done.paths.update(each.path for each in change.own | change.other)
            made = python_side.environments_in(site) | python_side.conda_environments(site)
            venv = min(made - {venv}, default=venv)
        else:
            for step in installers.python_steps(change, home, shared):
                shell.run(active, step.argv, site.root / step.folder)
                done.paths.update(step.paths)
        withheld = needless(shared, change.absent, site.checkout)
        lend(shared, venv, site.root.parent / ".lent", withheld)
        return python_side.activated(site, venv, shared)

    def _was_measured(self, listing: Listing, entry: Entry, sites: Mapping[SideName, Site]) -> bool:
        done = [self._installed[sites[side].root] for side in SIDES]
        followed = any(listing.path in each.paths for each in done)
        if listing.language == "node":
            folders = ((site.root / listing.file.parent, site) for site in sites.values())
            return followed or all(node_modules.is_installed(*each) for each in folders)
        if self._config.dependencies == "shared":
            borrowed = done[0].borrowed | done[1].borrowed
            return all(python_side.environments_in(site) - borrowed for site in sites.values())
        if entry.package is None or not all(each.pythons for each in done):
            return followed and _are_own(done, sites)
        pairs = zip(done[0].pythons, done[1].pythons, strict=False)
        return _are_own(done, sites) and not any(_is_stuck(entry, *each) for each in pairs)


def _are_own(done: Sequence[_Installed], sites: Mapping[SideName, Site]) -> bool:
    return not any(each.borrowed for each in done) and all(
        python.prefix.resolve().is_relative_to(sites[side].root)
        for side, each in zip(SIDES, done, strict=True)
        for python in each.pythons
    )


def _is_stuck(entry: Entry, old: Inventory, new: Inventory) -> bool:
    """Both sides have the same version, and not because their installers chose it."""
    name = entry.package or ""
    before, after = old.packages.get(name), new.packages.get(name)
    if before is None or after is None or before.version != after.version:
        return False
    return not (old.owns(name) or new.owns(name)) or not new.satisfies(entry)


def _uses_packages_of(home: PurePosixPath, site: Site) -> bool:
    """Examples and test data have dependency files too, and nobody has installed those."""
    has_packages = (site.checkout / home / node_modules.NAME).is_dir()
    return has_packages or site.folder.is_relative_to(site.root / home)


def _moved(old: Inventory, new: Inventory) -> list[str]:
    before, after = (
        {name: package.version for name, package in each.packages.items()} for each in (old, new)
    )
    return [
        f"{name} {before.get(name, 'none')} → {after.get(name, 'none')}"
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    ]
