"""Whether pairs that ran in company read as they would alone. Processes share caches. No I/O."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from statistics import median

from perfwatch.model.result import Threshold

# The CPU times of the baseline and the candidate in one pair.
Times = tuple[float, float]

# Before the first look, so that no verdict rests on pairs that were not checked.
_AFTER_PAIRS = 4
_PAIRS_ALONE = 8
_DEVIATIONS_PER_MAD = 1.4826
_FAR = 1.25
_FEWEST_TO_SEE_SCATTER = 8
_WIDE_SCATTER = 0.1
_SCATTER_OVER_SWING = 0.6


class CrossCheck:
    """Of the pairs that were taken in one way."""

    def __init__(self, pilot: Times, threshold: Threshold, *, shared: bool) -> None:
        """`pilot` is a pair that ran alone. In the usual case no other is needed."""
        self._pilot, self._threshold, self._shared = pilot, threshold, shared
        self.pairs: list[Times] = []
        self._compared = False

    def objection(self, alone: Iterable[Times], affordable: float) -> str | None:
        """Why the pairs must be given up. New pairs are taken from `alone` as they are needed."""
        if self._shared and _scatters(self.pairs):
            return "their times did not move together on a shared core"
        if self._compared or len(self.pairs) < _AFTER_PAIRS or affordable < 2 * _PAIRS_ALONE:
            return None
        self._compared = True
        if _differs_alone(self.pairs, chain([self._pilot], alone), self._threshold):
            return "the change read differently when each side ran alone"
        return None


def _differs_alone(company: Sequence[Times], alone: Iterable[Times], threshold: Threshold) -> bool:
    """Whether pairs alone stay on one side, further off than the machine's swings."""
    amount = threshold.amount
    if threshold.unit is not None:
        amount /= median(baseline for baseline, _ in company)
    expected = median(map(_change, company))
    tolerance = max(amount / 2, _FAR * _swing(company))
    offsets: list[float] = []
    for times in alone:
        offsets.append(_change(times) - expected)
        if abs(median(offsets)) <= tolerance or min(offsets) < 0 < max(offsets):
            return False
        if len(offsets) == _PAIRS_ALONE:
            return True
    return False


def _scatters(shared: Sequence[Times]) -> bool:
    """On a shared core, like sides speed up and slow down together.

    Where they do not, one of them hangs on the caches, and sharing saves few pairs anyway.
    """
    if len(shared) < _FEWEST_TO_SEE_SCATTER:
        return False
    changes = list(map(_change, shared))
    centre = median(changes)
    scatter = _DEVIATIONS_PER_MAD * median(abs(change - centre) for change in changes)
    return scatter > max(_WIDE_SCATTER, _SCATTER_OVER_SWING * _swing(shared))


def _change(times: Times) -> float:
    return math.log(max(times[1], 1e-12) / max(times[0], 1e-12))


def _swing(pairs: Sequence[Times]) -> float:
    """The deviation that alternating pairs would have, from each side's successive runs."""
    steps = [abs(_change(step)) for side in zip(*pairs, strict=True) for step in pairwise(side)]
    return _DEVIATIONS_PER_MAD * median(steps)
