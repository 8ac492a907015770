"""The table of verdicts, for pairs, for result files and for the checks of a forecast."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from perfwatch.gate.schedule import Clearing
from perfwatch.model.result import Verdict
from perfwatch.stats.shift import ShiftTest

UNPROVEN_GAIN = "it looks better, but these runs do not prove that"

# The point that is this many thresholds worse, as `Scale.worse_by` gives it.
WorseBy = Callable[[float], float]


class ThresholdTest:
    """A forecast's tests give arrays, with an entry for each check, and then so does this."""

    def __init__(self, shift: ShiftTest, worse_by: WorseBy) -> None:
        self._shift, self._worse_by = shift, worse_by
        self.looks_worse = shift.estimate > worse_by(1)
        self.looks_better = shift.estimate < worse_by(-1)
        self.p_worse = shift.p_above(worse_by(0.5))

    @cached_property
    def p_better(self) -> float:
        return self._shift.p_below(self._worse_by(-0.5))

    @cached_property
    def p_within(self) -> float:
        return self._shift.p_below(self._worse_by(1))

    def is_regressed(self, level: float) -> Any:
        return self.looks_worse & (self.p_worse <= level)

    def is_improved(self, level: float) -> bool:
        return self.looks_better and self.p_better <= level

    def is_ruled_out(self, clearing: Clearing, finer: ShiftTest | None = None) -> Any:
        """`finer` may rule out twice the threshold, whose level a few ranks cannot reach."""
        once = clearing.once > 0 and self.p_within <= clearing.once
        if once is False:
            return once
        limit = self._worse_by(2)
        twice = self._shift.p_below(limit) <= clearing.twice
        return once & (twice | (finer is not None and finer.p_below(limit) <= clearing.twice))


def by_size(estimate: float, worse_by: WorseBy, thresholds: float) -> Verdict | None:
    """The verdict of a change that is beyond that many thresholds, if it were certain."""
    if estimate > worse_by(thresholds):
        return Verdict.REGRESSED
    return Verdict.IMPROVED if estimate < worse_by(-thresholds) else None
