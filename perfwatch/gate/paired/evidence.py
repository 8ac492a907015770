"""What the pairs taken so far say about one case, and about several together."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray

from perfwatch.gate.scale import Scale
from perfwatch.model.metric import Kind
from perfwatch.model.sampling import Case
from perfwatch.stats.means import MeanShift
from perfwatch.stats.shift import Shift, Values, robust_deviation, signed_rank_shift, sorted_median
from perfwatch.stats.signflip import sign_flip_pvalue, signed_ranks

# One run in ten that is this many thresholds worse moves the mean by a threshold.
_EXTREME_THRESHOLDS = 10
_EXTREME_DEVIATIONS = 4


class Evidence:
    def __init__(self, case: Case, baseline: Values, candidate: Values) -> None:
        self.case, self.baseline, self.candidate = case, baseline, candidate
        self.pairs = len(baseline)
        self._typical: float | None = None
        lowest = min(baseline.min(), candidate.min())
        if case.kind is Kind.COUNT:
            reference = float(baseline.mean())
            has_ratio = lowest >= 0 and reference > 0 and candidate.any()
        else:
            reference, has_ratio = sorted_median(np.sort(baseline)), lowest > 0
        self.scale = Scale.choose(case.threshold, case.better, reference, has_ratio=bool(has_ratio))

    @cached_property
    def differences(self) -> Values:
        return self.scale.differences(self.baseline, self.candidate)

    def shift(self) -> Shift:
        """Not kept: Hodges-Lehmann holds the square of the number of pairs."""
        counted = self.case.kind is Kind.COUNT
        shift = mean_shift([self]) if counted else signed_rank_shift(self.differences)
        self._typical = shift.estimate
        return shift

    @property
    def typical(self) -> float:
        return self.shift().estimate if self._typical is None else self._typical

    def extreme_pairs(self, centre: float) -> tuple[int, int]:
        """How many lie far out against the candidate, and then how many the other way."""
        offsets = self.differences - centre
        far = self.scale.worse_by(_EXTREME_THRESHOLDS)
        if offsets.max() <= far:
            return 0, 0
        far = max(far, _EXTREME_DEVIATIONS * robust_deviation(offsets))
        return int(np.count_nonzero(offsets > far)), int(np.count_nonzero(offsets < -far))


def mean_shift(cases: Sequence[Evidence], jobs: Sequence[str] | None = None) -> MeanShift:
    """Cases of one job share their processes, and so their luck."""
    scale = cases[0].scale
    sides = [scale.orient(case.baseline, case.candidate) for case in cases]
    return MeanShift(sides, logarithmic=scale.logarithmic, sources=jobs)


def look_scores(differences: Values, looks: Sequence[int]) -> NDArray[np.int64]:
    """Signed ranks within each look's new pairs.

    Which cases are restarted depends on their values so far. Ranking only new pairs against each
    other keeps that choice from changing what the earlier pairs scored.
    """
    edges = [0, *(look for look in looks if look < len(differences)), len(differences)]
    return np.concatenate([signed_ranks(differences[start:end]) for start, end in pairwise(edges)])


def joined_pvalue(scores: NDArray[np.int64], seeds: NDArray[np.int64]) -> float:
    """The paired rank-sum joiner. Scores with one seed came from one pair and flip together."""
    _, pair = np.unique(seeds, return_inverse=True)
    return sign_flip_pvalue(np.bincount(pair, weights=scores).astype(np.int64))


def mean_reference(cases: Sequence[Evidence]) -> Scale:
    """The scale for cases that are judged together. The floor is for what they lose in all."""
    scale, threshold = cases[0].scale, cases[0].case.threshold
    reference = fmean(case.scale.reference for case in cases)
    # Each case has one vote, so a single long one must not make the others' loss look large.
    total = len(cases) * median(case.scale.reference for case in cases)
    each = max(threshold.amount, threshold.floor / len(cases))
    amount = threshold.at(total) if threshold.unit is None else each
    return Scale(scale.logarithmic, scale.better, amount, reference)
