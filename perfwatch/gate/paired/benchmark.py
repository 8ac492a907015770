"""One benchmark on its way through the looks."""

import math
from collections import Counter
from collections.abc import Callable, Collection

from perfwatch.gate.paired import allocation
from perfwatch.gate.paired.case import ONE_THRESHOLD
from perfwatch.gate.paired.family import Family
from perfwatch.gate.paired.gain import GainSearch
from perfwatch.gate.paired.orders import JobProgress
from perfwatch.gate.paired.prices import Prices, groups
from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import (
    FOR_FAILURES,
    LOOKS,
    PAIRS_FOR_RARE_RUNS,
    SCREENING_PAIRS,
    Shares,
    next_look,
)
from perfwatch.model.metric import TIME, Kind
from perfwatch.model.result import BenchmarkResult, CaseResult, Verdict, worst
from perfwatch.model.sampling import Case, Order, Subject
from perfwatch.units import format_amount

Clock = Callable[[], float]
# Of a benchmark's fair share, so that costs are learnt and plans made anew before it is gone.
# Slices stop shrinking near the end, or a large suite would need ever more of them.
_SLICE = 0.25
_USUAL_RUN_ONLY = (
    "the usual run is unchanged, but there were too few runs to see one in ten that is slow. "
    f"To look for that, set `min_pairs: {PAIRS_FOR_RARE_RUNS}`"
)


class BenchmarkRun:
    def __init__(self, subject: Subject, seed: int, clock: Clock, gain: GainSearch) -> None:
        self.subject, self._clock, self._gain = subject, clock, gain
        self._alpha = 0.0
        self.seconds = 0.0
        self.pairs = 0
        self.finished = False
        self.out_of_budget = False
        # The cases that the budget left short of a proof's pairs, and how many each would need.
        self.owed: dict[Track, int] = {}
        self._jobs = {
            name: JobProgress(name, state, f"{seed}/{subject.name}/{name}")
            for name, state in subject.source.jobs.items()
        }
        self.jobs = self.open_jobs = list(self._jobs.values())
        for group in groups(self.jobs):
            for job in group:
                job.company, job.has_new_cases = len(group), True
        self._families: dict[object, Family] = {}
        self._sizes: Collection[int] = ()
        self._known_cases = 0
        self._take_stock(self.jobs)

    def allot(self, alpha: float) -> None:
        """Give it its share, once the loop knows which benchmarks need one."""
        self._alpha, jobs = alpha, self.open_jobs
        for job in jobs:
            job.failure_alpha = alpha * FOR_FAILURES / len(jobs)

    @property
    def tracks(self) -> list[Track]:
        return [track for job in self._jobs.values() for track in job.tracks.values()]

    @property
    def cases(self) -> int:
        return self._known_cases + sum(job.is_unknown for job in self.open_jobs)

    @property
    def open_cases(self) -> int:
        jobs = self.open_jobs
        return sum(job.is_unknown + sum(t.is_open for t in job.tracks.values()) for job in jobs)

    @property
    def is_reached(self) -> bool:
        return any(job.state.reached for job in self._jobs.values())

    def needs(self, pairs: Callable[[JobProgress], int], remaining: float) -> bool:
        """Whether some job has fewer than that, and the remaining seconds would do for all."""
        short = [job for job in self.open_jobs if job.pairs < pairs(job) and not job.looked_at]
        return bool(short) and Prices(self.jobs, 0).seconds_to(short, pairs) <= remaining

    def shorten_shortlist(self) -> None:
        """Keep the open case that looks worst, and all that look worse by the threshold.

        None is ever added, or the budget's last pairs could pick one that can no longer be served.
        """
        listed = [t for t in self.tracks if t.shortlisted and t.is_in_doubt and t.is_seen]
        bar = min(ONE_THRESHOLD, max((track.suspicion for track in listed), default=0))
        for track in listed:
            track.shortlisted = track.suspicion >= bar

    def urgency(self, remaining: float) -> float:
        """That of its worst-looking job, or 0 if no job that it can afford looks worse."""
        suspects = allocation.suspects(self.open_jobs, remaining)
        return max((job.urgency for job in suspects), default=0)

    def advance(
        self, share: float, remaining: float, on_batch: Callable[[], None], *, pursuing: bool
    ) -> None:
        """Spend a part of `share`, the seconds that are fairly this benchmark's, or take a look."""
        jobs, prices = self.open_jobs, Prices(self.jobs, math.inf)
        if not jobs:
            self._finish()
            return
        # Their proof is cheap, and need not wait for a whole suite's pairs.
        if glaring := allocation.glaring(jobs, remaining):
            if ready := [job for job in glaring if job.pairs >= job.target]:
                self._look(ready)
            else:
                self._take([j.order(j.missing, math.inf, remaining) for j in glaring], on_batch)
            return
        if due := self._due(jobs, share, remaining, pursuing=pursuing):
            self._spare_pairs(share)
            self._look(due)
            return
        behind = [job for job in jobs if job.pairs < job.target]
        counts = allocation.pursue(behind, remaining * _SLICE, remaining) if pursuing else []
        seconds = min(share, max(share, self.seconds * _SLICE) * _SLICE)
        # Nothing says yet what the first orders cost, so the source has to keep to the slice.
        first = [] if self.seconds else allocation.first_orders(behind)
        counts = first or counts or allocation.spread(behind, seconds, remaining, prices)
        if not counts or remaining <= 0:
            self.out_of_budget = True
            self._finish()
            return
        cost = sum(job.cost or 0 for job in jobs) + sum(map(prices.start_of, groups(jobs)))
        affordable, left = share / cost if cost else math.inf, seconds if first else remaining
        self._take([job.order(count, affordable, left) for job, count in counts], on_batch)

    def _due(
        self, jobs: list[JobProgress], share: float, remaining: float, *, pursuing: bool
    ) -> list[JobProgress]:
        """The jobs to look at now. They wait for each other while the budget allows it."""
        ready = [job for job in jobs if job.pairs >= job.target]
        if len(ready) == len(jobs):
            return ready
        # Alpha is split over the cases, so their number has to be known.
        if not ready or any(job.is_unknown for job in jobs):
            return []
        waiting = Prices((), 0).seconds_to(jobs, lambda job: job.target)
        # The starts that a few stragglers need can serve the others' next pairs as well.
        goes_on = pursuing or 2 * sum(bool(job.state.group) for job in ready) >= len(jobs)
        if not goes_on and (
            waiting <= share / 2 or self.needs(lambda job: job.screening, remaining)
        ):
            return []
        in_step = all(job.pairs >= job.target for job in jobs if job.in_step)
        return [job for job in ready if in_step or not job.in_step]

    def _spare_pairs(self, share: float) -> None:
        """They go only to cheap jobs, and only if the budget has room for those of all."""
        most_s, jobs = self.subject.rare_runs_s / PAIRS_FOR_RARE_RUNS, self.open_jobs
        cheap = {job for job in jobs if job.cost and job.cost <= most_s}
        fits = Prices((), 0).seconds_to(cheap, lambda job: PAIRS_FOR_RARE_RUNS) <= share
        for job in jobs:
            for track in job.tracks.values():
                is_due = fits and job in cheap and _may_hide_rare_runs(track)
                track.spare_pairs = PAIRS_FOR_RARE_RUNS if is_due else 0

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
            self._take_stock(self.open_jobs)
            if withdrawn:
                self._rejoin(withdrawn)
                self._take_stock(self.jobs)

    def _take_stock(self, jobs: list[JobProgress]) -> None:
        """Only `jobs` can have changed, which after the first look are few."""
        for job in jobs:
            job.adopt_cases()
        if any(job.has_new_cases for job in jobs):
            self._sort_into_families()
        self.open_jobs = [job for job in jobs if job.is_open]

    def _sort_into_families(self) -> None:
        self._known_cases = sum(len(job.tracks) + len(job.state.unpaired) for job in self.jobs)
        members: dict[object, list[Track]] = {}
        for job in self.jobs:
            job.has_new_cases = False
            for case, track in job.tracks.items():
                # What a trailer accepts must neither end the others' runs nor be added to them.
                track.limit = self._limit(case)
                members.setdefault((track.case.family, track.limit), []).append(track)
        self._families = {
            key: self._families.get(key) or Family(self.subject, tracks[0].case.kind, self._gain)
            for key, tracks in members.items()
        }
        for family, tracks in zip(self._families.values(), members.values(), strict=True):
            family.adopt(tracks)
        cases = (case for job in self.jobs for case in job.counted)
        keys = (c if c.threshold.margin else (c.family, self._limit(c)) for c in cases)
        self._sizes = Counter(keys).values()
        self._schedule_first_looks()

    def _limit(self, case: Case) -> float | None:
        return self.subject.accepts(case) if self.subject.accepts else None

    def _schedule_first_looks(self) -> None:
        for job in self._jobs.values():
            job.first_look = 0 if job.tracks else max(LOOKS[0], self.subject.min_pairs)
            job.in_step = False
            job.screening = max((t.screening for t in job.tracks.values()), default=SCREENING_PAIRS)
        for family in self._families.values():
            pairs = family.first_look
            for job in (self._jobs[track.job] for track in family.tracks):
                job.first_look = max(job.first_look, pairs)
                job.in_step |= family.in_step

    @property
    def _shares(self) -> Shares:
        """By the cases as their source gave them, so that no share moves when a value varies."""
        sizes = self._sizes
        return Shares.split(self._alpha, max(1, sum(sizes)), sum(size > 1 for size in sizes))

    def _look(self, jobs: list[JobProgress]) -> None:
        for job in jobs:
            job.looked_at = job.due_look
        looks, shares = {job.name: job.looked_at for job in jobs}, self._shares
        for family in self._families.values():
            family.look(shares, looks)
        self._take_stock(self.open_jobs)
        if not self.open_jobs:
            self._finish()

    def _rejoin(self, jobs: set[str]) -> None:
        """What was joined from the jobs' withdrawn pairs no longer holds."""
        for family in self._families.values():
            if any(track.job in jobs for track in family.tracks):
                family.clear()

    def _finish(self) -> None:
        shares = self._shares
        for family in self._families.values() if self.out_of_budget else ():
            family.look(shares, None)
        self.shorten_shortlist()
        for family in self._families.values():
            proving = family.allowance(shares).first
            for track in (each for each in family.tracks if each.is_owed_pairs):
                self.owed[track] = max(proving, next_look(len(track.rows)))
            family.finish(shares)
        self._take_stock(self.open_jobs)
        self.finished = True

    def pairs_to_prove(self) -> int:
        """The fewest that a proof takes, for any of its cases that needs one."""
        timings = (each for each in self._families.values() if each.kind is Kind.TIMING)
        return max((family.allowance(self._shares).first for family in timings), default=0)

    @property
    def verdict(self) -> Verdict:
        return self._verdict([family.verdict for family in self._families.values()])

    @property
    def gate_verdict(self) -> Verdict:
        """Without the regressions that are accepted."""
        return self._verdict([family.gate_verdict for family in self._families.values()])

    def _verdict(self, verdicts: list[Verdict]) -> Verdict:
        for job in self._jobs.values():
            verdicts += [case.verdict for case in job.state.unpaired]
            if job.is_unknown:
                verdicts.append(job.state.ended or Verdict.INCONCLUSIVE)
        # A shard may hold none of its cases.
        return worst(verdicts or [Verdict.UNCHANGED])

    def result(self) -> BenchmarkResult:
        subject, verdict, rest = self.subject, self.verdict, self.gate_verdict
        states = [job.state for job in self._jobs.values()]
        deciding = min(
            self._families.values(),
            key=lambda each: (
                each.verdict != verdict,
                each.gate_verdict != verdict,
                1 if each.pvalue is None else each.pvalue,
            ),
            default=None,
        )
        cases = [track.result() for track in self.tracks]
        cases += [_never_run(job) for job in self._jobs.values() if job.is_unknown and job.is_open]
        return BenchmarkResult(
            name=subject.name,
            verdict=verdict,
            verdict_of_rest=None if rest is verdict else rest,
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

    def _warnings(self) -> list[str]:
        warnings = [warning for job in self._jobs.values() for warning in job.state.warnings]
        cleared = (t for t in self.tracks if t.outcome is Verdict.UNCHANGED and t.rows)
        if self.subject.rare_runs_s and any(map(_may_hide_rare_runs, cleared)):
            warnings.append(_USUAL_RUN_ONLY)
        return warnings + [_disagreement(t) for t in self.tracks if t.verdict is Verdict.FAILED]


def _may_hide_rare_runs(track: Track) -> bool:
    """A count that varies has a rule of its own, and an exact one has the user's word."""
    return track.case.kind in (Kind.TIMING, Kind.STEADY) and len(track.rows) < PAIRS_FOR_RARE_RUNS


def _never_run(job: JobProgress) -> CaseResult:
    """Stands for the cases that its first run would have named."""
    return TIME.without_values(job.name, Verdict.INCONCLUSIVE, mode=job.state.mode, job=job.name)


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
