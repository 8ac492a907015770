"""Whether `select: changed` misses a test, over random small edits of real projects.

    python -m benchmarks.projects.selection_edits CLONE PYTHON [CLONE PYTHON ...] [--edits 200]

Each PYTHON, of version 3.11 or later, must be able to run its clone's tests. They are traced once
with `sys.settrace`. After each edit, every test that ran the edited line or loaded the edited name
must be selected, and so must each that now fails. Nothing is timed.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from subprocess import run as attempt
from typing import NamedTuple

from benchmarks.support import line_oracle
from benchmarks.support.scratch import commit, run
from benchmarks.support.small_edits import SmallEdit, small_edits
from perfwatch.adapters.python.imports import OwnImports
from perfwatch.adapters.python.pytest.suite import PytestSuite
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.process.runner import Runner
from perfwatch.workflows.shared.lab import open_lab
from perfwatch.workflows.shared.project import Options, open_project


class Trial(NamedTuple):
    kind: str
    share: float
    needed: int
    missed: int


@contextmanager
def opened(clone: Path, python: str) -> Iterator[tuple[PytestSuite, Path]]:
    """The suite with the same commit on both sides, and the candidate's tree."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        run(Path(), "git", "clone", "--quiet", clone, root)
        config = {"benchmarks": {"t": {"pytest": "tests", "interpreter": python}}}
        commit(root, "adopted", {"perfwatch.yml": json.dumps(config | {"select": "changed"})})
        project = open_project(root, Options()).for_check()
        with open_lab(project) as lab:
            head = lab.workspace.commit("HEAD")
            sites = lab.sites(head, head, head)
            with Runner(sites, Path(tempfile.mkdtemp(dir=lab.workspace.folder))) as runner:
                plan = OwnImports(runner, []).protect(project.plans[0])
                yield PytestSuite(plan, runner, [], ["tests"]), sites["candidate"].root


def traced(root: Path, python: str) -> dict[str, list[str]]:
    """The tests that have each fact."""
    with tempfile.NamedTemporaryFile() as file:
        path = os.pathsep.join(map(str, (root / "src", Path(line_oracle.__file__).parent)))
        env = os.environ | {"PYTHONPATH": path, "ORACLE": file.name}
        words = ("-B", "-m", "pytest", "tests", "-pline_oracle", "-pno:cacheprovider")
        attempt([python, *words], cwd=root, env=env, capture_output=True)
        return json.load(file)


def chosen(root: Path, chance: random.Random, count: int) -> list[SmallEdit]:
    """No two are the same. The kinds take turns, twice if some test has to meet them."""
    files = {str(path.relative_to(root)): path.read_bytes() for path in sorted(root.rglob("*.py"))}
    packages = tuple(path.removesuffix("__init__.py") for path in files if "/__init__.py" in path)
    own = {p: text for p, text in files.items() if is_product(p) and p.startswith(packages)}
    kinds: dict[str, list[SmallEdit]] = {}
    for edit in small_edits(own, files):
        kinds.setdefault(edit.kind, []).append(edit)
    turns = [*kinds.values(), *(each for each in kinds.values() if each[0].facts)]
    drawn = (chance.choice(turns[at % len(turns)]) for at in range(100 * count))
    return list(dict.fromkeys(drawn))[:count]


def trials(clone: Path, python: str, count: int) -> Iterator[Trial]:
    with opened(clone, python) as (suite, root):
        facts, names = traced(root, python), list(suite.list()["candidate"].cases)
        passing = set(names) - {f"t/{test}" for test in facts.get("not pass", ())}
        for edit in chosen(root, random.Random(0), count):
            file, started = root / edit.path, time.monotonic()
            source = file.read_bytes()
            file.write_bytes(edit.applied(source))
            reach = suite.reach(names)
            file.write_bytes(source)
            selected = {name for name, why in reach.items() if why.meets_change}
            # One that fails unselected is in `reach` too, for the report.
            needed = {f"t/{test}" for fact in edit.facts for test in facts.get(fact, ())}
            needed = (needed | reach.keys() - selected) & passing
            share, missed = len(selected) / len(names), sorted(needed - selected)
            why = next((reach[name].reason for name in names if name in selected), "")
            print(
                f"{edit.kind:16} {edit.path}:{edit.start[0]}  needed {len(needed)}, selected "
                f"{len(selected)}, {time.monotonic() - started:.1f} s  {why}",
                *(f"\n  MISSED {name}" for name in missed[:3]),
                flush=True,
            )
            yield Trial(edit.kind, share, len(needed), len(missed))


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("projects", nargs="+")
    parser.add_argument("--edits", type=int, default=200)
    options = parser.parse_args()
    projects = list(zip(options.projects[::2], options.projects[1::2], strict=True))
    found = []
    for at, (clone, python) in enumerate(projects):
        found += trials(Path(clone), python, len(range(at, options.edits, len(projects))))
    for kind in (*dict.fromkeys(each.kind for each in found), "all"):
        own = [each for each in found if kind in (each.kind, "all")]
        print(
            f"{kind}: {len(own)} edits, {sum(each.missed for each in own)} of "
            f"{sum(each.needed for each in own)} tests missed, "
            f"median share selected {median(each.share for each in own):.1%}"
        )
    return int(any(each.missed for each in found))


if __name__ == "__main__":
    sys.exit(main())
