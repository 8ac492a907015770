"""Whole checks through the real loop, on every recording of noise."""

from pathlib import Path

import numpy as np

from tests.support.replay import NOISE, World

DEFAULT_BUDGET_S = 600


def recorded_pairs(path: Path) -> list[list[float]]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    if path.read_text().startswith("wall_s"):  # Single runs, whose neighbours make a pair.
        return rows[: len(rows) // 2 * 2, 0].reshape(-1, 2).tolist()
    return rows[:, :2].tolist()


def alarm(pairs: list[list[float]], seed: int, added: float) -> bool:
    world = World(seed)
    world.position = int(world.random.integers(len(pairs)))

    def sample(draw):
        world.position += 1
        first, second = pairs[world.position % len(pairs)]
        baseline, candidate = (second, first) if draw.candidate_first else (first, second)
        return baseline, candidate * (1 + added / 100)

    return world.judge([sample], DEFAULT_BUDGET_S).verdict == "regressed"


def replay(checks: int) -> list[dict]:
    recordings = {path.stem: recorded_pairs(path) for path in sorted(NOISE.glob("*.csv"))}
    return [
        {"recording": name, "added": added, "alarm": alarm(pairs, seed, added)}
        for name, pairs in recordings.items()
        for added in (0, 7.5)
        for seed in range(checks)
    ]
