"""One benchmark on its way through the looks."""

import math
from collections.abc import Callable

from perfwatch.gate.paired.case import SLOW_METHOD
from perfwatch.gate.paired.family import Family
from perfwatch.gate.paired.orders import Ledger, allocate
from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import FEWEST_SLOW_PAIRS, LOOKS, Levels, next_look
from perfwatch.model.result import BenchmarkResult, CaseResult, Verdict, worst
from perfwatch.model.sampling import Kind, Order, Subject
from perfwatch.units import format_amount

Clock = Callable[[], float]

_SHAPE_NOT_TESTED = "the shape of the distribution was not tested, which takes 100 pairs"


class BenchmarkRun:
    def __init__(self, subject: Subject, seed: int, clock: Clock) -> None:
        self.subject, self._clock = subject, clock
        # Its share, which the loop sets once it knows who needs one.
        self.alpha = 0.0
        self.seconds = 0.0
        self.pairs = 0
        self.finished = False
        self.out_of_budget = False
        self._jobs = {
            name: Ledger(name, state, f"{seed}/{subject.name}/{name}")
            for name, state in subject.source.jobs.items()
        }
        self._families: dict[object, Family] = {}
        self._has_looked = False
        self._sort_into_families()

    @property
    def has_work(self) -> bool:
        return any(job.is_open for job in self._jobs.values())

    @property
    def is_reached(self) -> bool:
        return any(job.state.reached for job in self._jobs.values())

    def needs_first_look(self, remaining: float) -> bool:
        """Whether some case could not be judged yet, and the remaining seconds would do for it."""
        if self._has_looked:
            return False
        slow = all(family.kind is Kind.TIMING for family in self._families.values())
        fewest = FEWEST_SLOW_PAIRS if slow and not self.subject.min_pairs else None
        return 0 < self._seconds_to(lambda job: fewest or job.target) <= remaining

    def advance(self, share: float, remaining: float, on_batch: Callable[[], None]) -> None:
        """Spend a part of `share`, the seconds that are fairly this benchmark's, or take a look."""
        jobs = [job for job in self._jobs.values() if job.is_open]
        cost = sum(job.cost or 0 for job in jobs)
        affordable = share / cost if cost else math.inf
        if not jobs:
            self._finish()
            return
        if all(job.pairs >= job.target for job in jobs):
            self._look(jobs)
            return
        counts = allocate(jobs, share / 4, remaining) if remaining > 0 else []
        if not counts:
            self.out_of_budget = True
            self._finish()
            return
        enough = 2 * self._levels.exact_test_pairs
        orders = [
            job.order(count, affordable, remaining, balanced=job.pairs + affordable < enough)
            for job, count in counts
        ]
        self._take(orders, on_batch)

    def _take(self, orders: list[Order], on_batch: Callable[[], None]) -> None:
        before, withdrawn = self._clock(), set()
        try:
            for batch in self.subject.source.take(orders):
                job, now = self._jobs[batch.job], self._clock()
                if batch.discard_earlier and job.looked_at:
                    withdrawn.add(job.name)
                job.receive(batch, now - before)
                self.seconds += now - before
                self.pairs += len(batch.pairs)
                before = now
                on_batch()
        finally:
            self.seconds += self._clock() - before
            self._sort_into_families()
            self._rejoin(withdrawn)

    def _sort_into_families(self) -> None:
        members: dict[object, list[Track]] = {}
        for job in self._jobs.values():
            job.adopt_cases()
            for case, track in job.tracks.items():
                key = (case.metric, case.unit, case.better, case.kind, case.threshold)
                members.setdefault(key, []).append(track)
        self._families = {
            key: self._families.get(key) or Family(self.subject, tracks[0].case.kind)
            for key, tracks in members.items()
        }
        for key, tracks in members.items():
            self._families[key].tracks = tracks
        self._schedule_first_looks()

    def _schedule_first_looks(self) -> None:
        for job in self._jobs.values():
            job.first_look = 0 if job.tracks else max(LOOKS[0], self.subject.min_pairs)
        for family in self._families.values():
            pairs = family.first_look
            for job in (self._jobs[track.job] for track in family.tracks):
                job.first_look = max(job.first_look, pairs)

    @property
    def _levels(self) -> Levels:
        sizes = [len(family.tracks) for family in self._families.values()]
        return Levels.split(self.alpha, max(1, sum(sizes)), sum(size > 1 for size in sizes))

    def _look(self, jobs: list[Ledger]) -> None:
        self._has_looked, levels = True, self._levels
        for job in jobs:
            job.looked_at = job.target
        for family in self._families.values():
            waiting = (self._jobs[track.job] for track in family.tracks if track.is_open)
            family.look(levels, last=not any(job.has_more_looks for job in waiting))
        if not any(job.is_open for job in self._jobs.values()):
            self._finish()

    def _rejoin(self, jobs: set[str]) -> None:
        """What was joined from the jobs' withdrawn pairs no longer holds."""
        for family in self._families.values():
            if any(track.job in jobs for track in family.tracks):
                family.clear()
                for track in family.tracks:
                    track.excused = False

    def _finish(self) -> None:
        levels = self._levels
        for family in self._families.values():
            if self.out_of_budget:
                family.look(levels, last=True)
            family.finish(levels)
        self.finished = True

    def _seconds_to(self, pairs: Callable[[Ledger], int]) -> float:
        jobs = [job for job in self._jobs.values() if job.is_open]
        guess = max((job.cost or 0 for job in self._jobs.values()), default=0)
        return sum(max(0, pairs(job) - job.pairs) * (job.cost or guess) for job in jobs)

    @property
    def shortfall(self) -> str | None:
        """Why passing would be a guess, if the budget ran out too early."""
        if not self.out_of_budget or self.verdict in (Verdict.REGRESSED, Verdict.FAILED):
            return None
        jobs = [job for job in self._jobs.values() if job.is_open]
        if any(job.is_unknown or any(map(self._unseen, job.tracks.values())) for job in jobs):
            return "could not be looked at"
        findings = [track.finding for job in self._jobs.values() for track in job.tracks.values()]
        findings += [family.joined for family in self._families.values()]
        if any(finding and finding.probably_worse for finding in findings):
            return "is probably worse, but that is not proven"
        return None

    def _unseen(self, track: Track) -> bool:
        if not track.is_open:
            return False
        if track.finding is None or len(track.rows) < self.subject.min_pairs:
            return True
        return len(track.rows) < LOOKS[0] and track.finding.method != SLOW_METHOD

    @property
    def seconds_needed(self) -> float:
        """A lower estimate of what it would have taken, in all, to settle."""
        if not self.out_of_budget:
            return self.seconds
        exact = all(family.kind is Kind.EXACT for family in self._families.values())
        proof = 0 if exact else next_look(self._levels.exact_test_pairs) or 0
        return self.seconds + self._seconds_to(lambda job: max(job.target, proof))

    @property
    def verdict(self) -> Verdict:
        verdicts = [family.verdict for family in self._families.values()]
        for job in self._jobs.values():
            verdicts += [case.verdict for case in job.state.unpaired]
            if job.is_unknown:
                verdicts.append(job.state.ended or Verdict.INCONCLUSIVE)
        # A shard may hold none of its cases.
        return worst(verdicts or [Verdict.UNCHANGED])

    def result(self) -> BenchmarkResult:
        subject, verdict = self.subject, self.verdict
        states = [job.state for job in self._jobs.values()]
        deciding = min(
            self._families.values(),
            key=lambda each: (each.verdict != verdict, 1 if each.pvalue is None else each.pvalue),
            default=None,
        )
        for family in self._families.values():
            self._annotate(family)
        cases = [track.result() for job in self._jobs.values() for track in job.tracks.values()]
        cases += [_never_run(job) for job in self._jobs.values() if job.is_unknown and job.is_open]
        return BenchmarkResult(
            name=subject.name,
            verdict=verdict,
            joined_pvalue=deciding.pvalue if deciding else None,
            cases=(*cases, *(case for state in states for case in state.unpaired)),
            change=deciding.change if deciding else None,
            judge="together" if deciding and deciding.together else "cases",
            min_pairs=subject.min_pairs,
            epsilon=subject.epsilon,
            penalty=subject.penalty,
            seconds=self.seconds,
            failures=tuple(failure for state in states for failure in state.failures),
            notes=tuple(dict.fromkeys(self._warnings())),
        )

    def _annotate(self, family: Family) -> None:
        if family.kind is Kind.TIMING and not family.shape_tested:
            for track in family.tracks:
                if track.outcome is Verdict.UNCHANGED and _SHAPE_NOT_TESTED not in track.notes:
                    track.notes.append(_SHAPE_NOT_TESTED)

    def _warnings(self) -> list[str]:
        warnings = [warning for job in self._jobs.values() for warning in job.state.warnings]
        for job in self._jobs.values():
            for track in job.tracks.values():
                if track.verdict is Verdict.FAILED:
                    warnings.append(_disagreement(track))
        return warnings


def _never_run(job: Ledger) -> CaseResult:
    """Stands for the cases that its first run would have named."""
    return CaseResult(
        name=job.name,
        metric="time",
        unit="s",
        better="lower",
        mode=job.state.mode,
        verdict=Verdict.INCONCLUSIVE,
        job=job.name,
    )


def _disagreement(track: Track) -> str:
    evidence = track.evidence
    side, values = "baseline", evidence.baseline
    if values.min() == values.max():
        side, values = "candidate", evidence.candidate
    low, high = (format_amount(value, track.case.unit) for value in (values.min(), values.max()))
    return (
        f"{track.case.name} is marked deterministic, but the {side} gave different values "
        f"({low} and {high}). Remove that setting."
    )
