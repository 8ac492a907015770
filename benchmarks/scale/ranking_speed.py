"""Time Monte-Carlo pDSC on 7 algorithms, 29 problems, 51 runs and 1,000 shuffles.

The yardstick is one SciPy call for each shuffle, timed on one pair and scaled to all pairs.
"""

import math
import time
import warnings

import numpy as np
from scipy import stats

from perfwatch.stats import rank_algorithms
from perfwatch.stats.practical import merge_close

ALGORITHMS, PROBLEMS, RUNS, SHUFFLES, EPSILON = 7, 29, 51, 1000, 0.5
SCIPY_TESTS = {"ks": stats.ks_2samp, "ad": lambda a, b: stats.anderson_ksamp([a, b])}


def main():
    warnings.simplefilter("ignore", UserWarning)  # SciPy reports each p-value that it clips.
    generator = np.random.default_rng(0)
    problems = {
        f"f{problem}": {f"a{i}": generator.normal(i / 4, 1, RUNS) for i in range(ALGORITHMS)}
        for problem in range(PROBLEMS)
    }
    a, b = problems["f0"]["a0"], problems["f0"]["a1"]
    for test, scipy_test in SCIPY_TESTS.items():
        started = time.perf_counter()
        rank_algorithms(
            problems, method="monte-carlo", test=test, epsilon=EPSILON, shuffles=SHUFFLES
        )
        ours = time.perf_counter() - started
        started = time.perf_counter()
        for _ in range(SHUFFLES):
            scipy_test(*merge_close(a, generator.permutation(b), EPSILON))
        loop = (time.perf_counter() - started) * PROBLEMS * math.comb(ALGORITHMS, 2)
        print(f"{test}: {ours:.1f} s, {loop / ours:.0f} times as fast as the scaled SciPy loop")


if __name__ == "__main__":
    main()
