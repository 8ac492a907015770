"""A project's tests as a source of pairs, on a simulated clock.

Each round costs a start, which the first group pays, and takes a pair in each lane. A test is
calibrated in a round of its own before its first pair.
"""

import math
import random
from dataclasses import dataclass

from perfwatch.model.metric import Kind
from perfwatch.model.result import Threshold
from perfwatch.model.sampling import Batch, Case, JobState, Pair, Reading, Subject

WITH_FLOOR = Threshold(amount=0.05, floor=50e-6)
_GROUP = 400


@dataclass
class Timed:
    """One test: the time of a call, the deviation of a pair, and what the change did to it."""

    seconds: float = 0.002
    spread: float = 0.01
    factor: float = 1
    # The chance that a run of either side takes two to six times as long.
    wild: float = 0
    # Student's t with three degrees of freedom in place of normal noise.
    heavy: bool = False

    def read(self, dice):
        noise = dice.gauss(0, self.spread)
        if self.heavy:
            noise /= math.sqrt(dice.gammavariate(1.5, 2) / 3)
        sides = self.seconds, self.seconds * self.factor * math.exp(noise)
        return Reading(*(s * dice.uniform(2, 6) if dice.random() < self.wild else s for s in sides))


def usual_tests(seed, count, noisy=0.03, wild=0.001, factor=1):
    """Calls of 20 µs to 20 ms. Most spread by 0.5% to 3% a pair, and the noisy by 5% to 12%."""
    dice = random.Random(seed)

    def test():
        is_noisy = dice.random() < noisy
        spread = dice.uniform(0.05, 0.12) if is_noisy else dice.uniform(0.005, 0.03)
        return Timed(20e-6 * 1000 ** dice.random(), spread, factor, wild, is_noisy)

    return [test() for _ in range(count)]


class WholeSuite:
    def __init__(self, world, tests, start_s=1.5, lanes=2):
        self.world, self.start_s, self.lanes = world, start_s, lanes
        self.tests = {f"tests/test_{at}": test for at, test in enumerate(tests)}
        self.jobs = {
            name: JobState(
                [],
                "replay",
                expected=[Case(name, "time", "s", "lower", Kind.TIMING, WITH_FLOOR)],
                at_once=lanes,
                group=f"#{at // _GROUP}",
            )
            for at, name in enumerate(self.tests)
        }
        # The orders of each call, and the number of rounds.
        self.takes, self.rounds = [], 0
        self._dice, self._calibrated = random.Random(world.seed), set()

    def check(self, budget=600, **settings):
        return self.world.check([Subject("tests", self, **settings)], budget)

    def take(self, orders):
        self.takes.append({order.job: len(order.draws) for order in orders})
        end = self.world.now + orders[0].seconds_left
        left = {order.job: list(order.draws) for order in orders}
        while left and self.world.now <= end:
            self.rounds += 1
            yield from self._run_round(left, end)
            left = {name: draws for name, draws in left.items() if draws}

    def _run_round(self, left, end):
        self.world.now += self.start_s
        seeds = [self._dice.getrandbits(31) for _ in range(self.lanes)]
        first_group = self.jobs[next(iter(left))].group
        for name in left:
            test, (case,), pairs = self.tests[name], self.jobs[name].expected, []
            self.jobs[name].cases = [case]
            if name in self._calibrated:
                for seed, draw in zip(seeds, left[name], strict=False):
                    pairs.append(Pair(draw._replace(seed=seed), {case: test.read(self._dice)}))
                del left[name][: self.lanes]
            self._calibrated.add(name)
            seconds = 2 * max(test.seconds, 0.002)
            self.world.now += seconds
            start_s = self.start_s if self.jobs[name].group == first_group else 0
            yield Batch(name, pairs, seconds=seconds, start_s=start_s)
            if self.world.now > end:
                return
