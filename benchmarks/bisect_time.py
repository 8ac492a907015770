"""How long `perfwatch bisect` takes on 24 commits with a step of 10% in a 70 ms benchmark.

python benchmarks/bisect_time.py [--repeats 5]
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from perfwatch.checkout.git import Git

COMMITS = 24
BENCHMARK_S = 0.070
STEP = 0.10
TARGET_S = 60
WORK = "table = {{}}\nfor number in range({rounds}):\n    table[number % 1000] = number\n"
COMMAND = [sys.executable, "-S", "work.py"]


def run_time(folder: Path, rounds: int) -> float:
    (folder / "work.py").write_text(WORK.format(rounds=rounds))
    times = []
    for _ in range(15):
        started = time.perf_counter()
        subprocess.run(COMMAND, cwd=folder, check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def plant(folder: Path, culprit: int) -> list[str]:
    """GOOD and the commits after it. The step is a tenth of the whole run, start-up included."""
    start_s = run_time(folder, 0)
    round_s = (run_time(folder, 500_000) - start_s) / 500_000
    git, commits = Git(folder).as_perfwatch(), []
    git("init", "--quiet")
    for number in range(COMMITS + 1):
        seconds = BENCHMARK_S * (1 + STEP * (number >= culprit))
        (folder / "work.py").write_text(WORK.format(rounds=round((seconds - start_s) / round_s)))
        (folder / "version").write_text(f"{number}\n")
        git("add", "--all")
        git("commit", "--no-gpg-sign", "--message", f"Change {number}")
        commits.append(git("rev-parse", "HEAD"))
    return commits


def bisect_once(culprit: int) -> tuple[float, bool]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commits = plant(folder, culprit)
        arguments = ["bisect", commits[0], commits[-1], "--json", "out.json", "--", *COMMAND]
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "perfwatch", *arguments], cwd=folder, capture_output=True
        )
        seconds = time.perf_counter() - started
        result = json.loads((folder / "out.json").read_text())
    right = result["commit"] == commits[culprit]
    comparisons = sum(len(blame["comparisons"]) for blame in result["blames"])
    outcome = "right" if right else "WRONG" if result["commit"] else "NOT NAMED"
    print(f"commit {culprit:2}: {outcome}, {comparisons} comparisons, {seconds:.1f} s", flush=True)
    return seconds, right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    culprits = random.Random(0).choices(range(1, COMMITS + 1), k=parser.parse_args().repeats)
    times, right = zip(*map(bisect_once, culprits), strict=True)
    print(
        f"{sum(right)} of {len(right)} right; median {statistics.median(times):.1f} s, "
        f"longest {max(times):.1f} s (target: under {TARGET_S} s)"
    )
    return 0 if all(right) and max(times) < TARGET_S else 1


if __name__ == "__main__":
    sys.exit(main())
