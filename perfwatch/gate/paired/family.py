"""A benchmark's cases of one metric: which are settled after a look, and which to restart."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from perfwatch.gate.paired import joint_tests
from perfwatch.gate.paired.case import CaseFinding, WhyOpen, judge_case
from perfwatch.gate.paired.floor import under_floor
from perfwatch.gate.paired.gain import GainSearch
from perfwatch.gate.paired.joiner import Joiner
from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import (
    DISAGREES_WITH_ITSELF,
    FEWEST_MEAN_PAIRS_TO_PROVE,
    FEWEST_PAIRS_TO_DISAGREE,
    NEVER,
    RULED_OUT,
    SCREENING_PAIRS,
    SUSPICIOUS,
    Allowance,
    LookLevels,
    Shares,
    fewest_pairs,
    first_look,
)
from perfwatch.model.metric import Kind
from perfwatch.model.result import Change, Verdict, worst
from perfwatch.model.sampling import MAX_PAIRS, Subject

_CLEARED_TOGETHER = "cleared with the benchmark as a whole, not on its own"
# So that the report can name them, the worst few cases go on after a red verdict. So do those that
# are this close to a proof of their own, unless they are too many for anyone to read.
_MOST_TO_NAME, _NEARLY_PROVEN, _MOST_TO_PROVE = 10, 0.001, 50
# Six pairs reach this even if the largest of them points the other way.
_PROMISING = 0.25


class Family:
    def __init__(self, subject: Subject, kind: Kind, gain: GainSearch) -> None:
        self._subject, self.kind, self._gain = subject, kind, gain
        self.tracks: list[Track] = []
        self._joiner = Joiner(kind)
        self._worst: list[Track] = []
        # No regression that it has is beyond what a trailer accepts. Its cases share one limit.
        self._is_within_limit = False

    def adopt(self, tracks: list[Track]) -> None:
        self.tracks, self._sources = tracks, len({track.source for track in tracks})
        self._fewest = fewest_pairs(self.kind, len(tracks))
        self.first_look = first_look(self.kind, len(tracks), self._subject.min_pairs)
        screening = SCREENING_PAIRS if self.kind is Kind.TIMING else self._fewest
        for track in tracks:
            track.screening = max(screening, self._subject.min_pairs)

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

    def allowance(self, shares: Shares) -> Allowance:
        """Of each of its cases."""
        fewest = FEWEST_MEAN_PAIRS_TO_PROVE if self.kind is Kind.COUNT else 0
        return Allowance.of(shares.case, max(fewest, self.first_look))

    def look(self, shares: Shares, looks: Mapping[str, int] | None) -> None:
        """Settle what can be settled. `looks` says which jobs have come to which look.

        Without it the budget has ended, and nothing waits for more pairs.
        """
        allowance, due = self.allowance(shares), dict[Track, LookLevels]()
        # Whoever asks for more pairs than a verdict needs is looking for rare runs.
        forgives = len(self.tracks) > 1 and not (
            self._subject.rare_runs_s or self._subject.min_pairs
        )

        @cache
        def levels_at(looked_at: int, look: int, pairs: int) -> LookLevels:
            return replace(allowance.after(looked_at, look, pairs), forgives_wild_runs=forgives)

        for track in self.tracks:
            if track.is_open and (looks is None or track.job in looks) and self._can_look(track):
                look = MAX_PAIRS if looks is None else looks[track.job]
                due[track] = levels_at(track.looked_at, look, len(track.rows))
                track.looked_at = look
        if not due:
            return
        members = self._members()
        joined = Allowance.of(shares.family, self.first_look, self._sources)
        self._joiner.look(members, joined, together=self.together)
        for track in self._unnamed_gains(due, allowance):
            due[track] = replace(due[track], awaits_gain=False)
        findings = {track: judge_case(track.evidence, levels) for track, levels in due.items()}
        held = self._joiner.compare_counts(members, self._subject.epsilon, shares.shape)
        together = set(members) if self.together and len(members) > 1 else set()
        for track, finding in findings.items():
            track.finding = finding
        self._worst = self._worst_timings()
        self._is_within_limit = self.tracks[0].limit is not None and not self._exceeds_limit()
        for track, finding in findings.items():
            last = due[track].last
            doubt = self._settle(
                track, finding, track in together, held=held and not last, last=last
            )
            if last and track.was_cleared and doubt is WhyOpen.NOT_RULED_OUT:
                track.verdict = Verdict.UNCHANGED
            if track.verdict is Verdict.UNCHANGED and (
                doubt := self._look_closer(track, due[track])
            ):
                track.verdict, track.was_cleared = None, True
            track.record_look(None if last else doubt)
        self._gain.note(findings)
        self._mark_lone_change()

    def finish(self, shares: Shares) -> None:
        """The tests that are run once: `changed` for timings, and `flaky`."""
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
        return self._verdict([track.outcome for track in self.tracks], self._joiner.verdict)

    @property
    def gate_verdict(self) -> Verdict:
        """Without the regressions that are accepted."""
        joined = None if self._is_accepted_together() else self._joiner.verdict
        return self._verdict([track.gate_outcome for track in self.tracks], joined)

    def _verdict(self, outcomes: list[Verdict], joined: Verdict | None) -> Verdict:
        verdicts = [
            outcome
            for track, outcome in zip(self.tracks, outcomes, strict=True)
            if not (track.excused and outcome is Verdict.INCONCLUSIVE)
        ]
        if joined in (Verdict.REGRESSED, Verdict.IMPROVED):
            verdicts.append(joined)
        verdict = worst(verdicts or [Verdict.UNCHANGED])
        return Verdict.CHANGED if self._joiner.changed and verdict is Verdict.UNCHANGED else verdict

    @property
    def pvalue(self) -> float | None:
        """From the joiner that has the most to say about the verdict."""
        self._joiner.complete(self._members())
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

    def _is_accepted_together(self) -> bool:
        first = self.tracks[0]
        if first.limit is None or self._joiner.verdict is not Verdict.REGRESSED:
            return False
        change = self.change
        return change is not None and change.loss(first.case.better) <= first.limit

    def _exceeds_limit(self) -> bool:
        if self._joiner.verdict is Verdict.REGRESSED and not self._is_accepted_together():
            return True
        regressed = (t for t in self.tracks if t.finding and t.finding.verdict is Verdict.REGRESSED)
        return not all(track.is_accepted for track in regressed)

    def _can_look(self, track: Track) -> bool:
        return len(track.rows) >= self._fewest

    def _members(self) -> list[Track]:
        """The cases to join. One with a margin stands alone, as does one that has no ratio."""
        threshold = self.tracks[0].case.threshold
        if self.kind.is_constant or threshold.margin:
            return []
        is_ratio, fewest = threshold.unit is None, self._fewest
        return [
            track
            for track in self.tracks
            if track.state.ended is None
            and len(track.rows) >= fewest
            and track.evidence.scale.logarithmic == is_ratio
        ]

    def _mark_lone_change(self) -> None:
        """Among several cases, the joiner cannot tell which has changed."""
        lone = self.tracks[0]
        if len(self.tracks) == 1 and self._joiner.changed and lone.verdict is Verdict.UNCHANGED:
            lone.verdict = Verdict.CHANGED

    def _unnamed_gains(self, due: Iterable[Track], allowance: Allowance) -> list[Track]:
        """A gain fails nothing, so a large suite gives only its surest few the quickest proof."""
        if len(self.tracks) <= _MOST_TO_NAME or self.kind is Kind.COUNT:
            return []
        better = [track for track in due if track.looks_better]
        if self._joiner.verdict is Verdict.IMPROVED:
            return better
        at_worst = {
            track: track.evidence.shift().bounds(SUSPICIOUS)[1]
            for track in better
            if track.looked_at <= allowance.first
        }
        surest = heapq.nsmallest(_MOST_TO_NAME, at_worst, key=at_worst.__getitem__)
        return [track for track in better if track not in surest or at_worst[track] >= 0]

    def _worst_timings(self) -> list[Track]:
        """None until the verdict is red. A few cases are all settled, since all can be named."""
        findings = {track: track.finding for track in self.tracks if track.finding}
        verdicts = {f.verdict for f in findings.values()} if len(findings) > _MOST_TO_NAME else ()
        if (
            self.in_step
            or self.kind is Kind.EXACT
            or Verdict.REGRESSED not in {self._joiner.verdict, *verdicts}
        ):
            return []
        return heapq.nlargest(_MOST_TO_PROVE, findings, key=lambda track: findings[track].estimate)

    def _settle(
        self, track: Track, finding: CaseFinding, together: bool, *, held: bool, last: bool
    ) -> WhyOpen | None:
        """Give the case its verdict, or return the reason to restart it."""
        # The check may yet pass, so a crash must have the usual chance to show.
        fewest = max(self._subject.min_pairs, track.min_pairs, track.spare_pairs)
        if (
            self._is_within_limit
            and finding.verdict is Verdict.REGRESSED
            and len(track.rows) < fewest
            and not last
        ):
            return WhyOpen.TOO_FEW_RUNS
        if finding.verdict in (Verdict.REGRESSED, Verdict.FAILED):
            track.verdict = finding.verdict
            return None
        has_regressed = bool(self._worst) or self._joiner.verdict is Verdict.REGRESSED
        if has_regressed and (not self._is_within_limit or _is_covered(track, finding, fewest)):
            near = self._worth_proving(track)
            if finding.doubt is WhyOpen.LOOKED_WORSE and finding.pvalue <= near and not last:
                return finding.doubt
            track.verdict, track.excused = finding.verdict, True
            return None
        if len(track.rows) < max(self._subject.min_pairs, track.min_pairs):
            return WhyOpen.TOO_FEW_RUNS
        if finding.verdict is Verdict.IMPROVED:
            track.verdict = finding.verdict
            return None
        if together and not has_regressed:
            return self._settle_together(track, finding, held)
        if finding.doubt:
            return finding.doubt
        is_joined = self._joiner.finding is not None
        suspicious = self._joiner.looks_worse if is_joined else finding.pvalue < SUSPICIOUS
        if held or (suspicious and not (last or finding.firmly_ruled_out)):
            return WhyOpen.JOINER_SUSPICIOUS
        track.verdict = finding.verdict
        return None

    def _worth_proving(self, track: Track) -> float:
        """The p-value at which a case still goes on, once its benchmark has regressed."""
        # A check that passes should leave no plain slowdown unsettled.
        if self._is_within_limit:
            return SUSPICIOUS
        if track in self._worst[:_MOST_TO_NAME]:
            return _PROMISING
        return _NEARLY_PROVEN if track in self._worst or not self._worst else NEVER

    def _look_closer(self, track: Track, levels: LookLevels) -> WhyOpen | None:
        """Why a case that is cleared should get more pairs all the same."""
        hidden = track.under_floor = under_floor(track.evidence, levels)
        if track.excused:
            return None
        if not levels.last and self._gain.holds(track):
            return WhyOpen.GAIN_REQUIRED
        if hidden and not hidden.proven:
            track.looked_doubled |= hidden.looks_large and hidden.direction == "slower"
            if track.looked_doubled and hidden.may_have_doubled:
                return WhyOpen.UNDER_FLOOR
            # The floor is there to spare a large suite the proofs of many small changes.
            stands_out = hidden.looks_large and self._joiner.verdict is not Verdict.IMPROVED
            is_named = stands_out or len(self.tracks) <= _MOST_TO_NAME
            if is_named and hidden.is_likely and levels.awaits_gain:
                return WhyOpen.UNDER_FLOOR
        is_short = len(track.rows) < track.spare_pairs
        return WhyOpen.RARE_RUNS if is_short and not levels.last else None

    def _settle_together(self, track: Track, finding: CaseFinding, held: bool) -> WhyOpen | None:
        if self._joiner.verdict is None:
            return WhyOpen.NOT_CLEARED
        if finding.suspicious:
            return finding.doubt
        if self._joiner.verdict is Verdict.IMPROVED:
            track.excused = True
        elif held:
            return WhyOpen.JOINER_SUSPICIOUS
        else:
            track.verdict = Verdict.UNCHANGED
            if finding.verdict is None:
                track.notes.append(_CLEARED_TOGETHER)
        return None


def _is_covered(track: Track, finding: CaseFinding, fewest: int) -> bool:
    """Whether a trailer would accept the worst that it could turn out to be."""
    if len(track.rows) < fewest or finding.doubt is WhyOpen.EXTREME_RUNS:
        return False
    return track.is_within_limit(track.evidence.shift().bounds(RULED_OUT)[1])
