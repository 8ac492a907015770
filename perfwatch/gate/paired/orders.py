"""Turning a slice of the budget into orders for pairs: seeds, coins and what a pair costs."""

import math
import random
from collections.abc import Sequence

from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import LOOKS, next_look
from perfwatch.model.sampling import MAX_PAIRS, SAME_CODE_METHOD, Batch, Case, Draw, JobState, Order

# Fits the signed 32-bit seed that most generators take.
_MAX_SEED = 2**31 - 1


class Ledger:
    """The loop's side of one job."""

    def __init__(self, name: str, state: JobState, seed: str) -> None:
        self.name, self.state = name, state
        self.tracks: dict[Case, Track] = {}
        self.same_code = False
        self.pairs = 0
        # In pairs. Each job has its own: a count's late first look must not hold up a timing.
        self.first_look = self.looked_at = 0
        self._random = random.Random(seed)
        self._lead = 0  # Of pairs with the candidate first over the others.
        self._seconds = 0.0
        self._paid_for = 0
        self._delivered: set[Draw] = set()
        self._withdrawn: set[Draw] = set()

    def adopt_cases(self) -> None:
        state = self.state
        same = {(c.name, c.metric) for c in state.unpaired if c.method == SAME_CODE_METHOD}
        self.same_code = bool(same)
        self.tracks = {
            case: self.tracks.get(case) or Track(case, self.name, state)
            for case in state.cases
            if (case.name, case.metric) not in same
        }
        for track in self.tracks.values():
            track.min_pairs = max(track.min_pairs, state.min_pairs)

    @property
    def is_open(self) -> bool:
        if self.state.ended or not self.has_more_looks:
            return False
        return self.is_unknown or any(track.is_open for track in self.tracks.values())

    @property
    def is_unknown(self) -> bool:
        """Some sources learn a job's cases from its first run."""
        return not self.tracks and not self.same_code

    @property
    def has_more_looks(self) -> bool:
        return self.looked_at < MAX_PAIRS

    @property
    def target(self) -> int:
        """The number of pairs at its next look."""
        return max(self.first_look, (self.looked_at and next_look(self.looked_at)) or 0)

    @property
    def cost(self) -> float | None:
        """Seconds a pair, once known."""
        return self._seconds / self._paid_for if self._paid_for else None

    def order(self, count: int, affordable: float, seconds_left: float, *, balanced: bool) -> Order:
        """`balanced` keeps the two orders level, for the test that slow benchmarks get."""
        draws, lead = [], self._lead
        for _ in range(count):
            seed, coin = self._random.randint(1, _MAX_SEED), self._random.random() < 0.5
            candidate_first = lead < 0 if balanced and lead else coin
            lead += 1 if candidate_first else -1
            draws.append(Draw(seed, candidate_first))
        wanted = frozenset(track.case for track in self.tracks.values() if track.is_open)
        return Order(self.name, draws, wanted or None, affordable, seconds_left)

    def receive(self, batch: Batch, seconds: float) -> None:
        self.adopt_cases()
        self._seconds += seconds if batch.seconds is None else batch.seconds
        if batch.discard_earlier:
            self.discard()
        for pair in batch.pairs:
            self._paid_for += pair.draw not in self._withdrawn
            self._delivered.add(pair.draw)
            self.pairs += 1
            self._lead += 1 if pair.draw.candidate_first else -1
            for case, reading in pair.readings.items():
                if (track := self.tracks.get(case)) and track.is_open:
                    track.add(pair.draw, reading)

    def discard(self) -> None:
        """`looked_at` stays, so that no look's share of alpha is spent twice."""
        self.pairs = self._lead = 0
        self._withdrawn |= self._delivered
        for track in self.tracks.values():
            track.clear()


def allocate(jobs: Sequence[Ledger], seconds: float, remaining: float) -> list[tuple[Ledger, int]]:
    """How many pairs each job gets in about `seconds`. A group's jobs get theirs together."""
    behind = sorted((job for job in jobs if job.pairs < job.target), key=_urgency)
    groups: dict[object, list[Ledger]] = {}
    for job in behind:
        groups.setdefault(job.state.group or job, []).append(job)
    guess = max((job.cost for job in jobs if job.cost is not None), default=math.inf)
    counts: list[tuple[Ledger, int]] = []
    planned = 0.0
    for group in groups.values():
        cost = sum(guess if job.cost is None else job.cost for job in group)
        # A cheap group need not wait for a dear one to catch up.
        fair = seconds * len(group) / len(behind)
        most = 1 if all(job.cost is None for job in group) else MAX_PAIRS
        fitting = most if most * cost <= fair else int(fair / cost)
        if counts and planned >= seconds and not fitting:
            continue
        for job in group:
            count = min(job.target - job.pairs, max(job.state.at_once, fitting))
            if job.cost is None or job.cost <= remaining - planned:
                counts.append((job, count))
                planned += count * (job.cost or 0)
        unknown = sum(job.cost is None for job in group)
        planned += min(unknown * guess, seconds) if unknown else 0
    return counts


def _urgency(job: Ledger) -> tuple[bool, int]:
    return not (job.state.reached and job.pairs < LOOKS[0]), job.pairs
