"""What the sampling loop asks for and what it costs itself, on simulated pairs. Takes a minute.

python benchmarks/loop_cost.py [CHECKS]
"""

import resource
import sys
import time
from pathlib import Path
from statistics import fmean, median

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.replay import World

# Cases, the spread of a pair, and how much slower the last case is.
SUITES = [(16, 0.017, 1), (27, 0.02, 1), (27, 0.03, 1), (27, 0.04, 1), (160, 0.03, 1.2)]


def pairs_taken(checks: int) -> None:
    print("| Cases | Spread | Change | Mean pairs a case | Most pairs of a case, median | Right |")
    print("|---|---|---|---|---|---|")
    for cases, spread, factor in SUITES:
        pairs, right = [], 0
        for world in map(World, range(checks)):
            samplers = [world.normal(1, spread)] * (cases - 1) + [world.normal(factor, spread)]
            (result,) = world.check([world.suite(samplers)]).benchmarks
            pairs.append([len(case.baseline) for case in result.cases])
            right += result.verdict == ("unchanged" if factor == 1 else "regressed")
        change = "none" if factor == 1 else f"one {factor - 1:+.0%}"
        print(
            f"| {cases} | {spread:.1%} | {change} | {fmean(map(fmean, pairs)):.1f} "
            f"| {median(map(max, pairs)):.0f} | {right} of {checks} |",
            flush=True,
        )


def seconds(cases: int, pairs: float) -> float:
    """For five checks of modules with 20 cases each."""
    started = time.process_time()
    for world in map(World, range(5)):
        subject = world.suite([world.normal(1, 0.03)] * cases, start=0, cost=1)
        for index, state in enumerate(subject.source.jobs.values()):
            state.group = f"module{index // 20}"
        world.check([subject], budget=pairs * cases)
    return (time.process_time() - started) / 5


def growth() -> None:
    print("\n| Budget, in pairs a case | 200 cases | 2,000 cases | Ratio |\n|---|---|---|---|")
    seconds(20, 100)
    for pairs in (5, 100):
        few, many = seconds(200, pairs), seconds(2000, pairs)
        print(f"| {pairs} | {few:.2f} s | {many:.2f} s | {many / few:.1f} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    pairs_taken(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
    growth()
