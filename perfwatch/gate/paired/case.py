"""The rules for one case at one look. They are pure: evidence and levels in, a finding out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from perfwatch.gate.paired.evidence import Evidence, mean_shift
from perfwatch.gate.scale import Scale
from perfwatch.gate.schedule import (
    FEWEST_MEAN_PAIRS,
    FEWEST_MEAN_PAIRS_TO_PROVE,
    FEWEST_PAIRS_AFTER_EXTREME,
    NEVER,
    NO_CLEARING,
    RULED_OUT_BY_MEANS,
    SUSPICIOUS,
    Clearing,
    LookLevels,
    can_prove_exactly,
)
from perfwatch.model.metric import Kind
from perfwatch.model.result import Verdict
from perfwatch.model.sampling import MEAN_METHOD
from perfwatch.stats.shift import ShiftTest, StudentMean
from perfwatch.stats.signflip import sign_flip_pvalue

RANK_METHOD = "signed-rank"
SLOW_METHOD = "student-t"
EXACT_METHOD = "exact"

NOT_RULED_OUT = "a regression was not ruled out"
LOOKED_WORSE = "it looked worse"
LOOKED_BETTER = "it looked better"
EXTREME_RUNS = "some candidate runs were far worse than the rest"

_ROUNDING = 1 - 1e-9


@dataclass(frozen=True)
class CaseFinding:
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
    # Shown to be worse by one of the tests that are run when the budget ends.
    probably_worse: bool = False

    @property
    def suspicious(self) -> bool:
        return self.doubt == EXTREME_RUNS or (self.pvalue < SUSPICIOUS and not self.ruled_out)


def judge_case(
    evidence: Evidence, candidate_first: Sequence[bool], levels: LookLevels
) -> CaseFinding:
    if evidence.case.kind is Kind.EXACT:
        return _judge_exact(evidence)
    if evidence.case.kind is Kind.STEADY:
        return _judge_steady(evidence, levels)
    if evidence.case.kind is Kind.COUNT:
        return _judge_mean(evidence, levels.proven, levels.clearing)
    finding = _judge_ranks(evidence, levels)
    if finding.verdict or not levels.last or can_prove_exactly(evidence.pairs, levels.proven):
        return finding
    slow = _judge_slow_case(evidence, candidate_first, levels) or finding
    return replace(slow, probably_worse=finding.probably_worse)


def _judge_mean(evidence: Evidence, proven_at: float, clearing: Clearing) -> CaseFinding:
    return judge_shift(
        MEAN_METHOD,
        evidence.shift(),
        evidence.scale,
        proven_at if evidence.pairs >= FEWEST_MEAN_PAIRS_TO_PROVE else NEVER,
        clearing.for_means() if evidence.pairs >= FEWEST_MEAN_PAIRS else NO_CLEARING,
    )


def _judge_ranks(evidence: Evidence, levels: LookLevels) -> CaseFinding:
    shift = evidence.shift()
    student = StudentMean(evidence.differences)
    finding = judge_shift(
        RANK_METHOD, shift, evidence.scale, levels.proven, levels.clearing, student
    )
    if finding.verdict is Verdict.REGRESSED or not evidence.has_extreme_pairs(shift.estimate):
        return finding
    return _judge_extremes(evidence, finding, levels)


def _judge_slow_case(
    evidence: Evidence, candidate_first: Sequence[bool], levels: LookLevels
) -> CaseFinding | None:
    """The fallback when the budget ended before the exact test could reject."""
    shift = evidence.balanced_shift(candidate_first)
    if shift is None:
        return None
    finding = judge_shift(SLOW_METHOD, shift, evidence.scale, levels.proven, levels.clearing)
    # The pairs left out to balance the order may hold the slow run.
    if finding.verdict is not Verdict.REGRESSED and evidence.has_extreme_pairs(shift.estimate):
        return CaseFinding(SLOW_METHOD, shift.estimate, None, EXTREME_RUNS, finding.pvalue)
    return finding


def judge_shift(
    method: str,
    shift: ShiftTest,
    scale: Scale,
    proven_at: float,
    clearing: Clearing,
    finer: ShiftTest | None = None,
) -> CaseFinding:
    """The table of verdicts.

    `finer` may rule out twice the threshold, whose level the ranks of a few pairs cannot reach.
    """
    estimate = shift.estimate
    looks_worse, looks_better = estimate > scale.worse_by(1), estimate < scale.worse_by(-1)
    p_worse = shift.p_above(scale.worse_by(0.5))
    if looks_worse and p_worse <= proven_at:
        return CaseFinding(method, estimate, Verdict.REGRESSED, pvalue=p_worse)
    if looks_better and (p_better := shift.p_below(scale.worse_by(-0.5))) <= proven_at:
        return CaseFinding(method, estimate, Verdict.IMPROVED, pvalue=p_better, ruled_out=True)
    p_within = shift.p_below(scale.worse_by(1)) if clearing.once > 0 else 1.0
    ruled_out = p_within <= clearing.once and any(
        test and test.p_below(scale.worse_by(2)) <= clearing.twice for test in (shift, finer)
    )
    if ruled_out:
        doubt = LOOKED_BETTER if looks_better else None
    else:
        doubt = LOOKED_WORSE if looks_worse else NOT_RULED_OUT
    return CaseFinding(
        method,
        estimate,
        verdict=None if doubt else Verdict.UNCHANGED,
        doubt=doubt,
        pvalue=p_worse,
        ruled_out=ruled_out,
        firmly_ruled_out=p_within <= proven_at,
    )


def _judge_extremes(evidence: Evidence, by_ranks: CaseFinding, levels: LookLevels) -> CaseFinding:
    """Ranks cannot see an occasional slow run, so the mean has to agree with them."""
    can_clear = evidence.pairs >= FEWEST_PAIRS_AFTER_EXTREME
    by_means = judge_shift(
        MEAN_METHOD,
        mean_shift([evidence]),
        evidence.scale,
        levels.timing_mean if evidence.pairs >= FEWEST_MEAN_PAIRS else NEVER,
        # The ranks have ruled out twice the threshold, or the case stays open anyway.
        Clearing(RULED_OUT_BY_MEANS, 1) if can_clear else NO_CLEARING,
    )
    if by_means.verdict is Verdict.REGRESSED:
        return by_means
    if by_means.ruled_out:
        return by_ranks
    # A few huge values leave the mean uncertain, but by chance they would fall on both sides.
    against, in_favour = evidence.extreme_pairs(by_ranks.estimate)
    one_sided = sign_flip_pvalue([1] * against + [-1] * in_favour) <= levels.slow_runs
    worse = one_sided and by_means.estimate > evidence.scale.worse_by(2)
    return CaseFinding(
        MEAN_METHOD, by_means.estimate, None, EXTREME_RUNS, by_ranks.pvalue, probably_worse=worse
    )


def _judge_steady(evidence: Evidence, levels: LookLevels) -> CaseFinding:
    """Values can agree by luck, or follow the order of the runs, so a change needs a sign test."""
    finding = _judge_exact(evidence)
    if finding.verdict is Verdict.UNCHANGED or can_prove_exactly(evidence.pairs, levels.steady):
        return finding
    doubt = LOOKED_WORSE if finding.verdict is Verdict.REGRESSED else LOOKED_BETTER
    return replace(finding, verdict=None, doubt=doubt)


def _judge_exact(evidence: Evidence) -> CaseFinding:
    change = float(evidence.differences[0])
    if any(
        not math.isclose(values.min(), values.max(), rel_tol=1e-12)
        for values in (evidence.baseline, evidence.candidate)
    ):
        return CaseFinding(EXACT_METHOD, change, Verdict.FAILED)
    if change >= evidence.scale.worse_by(_ROUNDING):
        return CaseFinding(EXACT_METHOD, change, Verdict.REGRESSED)
    better = change <= evidence.scale.worse_by(-_ROUNDING)
    return CaseFinding(EXACT_METHOD, change, Verdict.IMPROVED if better else Verdict.UNCHANGED)
