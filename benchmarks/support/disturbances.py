"""Neighbours that a runner may have. They end when their input closes, so none is left behind."""

import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# What each neighbour does, and how many of them there are.
MACHINES = {"quiet": ("", 0), "busy disk": ("sync", 1), "eight busy loops": ("spin", 8)}


@contextmanager
def machine(name: str) -> Iterator[None]:
    work, count = MACHINES[name]
    with ExitStack() as stack:
        for _ in range(count):
            # Linux shares the cores among sessions first, and only then among processes.
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, __file__, work], stdin=subprocess.PIPE, start_new_session=True
                )
            )
        yield


def disturb(work: str) -> None:
    while not select.select([sys.stdin], [], [], 0)[0]:
        if work == "spin":
            sum(range(1_000_000))
            continue
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(bytes(1 << 20))
            os.fsync(file.fileno())


if __name__ == "__main__":
    disturb(sys.argv[1])
