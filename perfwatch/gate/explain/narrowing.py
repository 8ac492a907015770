"""From all hunks to the fewest whose undoing is enough, by delta debugging.

After A. Zeller and R. Hildebrandt, "Simplifying and isolating failure-inducing input", IEEE TSE 28,
2002. Unlike a failing test, a slowdown can be measured: hunks whose undoing gains nothing are
cleared, which is more than is known of hunks whose undoing breaks the code.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise

from perfwatch.gate.explain.slowdown import BrokenError, Undone
from perfwatch.gate.explain.tries import ENOUGH

_CLEARED = 0.25
# A hunk with this share of all the weight is worth a try of its own.
_TRIED_ALONE = 0.25
# A slowdown that needs each of this many parts of the hunks has no cause worth naming.
_SPREAD_OVER = 8


@dataclass(frozen=True)
class Clue:
    """What is known of a hunk before any try. It bears on the order of the tries alone."""

    file: str = ""
    # How likely a cause it is, against the others.
    weight: float = 1
    # Hunks with a tie in common may not work without each other.
    ties: frozenset[Hashable] = frozenset()
    # The names in its lines, which the error of a broken try may ask for.
    names: frozenset[str] = frozenset()


class Narrowing:
    """`kept` is at all times the smallest set of hunks that was seen to be enough."""

    def __init__(
        self, clues: Sequence[Clue], hunks: Undone, recovered_by: Callable[[Undone], float]
    ) -> None:
        self._clues, self._recovered_by = clues, recovered_by
        self.kept, self.share = hunks, 1.0
        # No longer suspects: their undoing gains little, or they are among those that help.
        self._cleared: set[int] = set()
        # Causes that are too small alone, and their share. They join each further try.
        self._helping, self._helped = frozenset[int](), 0.0
        self._too_little: list[Undone] = []
        self._broken: dict[Undone, Collection[str]] = {}
        self._confirmed: Undone | None = None

    def step(self) -> bool:
        """Try until something is learnt. False if there is no more to learn."""
        if self._cleared >= self.kept and self._confirmed is None:
            # Either only several together help, or an earlier try was lucky.
            self._confirmed, self.share = self.kept, self._recovered_by(self.kept)
        if self.share < ENOUGH:
            return False
        for hunks, share in filter(None, map(self._measure, self._tries())):
            if share >= ENOUGH:
                self.kept, self.share = hunks, share
                return True
            self._too_little.append(hunks)
            suspects = hunks - self._cleared
            gain = share - (self._helped if self._helping <= hunks else 0)
            if gain >= _CLEARED and len(suspects) == 1 and self._helping <= hunks:
                self._helping, self._helped = hunks, share
            elif gain >= _CLEARED or not suspects:
                continue
            self._cleared |= suspects
            return True
        return False

    def _measure(self, hunks: Undone) -> tuple[Undone, float] | None:
        """With the hunks that it takes to make the tree run. None if there is nothing to learn."""
        asked: set[str] = set()
        while hunks and hunks != self.kept and not self._is_short(hunks):
            if hunks not in self._broken:
                try:
                    return hunks, self._recovered_by(hunks)
                except BrokenError as error:
                    self._broken[hunks] = error.names
            # A name that comes again was misread, as a keyword in a syntax error is.
            names = set(self._broken[hunks]) - asked
            if not (mends := self._mends(hunks, names)):
                break
            hunks, asked = hunks | mends, asked | names
        return None

    def _mends(self, hunks: Undone, names: Iterable[str]) -> Undone:
        """For each name in the error, the first other hunk that has it, as definitions go first."""
        clues, files = self._clues, {self._clues[each].file for each in hunks}
        others = sorted(self.kept - hunks, key=lambda at: (clues[at].file not in files, at))
        having = ((at for at in others if name in clues[at].names) for name in names)
        return frozenset(at for each in having for at in islice(each, 1))

    def _is_short(self, hunks: Undone) -> bool:
        return any(hunks <= each for each in self._too_little)

    def _weight(self, hunks: Iterable[int]) -> float:
        return sum(self._clues[each].weight for each in hunks if each not in self._cleared)

    def _promise(self, unit: Undone) -> tuple[float, int]:
        """Of equally likely units the largest go first, so that small ones can even the parts."""
        return round(self._weight(unit) / len(unit), 6), len(unit)

    def _tries(self) -> Iterator[Undone]:
        """Ever smaller parts, alone and left out. Whole tangles and files break least often."""
        kept, clues = self.kept, self._clues
        likely = self._weight(kept) * _TRIED_ALONE
        alone = [frozenset([at]) for at in sorted(kept) if self._weight([at]) > likely]
        helping = self._helping & kept
        yield from (each | helping for each in sorted(alone, key=self._weight, reverse=True))
        groupings = [
            sorted(_joined(kept, ties), key=self._promise, reverse=True)
            for ties in (lambda at: clues[at].ties, lambda at: [clues[at].file], lambda at: ())
        ]
        count = 2
        while count < 2 * len(kept):
            for units in groupings:
                suspects = [unit for unit in units if self._weight(unit)]
                parts = _parts(suspects, list(map(self._weight, suspects)), count)
                yield from (part | helping for part in parts)
                others = [kept - part for part in _parts(units, [1] * len(units), count)]
                yield from reversed(others)
                if len(others) >= _SPREAD_OVER and all(map(self._is_short, others)):
                    return
            count *= 2


def _parts(units: Sequence[Undone], weights: Sequence[float], count: int) -> list[Undone]:
    """At most `count` runs of units, of about one weight. Heavy units come first."""
    if len(units) <= count:
        return list(units)
    sums = list(accumulate(weights))
    cuts = {1 + bisect_left(sums, sums[-1] * at / count) for at in range(1, count)}
    edges = sorted({0, len(units), *(min(cut, len(units) - 1) for cut in cuts)})
    return [frozenset[int]().union(*units[start:end]) for start, end in pairwise(edges)]


def _joined(hunks: Undone, ties: Callable[[int], Iterable[Hashable]]) -> Iterator[Undone]:
    """The groups of hunks that ties hold together, in the order of the diff."""
    members: dict[Hashable, list[int]] = defaultdict(list)
    for hunk in hunks:
        for tie in ties(hunk):
            members[tie].append(hunk)
    seen: set[int] = set()
    for first in sorted(hunks):
        group, waiting = set[int](), [first]
        while waiting:
            if (hunk := waiting.pop()) not in seen:
                seen.add(hunk)
                group.add(hunk)
                waiting += (other for tie in ties(hunk) for other in members.pop(tie, ()))
        if group:
            yield frozenset(group)
