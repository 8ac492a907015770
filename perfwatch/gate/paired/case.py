"""The rules for one case at one look. They are pure: evidence and levels in, a finding out."""

import math
from dataclasses import dataclass, replace
from enum import Enum

from perfwatch.gate.paired.evidence import Evidence, mean_shift
from perfwatch.gate.scale import Scale
from perfwatch.gate.schedule import (
    FEWEST_MEAN_PAIRS,
    FEWEST_MEAN_PAIRS_TO_PROVE,
    FEWEST_PAIRS_AFTER_EXTREME,
    NEVER,
    NO_CLEARING,
    PAIRS_FOR_A_WILD_RUN,
    RULED_OUT_BY_MEANS,
    SUSPICIOUS,
    Clearing,
    LookLevels,
    can_prove_exactly,
)
from perfwatch.gate.verdicts import ThresholdTest, by_size
from perfwatch.model.metric import Kind
from perfwatch.model.result import Verdict
from perfwatch.model.sampling import MEAN_METHOD
from perfwatch.stats.shift import ShiftTest, StudentShift
from perfwatch.stats.signflip import sign_flip_pvalue

RANK_METHOD = "signed-rank"
EXACT_METHOD = "exact"

# One threshold, less what rounding may take from a change of exactly that size.
ONE_THRESHOLD = 1 - 1e-9


class WhyOpen(Enum):
    """The values are what a result says about a look."""

    NOT_RULED_OUT = "a regression was not ruled out"
    LOOKED_WORSE = "it looked worse"
    LOOKED_BETTER = "it looked better"
    EXTREME_RUNS = "some candidate runs were far worse than the rest"
    JOINER_SUSPICIOUS = "the benchmark as a whole looked different"
    TOO_FEW_RUNS = "more runs were required"
    NOT_CLEARED = "the benchmark as a whole was not cleared"
    UNDER_FLOOR = "it looked different, though by less than the floor"
    RARE_RUNS = "a rare slow run could have been missed"
    GAIN_REQUIRED = "a gain was required, and neither proven nor ruled out"


@dataclass(frozen=True)
class CaseFinding:
    method: str
    estimate: float
    # `regressed`, `improved` or `unchanged` on the case's own evidence, or else why not yet.
    verdict: Verdict | None
    doubt: WhyOpen | None = None
    # For a change beyond half the threshold, in the direction of the verdict or else for the worse.
    pvalue: float = 1.0
    ruled_out: bool = False
    # Ruled out as firmly as a regression would have to be proven.
    firmly_ruled_out: bool = False
    # These pairs, with their noise, would have proven it had it been twice as bad.
    could_prove: bool = False
    # The candidate's runs that were far slower than the rest, and were put down to chance.
    wild_runs: int = 0

    @property
    def suspicious(self) -> bool:
        unclear = self.pvalue < SUSPICIOUS and not self.ruled_out
        return unclear or self.doubt is WhyOpen.EXTREME_RUNS


def judge_case(evidence: Evidence, levels: LookLevels) -> CaseFinding:
    kind, scale = evidence.case.kind, evidence.scale
    if kind.is_constant:
        return _judge_exact(evidence) if kind is Kind.EXACT else _judge_steady(evidence, levels)
    shift = evidence.shift()
    if kind is Kind.COUNT:
        levels = _for_counts(levels, evidence.pairs)
        finding = judge_shift(MEAN_METHOD, shift, scale, levels)
    else:
        finer = StudentShift.of(evidence.differences)
        finding = judge_shift(RANK_METHOD, shift, scale, levels, finer)
        against, in_favour = evidence.extreme_pairs(shift.estimate)
        if against > in_favour and finding.verdict is not Verdict.REGRESSED:
            by_chance = evidence.pairs // PAIRS_FOR_A_WILD_RUN if levels.forgives_wild_runs else 0
            if against > in_favour + by_chance:
                finding = _judge_extremes(evidence, finding, levels)
            else:
                finding = replace(finding, wild_runs=against)
    p_if_doubled = shift.p_above(scale.worse_by(0.5) + shift.estimate - scale.doubled)
    return replace(finding, could_prove=p_if_doubled <= levels.proven)


def judge_shift(
    method: str, shift: ShiftTest, scale: Scale, levels: LookLevels, finer: ShiftTest | None = None
) -> CaseFinding:
    test, estimate = ThresholdTest(shift, scale.worse_by), shift.estimate
    if test.is_regressed(levels.proven):
        return CaseFinding(method, estimate, Verdict.REGRESSED, pvalue=test.p_worse)
    if test.is_improved(levels.proven):
        return CaseFinding(method, estimate, Verdict.IMPROVED, pvalue=test.p_better, ruled_out=True)
    if not test.is_ruled_out(levels.clearing, finer):
        doubt = WhyOpen.LOOKED_WORSE if test.looks_worse else WhyOpen.NOT_RULED_OUT
        return CaseFinding(method, estimate, None, doubt, test.p_worse)
    waits = test.looks_better and levels.awaits_gain
    return CaseFinding(
        method,
        estimate,
        verdict=None if waits else Verdict.UNCHANGED,
        doubt=WhyOpen.LOOKED_BETTER if waits else None,
        pvalue=test.p_worse,
        ruled_out=True,
        firmly_ruled_out=test.p_within <= levels.proven,
    )


def _for_counts(levels: LookLevels, pairs: int) -> LookLevels:
    return replace(
        levels,
        proven=levels.proven if pairs >= FEWEST_MEAN_PAIRS_TO_PROVE else NEVER,
        clearing=levels.clearing.for_means() if pairs >= FEWEST_MEAN_PAIRS else NO_CLEARING,
    )


def _judge_extremes(evidence: Evidence, by_ranks: CaseFinding, levels: LookLevels) -> CaseFinding:
    """Ranks cannot see an occasional slow run, so the mean has to agree with them."""
    scale, pairs = evidence.scale, evidence.pairs
    if pairs < FEWEST_PAIRS_AFTER_EXTREME and not levels.last:
        estimate, pvalue = by_ranks.estimate, by_ranks.pvalue
        return CaseFinding(RANK_METHOD, estimate, None, WhyOpen.EXTREME_RUNS, pvalue)
    for_mean = LookLevels(
        levels.timing_mean if pairs >= FEWEST_MEAN_PAIRS else NEVER,
        # The ranks have ruled out twice the threshold, or the case stays open anyway.
        Clearing(RULED_OUT_BY_MEANS, 1) if pairs >= FEWEST_PAIRS_AFTER_EXTREME else NO_CLEARING,
    )
    by_means = judge_shift(MEAN_METHOD, mean_shift([evidence]), scale, for_mean)
    if by_means.verdict is Verdict.REGRESSED:
        return by_means
    if by_means.ruled_out:
        return by_ranks
    # A few huge values leave the mean uncertain, but by chance they would fall on both sides.
    against, in_favour = evidence.extreme_pairs(scale.worse_by(0.5))
    pvalue = sign_flip_pvalue([1] * against + [-1] * in_favour)
    if pvalue <= levels.slow_runs and by_means.estimate > scale.worse_by(2):
        return CaseFinding(MEAN_METHOD, by_means.estimate, Verdict.REGRESSED, pvalue=pvalue)
    return CaseFinding(MEAN_METHOD, by_means.estimate, None, WhyOpen.EXTREME_RUNS, by_ranks.pvalue)


def _judge_steady(evidence: Evidence, levels: LookLevels) -> CaseFinding:
    """Values can agree by luck, or follow the order of the runs, so a change needs a sign test."""
    finding = _judge_exact(evidence)
    if finding.verdict is Verdict.UNCHANGED or can_prove_exactly(evidence.pairs, levels.steady):
        return finding
    if finding.verdict is Verdict.REGRESSED:
        return replace(finding, verdict=None, doubt=WhyOpen.LOOKED_WORSE)
    if levels.awaits_gain:
        return replace(finding, verdict=None, doubt=WhyOpen.LOOKED_BETTER)
    return replace(finding, verdict=Verdict.UNCHANGED)


def _judge_exact(evidence: Evidence) -> CaseFinding:
    change = float(evidence.differences[0])
    if any(
        not math.isclose(values.min(), values.max(), rel_tol=1e-12)
        for values in (evidence.baseline, evidence.candidate)
    ):
        return CaseFinding(EXACT_METHOD, change, Verdict.FAILED)
    verdict = by_size(change, evidence.scale.worse_by, ONE_THRESHOLD)
    return CaseFinding(EXACT_METHOD, change, verdict or Verdict.UNCHANGED)
