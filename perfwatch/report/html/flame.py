"""A differential flame graph: the candidate's calls, coloured by the time that they gained."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from perfwatch.model.explanation import Stack
from perfwatch.units import format_amount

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
    # In percent: its change, with that of its calls, as a share of the whole change.
    strength: int


def flame_boxes(stacks: Sequence[Stack]) -> list[Box]:
    """Callers lie above their calls, and among those the one that gained most is on the left."""
    times: dict[tuple[str, ...], tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
    for stack in stacks[:_MOST_STACKS]:
        for depth in range(len(stack.frames[:_DEEPEST]) + 1):
            before, after = times[stack.frames[:depth]]
            times[stack.frames[:depth]] = before + stack.baseline, after + stack.candidate
    whole_before, whole = times[()]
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
            share = abs(after - before) / (abs(whole - whole_before) or whole)
            box = Box(
                name,
                details=f"{format_amount(before, 's')} → {format_amount(after, 's')}",
                depth=len(calls),
                left=round(100 * left / whole, 2),
                width=round(100 * after / whole, 2),
                gained=after > before,
                strength=round(100 * min(share, 1)),
            )
            boxes.append(box)
    return boxes
