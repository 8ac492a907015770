"""What a build left running, and how that has ended since. Only Linux tells of the latter."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from perfwatch.measure.process.observer import child_finder

# Counted from the state, which follows the name in /proc/PID/stat.
_EXIT_CODE_FIELD = 49


@dataclass(frozen=True)
class Leftovers:
    # The statuses and commands of the background jobs that failed before the build's shell ended.
    failed: tuple[tuple[int, str], ...] = ()
    pids: frozenset[int] = frozenset()

    def failures(self) -> Iterator[tuple[int, str]]:
        """The launcher adopts these processes and reaps none, so their statuses can be read."""
        yield from self.failed
        for pid in sorted(self.pids):
            with suppress(OSError):
                stat = Path(f"/proc/{pid}/stat").read_text(errors="replace")
                name, _, rest = stat.partition("(")[2].rpartition(")")
                fields = rest.split()
                if fields[0] == "Z" and (code := int(fields[_EXIT_CODE_FIELD])):
                    status = os.waitstatus_to_exitcode(code)
                    yield (status if status > 0 else 128 - status), name


def children_of(pid: int) -> frozenset[int]:
    return frozenset(child_finder()(pid))
