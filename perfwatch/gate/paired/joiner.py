"""What a family's cases have said together so far, and the alpha that this has spent."""

from collections.abc import Sequence
from dataclasses import replace

from perfwatch.gate.paired import joint_tests
from perfwatch.gate.paired.case import RANK_METHOD, CaseFinding, WhyOpen, judge_shift
from perfwatch.gate.paired.evidence import mean_reference, mean_shift
from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import (
    FEWEST_MEAN_PAIRS,
    LOOKS,
    NEVER,
    NO_CLEARING,
    SUSPICIOUS,
    Allowance,
    LookLevels,
    can_prove_exactly,
)
from perfwatch.model.metric import Kind
from perfwatch.model.result import Change, Verdict
from perfwatch.model.sampling import MEAN_METHOD


class Joiner:
    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        # The last look that it has paid for. It outlasts `clear`.
        self._looked_at = 0
        self.clear()

    def clear(self) -> None:
        self.finding: CaseFinding | None = None
        self._untested_limit: float | None = None
        self.distributions_p: float | None = None
        # The sides' distributions are proven to differ.
        self.changed = False

    @property
    def verdict(self) -> Verdict | None:
        return self.finding.verdict if self.finding else None

    @property
    def looks_worse(self) -> bool:
        """Whether more pairs are likely to make it say `regressed`."""
        finding = self.finding
        return bool(
            finding and finding.doubt is WhyOpen.LOOKED_WORSE and finding.pvalue < SUSPICIOUS
        )

    def complete(self, members: Sequence[Track]) -> None:
        """Work out the p-value that the last look did not need."""
        if self.finding and self._untested_limit is not None and members:
            pvalue = joint_tests.JoinedRanks(members).p_above(self._untested_limit)
            self.finding, self._untested_limit = replace(self.finding, pvalue=pvalue), None

    def change(self, members: Sequence[Track]) -> Change | None:
        evidence = [track.evidence for track in members]
        if self.finding is None or not evidence:
            return None
        if self._kind is Kind.COUNT:
            sources = [track.source for track in members]
            return mean_reference(evidence).summarise(mean_shift(evidence, sources))
        return mean_reference(evidence).change(self.finding.estimate)

    def look(self, members: Sequence[Track], allowance: Allowance, *, together: bool) -> None:
        """`together` lets it clear timings, and not only find them changed."""
        # Later looks hold only the suspicious cases, so a settled joiner stays settled.
        cleared = self.verdict is Verdict.UNCHANGED
        if len(members) < 2 or (self.verdict and (together or not cleared)):
            return
        levels = self._levels(members, allowance)
        evidence = [track.evidence for track in members]
        scale, self._untested_limit = mean_reference(evidence), None
        if self._kind is Kind.COUNT:
            shift = mean_shift(evidence, [track.source for track in members])
            # A few pairs that all agree by luck would make the mean seem certain.
            signs = len({seed for track in members for seed in track.seeds})
            proven = levels.proven if can_prove_exactly(signs, levels.proven) else NEVER
            levels = replace(levels, proven=proven, clearing=levels.clearing.for_means())
            self.finding = judge_shift(MEAN_METHOD, shift, scale, levels)
            return
        ranks = joint_tests.JoinedRanks(members)
        if together:
            student = joint_tests.student_joiner(members)
            self.finding = judge_shift(RANK_METHOD, ranks, scale, levels, student)
        elif scale.worse_by(-1) <= ranks.estimate <= scale.worse_by(1):
            # No p-value could give a verdict, so the cases are ranked only once, for the report.
            self.finding = CaseFinding(RANK_METHOD, ranks.estimate, None, WhyOpen.NOT_RULED_OUT)
            self._untested_limit = scale.worse_by(0.5)
        else:
            levels = replace(levels, clearing=NO_CLEARING)
            self.finding = judge_shift(RANK_METHOD, ranks, scale, levels)

    def compare_counts(self, members: Sequence[Track], epsilon: float, alpha: float) -> bool:
        """Whether their distributions look different enough to restart, but not to say so."""
        # Once some cases have stopped, the rest are a selection and no fair sample.
        if self._kind is not Kind.COUNT or not members or not all(t.is_open for t in members):
            return False
        if not self.changed:
            self.distributions_p = joint_tests.distributions_pvalue(members, epsilon)
            self.changed = self.distributions_p <= alpha / (len(LOOKS) + 1)
        return not self.changed and (self.distributions_p or 0) < SUSPICIOUS

    def compare_shapes(self, cleared: Sequence[Track], alpha: float) -> None:
        """Of timings. It is run once."""
        if sum(len(track.rows) for track in cleared) < FEWEST_MEAN_PAIRS:
            return
        pvalue = joint_tests.shape_pvalue(cleared, alpha) if alpha else None
        if pvalue is not None and pvalue <= alpha:
            self.changed, self.distributions_p = True, pvalue

    def _levels(self, members: Sequence[Track], allowance: Allowance) -> LookLevels:
        """It may give a verdict each time that its slowest case has come to a new look."""
        waiting = [track for track in members if track.is_open] or members
        look = min(track.looked_at for track in waiting)
        if look <= self._looked_at:
            return LookLevels(NEVER, NO_CLEARING)
        before, self._looked_at = self._looked_at, look
        return allowance.after(before, look, min(len(track.rows) for track in waiting))
