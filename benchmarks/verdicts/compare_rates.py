"""How often `perfwatch compare` is right, by seeded simulation and on recorded noise.

Usage: python -m benchmarks.verdicts.compare_rates [TRIALS]
"""

import csv
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from perfwatch.gate.unpaired.cases import Judgement, Samples, judge
from perfwatch.gate.unpaired.problems import Joined, judge_problems
from perfwatch.model.result import Threshold, Verdict

ALPHA = 0.01
NOISE = Path(__file__).parents[2] / "tests" / "data" / "noise" / "python-one-at-a-time.csv"
CHANGES = (0, 0.025, 0.05, 0.1)
WORDS = ("regressed", "unproven", "unchanged")
rng = np.random.default_rng(1)


def samples(old: Iterable[float], new: Iterable[float]) -> Samples:
    return Samples(tuple(old), tuple(new), "lower", Threshold(amount=0.05))


def draw(spread: float, sizes: tuple[int, int], change: float) -> Samples:
    old, new = (rng.lognormal(0, spread, size) for size in sizes)
    return samples(old, new * (1 + change))


def outcome(judged: Judgement | Joined) -> str:
    unproven = judged.probably_worse and judged.verdict is not Verdict.REGRESSED
    return "unproven" if unproven else judged.verdict


def timings(cases: int, runs: int, spread: float) -> Callable[[float], str]:
    def trial(change: float) -> str:
        # Within T/2 every case moves, the hardest test of the promise. Beyond it only one does.
        changes = [change] * (cases if change <= 0.025 else 1)
        found = [
            outcome(judge(draw(spread, (runs, runs), each), ALPHA / cases)) for each in changes
        ]
        return next((word for word in ("regressed", "unproven") if word in found), found[0])

    return trial


def problems(cases: int, sizes: tuple[int, int], spread: float) -> Callable[[float], str]:
    return lambda change: outcome(
        judge_problems([draw(spread, sizes, change) for _ in range(cases)], ALPHA)
    )


def simulate(trials: int) -> None:
    scenarios = {
        "1 timing, 3 runs, 2% noise": timings(1, 3, 0.02),
        "1 timing, 10 runs, 2% noise": timings(1, 10, 0.02),
        "1 timing, 10 runs, 10% noise": timings(1, 10, 0.1),
        "20 timings, 5 runs, 2% noise": timings(20, 5, 0.02),
        "20 timings, 5 runs, 10% noise": timings(20, 5, 0.1),
        "20 timings, 20 runs, 10% noise": timings(20, 20, 0.1),
        "1 problem, 100 runs, 10% noise": problems(1, (100, 100), 0.1),
        "10 problems, 30 runs, 30% noise": problems(10, (30, 30), 0.3),
        "10 problems, 5 and 30 runs, 100% noise": problems(10, (5, 30), 1.0),
    }
    print(f"% {' / '.join(WORDS)} in {trials} trials, at a true change of", *CHANGES)
    for name, trial in scenarios.items():
        tallies = (Counter(trial(change) for _ in range(trials)) for change in CHANGES)
        cells = (
            " / ".join(f"{100 * tally[word] / trials:.1f}" for word in WORDS) for tally in tallies
        )
        print("|", " | ".join([name, *cells]), "|", flush=True)


def replay() -> None:
    with NOISE.open(newline="") as file:
        times = np.array([float(row["wall_s"]) for row in csv.DictReader(file)])
    print("false alarms on one unchanged command: all old runs first, and old and new in turn")
    for runs in (1, 10, 30):
        windows = np.lib.stride_tricks.sliding_window_view(times, 2 * runs)
        rates = (
            np.mean(
                [
                    judge(samples(window[old], window[new]), ALPHA).verdict is Verdict.REGRESSED
                    for window in windows
                ]
            )
            for old, new in (
                (slice(runs), slice(runs, None)),
                (slice(0, None, 2), slice(1, None, 2)),
            )
        )
        print("|", " | ".join([str(runs), *(f"{rate:.1%}" for rate in rates)]), "|")


if __name__ == "__main__":
    replay()
    simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
