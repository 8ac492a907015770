"""`perfwatch check` on releases of the `packaging` library, which this downloads with pip.

An installed `packaging` is no obstacle: each side must import its own copy all the same.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from scratch import check, commit, repository

BENCHMARK = """\
from packaging.version import Version

for _ in range(50_000):
    Version("1.2.3")
"""
CONFIG = "benchmarks:\n  parse-version:\n    command: python bench.py\n"
# Baseline, candidate, the right exit status, and how many times to try.
CHECKS = [("26.0", "25.0", 1, 3), ("24.2", "25.0", 0, 10), ("25.0", "sleep", 1, 3)]


def commit_release(root: Path, version: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target"]
        subprocess.run([*pip, folder, f"packaging=={version}"], check=True, capture_output=True)
        shutil.rmtree(root / "packaging", ignore_errors=True)
        shutil.copytree(Path(folder, "packaging"), root / "packaging")
    commit(root, version, {"bench.py": BENCHMARK, "perfwatch.yml": CONFIG})


def main() -> int:
    wrong = 0
    with repository() as root:
        for version in ("24.2", "26.0", "25.0"):
            commit_release(root, version)
        module = "packaging/version.py"
        slept = (root / module).read_text() + "\nimport time\n\ntime.sleep(0.03)\n"
        commit(root, "sleep", {module: slept})
        for baseline, candidate, status, times in CHECKS:
            runs = [check(root, baseline, candidate) for _ in range(times)]
            cases = [result["benchmarks"][0]["cases"][0] for _, result, _ in runs]
            right = sum(done.returncode == status for done, _, _ in runs)
            wrong += times - right
            print(runs[0][0].stdout)
            print(
                f"== {baseline} to {candidate}: exit {status} in {right} of {times}; "
                f"{dict(Counter((case['verdict'], case['mode']) for case in cases))}; median "
                f"change {statistics.median(case['change']['estimate'] for case in cases):+.1%}, "
                f"{statistics.median(len(case['baseline']) for case in cases):g} pairs, "
                f"{statistics.median(seconds for _, _, seconds in runs):.1f} s\n"
            )
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
