"""Turning a slice of the budget into orders for pairs: seeds, coins and what a pair costs."""

import math
import random
from collections.abc import Sequence

from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import next_look
from perfwatch.model.sampling import MAX_PAIRS, Batch, Case, Draw, JobState, Order

# Fits the signed 32-bit seed that most generators take.
_MAX_SEED = 2**31 - 1


class Ledger:
    """The loop's side of one job."""

    def __init__(self, name: str, state: JobState, seed: str) -> None:
        self.name, self.state = name, state
        self.tracks: dict[Case, Track] = {}
        self.pairs = 0
        # In pairs. Each job has its own: a count's late first look must not hold up a timing.
        self.first_look = self.looked_at = 0
        self._random = random.Random(seed)
        self._lead = 0  # Of pairs with the candidate first over the others.
        self._seconds = 0.0
        self._paid_for = 0

    @property
    def is_open(self) -> bool:
        if self.state.ended or not self.has_more_looks:
            return False
        return not self.tracks or any(track.is_open for track in self.tracks.values())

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

    def order(self, count: int, affordable: float, *, balanced: bool) -> Order:
        """`balanced` keeps the two orders level, for the test that slow benchmarks get."""
        draws, lead = [], self._lead
        for _ in range(count):
            seed, coin = self._random.randint(1, _MAX_SEED), self._random.random() < 0.5
            candidate_first = lead < 0 if balanced and lead else coin
            lead += 1 if candidate_first else -1
            draws.append(Draw(seed, candidate_first))
        wanted = frozenset(track.case for track in self.tracks.values() if track.is_open)
        return Order(self.name, draws, wanted or None, affordable)

    def receive(self, batch: Batch, seconds: float) -> None:
        self._seconds += seconds
        self._paid_for += len(batch.pairs)
        if batch.discard_earlier:
            self.discard()
        for pair in batch.pairs:
            self.pairs += 1
            self._lead += 1 if pair.draw.candidate_first else -1
            for case, reading in pair.readings.items():
                if (track := self.tracks[case]).is_open:
                    track.add(pair.draw, reading)

    def discard(self) -> None:
        self.pairs = self._lead = 0
        for track in self.tracks.values():
            track.clear()


def allocate(jobs: Sequence[Ledger], seconds: float, remaining: float) -> list[tuple[Ledger, int]]:
    """How many pairs each job gets in about `seconds`. Those furthest behind come first."""
    behind = sorted((job for job in jobs if job.pairs < job.target), key=lambda job: job.pairs)
    known = [cost for job in jobs if (cost := job.cost) is not None]
    guess = max(known, default=math.inf)
    counts: list[tuple[Ledger, int]] = []
    planned = 0.0
    for job in behind:
        cost, target = job.cost, job.target
        if counts and planned >= seconds:
            break
        if cost is None:
            counts.append((job, min(target - job.pairs, job.state.at_once)))
            planned += guess
        elif cost <= remaining - planned:
            fitting = int(min(target, seconds / len(behind) / cost)) if cost else target
            counts.append((job, min(target - job.pairs, max(job.state.at_once, fitting))))
            planned += counts[-1][1] * cost
    return counts
