"""Glickman's Glicko-2 rating system."""

import math
from collections.abc import Iterable

import numpy as np

from perfwatch.stats.ranking.records import Rating
from perfwatch.stats.samples import StatisticsError

_SCALE = 173.7178


def glicko2_update(
    player: Rating, games: Iterable[tuple[Rating, float]], *, tau: float = 0.5
) -> Rating:
    """The rating after one period. A game is an opponent and a score: 1 won, 0.5 drawn, 0 lost."""
    return update_by_matches(player, [(opponent, score, 1) for opponent, score in games], tau)


def update_by_matches(
    player: Rating, matches: list[tuple[Rating, float, int]], tau: float
) -> Rating:
    """Like `glicko2_update`, from each opponent's total score and number of games."""
    _validate(player, matches, tau)
    variance = (player.deviation / _SCALE) ** 2
    if not matches:
        deviation = _SCALE * math.sqrt(variance + player.volatility**2)
        return Rating(player.rating, deviation, player.volatility)
    ratings, deviations, scores, games = np.array(
        [(opponent.rating, opponent.deviation, score, games) for opponent, score, games in matches]
    ).T
    weights = 1 / np.sqrt(1 + 3 * (deviations / _SCALE / math.pi) ** 2)
    expected = 1 / (1 + np.exp(-weights * (player.rating - ratings) / _SCALE))
    information = float(np.sum(games * weights**2 * expected * (1 - expected)))
    surprise = float(np.sum(weights * (scores - games * expected)))
    volatility = _volatility(
        player.volatility, surprise / information, variance + 1 / information, tau
    )
    variance = 1 / (1 / (variance + volatility**2) + information)
    rating = player.rating + _SCALE * variance * surprise
    return Rating(rating, _SCALE * math.sqrt(variance), volatility)


def _volatility(before: float, improvement: float, variance: float, tau: float) -> float:
    from scipy.optimize import brentq

    start = math.log(before**2)

    def balance(x: float) -> float:
        total = variance + math.exp(x)
        return math.exp(x) * (improvement**2 - total) / (2 * total**2) - (x - start) / tau**2

    # The first term is above -1/2, so the balance is positive at start - tau**2.
    excess = improvement**2 - variance
    bound = math.log(excess) if excess > 0 else start - tau**2
    return math.exp(brentq(balance, start, bound) / 2)


def _validate(player: Rating, matches: list[tuple[Rating, float, int]], tau: float) -> None:
    if not 0 < tau < math.inf:
        raise StatisticsError(f"tau must be above 0 and finite, not {tau}.")
    for each in (player, *(opponent for opponent, _, _ in matches)):
        finite = math.isfinite(each.rating + each.deviation + each.volatility)
        if not finite or each.deviation < 0 or each.volatility <= 0:
            raise StatisticsError(
                f"{each} must be finite, with a positive deviation and volatility."
            )
    for _, score, games in matches:
        if not 0 <= score <= games:
            raise StatisticsError(f"a score must be from 0 to 1, not {score}.")
