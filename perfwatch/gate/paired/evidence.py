"""What the pairs taken so far say about one case, and about several together."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from statistics import fmean, median, median_high, median_low

import numpy as np
from numpy.typing import NDArray

from perfwatch.gate.scale import Scale
from perfwatch.model.metric import Kind
from perfwatch.model.result import Look, Threshold
from perfwatch.model.sampling import Case
from perfwatch.stats.means import MeanShift
from perfwatch.stats.shift import Shift, Values, robust_deviation, signed_rank_shift
from perfwatch.stats.signflip import sign_flip_pvalue, signed_ranks_in_blocks

# One run in ten that is this many thresholds worse moves the mean by a threshold.
_EXTREME_THRESHOLDS = 10
_EXTREME_DEVIATIONS = 4
# In pairs. Hodges-Lehmann holds the square of their number.
_MOST_KEPT = 24
# The exact test of larger scores takes long, and tells no more.
_LARGEST_SCORE = 256


class Evidence:
    def __init__(self, case: Case, baseline: Values, candidate: Values) -> None:
        self.case, self.baseline, self.candidate = case, baseline, candidate
        self.pairs = len(baseline)
        self._typical: float | None = None
        self._shift: Shift | None = None
        # On a few values, lists are quicker than arrays.
        before, after = baseline.tolist(), candidate.tolist()
        lowest = min(*before, *after)
        if case.kind is Kind.COUNT:
            reference = float(baseline.mean())
            has_ratio = lowest >= 0 and reference > 0 and any(after)
        else:
            reference, has_ratio = median_low(before) / 2 + median_high(before) / 2, lowest > 0
        self.scale = Scale.choose(case.threshold, case.better, reference, has_ratio=has_ratio)
        self.scale_without_floor = self.scale
        if case.threshold.floor and self.scale.threshold != case.threshold.amount:
            bare = without_floor(case.threshold)
            self.scale_without_floor = Scale.choose(
                bare, case.better, reference, has_ratio=has_ratio
            )

    @cached_property
    def differences(self) -> Values:
        return self.scale.differences(self.baseline, self.candidate)

    def shift(self) -> Shift:
        counted = self.case.kind is Kind.COUNT
        shift = self._shift or (
            mean_shift([self]) if counted else signed_rank_shift(self.differences)
        )
        self._typical, self._shift = shift.estimate, shift if self.pairs <= _MOST_KEPT else None
        return shift

    @property
    def typical(self) -> float:
        return self.shift().estimate if self._typical is None else self._typical

    def extreme_pairs(self, centre: float) -> tuple[int, int]:
        """How many lie far out against the candidate, and then how many the other way."""
        far = self.scale.worse_by(_EXTREME_THRESHOLDS)
        if max(self.differences.tolist()) - centre <= far:
            return 0, 0
        offsets = self.differences - centre
        far = max(far, _EXTREME_DEVIATIONS * robust_deviation(offsets))
        return int(np.count_nonzero(offsets > far)), int(np.count_nonzero(offsets < -far))


@cache
def without_floor(threshold: Threshold) -> Threshold:
    return threshold.model_copy(update={"floor": 0})


def mean_shift(cases: Sequence[Evidence], jobs: Sequence[str] | None = None) -> MeanShift:
    """Cases of one job share their processes, and so their luck."""
    scale = cases[0].scale
    sides = [scale.orient(case.baseline, case.candidate) for case in cases]
    return MeanShift(sides, logarithmic=scale.logarithmic, sources=jobs)


def look_scores(cases: Sequence[tuple[Values, Sequence[Look]]], limit: float) -> NDArray[np.int64]:
    """Signed ranks within each look's new pairs, of each case's differences less `limit`.

    Which cases are restarted depends on their values so far. Ranking only new pairs against each
    other keeps that choice from changing what the earlier pairs scored.
    """
    sizes = []
    for differences, looks in cases:
        edges = [look.pairs for look in looks if look.pairs < len(differences)]
        sizes += [end - start for start, end in pairwise([0, *edges, len(differences)])]
    return signed_ranks_in_blocks(np.concatenate([each for each, _ in cases]) - limit, sizes)


def joined_pvalue(scores: NDArray[np.int64], seeds: NDArray[np.int64]) -> float:
    """The paired rank-sum joiner. Scores with one seed came from one pair and flip together."""
    _, pair = np.unique(seeds, return_inverse=True)
    sums = np.bincount(pair, weights=scores)
    # The rounding is blind to the signs, so the test stays exact.
    sizes = np.ceil(np.abs(sums) / max(1, np.abs(sums).max() / _LARGEST_SCORE))
    return sign_flip_pvalue(np.copysign(sizes, sums).astype(np.int64))


def mean_reference(cases: Sequence[Evidence]) -> Scale:
    """The scale for cases that are judged together. The floor is for what they lose in all."""
    scale, threshold = cases[0].scale, cases[0].case.threshold
    references = [case.scale.reference for case in cases]
    # Each case has one vote, so a single long one must not make the others' loss look large.
    total = len(cases) * median(references)
    each = max(threshold.amount, threshold.floor / len(cases))
    amount = threshold.at(total) if threshold.unit is None else each
    return Scale(scale.logarithmic, scale.better, amount, fmean(references))
