"""Verdicts on a disturbed machine, beside those of the first release.

    python -m benchmarks.machine.busy_runner [ROW...] [--checks N] [--release-checks N]

    eight     eight CPU-bound commands, one of them 15% slower
    sleep     70 ms of CPU with and without a sleep, unchanged and 10 ms slower
    clock     waits, locks, threads, children and daemons, quiet and beside eight busy loops
    runtimes  the scatter of pairs in C, Node and Go, and lost parallelism beside eight busy loops

It needs a C compiler, and `runtimes` needs Node and Go. Each row takes a few minutes.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.support.disturbances import MACHINES, machine
from benchmarks.support.scratch import (
    FIRST_RELEASE,
    THIS_PERFWATCH,
    check,
    children_cpu_s,
    commit,
    release,
    repository,
)

LOOPS = "eight busy loops"
# The baseline's steps, the candidate's, and whether that is a regression.
CLOCK = {
    "a new sleep": ("work 30", "work 30 sleep 10", True),
    "a new sleep, in a run with a child": ("child 30", "child 30 sleep 10", True),
    "a new wait for the disk": ("work 30", "work 30 sync 40", True),
    "a new wait that overlaps computing": ("work 30", "work 30 deadline 50", True),
    "the same, ten times as long": ("work 30", "work 30 deadline 500", True),
    "more work, handed to a daemon": ("work 30", "work 10 daemon 40", True),
    "parallelism lost": ("beside 30", "work 60", True),
    "a tenth of the parallelism lost": ("work 50 beside 10", "work 70", True),
    "two threads now share a cache line": ("work 40 apart 2", "work 40 crowded 2", True),
    "more work under a lock that runs share": ("lock 0 work 30", "lock 0 work 36", True),
    "a new lock that only runs share": ("work 30", "lock 0 work 30", False),
    "work moved to a joined thread": ("work 30", "thread 30", False),
    "work moved to a child": ("work 30", "child 30", False),
}
NODE = """\
const {Worker, isMainThread} = require("worker_threads");
function work(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum += JSON.parse(JSON.stringify({i, list: [i, i + 1]})).i;
}
if (isMainThread && WORKERS > 1) new Worker(__filename);
work(ROUNDS / WORKERS);
"""
GO = """\
package main

import ("fmt"; "sync")

func main() {
	var group sync.WaitGroup
	for worker := 0; worker < WORKERS; worker++ {
		group.Add(1)
		go func() {
			seen := map[string]int{}
			for i := 0; i < 4*ROUNDS/WORKERS; i++ { seen[fmt.Sprint(i%1000)]++ }
			group.Done()
		}()
	}
	group.Wait()
}
"""


@dataclass
class Checks:
    cases: list[list[dict]]
    seconds: float
    cpu_s: float

    def verdicts(self, at: int = 0) -> str:
        counts = Counter(cases[at]["verdict"] for cases in self.cases)
        return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def run(root: Path, sides: Sequence[str], program: Sequence[str], count: int) -> Checks:
    cpu_s = children_cpu_s()
    runs = [check(root, *sides, program=program) for _ in range(count)]
    cases = [[each["cases"][0] for each in result["benchmarks"]] for _, result, _ in runs]
    seconds = statistics.median(seconds for _, _, seconds in runs)
    return Checks(cases, seconds, (children_cpu_s() - cpu_s) / count)


def project(root: Path, tag: str, tool: Path, steps: dict[str, str], budget: str) -> None:
    """The steps are in a script that each side has its own version of."""
    files = {f"{name}.sh": f"exec {tool} {tool.parent} {text}\n" for name, text in steps.items()}
    benchmarks = {name: {"command": ["sh", f"{name}.sh"]} for name in steps}
    config = json.dumps({"budget": budget, "benchmarks": benchmarks})
    commit(root, tag, {**files, "perfwatch.yml": config, "tag": tag})


def eight(tool: Path, programs: dict[str, tuple[Sequence[str], int]]) -> None:
    print("| Machine | Version | All eight right | Wall | CPU | CPU / quiet |\n" + "|---" * 6 + "|")
    steps = {f"b{n}": "work 20" for n in range(8)}
    with repository() as root:
        project(root, "old", tool, steps, "40s")
        project(root, "new", tool, steps | {"b0": "work 23"}, "40s")
        quiet: dict[str, float] = {}
        for name in MACHINES:
            for version, (program, count) in programs.items():
                with machine(name):
                    done = run(root, ("old", "new"), program, count)
                wanted = ["regressed"] + ["unchanged"] * 7
                right = sum([case["verdict"] for case in cases] == wanted for cases in done.cases)
                ratio = done.cpu_s / quiet.setdefault(version, done.cpu_s)
                print(
                    f"| {name} | {version} | {right} of {count} | {done.seconds:.1f} s "
                    f"| {done.cpu_s:.1f} s | {ratio:.2f} |",
                    flush=True,
                )


def sleep(tool: Path, programs: dict[str, tuple[Sequence[str], int]]) -> None:
    print("| Change | Version | With sleeps | Without | Ratio |\n" + "|---" * 5 + "|")
    sides = {"a": "work 70", "b": "work 80", "sa": "work 70 sleep 10", "sb": "work 70 sleep 20"}
    with repository() as root:
        for tag, text in sides.items():
            project(root, tag, tool, {"b": text}, "30s")
        for change, new in (("none", "a"), ("10 ms more", "b")):
            for version, (program, count) in programs.items():
                plain = run(root, ("a", new), program, min(count, 5))
                slept = run(root, ("sa", f"s{new}"), program, min(count, 5))
                print(
                    f"| {change} | {version} | {slept.verdicts()}, {slept.seconds:.1f} s "
                    f"| {plain.verdicts()}, {plain.seconds:.1f} s "
                    f"| {slept.seconds / plain.seconds:.2f} |",
                    flush=True,
                )


def clock(tool: Path, programs: dict[str, tuple[Sequence[str], int]]) -> None:
    program, count = programs["now"]
    with repository() as root, subprocess.Popen([tool, tool.parent, "serve", "0"]) as daemon:
        try:
            for at, tag in enumerate(("old", "new")):
                steps = {f"b{n}": each[at] for n, each in enumerate(CLOCK.values())}
                project(root, tag, tool, steps, "3m")
            done = []
            for name in ("quiet", LOOPS):
                with machine(name):
                    done.append(run(root, ("old", "new"), program, min(count, 2)))
        finally:
            daemon.kill()
    print(f"| Change | Right verdict | Quiet | Beside {LOOPS} |\n" + "|---" * 4 + "|")
    for at, (name, (_, _, worse)) in enumerate(CLOCK.items()):
        found = " | ".join(f"{each.verdicts(at)}, {change(each, at)}" for each in done)
        print(f"| {name} | {'regressed' if worse else 'unchanged'} | {found} |", flush=True)


def runtimes(tool: Path, programs: dict[str, tuple[Sequence[str], int]]) -> None:
    commands = {"C": ["sh", "c.sh"], "Node": ["node", "main.js"], "Go": ["./main"]}
    with repository() as root:
        for tag, workers, min_pairs in (("one", 1, 30), ("two", 2, 0), ("lost", 1, 0)):
            files = {
                name: text.replace("WORKERS", str(workers)).replace("ROUNDS", "160000")
                for name, text in (("main.js", NODE), ("main.go", GO))
            }
            files["c.sh"] = f"exec {tool} . {'work 100' if workers == 1 else 'beside 50'}\n"
            benchmarks = {
                name: {"command": command, "min_pairs": min_pairs}
                for name, command in commands.items()
            }
            config = {"build": "go build main.go", "budget": "80s", "benchmarks": benchmarks}
            commit(root, tag, files | {"perfwatch.yml": json.dumps(config)})
        print("| Version | " + " | ".join(commands) + " |\n" + "|---" * 4 + "|")
        for version, (program, _) in programs.items():
            (cases,) = run(root, ("one", "one"), program, 1).cases
            scatters = " | ".join(f"{scatter(case):.1%}, {case['mode']}" for case in cases)
            print(f"| scatter of a pair, {version} | {scatters} |", flush=True)
        program, count = programs["now"]
        with machine(LOOPS):
            done = run(root, ("two", "lost"), program, min(count, 2))
        found = " | ".join(f"{done.verdicts(at)}, {change(done, at)}" for at in range(3))
        print(f"| two threads become one, beside {LOOPS} | {found} |")


def change(done: Checks, at: int) -> str:
    changes = [(cases[at]["change"] or {}).get("estimate") or 0 for cases in done.cases]
    return f"{statistics.median(changes):+.0%}"


def scatter(case: dict) -> float:
    """The standard deviation of a pair's change, from its median absolute deviation."""
    changes = [math.log(b / a) for a, b in zip(case["baseline"], case["candidate"], strict=True)]
    return 1.4826 * statistics.median(abs(each - statistics.median(changes)) for each in changes)


def main() -> None:
    rows = {row.__name__: row for row in (eight, sleep, clock, runtimes)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rows", nargs="*", default=list(rows))
    parser.add_argument("--checks", type=int, default=20)
    parser.add_argument("--release-checks", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, release(FIRST_RELEASE) as first:
        tool, source = Path(folder, "clock_cases"), Path(__file__).with_name("clock_cases.c")
        subprocess.run(["cc", "-O1", "-pthread", "-o", tool, source], check=True)
        programs = {"now": (THIS_PERFWATCH, options.checks)}
        programs |= (
            {FIRST_RELEASE: (first, options.release_checks)} if options.release_checks else {}
        )
        for name in options.rows:
            rows[name](tool, programs)
            print()


if __name__ == "__main__":
    main()
