"""Change points beside Apache Otava's, on the same nights.

python -m benchmarks.verdicts.change_points [--series 80] [--nights 150] [--seed 3]

Each night runs the real sampling loop on recorded noise. Steps of 2 to 10% are planted in the
code, the machine changes by 10 to 30% now and then, and a night that fails is accepted as the new
anchor. Otava is installed into a scratch environment, and runs with its defaults on two inputs:
each night's median as it was measured, which is what it is usually given, and perfwatch's levels.
The detector's constants were chosen on seeds 0 to 2.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import venv
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from perfwatch.history import records
from perfwatch.history.keep import keep_comparison
from perfwatch.history.overview import build_overview
from perfwatch.history.steps import SMALLEST_STEP
from perfwatch.model.result import Verdict
from tests.support.replay import World

OTAVA = "apache-otava==0.8.0"
SIZES = (0.02, 0.03, 0.05, 0.10)
MACHINE_CHANGES = 2
# Steps are at least this many nights from each other and from the ends.
GAP = 10
# A change point this many nights from a step has found it.
NEAR = 2
RUN_OTAVA = """
import json, sys
from otava.analysis import compute_change_points
found = [
    [int(each.index) for each in compute_change_points(values, min_magnitude=magnitude)[0]]
    for values, magnitude in json.load(sys.stdin)
]
json.dump(found, sys.stdout)
"""


def plant(random: np.random.Generator, nights: int, count: int) -> dict[int, float]:
    slots = np.sort(random.choice(nights - GAP * (count + 1), count, replace=False))
    signs, sizes = random.choice([-1, 1], count), random.choice(SIZES, count)
    return {int(slots[i] + GAP * (i + 1)): float(signs[i] * sizes[i]) for i in range(count)}


def simulate(world: World, mode: str, nights: int, steps: dict) -> Iterator[records.Night]:
    moves = set(world.random.choice(nights, MACHINE_CHANGES, replace=False))
    code, machine, anchor, at_anchor = 1.0, 1.0, 0, 1.0
    for night in range(nights):
        code *= 1 + steps.get(night, 0)
        if night in moves:
            machine *= (1 + world.random.uniform(0.1, 0.3)) ** world.random.choice([-1, 1])
        world.seed, world.position = (int(x) for x in world.random.integers(10**9, size=2))
        recorded, scale = world.recorded(mode, code / at_anchor), machine * at_anchor
        result = world.judge([lambda draw, r=recorded, s=scale: [s * x for x in r(draw)]], 30)
        kept = keep_comparison(f"{anchor:040x}", result)
        yield records.Night(
            date=(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(night)).isoformat(),
            commit=f"{night:040x}",
            benchmarks=(
                records.StoredBenchmark(name="bench", anchor=kept.commit, comparisons=(kept,)),
            ),
        )
        if result.verdict is Verdict.REGRESSED:
            anchor, at_anchor = night, code


def install_otava(folder: Path) -> Path:
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", OTAVA], check=True)
    return python


def otava(python: Path, series: list[list[float]], magnitude: float = 0) -> list[list[int]]:
    given = json.dumps([(values, magnitude) for values in series])
    done = subprocess.run(
        [python, "-c", RUN_OTAVA], input=given, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def score(found: list[list[int]], planted: list[dict]) -> tuple[Counter, int]:
    """The steps that were found, by size, and the change points that are near none."""
    hits, false = Counter(), 0
    for points, steps in zip(found, planted, strict=True):
        sizes = [
            abs(size) for at, size in steps.items() if any(abs(at - p) <= NEAR for p in points)
        ]
        hits.update(sizes)
        false += len(points) - len(sizes)
    return hits, false


def compare(python: Path, mode: str, options: argparse.Namespace) -> bool:
    trends, planted = [], []
    for index in range(options.series):
        world = World([options.seed, index])
        planted.append(plant(world.random, options.nights, index % 4))
        trends += build_overview(simulate(world, mode, options.nights, planted[-1])).trends
    levels = [[point.level for point in trend.points] for trend in trends]
    found = {
        "perfwatch": [[step.index for step in trend.change_points] for trend in trends],
        "Otava, as measured": otava(python, [[p.measured for p in t.points] for t in trends]),
        "Otava, paired levels": otava(python, levels),
        "Otava, paired, over 1%": otava(python, levels, SMALLEST_STEP),
    }
    sizes, _ = score([list(steps) for steps in planted], planted)
    print(f"\n{mode}: {options.series} series of {options.nights} nights, {sizes.total()} steps")
    print(f"{'':24}{'found':>6}{'false':>6}", *(f"{size:>7.0%}" for size in SIZES))
    scores = [score(points, planted) for points in found.values()]
    for name, (hits, false) in zip(found, scores, strict=True):
        by_size = (f"{f'{hits[size]}/{sizes[size]}':>7}" for size in SIZES)
        print(f"{name:24}{hits.total():6}{false:6}", *by_size, flush=True)
    (hits, false), *others = scores
    return all(hits.total() >= theirs.total() and false < wrong for theirs, wrong in others)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=80)
    parser.add_argument("--nights", type=int, default=150)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--otava", type=Path, help="a Python that already has Otava")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        python = options.otava or install_otava(Path(folder))
        met = [compare(python, mode, options) for mode in ("shared-core", "alternate")]
    print(f"\nAt least as many found as by each, with fewer false: {'yes' if all(met) else 'NO'}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
