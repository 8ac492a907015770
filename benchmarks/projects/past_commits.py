"""How a pytest project's latest commits that change code are judged, with `init`'s config.

    python -m benchmarks.projects.past_commits RESULTS CLONE [CLONE ...] [--commits 20]

The `python3` on PATH must be able to run the tests, and needs coverage.py. Read each commit that
is red, to see whether it is a false alarm. Each outcome is kept in the file RESULTS, so the script
can be started again. With --beside RELEASE, up to --ratios commits of each project whose lines
all ran under the usual clock are checked once more by both versions. With --every, commits that
change no code count too, and coverage.py is not asked. Times need a quiet machine.
--budget shortens the timing of the tests themselves, and leaves the search for slow inputs whole.
"""

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.support.pytest_runs import pytest_seconds
from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, release, run
from perfwatch.measure.coverage.change import is_product
from perfwatch.model.added_cases import clock_of

_QUICK = ("--explain", "false")
# perfwatch itself, which then also says how long it grew inputs.
_CLOCKED = """
import sys, time
del sys.path[0]
from perfwatch.cli.main import main
from perfwatch.workflows.shared.growing import Growing
def search(*arguments, usual=Growing.search):
    start, found = time.monotonic(), usual(*arguments)
    print("grew for", time.monotonic() - start, file=sys.stderr)
    return found
Growing.search = search
main()
"""
_UNCOMPARED = ("new", "removed", "broken", "failed")


def changes_code(root: Path, name: str) -> bool:
    paths = run(root, "git", "diff", "--name-only", f"{name}^", name).splitlines()
    code = [path for path in paths if path.endswith(".py") and is_product(path)]
    return any(_syntax(root, f"{name}^", path) != _syntax(root, name, path) for path in code)


def _syntax(root: Path, name: str, path: str) -> str:
    source = subprocess.run(["git", "show", f"{name}:{path}"], cwd=root, capture_output=True).stdout
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.dump(tree)


def copy_generated(clone: Path, root: Path) -> None:
    """Such as the version file that installing the clone wrote, which plain pytest needs too."""
    for path in run(clone, "git", "ls-files", "--others", "--directory", "*.py").splitlines():
        if path.endswith(".py"):
            shutil.copy(clone / path, root / path)


def adopt(root: Path, name: str, program: Sequence[str] = THIS_PERFWATCH) -> tuple[str, str]:
    """The commit and its parent, as if the project had had perfwatch then."""
    run(root, "git", "checkout", "--quiet", "--force", "--detach", f"{name}^")
    run(root, "git", "clean", "-fdxq")
    run(root, "env", f"PATH={os.environ['PATH']}", *program, "init")
    config = {"perfwatch.yml": (root / "perfwatch.yml").read_text()}
    run(root, "git", "clean", "-fdxq")
    commit(root, f"before-{name}", config)
    run(root, "git", "checkout", "--quiet", "--detach", name)
    commit(root, f"after-{name}", config)
    return f"before-{name}", f"after-{name}"


def outcome(clone: Path, root: Path, name: str, budget: str, *, verifies: bool) -> dict:
    program = ("env", f"PATH={os.environ['PATH']}", sys.executable, "-c", _CLOCKED)
    flags = (*_QUICK, "--budget", budget)
    done, result, seconds = check(root, *adopt(root, name), *flags, program=program)
    grow_s = sum(map(float, re.findall(r"grew for (\S+)", done.stderr)))
    every = [case for each in result["benchmarks"] for case in each["cases"]]
    own = [case for case in every if not clock_of(case["name"])]
    reached = [c for c in own if c["method"] != "same-code" and c["verdict"] != "skipped"]
    copy_generated(clone, root)
    agreed, disputed = against_coverage_py(root, result["coverage"]["files"] * verifies)
    return {
        "status": done.returncode,
        "seconds": seconds - grow_s,
        "grow_s": grow_s,
        "red": [case["name"] for case in every if case["verdict"] == "regressed"],
        "report": done.stdout,
        "changed": result["coverage"]["changed"],
        "timed": result["coverage"]["timed"],
        "reached": len(reached),
        "uncompared": [case["name"] for case in reached if case["verdict"] in _UNCOMPARED],
        "unsettled": [c["name"] for c in every if c["verdict"] in ("inconclusive", "flaky")],
        "added": [
            [case["name"], median(case["baseline"]), median(case["candidate"])]
            for case in every
            if clock_of(case["name"]) and case["baseline"]
        ],
        "agreed": agreed,
        "disputed": disputed,
    }


def against_coverage_py(root: Path, files: list[dict]) -> tuple[int, list[str]]:
    """On the lines at which a statement starts. It counts a `def` on import, so those are left."""
    files = [each for each in files if each["timed"] + each["untimed"] + each["not_run"]]
    if not files:
        return 0, []
    env = os.environ | {"PYTHONPATH": f"{root}/src"}
    (root / "all.ini").write_text("[report]\nexclude_lines = no such words\n")
    tool, settings = ("python3", "-m", "coverage"), ("--rcfile=all.ini",)
    for words in (("run", *settings, "-m", "pytest", "-o", "addopts="), ("json", *settings, "-i")):
        subprocess.run([*tool, *words], cwd=root, env=env, capture_output=True)
    found, agreed, disputed = json.loads((root / "coverage.json").read_text())["files"], 0, []
    for file in files:
        theirs, text = found.get(file["path"]), (root / file["path"]).read_text().splitlines()
        for state in ("timed", "untimed", "not_run"):
            for line in (n for first, last in file[state] for n in range(first, last + 1)):
                has_run = theirs is not None and line in theirs["executed_lines"]
                is_known = theirs is None or has_run or line in theirs["missing_lines"]
                if is_known and not text[line - 1].lstrip().startswith(("def ", "async def ", "@")):
                    is_same = has_run == (state != "not_run")
                    agreed += is_same
                    disputed += [] if is_same else [f"{file['path']}:{line} {state}"]
    return agreed, disputed


def ratio(root: Path, name: str, earlier: list[str], *, is_first: bool) -> tuple[float, float]:
    sides, seconds = adopt(root, name, earlier), {}
    for program in (earlier, THIS_PERFWATCH)[:: 1 if is_first else -1]:
        words = ("env", f"PATH={os.environ['PATH']}", *program)
        seconds[program is earlier] = check(root, *sides, *_QUICK, program=words)[2]
    return seconds[True], seconds[False]


def summarise(found: list[dict]) -> None:
    statuses = [each["status"] for each in found]
    print(f"{len(found)} commits: {statuses.count(1)} red, {statuses.count(2)} with exit status 2")
    uncompared = sum(len(each["uncompared"]) for each in found)
    print(f"{uncompared} of {sum(each['reached'] for each in found)} reached tests not compared")
    shares = [each["timed"] / each["changed"] for each in found if each["changed"]]
    print(f"median share of changed lines timed: {median(shares):.0%}")
    agreed, disputed = sum(e["agreed"] for e in found), sum(len(e["disputed"]) for e in found)
    print(f"coverage.py agrees on {agreed} of {agreed + disputed} lines")
    runs = sorted(each["seconds"] / each["plain_s"] for each in found)
    print(f"a check takes {median(runs):.1f} plain runs at the median, and {runs[-1]:.0f} at most")
    grown = [each["grow_s"] for each in found if each["timed"]]
    print(f"growing adds {median(grown):.0f} s at the median of {len(grown)} with timed lines")
    added = ("/grown/", " (retained)")
    red = sum(any(part in name for name in each["red"] for part in added) for each in found)
    print(f"{red} checks were red for a grown input or a leak")
    print(f"{sum(bool(each['unsettled']) for each in found)} checks left a case unsettled")


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--every", action="store_true")
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--beside")
    parser.add_argument("--ratios", type=int, default=3)
    options, found = parser.parse_args(), []
    known = json.loads(options.results.read_text()) if options.results.exists() else {}
    for clone in options.clones:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, "project")
            run(Path(), "git", "clone", "--quiet", clone, root)
            copy_generated(clone, root)
            plain_s = pytest_seconds(root)
            log = run(root, "git", "log", "--first-parent", "--format=%h").split()
            wanted = (name for name in log if options.every or changes_code(root, name))
            names = list(islice(wanted, options.commits))
            for name in names:
                if name not in known:
                    verifies = not options.every
                    known[name] = outcome(clone, root, name, options.budget, verifies=verifies)
                    known[name]["plain_s"] = plain_s
                    options.results.write_text(json.dumps(known))
                found.append(known[name])
                headline = known[name]["report"].partition("\n")[0]
                print(f"{name}  {known[name]['seconds']:4.0f} s  {headline}", flush=True)
            usual = (n for n in names if known[n]["changed"] == known[n]["timed"] > 0)
            usual = (name for name in usual if not known[name]["added"])
            for at, name in enumerate(islice(usual, options.ratios if options.beside else 0)):
                with release(options.beside) as earlier:
                    before, now = ratio(root, name, earlier, is_first=at % 2 == 0)
                print(f"{name}  {now:.1f} s, {now / before:.2f} of {before:.1f} s", flush=True)
    summarise(found)
    return int(any(each["status"] for each in found))


if __name__ == "__main__":
    sys.exit(main())
