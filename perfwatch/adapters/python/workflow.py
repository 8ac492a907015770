"""Setting up Python in a CI job, and installing the project with its own installer."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from perfwatch.adapters.python.detect import PACKAGING, is_packaged, projects_of
from perfwatch.adapters.python.installers.files import read_listings
from perfwatch.adapters.python.installers.requirements import parse
from perfwatch.adapters.python.installers.setuptools_files import PROJECT
from perfwatch.measure.dependencies.listings import MEMBERS, Listing, Role, workspace_of
from perfwatch.measure.suite.language import Language, run_in
from perfwatch.measure.suite.survey import ROOT, Survey, argument
from perfwatch.model.ci_setup import CiSetup, DownloadCache, SetupAction

# The first that a project allows is taken. The newest often lacks wheels.
_VERSIONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9")
_REQUIRES = re.compile(
    r"""(?m)^\s*(?:requires-python|python_requires|python)\s*=\s*["']?([^"'\n]+)"""
)
_LOCKS = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock", "pipenv": "Pipfile.lock"}
# Without a lock file, only these installers can read what such a table lists.
_TABLES = {
    "uv": r"^\[tool\.uv\.(workspace|sources)|^dev-dependencies\b",
    "poetry": r"^\[tool\.poetry\b",
    "pdm": r"^\[tool\.pdm\.dev-dependencies",
}
_CACHES = {
    "pip": DownloadCache("~/.cache/pip", "PIP_CACHE_DIR"),
    "uv": DownloadCache("~/.cache/uv", "UV_CACHE_DIR"),
    "poetry": DownloadCache("~/.cache/pypoetry", "POETRY_CACHE_DIR"),
    "pdm": DownloadCache("~/.cache/pdm", "PDM_CACHE_DIR"),
    "pipenv": DownloadCache("~/.cache/pipenv", "PIPENV_CACHE_DIR"),
}
_LISTED_IN = (*PACKAGING, "*requirements*.txt", "requirements/*.txt")
_CONDA_FILES = [f"environment{kind}.{end}" for kind in ("-dev", "") for end in ("yml", "yaml")]
_MINIFORGE = SetupAction(
    "conda-incubator/setup-miniconda",
    "8ee1f361103df19b6f8c8655fd3967a8ecb162d5",
    "v4.0.1",
    {"miniforge-version": "latest", "activate-environment": "", "conda-remove-defaults": True},
)
# What lists of packages are called.
_MAIN = re.compile(r"|base|common")
_BENCHMARKS = re.compile(r"bench(mark)?s?|perf(ormance)?")
_TESTS = re.compile(r"tests?|testing")
_DEVELOPMENT = re.compile(r"dev(elop(ment)?)?|local")
_PIP = ("python", "-m", "pip", "install")
_VENV = ".venv"


class _Project:
    """A project, or the workspace that it is a member of, with the lists that benchmarks need."""

    def __init__(
        self, survey: Survey, folder: PurePosixPath, places: Sequence[PurePosixPath]
    ) -> None:
        self._survey = survey
        above = [str(up / name) for up in (folder, *folder.parents) for name in PACKAGING]
        listings = list(read_listings(above, lambda path: survey.text(path).encode()))
        self.folder = workspace_of(folder, listings)
        self._listings = [e for e in listings if e.entries and e.folder in (folder, self.folder)]
        self._near = {folder, *(up for place in places for up in (place, *place.parents))}
        self._settings = survey.text(self.folder / "pyproject.toml")
        locked = [tool for tool, name in _LOCKS.items() if self.folder / name in survey.paths]
        named = [tool for tool, sign in _TABLES.items() if re.search(sign, self._settings, re.M)]
        self.tool, self._is_locked = [*locked, *named, "pip"][0], bool(locked)

    @property
    def installer(self) -> str:
        """As a requirement."""
        asked = re.search(r'(?m)^(?:required-version|requires-poetry) *= *"(.+?)"', self._settings)
        versions = asked[1] if asked and self.tool in ("uv", "poetry") else ""
        return self.tool + "==" * versions[:1].isdigit() + versions

    def commands(self) -> Iterator[str]:
        extras, groups = self._chosen(Role.EXTRA), self._chosen(Role.GROUP)
        if self.tool == "pip":
            yield from self._with_pip(extras, groups)
            return
        if self.tool == "uv":
            # --inexact keeps pip, and whatever else another project has installed.
            words = ["uv", "sync", "--active", "--inexact", *["--frozen"] * self._is_locked]
            words += ["--all-packages"] * bool(self._facts(MEMBERS))
            words += [*(f"--extra={e}" for e in extras), *(f"--group={e}" for e in groups)]
        elif self.tool == "poetry":
            words = ["poetry", "install", "--no-interaction", *["--no-root"] * self._is_application]
            words += [*(f"--extras={e}" for e in extras), *(f"--with={e}" for e in groups)]
        elif self.tool == "pdm":
            # It installs every group that the lock file holds.
            words = ["pdm", "sync" if self._is_locked else "install"]
        else:
            words = ["pipenv", "sync", "--dev"]
        yield run_in(self.folder, *words)

    def itself(self, extras: Sequence[str] = ()) -> Iterator[str]:
        if (needed := self._application_needs(extras)) is not None:
            yield from [run_in(self.folder, *_PIP, *needed)] if needed else ()
        elif is_packaged(self._survey, self.folder):
            yield run_in(self.folder, *_PIP, "-e", f".[{','.join(extras)}]" if extras else ".")

    def _application_needs(self, extras: Sequence[str]) -> list[str] | None:
        """Of a project that only lists its packages, and that pip may be unable to build."""
        own = (path for path in self._survey.named("*.py") if path.is_relative_to(self.folder))
        tops = {path.relative_to(self.folder).parts[0] for path in own}
        has_build = re.search(r"(?m)^\[(build-system|tool\.setuptools)", self._settings)
        if self._is_application and not (has_build or tops & {"setup.py", "src"}):
            with suppress(ValueError, KeyError, TypeError):
                project = tomllib.loads(self._settings)["project"]
                lists = (project["optional-dependencies"][each] for each in extras)
                return list(map(str, chain(dict(project).get("dependencies", ()), *lists)))
        return None

    def _with_pip(self, extras: Sequence[str], groups: Sequence[str]) -> Iterator[str]:
        files = self._files()
        # A call for each, since pip cannot mix lists that have hashes with others.
        for path in sorted(files):
            if _MAIN.fullmatch(files[path]) or self._is_wanted(files[path]):
                folder = self.folder if path.is_relative_to(self.folder) else ROOT
                yield run_in(folder, *_PIP, "-r", argument(path.relative_to(folder)))
        yield from self.itself(extras)
        if groups:
            yield shlex.join([*_PIP, "pip>=25.1"])
            yield run_in(self.folder, *_PIP, *(f"--group={each}" for each in groups))
        if words := self._tox_packages():
            yield run_in(self.folder, *_PIP, *words)

    def _chosen(self, role: Role) -> list[str]:
        in_tox = self._tox("extras" if role is Role.EXTRA else "dependency_groups")
        names = {each.name for each in self._listings if each.role is role}
        return sorted(each for each in names if self._is_wanted(each) or each in in_tox)

    def _is_wanted(self, label: str) -> bool:
        """A list for development also holds linters, so it only stands in for that of the tests."""
        if _DEVELOPMENT.fullmatch(label):
            names = [*(each.name for each in self._listings), *self._files().values()]
            return not any(map(_TESTS.fullmatch, names))
        return bool(_TESTS.fullmatch(label) or _BENCHMARKS.fullmatch(label))

    def _files(self) -> dict[PurePosixPath, str]:
        """With `dev` for requirements-dev.txt and requirements/dev.txt alike."""
        return {
            path: re.sub(r"requirements|[-_.]", "", path.stem)
            for folder in self._near
            for pattern in ("*requirements*.txt", "requirements/*.txt")
            for path in self._survey.named(pattern)
            if path.parents[pattern.count("/")] == folder
        }

    def _tox_packages(self) -> list[str]:
        """Many a project says only there what its tests need."""
        words = []
        for line in self._tox("deps"):
            if file := re.fullmatch(r"-r *(?:\{tox(?:inidir|_root)\}/)?([\w./-]+)", line):
                words += ["-r", file[1]]
            elif parse(line):
                words.append(line)
        return words

    def _tox(self, key: str) -> list[str]:
        """What all of tox's environments have, and so no line such as `py312: numpy`."""
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
        with suppress(configparser.Error):
            parser.read_string(self._survey.text(self.folder / "tox.ini"))
        lines = parser.get("testenv", key, fallback="").splitlines()
        return [each.strip() for each in lines if each.strip() and ": " not in each]

    def _facts(self, name: str) -> list[Listing]:
        return [each for each in self._listings if (each.role, each.name) == (Role.FACTS, name)]

    @property
    def _is_application(self) -> bool:
        """Poetry fails on a project that has no package of its name, unless it lists others."""
        names = [name.replace("-", "_") for each in self._facts(PROJECT) for name in each.packages]
        parts = {part.lower() for path in self._survey.named("*.py") for part in path.parts}
        is_there = any(parts & {name, f"{name}.py"} for name in names)
        return not (is_there or re.search(r"(?m)^packages *=", self._settings))


def _set_up(survey: Survey, places: Sequence[PurePosixPath]) -> CiSetup:
    projects = [_Project(survey, each, places) for each in projects_of(survey, places)]
    tools = sorted({each.tool for each in projects} - {"pip"})
    folders = [*(each.folder for each in projects), ROOT]
    version = _version(survey, folders)
    installers = sorted({each.installer for each in projects} - {"pip"})
    commands = [shlex.join([*_PIP, *installers])] * bool(installers)
    commands += [f"python -m venv {_VENV}", f". {_VENV}/bin/activate"]
    commands += [line for each in projects for line in each.commands()]
    commit = "5fda3b95a4ea91299a34e894583c3862153e4b97"
    usual = CiSetup(
        "Python",
        list(dict.fromkeys(commands)),
        programs=f"{_VENV}/bin",
        variables={"VIRTUAL_ENV": _VENV},
        caches=[_CACHES[each] for each in ("pip", *tools)],
        listed_in=[_LOCKS[each] for each in tools] + list(_LISTED_IN),
        action=SetupAction("actions/setup-python", commit, "v7.0.0", {"python-version": version}),
        image=f"python:{version}",
    )
    files = (each / name for each in folders for name in _CONDA_FILES)
    if tools or not (file := next((each for each in files if each in survey.paths), None)):
        return usual
    create = f'conda env create --yes --file {shlex.quote(argument(file))} --prefix "$PWD/{_VENV}"'
    itself = [line for each in projects for line in each.itself()]
    return replace(
        usual,
        commands=[create, *[f'PATH="$PWD/{_VENV}/bin:$PATH"'] * bool(itself), *itself],
        variables={"CONDA_PREFIX": _VENV},
        caches=[DownloadCache("~/conda_pkgs_dir", "CONDA_PKGS_DIRS"), *usual.caches],
        listed_in=[file.name, *PACKAGING],
        action=_MINIFORGE,
        image="condaforge/miniforge3",
    )


def _version(survey: Survey, folders: Sequence[PurePosixPath]) -> str:
    pins = "\n".join(survey.text(each / ".python-version") for each in folders)
    if pinned := re.search(r"(?m)^3\.\d+(\.\d+)?", pins):
        return pinned[0]
    texts = (survey.text(each / name) for each in folders for name in PACKAGING)
    allowed = SpecifierSet()
    for asked in filter(None, map(_REQUIRES.search, texts)):
        with suppress(InvalidSpecifier):
            # Poetry also has ^3.11, ~3.11, 3.11.* and a bare version.
            plain = re.sub(r"~(\d+\.\d+)\S*", r"==\1.*", asked[1].replace("^", ">="))
            allowed &= SpecifierSet("==" * plain[:1].isdigit() + plain)
    exact = [each.version.removesuffix(".*") for each in allowed if each.operator == "=="]
    return [*exact, *(each for each in _VERSIONS if f"{each}.99" in allowed), _VERSIONS[0]][0]


LANGUAGE = Language(
    r"python[\d.]*|pytest|pip[\d.]*|uv|poetry|pdm|pipenv|conda|.+\.py",
    [*PACKAGING, "requirements.txt", *_CONDA_FILES],
    _set_up,
    "In Python, write a test, or a function such as `def bench_parse():`.",
    r"(?<![\w.-])pytest(\s|$)|-m +unittest\b|\bmanage\.py +test\b",
)
