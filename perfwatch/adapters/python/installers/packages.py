"""A side's Python packages: the user's, or an environment of its own where they differ."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from perfwatch.adapters.python.adapter import PythonAdapter
from perfwatch.adapters.python.imports import interpreters
from perfwatch.adapters.python.installers import conda, decoy, files, lending, virtualenv
from perfwatch.adapters.python.installers.choice import Choice
from perfwatch.adapters.python.installers.decoy import Decoy
from perfwatch.adapters.python.installers.inventory import Inventory
from perfwatch.adapters.python.installers.requirements import public
from perfwatch.measure.dependencies.ecosystem import Ecosystem, SideNeeds, moves
from perfwatch.measure.dependencies.listings import Dependency, Listing, Role
from perfwatch.measure.process.site import Site

_PROGRAMS = r"\b(python|pypy|pytest|pip|uv|poetry|pdm|pipenv|pixi|tox|nox|hatch)[\d.]*t?\b"
# A benchmark that calls one of these writes to the active environment, or needs one.
_USES_ACTIVE = re.compile(
    r"(?<!/)\bpip[\d.]*( +-\S+)* +(install|sync)\b(?![^\n;&|]*--(target|prefix))"
    r"|\bmaturin +develop|\bflit +install|\buv\b[^\n;&|]* --active\b"
    r"|\bsetup\.py +(develop|install)|\b(poetry|pdm|pipenv) +(install|sync|run)\b"
)
_MAKES_ITS_OWN = re.compile(r"\b(uv +|-m +)venv\b|\bvirtualenv\b")
_SETTINGS_FILES = ("uv.toml", "poetry.toml", "pdm.toml")
# The variables of an installer's own run. maturin refuses this one beside VIRTUAL_ENV.
_INSTALLING = {"CONDA_PREFIX": None}


class PythonPackages:
    def __init__(self, needs: SideNeeds) -> None:
        self._needs, self._site, self._shell = needs, needs.site, needs.shell
        self._venv: Path | None = None
        self._has_installed = False
        # That of the benchmarks' Python comes first.
        self._decoys: list[Decoy] = []
        # Environments in the tree that only lead to the user's packages.
        self._borrowed: set[Path] = set()
        # Of each interpreter that a benchmark runs under.
        self._pythons: list[Inventory] = []

    def users_folders(self) -> Iterator[Path]:
        site, needs = self._site, self._needs
        prefixes = {site.checkout / each / ".venv" for each in (needs.folder, Path())}
        prefixes |= {site.checkout / each for each in virtualenv.named_environments(needs, site)}
        named = (os.environ.get(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"))
        prefixes |= {site.checkout / each for each in named if each}
        for command in needs.commands(site):
            prefixes |= {Path(python).parents[1] for python in interpreters(command, site)}
        for prefix in prefixes:
            yield from prefix.glob("lib/*/*-packages")

    def aim(self, site: Site) -> Site:
        """A command of the user's may call pip, which must never find the user's environment."""
        if not self._choice:
            return site
        users, venv = self._choice.users, self._create(self._choice)
        virtualenv.add_pip(self._shell, site, users, venv)
        activated = virtualenv.activated(site, venv, users.python.parent)
        return self.shield(activated).with_variables(_INSTALLING)

    def install(self, site: Site) -> Site:
        needs = self._needs
        # conda has had its turn, and may have brought another Python.
        self._site = site
        if self._venv and conda.environments_in(site):
            self._has_installed = True
            return site
        needs_active = self._needs_active
        if not (self._venv or self._due or needs_active) or not (choice := self._choice):
            return site
        if self._venv:
            self._venv = min(virtualenv.environments_in(site) - {self._venv}, default=self._venv)
            self._has_installed = True
        venv = self._venv or self._create(choice)
        if not self._has_installed and any(role is not Role.ENTRY_POINTS for role in self._due):
            self._run_installers(choice, venv)
            self._has_installed = True
        absent = needs.change.absent if self._has_installed else ()
        self._lend(choice, venv, lending.needless(choice.users, absent, site.checkout))
        self._set_entry_points(choice, venv)
        site = virtualenv.activated(site, venv, choice.users.python.parent)
        return site.with_variables(_INSTALLING) if needs_active else site

    def shield(self, site: Site) -> Site:
        if conda.environments_in(site):
            return site
        # As it was before the side had an environment, which a command may empty or remove.
        plain, shell = self._site, self._shell
        on_path = shell.find(plain, "python3") or shell.find(plain, "python")
        usual = None if self._venv else virtualenv.usual_python(self._needs, plain)
        pythons = {Path(each).parent: Path(each) for each in (usual, on_path) if each}
        made = (Decoy.make(shell, plain, each) for each in pythons.values())
        self._decoys = list(filter(None, made))
        if self._decoys and on_path:
            site = site.with_variables({}, self._decoys[-1].prefix / "bin")
        if self._venv:
            return decoy.aimed_at(shell, site.with_variables({}, self._venv / "bin"), self._venv)
        for each in self._decoys:
            site = virtualenv.standing_in(site, each.prefix, each.users_programs)
        return decoy.aimed_at(shell, site, self._decoys[0].prefix) if self._decoys else site

    def finish(self, site: Site) -> Site:
        if not self._venv and (filled := [each for each in self._decoys if each.is_filled]):
            site = self._adopt(site, filled[0])
        for place in virtualenv.named_environments(self._needs, site):
            if not os.path.lexists(site.root / place):
                virtualenv.borrow(self._shell, site, place)
                self._borrowed.add(site.root / place)
        if self._needs.change and (self._venv or self._made_by_commands()):
            commands = self._needs.commands(site)
            pythons = sorted({each for command in commands for each in interpreters(command, site)})
            self._pythons = [Inventory.take(self._shell, site, each) for each in pythons]
        return site

    def versions(self) -> Mapping[str, set[str]]:
        """Without what was lent, or installed by a build: `was_measured` speaks of those."""
        found: dict[str, set[str]] = {}
        for python in self._pythons if self._has_installed and not self._made_by_commands() else ():
            for name, package in python.packages.items():
                if python.owns(name) or not self._is_in_tree(python):
                    found.setdefault(name, set()).add(public(package.version))
        return found

    def follows(self, listing: Listing) -> bool:
        return bool(self._has_installed and self._choice and self._choice.follows(listing))

    def concerns(self, listing: Listing, entry: Dependency) -> bool:
        choice = self._choice
        if choice is None or (listing.role is Role.FOREIGN and not self._may_run):
            return False
        # Nothing tells what an environment that the user's own commands made is for.
        is_unknown = bool(self._made_by_commands()) and not choice.is_aside(listing.folder.parts)
        is_in_use = self._names_python or any(
            each.packages & choice.users.packages.keys()
            for each in self._needs.change.versions_of(listing)
        )
        return is_unknown or (is_in_use and choice.concerns(listing, entry))

    def was_measured(self, listing: Listing, entry: Dependency, candidate: Self) -> bool:
        sides = (self, candidate)
        if not all(each._venv for each in sides) or not all(each._pythons for each in sides):
            is_followed = all(each.follows(listing) and not each._borrowed for each in sides)
            return is_followed or all(each._made_by_commands() for each in sides)
        if any(e._borrowed or not all(map(e._is_in_tree, e._pythons)) for e in sides):
            return False
        if not entry.package:
            is_custom = bool(self._needs.config.install or self._made_by_commands())
            is_followed = any(each.follows(listing) for each in sides)
            return is_custom or is_followed or listing.role is Role.ENTRY_POINTS
        pairs = zip(self._pythons, candidate._pythons, strict=False)
        return not any(_is_stuck(entry, *each) for each in pairs)

    def moved(self, candidate: Self) -> Iterable[str]:
        if not (self._pythons and candidate._pythons and self._choice):
            return ()
        # A project's version may come from git, and says nothing.
        own = self._choice.projects
        before, after = (
            {name: p.version for name, p in each._pythons[0].packages.items() if name not in own}
            for each in (self, candidate)
        )
        return moves(before, after)

    @cached_property
    def _choice(self) -> Choice | None:
        """None where there is no Python."""
        needs, site = self._needs, self._site
        is_python = needs.change.both or self._needs_active or self._names_python
        if not is_python or not (python := virtualenv.usual_python(needs, site)):
            return None
        users = Inventory.take(self._shell, site, python)
        has_install = bool(needs.config.install) or self._needs_active
        return Choice(needs.change, needs.folder, users, site.checkout, needs.is_aside, has_install)

    @cached_property
    def _needs_active(self) -> bool:
        """Whether a benchmark would otherwise install into the user's environment."""
        text = self._needs.benchmarks_text
        return bool(_USES_ACTIVE.search(text)) and not _MAKES_ITS_OWN.search(text)

    @cached_property
    def _names_python(self) -> bool:
        needs = self._needs
        has_suite = any(isinstance(plan.benchmark, PythonAdapter) for plan in needs.plans)
        return has_suite or needs.mentions(_PROGRAMS)

    @cached_property
    def _may_run(self) -> bool:
        return self._names_python or self._needs.may_run((".py", ".pyx"))

    @cached_property
    def _due(self) -> set[Role]:
        """The kinds of list whose changes call for an environment of the side's own."""
        if not (self._needs.change and self._may_run and (choice := self._choice)):
            return set()
        return {
            listing.role
            for listing, entry in self._needs.change.differences
            if (listing.role is Role.ENTRY_POINTS or choice.follows(listing))
            and self.concerns(listing, entry)
        }

    def _is_in_tree(self, python: Inventory) -> bool:
        return python.prefix.resolve().is_relative_to(self._site.root)

    def _made_by_commands(self) -> set[Path]:
        return virtualenv.environments_in(self._site) - self._borrowed - {self._venv}

    def _adopt(self, site: Site, filled: Decoy) -> Site:
        """The build has installed something, so the benchmarks run where it did."""
        usual = site.folder / ".venv"
        place = virtualenv.place_in_tree(filled.users_programs.parent, site, usual)
        self._venv = site.root / ".perfwatch-venv" if os.path.lexists(place) else place
        filled.move(self._venv)
        return virtualenv.activated(site, self._venv, filled.users_programs)

    def _create(self, choice: Choice) -> Path:
        usual = self._site.root / choice.home / ".venv"
        self._venv = virtualenv.place_in_tree(choice.users.prefix, self._site, usual)
        virtualenv.create(self._shell, self._site, choice.users, self._venv)
        # An index may be set for one environment alone.
        if (settings := choice.users.prefix / "pip.conf").is_file():
            (self._venv / settings.name).write_bytes(settings.read_bytes())
        return self._venv

    def _run_installers(self, choice: Choice, venv: Path) -> None:
        shell, root = self._shell, self._site.root
        site = virtualenv.activated(self._site, venv, choice.users.python.parent)
        site = site.with_variables(_INSTALLING)
        self._needs.bring_settings(choice.home, _SETTINGS_FILES)
        for step in choice.locked_steps():
            shell.run(site, step.argv, root / step.folder)
        if not (steps := list(choice.pip_steps(venv, has_uv=bool(shell.find(site, "uv"))))):
            return
        virtualenv.add_pip(shell, site, choice.users, venv)
        # With the rest lent to it, pip fetches only what changed. An option may change anything.
        is_named = all(
            e.package
            for each, e in choice.change.differences
            if choice.follows(each) and each.role is not Role.ENTRY_POINTS
        )
        withheld = choice.changed if is_named else choice.users.packages.keys()
        folder = self._lend(choice, venv, withheld - choice.projects.keys())
        for name in choice.projects.keys() - choice.users.packages.keys():
            (about,) = choice.projects[name].entries
            lending.declare(name, about.text or "9999", folder)
        for step in steps:
            shell.run(site, step.argv, root / step.folder)

    def _lend(self, choice: Choice, venv: Path, withheld: Iterable[str]) -> Path:
        folder = self._site.root.parent / ".lent"
        lending.lend(choice.users, venv, folder, set(withheld))
        return folder

    def _set_entry_points(self, choice: Choice, venv: Path) -> None:
        change = self._needs.change
        for folder in {
            each.folder for each, _ in change.differences if each.role is Role.ENTRY_POINTS
        }:
            groups: dict[str, list[str]] = {}
            for each in change.own:
                if each.role is Role.ENTRY_POINTS and each.folder == folder:
                    groups.setdefault(each.name, []).extend(sorted(e.text for e in each.entries))
            if (name := choice.project_at(folder)) and name in choice.users.packages:
                lending.set_entry_points(name, groups, venv, self._site.root.parent / ".lent")


def _is_stuck(entry: Dependency, old: Inventory, new: Inventory) -> bool:
    """Both sides have the same version, and not because their installers chose it."""
    before, after = old.packages.get(entry.package), new.packages.get(entry.package)
    if before is None or after is None or before.version != after.version:
        return False
    return not (old.owns(entry.package) or new.owns(entry.package)) or not new.satisfies(entry)


PYTHON = Ecosystem(files.may_matter, files.read_listings, PythonPackages)
