"""What adding a night and drawing the dashboard cost, with 100 and with 1,000 nights of 200 cases.

python -m benchmarks.scale.history_scale [--keep FOLDER]

The history is on a git branch. Every case has two comparisons a night, of ten recorded pairs each.
Adding a night is all that `perfwatch nightly` does apart from measuring: opening the store,
finding the anchors and the last night, and appending. The dashboard is the whole command.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from pathlib import Path

import numpy as np

from benchmarks.support.scratch import commit, repository
from perfwatch.checkout.repository import Repository
from perfwatch.history import records
from perfwatch.history.standing import find_standings
from perfwatch.workflows.history.place import HistoryPlace

NIGHTS = (100, 1000)
NAMES = [f"bench{index}" for index in range(50)]
CASES_EACH, PAIRS = 4, 10
# Nights are written this many to a commit, or making the history would take most of the time.
AT_ONCE = 20
ADD_S, DASHBOARD_S, DASHBOARD_BYTES, GROWTH = 2, 30, 1e9, 12
NOISE = Path(__file__).parents[2] / "tests" / "data" / "noise" / "python-shared-core.csv"
RECORDED = np.loadtxt(NOISE, delimiter=",", skiprows=1)
# A child's peak memory counts its parent's, so the parent is a small one.
LAUNCH = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, sys.argv[1:]), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def commit_of(night: int) -> str:
    return sha1(str(night).encode()).hexdigest()


def level(benchmark: int, night: int) -> float:
    """Every third benchmark gets 4% slower now and then."""
    return 1.04 ** ((night + 7 * benchmark) // 170) if benchmark % 3 == 0 else 1


def comparison(benchmark: int, night: int, earlier: int) -> records.StoredComparison:
    random = np.random.default_rng([benchmark, night, earlier])
    pairs = random.permuted(random.choice(RECORDED, (CASES_EACH, PAIRS)), axis=2)
    pairs *= [level(benchmark, earlier), level(benchmark, night)]
    ratios = np.sort(pairs[..., 1] / pairs[..., 0] - 1).tolist()
    cases = [
        {
            "name": f"{NAMES[benchmark]}[size={10**index}]",
            "metric": "time",
            "unit": "s",
            "better": "lower",
            "verdict": "unchanged",
            "mode": "shared-core",
            "clock": "CPU time",
            "order": "bc" * (PAIRS // 2),
            "estimate": statistics.median(each),
            "low": each[1],
            "high": each[-2],
            "confidence": 0.98,
            "baseline": pairs[index, :, 0].tolist(),
            "candidate": pairs[index, :, 1].tolist(),
        }
        for index, each in enumerate(ratios)
    ]
    return records.StoredComparison(commit=commit_of(earlier), verdict="unchanged", cases=cases)


def make_night(night: int) -> records.Night:
    earlier = sorted({0, max(night - 1, 0)})
    return records.Night(
        date=(datetime(2024, 1, 1, tzinfo=UTC) + timedelta(night)).isoformat(),
        commit=commit_of(night),
        benchmarks=[
            records.StoredBenchmark(
                name=name,
                anchor=commit_of(0),
                previous=commit_of(earlier[-1]),
                comparisons=[comparison(index, night, each) for each in earlier],
            )
            for index, name in enumerate(NAMES)
        ],
    )


def add_night(root: Path, number: int) -> float:
    night, started = make_night(number), time.perf_counter()
    store = HistoryPlace().open(Repository(root))
    standings = find_standings(store, night.commit, dict.fromkeys(NAMES, ""), NAMES)
    store.append(night)
    seconds = time.perf_counter() - started
    assert standings.benchmarks[NAMES[0]].previous == commit_of(number - 1)
    return seconds


def draw(root: Path, nights: int) -> tuple[float, float]:
    command = [sys.executable, "-m", "perfwatch", "history", "--html", f"../{nights}.html"]
    started = time.perf_counter()
    launched = [sys.executable, "-S", "-c", LAUNCH, *command]
    said = subprocess.run(launched, cwd=root, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds = time.perf_counter() - started
    assert f"{len(NAMES) * CASES_EACH} trends over {nights:,} nights" in said
    cpu_s, peak = map(float, said.split()[-2:])
    print(f"{nights:5,} nights: the dashboard took {cpu_s:.1f} s of CPU time")
    return seconds, peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="copy the dashboards to this folder")
    keep, costs, stored = parser.parse_args().keep, [], 0
    with repository() as root:
        commit(root, "code", {"code": ""})
        store = HistoryPlace().open(Repository(root))
        store.append(records.Anchor(date=records.now(), commit=commit_of(0), benchmarks=NAMES))
        for nights in NIGHTS:
            timed = range(nights - 3, nights)
            for start in range(stored, timed.start, AT_ONCE):
                store.append(*map(make_night, range(start, min(start + AT_ONCE, timed.start))))
            add_s = statistics.median(add_night(root, number) for number in timed)
            costs.append((add_s, *draw(root, nights)))
            stored, page = nights, root.parent / f"{nights}.html"
            objects = (root / ".git" / "objects").rglob("*")
            print(
                f"{nights:5,} nights: adding one {add_s:.2f} s; dashboard {costs[-1][1]:.1f} s, "
                f"{costs[-1][2] / 1e6:.0f} MB of memory, a page of "
                f"{page.stat().st_size / 1e6:.0f} MB; branch "
                f"{sum(map(os.path.getsize, filter(Path.is_file, objects))) / 1e6:.0f} MB",
                flush=True,
            )
            if keep:
                shutil.copy(page, keep)
    growth = np.divide(costs[1], costs[0])
    print("Growth: adding {:.1f}x, dashboard {:.1f}x in time and {:.1f}x in memory".format(*growth))
    met = all(np.less(costs[1], (ADD_S, DASHBOARD_S, DASHBOARD_BYTES))) and max(growth) <= GROWTH
    print(f"Under {ADD_S} s, {DASHBOARD_S} s, 1 GB and {GROWTH}x: {'yes' if met else 'NO'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
