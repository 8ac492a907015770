"""Following a lead to a size at which the sides are far apart, and judging whether that is fair."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfwatch.adapters.python.grow.bench import Growable, Timing, Trial
from perfwatch.adapters.python.grow.inputs import simpler
from perfwatch.adapters.python.hosts import Host
from perfwatch.model.grown import LEAST_RATIO, LEAST_S
from perfwatch.model.result import SIDES, SideName

# The candidate's time at each stage, and how many times the baseline's it must be to go on.
_STAGES = ((0.06, 1.7), (0.3, 1.1 * LEAST_RATIO))
# From this far apart, a larger input would only make the proof slower.
_CLEAR_RATIO, _CLEAR_S = 2 * LEAST_RATIO, 3 * LEAST_S
_REPEATS, _MOST_SIMPLER = 3, 12
# From this exponent on, a time is clearly worse than linear in the size.
_STEEP = 1.5
# Less is lost in what a fork pays for its first call.
_READABLE_S = 0.001


@dataclass(frozen=True)
class Curves:
    """Each side's times, from `n` = 1 up to the size that is to be proven."""

    trial: Trial
    timings: Mapping[SideName, Sequence[Timing]]

    def last(self, side: SideName) -> Timing:
        return self.timings[side][-1]

    def exponent(self, side: SideName) -> float | None:
        """1 if its time is linear in `n`, 2 if quadratic. None if it is too quick to tell."""
        first, *others, last = self.timings[side]
        if last.seconds < 2 * _READABLE_S:
            return None
        if not others or last.seconds < 2 * first.seconds:
            return 0.0
        readable = (each for each in others[-2:] if each.seconds - first.seconds > _READABLE_S)
        start = next(readable, others[-1])
        rise = (last.seconds - first.seconds) / max(start.seconds - first.seconds, _READABLE_S / 4)
        return max(0.0, math.log(rise) / math.log(last.n / start.n))

    def is_fair(self, *, is_outermost: bool) -> bool:
        """New work that is linear, such as a check or a copy, is no fault. Nor is a new error."""
        finished = [
            pair
            for pair in zip(*(self.timings[side] for side in SIDES), strict=True)
            if not any(each.stopped for each in pair)
        ]
        if not finished or not _is_far_apart(self.last("baseline"), self.last("candidate")):
            return False
        old, new = finished[-1]
        before, after = (self.exponent(side) or 0 for side in SIDES)
        if old.raised != new.raised:
            return False
        if after >= max(_STEEP, before + 0.5):
            return True
        # Inside the project, work may only have moved from a caller.
        return (
            old.result == new.result
            and min(before, after) >= 0.5
            and (is_outermost or after >= _STEEP)
        )


def _is_far_apart(old: Timing, new: Timing) -> bool:
    return new.seconds >= max(_STAGES[-1][1] * old.seconds, old.seconds + 1.5 * LEAST_S)


class Lead:
    """Each of its readings is taken in a fork of its own."""

    def __init__(self, host: Host, growable: Growable, trial: Trial, deadline: float) -> None:
        self._host, self._growable, self._trial, self._deadline = host, growable, trial, deadline

    def follow(self, start: Timing) -> Curves | None:
        """None unless the sides end up far apart."""
        new: Timing | None = start
        for goal_s, ratio in _STAGES:
            new = new and self._taking(goal_s, new)
            old = new and self._time("baseline", new.n, new.seconds / ratio)
            if not (new and old) or old.stopped or new.seconds < ratio * old.seconds:
                return None
            if new.seconds >= max(_CLEAR_RATIO * old.seconds, _CLEAR_S):
                break
        return (
            self._curves(self._simplest(old, new), new)
            if new and old and _is_far_apart(old, new)
            else None
        )

    def _taking(self, goal_s: float, known: Timing) -> Timing | None:
        """A size at which the candidate takes about that long, or else the nearest to it."""
        low, high, most_s = 1, None, 4 * goal_s
        timing: Timing | None = known
        while timing and time.monotonic() < self._deadline:
            if timing.stopped and timing is not known:
                high = timing
            elif timing.seconds >= goal_s and not timing.stopped and timing is not known:
                return timing
            elif not timing.stopped:
                low = timing.n
            if high:
                n = _round(math.sqrt(low * high.n))
                if not low < n < high.n:
                    return high
            else:
                factor = 1 if timing.stopped else min(8, max(1, 1.3 * goal_s / timing.seconds))
                n = min(self._trial.most_n, _round(timing.n * factor + (factor > 1)))
                if n == timing.n and timing is not known:
                    return timing
            timing = self._time("candidate", n, most_s)
        return None

    def _simplest(self, old: Timing, new: Timing) -> Trial:
        best, others = self._trial, simpler(self._trial.input.expression)
        for _ in range(_MOST_SIMPLER):
            if (expression := next(others, None)) is None or time.monotonic() > self._deadline:
                break
            trial = best._replace(input=best.input._replace(expression=expression))
            other = Lead(self._host, self._growable, trial, self._deadline)
            after = other._time("candidate", new.n, 2 * new.seconds)
            if after and 0.7 * new.seconds < after.seconds and not after.stopped:
                before = other._time("baseline", new.n, new.seconds)
                is_alike = before and (before.raised, after.raised) == (old.raised, new.raised)
                if before and is_alike and _is_far_apart(before, after):
                    best, others = trial, simpler(expression)
        return best

    def _curves(self, trial: Trial, new: Timing) -> Curves | None:
        ns = sorted({1, *(max(1, new.n // part) for part in (8, 4, 2, 1))})
        trials, timings = [(trial, n, n) for n in ns] * _REPEATS, {}
        for side in SIDES:
            most_s = new.seconds * (1 if new.stopped else 3)
            found = list(filter(None, self._growable.time(self._host, side, trials, most_s=most_s)))
            if len(found) < len(trials) or len(ns) == 1:
                return None
            timings[side] = [
                min(found[at :: len(ns)], key=lambda t: t.seconds) for at in range(len(ns))
            ]
        return Curves(trial, timings)

    def _time(self, side: SideName, n: int, most_s: float) -> Timing | None:
        return self._growable.time(self._host, side, [(self._trial, n, n)], most_s=most_s)[0]


def _round(n: float) -> int:
    """To two digits, for people to read."""
    return round(float(f"{n:.2g}"))
