"""Sources of pairs for the real loop: recorded noise and simulated counts, on a simulated clock."""

import math
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import bdtrik

from perfwatch.gate.paired.loop import run_loop
from perfwatch.model.metric import Kind
from perfwatch.model.result import Policy, Threshold
from perfwatch.model.sampling import Batch, Case, JobState, Pair, Reading, Subject

NOISE = Path(__file__).parents[1] / "data" / "noise"
FIVE_PERCENT = Threshold(amount=0.05)


def allowed(trials, rate):
    """The count that an event of this rate exceeds one time in 1,000."""
    return math.ceil(bdtrik(0.999, trials, rate))


@cache
def recording(mode):
    """Pairs of run times in time order: the Python loop's in a mode, or those of a named file."""
    if mode == "alternate":
        runs = np.loadtxt(NOISE / "python-one-at-a-time.csv", delimiter=",", skiprows=1)
        return runs[:, 0].reshape(-1, 2).tolist()
    name = "python-shared-core" if mode == "shared-core" else mode
    return np.loadtxt(NOISE / f"{name}.csv", delimiter=",", skiprows=1).tolist()


class World:
    """One check: a clock, random numbers and a place in the recording, shared by its sources."""

    def __init__(self, seed):
        self.seed = seed
        self.random = np.random.default_rng(seed)
        self.position = int(self.random.integers(1200))
        self.now = 0.0

    def recorded(self, mode, factor=1.0):
        """A sampler that replays the recording with the candidate multiplied by `factor`."""
        rows = recording(mode)

        def sample(draw):
            self.position += 1
            first, second = rows[self.position % len(rows)]
            baseline, candidate = (second, first) if draw.candidate_first else (first, second)
            return baseline, candidate * (factor() if callable(factor) else factor)

        return sample

    def counts(self, factor=1.0, variation=0.3, size=1000):
        """Independent gamma-distributed counts."""
        shape = variation**-2

        def sample(draw):
            baseline, candidate = self.random.gamma(shape, size / shape, 2)
            return round(baseline), round(candidate * (factor() if callable(factor) else factor))

        return sample

    def normal(self, factor=1.0, spread=0.05):
        """Pairs whose log ratio has this deviation."""
        return lambda draw: (1.0, factor * self.random.lognormal(0, spread))

    def two_humped(self, factor=1.0, slow=1.3, chance=0.5):
        """Each run is quick or slow by a coin, and otherwise very steady."""

        def run():
            hump = slow if self.random.random() < chance else 1
            return hump * self.random.lognormal(0, 0.003)

        return lambda draw: (run(), factor * run())

    def suite(self, samplers, name="suite", **source):
        return Subject(name, Generations(self, name, samplers, **source))

    def subject(self, samplers, name="bench", *, source=None, **settings):
        return Subject(name, Replay(self, name, samplers, **(source or {})), **settings)

    def check(self, subjects, budget=1e9, alpha=0.01, clock=None):
        policy = Policy(alpha=alpha, budget_s=budget, seed=self.seed, benchmark_count=len(subjects))
        return run_loop(subjects, policy, clock or (lambda: self.now))

    def judge(self, samplers, budget=1e9, **settings):
        """The result of a check with one benchmark."""
        return self.check([self.subject(samplers, **settings)], budget).benchmarks[0]


class Replay:
    """One job for each sampler. With `cases_per_job`, a sampler returns a list of readings."""

    def __init__(
        self,
        world,
        name,
        samplers,
        kind=Kind.TIMING,
        threshold=FIVE_PERCENT,
        better="lower",
        cost=0.15,
        cases_per_job=None,
    ):
        self.world, self.cost, self.several = world, cost, cases_per_job is not None
        self.samplers = {f"{name}[{index}]": sampler for index, sampler in enumerate(samplers)}
        metric, unit = ("time", "s") if kind is Kind.TIMING else ("value", "evaluations")
        self.jobs = {
            job: JobState(
                [
                    Case(f"{job}{index}", metric, unit, better, kind, threshold)
                    for index in range(cases_per_job or 1)
                ],
                "replay",
            )
            for job in self.samplers
        }

    def take(self, orders):
        for order in orders:
            cases, sampler = self.jobs[order.job].cases, self.samplers[order.job]
            pairs = []
            for draw in order.draws:
                values = sampler(draw) if self.several else [sampler(draw)]
                readings = {case: Reading(*pair) for case, pair in zip(cases, values, strict=True)}
                pairs.append(Pair(draw, readings))
            self.world.now += self.cost * len(pairs)
            yield Batch(order.job, pairs)


class Generations(Replay):
    """Jobs that share a start, which costs `start` and has a luck of its own."""

    def __init__(self, world, name, samplers, start=1.0, luck=0.0, **settings):
        super().__init__(world, name, samplers, **settings)
        self.start, self.luck, self.starts = start, luck, []
        for state in self.jobs.values():
            state.group = name

    def take(self, orders):
        end = self.world.now + orders[0].seconds_left
        for index in range(max(len(order.draws) for order in orders)):
            if self.world.now >= end:
                return
            present = [order for order in orders if index < len(order.draws)]
            self.starts.append([order.job for order in present])
            seed, luck = present[0].draws[index].seed, self.world.random.lognormal(0, self.luck)
            self.world.now += self.start + self.cost * len(present)
            for order in present:
                draw = order.draws[index]._replace(seed=seed)
                baseline, candidate = self.samplers[order.job](draw)
                pair = Pair(
                    draw, {self.jobs[order.job].cases[0]: Reading(baseline, candidate * luck)}
                )
                yield Batch(order.job, [pair], seconds=self.cost, start_s=self.start)
