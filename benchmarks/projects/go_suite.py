"""A real Go suite, unchanged, under `go: ./...` and under `go test -bench . -count 10`.

Give it a clone of a Go module. For google/uuid, perfwatch takes under a minute and `go test` about
four. The target is every benchmark settled in a quarter of the time that `go test` takes for the
two commits. Their code is the same, so it runs once and is counted twice. Both tools start with a
warm build cache.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.support.scratch import check, commit, repository

CONFIG = "benchmarks:\n  go:\n    go: ./...\n"


def go_test(root: Path, *arguments: str) -> float:
    started = time.perf_counter()
    command = ["go", "test", "-run=^$", "-bench=.", *arguments, "./..."]
    subprocess.run(command, cwd=root, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--count", type=int, default=10, help="for `go test`; 0 leaves it out")
    options = parser.parse_args()
    with repository() as root:
        shutil.copytree(
            options.clone, root, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True
        )
        commit(root, "base", {"perfwatch.yml": CONFIG})
        commit(root, "candidate", {"NOTES.md": "No code has changed.\n"})
        go_test(root, "-benchtime=1x")
        _, cleared, quick = check(root, "base", "candidate", "--select", "changed")
        print(f"select: changed  {quick:.1f} s  {cleared['tally']}")
        done, result, seconds = check(root, "base", "candidate")
        print(f"select: all      {seconds:.1f} s  {result['tally']}")
        timings = [case for case in result["benchmarks"][0]["cases"] if case["unit"] == "s"]
        print("timings:", dict(Counter(f"{case['verdict']} ({case['mode']})" for case in timings)))
        print(done.stdout)
        met = done.returncode == 0 and result["tally"]["settled"] == result["tally"]["cases"]
        if options.count:
            peer = 2 * go_test(root, f"-count={options.count}")
            print(f"go test -count {options.count}: {peer:.0f} s; ratio {seconds / peer:.3f}")
            met &= seconds <= peer / 4
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
