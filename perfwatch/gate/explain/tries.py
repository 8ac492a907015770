"""How much of a slowdown goes when some hunks are undone, from as few pairs as will tell."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np

from perfwatch.gate.explain.slowdown import Pairs, Slowdown
from perfwatch.stats.shift import Values

Key = TypeVar("Key", bound=Hashable)

# Hunks that recover this share are taken for a cause. It leaves room to prove "over half".
ENOUGH = 0.6
_FEWEST_PAIRS, _MOST_PAIRS = 2, 16
# Standard errors. A try is a guess that the proof will test, so it may err now and then.
_CLEAR = 2.3


def shares_recovered(
    slowdowns: Mapping[Key, Slowdown],
    take: Callable[[list[Key], int], Mapping[Key, Pairs]],
    care: int = 1,
) -> dict[Key, float]:
    """Takes pairs until it is clear whether each share is `ENOUGH`. `care` multiplies them.

    `take` leaves out those that cannot be measured, and so does the answer.
    """
    losses: dict[Key, Values] = {}
    unclear, pairs = list(slowdowns), 0
    while unclear:
        more = pairs or care * _FEWEST_PAIRS
        taken, pairs = take(unclear, more), pairs + more
        for key, each in taken.items():
            losses[key] = np.append(losses.get(key, ()), slowdowns[key].losses(each))
        unclear = [key for key in taken if not _is_clear(slowdowns[key], losses[key], care)]
    return {key: slowdowns[key].share(slowdowns[key].typical(each)) for key, each in losses.items()}


def _is_clear(slowdown: Slowdown, losses: Values, care: int) -> bool:
    # A few pairs can agree by luck, so the check's noise is the least that is assumed.
    error = max(slowdown.noise, slowdown.deviation(losses)) / math.sqrt(len(losses) / care)
    distance = abs(slowdown.typical(losses) - slowdown.loss(ENOUGH))
    return distance >= _CLEAR * error or len(losses) >= care * max(_MOST_PAIRS, slowdown.pairs)
