"""Deep Statistical Comparison: the ranks of the algorithms on one problem."""

import itertools
import statistics
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from perfwatch.stats.mannwhitney import runs_to_prove, smallest_pvalue
from perfwatch.stats.ranking.pairs import pair_pvalue
from perfwatch.stats.ranking.records import Better, PairResult, ProblemRanking, Settings
from perfwatch.stats.samples import Floats


def rank_by_means(name: str, runs: Mapping[str, Floats], better: Better) -> ProblemRanking:
    # Exact means, so that equal ones tie whatever the order of the runs.
    means = {algorithm: statistics.mean(values.tolist()) for algorithm, values in runs.items()}
    counts = {algorithm: len(values) for algorithm, values in runs.items()}
    return ProblemRanking(name, shared_ranks(means, better), "means", better, means, counts)


def rank_by_tests(
    name: str, runs: Mapping[str, Floats], better: Better, settings: Settings
) -> ProblemRanking:
    by_means = rank_by_means(name, runs, better)
    if max(by_means.runs.values()) == 1:
        return replace(by_means, basis="values", too_few_runs=True)
    level = _pair_level(settings.alpha, len(runs))
    pairs = []
    for first, second in itertools.combinations(runs, 2):
        pvalue = pair_pvalue(runs[first], runs[second], settings)
        pairs.append(PairResult((first, second), pvalue, pvalue < level))
    too_few = 2 * smallest_pvalue(*sorted(by_means.runs.values())[:2]) >= level
    tested = replace(by_means, pairs=tuple(pairs), too_few_runs=too_few)
    groups = _groups(list(runs), pairs)
    if groups is None:
        return tested
    group_means = {
        algorithm: statistics.mean(by_means.means[member] for member in group)
        for algorithm, group in groups.items()
    }
    return replace(tested, ranks=shared_ranks(group_means, better), basis="tests")


def shared_ranks(scores: Mapping[str, float], better: Better) -> dict[str, float]:
    """Equal scores share the average of the places that they span."""
    from scipy.stats import rankdata

    values = np.array(list(scores.values()))
    ranks = rankdata(values if better == "lower" else -values)
    return dict(zip(scores, ranks.tolist(), strict=True))


def runs_needed(alpha: float, algorithms: int) -> int:
    return runs_to_prove(_pair_level(alpha, algorithms) / 2)


def _pair_level(alpha: float, algorithms: int) -> float:
    """Bonferroni's share of alpha for each pair."""
    return alpha / (algorithms * (algorithms - 1) // 2)


def _groups(algorithms: list[str], pairs: list[PairResult]) -> dict[str, set[str]] | None:
    """The algorithms that each does not differ from, or None if that is not transitive."""
    groups = {algorithm: {algorithm} for algorithm in algorithms}
    for pair in pairs:
        if not pair.different:
            first, second = pair.algorithms
            groups[first].add(second)
            groups[second].add(first)
    transitive = all(groups[member] == group for group in groups.values() for member in group)
    return groups if transitive else None
