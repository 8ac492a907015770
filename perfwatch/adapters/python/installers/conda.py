"""A side's conda environment: the user's, or one of its own where their files differ."""

import os
import platform
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import yaml
from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers import conda_files, decoy, lending, virtualenv
from perfwatch.adapters.python.installers.conda_files import PIP
from perfwatch.adapters.python.installers.inventory import Inventory
from perfwatch.adapters.python.installers.requirements import dependency
from perfwatch.errors import BuildError
from perfwatch.files import decode
from perfwatch.measure.dependencies.ecosystem import Ecosystem, SideNeeds, moves
from perfwatch.measure.dependencies.listings import Dependency, Listing, Role
from perfwatch.measure.dependencies.shell import REMEDY
from perfwatch.measure.process.site import Site

# The side's own base environment, which holds its named ones.
_BASE = ".perfwatch-conda"
_CALLS = re.compile(r"conda|mamba", re.IGNORECASE)
_PROGRAMS = ("conda", "mamba", "micromamba")
# `conda run` and `$CONDA_PREFIX/include` must still lead a build to the user's environment.
_AIM = """for word; do case $word in
    run) break ;;
    install | update | upgrade | remove | uninstall) unset {removed}; export {changed}; break ;;
esac; done
"""
_RUNS_BY_NAME = r"(conda|mamba) +run +.*(-n|--name|-p|--prefix)\b"
_AGREEING = {"CONDA_ALWAYS_YES": "true", "MAMBA_ALWAYS_YES": "true", "PIP_USER": "0"}
# Through these, pip or uv would pass over the side's conda environment.
_OTHER_TARGETS = dict.fromkeys(("VIRTUAL_ENV", "UV_PYTHON", "PDM_PYTHON", decoy.AIM_VARIABLE))


def environments_in(site: Site) -> list[Path]:
    """Those that an install has filled."""
    base = site.root / _BASE
    return [each for each in (*sorted(base.glob("envs/*")), base) if _installed_in(each)]


class CondaPackages:
    def __init__(self, needs: SideNeeds) -> None:
        self._needs, self._site, self._shell = needs, needs.site, needs.shell
        self._own: Path | None = None

    def users_folders(self) -> Iterator[Path]:
        if prefix := os.environ.get("CONDA_PREFIX"):
            yield Path(prefix, "conda-meta")

    def aim(self, site: Site) -> Site:
        is_called = bool(_CALLS.search(self._needs.install_text))
        if not (is_called or self._users or os.environ.get("CONDA_PREFIX")):
            return site
        site = self._with_own_base(site).with_variables({"HOME": str(self._home)})
        return self._with_empty_active(site) if is_called else self.shield(site)

    def install(self, site: Site) -> Site:
        needs = self._needs
        if needs.config.install:
            self._own = next(iter(environments_in(site)), None)
        elif self._is_due:
            self._own = self._create(site)
        if self._own:
            site = self._activated(site, self._own)
            self._lend(site, self._own)
            # Outside a virtual environment, pip would uninstall a lent package through its link.
            return site.with_variables({"PIP_IGNORE_INSTALLED": "1"})
        return site

    def shield(self, site: Site) -> Site:
        has_environments = site.inherited.keys() & {"CONDA_PREFIX", "MAMBA_ROOT_PREFIX"}
        if not (has_environments or self._shell.find(site, "conda")):
            return site
        aimed = self._with_own_base(site)
        aimed = aimed if self._own else self._with_empty_active(aimed)
        changed = aimed.inherited.items() - site.inherited.items()
        start = _AIM.format(
            removed=" ".join(("CONDA_ENVS_PATH", *_OTHER_TARGETS)),
            changed=shlex.join(f"{k}={v}" for k, v in sorted(changed) if k != "PATH"),
        )
        programs = Path(aimed.inherited["CONDA_PREFIX"], "bin")
        return decoy.in_front(self._shell, site, dict.fromkeys(_PROGRAMS, start), programs)

    def finish(self, site: Site) -> Site:
        if self._own or not (filled := environments_in(site)):
            return site
        self._own = filled[0]
        variables = {"CONDA_PREFIX": str(self._own), **_OTHER_TARGETS}
        return self._with_own_base(site).with_variables(variables, self._own / "bin")

    def versions(self) -> Mapping[str, set[str]]:
        return {name: {version} for name, version in _installed_in(self._own).items()}

    def follows(self, listing: Listing) -> bool:
        chosen = self._chosen
        is_same_file = chosen is not None and listing.path == chosen.path
        return is_same_file and listing.name.partition(" ")[0] in ("", _platform(), "noarch")

    def concerns(self, listing: Listing, entry: Dependency) -> bool:
        if self._needs.mentions(_RUNS_BY_NAME):
            return True
        chosen, is_installed = self._chosen, entry.package in self._users_packages
        if listing.role is Role.FOREIGN or chosen is None:
            return listing.role is Role.FOREIGN and self._users is not None
        if self.follows(listing):
            return is_installed or not entry.package or chosen.packages <= self._users_packages
        # What the lock is made from may have changed without it.
        is_source = (listing.role, chosen.role) == (Role.FILE, Role.LOCK)
        return is_installed and is_source and listing.folder == chosen.folder

    def was_measured(self, listing: Listing, entry: Dependency, candidate: Self) -> bool:
        if not (self._own and candidate._own) or self._needs.mentions(_RUNS_BY_NAME):
            return False
        # Both sides may have been lent the user's.
        own = {*_installed_in(self._own), *_installed_in(candidate._own)}
        return entry.package in own or entry.package not in _installed_in(self._users)

    def moved(self, candidate: Self) -> Iterable[str]:
        has_both = self._own and candidate._own
        return moves(_installed_in(self._own), _installed_in(candidate._own)) if has_both else ()

    @cached_property
    def _users(self) -> Path | None:
        """The user's conda environment, unless the benchmarks run in one of another kind."""
        python = virtualenv.usual_python(self._needs, self._site)
        prefix = python.parents[1] if python else None
        if prefix and (prefix / "conda-meta").is_dir():
            return prefix
        if not (active := os.environ.get("CONDA_PREFIX")):
            return None
        has_python = Path(active, "bin", "python").exists()
        return None if has_python and prefix and (prefix / "pyvenv.cfg").exists() else Path(active)

    @cached_property
    def _inventory(self) -> Inventory | None:
        python = self._users and self._users / "bin" / "python"
        return (
            Inventory.take(self._shell, self._site, python) if python and python.exists() else None
        )

    @cached_property
    def _users_packages(self) -> set[str]:
        return {*_installed_in(self._users), *(self._inventory.packages if self._inventory else ())}

    @cached_property
    def _chosen(self) -> Listing | None:
        """The file that the user's environment was most likely made from."""
        listings = [
            each
            for each in self._needs.change.both
            if each.name in ("", _platform(), "noarch") and each.packages & self._users_packages
            if not self._needs.is_aside(each.folder.parts)
        ]

        def likelihood(each: Listing) -> tuple[int, bool, bool, str]:
            installed = _installed_in(self._users)
            missing = each.packages - self._users_packages
            is_met = all(
                e.is_pinned_to(installed.get(e.package, "")) for e in each.entries if e.version
            )
            return len(each.packages) - 2 * len(missing), each.role is Role.LOCK, is_met, each.path

        return max(listings, key=likelihood, default=None)

    @cached_property
    def _is_due(self) -> bool:
        needs = self._needs
        return not needs.mentions(_RUNS_BY_NAME) and any(
            self.follows(listing) and self.concerns(listing, entry)
            for listing, entry in needs.change.differences
        )

    def _create(self, site: Site) -> Path | None:
        own = {each.name: each for each in self._needs.change.own if self.follows(each)}
        if not (own and self._users and self._chosen):
            return None
        prefix = virtualenv.place_in_tree(self._users, site, site.root / _BASE / "envs" / "side")
        site = site.with_variables({"HOME": str(self._home), **_AGREEING, **_OTHER_TARGETS})
        file = site.root / self._chosen.path
        if any(each.role is Role.FOREIGN for each in own.values()):
            raise BuildError(
                f"The {self._chosen.path} of {self._shell.what} cannot be read as conda's. {REMEDY}"
            )
        if "" in own:
            # Beside the original, since its lines for pip may name other files.
            asked, verb = file.with_name(".perfwatch-environment.yml"), ["env", "create"]
            asked.write_text(yaml.safe_dump(self._without_target(file)), "utf-8")
        else:
            asked, verb = site.root.parent / "explicit.txt", ["create"]
            locked = (e for name, each in own.items() if PIP not in name for e in each.entries)
            asked.write_text("\n".join(("@EXPLICIT", *sorted(e.text for e in locked), "")), "utf-8")
        argv = (
            self._program(site),
            *verb,
            "--prefix",
            str(prefix),
            "--file",
            str(asked),
        )
        self._shell.run(site, argv, file.parent)
        asked.unlink()
        if from_pip := own.get(f"{_platform()} {PIP}"):
            pip = (str(prefix / "bin" / "python"), "-m", "pip", "install", "--no-deps")
            self._shell.run(site, (*pip, *sorted(each.text for each in from_pip.entries)))
        return prefix

    def _without_target(self, file: Path) -> dict[str, object]:
        """The file without its name and prefix, and without the projects that the user works on."""
        content = conda_files.load(decode(file.read_bytes(), str(file)))
        packages = self._inventory.packages if self._inventory else {}
        own = {name for name, each in packages.items() if each.is_from_source(self._site.checkout)}
        items = content["dependencies"]
        specs = [each for each in items if isinstance(each, str)]
        specs = [s for s in specs if canonicalize_name(conda_files.spec(s).package) not in own]
        lines = [line for each in items if isinstance(each, dict) for line in each[PIP]]
        lines = [each for each in lines if dependency(each).package not in own]
        asked = [*specs, *self._python_as_the_users(), *([{PIP: lines}] if lines else [])]
        kept = {key: content[key] for key in ("channels", "variables") if key in content}
        return kept | {"dependencies": asked}

    def _python_as_the_users(self) -> list[str]:
        """Left open, it would be the newest, which cannot import what the user's packages lend."""
        change = self._needs.change
        asked = {
            e
            for each in filter(self.follows, change.both)
            for e in each.entries
            if e.package == "python"
        }
        if (
            self._inventory is None
            or len(asked) > 1
            or any(e.version or "<" in e.text for e in asked)
        ):
            return []
        return [f"python={self._inventory.markers['python_version']}"]

    def _program(self, site: Site) -> str:
        """An activated shell has a function of that name, and a variable for the program."""
        names = (os.environ.get("MAMBA_EXE"), "micromamba", "mamba", os.environ.get("CONDA_EXE"))
        return next((each for each in names if each and self._shell.find(site, each)), "conda")

    def _activated(self, site: Site, prefix: Path) -> Site:
        """What the user's activation set, such as GDAL_DATA, now leads to the side's files."""
        variables: dict[str, str | None] = {"CONDA_PREFIX": str(prefix), **_OTHER_TARGETS}
        if not (users := self._users):
            return site.with_variables(variables, prefix / "bin")

        def turned(match: re.Match[str]) -> str:
            return f"{prefix}{match[1]}" if os.path.exists(f"{prefix}{match[1]}") else match[0]

        for name, value in site.inherited.items():
            if str(users) in value and not re.match("CONDA|MAMBA|PATH$|HOME$", name):
                variables[name] = re.sub(rf"{re.escape(str(users))}([^\s:;,]*)", turned, value)
        site = site.with_variables(variables, prefix / "bin")
        return virtualenv.standing_in(site, prefix, users / "bin")

    def _lend(self, site: Site, prefix: Path) -> None:
        if (users := self._inventory) and (prefix / "bin" / "python").exists():
            absent = set(map(canonicalize_name, self._needs.change.absent))
            withheld = lending.needless(users, absent, site.checkout)
            lending.lend(users, prefix, site.root.parent / ".lent-conda", withheld)

    def _with_own_base(self, site: Site) -> Site:
        """No name leads to an environment of the user's, but their settings and cache count."""
        base = _empty(site.root / _BASE)
        program = os.environ.get("CONDA_EXE")
        roots = (os.environ.get("MAMBA_ROOT_PREFIX"), program and Path(program).parents[1])
        users = Path(next(filter(None, roots), "~/.local/share/mamba")).expanduser()
        for name in ("pkgs", ".condarc", "condarc", "condarc.d", ".mambarc"):
            if (users / name).exists() and not os.path.lexists(base / name):
                (base / name).symlink_to(users / name)
        variables = dict.fromkeys(("CONDA_ROOT_PREFIX", "MAMBA_ROOT_PREFIX"), str(base))
        named = {"CONDA_ENVS_DIRS": str(base / "envs"), "CONDA_ENVS_PATH": None}
        return site.with_variables({**variables, **named, **_AGREEING})

    def _with_empty_active(self, site: Site) -> Site:
        """It has the name of the user's, so that `-n NAME` finds it first."""
        name = Path(os.environ.get("CONDA_PREFIX") or "side").name
        prefix = _empty(site.root / _BASE / "envs" / name)
        variables = {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": name, **_OTHER_TARGETS}
        return site.with_variables(variables, prefix / "bin")

    @cached_property
    def _home(self) -> Path:
        """The user's home folder, but for the list in which conda enters every environment."""
        users, own = Path.home(), self._site.root.parent / ".home"
        (own / ".conda").mkdir(parents=True)
        for path in (*users.glob("*"), *users.glob(".conda/*")):
            link = own / path.relative_to(users)
            if link.relative_to(own).as_posix() not in (
                ".conda",
                ".conda/environments.txt",
                ".conda/envs",
            ):
                link.symlink_to(path)
        return own


def _empty(prefix: Path) -> Path:
    (prefix / "conda-meta").mkdir(parents=True, exist_ok=True)
    (prefix / "conda-meta" / "history").touch()
    return prefix


def _installed_in(prefix: Path | None) -> dict[str, str]:
    records = (
        (path.stem.rsplit("-", 2) for path in prefix.glob("conda-meta/*-*-*.json"))
        if prefix
        else ()
    )
    return {name: version for name, version, _ in records}


def _platform() -> str:
    machine = platform.machine().replace("x86_64", "64")
    return f"{'osx' if sys.platform == 'darwin' else sys.platform}-{machine}"


CONDA = Ecosystem(
    conda_files.may_matter, conda_files.read_listings, CondaPackages, brings_interpreters=True
)
