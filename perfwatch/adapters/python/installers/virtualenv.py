"""A virtual environment of its own for one side."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from perfwatch.adapters.python.imports import interpreters
from perfwatch.adapters.python.installers.inventory import PROBE, Inventory
from perfwatch.adapters.python.installers.lending import lend, lend_one
from perfwatch.measure.dependencies.shell import Shell
from perfwatch.measure.own_code import named_files
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.site import Site

_CONDA = ".perfwatch-conda"


def commands(plans: Sequence[Plan], site: Site) -> Iterator[Command]:
    """One of each benchmark, to be looked at and not run."""
    for plan in plans:
        task = next(iter(plan.tasks.values()))
        yield site.command(task.command, task.env, task.params, site.root)


def named_environments(plans: Sequence[Plan], site: Site) -> list[Path]:
    """The checkout's environments that a benchmark names, as in `.venv/bin/pytest`."""
    places = set()
    for command in commands(plans, site):
        for word in named_files.words(command):
            path = Path(os.path.normpath(command.folder / word))
            if path.parent.name == "bin" and path.parents[1].is_relative_to(site.root):
                places.add(path.parents[1].relative_to(site.root))
    return sorted(each for each in places if (site.checkout / each / "pyvenv.cfg").exists())


def take_inventory(shell: Shell, site: Site, python: str) -> Inventory:
    return Inventory.parse(shell.run(site, (python, "-c", PROBE)))


def usual_python(plans: Sequence[Plan], site: Site, home: Path) -> str:
    """The interpreter that the benchmarks run under while the sides share one."""
    for place in named_environments(plans, site):
        return str(site.checkout / place / "bin" / "python")
    usual = site.checkout / home.relative_to(site.root) / ".venv" / "bin" / "python"
    for command in commands(plans, site):
        if usual.exists() and re.match(r"(uv|poetry) run", " ".join(command.argv)):
            return str(usual)
        for python in sorted(interpreters(command, site)):
            return python
    return "python3"


def create(shell: Shell, site: Site, shared: Inventory, home: Path) -> Path:
    """An environment that has only pip, at the place where the checkout has its own."""
    inside = site.checkout in shared.prefix.parents
    venv = site.root / shared.prefix.relative_to(site.checkout) if inside else home / ".venv"
    # Borrowing pip spares seconds, and Debian's Python cannot install one.
    has_pip = "pip" in shared.packages
    flags = ["--without-pip"] if has_pip else []
    shell.run(site, (str(shared.python), "-m", "venv", *flags, str(venv)))
    if has_pip:
        lend_one(shared.packages["pip"], venv, site.root.parent / ".pip")
    return venv


def borrow(shell: Shell, site: Site, place: Path) -> None:
    """Stand in for the checkout's environment. Through a link, a command could alter that."""
    shared = take_inventory(shell, site, str(site.checkout / place / "bin" / "python"))
    venv = site.root / place
    shell.run(site, (str(shared.python), "-m", "venv", "--without-pip", str(venv)))
    lend(shared, venv, Path(tempfile.mkdtemp(dir=site.root.parent)) / ".lent", ())
    for program in shared.python.parent.iterdir():
        if program.is_file() and not os.path.lexists(venv / "bin" / program.name):
            shutil.copy(program, venv / "bin")


def activated(site: Site, venv: Path, shared: Inventory) -> Site:
    """The site with every usual way to a Python, or to an installer's target, leading to `venv`."""
    programs = venv / "bin"
    variables = {
        "PATH": os.pathsep.join((str(programs), site.inherited.get("PATH", os.defpath))),
        "VIRTUAL_ENV": str(venv),
        "UV_PROJECT_ENVIRONMENT": str(venv),
        "UV_PYTHON": str(programs / "python"),
        "UV_SYSTEM_PYTHON": "0",
        "UV_VENV_CLEAR": "1",
        "POETRY_VIRTUALENVS_CREATE": "true",
        # Poetry ignores VIRTUAL_ENV while this says `base`.
        "CONDA_DEFAULT_ENV": "",
    }
    stand_ins = {
        str(shared.python.with_name(path.name)): path.relative_to(site.root).as_posix()
        for path in programs.iterdir()
    }
    return replace(site, variables={**site.variables, **variables}, stand_ins=stand_ins)


def with_own_conda(site: Site) -> Site:
    """The site with an empty base environment of its own as the target of conda's installers."""
    base = site.root / _CONDA
    (base / "conda-meta").mkdir(parents=True, exist_ok=True)
    (base / "conda-meta" / "history").touch()
    variables = dict.fromkeys(("CONDA_PREFIX", "CONDA_ROOT_PREFIX", "MAMBA_ROOT_PREFIX"), str(base))
    return replace(site, variables={**site.variables, **variables})


def conda_environments(site: Site) -> set[Path]:
    """Those with a Python that an install made under `with_own_conda`."""
    return {python.parents[1] for python in (site.root / _CONDA).glob("bin/python")}


def environments_in(site: Site) -> set[Path]:
    folders = (site.folder, *site.folder.parents)
    inside = (each for each in folders if each.is_relative_to(site.root))
    return {file.parent for folder in inside for file in folder.glob("*/pyvenv.cfg")}
