"""Repeat the experiments of Buzdalov (GECCO 2019 Companion), Tables 1 to 5, as markdown.

    python -m benchmarks.verdicts.paper_tables

The figures depend on the seed and not on the machine. Where they differ from the paper's:

- Table 3's caption multiplies by the number of runs, but its figures come from multiplying by the
  number of cases, which is Holm's rule and ours.
- The paper's saving of 15 times rests on five trials of the joiner, whose median p-value is well
  below that of our 200. That sets Holm a harder goal.
- Our "Diff" p-values in Tables 4 and 5 are mostly larger. The paper leaves open how k is rounded,
  and what a run costs if it meets the optimum among its k starts. We stop counting at the optimum,
  and that choice moves the p-values by orders of magnitude. The paper's figure for RLS_2 lies
  between the two readings; its figure for RLS_k is below both, for a reason that is not known.
- "Same" p-values crowd towards 1, as the paper's do, because counts tie and its null has no ties.
"""

import argparse
import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import signal, stats

from perfwatch.stats import JoinResult, holm, rank_sum_join

Floats = NDArray[np.float64]
TRIALS = 5
SMOKE_CASES = 200
GRID = (100, 200, 300, 400, 500)

# The paper's figures. Tables 1 and 2: cases with the ranks 5, 4, 3, 2 and 1, and the p-value.
TABLE_1 = [
    ((6, 24, 70, 84, 16), 1.043e-6),
    ((4, 28, 59, 86, 23), 3.169e-4),
    ((3, 27, 71, 81, 18), 5.060e-6),
    ((1, 28, 66, 89, 16), 6.309e-5),
    ((7, 22, 74, 76, 21), 2.326e-6),
]
TABLE_2 = [
    ((2, 13, 50, 116, 19), 0.532),
    ((2, 14, 55, 107, 22), 0.395),
    ((1, 22, 57, 89, 31), 0.216),
    ((1, 15, 50, 106, 28), 0.782),
    ((1, 16, 55, 105, 23), 0.395),
]
# Tables 3 to 5: the median of the five trials. Table 4 has (Same, Diff) for each number of runs.
TABLE_3 = {20: 0.054, 40: 3.776e-4, 60: 7.028e-5, 80: 2.272e-5, 100: 3.079e-5}
TABLE_4 = {
    100: [
        (0.937, 0.047),
        (0.991, 6.534e-3),
        (0.958, 2.048e-5),
        (0.952, 3.577e-10),
        (0.988, 2.252e-14),
    ],
    200: [
        (0.883, 0.448),
        (0.939, 5.254e-3),
        (0.935, 6.084e-9),
        (0.963, 4.498e-9),
        (0.903, 2.597e-15),
    ],
    300: [
        (0.763, 0.048),
        (0.841, 1.079e-4),
        (0.942, 1.275e-8),
        (0.992, 6.814e-10),
        (0.980, 5.531e-11),
    ],
    400: [
        (0.620, 0.167),
        (0.833, 6.362e-4),
        (0.935, 1.491e-7),
        (0.984, 8.080e-13),
        (0.868, 1.247e-19),
    ],
    500: [
        (0.855, 0.137),
        (0.958, 1.687e-3),
        (0.964, 2.414e-9),
        (0.925, 3.337e-14),
        (0.929, 6.458e-22),
    ],
}
TABLE_5 = (0.970, 3.761e-6)


def cases_with_counts(counts: Sequence[int]) -> list[tuple[ArrayLike, ArrayLike]]:
    """Cases of five runs a side, of which `counts` have the ranks 5, 4, 3, 2 and 1."""
    runs = np.arange(5)
    return [(runs, runs + rank - 0.5) for rank in np.repeat([5, 4, 3, 2, 1], counts)]


def smoke_test(rng: Generator, runs: int, mean: float = 1.05) -> JoinResult:
    """The paper's T1 against T2, or against itself with a mean of 1."""
    sizes = np.arange(1, SMOKE_CASES + 1)[:, np.newaxis]
    first, second = (
        sizes * np.log(sizes + 1) * rng.normal(centre, 0.1, (SMOKE_CASES, runs))
        for centre in (1.0, mean)
    )
    return rank_sum_join(zip(first, second, strict=True))


def smallest_holm(result: JoinResult) -> float:
    return float(holm([case.pvalue for case in result.cases]).min())


def best_k(n: int) -> int:
    return round(math.sqrt(n / math.log(n))) if n > 1 else 1


@cache
def runtime_cdfs(n: int) -> dict[int, Floats]:
    """By k, entry t is the chance that RLS_k meets OneMax's optimum within t evaluations.

    With d bits wrong, the wait for the next gain is geometric with success d/n. Drawing from this
    distribution stands in for the billions of evaluations behind Table 4. A test checks it
    against real runs.
    """
    horizon = math.ceil(n * (math.log(n) + 25)) + 10
    ks = sorted({1, 2, 3, 4, best_k(n)})
    at_least = stats.binom.sf(np.arange(-1, n + 1), n, 0.5)
    fewest_wrong = {k: -np.diff(at_least**k) for k in ks}
    masses = {k: np.zeros(horizon) for k in ks}
    wait = signal.unit_impulse(horizon)
    for wrong in range(1, np.count_nonzero(at_least > 1e-15)):
        wait = signal.lfilter([0, wrong / n], [1, wrong / n - 1], wait)
        for k in ks:
            masses[k][k:] += fewest_wrong[k][wrong] * wait[:-k]
    for k in ks:
        masses[k][1 : k + 1] += stats.geom.pmf(np.arange(1, k + 1), 0.5**n)
    return {k: np.cumsum(mass) for k, mass in masses.items()}


def rls_cases(
    rng: Generator, sizes: int, runs: int, k: int | None
) -> list[tuple[ArrayLike, ArrayLike]]:
    """RLS against RLS_k on the sizes from 1. With no k, each size gets its best one."""

    def draw(n: int, starts: int) -> ArrayLike:
        return runtime_cdfs(n)[starts].searchsorted(rng.random(runs))

    return [(draw(n, 1), draw(n, k or best_k(n))) for n in range(1, sizes + 1)]


def rls_trials(rng: Generator, sizes: int, runs: int, k: int | None) -> list[float]:
    return [rank_sum_join(rls_cases(rng, sizes, runs, k)).pvalue for _ in range(TRIALS)]


def spread(pvalues: Sequence[float]) -> str:
    return f"{np.median(pvalues):.2g} ({min(pvalues):.2g} to {max(pvalues):.2g})"


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def tables_1_and_2(rng: Generator) -> None:
    for title, table, mean in ("Table 1", TABLE_1, 1.05), ("Table 2", TABLE_2, 1.0):
        rows = []
        for counts, printed in table:
            recomputed = rank_sum_join(cases_with_counts(counts)).pvalue
            fresh = smoke_test(rng, 5, mean)
            ranks = [case.rank for case in fresh.cases]
            fresh_counts = tuple(ranks.count(rank) for rank in (5, 4, 3, 2, 1))
            rows.append(
                (counts, f"{printed:.4g}", f"{recomputed:.4g}", fresh_counts, f"{fresh.pvalue:.2g}")
            )
        show(title, ["Paper's counts", "Paper's p", "Our p from them", "New counts", "New p"], rows)


def table_3(rng: Generator) -> None:
    rows = [
        (
            runs,
            f"{paper:.2g}",
            spread([smallest_holm(smoke_test(rng, runs)) for _ in range(TRIALS)]),
        )
        for runs, paper in TABLE_3.items()
    ]
    show("Table 3", ["Runs", "Paper", "Ours"], rows)


def tables_4_and_5(rng: Generator) -> None:
    def cells(sizes: int, runs: int, k: int | None, paper: tuple[float, float]) -> list[object]:
        same, different = rls_trials(rng, sizes, runs, 1), rls_trials(rng, sizes, runs, k)
        return [sizes, runs, f"{paper[0]:.2g}", spread(same), f"{paper[1]:.2g}", spread(different)]

    header = ["Sizes", "Runs", "Same, paper", "Same, ours", "Diff, paper", "Diff, ours"]
    rows = [
        cells(sizes, runs, None, paper)
        for sizes in GRID
        for runs, paper in zip(GRID, TABLE_4[sizes], strict=True)
    ]
    show("Table 4", header, rows)
    show("Table 5", header, [cells(100, 500, 2, TABLE_5)])


def saving_against_holm(rng: Generator, trials: int) -> None:
    joined = {runs: [smoke_test(rng, runs).pvalue for _ in range(trials)] for runs in range(2, 9)}
    corrected = {
        runs: [smallest_holm(smoke_test(rng, runs)) for _ in range(trials)]
        for runs in range(10, 101, 5)
    }
    matched = float(np.median(joined[5]))
    goals = [(f"Median p of {matched:.1g}, the joiner's at 5 runs", 0.5, matched)]
    goals += [(f"p at most {alpha} in 90% of trials", 0.9, alpha) for alpha in (0.05, 0.01, 0.001)]
    rows = []
    for goal, quantile, level in goals:
        ours, holms = (
            min(
                (runs for runs, p in by_runs.items() if np.quantile(p, quantile) <= level),
                default=math.nan,
            )
            for by_runs in (joined, corrected)
        )
        rows.append((goal, ours, holms, f"{holms / ours:.1f}×"))
    show(f"Runs a side, from {trials} trials", ["Goal", "Joiner", "Holm", "Saving"], rows)


def effect_of_counting(rng: Generator, trials: int) -> None:
    """The paper does not say what a run costs if it meets the optimum among its k starts."""
    rows = []
    for name, k, paper in ("RLS_k", None, TABLE_4[100][-1][1]), ("RLS_2", 2, TABLE_5[1]):
        stopped, finished = [], []
        for _ in range(trials):
            cases = rls_cases(rng, 100, 500, k)
            stopped.append(rank_sum_join(cases).pvalue)
            charged = [(a, np.maximum(b, k or best_k(n))) for n, (a, b) in enumerate(cases, 1)]
            finished.append(rank_sum_join(charged).pvalue)
        rows.append((name, *(f"{np.median(p):.2g}" for p in (stopped, paper, finished))))
    header = ["RLS against", "Stops at the optimum", "Paper", "Pays for all k starts"]
    show(f"Median p at 100 sizes and 500 runs, from {trials} trials", header, rows)


def effect_of_ties(rng: Generator, trials: int) -> None:
    experiments = [rls_cases(rng, 10, 20, 1) for _ in range(trials)]
    rows = []
    for given in False, True:
        p = np.array([rank_sum_join(case, condition_on_ties=given).pvalue for case in experiments])
        rows.append((given, f"{np.median(p):.2g}", f"{np.mean(p <= 0.05):.1%}"))
    header = ["`condition_on_ties`", "Median p", "p at most 0.05"]
    show(f"RLS against itself: 10 sizes, 20 runs, {trials} trials", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Repeat the experiments of the joiner's paper.")
    parser.add_argument("--seed", type=int, default=2019)
    parser.add_argument("--trials", type=int, default=200, help="for the tables after Table 5")
    arguments = parser.parse_args()
    streams = np.random.default_rng(arguments.seed).spawn(6)
    tables_1_and_2(streams[0])
    table_3(streams[1])
    tables_4_and_5(streams[2])
    saving_against_holm(streams[3], arguments.trials)
    effect_of_counting(streams[4], arguments.trials)
    effect_of_ties(streams[5], 5 * arguments.trials)


if __name__ == "__main__":
    main()
