"""Running one test again and again, each time with new function-scoped fixtures."""

from __future__ import annotations

from functools import partial, wraps
from inspect import isasyncgenfunction, iscoroutinefunction

import pytest
from _pytest.runner import runtestprotocol

from ..function import Skipped, Unusable
from .fixture import Timed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # Is given the test's body, and calls it once.
    Around = Callable[[Callable[[], object]], object]

_MOST_OUTPUT = 2000


class Protocol:
    """The plugin that takes over from pytest's own way to run a test, and hears of subtests."""

    def __init__(self) -> None:
        self.failures: list[pytest.TestReport] = []

    def carry_out(self, item: pytest.Item, work: Callable[[], None], *, in_row: bool) -> None:
        """In a row, fixtures of a wider scope are left for the next test, as pytest leaves them."""
        self._work, self._in_row, self.failures = work, in_row, []
        self._error: Exception | None = None
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        if self._error:
            raise self._error

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        keep_only_for = item.session._setupstate.teardown_exact
        try:
            keep_only_for(item)
            try:
                self._work()
            finally:
                if not self._in_row:
                    keep_only_for(None)
        except Exception as error:
            self._error = error
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.failures += [report] if report.failed else []


class Test(Timed):
    def __init__(self, item: pytest.Function, protocol: Protocol, *, in_row: bool) -> None:
        self._item, self._protocol, self._in_row = item, protocol, in_row
        self._runtest = item.runtest

    def within_protocol(self, work: Callable[[], None]) -> None:
        """There plugins have wrapped the test, as pytest does with its filters of warnings."""
        try:
            self._protocol.carry_out(self._item, work, in_row=self._in_row)
        finally:
            self._item.runtest = self._runtest  # type: ignore[method-assign]

    def lending(self, work: Callable[[], None]) -> None:
        """`lend` is called only within `work`."""
        work()

    def lend(self, time: Callable[[Callable[..., object], int], None], number: int) -> None:
        for _ in range(number):
            self.run(lambda body: time(body, 1))

    def run(self, around: Around = lambda body: body()) -> None:
        """Raises Skipped or Unusable unless the test passes."""
        self._run_as(partial(self._call, around))

    def _run_as(self, runtest: Callable[[], None]) -> None:
        item = self._item
        item.runtest = runtest  # type: ignore[method-assign]
        # With the parent as the next item, fixtures of a wider scope are kept.
        reports = runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
        for report in (*reports, *self._protocol.failures):
            if report.failed:
                raise _failure(report)
        for report in reports:
            if report.skipped:
                raise Skipped(_reason(report))

    def _call(self, around: Around) -> None:
        """The body alone where it can be had, since unittest's `setUp` is part of `runtest`."""
        function = self._item.obj
        if iscoroutinefunction(function) or isasyncgenfunction(function):
            around(self._runtest)
            return

        @wraps(function)
        def wrapped(*args: object, **kwargs: object) -> object:
            returned: list[object] = []
            around(lambda: returned.append(function(*args, **kwargs)))
            return returned[0] if returned else None

        self._item.obj = wrapped
        try:
            self._runtest()
        finally:
            self._item.obj = function


def _reason(skip: Any) -> str:
    if hasattr(skip, "wasxfail"):
        return ": ".join(filter(None, ("it is expected to fail", skip.wasxfail)))
    text = skip.longrepr[2] if isinstance(skip.longrepr, tuple) else skip.longreprtext
    return str(text).removeprefix("Skipped").strip(": \n") or "no reason was given"


def _failure(report: Any) -> Unusable:
    problem = f"failed with {summary(report)}. Run it alone with pytest to see why."
    return Unusable(problem, report.longreprtext[-_MOST_OUTPUT:])


def summary(report: Any) -> str:
    """The line of a failure that names its exception."""
    lines = report.longreprtext.splitlines() or ["no message"]
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    marked = [line[1:] for line in lines if line.startswith("E ")]
    return f"{(crash.splitlines() or marked or lines)[0].strip().rstrip('.'):.200}"
