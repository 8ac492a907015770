"""The rules for one case at one look. They are pure: evidence and levels in, a finding out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from perfwatch.gate.paired.evidence import Evidence, mean_shift
from perfwatch.gate.scale import Scale
from perfwatch.gate.schedule import (
    FEWEST_MEAN_PAIRS,
    FEWEST_MEAN_PAIRS_TO_PROVE,
    FEWEST_PAIRS_AFTER_EXTREME,
    RULED_OUT,
    RULED_OUT_BY_MEANS,
    SUSPICIOUS,
    Levels,
)
from perfwatch.model.result import Verdict
from perfwatch.model.sampling import MEAN_METHOD, Kind
from perfwatch.stats.shift import ShiftTest
from perfwatch.stats.signflip import sign_flip_pvalue

RANK_METHOD = "signed-rank"
SLOW_METHOD = "student-t"
EXACT_METHOD = "exact"

NOT_RULED_OUT = "a regression was not ruled out"
LOOKED_WORSE = "it looked worse, but that was not proven"
LOOKED_BETTER = "it looked better, but that was not proven"
EXTREME_RUNS = "some candidate runs were far worse than the rest"

_ROUNDING = 1 - 1e-9


@dataclass(frozen=True)
class Finding:
    method: str
    estimate: float
    # `regressed`, `improved` or `unchanged` on the case's own evidence, or else why not yet.
    verdict: Verdict | None
    doubt: str | None = None
    # For a change beyond half the threshold, in the direction of the verdict or else for the worse.
    pvalue: float = 1.0
    ruled_out: bool = False
    # Ruled out as firmly as a regression would have to be proven.
    firmly_ruled_out: bool = False
    probably_worse: bool = False

    @property
    def suspicious(self) -> bool:
        return self.doubt == EXTREME_RUNS or (self.pvalue < SUSPICIOUS and not self.ruled_out)


def judge_case(evidence: Evidence, levels: Levels) -> Finding:
    if evidence.case.kind is Kind.EXACT:
        return _judge_exact(evidence)
    shift = evidence.shift()
    if evidence.case.kind is Kind.COUNT:
        proven_at = levels.case if evidence.pairs >= FEWEST_MEAN_PAIRS_TO_PROVE else -1
        ruled_out_at = RULED_OUT_BY_MEANS if evidence.pairs >= FEWEST_MEAN_PAIRS else -1
        return judge_shift(MEAN_METHOD, shift, evidence.scale, proven_at, ruled_out_at)
    finding = judge_shift(RANK_METHOD, shift, evidence.scale, levels.case, RULED_OUT)
    if finding.verdict is Verdict.REGRESSED or not evidence.has_extreme_pairs(shift.estimate):
        return finding
    return _judge_extremes(evidence, finding, levels)


def judge_slow_case(
    evidence: Evidence, candidate_first: Sequence[bool], levels: Levels
) -> Finding | None:
    """The fallback when the budget ended before the exact test could reject."""
    if evidence.case.kind is not Kind.TIMING or evidence.pairs >= levels.exact_test_pairs:
        return None
    shift = evidence.balanced_shift(candidate_first)
    if shift is None:
        return None
    finding = judge_shift(SLOW_METHOD, shift, evidence.scale, levels.slow_case, RULED_OUT)
    # The pairs left out to balance the order may hold the slow run.
    if finding.verdict is not Verdict.REGRESSED and evidence.has_extreme_pairs(shift.estimate):
        return Finding(SLOW_METHOD, shift.estimate, None, EXTREME_RUNS, finding.pvalue)
    return finding


def judge_shift(
    method: str, shift: ShiftTest, scale: Scale, proven_at: float, ruled_out_at: float
) -> Finding:
    """The table of verdicts. A negative level is one that nothing meets."""
    estimate = shift.estimate
    looks_worse, looks_better = estimate > scale.worse_by(1), estimate < scale.worse_by(-1)
    p_worse = shift.p_above(scale.worse_by(0.5))
    if looks_worse and p_worse <= proven_at:
        return Finding(method, estimate, Verdict.REGRESSED, pvalue=p_worse)
    if looks_better and (p_better := shift.p_below(scale.worse_by(-0.5))) <= proven_at:
        return Finding(method, estimate, Verdict.IMPROVED, pvalue=p_better, ruled_out=True)
    p_within = shift.p_below(scale.worse_by(1)) if ruled_out_at > 0 else 1.0
    ruled_out = p_within <= ruled_out_at
    if ruled_out:
        doubt = LOOKED_BETTER if looks_better else None
    else:
        doubt = LOOKED_WORSE if looks_worse else NOT_RULED_OUT
    return Finding(
        method,
        estimate,
        verdict=None if doubt else Verdict.UNCHANGED,
        doubt=doubt,
        pvalue=p_worse,
        ruled_out=ruled_out,
        firmly_ruled_out=p_within <= proven_at,
        probably_worse=p_worse < RULED_OUT and estimate > scale.worse_by(2),
    )


def _judge_extremes(evidence: Evidence, by_ranks: Finding, levels: Levels) -> Finding:
    """Ranks cannot see an occasional slow run, so the mean has to agree with them."""
    by_means = judge_shift(
        MEAN_METHOD,
        mean_shift([evidence]),
        evidence.scale,
        levels.timing_mean if evidence.pairs >= FEWEST_MEAN_PAIRS else -1,
        RULED_OUT_BY_MEANS if evidence.pairs >= FEWEST_PAIRS_AFTER_EXTREME else -1,
    )
    if by_means.verdict is Verdict.REGRESSED:
        return by_means
    if by_means.ruled_out:
        return by_ranks
    # A few huge values leave the mean uncertain, but by chance they would fall on both sides.
    against, in_favour = evidence.extreme_pairs(by_ranks.estimate)
    one_sided = sign_flip_pvalue([1] * against + [-1] * in_favour) < RULED_OUT
    recurring = one_sided and by_means.estimate > evidence.scale.worse_by(2)
    worse = by_ranks.probably_worse or by_means.probably_worse or recurring
    return Finding(
        MEAN_METHOD, by_means.estimate, None, EXTREME_RUNS, by_ranks.pvalue, probably_worse=worse
    )


def _judge_exact(evidence: Evidence) -> Finding:
    change = float(evidence.differences[0])
    if any(
        not math.isclose(values.min(), values.max(), rel_tol=1e-12)
        for values in (evidence.baseline, evidence.candidate)
    ):
        return Finding(EXACT_METHOD, change, Verdict.FAILED)
    if change >= evidence.scale.worse_by(_ROUNDING):
        return Finding(EXACT_METHOD, change, Verdict.REGRESSED)
    better = change <= evidence.scale.worse_by(-_ROUNDING)
    return Finding(EXACT_METHOD, change, Verdict.IMPROVED if better else Verdict.UNCHANGED)
