"""Carrying out each request in a fork, so that none of them sees what another has done."""

from __future__ import annotations

import atexit
import mmap
import os
import signal
import sys

from .messages import load, save, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

RUN, QUIT = b"r", b"q"


class ForkServer:
    """A request gains `keep`. Calling that leaves a copy of the process as it then is.

    The copy serves the requests that follow, for as long as they have the same `setup`.
    Successive requests with the same `row` are carried out by one process.
    """

    def __init__(self, folder: str, carry_out: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        self._folder, self._carry_out = folder, carry_out
        self._wake = os.open(f"{folder}/wake", os.O_RDWR)
        self._done = os.open(f"{folder}/done", os.O_WRONLY)
        # Shared by all forks. It is set when a copy is made, which holds the pipe `_copy` open.
        self._has_copy, self._copy = mmap.mmap(-1, 1), -1
        # Also shared. It is set while a fork has announced the report of its latest request.
        self._announced = mmap.mmap(-1, 1)

    def serve(self, *, fresh: bool) -> None:
        """With `fresh`, or if a fork would lose threads, one request is served in this process."""
        forks = not fresh and _can_fork()
        send(self._done, forks)
        if forks:
            self._serve_in_forks(None, _what_forks_share())
        elif os.read(self._wake, 1) == RUN:
            self._answer_row(load(f"{self._folder}/request"))
            self._announce(0)

    def _serve_in_forks(self, setup: object, restore: Callable[[], None]) -> None:
        kept = self._copy
        while (order := os.read(self._wake, 1)) == RUN:
            request = load(f"{self._folder}/request")
            if setup is not None and request.get("setup") != setup:
                break
            _flush()
            self._announced[0] = 0
            copies, self._copy = os.pipe()
            if (pid := os.fork()) == 0:
                try:
                    os.setpgid(0, 0)
                    if setup is not None:
                        os.close(kept)
                    restore()
                    # Those of the import are for the process that made it.
                    atexit._clear()
                    self._answer_row({**request, "keep": self._keep})
                    _run_exit_functions()
                finally:
                    exit_at_once(0)
            os.close(self._copy)
            status = os.waitpid(pid, 0)[1]
            _kill_group(pid)
            has_copy, self._has_copy[0] = self._has_copy[0], 0
            self._announce(os.waitstatus_to_exitcode(status))
            if has_copy:
                os.read(copies, 1)
            os.close(copies)
        # It was meant for the process that this one is a copy of.
        os.write(self._wake, order)

    def _answer_row(self, request: dict[str, Any]) -> None:
        row = request.get("row")
        while request.get("row") == row:
            self._announced[0] = 0
            save(f"{self._folder}/report", self._carry_out(request))
            if not row:
                return
            _flush()
            self._announce(0)
            order = os.read(self._wake, 1)
            request = load(f"{self._folder}/request") if order == RUN else {}
        # It was meant for the process that this one is a fork of.
        os.write(self._wake, order)

    def _announce(self, status: int) -> None:
        if not self._announced[0]:
            self._announced[0] = 1
            send(self._done, status)

    def _keep(self, setup: object) -> None:
        if not _can_fork():
            return
        _flush()
        restore = _what_forks_share()
        # Twice, so that the copy is no child of the process that is about to be timed.
        if (pid := os.fork()) == 0:
            try:
                os.setpgid(0, 0)
                self._has_copy[0] = 1
                if os.fork() == 0:
                    self._serve_in_forks(setup, restore)
            finally:
                exit_at_once(0)
        os.waitpid(pid, 0)
        os.close(self._copy)


def _can_fork() -> bool:
    """A fork loses threads. A pool that handles forks, as OpenBLAS's does, stops its own."""
    # Only Linux is known to fork safely after a large import.
    if not os.path.isdir("/proc/self/task"):
        return False
    if len(os.listdir("/proc/self/task")) > 1:
        if (pid := os.fork()) == 0:
            os._exit(0)
        os.waitpid(pid, 0)
    return len(os.listdir("/proc/self/task")) == 1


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


def _run_exit_functions() -> None:
    """In Python's own order: one may join the processes that a pool's thread has to stop first."""
    if atexit._ncallbacks():
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()


def _kill_group(pid: int) -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        os.killpg(pid, signal.SIGKILL)
    except OSError:
        pass


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not getattr(stream, "closed", False):
            stream.flush()


def exit_at_once(status: int) -> NoReturn:
    try:
        _flush()
    finally:
        os._exit(status)
