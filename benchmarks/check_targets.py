"""What a check costs: pairs to settle, time added to a run, time and memory to judge, start-up.

Each time stands beside a plain reference from the same run. Exits 1 if a target is missed.
"""

import itertools
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from scratch import commit, repository

sys.path.insert(0, str(Path(__file__).parents[1]))

from perfwatch import check
from perfwatch.model.metric import Kind
from perfwatch.model.sampling import Draw
from tests.support.replay import World


def pairs_to_settle() -> bool:
    pairs = []
    for world in map(World, range(200)):
        suite = [world.subject([world.recorded("shared-core")], f"b{n}") for n in range(20)]
        pairs += [len(each.cases[0].baseline) for each in world.check(suite).benchmarks]
    mean = statistics.fmean(pairs)
    print(f"unchanged code settles in {mean:.1f} pairs (target 10), over {len(pairs)} benchmarks")
    return mean <= 10


def added_to_a_run(pairs: int = 1000) -> bool:
    """Everything that the loop spends on `true`, against starting it with nothing around it."""
    program = shutil.which("true")
    started = time.perf_counter()
    for _ in range(2 * pairs):
        os.waitpid(os.posix_spawn(program, [program], os.environ), 0)
    bare = (time.perf_counter() - started) / (2 * pairs)
    with repository() as root:
        entry = f"{{command: 'true', mode: alternate, min_pairs: {pairs}, threshold: 1s}}"
        commit(root, "one", {"perfwatch.yml": f"benchmarks: {{nothing: {entry}}}"})
        (result,) = check("one", "one", repo=root).benchmarks
    ours = result.seconds / (2 * len(result.cases[0].baseline))
    print(
        f"a run costs {(ours - bare) * 1e3:.2f} ms more (target 2 ms) than a bare spawn of "
        f"{bare * 1e3:.2f} ms, or {ours / bare:.1f} times as much"
    )
    return ours - bare <= 0.002


def judge(kind: Kind, cases: int) -> tuple[float, float]:
    world = World(0)
    sampler = world.counts() if kind is Kind.COUNT else world.recorded("shared-core")
    values = itertools.cycle([sampler(Draw(0, n % 2 == 0)) for n in range(100 * cases + 1)])
    started = time.perf_counter()
    world.judge([lambda draw: next(values)] * cases, source={"kind": kind}, min_pairs=100)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def judging(kind: Kind) -> bool:
    """In fresh processes, for the sake of peak memory."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (small, _), (seconds, megabytes) = (pool.apply(judge, (kind, n)) for n in (100, 1000))
    print(
        f"judging 1,000 {kind.name.lower()} cases of 100 pairs takes {seconds:.2f} s (target 2 s) "
        f"and {megabytes:.0f} MB (target 300 MB), {seconds / small:.1f} times as long as 100 cases"
    )
    return seconds <= 2 and megabytes <= 300


def start_up() -> bool:
    def seconds(*arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - started

    runs = [(seconds("-m", "perfwatch", "--help"), seconds("-c", "")) for _ in range(20)]
    ours, bare = map(statistics.median, zip(*runs, strict=True))
    print(f"--help takes {ours:.3f} s (target 0.3 s), {ours / bare:.1f} times a bare Python")
    return ours <= 0.3


if __name__ == "__main__":
    met = [
        judging(Kind.TIMING),
        judging(Kind.COUNT),
        pairs_to_settle(),
        added_to_a_run(),
        start_up(),
    ]
    sys.exit(0 if all(met) else 1)
