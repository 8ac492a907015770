"""A runner whose runs come from a script, on a simulated clock."""

import math
from pathlib import Path

from perfwatch.measure.process.client import Run


def run(cpu=0.1, *, wall=None, own=None, waited=0.0, memory=9e6, faults=1000, written=0):
    wall = wall or cpu + (waited or 0)
    return Run(wall, cpu, own or cpu, waited, memory, faults, written, Path())


class ScriptedRunner:
    """It is its own lanes. `pair` gets the draw and whether the core is shared."""

    most_at_once = 2

    def __init__(self, pair):
        self.lane, self._pair, self._at_once = self, pair, 1
        self.now = 0.0
        # The time in pairs, and how many ran at once for each pair.
        self.rounds, self.widths = 0, []

    def abreast(self, attempt, draws, at_once, failed):
        self._at_once, rounds = at_once, self.rounds
        outcomes = [(draw, attempt(self, draw, 0)) for draw in draws]
        self._at_once, self.rounds = 1, rounds + math.ceil(len(draws) / at_once)
        return outcomes

    def alternate(self, task, draw):
        return self._take(draw, False)

    def apart(self, task, draw, core):
        return self._take(draw, False)

    def share_core(self, task, draw, core, turn_s):
        return self._take(draw, True)

    def _take(self, draw, shared):
        self.rounds += 1
        self.widths.append(self._at_once)
        runs = self._pair(draw, shared)
        self.now += sum(each.wall_s for each in runs.values()) / self._at_once
        return runs
