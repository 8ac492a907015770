"""Bursts of CPU and memory load. Ends when its input closes, so it cannot outlive its parent."""

import os
import random
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def bursts(seed: int) -> Iterator[None]:
    """One process a core. They share the seed, so their bursts coincide."""
    command = [sys.executable, __file__, str(seed)]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0))
            for _ in os.sched_getaffinity(0)
        ]
        yield
        if any(process.poll() is not None for process in processes):
            sys.exit("The load ended early, so the last trials are not stored. Run again.")


def disturb(seed: str) -> None:
    chance = random.Random(seed)
    block = bytearray(b"x") * (32 << 20)
    busy = chance.random() < 0.5
    until = time.monotonic()
    while True:
        until += chance.uniform(0.2, 2.0)
        while (left := until - time.monotonic()) > 0:
            if select.select([sys.stdin], [], [], 0 if busy else left)[0]:
                return
            if busy:
                bytes(block)
        busy = not busy


if __name__ == "__main__":
    disturb(sys.argv[1])
