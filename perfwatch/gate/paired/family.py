"""A benchmark's cases of one metric: which are settled after a look, and which to restart."""

from collections.abc import Sequence
from dataclasses import replace

from perfwatch.gate.paired import joined
from perfwatch.gate.paired.case import (
    LOOKED_BETTER,
    RANK_METHOD,
    Finding,
    judge_case,
    judge_shift,
    judge_slow_case,
)
from perfwatch.gate.paired.evidence import mean_reference, mean_shift
from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import (
    DISAGREES_WITH_ITSELF,
    EXACT_PAIRS,
    FEWEST_MEAN_PAIRS,
    FEWEST_PAIRS_TO_DISAGREE,
    FEWEST_SLOW_PAIRS,
    LOOKS,
    RULED_OUT,
    RULED_OUT_BY_MEANS,
    SUSPICIOUS,
    Levels,
)
from perfwatch.model.result import Change, Verdict, worst
from perfwatch.model.sampling import MEAN_METHOD, Kind, Subject

JOINER_SUSPICIOUS = "the joiner was suspicious"
TOO_FEW_RUNS = "more runs were required"
NOT_CLEARED = "the benchmark as a whole was not cleared"
_CLEARED_TOGETHER = "cleared with the benchmark as a whole, not on its own"


class Family:
    def __init__(self, subject: Subject, kind: Kind) -> None:
        self._subject, self.kind = subject, kind
        self.tracks: list[Track] = []
        self.clear()

    def clear(self) -> None:
        self.joined: Finding | None = None
        self.distributions_p: float | None = None
        self.changed = False
        self.shape_tested = False

    @property
    def together(self) -> bool:
        default = "together" if self.kind is Kind.COUNT else "cases"
        return len(self.tracks) > 1 and (self._subject.judge or default) == "together"

    @property
    def first_look(self) -> int:
        if self.kind is Kind.EXACT:
            return max(EXACT_PAIRS, self._subject.min_pairs)
        fewest = FEWEST_MEAN_PAIRS if self.kind is Kind.COUNT else 0
        scheduled = next(look for look in LOOKS if look * len(self.tracks) >= fewest)
        return max(scheduled, self._subject.min_pairs)

    def look(self, levels: Levels, *, last: bool) -> None:
        """Settle what can be settled. At the `last` look nothing waits for more pairs."""
        tracks = [track for track in self.tracks if track.is_open and self._can_look(track)]
        if not tracks:
            return
        findings = [_judge(track, levels, last) for track in tracks]
        members = self._members()
        self._join(members, levels)
        held = self._compare_distributions(members, levels) and not last
        joined_members = set(members) if len(members) > 1 else set()
        for track, finding in zip(tracks, findings, strict=True):
            track.finding = finding
            doubt = self._settle(track, finding, track in joined_members, held=held, last=last)
            track.record_look(None if last else doubt)
        if len(self.tracks) == 1 and self.changed and tracks[0].verdict is Verdict.UNCHANGED:
            tracks[0].verdict = Verdict.CHANGED

    def finish(self, levels: Levels) -> None:
        """The tests that are run once: `changed` for timings, and `flaky`."""
        if self.kind is Kind.TIMING and self.verdict is Verdict.UNCHANGED:
            self._test_shape(levels)
        unsettled = [
            track
            for track in self.tracks
            if track.is_open and len(track.rows) >= FEWEST_PAIRS_TO_DISAGREE
        ]
        if unsettled and joined.self_agreement_pvalue(unsettled) < DISAGREES_WITH_ITSELF:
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
        if self.joined_verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
            verdicts.append(self.joined_verdict)
        verdict = worst(verdicts)
        return Verdict.CHANGED if self.changed and verdict is Verdict.UNCHANGED else verdict

    @property
    def joined_verdict(self) -> Verdict | None:
        return self.joined.verdict if self.joined else None

    @property
    def pvalue(self) -> float | None:
        """From the joiner that has the most to say about the verdict."""
        alone = self.tracks[0].finding if len(self.tracks) == 1 else None
        finding = self.joined or alone
        if finding is None or self.kind is Kind.EXACT:
            return None
        directed = finding.verdict in (Verdict.REGRESSED, Verdict.IMPROVED)
        if directed or self.distributions_p is None:
            return finding.pvalue
        return self.distributions_p

    @property
    def change(self) -> Change | None:
        evidence = [track.evidence for track in self._members()]
        if self.joined is None or not evidence:
            return None
        if self.kind is Kind.COUNT:
            sources = [track.source for track in self._members()]
            return mean_reference(evidence).summarise(mean_shift(evidence, sources))
        return mean_reference(evidence).change(self.joined.estimate)

    def _can_look(self, track: Track) -> bool:
        if self.kind is Kind.COUNT:
            total = len(track.rows) * len(self.tracks)
            return len(track.rows) >= LOOKS[0] and total >= FEWEST_MEAN_PAIRS
        return len(track.rows) >= (EXACT_PAIRS if self.kind is Kind.EXACT else FEWEST_SLOW_PAIRS)

    def _members(self) -> list[Track]:
        """The cases that can be joined: one that has no ratio, for a percentage, stands alone."""
        return [
            track
            for track in self.tracks
            if self.kind is not Kind.EXACT
            and track.state.ended is None
            and self._can_look(track)
            and track.evidence.scale.logarithmic == (track.case.threshold.unit is None)
        ]

    def _join(self, members: Sequence[Track], levels: Levels) -> None:
        # Later looks hold only the suspicious cases, so a settled joiner stays settled.
        settled = self.joined_verdict is Verdict.IMPROVED or (self.together and self.joined_verdict)
        if len(members) < 2 or settled:
            return
        evidence = [track.evidence for track in members]
        scale = mean_reference(evidence)
        if self.kind is Kind.COUNT:
            shift = mean_shift(evidence, [track.source for track in members])
            self.joined = judge_shift(MEAN_METHOD, shift, scale, levels.joiner, RULED_OUT_BY_MEANS)
        else:
            ranks = joined.JoinedRanks(members)
            ruled_out_at = RULED_OUT if self.together else -1
            self.joined = judge_shift(RANK_METHOD, ranks, scale, levels.joiner, ruled_out_at)

    def _compare_distributions(self, members: Sequence[Track], levels: Levels) -> bool:
        """Whether the counts look different enough to restart, but not enough to say so."""
        # Once some cases have stopped, the rest are a selection and no fair sample.
        if self.kind is not Kind.COUNT or not members or not all(t.is_open for t in members):
            return False
        if not self.changed:
            self.distributions_p = joined.distributions_pvalue(members, self._subject.epsilon)
            self.changed = self.distributions_p <= levels.shape
        return not self.changed and (self.distributions_p or 0) < SUSPICIOUS

    def _settle(
        self, track: Track, finding: Finding, is_member: bool, *, held: bool, last: bool
    ) -> str | None:
        """Give the case its verdict, or return the reason to restart it."""
        if finding.verdict in (Verdict.REGRESSED, Verdict.FAILED):
            track.verdict = finding.verdict
            return None
        if self.joined_verdict is Verdict.REGRESSED:
            track.verdict, track.excused = finding.verdict, True
            return None
        if len(track.rows) < max(self._subject.min_pairs, track.min_pairs):
            return TOO_FEW_RUNS
        if finding.verdict is Verdict.IMPROVED:
            track.verdict = finding.verdict
            return None
        if self.together and is_member:
            return self._settle_together(track, finding, held)
        if finding.doubt == LOOKED_BETTER and self.joined_verdict is Verdict.IMPROVED:
            track.excused = True
            return None
        if finding.doubt:
            return finding.doubt
        suspicious = (self.joined or finding).pvalue < SUSPICIOUS
        if held or (suspicious and not (last or finding.firmly_ruled_out or self._improved)):
            return JOINER_SUSPICIOUS
        track.verdict = finding.verdict
        return None

    @property
    def _improved(self) -> bool:
        return self.joined_verdict is Verdict.IMPROVED

    def _settle_together(self, track: Track, finding: Finding, held: bool) -> str | None:
        if self.joined_verdict is None:
            return NOT_CLEARED
        if finding.suspicious:
            return finding.doubt
        if self._improved:
            track.excused = True
        elif held:
            return JOINER_SUSPICIOUS
        else:
            track.verdict = Verdict.UNCHANGED
            if finding.verdict is None:
                track.notes.append(_CLEARED_TOGETHER)
        return None

    def _test_shape(self, levels: Levels) -> None:
        tracks = [track for track in self.tracks if track.verdict is Verdict.UNCHANGED]
        if sum(len(track.rows) for track in tracks) < FEWEST_MEAN_PAIRS:
            return
        pvalue = joined.shape_pvalue(tracks)
        self.shape_tested = pvalue is not None
        if pvalue is not None and pvalue <= levels.shape * len(LOOKS):
            self.changed, self.distributions_p = True, pvalue
            if len(self.tracks) == 1:
                tracks[0].verdict = Verdict.CHANGED


def _judge(track: Track, levels: Levels, last: bool) -> Finding:
    finding = judge_case(track.evidence, levels)
    if not last or finding.verdict:
        return finding
    slow = judge_slow_case(track.evidence, track.candidate_first, levels) or finding
    return replace(slow, probably_worse=slow.probably_worse or finding.probably_worse)
