"""Telling the processes that could run a project's code from those that only describe the system.

Many libraries call `platform.architecture` or `ctypes.util.find_library` as they are imported.
"""

from __future__ import annotations

import resource
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

STARTS_A_PROCESS = "start another process"
_ASKING = ("platform", "ctypes.util", "uuid")


class Children:
    def __init__(self) -> None:
        self._harmless = 0

    def ended(self) -> int:
        """It grows whenever a child ends, unless that was one which only described the system."""
        return _faults() - self._harmless

    def only_asks(self, event: str) -> bool:
        """For an audit hook that is told of a new process."""
        frame, popen = sys._getframe(2), None
        while frame.f_back and frame.f_globals.get("__name__") == "subprocess":
            frame, popen = frame.f_back, popen or frame.f_locals.get("self")
        if popen is None or frame.f_globals.get("__name__") not in _ASKING:
            return False
        usual = popen.wait

        def wait(timeout: float | None = None) -> object:
            before = _faults()
            try:
                return usual(timeout)
            finally:
                self._harmless += _faults() - before

        # One start may raise a second event.
        if event == "subprocess.Popen":
            popen.wait = wait
        return True


def on_new_interpreter(tell: Callable[[], object]) -> None:
    """From Python 3.12 on, hooks in Python do not get the audit event for that."""
    with suppress(ImportError):
        module = __import__(
            "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
        )
        create = module.create
        vars(module)["create"] = lambda *given, **named: (tell(), create(*given, **named))[1]


def _faults() -> int:
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
