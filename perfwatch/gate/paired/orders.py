"""One job's orders for pairs: seeds, coins and what a pair costs."""

import random
from bisect import bisect_right
from collections.abc import Collection

from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import LOOKS, SCREENING_PAIRS, next_look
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
        # The fewest pairs that show whether any case of it looks bad.
        self.screening = SCREENING_PAIRS
        # Whether a case of it is judged along with others, and so has to keep step with them.
        self.in_step = False
        # The jobs that share its start, with itself. Its benchmark knows.
        self.company = 1
        # Whether its cases, or their kinds, have changed since its benchmark sorted them.
        self.has_new_cases = False
        # Its part of alpha for chance failures. Its benchmark knows.
        self.failure_alpha = Order.failure_alpha
        self._random = random.Random(seed)
        self._seconds = self._start_s = 0.0
        self._adopted: tuple[list[Case], int] = ([], 0)
        # The pairs that its seconds bought, and those that its starts had room for.
        self._paid_for = self._started_for = 0
        self._delivered: set[Draw] = set()
        self._withdrawn: set[Draw] = set()

    def adopt_cases(self) -> None:
        state = self.state
        if self._adopted != (state.cases, len(state.unpaired)):
            self._adopted, self.has_new_cases = (list(state.cases), len(state.unpaired)), True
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
    def counted(self) -> Collection[Case]:
        """The cases that have a share of alpha. One that turns out to be skipped spent none."""
        return self.state.expected if self.is_unknown and self.is_open else self.tracks

    @property
    def target(self) -> int:
        """The number of pairs at its next look."""
        if not self.looked_at:
            return self.first_look
        # Pairs that are taken at once are no quicker for a look between them.
        return max(self.first_look, next_look(self.looked_at + self.state.at_once - 1))

    @property
    def due_look(self) -> int:
        """The last look that it has the pairs for, which a full round may take past its target."""
        passed = bisect_right(LOOKS, self.pairs) if self.step > 1 else 0
        return max(self.target, LOOKS[passed - 1] if passed else 0)

    @property
    def missing(self) -> int:
        """Pairs to its next look. Where a start is shared, the rest of a round comes cheap."""
        count = self.target - self.pairs
        return min(count + -count % self.step, MAX_PAIRS - self.pairs)

    @property
    def step(self) -> int:
        """Its orders are multiples of this."""
        return self.state.at_once if self.state.group else 1

    @property
    def urgency(self) -> float:
        """That of its most urgent open case."""
        tracks = (track for track in self.tracks.values() if track.is_open and track.rows)
        return 0 if self.in_step else max((track.urgency for track in tracks), default=0)

    @property
    def cost(self) -> float | None:
        """Seconds a pair, once known, without the start that its group shares."""
        return self._seconds / self._paid_for if self._paid_for else None

    @property
    def rough_cost(self) -> float | None:
        """Known from its first run on. One that gave no pair had the machine to itself."""
        return self.cost if self._paid_for else self._seconds / self.state.at_once or None

    @property
    def start_cost(self) -> float:
        """What the start adds to a pair, for all of its group together."""
        return self._start_s / max(1, self._started_for)

    def order(self, count: int, affordable: float, seconds_left: float) -> Order:
        dice = self._random
        draws = [Draw(dice.randint(1, _MAX_SEED), dice.random() < 0.5) for _ in range(count)]
        wanted = frozenset(case for case, track in self.tracks.items() if track.is_open)
        return Order(self.name, draws, wanted or None, affordable, seconds_left, self.failure_alpha)

    def receive(self, batch: Batch, seconds: float) -> None:
        self.adopt_cases()
        self._seconds += seconds if batch.seconds is None else batch.seconds
        if self.state.group:
            self._start_s += batch.start_s
            if batch.seconds or batch.start_s:
                at_once = self.state.at_once
                self._started_for += min(len(batch.pairs), at_once) or at_once
        else:
            self._seconds += batch.start_s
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
                    before = track.case
                    track.add(pair.draw, reading)
                    self.has_new_cases |= track.case is not before
