"""The tests that join a benchmark's cases of one metric. They are pure."""

import math
from collections.abc import Sequence
from itertools import count
from statistics import fmean

import numpy as np

from perfwatch.gate.paired.evidence import joined_pvalue, look_scores
from perfwatch.gate.paired.track import Track
from perfwatch.model.metric import Kind
from perfwatch.stats.joiner import rank_sum_join
from perfwatch.stats.practical import merge_close
from perfwatch.stats.shift import StudentShift, Values

# With more ties than this, taking out the shift would itself part values that were equal.
_FEWEST_DISTINCT = 0.8


class JoinedRanks:
    """The paired joiner as a test of the common shift. Its estimate is the mean of the cases'."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = tracks
        self.estimate = fmean([track.evidence.typical for track in tracks])

    def p_above(self, limit: float) -> float:
        return self._pvalue(limit, +1)

    def p_below(self, limit: float) -> float:
        return self._pvalue(limit, -1)

    def _pvalue(self, limit: float, sign: int) -> float:
        scores = look_scores([(t.evidence.differences, t.looks) for t in self._tracks], limit)
        seeds = np.array([seed for track in self._tracks for seed in track.seeds])
        return joined_pvalue(sign * scores, seeds)


def student_joiner(tracks: Sequence[Track]) -> StudentShift:
    """It only helps to clear, where the signs are too few: t on the mean change of each seed."""
    _, pair = np.unique([seed for track in tracks for seed in track.seeds], return_inverse=True)
    differences = np.concatenate([track.evidence.differences for track in tracks])
    means = np.bincount(pair, weights=differences) / np.bincount(pair)
    return StudentShift.of(means)


def distributions_pvalue(tracks: Sequence[Track], epsilon: float) -> float:
    """The paper's joiner on counts, over the pairs that every case has had."""
    common = min(len(track.rows) for track in tracks)
    sides = [
        (track.evidence.baseline[:common], track.evidence.candidate[:common]) for track in tracks
    ]
    return _ks_pvalue(tracks, [merge_close(*side, epsilon) for side in sides])


def shape_pvalue(tracks: Sequence[Track], alpha: float) -> float | None:
    """The paper's joiner on timings, with each case's shift taken out. None if none can tell."""
    samples, telling = [], tracks
    if not _are_independent(tracks):
        # Each stands alone then, and most of a large suite's have too few pairs to reach the bound.
        fewest = next(n for n in count(1) if 2 * len(tracks) / math.comb(2 * n, n) <= alpha)
        telling = [track for track in tracks if len(track.rows) >= fewest]
    for track in telling:
        evidence = track.evidence
        first, second = evidence.scale.orient(evidence.baseline, evidence.candidate)
        if min(len(np.unique(first)), len(np.unique(second))) >= _FEWEST_DISTINCT * len(first):
            if evidence.scale.logarithmic:
                first, second = np.log(first), np.log(second)
            samples.append((first, second - evidence.typical))
    return _ks_pvalue(tracks, samples) if samples else None


def self_agreement_pvalue(tracks: Sequence[Track]) -> float:
    """The paper's joiner on earlier against later pairs."""
    # A count may be zero, and then has no ratio.
    changes = [
        each.candidate - each.baseline if each.case.kind is Kind.COUNT else each.differences
        for each in (track.evidence for track in tracks)
    ]
    halves = [np.array_split(change, 2) for change in changes]
    return _ks_pvalue(tracks, [(earlier, later) for earlier, later in halves])


def _ks_pvalue(tracks: Sequence[Track], samples: Sequence[tuple[Values, Values]]) -> float:
    if _are_independent(tracks):
        return rank_sum_join(samples).pvalue
    # Cases of one process are not independent, so they get Bonferroni's bound instead.
    return min(1.0, len(tracks) * min(case.pvalue for case in rank_sum_join(samples).cases))


def _are_independent(tracks: Sequence[Track]) -> bool:
    return len({track.source for track in tracks}) == len(tracks)
