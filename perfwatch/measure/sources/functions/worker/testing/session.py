"""The plugin that lists the tests, and serves requests where pytest would run them."""

from __future__ import annotations

import gc
import os
import re
from collections import Counter
from time import perf_counter

import pytest

from ..actions import Actions
from ..function import Skipped, Unusable
from ..main import serve
from .fixture import BenchmarkFixture
from .item import Test, summary
from .others import MARKERS
from .visit import RecordedVisit, Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ..recording import Recorder
    from ..turns import Turns

# After this long a row of tests is reported, to stay well within the timeout of one run.
_ROW_S = 2.0
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Session(Actions):
    def __init__(
        self,
        folder: str,
        start: dict[str, Any],
        recorder: Recorder | None,
        on_collected: Callable[[], None],
    ) -> None:
        self._on_collected = on_collected
        self._folder, self._start, self._recorder = folder, start, recorder
        self._tests: dict[str, pytest.Function] = {}
        # By their function's id, in the order of collection.
        self._variants: dict[str, list[pytest.Function]] = {}
        self._broken: dict[str, dict[str, str]] = {}
        self._others = 0
        self.served = False

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(request.node.nodeid, self._visit.use)

    @pytest.fixture
    def codspeed_benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(request.node.nodeid, self._visit.use)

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
        if self._recorder:
            self._recorder.next_case()
        # A collection would touch every object, and so make a fork copy all of its memory.
        gc.freeze()
        self.served = True
        serve(self._folder, self.carry_out, fresh=self._start["fresh"])
        return True

    def _name_tests(self, session: pytest.Session) -> None:
        """The same in every process and on both sides, as far as the ids allow."""
        options, seen = session.config.option, Counter[str]()
        only_benchmarks = options.benchmark_only or options.codspeed
        for item in session.items:
            if only_benchmarks and not _is_benchmark(item):
                continue
            if not isinstance(item, pytest.Function):
                self._others += 1
                continue
            name = _ADDRESS.sub("", item.nodeid.replace(self._start["root"], "{root}"))
            seen[name] += 1
            self._tests[name if seen[name] == 1 else f"{name} ({seen[name]})"] = item
            self._variants.setdefault(_function_id(item), []).append(item)

    def _discover(self, request: dict[str, Any]) -> dict[str, Any]:
        positions = {
            item: at for variants in self._variants.values() for at, item in enumerate(variants)
        }
        tests = [
            (name, self._relative(item.path), _function_id(item), positions[item])
            for name, item in self._tests.items()
        ]
        return {"tests": tests, "broken": self._broken, "others": self._others}

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if self._recorder:
            return {"records": list(self._records(self._recorder, request, turns))}
        self._visit = Visit(self._find(*request["test"]), request, turns)
        return self._visit.report(self._start["seed"] + request["attempt"])

    def _records(self, recorder: Recorder, request: dict[str, Any], turns: Turns) -> Iterator[Any]:
        """In a row, as pytest runs them: a fork for each would cost ten times as much.

        It ends once changed code has run, so that no later test can find its result in a cache.
        """
        if recorder.reached:
            yield from [recorder.record()] * len(request["tests"])
            return
        end = perf_counter() + _ROW_S
        for test in request["tests"]:
            recorder.next_case()
            try:
                self._visit = RecordedVisit(self._find(*test), request, turns, recorder)
                with recorder.watching():
                    self._visit.report(self._start["seed"])
                yield recorder.record()
            except (Skipped, Unusable):
                yield None
            if recorder.reached or perf_counter() > end:
                return

    def _find(self, name: str, function: str, position: int) -> Test:
        # An id may hold the time of day, or another value that no seed fixes.
        variants = self._variants.get(function, [])[position:]
        if (item := self._tests.get(name) or next(iter(variants), None)) is None:
            raise Unusable("was not collected this time. Check that its file can be run alone.")
        return Test(item)

    def _relative(self, path: os.PathLike[str]) -> str:
        return os.path.relpath(path, self._start["root"])


def _is_benchmark(item: pytest.Item) -> bool:
    """The fixtures have the names of the markers."""
    fixtures = getattr(item, "fixturenames", ())
    return any(name in fixtures or item.get_closest_marker(name) for name in MARKERS)


def _function_id(item: pytest.Function) -> str:
    return f"{item.parent.nodeid}::{item.originalname}"  # type: ignore[union-attr]
