"""One job's orders for pairs: seeds, coins and what a pair costs."""

import random

from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import SCREENING_PAIRS, next_look
from perfwatch.model.result import SAME_CODE_METHOD
from perfwatch.model.sampling import MAX_PAIRS, Batch, Case, Draw, JobState, Order

# Fits the signed 32-bit seed that most generators take.
_MAX_SEED = 2**31 - 1


class JobProgress:
    """How far the loop has come with one job."""

    def __init__(self, name: str, state: JobState, seed: str) -> None:
        self.name, self.state = name, state
        self.tracks: dict[Case, Track] = {}
        self.same_code = False
        self.pairs = 0
        # In pairs. Each job has its own: a count's late first look must not hold up a timing.
        self.first_look = self.looked_at = 0
        # Whether a case of it is judged along with others, and so has to keep step with them.
        self.in_step = False
        # Its part of alpha for chance failures. Its benchmark knows.
        self.failure_alpha = Order.failure_alpha
        self._random = random.Random(seed)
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
        if self.state.ended or self.looked_at >= MAX_PAIRS:
            return False
        return self.is_unknown or any(track.is_open for track in self.tracks.values())

    @property
    def is_unknown(self) -> bool:
        """Some sources learn a job's cases from its first run."""
        return not self.tracks and not self.same_code

    @property
    def target(self) -> int:
        """The number of pairs at its next look."""
        if not self.looked_at:
            return self.first_look
        # Pairs that are taken at once are no quicker for a look between them.
        return max(self.first_look, next_look(self.looked_at + self.state.at_once - 1))

    @property
    def screening(self) -> int:
        return max((track.screening for track in self.tracks.values()), default=SCREENING_PAIRS)

    @property
    def urgency(self) -> float:
        """That of its most urgent open case."""
        tracks = (track for track in self.tracks.values() if track.is_open and track.rows)
        return 0 if self.in_step else max((track.urgency for track in tracks), default=0)

    @property
    def cost(self) -> float | None:
        """Seconds a pair, once known."""
        return self._seconds / self._paid_for if self._paid_for else None

    def order(self, count: int, affordable: float, seconds_left: float) -> Order:
        dice = self._random
        draws = [Draw(dice.randint(1, _MAX_SEED), dice.random() < 0.5) for _ in range(count)]
        wanted = frozenset(case for case, track in self.tracks.items() if track.is_open)
        return Order(self.name, draws, wanted or None, affordable, seconds_left, self.failure_alpha)

    def receive(self, batch: Batch, seconds: float) -> None:
        self.adopt_cases()
        self._seconds += seconds if batch.seconds is None else batch.seconds
        if batch.discard_earlier:
            # `looked_at` stays, so that no look's share of alpha is spent twice.
            self.pairs = 0
            self._withdrawn |= self._delivered
            for each in self.tracks.values():
                each.clear()
        for pair in batch.pairs:
            self._paid_for += pair.draw not in self._withdrawn
            self._delivered.add(pair.draw)
            self.pairs += 1
            for case, reading in pair.readings.items():
                if (track := self.tracks.get(case)) and track.is_open:
                    track.add(pair.draw, reading)
