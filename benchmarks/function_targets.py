"""Check the targets for Python functions.

    python benchmarks/function_targets.py

Five unchanged functions of 1 ms settle in under 10 s, from start to exit, and a function of 1 µs
with 10% of its work added is caught. Exits 1 if a target is missed.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

WORK = "def work():\n    for _ in range({steps}):\n        pass\n"
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]


def call_seconds(steps: int) -> float:
    space: dict = {}
    exec(WORK.format(steps=steps), space)
    number = max(1, 200_000 // steps)
    return min(timeit.repeat(space["work"], number=number, repeat=9)) / number


def steps_for(seconds: float) -> int:
    steps = 100
    for _ in range(4):
        steps = max(1, round(steps * seconds / call_seconds(steps)))
    return steps


def steps_for_a_tenth(steps: int) -> int:
    """A call has a fixed cost too, so 10% of its time is more than 10% of its steps."""
    # Ratios of neighbouring timings, since the machine drifts. The larger loop stays short
    # because CPython allocates every integer above 256.
    more = steps // 3
    growth = statistics.median(
        call_seconds(steps + more) / call_seconds(steps) - 1 for _ in range(21)
    )
    return round(0.1 * more / growth)


def check(functions: int, before: int, after: int) -> tuple[dict, float]:
    suite = "".join(f"from lib import work as bench_{at}\n" for at in range(functions))
    config = {"benchmarks": {"micro": {"python": "micro.py", "interpreter": sys.executable}}}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "micro.py").write_text(suite)
        (root / "perfwatch.yml").write_text(json.dumps(config))
        (root / "lib.py").write_text(WORK.format(steps=before))
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Baseline"]):
            subprocess.run([*GIT, *words], cwd=root, check=True)
        (root / "lib.py").write_text(WORK.format(steps=after) + "# Edited.\n")
        command = ["perfwatch", "check", "HEAD", "--budget", "30s", "--json", "result.json"]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], cwd=root, capture_output=True)
        seconds = time.perf_counter() - start
        return json.loads((root / "result.json").read_text())["benchmarks"][0], seconds


def main() -> int:
    steps = steps_for(1e-3)
    five, seconds = check(5, steps, steps)
    pairs = sum(len(case["baseline"]) for case in five["cases"])
    print(f"five functions of 1 ms: {five['verdict']} in {seconds:.1f} s and {pairs} pairs")
    steps = steps_for(1e-6)
    added = steps_for_a_tenth(steps)
    short, short_seconds = check(1, steps, steps + added)
    (case,) = short["cases"]
    print(
        f"1 µs with 10% added ({steps} + {added} steps): {short['verdict']}, read as "
        f"{case['change']['estimate']:+.1%}, in {short_seconds:.1f} s and "
        f"{len(case['baseline'])} pairs"
    )
    settled = five["verdict"] == "unchanged" and seconds < 10
    return int(not (settled and short["verdict"] == "regressed"))


if __name__ == "__main__":
    sys.exit(main())
