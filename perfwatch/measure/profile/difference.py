"""Two sides' samples, set against each other. Only the measured times say how long a side takes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from perfwatch.measure.profile.folded import Batches, Frame, Samples, gathered, joined
from perfwatch.model.explanation import Hotspot, Stack
from perfwatch.model.result import SIDES, SideName

_MOST_HOTSPOTS = 5
# A gain counts if it is this share of the slowdown, and this many standard errors.
_LEAST_SHARE, _LEAST_ERRORS = 0.1, 3
_MOST_BOXES = 200

Sides = Mapping[SideName, Samples]
Seconds = Mapping[SideName, float]


def hotspots(
    case: str, batches: Batches, seconds: Seconds, source: Callable[[SideName, Frame], bytes]
) -> Iterator[Hotspot]:
    """The worst first. `source` gives the text of a frame's line."""
    samples = {side: joined(batches[side]) for side in SIDES}
    lines = {side: _innermost(samples[side]) for side in SIDES}
    clumping = {side: _clumping(batches[side]) for side in SIDES}
    functions = {side: _without_lines(lines[side]) for side in SIDES}
    sample_s = {side: seconds[side] / samples[side].total() for side in SIDES}
    least_s = _LEAST_SHARE * (seconds["candidate"] - seconds["baseline"])
    found = []
    for key in filter(None, functions["candidate"]):
        before, after = (functions[side][key] * sample_s[side] for side in SIDES)
        # Each count is binomial. One more sample keeps a count of none or of all uncertain.
        variance = sum(
            sample_s[side] ** 2 * clumping[side] * (1 + count * (1 - count / samples[side].total()))
            for side in SIDES
            for count in [functions[side][key]]
        )
        if after - before > max(least_s, _LEAST_ERRORS * math.sqrt(variance)):
            found.append((key[0], before, after))
    for frame, before, after in sorted(found, key=lambda each: each[1] - each[2])[:_MOST_HOTSPOTS]:
        yield Hotspot(
            case=case,
            function=frame.function,
            path=frame.path,
            line=_worst_line(frame, lines, sample_s, source),
            baseline=before,
            candidate=after,
        )


def _clumping(batches: Sequence[Samples]) -> float:
    """How many samples are worth one that is independent, by how much the batches differ.

    On a busy machine a process stands still while it is sampled again and again.
    """
    counts = [_without_lines(_innermost(each)) for each in batches]
    whole, seen, by_chance = joined(counts), 0.0, 0.0
    total = whole.total()
    for batch, size in ((each, each.total()) for each in counts):
        for key, count in whole.items():
            share = count / total
            seen += (batch[key] - size * share) ** 2
            by_chance += size * share * (1 - share) * (1 - size / total)
    return max(1, seen / by_chance) if by_chance else 1


def _worst_line(
    function: Frame, lines: Sides, sample_s: Seconds, source: Callable[[SideName, Frame], bytes]
) -> int | None:
    """The candidate's line that gained most. Lines are matched by their text, since they move."""
    own = {
        side: {top[0]: n for top, n in lines[side].items() if top and top[0][:2] == function[:2]}
        for side in SIDES
    }
    before: dict[bytes, float] = defaultdict(float)
    for frame, count in own["baseline"].items():
        before[source("baseline", frame)] += count * sample_s["baseline"]

    def gain(frame: Frame) -> float:
        return own["candidate"][frame] * sample_s["candidate"] - before[source("candidate", frame)]

    return max(own["candidate"], key=gain).line


def line_shares(samples: Samples) -> dict[tuple[str, int], float]:
    """For each line of the repository, the share of the samples that have it on their stack."""
    shares: dict[tuple[str, int], float] = defaultdict(float)
    total = samples.total()
    for stack, count in samples.items():
        for place in {(frame.path, frame.line) for frame in stack if frame.path and frame.line}:
            shares[place] += count / total
    return dict(shares)


def stacks(samples: Sides, seconds: Seconds) -> Iterator[Stack]:
    """The heaviest calls. The time of the others goes to their callers, so the sums hold."""
    own: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for at, side in enumerate(SIDES):
        sample_s = seconds[side] / samples[side].total()
        for stack, count in _without_lines(samples[side]).items():
            own[_names(stack)][at] += count * sample_s
    whole: dict[tuple[str, ...], float] = defaultdict(float)
    for names, times in own.items():
        for depth in range(1, len(names) + 1):
            whole[names[:depth]] += sum(times)
    kept = set(sorted(whole, key=lambda names: (-whole[names], len(names)))[:_MOST_BOXES])

    def shown(names: tuple[str, ...]) -> tuple[str, ...]:
        while names and names not in kept:
            names = names[:-1]
        return names

    for names, members in groupby(sorted(own, key=shown), shown):
        before, after = map(sum, zip(*map(own.__getitem__, members), strict=True))
        yield Stack(frames=names, baseline=float(f"{before:.4g}"), candidate=float(f"{after:.4g}"))


def _innermost(samples: Samples) -> Samples:
    return gathered((stack[-1:], count) for stack, count in samples.items())


def _without_lines(samples: Samples) -> Samples:
    return gathered(
        (tuple(Frame(*frame[:2]) for frame in stack), count) for stack, count in samples.items()
    )


def _names(stack: tuple[Frame, ...]) -> tuple[str, ...]:
    """A call from within itself is counted with the outer one, or recursion would fill a graph."""
    names: list[str] = []
    for frame in stack:
        name = f"{frame.function} ({frame.path})" if frame.path else frame.function
        names[names.index(name) if name in names else len(names) :] = [name]
    return tuple(names)
