"""The time to count a change of 10,000 lines and one of 100,000, in one file and in many.

    python -m benchmarks.scale.diff_scale

Every other line of code is edited. Exits 1 if ten times the lines take over twelve times as long.
"""

import sys
import time

from benchmarks.support.scratch import commit, repository
from perfwatch.adapters.python.reach.tracer import LineTracer
from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import open_workspace
from perfwatch.measure.coverage.change import code_changes
from perfwatch.measure.coverage.tally import coverage_by, merged_coverage
from perfwatch.model.coverage import FilesRead
from perfwatch.model.result import BenchmarkResult, Verdict


def seconds_to_count(lines: int, files: int) -> float:
    with repository() as root:
        for tag in ("old", "new"):
            text = "".join(
                f"def f{at}():\n    return {at}, {tag}\n" for at in range(lines // files)
            )
            commit(root, tag, {f"lib{at}.py": f"# {at}\n{text}" for at in range(files)})
        with open_workspace(Repository.containing(root)) as workspace:
            started = time.perf_counter()
            hunks = workspace.hunks(workspace.commit("old"), workspace.commit("new"), "myers")
            changes = list(code_changes(hunks, []))
            trace = LineTracer(changes, lambda path: False).trace({}, ())
            benchmark = BenchmarkResult(name="b", verdict=Verdict.UNCHANGED)
            coverage = merged_coverage([coverage_by(benchmark, changes, trace, FilesRead())])
            print(f"  {coverage.changed:,} changed lines were counted")
            return time.perf_counter() - started


def main() -> int:
    ratios = []
    for name, files in (("One file", (1, 1)), ("Files of 100 changed lines", (100, 1000))):
        small, large = map(seconds_to_count, (10_000, 100_000), files)
        ratios.append(large / small)
        print(f"{name}: {small:.1f} s and {large:.1f} s, which is {ratios[-1]:.1f} times")
    return int(max(ratios) > 12)


if __name__ == "__main__":
    sys.exit(main())
