"""Which changed statements run, and in which part of a case."""

from __future__ import annotations

import builtins
import mmap
import sys
from contextlib import contextmanager
from time import process_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

# The built-in function that a changed statement calls first, with its number.
NOTE = "__perfwatch_ran__"
# In place of a column, it marks what a `def` computes as it defines its function.
DEFINING = -1
# `LATER` is a call like those that are timed. `ELSEWHERE` is all that has no name of its own.
IMPORT, FIXTURES, FIRST, LATER, ELSEWHERE = "import", "fixtures", "first", "later", "elsewhere"


def reading(number: int) -> int:
    """Stands for a read of the value that this statement set, and the other way round."""
    return ~number


class LineLog:
    def __init__(self, statements: int) -> None:
        # A child that a case forks sets a byte for each number, and those of reads count back.
        self._statements, self._of_children = statements, mmap.mmap(-1, 2 * statements + 1)
        self._ran: dict[str, set[int]] = {}
        self._seconds: dict[str, float] = {}
        self._phase, self._since = IMPORT, process_time()
        # The phases in which a module was loaded.
        self._importing: set[str] = set()
        self._modules = len(sys.modules)
        self.enter(IMPORT)

    def enter(self, phase: str) -> None:
        """A phase keeps the lines of all its turns, and the time of its longest."""
        now = process_time()
        while (at := self._of_children.find(b"\1", 0)) >= 0:
            self._of_children[at] = 0
            number = at if at < self._statements else at - len(self._of_children)
            self._ran.setdefault(self._phase, set()).add(number)
        self._seconds[self._phase] = max(self._seconds.get(self._phase, 0), now - self._since)
        self._importing.update([self._phase] * (len(sys.modules) > self._modules))
        self._phase, self._since, self._modules = phase, now, len(sys.modules)
        setattr(builtins, NOTE, self._ran.setdefault(phase, set()).add)

    def pass_to_parent(self) -> None:
        """In a fork, which will make no report of its own."""
        setattr(builtins, NOTE, lambda number: self._of_children.__setitem__(number, 1))

    @property
    def has_any(self) -> bool:
        return any(self._ran.values())

    def during(self, phase: str, call: Callable[[], object]) -> None:
        self.enter(phase)
        try:
            call()
        finally:
            self.enter(ELSEWHERE)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For work that is done once for all processes, so that no clock will go round it."""
        phase = self._phase
        self.enter(ELSEWHERE)
        try:
            yield
        finally:
            self.enter(phase)

    def note_later_call(
        self, call: Callable[[], object], renew: Callable[[], object] | None
    ) -> None:
        """Timing repeats a setup, which can be slow, only if the call uses up what it made."""
        try:
            self.during(LATER, call)
            is_used_up = bool(self._ran[FIRST] - self._ran[LATER])
        except Exception:
            is_used_up = True
        if is_used_up and renew:
            self.disown(LATER)
            renew()
            self.during(LATER, call)

    def disown(self, *phases: str) -> None:
        """What ran in these turns out to be nothing that a clock could go round."""
        self.enter(ELSEWHERE)
        for phase in phases:
            self._ran[ELSEWHERE] |= self._ran.pop(phase, set())

    def take(self) -> dict[str, tuple[list[int], float, bool]]:
        """For each phase since the last call: its statements, its seconds, and if it imported."""
        self.enter(ELSEWHERE)
        found = {
            phase: (list(ran), self._seconds.get(phase, 0), phase in self._importing)
            for phase, ran in self._ran.items()
        }
        self._ran, self._seconds, self._importing = {}, {}, set()
        self.enter(ELSEWHERE)
        return found
