"""A token that the two sides' workers pass through FIFOs. If one dies, the other goes on alone."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Turns:
    def __init__(self, ends: Sequence[int], leads: bool) -> None:
        """`ends` are the descriptors to read and to write, or none for a worker that is alone."""
        self.ends, self.leads, self.sent = list(ends), leads, 0
        _current[:] = [self]

    @classmethod
    def meeting(cls, fifos: Sequence[str], leads: bool) -> Turns:
        modes = (os.O_RDONLY, os.O_WRONLY) if leads else (os.O_WRONLY, os.O_RDONLY)
        ends = [os.open(path, modes[at]) for at, path in enumerate(fifos)]
        return cls(ends if leads else ends[::-1], leads)

    def meet(self) -> None:
        """Return once the other side has come as far."""
        self._hand_over()
        self._wait()

    def __enter__(self) -> None:
        """The other side rests during the block, and has a turn for each of this side's."""
        if not self.leads:
            self._wait()

    def __exit__(self, *_: object) -> None:
        self._hand_over()
        if self.leads:
            self._wait()

    def leave(self) -> None:
        while self.ends:
            os.close(self.ends.pop())

    def _wait(self) -> None:
        if self.ends and not os.read(self.ends[0], 1):
            self.leave()

    def _hand_over(self) -> None:
        try:
            if self.ends:
                self.sent += os.write(self.ends[1], b".")
        except BrokenPipeError:
            self.leave()


def _leave_in_child() -> None:
    """A forked child that outlived this process would keep the other side waiting."""
    for turns in _current:
        turns.leave()


_current: list[Turns] = []
os.register_at_fork(after_in_child=_leave_in_child)
