"""Whether explaining names the right lines, and how long it takes. It downloads its projects.

    python benchmarks/explain_targets.py planted FOLDER [PATTERN]
    python benchmarks/explain_targets.py packaging FOLDER

`planted` takes the diff between two releases of a library, with one needless loop added. The loop
grows until the check sees a slowdown of 15% or more. PATTERN chooses trials by name, as in
`python*`. Each ends with a row in FOLDER/rows.jsonl, and one that has a row there is not run again.
`packaging` explains why Version("1.2.3") is slower in packaging 25.0 than in 26.0.
The C libraries come as Python source packages, which pip reads only if setuptools is installed.
"""

import fnmatch
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, pairwise
from pathlib import Path

from explain_releases import LIBRARIES, SUITES, Library, download, plant, python
from scratch import commit, environment, repository

from perfwatch.model.result import Result
from perfwatch.workflows.explain.run import explain
from perfwatch.workflows.shared.lab import open_lab
from perfwatch.workflows.shared.project import Options, open_project

LEAST_SLOWDOWN, MOST_NAMED = 0.15, 3
# Generous, so that a busy machine does not change what is found.
EXPLAIN_S = 600
CONFIG = "budget: 5m\nbenchmarks:\n  it:\n    {}\n"
VERSION = python("packaging.version", "", "packaging.version.Version('1.2.3')")


@contextmanager
def two_releases(library: Library, releases: tuple[str, str], folder: Path) -> Iterator[Path]:
    """A repository whose working tree has the second, and whose only commit has the first."""
    file, entry = SUITES[library.language]
    files = {
        file: library.benchmark,
        "perfwatch.yml": CONFIG.format(entry),
    }
    old, new = (download(library.language, library.name, each, folder) for each in releases)
    with repository() as root:
        shutil.copytree(old, root, dirs_exist_ok=True)
        commit(root, "old", files)
        tracked = (f":!{name}" for name in files)
        subprocess.run(["git", "-C", root, "rm", "-r", "--quiet", ".", *tracked], check=True)
        shutil.copytree(new, root, dirs_exist_ok=True, copy_function=shutil.copy)
        yield root


def check_and_explain(root: Path) -> tuple[Result, dict]:
    """A smaller slowdown than the least is not explained."""
    started = time.monotonic()
    with open_lab(open_project(root, Options())) as lab:
        old, new = lab.workspace.commit("old"), lab.workspace.working_tree()
        result, checked = lab.compare(old, new), time.monotonic()
        case = next(each for each in result.each_case() if each.unit == "s")
        slowdown = case.change.estimate if case.verdict == "regressed" else 0
        if slowdown >= LEAST_SLOWDOWN:
            result = explain(lab, result, old, new, EXPLAIN_S)
        explained, hunks = time.monotonic(), len(lab.workspace.hunks(old, new))
    (benchmark,) = result.benchmarks
    causes = [each for each in benchmark.causes if each.metric == case.metric]
    return result, {
        "hunks": hunks,
        "slowdown": round(slowdown, 3),
        "check_s": round(checked - started, 1),
        "explain_s": round(explained - checked, 1),
        "load": round(os.getloadavg()[0], 1),
        "outcome": benchmark.explanations[0].outcome if benchmark.explanations else None,
        "causes": [(each.path, each.start, each.end) for each in causes],
        "recovered": round(causes[0].recovered, 2) if causes else None,
        "proven": bool(causes) and causes[0].proven,
    }


def trial(library: Library, releases: tuple[str, str], place: tuple, folder: Path) -> dict:
    path, function, size = place
    with two_releases(library, releases, folder) as root:
        text = (root / path).read_text()
        for factor in (1, 2, 4, 8, 16):
            planted, line = plant(library.language, text, function, size * factor)
            (root / path).write_text(planted)
            result, row = check_and_explain(root)
            if row["slowdown"] >= LEAST_SLOWDOWN:
                break
        else:
            sys.exit(f"No slowdown came of the loop.\n{result.benchmarks[0].failures}")
    spans = [(start or 0, end or line) for file, start, end in row["causes"] if file == path]
    return row | {"factor": factor, "named": any(start <= line <= end for start, end in spans)}


def planted(folder: Path, pattern: str = "*") -> bool:
    (log := folder / "rows.jsonl").touch()
    rows = {row["name"]: row for row in map(json.loads, log.read_text().splitlines())}
    for library in LIBRARIES:
        for releases, place in zip(pairwise(library.releases), cycle(library.places)):
            name = f"{library.language} {library.name} {'..'.join(releases)} {place[1]}"
            if name not in rows and fnmatch.fnmatch(name, pattern):
                rows[name] = {"name": name} | trial(library, releases, place, folder)
                with log.open("a") as file:
                    print(json.dumps(rows[name]), file=file)
                print(json.dumps(rows[name]), flush=True)
    return summarise([row for name, row in rows.items() if fnmatch.fnmatch(name, pattern)])


def summarise(rows: list[dict]) -> bool:
    right = sum(row["named"] and len(row["causes"]) <= MOST_NAMED for row in rows)
    wrong = sum(row["proven"] and not row["named"] for row in rows)
    print(f"The planted hunk is among at most three named: {right} of {len(rows)} (target 90%)")
    print(f"Other hunks are proven without it: {wrong} (target at most 1)")
    ratios = [row["explain_s"] / row["check_s"] for row in rows if row["name"].startswith("python")]
    if ratios:
        print(f"Python, explanation over check: median {statistics.median(ratios):.2f} (target 2)")
    return right >= 0.9 * len(rows) and wrong <= 1 and statistics.median(ratios or [0]) <= 2


def packaging(folder: Path) -> bool:
    library = Library("python", "packaging", ("26.0", "25.0"), VERSION, ())
    with two_releases(library, ("26.0", "25.0"), folder) as root:
        _, row = check_and_explain(root)
    print(json.dumps(row))
    print(f"Explained in {row['explain_s']} s (target 30)")
    return row["proven"] and row["explain_s"] <= 30


if __name__ == "__main__":
    os.environ.update(environment())
    (place := Path(sys.argv[2]).resolve()).mkdir(parents=True, exist_ok=True)
    met = {"planted": planted, "packaging": packaging}[sys.argv[1]](place, *sys.argv[3:])
    sys.exit(0 if met else 1)
