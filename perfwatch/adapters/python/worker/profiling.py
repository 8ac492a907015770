"""Having py-spy sample this process.

A copy of this file is the `sitecustomize` of a Python command, where it has no neighbours.
It imports little, since what it loads would be missing from the command's profile.
"""

from __future__ import annotations

import atexit
import os
import sys

if __package__:
    from .clock import perf_counter
else:
    from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .meter import Meter

# The folder for the samples. It turns profiling on.
FOLDER = "PERFWATCH_PROFILE"
PY_SPY = "PERFWATCH_PROFILE_PY_SPY"
# The seconds of calls that are wanted, and the most that they may take with their setups.
WANTED_S, LONGEST_S = "PERFWATCH_PROFILE_WANTED", "PERFWATCH_PROFILE_LONGEST"
# With --idle a wait counts, as it does on perfwatch's clock.
_RECORD = ("record", "--format=raw", "--full-filenames", "--idle", "--rate=500")
_BATCHES = 4
_PR_SET_PTRACER, _SIGINT = 0x59616D61, 2


class Sampling:
    """Leaves NAME.folded, py-spy's complaints in NAME.log, and two durations in NAME.seconds."""

    def __init__(self, folder: str) -> None:
        """Returns once py-spy is sampling, or has given up."""
        self._begun, self._owner = perf_counter(), os.getpid()
        self._name = f"{folder}/{self._owner}-{len(os.listdir(folder))}"
        _let_children_read_memory()
        self._said, says = os.pipe()
        program = os.environ[PY_SPY]
        self._spy = os.posix_spawn(
            program,
            [program, *_RECORD, f"--pid={self._owner}", f"--output={self._name}.folded"],
            {},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, says, 1),
                (os.POSIX_SPAWN_OPEN, 2, f"{self._name}.log", os.O_WRONLY | os.O_CREAT, 0o600),
            ],
        )
        os.close(says)
        os.read(self._said, 1)
        self._attached = perf_counter()

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        sampled_s = perf_counter() - self._attached
        os.kill(self._spy, _SIGINT)
        while os.read(self._said, 4096):
            pass
        os.waitpid(self._spy, 0)
        os.close(self._said)
        with open(f"{self._name}.seconds", "w") as file:
            file.write(f"{sampled_s} {perf_counter() - self._begun}")


def profile_calls(meter: Meter, number: int, *, repeats: bool) -> dict[str, Any]:
    """In several batches, whose differences show how far the samples can be trusted."""
    wanted_s, longest_s = (float(os.environ[name]) / _BATCHES for name in (WANTED_S, LONGEST_S))
    for batch in range(1, _BATCHES + 1 if repeats else 2):
        if meter.wall_s > batch * wanted_s:
            continue
        sampling = Sampling(os.environ[FOLDER])
        try:
            end = perf_counter() + longest_s
            meter.sample(number)
            while repeats and meter.wall_s < batch * wanted_s and perf_counter() < end:
                meter.sample(number)
        finally:
            sampling.stop()
    return meter.report()


def _let_children_read_memory() -> None:
    """Ubuntu otherwise allows that only to a process's ancestors and to root."""
    import ctypes

    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getpid(), 0, 0, 0)))


def _profile_until_exit() -> None:
    sys.path.remove(os.path.dirname(__file__))
    # The `sitecustomize` that this one hides has to run too.
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own
    # A Python that this one starts is a wait in this profile, and needs none of its own.
    if folder := os.environ.pop(FOLDER, None):
        atexit.register(Sampling(folder).stop)


if __name__ == "sitecustomize":
    _profile_until_exit()
