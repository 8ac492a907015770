"""A differential flame graph: the candidate's calls, coloured by the time that they gained."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from perfwatch.model.explanation import Stack
from perfwatch.units import format_amounts

_WHOLE = "the whole run"
# Of the whole width.
_NARROWEST = 0.002
# A result file could hold any number.
_MOST_STACKS, _DEEPEST = 1000, 200


@dataclass(frozen=True)
class Box:
    name: str
    details: str
    depth: int
    # In percent of the graph's width.
    left: float
    width: float
    gained: bool
    # In percent: the change of its own time, without its calls', against the largest such.
    strength: int


def flame_boxes(stacks: Sequence[Stack]) -> list[Box]:
    """Callers lie above their calls, and among those the one that gained most is on the left."""
    times: dict[tuple[str, ...], tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
    own: dict[tuple[str, ...], float] = defaultdict(float)
    for stack in stacks[:_MOST_STACKS]:
        own[stack.frames[:_DEEPEST]] += stack.candidate - stack.baseline
        for depth in range(len(stack.frames[:_DEEPEST]) + 1):
            before, after = times[stack.frames[:depth]]
            times[stack.frames[:depth]] = before + stack.baseline, after + stack.candidate
    whole, largest = times[()][1], max(map(abs, own.values()), default=0)
    if whole <= 0:
        return []
    # Where the next box below each one starts.
    boxes, free = [], dict[tuple[str, ...], float]()
    for calls in sorted(times, key=lambda calls: (len(calls), times[calls][0] - times[calls][1])):
        before, after = times[calls]
        left = free.get(calls[:-1], 0.0)
        free[calls[:-1]] = left + after
        free[calls] = left
        name = calls[-1] if calls else _WHOLE
        if after > _NARROWEST * whole:
            box = Box(
                name,
                details=" → ".join(format_amounts((before, after), "s")),
                depth=len(calls),
                left=round(100 * left / whole, 2),
                width=round(100 * after / whole, 2),
                gained=own[calls] > 0,
                strength=round(100 * abs(own[calls]) / (largest or 1)),
            )
            boxes.append(box)
    return boxes
