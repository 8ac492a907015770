"""Finding the user's Python environment, and making a side one of its own."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from perfwatch.adapters.python.imports import interpreters
from perfwatch.adapters.python.installers.inventory import Inventory
from perfwatch.adapters.python.installers.lending import lend, lend_one
from perfwatch.errors import BuildError
from perfwatch.measure.dependencies.ecosystem import SideNeeds
from perfwatch.measure.dependencies.shell import Shell
from perfwatch.measure.own_code import named_files
from perfwatch.measure.process.site import Site, holds_tools

# Each of these finds an environment by itself, and not on PATH.
_RUNNER = re.compile(r"\b(uv|poetry|pdm|pipenv) +run\b")
_ASK_FOR_ENVIRONMENT = {
    "poetry": ("poetry", "env", "info", "--path"),
    "pipenv": ("pipenv", "--venv"),
}


def named_environments(needs: SideNeeds, site: Site) -> list[Path]:
    """The checkout's environments that a benchmark names, as in `.venv/bin/pytest`."""
    places = set()
    for command in needs.commands(site):
        for word in named_files.words(command):
            path = Path(os.path.normpath(command.folder / word))
            if path.parent.name == "bin" and site.root in path.parents[1].parents:
                places.add(path.parents[1].relative_to(site.root))
    found = (each for each in places if holds_tools(site.checkout / each))
    return sorted(each for each in found if (site.checkout / each / "bin" / "python").exists())


def usual_python(needs: SideNeeds, site: Site) -> Path | None:
    """The interpreter that the benchmarks run under while the sides share one."""
    for place in named_environments(needs, site):
        own = site.root / place / "bin" / "python"
        return own if own.exists() else site.checkout / place / "bin" / "python"
    if runner := _RUNNER.search(needs.benchmarks_text):
        for python in (each / "bin" / "python" for each in _runners_choices(needs, runner[1])):
            if python.exists():
                return python
    found = [
        each for command in needs.commands(site) for each in sorted(interpreters(command, site))
    ]
    return next(map(Path, filter(None, (*found, needs.shell.find(site, "python3")))), None)


def _runners_choices(needs: SideNeeds, tool: str) -> list[Path]:
    checkout = needs.site.checkout
    folders = [checkout / each for each in (needs.folder, *needs.folder.parents)]
    variable = "UV_PROJECT_ENVIRONMENT" if tool == "uv" else "VIRTUAL_ENV"
    found = [
        each / name for name in (os.environ.get(variable), ".venv") if name for each in folders
    ]
    if tool in _ASK_FOR_ENVIRONMENT and not any(map(holds_tools, found)):
        with suppress(BuildError):
            printed = needs.shell.run(needs.site, _ASK_FOR_ENVIRONMENT[tool], folders[0])
            found += map(Path, printed.splitlines()[-1:])
    saved = [each / ".pdm-python" for each in folders if tool == "pdm"]
    return [Path(p.read_text().strip()).parents[1] for p in saved if p.is_file()] + found


def place_in_tree(prefix: Path, site: Site, otherwise: Path) -> Path:
    """Where the checkout has its environment, so that a command which names it finds the side's."""
    is_inside = site.checkout in prefix.parents and not prefix.is_relative_to(site.root)
    return site.root / prefix.relative_to(site.checkout) if is_inside else otherwise


def create(shell: Shell, site: Site, users: Inventory, venv: Path) -> None:
    shell.run(site, (str(users.python), "-m", "venv", "--without-pip", str(venv)))


def add_pip(shell: Shell, site: Site, users: Inventory, venv: Path) -> None:
    # Borrowing pip spares seconds, and Debian's Python cannot install one.
    if "pip" in users.packages:
        lend_one(users.packages["pip"], venv, site.root.parent / ".pip")
    else:
        shell.run(site, (str(venv / "bin" / "python"), "-m", "ensurepip", "--default-pip"))


def borrow(shell: Shell, site: Site, place: Path) -> None:
    """Stand in for the checkout's environment. Through a link, a command could alter that."""
    users = Inventory.take(shell, site, site.checkout / place / "bin" / "python")
    venv = site.root / place
    create(shell, site, users, venv)
    lend(users, venv, Path(tempfile.mkdtemp(dir=site.root.parent)) / ".lent", ())
    for program in users.python.parent.iterdir():
        if program.is_file() and not os.path.lexists(venv / "bin" / program.name):
            shutil.copy(program, venv / "bin")


def activated(site: Site, venv: Path, users_programs: Path) -> Site:
    """The site with every usual way to a Python, or to an installer's target, leading to `venv`."""
    python = str(venv / "bin" / "python")
    variables = {
        "VIRTUAL_ENV": str(venv),
        "PIP_USER": "0",
        "PIP_IGNORE_INSTALLED": None,
        "UV_PROJECT_ENVIRONMENT": str(venv),
        "UV_PYTHON": python,
        "UV_SYSTEM_PYTHON": "0",
        "UV_VENV_CLEAR": "1",
        "POETRY_VIRTUALENVS_CREATE": "true",
        # Poetry and PDM ignore VIRTUAL_ENV while this says `base`.
        "CONDA_DEFAULT_ENV": None,
        "PDM_PYTHON": python,
        "PDM_IGNORE_SAVED_PYTHON": None,
        "PDM_IGNORE_ACTIVE_VENV": None,
        "PDM_USE_VENV": "1",
        "PDM_CHECK_UPDATE": "0",
        "PIPENV_IGNORE_VIRTUALENVS": None,
        "PIPENV_ACTIVE": None,
        "PIPENV_SYSTEM": None,
    }
    return standing_in(site.with_variables(variables, venv / "bin"), venv, users_programs)


def standing_in(site: Site, prefix: Path, users_programs: Path) -> Site:
    """The site in which a command that names one of the user's programs gets that of `prefix`."""
    stand_ins = {
        str(users_programs / path.name): os.path.relpath(path, site.root)
        for path in prefix.glob("bin/*")
    }
    return replace(site, stand_ins={**site.stand_ins, **stand_ins})


def environments_in(site: Site) -> set[Path]:
    folders = (site.folder, *site.folder.parents)
    inside = (each for each in folders if each.is_relative_to(site.root))
    return {file.parent for folder in inside for file in folder.glob("*/pyvenv.cfg")}
