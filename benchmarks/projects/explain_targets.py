"""Whether explaining names the right lines, and how long it takes. It downloads its projects.

    python -m benchmarks.projects.explain_targets planted FOLDER [PATTERN]
    python -m benchmarks.projects.explain_targets packaging FOLDER

`planted` takes the diff between two releases of a library, with one needless loop added. The loop
grows until the check sees a slowdown of 15% or more. PATTERN chooses trials by name, as in
`python*`. Each ends with a row in FOLDER/rows.jsonl, and one that has a row there is not run again.
`packaging` explains why Version("1.2.3") is slower in packaging 25.0 than in 26.0.
The C libraries come inside Python source packages.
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

from benchmarks.projects.explain_releases import FORMS, LIBRARIES, SUITES, Library, plant, python
from benchmarks.support.published import download
from benchmarks.support.scratch import THIS_PERFWATCH, commit, environment, repository
from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import open_workspace

LEAST_SLOWDOWN, MOST_NAMED = 0.15, 3
# Generous, so that a busy machine does not change what is found.
CONFIG = "budget: 5m\nexplain: 10m\nbenchmarks:\n  it:\n    {}\n"
VERSION = python("packaging.version", "", "packaging.version.Version('1.2.3')")


@contextmanager
def two_releases(library: Library, releases: tuple[str, str], folder: Path) -> Iterator[Path]:
    """A repository whose working tree has the second, and whose only commit has the first."""
    file, entry = SUITES[library.language]
    files = {
        file: library.benchmark,
        "perfwatch.yml": CONFIG.format(entry),
    }
    old, new = (download(FORMS[library.language], library.name, each, folder) for each in releases)
    with repository() as root:
        shutil.copytree(old, root, dirs_exist_ok=True)
        commit(root, "old", files)
        tracked = (f":!{name}" for name in files)
        subprocess.run(["git", "-C", root, "rm", "-r", "--quiet", ".", *tracked], check=True)
        shutil.copytree(new, root, dirs_exist_ok=True, copy_function=shutil.copy)
        yield root


def count_hunks(root: Path) -> int:
    with open_workspace(Repository(root)) as workspace:
        return len(workspace.hunks(workspace.commit("old"), workspace.working_tree()))


def check_and_explain(root: Path) -> dict:
    """The check lasts until the progress log says that the search has begun."""
    path, started, checked = root.parent / "result.json", time.monotonic(), 0.0
    command = [*THIS_PERFWATCH, "explain", "old", "--json", str(path)]
    with subprocess.Popen(
        command, cwd=root, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        for line in process.stderr:
            checked = checked or line.startswith(b"Finding out why") * time.monotonic()
    ended = time.monotonic()
    if process.returncode > 1:
        sys.exit(f"The check failed: {line}")
    (benchmark,) = json.loads(path.read_text())["benchmarks"]
    (case,), causes = benchmark["cases"], benchmark["causes"]
    return {
        "hunks": count_hunks(root),
        "slowdown": round(case["change"]["estimate"], 3) if checked else 0,
        "check_s": round((checked or ended) - started, 1),
        "explain_s": round(ended - (checked or ended), 1),
        "load": round(os.getloadavg()[0], 1),
        "outcome": checked and benchmark["explanations"][0]["outcome"],
        "causes": [(each["path"], each["start"], each["end"]) for each in causes],
        "recovered": round(causes[0]["recovered"], 2) if causes else None,
        "proven": bool(causes) and causes[0]["proven"],
    }


def trial(library: Library, releases: tuple[str, str], place: tuple, folder: Path) -> dict:
    path, function, size = place
    with two_releases(library, releases, folder) as root:
        text = (root / path).read_text()
        for factor in (1, 2, 4, 8, 16):
            planted, line = plant(library.language, text, function, size * factor)
            (root / path).write_text(planted)
            row = check_and_explain(root)
            if row["slowdown"] >= LEAST_SLOWDOWN:
                break
        else:
            sys.exit("No slowdown came of the loop.")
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
        row = check_and_explain(root)
    print(json.dumps(row))
    print(f"Explained in {row['explain_s']} s (target 30)")
    return row["proven"] and row["explain_s"] <= 30


if __name__ == "__main__":
    (place := Path(sys.argv[2]).resolve()).mkdir(parents=True, exist_ok=True)
    met = {"planted": planted, "packaging": packaging}[sys.argv[1]](place, *sys.argv[3:])
    sys.exit(0 if met else 1)
