"""Running one test again and again, each time with new function-scoped fixtures."""

from __future__ import annotations

from functools import partial, wraps
from inspect import isasyncgenfunction, isawaitable, iscoroutinefunction, isgeneratorfunction
from threading import get_ident
from types import GeneratorType

import pytest
from _pytest.runner import runtestprotocol

from ..endings import SkipRequested, Unmeasurable
from ..timed import Timed
from .output import forget_output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..meter import Meter

    # Is given the test's body, and calls it once.
    Around = Callable[[Callable[[], object]], object]

_MOST_OUTPUT = 2000
NOT_TIMED = "did not get to what is timed. Make it do so in every run."


class ProtocolPlugin:
    """The plugin that takes over from pytest's own way to run a test, and hears of subtests."""

    def __init__(self) -> None:
        self.failures: list[pytest.TestReport] = []

    def carry_out(self, item: pytest.Item, work: Callable[[], None], *, in_row: bool) -> None:
        """In a row, fixtures of a wider scope are left for the next test, as pytest leaves them."""
        self._work, self._in_row, self.failures = work, in_row, []
        self._error: Exception | None = None
        self.refusal: Unmeasurable | None = None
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

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        """The worker's own complaint needs none of pytest's words."""
        if call.excinfo and isinstance(call.excinfo.value, Unmeasurable):
            self.refusal = call.excinfo.value


class RepeatedTest(Timed):
    """The clock goes round its body only once a call has shown that the body does all the work.

    Otherwise it is `awaited`, and the clock goes round all that its item does to run it.
    """

    def __init__(self, item: Any, protocol: ProtocolPlugin, *, in_row: bool) -> None:
        # Looked up at each call, since pytest-django replaces it while a class's tests run.
        super().__init__(vars(item).get("runtest") or (lambda: type(item).runtest(item)))
        self._item, self._protocol, self._in_row = item, protocol, in_row
        self.awaited = None
        if isinstance(item, pytest.Function):
            # Each of pytest's reports asks for it, and to find the line takes longer than a test.
            vars(item).setdefault("location", (item.nodeid.partition("::")[0], 0, item.name))
        # A doctest's run empties its globals.
        self._globals = dict(item.dtest.globs) if hasattr(item, "dtest") else None

    def within_protocol(self, work: Callable[[], None]) -> None:
        """There plugins have wrapped the test, as pytest does with its filters of warnings."""
        try:
            self._protocol.carry_out(self._item, work, in_row=self._in_row)
        finally:
            self._item.runtest = self.call

    def given(self) -> list[object]:
        """Its parameters and the values of its fixtures, while it runs."""
        names = getattr(getattr(self._item, "_fixtureinfo", None), "argnames", ())
        return [self._item.funcargs.get(name) for name in names]

    def lending(self, work: Callable[[], None]) -> None:
        """`lend` is called only within `work`."""
        work()

    def lend(self, meter: Meter, number: int) -> None:
        for _ in range(number):
            self._lend_once(lambda body: meter.time_calls(body, 1))
            forget_output()

    def run(self, around: Around = lambda body: body()) -> None:
        """Raises SkipRequested or Unmeasurable unless the test passes."""
        self._run_as(partial(self._call, around))

    def _lend_once(self, around: Around) -> None:
        self.run(around)

    def _run_as(self, runtest: Callable[[], None]) -> None:
        item = self._item
        item.runtest = runtest
        # With the parent as the next item, fixtures of a wider scope are kept.
        reports = runtestprotocol(item, log=False, nextitem=item.parent)
        if self._globals:
            item.dtest.globs.update(self._globals)
        for report in (*reports, *self._protocol.failures):
            if report.failed:
                raise self._protocol.refusal or _failure(report)
        for report in reports:
            if report.skipped:
                raise SkipRequested(_reason(report))

    def _call(self, around: Around) -> None:
        if self.awaited or not has_plain_body(self._item):
            self.awaited = True
            around(self.call)
        elif self.awaited is None:
            around(self._try_body)
        elif not self._body_does_it(around):
            raise Unmeasurable(NOT_TIMED)

    def _try_body(self) -> None:
        self.awaited = not self._body_does_it(lambda body: body())

    def _body_does_it(self, around: Around) -> bool:
        """Runs the test. Whether its body was called once, in this thread, and left no work."""
        item, function, thread, done = self._item, self._item.obj, get_ident(), []

        @wraps(function)
        def wrapped(*args: object, **kwargs: object) -> object:
            returned: list[object] = []
            around(lambda: returned.append(function(*args, **kwargs)))
            result = returned[0] if returned else None
            goes_on = isawaitable(result) or isinstance(result, GeneratorType)
            done.append(get_ident() == thread and not goes_on)
            return result

        item.obj = wrapped
        # A runner of unittest's kind takes the method from its TestCase.
        case = getattr(function, "__self__", None)
        methods = vars(case) if hasattr(case, "_testMethodName") else {}
        methods[item.name] = wrapped
        try:
            self.call()
        finally:
            item.obj = function
            methods.pop(item.name, None)
        return done == [True]


def has_plain_body(item: pytest.Item) -> bool:
    """Plugins know their tests by the kind of function, which a wrapper would hide."""
    kinds = (iscoroutinefunction, isasyncgenfunction, isgeneratorfunction)
    return isinstance(item, pytest.Function) and not any(kind(item.obj) for kind in kinds)


def _reason(skip: Any) -> str:
    if hasattr(skip, "wasxfail"):
        return ": ".join(filter(None, ("it is expected to fail", skip.wasxfail)))
    text = skip.longrepr[2] if isinstance(skip.longrepr, tuple) else skip.longreprtext
    return str(text).removeprefix("Skipped").strip(": \n") or "no reason was given"


def _failure(report: Any) -> Unmeasurable:
    problem = f"failed with {summary(report)}. Run it alone with pytest to see why."
    return Unmeasurable(problem, report.longreprtext[-_MOST_OUTPUT:])


def summary(report: Any) -> str:
    """The line of a failure that names its exception."""
    lines = report.longreprtext.splitlines() or ["no message"]
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    marked = [line[1:] for line in lines if line.startswith("E ")]
    return f"{(crash.splitlines() or marked or lines)[0].strip().rstrip('.'):.200}"
