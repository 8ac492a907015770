"""Time the joiner against a bare `numpy.convolve` loop, and the gate's sign-flip test.

    python -m benchmarks.scale.joiner_speed

Exits 1 if a target is missed. Each time is the least of three, with the null computed afresh.
"""

import math
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from perfwatch.stats import kolmogorov, rank_sum_join
from perfwatch.stats.signflip import sign_flip_pvalue

RUNS = 500


def fastest(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        kolmogorov.continuous_null.cache_clear()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def samples(cases: int) -> NDArray[np.float64]:
    values = np.random.default_rng(cases).normal(size=(cases, 2, RUNS))
    values[:, 1] += 0.05
    return values


def bare_convolution(cases: int, rank_sum: int) -> float:
    """The paper's last step alone: it is handed the null and the rank sum."""
    null = kolmogorov.continuous_null(RUNS, RUNS, True)
    one = np.bincount(null.ranks, np.exp(null.log_probabilities))
    total = np.ones(1)
    for _ in range(cases):
        total = np.convolve(total, one)
    return float(total[rank_sum:].sum())


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def check_targets() -> bool:
    few = samples(500)
    result = rank_sum_join(few)
    joiner = fastest(partial(rank_sum_join, few))
    memory = peak_megabytes()
    direct = bare_convolution(500, result.rank_sum)
    loop = fastest(partial(bare_convolution, 500, result.rank_sum))
    many = fastest(partial(rank_sum_join, samples(5000)))
    error = abs(result.pvalue / direct - 1)
    print(f"500 cases: {joiner:.3f} s. 5,000 cases: {many:.3f} s. Bare loop on 500: {loop:.2f} s.")
    targets = {
        f"{loop / joiner:.0f} times as fast as the loop (at least 20)": loop / joiner >= 20,
        f"5,000 cases cost {many / joiner:.1f} times 500 (at most 15)": many / joiner <= 15,
        f"{memory:.0f} MB for the whole process (under 300)": memory < 300,
        f"relative difference {error:.0e} at p = {direct:.1e} (at most 1e-9)": error <= 1e-9,
    }
    for claim, met in targets.items():
        print("met   " if met else "MISSED", claim)
    return all(targets.values())


def time_the_rest() -> None:
    rng = np.random.default_rng(0)
    magnitudes = {
        "100 ranks": 2 * np.arange(1, 101),
        "100,000 scores of 50 magnitudes": rng.choice(rng.permutation(700)[:50] + 1, 100_000),
        "1,100 scores up to a million": rng.integers(1, 10**6, 1100),
    }
    for name, sizes in magnitudes.items():
        scores = sizes * np.where(rng.random(sizes.size) < 0.5 + 2 / math.sqrt(sizes.size), 1, -1)
        print(f"Sign flips, {name}: {fastest(partial(sign_flip_pvalue, scores)) * 1e3:.2f} ms")
    for m, n, ties in (100, 101, False), (499, 500, False), (400, 400, True):
        case = [(rng.integers(0, 300, m), rng.integers(0, 300, n))]
        seconds = fastest(partial(rank_sum_join, case, condition_on_ties=ties))
        print(f"One KS null, {m} against {n} runs, condition_on_ties={ties}: {seconds:.2f} s")


if __name__ == "__main__":
    all_met = check_targets()
    time_the_rest()
    sys.exit(0 if all_met else 1)
