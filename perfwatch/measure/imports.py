"""Making Python import a side's own packages, not an installed copy or the user's checkout."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from perfwatch.measure.jobs import Plan
from perfwatch.measure.process import Command, find_program
from perfwatch.measure.runner import Runner, Task
from perfwatch.measure.site import Site, holds_tools
from perfwatch.model.result import SIDES, SideName

_PYTHON = re.compile(r"(?:^|(?<=[\s;&|(=]))(?:[^\s;&|(=]*/)?(?:python|pypy)[\d.]*t?(?=\s|$)")
_SOURCE_FOLDERS = ("src", "lib", "python")
_PROBE_TIMEOUT_S = 60
_PROBE = """
import importlib.util, json, sys, sysconfig
sys.path[:] = [entry for entry in sys.path if entry]
standard, found = sysconfig.get_paths()["stdlib"], {}
for name in sys.argv[1:]:
    try:
        spec = importlib.util.find_spec(name)
    except Exception:
        continue
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if place and place.startswith("/") and ("-packages" in place or not place.startswith(standard)):
        found[name] = place
print(json.dumps(found))
"""


class OwnImports:
    def __init__(self, runner: Runner, changed: Sequence[str]) -> None:
        self._runner = runner
        # For each side, the folder from which each of its top-level modules is imported.
        self._modules = {side: _modules(site, changed) for side, site in runner.sites.items()}
        self._probed: dict[object, dict[str, str]] = {}

    def protect(self, plan: Plan) -> Plan:
        """Put folders of the side's tree first on PYTHONPATH, where another copy would win."""
        task = next(iter(plan.tasks.values()))
        folders = sorted({folder for side in SIDES for folder in self._shadowed(task, side)})
        if not folders:
            return plan
        entries = [str(PurePosixPath("{root}", folder)) for folder in folders]
        if os.environ.get("PYTHONPATH") or any("PYTHONPATH" in setting for setting in task.env):
            entries.append("$PYTHONPATH")
        setting = {"PYTHONPATH": os.pathsep.join(entries)}
        tasks = {name: replace(each, env=(*each.env, setting)) for name, each in plan.tasks.items()}
        return replace(plan, tasks=tasks)

    def _shadowed(self, task: Task, side: SideName) -> Iterable[str]:
        site, modules = self._runner.sites[side], self._modules[side]
        if not modules:
            return
        for python in _interpreters(self._runner.lane.command(task, side, [0]), site):
            for name, place in self._probe(python, task, side).items():
                found, folder = Path(place).resolve(), modules[name]
                usual = (
                    folder == site.root or folder == site.folder or folder.name in _SOURCE_FOLDERS
                )
                if not found.is_relative_to(site.root) and (usual or site.is_users_code(found)):
                    yield folder.relative_to(site.root).as_posix()

    def _probe(self, python: str, task: Task, side: SideName) -> dict[str, str]:
        key = (python, side, repr(task.env))
        if key not in self._probed:
            argv = (python, "-c", _PROBE, *self._modules[side])
            probe = replace(task, command=argv, timeout_s=_PROBE_TIMEOUT_S)
            run = self._runner.lane.alone(probe, side, [0])
            # An interpreter that cannot run this fails the benchmark too, more clearly.
            answer = "{}" if run.problem else run.stdout.read_text(errors="replace")
            found = re.findall(r"^\{.*\}$", answer, re.MULTILINE)
            self._probed[key] = json.loads(found[-1]) if found else {}
        return self._probed[key]


def _interpreters(command: Command, site: Site) -> set[str]:
    """The Pythons that the command names, or else the one that a script would find."""
    search_path = command.env.get("PATH", os.defpath)
    text = " ".join(word for word in command.argv if len(word) < 4096)
    if program := find_program(command.argv[0], command.folder, search_path):
        with open(program, "rb") as file:
            first = file.readline(256).decode(errors="replace")
        text += f" {first[2:]}" if first.startswith("#!") else ""
        if _PYTHON.fullmatch(os.path.basename(program)):
            return {program}
    names = _PYTHON.findall(text)
    if not names and not any(map(holds_tools, site.folder.glob("*"))):
        names = ["python3"]
    return {found for name in names if (found := find_program(name, command.folder, search_path))}


def _modules(site: Site, changed: Sequence[str]) -> dict[str, Path]:
    usual = [site.folder, *(site.folder / name for name in _SOURCE_FOLDERS)]
    files = [file for folder in usual for file in folder.glob("*/__init__.py")]
    files += [site.root / path for path in changed if path.endswith(".py")]
    modules: dict[str, Path] = {}
    for file in filter(Path.exists, files):
        top = file
        while top.parent != site.root and (top.parent / "__init__.py").exists():
            top = top.parent
        # A namespace package has no __init__.py to go by.
        parents = file.relative_to(site.root).parents
        top = next((site.root / each for each in parents if each.parent.name == "src"), top)
        if top.stem.isidentifier():
            modules.setdefault(top.stem, top.parent)
    return modules
