"""Does `auto` give the verdict of long alternating runs where a change is about the caches?

    python -m benchmarks.machine.cache_changes

Each change is sized twice, to be a little faster and a little slower when run alone, so that a
bias either way turns a verdict. The alternating runs are taken before and after `auto`, since some
of these ratios drift with the machine. Exits 1 if they agree on a regression, or on none, and
`auto` does not.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.support.scratch import commit, repository
from perfwatch import check

RUN_S = 0.05
FACTORS = (0.88, 1.16)
LONG = {"mode": "alternate", "min_pairs": 100}
L2_KIB = int(Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text().strip("K\n"))
MOST, LARGE = 3 * L2_KIB // 4, 8 * L2_KIB
# For each side: the kernel, and the KiB that it works on and that it touches.
CHANGES = {
    "chase grows to the L2": (("chase", 8, 8), ("chase", L2_KIB, L2_KIB)),
    "chase grows a little": (("chase", 8, 8), ("chase", L2_KIB // 8, L2_KIB // 8)),
    "table for computation": (("compute", 8, 8), ("lookup", MOST, MOST)),
    "computation for table": (("lookup", MOST, MOST), ("compute", 8, 8)),
    "scan to chase, equal memory": (("scan", MOST, MOST), ("chase", MOST, MOST)),
    "hot part to all, equal memory": (("lookup", MOST, LARGE), ("scan", LARGE, LARGE)),
    "all to hot part, equal memory": (("scan", LARGE, LARGE), ("lookup", MOST, LARGE)),
    "large code": (("compute", 8, 8), ("code", 8, 8)),
    "many system calls": (("compute", 8, 8), ("syscalls", 8, 8)),
}


def setting(kernel: tuple, steps: float) -> str:
    return " ".join(map(str, (*kernel, round(steps))))


def cpu_seconds(root: Path, text: str) -> float:
    (root / "work").write_text(text)
    process = subprocess.Popen(["./kernels", "work"], cwd=root, stdout=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def level_steps(root: Path, old: tuple, new: tuple) -> tuple[float, float]:
    """Steps with which both kernels take equally long alone."""
    steps = [1e6, 1e6]
    for _ in range(3):
        for at, kernel in enumerate((old, new)):
            steps[at] *= RUN_S / cpu_seconds(root, setting(kernel, steps[at]))
    ratios = [
        cpu_seconds(root, setting(old, steps[0])) / cpu_seconds(root, setting(new, steps[1]))
        for _ in range(25)
    ]
    return steps[0], steps[1] * statistics.median(ratios)


def judge(root: Path, old: str, new: str, **settings: object) -> tuple[str, str]:
    config = root.parent / "perfwatch.yml"
    config.write_text(json.dumps({"benchmarks": {"k": {"command": "./kernels work", **settings}}}))
    (case,) = check(old, new, repo=root, config=config, budget="30s").benchmarks[0].cases
    text = f"{case.verdict} {case.change.estimate:+.0%}"
    return case.verdict, text if settings else f"{text} ({case.mode})"


def main() -> int:
    disagreements = 0
    print("| Change | Alternating, before | `auto` | Alternating, after |\n|---|---|---|---|")
    with repository() as root:
        source = Path(__file__).with_name("cache_kernels.c")
        subprocess.run(["cc", "-O2", "-o", root / "kernels", source], check=True)
        for number, (name, (old, new)) in enumerate(CHANGES.items()):
            before, after = level_steps(root, old, new)
            commit(root, f"old{number}", {"work": setting(old, before)})
            for factor in FACTORS:
                tags = f"old{number}", f"new{number}-{factor}"
                commit(root, tags[1], {"work": setting(new, after * factor)})
                first, before_text = judge(root, *tags, **LONG)
                verdict, auto = judge(root, *tags)
                last, after_text = judge(root, *tags, **LONG)
                regressed = [each == "regressed" for each in (first, last, verdict)]
                settled = {first, last}.isdisjoint({"inconclusive", "flaky"})
                differs = settled and regressed[0] == regressed[1] != regressed[2]
                disagreements += differs
                print(
                    f"| {name} | {before_text} | {auto}{' **differs**' * differs} | {after_text} |"
                )
                sys.stdout.flush()
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
