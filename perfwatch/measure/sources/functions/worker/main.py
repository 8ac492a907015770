"""Imports one module of a suite, then carries out each request in a fork of itself.

It shares a folder with perfwatch. A byte on the FIFO `wake` announces the file `request`, and a
message on the FIFO `done` announces the file `report`.
"""

from __future__ import annotations

import atexit
import os
import signal
import sys

from .actions import Suite
from .messages import load, save, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

RUN, QUIT = b"r", b"q"


def main(folder: str) -> None:
    # Runs last, and saves the time that freeing a large import takes.
    atexit.register(_exit, 0)
    start = load(f"{folder}/start")
    serve(folder, Suite(start, folder).carry_out, fresh=start["fresh"])


def serve(
    folder: str, carry_out: Callable[[dict[str, Any]], dict[str, Any]], *, fresh: bool
) -> None:
    """With `fresh`, or if a fork would lose threads, it carries out one request in this process."""
    wake, done = os.open(f"{folder}/wake", os.O_RDONLY), os.open(f"{folder}/done", os.O_WRONLY)
    forks = not fresh and _threads_after_fork() == 1
    restore = _what_forks_share() if forks else None
    send(done, forks)
    while os.read(wake, 1) == RUN:
        request = load(f"{folder}/request")
        if restore is None:
            save(f"{folder}/report", carry_out(request))
            send(done, 0)
            return
        _flush()
        if (pid := os.fork()) == 0:
            try:
                os.setpgid(0, 0)
                restore()
                save(f"{folder}/report", carry_out(request))
            finally:
                _exit(0)
        status = os.waitpid(pid, 0)[1]
        _kill_group(pid)
        send(done, os.waitstatus_to_exitcode(status))


def _threads_after_fork() -> int:
    """A pool that handles forks, such as OpenBLAS's, stops its threads for the first one."""
    if not os.path.isdir("/proc/self/task"):
        # Only Linux is known to fork safely after a large import.
        return 0
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    return len(os.listdir("/proc/self/task"))


def _what_forks_share() -> Callable[[], None]:
    """A function that lets a fork start as a fresh import would."""
    positions = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and os.path.isfile(f"/proc/self/fd/{descriptor}"):
            positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    # Python seeds it anew in each fork, which undoes a suite's own `random.seed`.
    random = sys.modules.get("random")
    state = random and random.getstate()

    def restore() -> None:
        for descriptor, position in positions.items():
            os.lseek(descriptor, position, os.SEEK_SET)
        if random:
            random.setstate(state)

    return restore


def _kill_group(pid: int) -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        os.killpg(pid, signal.SIGKILL)
    except OSError:
        pass


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not getattr(stream, "closed", False):
            stream.flush()


def _exit(status: int) -> None:
    try:
        _flush()
    finally:
        os._exit(status)
