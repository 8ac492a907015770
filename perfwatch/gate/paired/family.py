"""A benchmark's cases of one metric: which are settled after a look, and which to restart."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import replace

from perfwatch.gate.paired import joint_tests
from perfwatch.gate.paired.case import (
    LOOKED_BETTER,
    LOOKED_WORSE,
    CaseFinding,
    judge_case,
)
from perfwatch.gate.paired.joiner import Joiner
from perfwatch.gate.paired.suspects import confirmed_suspects
from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import (
    DISAGREES_WITH_ITSELF,
    EXACT_PAIRS,
    FEWEST_MEAN_PAIRS,
    FEWEST_MEAN_PAIRS_TO_PROVE,
    FEWEST_PAIRS_TO_DISAGREE,
    FEWEST_SLOW_PAIRS,
    LOOKS,
    SCREENING_PAIRS,
    STEADY_PAIRS,
    SUSPICIOUS,
    Allowance,
    LookLevels,
    Shares,
)
from perfwatch.model.metric import Kind
from perfwatch.model.result import Change, Verdict, worst
from perfwatch.model.sampling import MAX_PAIRS, Subject

JOINER_SUSPICIOUS = "the benchmark as a whole looked different"
TOO_FEW_RUNS = "more runs were required"
NOT_CLEARED = "the benchmark as a whole was not cleared"
_CLEARED_TOGETHER = "cleared with the benchmark as a whole, not on its own"
# Of a family of timings' alpha. The rest is the joiner's.
_FOR_SUSPECTS = 0.5
# So that the report can name them, cases go on after a red verdict if they are this close
# to a proof of their own, or among this many worst.
_NEARLY_PROVEN, _MOST_TO_NAME = 0.001, 10
_FEWEST_TO_LOOK = {
    Kind.TIMING: FEWEST_SLOW_PAIRS,
    Kind.EXACT: EXACT_PAIRS,
    Kind.STEADY: STEADY_PAIRS,
}


class Family:
    def __init__(self, subject: Subject, kind: Kind) -> None:
        self._subject, self.kind = subject, kind
        self.tracks: list[Track] = []
        self._joiner = Joiner(kind)
        self._worst: list[Track] = []

    def adopt(self, tracks: list[Track]) -> None:
        self.tracks = tracks
        fewest = screening = self.first_look
        if self.kind is Kind.COUNT:
            fewest = screening = max(self._fewest_counts, self._subject.min_pairs)
        elif self.kind is Kind.TIMING:
            fewest = max(FEWEST_SLOW_PAIRS, self._subject.min_pairs)
            screening = max(SCREENING_PAIRS, self._subject.min_pairs)
        for track in tracks:
            track.fewest, track.screening = fewest, screening

    def clear(self) -> None:
        self._joiner.clear()
        for track in self.tracks:
            track.excused = False

    @property
    def together(self) -> bool:
        default = "together" if self.kind is Kind.COUNT else "cases"
        return len(self.tracks) > 1 and (self._subject.judge or default) == "together"

    @property
    def in_step(self) -> bool:
        """Whether a look needs the pairs of all its open cases."""
        return self.together or self.kind is Kind.COUNT

    @property
    def first_look(self) -> int:
        if self.kind is Kind.EXACT:
            return max(EXACT_PAIRS, self._subject.min_pairs)
        fewest = self._fewest_counts if self.kind is Kind.COUNT else 0
        return max(next(look for look in LOOKS if look >= fewest), self._subject.min_pairs)

    @property
    def _fewest_counts(self) -> int:
        return max(LOOKS[0], math.ceil(FEWEST_MEAN_PAIRS / len(self.tracks)))

    def allowance(self, shares: Shares) -> Allowance:
        """Of each of its cases."""
        fewest = FEWEST_MEAN_PAIRS_TO_PROVE if self.kind is Kind.COUNT else 0
        return Allowance.of(shares.case, max(fewest, self.first_look))

    def look(self, shares: Shares, looks: Mapping[str, int] | None) -> None:
        """Settle what can be settled. `looks` says which jobs have come to which look.

        Without it the budget has ended, and nothing waits for more pairs.
        """
        allowance, due = self.allowance(shares), dict[Track, LookLevels]()
        for track in self.tracks:
            if track.is_open and (looks is None or track.job in looks) and self._can_look(track):
                look = MAX_PAIRS if looks is None else looks[track.job]
                due[track] = allowance.after(track.looked_at, look, len(track.rows))
                track.looked_at = look
        if not due:
            return
        findings = [judge_case(t.evidence, t.candidate_first, due[t]) for t in due]
        members = self._members()
        self._joiner.look(members, self._joiner_allowance(shares), together=self.together)
        held = self._joiner.compare_counts(members, self._subject.epsilon, shares.shape)
        joined_members = set(members) if len(members) > 1 else set()
        for track, finding in zip(due, findings, strict=True):
            track.finding = finding
        self._worst = self._worst_timings()
        for track, finding in zip(due, findings, strict=True):
            last = due[track].last
            is_member = track in joined_members
            doubt = self._settle(track, finding, is_member, held=held and not last, last=last)
            track.record_look(None if last else doubt)
        self._mark_lone_change()

    def finish(self, shares: Shares) -> None:
        """The tests that are run once: "probably worse", `changed` for timings, and `flaky`."""
        if (
            self.kind is Kind.TIMING
            and len(self.tracks) > 1
            and any(t.is_open for t in self.tracks)
        ):
            for track in confirmed_suspects(self.tracks, shares.family * _FOR_SUSPECTS):
                if track.is_open and track.finding:
                    track.finding = replace(track.finding, probably_worse=True)
        if self.kind is Kind.TIMING and self.verdict is Verdict.UNCHANGED:
            cleared = [track for track in self.tracks if track.verdict is Verdict.UNCHANGED]
            self._joiner.compare_shapes(cleared, shares.shape)
            self._mark_lone_change()
        unsettled = [
            track
            for track in self.tracks
            if track.is_open and len(track.rows) >= FEWEST_PAIRS_TO_DISAGREE
        ]
        if unsettled and joint_tests.self_agreement_pvalue(unsettled) < DISAGREES_WITH_ITSELF:
            for track in unsettled:
                track.verdict = Verdict.FLAKY
                track.notes.append("its earlier and later pairs disagree")

    @property
    def verdict(self) -> Verdict:
        verdicts = [
            track.outcome
            for track in self.tracks
            if not (track.excused and track.outcome is Verdict.INCONCLUSIVE)
        ]
        if self._joiner.verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
            verdicts.append(self._joiner.verdict)
        verdict = worst(verdicts)
        return Verdict.CHANGED if self._joiner.changed and verdict is Verdict.UNCHANGED else verdict

    @property
    def pvalue(self) -> float | None:
        """From the joiner that has the most to say about the verdict."""
        alone = self.tracks[0].finding if len(self.tracks) == 1 else None
        finding = self._joiner.finding or alone
        if finding is None or self.kind.is_constant:
            return None
        directed = finding.verdict in (Verdict.REGRESSED, Verdict.IMPROVED)
        if directed or self._joiner.distributions_p is None:
            return finding.pvalue
        return self._joiner.distributions_p

    @property
    def change(self) -> Change | None:
        return self._joiner.change(self._members())

    def _can_look(self, track: Track) -> bool:
        if self.kind is Kind.COUNT:
            return len(track.rows) >= self._fewest_counts
        return len(track.rows) >= _FEWEST_TO_LOOK[self.kind]

    def _members(self) -> list[Track]:
        """The cases that can be joined: one that has no ratio, for a percentage, stands alone."""
        return [
            track
            for track in self.tracks
            if not self.kind.is_constant
            and track.state.ended is None
            and self._can_look(track)
            and track.evidence.scale.logarithmic == (track.case.threshold.unit is None)
        ]

    def _joiner_allowance(self, shares: Shares) -> Allowance:
        alpha = shares.family * (1 - _FOR_SUSPECTS if self.kind is Kind.TIMING else 1)
        return Allowance.of(alpha, self.first_look, len({track.source for track in self.tracks}))

    def _mark_lone_change(self) -> None:
        """Among several cases, the joiner cannot tell which has changed."""
        lone = self.tracks[0]
        if len(self.tracks) == 1 and self._joiner.changed and lone.verdict is Verdict.UNCHANGED:
            lone.verdict = Verdict.CHANGED

    def _worst_timings(self) -> list[Track]:
        """None until the verdict is red. A few cases are all settled, since all can be named."""
        findings = {track: track.finding for track in self.tracks if track.finding}
        verdicts = {each.verdict for each in findings.values() if len(findings) > _MOST_TO_NAME}
        if (
            self.in_step
            or self.kind is Kind.EXACT
            or Verdict.REGRESSED not in {self._joiner.verdict, *verdicts}
        ):
            return []
        return heapq.nlargest(_MOST_TO_NAME, findings, key=lambda track: findings[track].estimate)

    def _settle(
        self, track: Track, finding: CaseFinding, is_member: bool, *, held: bool, last: bool
    ) -> str | None:
        """Give the case its verdict, or return the reason to restart it."""
        if finding.verdict in (Verdict.REGRESSED, Verdict.FAILED):
            track.verdict = finding.verdict
            return None
        if self._worst or self._joiner.verdict is Verdict.REGRESSED:
            near = SUSPICIOUS if track in self._worst else _NEARLY_PROVEN
            if finding.doubt == LOOKED_WORSE and finding.pvalue <= near and not last:
                return finding.doubt
            track.verdict, track.excused = finding.verdict, True
            return None
        if len(track.rows) < max(self._subject.min_pairs, track.min_pairs):
            return TOO_FEW_RUNS
        if finding.verdict is Verdict.IMPROVED:
            track.verdict = finding.verdict
            return None
        if self.together and is_member:
            return self._settle_together(track, finding, held)
        improved = self._joiner.verdict is Verdict.IMPROVED
        if finding.doubt == LOOKED_BETTER and improved:
            track.excused = True
            return None
        if finding.doubt:
            return finding.doubt
        suspicious = (self._joiner.finding or finding).pvalue < SUSPICIOUS
        if held or (suspicious and not (last or finding.firmly_ruled_out or improved)):
            return JOINER_SUSPICIOUS
        track.verdict = finding.verdict
        return None

    def _settle_together(self, track: Track, finding: CaseFinding, held: bool) -> str | None:
        if self._joiner.verdict is None:
            return NOT_CLEARED
        if finding.suspicious:
            return finding.doubt
        if self._joiner.verdict is Verdict.IMPROVED:
            track.excused = True
        elif held:
            return JOINER_SUSPICIOUS
        else:
            track.verdict = Verdict.UNCHANGED
            if finding.verdict is None:
                track.notes.append(_CLEARED_TOGETHER)
        return None
