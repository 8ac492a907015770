"""Giving each side its dependencies, and saying which changes to them were not measured."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from perfwatch.checkout.workspace import Revision, Workspace
from perfwatch.config.schema import Config
from perfwatch.errors import BuildError, MeasureError
from perfwatch.measure.dependencies.change import Change
from perfwatch.measure.dependencies.ecosystem import Ecosystem, SideNeeds, SidePackages
from perfwatch.measure.dependencies.listings import Dependency, Listing
from perfwatch.measure.dependencies.shell import REMEDY, Shell
from perfwatch.measure.dependencies.untouched import UsersPackages
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Launcher
from perfwatch.measure.process.site import Site
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, SideName
from perfwatch.units import some_of

# One for each ecosystem, or none if the sides ask for the same.
Changes = tuple[Change, ...]


class Dependencies:
    def __init__(
        self,
        ecosystems: Sequence[Ecosystem],
        config: Config,
        plans: Sequence[Plan],
        workspace: Workspace,
        launcher: Launcher,
    ) -> None:
        self._ecosystems, self._config, self._plans = ecosystems, config, plans
        self._workspace, self._launcher = workspace, launcher
        self._listings = cache(self._read)
        self._packages: dict[Path, list[SidePackages]] = {}
        self._users = UsersPackages(())

    def to_install(self, own: Revision, other: Revision) -> Changes:
        return self._changes(own, other) if self._config.dependencies == "per-side" else ()

    def provide(
        self, site: Site, changes: Changes, what: str, build: Callable[[Site], Site]
    ) -> Site:
        """The site with its dependencies, and built. Raises MeasureError."""
        shell = Shell(self._config, self._launcher, what)
        each_change = changes or [Change()] * len(self._ecosystems)
        packages = self._packages[site.root] = [
            ecosystem.packages(SideNeeds(self._config, self._plans, site, shell, change))
            for ecosystem, change in zip(self._ecosystems, each_change, strict=True)
        ]
        self._users = UsersPackages(folder for each in packages for folder in each.users_folders())
        if changes and self._config.install:
            aimed = site
            for each in reversed(packages):
                aimed = each.aim(aimed)
            shell.run(aimed, self._config.install)
        for each in packages:
            site = each.install(site)
        shielded = site
        for each in reversed(packages if self._config.build else []):
            shielded = each.shield(shielded)
        site = replace(build(shielded), variables=site.variables, stand_ins=site.stand_ins)
        for each, change in zip(packages, each_change, strict=True):
            site = each.finish(site)
            _verify(each, change, what)
        if (changes or self._config.build) and (touched := self._users.changed()):
            raise MeasureError(
                f"Your own packages changed while {what} was prepared: {_shown(touched)}. If "
                "`build` or `install` did that, reinstall them, and have it install only into the "
                "side's tree. If another program did, check again."
            )
        return site

    def reach_benchmarks(
        self, baseline: Revision, candidate: Revision, sites: Mapping[SideName, Site]
    ) -> bool:
        """Whether the sides differ in a dependency that a benchmark may use."""
        return any(self._concerning(baseline, candidate, sites))

    def caveats(
        self, baseline: Revision, candidate: Revision, sites: Mapping[SideName, Site]
    ) -> Iterator[Caveat]:
        """Ask after measuring, since a command such as `uv run` installs too."""
        missed = [
            (listing, entry)
            for old, new, listing, entry in self._concerning(baseline, candidate, sites)
            if not old.was_measured(listing, entry, new)
        ]
        if missed:
            paths = some_of(sorted({listing.path for listing, _ in missed}))
            names = some_of(sorted({entry.package for _, entry in missed if entry.package}))
            yield Caveat(
                CaveatKind.DEPENDENCIES_NOT_MEASURED,
                f"The change to the dependencies in {paths}{names and f' ({names})'} was not "
                f"measured, since the sides did not each get their own. {self._remedy()}",
            )
        if moved := [each for old, new in self._pairs(sites) for each in old.moved(new)]:
            text = f"The sides ran with different packages: {some_of(list(dict.fromkeys(moved)))}."
            yield Caveat(CaveatKind.NOTE, text)
        if touched := self._users.changed():
            yield Caveat(
                CaveatKind.NOTE,
                f"Your own packages changed during the check: {_shown(touched)}. If a benchmark "
                "did that, reinstall them, and have it install only into the side's tree.",
            )

    def _changes(self, own: Revision, other: Revision) -> Changes:
        paths = self._workspace.changed_paths(own, other)
        if not any(each.may_matter(path) for each in self._ecosystems for path in paths):
            return ()
        changes = tuple(map(Change, self._listings(own.content), self._listings(other.content)))
        return changes if any(changes) else ()

    def _read(self, commit: str) -> list[frozenset[Listing]]:
        paths, read = self._workspace.paths(commit), cache(partial(self._workspace.read, commit))
        return [frozenset(each.read(paths, read)) for each in self._ecosystems]

    def _pairs(self, sites: Mapping[SideName, Site]) -> list[tuple[SidePackages, SidePackages]]:
        old, new = (self._packages[sites[side].root] for side in SIDES)
        return list(zip(old, new, strict=True))

    def _concerning(
        self, baseline: Revision, candidate: Revision, sites: Mapping[SideName, Site]
    ) -> Iterator[tuple[SidePackages, SidePackages, Listing, Dependency]]:
        changes = self._changes(baseline, candidate)
        is_shared = self._config.dependencies == "shared"
        for change, (old, new) in zip(changes, self._pairs(sites), strict=False):
            for difference in change.differences:
                if is_shared or old.concerns(*difference) or new.concerns(*difference):
                    yield old, new, *difference

    def _remedy(self) -> str:
        if self._config.dependencies == "shared":
            return "To measure it, remove `dependencies: shared`."
        return (
            "To measure it, set `install` to a command that installs them into the active "
            "environment, and call programs by their names alone."
        )


def _verify(packages: SidePackages, change: Change, what: str) -> None:
    """Where a pin has moved, the side must have the version that its own files give."""
    moved = {e.package for each, e in change.differences if e.version and packages.follows(each)}
    pins: dict[str, list[tuple[Dependency, str]]] = {}
    for listing in filter(packages.follows, change.own if moved else ()):
        for entry in listing.entries:
            if entry.package in moved and entry.version and packages.concerns(listing, entry):
                pins.setdefault(entry.package, []).append((entry, listing.path))
    versions = packages.versions() if pins else {}
    for name, wanted in sorted(pins.items()):
        for version in versions.get(name, ()):
            if not any(entry.is_pinned_to(version) for entry, _ in wanted):
                entry, path = min(wanted)
                raise BuildError(
                    f"The benchmarks of {what} would run with {name} {version}, but its {path} "
                    f"asks for {entry.version}. Bring the lock file up to date, and call programs "
                    f"by their names alone, not by a full path. {REMEDY}"
                )


def _shown(paths: Sequence[Path]) -> str:
    return some_of([str(path) for path in paths])
