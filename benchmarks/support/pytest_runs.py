"""Checks of a project that uses pytest, and the plain runs that they are measured in."""

import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.support.scratch import check, on_own_path


class Checked(NamedTuple):
    outcome: str
    seconds: float


def checked(root: Path, *arguments: str) -> Checked:
    done, result, seconds = check(root, *arguments, "--explain", "false", program=on_own_path())
    cases = [case for each in result["benchmarks"] for case in each["cases"]]
    counts = Counter("same-code" if c["method"] == "same-code" else c["verdict"] for c in cases)
    told = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(done.stdout, file=sys.stderr)
    return Checked(f"exit {done.returncode}: {told}", seconds)


def pytest_seconds(root: Path) -> float:
    """In a fresh clone, as in CI. A test that fails takes its time too."""
    env = os.environ | {"PYTHONPATH": str(root / "src")}
    started = time.perf_counter()
    command = ["python3", "-m", "pytest"]
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stdout[-2000:])
    return time.perf_counter() - started
