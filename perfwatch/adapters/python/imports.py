"""Making Python import a side's own packages, not an installed copy or the user's checkout."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, find_program
from perfwatch.measure.process.runner import Runner, Task
from perfwatch.measure.process.site import Site, holds_tools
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


@dataclass(frozen=True)
class _Module:
    """A file or folder of the tree that could be imported under its name."""

    path: Path
    # For what could only be a namespace package: the changed files or packages inside it.
    members: frozenset[Path] = frozenset()

    def is_shadowed_by(self, found: Path, site: Site) -> bool:
        """Whether `found` is another copy of this, and no stranger of the same name."""
        other = found.parent if found.stem == "__init__" else found
        if self.members:
            return any(os.path.exists(other / each.relative_to(self.path)) for each in self.members)
        folder = self.path.parent
        if folder in (site.root, site.folder) or folder.name in _SOURCE_FOLDERS:
            return True
        theirs = _submodules(other)
        return site.is_users_code(found) or not theirs or bool(theirs & _submodules(self.path))


class OwnImports:
    def __init__(self, runner: Runner, changed: Sequence[str]) -> None:
        self._runner = runner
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
        for python in interpreters(self._runner.lane.command(task, side, [0]), site):
            for name, place in self._probe(python, task, side).items():
                found = Path(place).resolve()
                for module in () if found.is_relative_to(site.root) else modules[name]:
                    if module.is_shadowed_by(found, site):
                        yield module.path.parent.relative_to(site.root).as_posix()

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


def interpreters(command: Command, site: Site) -> set[str]:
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
    # A script is likely to use an environment that the build made, unless one is active.
    made = (each for each in site.folder.glob("*") if each.name != "node_modules")
    if not names and (site.stand_ins or not any(map(holds_tools, made))):
        names = ["python3"]
    return {found for name in names if (found := find_program(name, command.folder, search_path))}


def _modules(site: Site, changed: Sequence[str]) -> dict[str, list[_Module]]:
    """By name, those in the usual places and those that hold a changed file."""
    usual = [site.folder, *(site.folder / name for name in _SOURCE_FOLDERS)]
    files = [file for folder in usual for file in folder.glob("*/__init__.py")]
    files += filter(os.path.exists, (site.root / path for path in changed))
    tops: set[Path] = set()
    namespaces: dict[Path, set[Path]] = {}
    for file in files:
        folders = [site.root / each for each in file.relative_to(site.root).parents[:-1]]
        packages = [folder for folder in folders if (folder / "__init__.py").exists()]
        if not packages and file.suffix not in (".py", ".pyx"):
            continue
        importable = [each for each in (file, *folders) if each.parent not in packages]
        own = [each for each in importable if each in packages] or [file]
        tops.update([each for each in importable if each.parent.name == "src"] or own)
        for folder in folders:
            if folder in importable and folder in own[0].parents:
                namespaces.setdefault(folder, set()).add(own[0])
    found = [_Module(path, frozenset(inside)) for path, inside in namespaces.items()]
    modules: dict[str, list[_Module]] = {}
    for module in (*map(_Module, tops), *found):
        if module.path.stem.isidentifier():
            modules.setdefault(module.path.stem, []).append(module)
    return modules


def _submodules(package: Path) -> set[str]:
    names = {path.name.partition(".")[0] for path in package.glob("[!_.]*")}
    return names - {"py"}  # From py.typed.
