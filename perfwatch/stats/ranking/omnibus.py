"""Tests over several problems, on the ranks that each problem gave (Demšar, JMLR 2006)."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from perfwatch.stats.corrections import hochberg, holm
from perfwatch.stats.ranking.records import ControlComparison, Omnibus, PostHoc
from perfwatch.stats.samples import Floats, StatisticsError, check_choice

OmnibusTest = Literal["friedman", "iman-davenport"]
Ranks = Sequence[Mapping[str, float]]


def omnibus_test(ranks: Ranks, *, test: OmnibusTest = "friedman") -> Omnibus:
    """Test whether the algorithms differ. `ranks` holds one {algorithm: rank} for each problem.

    Two algorithms always get Wilcoxon's signed-rank test. Friedman's statistic has no correction
    for ties, as in DSCTool and unlike `scipy.stats.friedmanchisquare`.
    """
    from scipy import stats

    check_choice("test", test, OmnibusTest)
    matrix = _matrix(ranks)
    n, k = matrix.shape
    if n < 2:
        raise StatisticsError("an omnibus test needs at least two problems.")
    if k == 2:
        return _wilcoxon(matrix)
    # Ranks are halves, so this sum is exact and full agreement gives exactly n(k - 1).
    squares = float(np.sum((matrix.sum(axis=0) - n * (k + 1) / 2) ** 2))
    chi_square = 12 * squares / (n * k * (k + 1))
    if test == "friedman":
        return Omnibus(test, chi_square, float(stats.chi2.sf(chi_square, k - 1)))
    if chi_square == n * (k - 1):
        # F is infinite and would give p = 0. This is the exact chance of full agreement.
        return Omnibus(test, None, math.exp((1 - n) * math.lgamma(k + 1)))
    f = (n - 1) * chi_square / (n * (k - 1) - chi_square)
    return Omnibus(test, f, float(stats.f.sf(f, k - 1, (k - 1) * (n - 1))))


def compare_with_control(
    ranks: Ranks, control: str | None = None, *, one_sided: bool = False
) -> PostHoc:
    """Test each algorithm's mean rank against the control's, by default the best one's.

    `one_sided` tests only whether the control is better, as DSCTool does.
    """
    from scipy import stats

    means = mean_ranks(ranks)
    check_control(control, list(means), one_sided)
    chosen = next(iter(means)) if control is None else control
    others = [algorithm for algorithm in means if algorithm != chosen]
    gaps = np.array([means[chosen] - means[other] for other in others])
    z = gaps / _standard_error(len(means), len(ranks))
    pvalues = stats.norm.cdf(z) if one_sided else 2 * stats.norm.sf(np.abs(z))
    rows = np.column_stack([z, pvalues, holm(pvalues), hochberg(pvalues)]).tolist()
    comparisons = (ControlComparison(other, *row) for other, row in zip(others, rows, strict=True))
    return PostHoc(chosen, control is None, one_sided, tuple(comparisons))


def check_control(control: str | None, algorithms: list[str], one_sided: bool) -> None:
    if control is None and one_sided:
        raise StatisticsError(
            "A one-sided test needs a control chosen before the ranks were known. Name one."
        )
    if control is not None and control not in algorithms:
        raise StatisticsError(
            f"The control {control!r} is not among the algorithms. "
            f"Choose from {', '.join(map(repr, algorithms))}."
        )


def mean_ranks(ranks: Ranks) -> dict[str, float]:
    """Best first."""
    means = _matrix(ranks).mean(axis=0).tolist()
    return dict(sorted(zip(ranks[0], means, strict=True), key=lambda item: item[1]))


def critical_difference(algorithms: int, problems: int, alpha: float) -> float:
    """Nemenyi's: the least gap between two mean ranks that counts when all pairs are compared."""
    from scipy import stats

    quantile = float(stats.studentized_range.isf(alpha, algorithms, math.inf))
    return quantile / math.sqrt(2) * _standard_error(algorithms, problems)


def cliques(means: Mapping[str, float], difference: float) -> tuple[tuple[str, ...], ...]:
    """The longest stretches of two or more algorithms, given best first, within `difference`."""
    found: list[tuple[str, ...]] = []
    for start in means.values():
        clique = tuple(name for name, mean in means.items() if 0 <= mean - start < difference)
        if len(clique) > 1 and (not found or clique[-1] != found[-1][-1]):
            found.append(clique)
    return tuple(found)


def _standard_error(algorithms: int, problems: int) -> float:
    return math.sqrt(algorithms * (algorithms + 1) / (6 * problems))


def _wilcoxon(matrix: Floats) -> Omnibus:
    """Two ranks differ by 1 or not at all, so the exact null of the signed ranks is binomial."""
    from scipy import stats

    wins, losses = (int(np.sum(column == 1)) for column in matrix.T)
    decided, fewer = wins + losses, min(wins, losses)
    pvalue = min(1.0, 2 * float(stats.binom.cdf(fewer, decided, 0.5)))
    return Omnibus("wilcoxon", fewer * (decided + 1) / 2, pvalue)


def _matrix(ranks: Ranks) -> Floats:
    from scipy.stats import rankdata

    if not ranks or len(ranks[0]) < 2 or any(row.keys() != ranks[0].keys() for row in ranks):
        raise StatisticsError("every problem must rank the same two or more algorithms.")
    matrix = np.array([[row[algorithm] for algorithm in ranks[0]] for row in ranks], dtype=float)
    if not np.array_equal(matrix, rankdata(matrix, axis=1)):
        raise StatisticsError(
            "each problem's ranks must run from 1 up, with ties sharing their average."
        )
    return matrix
