"""`perfwatch check` on real programs, which this downloads: `packaging` and Node's `acorn`.

    python -m benchmarks.projects.real_releases [CHECKS]

An installed `packaging` is no obstacle: each side must import its own copy all the same.
"""

import shutil
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmarks.support.disturbances import MACHINES, machine
from benchmarks.support.published import download
from benchmarks.support.scratch import check, commit, repository

BENCHMARK = """\
from packaging.version import Version

for _ in range(50_000):
    Version("1.2.3")
"""
CONFIG = "benchmarks:\n  b:\n    command: {}\n"
PARSE = "return Parser.parse(input, options)"
# What is checked, its two commits, and the right verdict.
CHECKS = [
    ("packaging 26.0 to 25.0", "26.0", "25.0", "regressed"),
    ("packaging 24.2 to 25.0", "24.2", "25.0", "unchanged"),
    ("acorn, parsing everything twice", "acorn", "twice", "regressed"),
    ("acorn, a comment added", "acorn", "comment", "unchanged"),
]


def commit_release(root: Path, version: str) -> None:
    release = download("wheel", "packaging", version, root.parent / "downloads")
    shutil.rmtree(root / "packaging", ignore_errors=True)
    shutil.copytree(release / "packaging", root / "packaging")
    config = CONFIG.format("python bench.py")
    commit(root, version, {"bench.py": BENCHMARK, "perfwatch.yml": config})


def commit_acorn(root: Path) -> None:
    """Its command line parses a copy of its own source."""
    shutil.copytree(download("npm", "acorn", "8.15.0", root.parent / "downloads"), root / "acorn")
    library = "acorn/dist/acorn.js"
    source = (root / library).read_text()
    config = CONFIG.format("node acorn/bin/acorn --ecma2020 --silent input.js")
    commit(root, "acorn", {"input.js": source, "perfwatch.yml": config})
    commit(
        root, "twice", {library: source.replace(PARSE, f"Parser.parse(input, options); {PARSE}")}
    )
    commit(root, "comment", {library: f"{source}// The end.\n"})


def main(count: int) -> int:
    wrong = 0
    print("| Check | Machine | Right | Change | Pairs | Time | Mode |\n" + "|---" * 7 + "|")
    with repository() as root:
        for version in ("24.2", "26.0", "25.0"):
            commit_release(root, version)
        commit_acorn(root)
        for title, baseline, candidate, verdict in CHECKS:
            subprocess.run(["git", "-C", root, "checkout", "--quiet", candidate], check=True)
            for name in MACHINES:
                with machine(name):
                    runs = [check(root, baseline, candidate) for _ in range(count)]
                cases = [result["benchmarks"][0]["cases"][0] for _, result, _ in runs]
                right = sum(case["verdict"] == verdict for case in cases)
                wrong += count - right
                print(
                    f"| {title} | {name} | {right} of {count} "
                    f"| {statistics.median(case['change']['estimate'] for case in cases):+.1%} "
                    f"| {statistics.median(len(case['baseline']) for case in cases):g} "
                    f"| {statistics.median(seconds for _, _, seconds in runs):.1f} s "
                    f"| {dict(Counter(case['mode'] for case in cases))} |",
                    flush=True,
                )
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 2))
