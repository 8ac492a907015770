"""The real driver and ladder, on runs that come from a script and a simulated clock."""

from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from perfwatch.measure.process.client import Run
from perfwatch.measure.process.usage import Usage
from perfwatch.measure.sharing.records import Sharing
from perfwatch.measure.sources import job
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.sources.timed import TimedJob


def run(cpu=0.1, *, wall=None, overlap=0.0, waited=0.0, memory=9e6, faults=1000, written=0, **rest):
    wall = wall or cpu - overlap + (waited or 0)
    return Run(Usage(wall, cpu, waited, overlap, False, memory, faults, written), Path(), **rest)


class ScriptedRunner:
    """`pair` gets the draw and whether the core is shared."""

    most_at_once = core_count = 2
    cores = (0, 1)

    def __init__(self, pair):
        self.lane, self._pair, self._at_once = SimpleNamespace(index=0), pair, 1
        self.now = 0.0
        # How many pairs ran at once, for each pair.
        self.widths = []

    def source(self, plan):
        with patch.object(job, "can_share_core", lambda: True):
            (name,) = plan.tasks
            timed = TimedJob(plan, name, plan.cases(name), self.lane)
        timed.run = self._take
        return Driver(self, [timed], lambda: self.now)

    def on_all_cores(self, work, items, at_most):
        self._at_once = min(at_most, len(items))
        outcomes = [work(self.lane, item) for item in items]
        self._at_once = 1
        return outcomes

    def _take(self, place, draws):
        self.widths.append(self._at_once)
        runs = self._pair(draws[0], place.level is Sharing.SHARED)
        self.now += sum(each.usage.wall_s for each in runs.values()) / self._at_once
        return runs
