"""The whole procedure, from runs to ranks and the tests over them."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from perfwatch.stats.joiner import rank_sum_join
from perfwatch.stats.ranking import omnibus as over_problems
from perfwatch.stats.ranking.crs4eas import DRAW_LIMIT, play_tournament
from perfwatch.stats.ranking.dsc import rank_by_tests, runs_needed
from perfwatch.stats.ranking.omnibus import OmnibusTest
from perfwatch.stats.ranking.records import Better, Method, PairTest, Ranking, Settings
from perfwatch.stats.samples import Floats, StatisticsError, as_numbers, check_choice

MAX_ALGORITHMS = 200
MAX_SHUFFLES = 100_000
MIN_ALPHA = 1e-9


class UnequalRunsError(StatisticsError):
    """The method pairs runs in order, and the algorithms have different numbers of them."""


def rank_algorithms(
    problems: Mapping[str, Mapping[str, ArrayLike]],
    *,
    method: Method = "sequential",
    test: PairTest = "ks",
    alpha: float = 0.05,
    epsilon: float | None = None,
    better: Better | Mapping[str, Better] = "lower",
    omnibus: OmnibusTest = "friedman",
    control: str | None = None,
    one_sided: bool = False,
    shuffles: int = 1000,
    alpha_p: float = 0.05,
    seed: int = 0,
    allow_unequal_runs: bool = False,
) -> Ranking:
    """Rank the algorithms of `{problem: {algorithm: runs}}` on each problem and over all.

    `epsilon` is the practical threshold of pDSC (default 0, which is plain DSC) or the draw limit
    of CRS4EAs (default 1e-7). Monte-Carlo pDSC takes a pair for different if at least `alpha_p`
    of its `shuffles` reject. `better` may name a direction for each problem. With
    `allow_unequal_runs`, the runs that have no partner are left as they are.
    """
    if epsilon is None:
        epsilon = DRAW_LIMIT if method == "crs4eas" else 0.0
    settings = Settings(method, test, alpha, epsilon, shuffles, alpha_p, seed, allow_unequal_runs)
    _check_settings(settings)
    check_choice("omnibus", omnibus, OmnibusTest)
    algorithms = list(dict.fromkeys(name for runs in problems.values() for name in runs))
    if not 2 <= len(algorithms) <= MAX_ALGORITHMS:
        raise StatisticsError(
            f"A ranking takes from 2 to {MAX_ALGORITHMS} algorithms, not {len(algorithms)}."
        )
    over_problems.check_control(control, algorithms, one_sided)
    samples = {name: _samples(name, runs, algorithms, settings) for name, runs in problems.items()}
    directions = dict.fromkeys(problems, better) if isinstance(better, str) else better
    for name in problems:
        check_choice(f"better for {name!r}", directions.get(name), Better)

    ratings = None
    if method == "crs4eas":
        ranked, ratings = play_tournament(samples, directions, epsilon)
    else:
        ranked = [
            rank_by_tests(name, samples[name], directions[name], settings) for name in samples
        ]
    ranking = Ranking(
        settings=settings,
        problems=tuple(ranked),
        mean_ranks=over_problems.mean_ranks([problem.ranks for problem in ranked]),
        runs_needed=runs_needed(alpha, len(algorithms)),
        ratings=ratings,
        joined_pvalue=_joined_pvalue(samples, *algorithms) if len(algorithms) == 2 else None,
    )
    return _test_over_problems(ranking, omnibus, control, one_sided) if len(ranked) > 1 else ranking


def _test_over_problems(
    ranking: Ranking, omnibus: OmnibusTest, control: str | None, one_sided: bool
) -> Ranking:
    ranks = [problem.ranks for problem in ranking.problems]
    algorithms = len(ranking.mean_ranks)
    difference = over_problems.critical_difference(algorithms, len(ranks), ranking.settings.alpha)
    ranking = replace(
        ranking,
        omnibus=over_problems.omnibus_test(ranks, test=omnibus),
        critical_difference=difference,
        cliques=over_problems.cliques(ranking.mean_ranks, difference),
    )
    if algorithms == 2 or not ranking.differ:
        return ranking
    posthoc = over_problems.compare_with_control(ranks, control, one_sided=one_sided)
    return replace(ranking, posthoc=posthoc)


def _joined_pvalue(
    samples: Mapping[str, Mapping[str, Floats]], first: str, second: str
) -> float | None:
    try:
        return rank_sum_join([(runs[first], runs[second]) for runs in samples.values()]).pvalue
    except StatisticsError:  # Past the joiner's size limit. The ranks stand without it.
        return None


def _samples(
    problem: str, runs: Mapping[str, ArrayLike], algorithms: list[str], settings: Settings
) -> dict[str, Floats]:
    samples = {
        name: as_numbers(runs.get(name, ()), f"{name!r} on {problem!r}") for name in algorithms
    }
    for name, values in samples.items():
        if values.size == 0:
            raise StatisticsError(
                f"The algorithm {name!r} has no runs on the problem {problem!r}. "
                "Add them, or leave out that algorithm or that problem."
            )
        if not np.isfinite(values).all():
            raise StatisticsError(
                f"The runs of {name!r} on {problem!r} must be finite. Give failed runs a penalty."
            )
    counts = {name: len(values) for name, values in samples.items()}
    fewest, most = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    pairs_runs = settings.epsilon > 0 or settings.method == "crs4eas"
    if pairs_runs and counts[fewest] < counts[most] and not settings.allow_unequal_runs:
        raise UnequalRunsError(
            f"{'CRS4EAs' if settings.method == 'crs4eas' else 'pDSC'} pairs the runs, but on "
            f"{problem!r} {most!r} has {counts[most]} and {fewest!r} has {counts[fewest]}."
        )
    return samples


def _check_settings(settings: Settings) -> None:
    check_choice("method", settings.method, Method)
    check_choice("test", settings.test, PairTest)
    for name, valid, rule in (
        ("alpha", MIN_ALPHA <= settings.alpha < 1, f"at least {MIN_ALPHA:g} and below 1"),
        ("epsilon", 0 <= settings.epsilon < math.inf, "finite and at least 0"),
        ("shuffles", 1 <= settings.shuffles <= MAX_SHUFFLES, f"from 1 to {MAX_SHUFFLES:,}"),
        ("alpha_p", 0 < settings.alpha_p <= 1, "above 0 and at most 1"),
        ("seed", settings.seed >= 0, "at least 0"),
    ):
        if not valid:
            raise StatisticsError(f"{name} must be {rule}, not {getattr(settings, name)}.")
