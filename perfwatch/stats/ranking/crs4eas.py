"""CRS4EAs (Veček, Mernik and Črepinšek 2014): a chess tournament between algorithms.

Every two algorithms play one game for each problem and run, all in one rating period.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from perfwatch.stats.ranking.dsc import rank_by_means, shared_ranks
from perfwatch.stats.ranking.glicko import update_by_matches
from perfwatch.stats.ranking.records import Better, ProblemRanking, Rating
from perfwatch.stats.samples import Floats

DRAW_LIMIT = 1e-7
_TAU = 0.5
_LEAST_DEVIATION, _MOST_DEVIATION = 50.0, 350.0


def play_tournament(
    problems: Mapping[str, Mapping[str, Floats]], better: Mapping[str, Better], draw_limit: float
) -> tuple[list[ProblemRanking], dict[str, Rating]]:
    """Each problem's ranks by share of the points, and the ratings over all problems."""
    rankings = []
    played: dict[str, list[tuple[float, int]]] = {}
    for name, runs in problems.items():
        shares = {}
        for algorithm, (points, games) in _play(runs, better[name], draw_limit).items():
            shares[algorithm] = points / games
            played.setdefault(algorithm, []).append((points, games))
        by_means = rank_by_means(name, runs, better[name])
        rankings.append(replace(by_means, ranks=shared_ranks(shares, "higher"), basis="games"))
    ratings = {algorithm: _rate(results) for algorithm, results in played.items()}
    return rankings, dict(sorted(ratings.items(), key=lambda item: -item[1].rating))


def _play(
    runs: Mapping[str, Floats], better: Better, draw_limit: float
) -> dict[str, tuple[float, int]]:
    """Each algorithm's points and number of games on one problem."""
    totals = dict.fromkeys(runs, (0.0, 0))
    for player, opponent in itertools.permutations(runs, 2):
        games = min(len(runs[player]), len(runs[opponent]))
        with np.errstate(over="ignore"):
            lead = runs[player][:games] - runs[opponent][:games]
        wins_less_losses = float(np.sign(lead[np.abs(lead) >= draw_limit]).sum())
        points = (games + (wins_less_losses if better == "higher" else -wins_less_losses)) / 2
        totals[player] = (totals[player][0] + points, totals[player][1] + games)
    return totals


def _rate(results: Sequence[tuple[float, int]]) -> Rating:
    # All opponents enter the period as new players, so only the totals matter.
    points, games = sum(points for points, _ in results), sum(games for _, games in results)
    rating = update_by_matches(Rating(), [(Rating(), points, games)], _TAU)
    return replace(rating, deviation=min(max(rating.deviation, _LEAST_DEVIATION), _MOST_DEVIATION))
