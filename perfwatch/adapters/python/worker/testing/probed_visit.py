"""Running a test for a probe, which chooses how often, and what goes round its body."""

from __future__ import annotations

from ..meter import Meter
from ..probes import probe
from .visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..probes import Around
    from .fixture import BenchmarkTarget


class _Borrower(Meter):
    """Takes the body that a test lends for timing."""

    def __init__(self, around: Around) -> None:
        self._around = around

    def time_calls(self, call: Callable[..., object], number: int) -> None:
        self._around(call)


class ProbedVisit(Visit):
    def _act(self) -> None:
        self._test.lending(lambda: self._found.update(probe(self._request, self._run_once)))

    def _run_once(self, around: Around) -> None:
        self._target = None
        self._test.lend(_Borrower(around), 1)

    def _act_on(self, target: BenchmarkTarget) -> None:
        target.checked_call(*target.arguments)
