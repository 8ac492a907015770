"""The plugin that lists the tests, and serves requests where pytest would run them."""

from __future__ import annotations

import atexit
import gc
import os
import threading
from contextlib import suppress

import pytest

from ..actions import Actions
from ..endings import Unmeasurable
from ..forks import ForkServer
from ..function import numbered, without_places
from ..loaded import loaded_files
from ..meter import has_children, threads_are_busy
from .databases import DatabasesPlugin
from .fixture import BenchmarkFixture
from .givens import Givens
from .item import ProtocolPlugin, RepeatedTest, summary
from .others import MARKERS
from .plain import PlainTest, is_plain
from .probed_visit import ProbedVisit
from .recorded_visit import RecordedVisit
from .trial import TrialVisit
from .visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..recording import Recorder
    from ..turns import Turns
    from .calls import CallTracer

_SOURCES = (".py", ".pyi", ".pyx", "pyproject.toml", "setup.cfg")


class SessionPlugin(Actions):
    def __init__(
        self,
        folder: str,
        start: dict[str, Any],
        recorder: Recorder | None,
        on_collected: Callable[[], None],
        tracer: CallTracer | None,
    ) -> None:
        self._on_collected, self._tracer = on_collected, tracer
        self._folder, self._start, self._recorder = folder, start, recorder
        self._tests: dict[str, pytest.Item] = {}
        # By their function's id, in the order of collection.
        self._variants: dict[str, list[pytest.Item]] = {}
        self._broken: dict[str, dict[str, str]] = {}
        self._others = 0
        self._protocol = ProtocolPlugin()
        self.databases = DatabasesPlugin(folder, start, recorder)
        self._cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        self.served = self._in_row = False

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(request, self._visit.use)

    @pytest.fixture
    def codspeed_benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(request, self._visit.use)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._rootpath = session.config.rootpath
        if self._start["files"]:
            root = self._start["root"]
            session.config.args = [os.path.join(root, file) for file in self._start["files"]]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            file = self._relative(self._rootpath / report.nodeid.partition("::")[0])
            self._broken[file] = {"problem": summary(report), "output": report.longreprtext[-2000:]}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.config.option.collectonly:
            return None
        self._on_collected()
        self._name_tests(session)
        # Last, so that it comes before a plugin that would run a failed test again.
        session.config.pluginmanager.register(self._protocol)
        if self._recorder:
            self._recorder.end_import()
        # A collection would touch every object, and so make a fork copy all of its memory.
        gc.freeze()
        gc.enable()
        self.served = True
        ForkServer(self._folder, self.carry_out).serve(fresh=self._start["fresh"])
        return True

    def _name_tests(self, session: pytest.Session) -> None:
        """The same in every process and on both sides, as far as the ids allow."""
        options, items = session.config.option, session.items
        if options.benchmark_only or options.codspeed:
            items = list(filter(_is_benchmark, items))
        tests = list(filter(_is_test, items))
        names = numbered([without_places(test.nodeid, self._start["root"]) for test in tests])
        self._tests, self._others = dict(zip(names, tests)), len(items) - len(tests)  # noqa: B905
        for test in tests:
            self._variants.setdefault(_function_id(test), []).append(test)

    def _discover(self, request: dict[str, Any]) -> dict[str, Any]:
        if problem := self.databases.problem(list(self._tests.values())):
            return {"problem": problem, "output": ""}
        positions = {
            item: at for variants in self._variants.values() for at, item in enumerate(variants)
        }
        givens, root = Givens(self._start["root"]), self._start["root"] + os.sep
        tests = [
            (name, self._relative(item.path), _function_id(item), positions[item], *givens.of(item))
            for name, item in self._tests.items()
        ]
        own = (file[len(root) :] for file in loaded_files() if file.startswith(root))
        loaded = [file for file in own if "-packages" not in file]
        return {"tests": tests, "broken": self._broken, "others": self._others, "loaded": loaded}

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        test, threads = self._find(request), threading.active_count()
        if self._recorder:
            return self._record(test, request, turns, self._recorder)
        if request["row"]:
            self._join_row(request)
        if request["action"] == "try":
            self._visit: Visit = TrialVisit(test, request, turns, self._tracer)
        elif request["action"] == "probe":
            self._visit = ProbedVisit(test, request, turns)
        else:
            self._visit = Visit(test, request, turns)
        report = self._visit.report(self._start["seed"] + request["attempt"])
        # Their work would be charged to the tests that follow.
        left_threads = threading.active_count() > threads and threads_are_busy()
        return {**report, "ends_row": left_threads or has_children()}

    def _join_row(self, request: dict[str, Any]) -> None:
        """An earlier test may have held the process to another core than this one's."""
        if self._cores:
            core = request.get("core")
            for thread in os.listdir("/proc/self/task"):
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), self._cores if core is None else {core})

    def _record(
        self, test: RepeatedTest, request: dict[str, Any], turns: Turns, recorder: Recorder
    ) -> dict[str, Any]:
        """A stale record ends the row, and the test is then recorded again."""
        recorder.next_case()
        if recorder.is_done:
            return {}
        self._visit = RecordedVisit(test, request, turns, recorder)
        with recorder.watching():
            self._visit.report(self._start["seed"])
        return {"ends_row": recorder.is_stale}

    def _find(self, request: dict[str, Any]) -> RepeatedTest:
        name, function, position = request["test"]
        # An id may hold the time of day, or another value that no seed fixes.
        variants = self._variants.get(function, [])[position:]
        if (item := self._tests.get(name) or next(iter(variants), None)) is None:
            raise Unmeasurable("was not collected this time. Check that its file can be run alone.")
        if request["row"] and not self._in_row:
            self._in_row = True
            atexit.register(item.session._setupstate.teardown_exact, None)
        kind = PlainTest if self._in_row and is_plain(item, self._start["root"]) else RepeatedTest
        return kind(item, self._protocol, in_row=self._in_row)

    def _relative(self, path: os.PathLike[str]) -> str:
        return os.path.relpath(path, self._start["root"])


def _is_benchmark(item: pytest.Item) -> bool:
    """The fixtures have the names of the markers."""
    fixtures = getattr(item, "fixturenames", ())
    return any(name in fixtures or item.get_closest_marker(name) for name in MARKERS)


def _is_test(item: pytest.Item) -> bool:
    """Not one that is made from the project's source, as a linter's or a docstring's is.

    The sides cannot be given one version of it, so a longer file would read as slower code.
    """
    in_test_module = type(item.getparent(pytest.Module)) is pytest.Module
    return (
        isinstance(item, pytest.Function) or in_test_module or not item.path.name.endswith(_SOURCES)
    )


def _function_id(item: Any) -> str:
    return f"{item.parent.nodeid}::{getattr(item, 'originalname', item.name)}"
