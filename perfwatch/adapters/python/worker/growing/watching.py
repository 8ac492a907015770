"""Following a case's calls into the project. A call is known by its file, function and count."""

from __future__ import annotations

import os
import sys
import threading
from collections import Counter
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_NESTED, CO_OPTIMIZED

from .slots import size_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import CodeType, FrameType
    from typing import Any

_RESUMES = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_TESTS = ("test_", "conftest.")
# In one case: of each function, the calls that are noted; and the steps after which it ends.
_MOST_CALLS, _MOST_STEPS = 30, 200_000


class ProjectCode:
    def __init__(self, scope: Mapping[str, Any]) -> None:
        """`scope` has the `root`, the suite's `own` paths, and the `changed` lines of each file."""
        self._root, self._own = os.path.join(scope["root"], ""), tuple(scope["own"])
        self._changed = scope["changed"]
        self._known: dict[int, tuple[CodeType, tuple[str, str] | None, bool]] = {}

    def of(self, code: CodeType) -> tuple[CodeType, tuple[str, str] | None, bool]:
        """It, its file and name if it is a function of the project, and whether it changed."""
        if (known := self._known.get(id(code))) is None:
            file, name = code.co_filename[len(self._root) :], code.co_name
            is_ours = code.co_filename.startswith(self._root) and "-packages" not in file
            is_test = file.startswith(self._own) or os.path.basename(file).startswith(_TESTS)
            is_ours = is_ours and not is_test
            spans = self._changed.get(file, ()) if is_ours else ()
            is_changed = any(first <= code.co_firstlineno <= last for first, last in spans)
            key = file, getattr(code, "co_qualname", name)
            is_function = (
                is_ours
                and name.isidentifier()
                and not name.startswith("assert")
                and bool(code.co_flags & CO_OPTIMIZED)
            )
            known = self._known[id(code)] = code, key if is_function else None, is_changed
        return known


class CallCounter:
    def __init__(self, code: ProjectCode) -> None:
        self.code = code
        self._counts: Counter[tuple[str, str]] = Counter()
        self._started: set[FrameType] = set()

    def follow(self, body: Callable[[], object]) -> None:
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            body()
        finally:
            self.stop()

    def stop(self) -> None:
        threading.settrace(None)
        sys.settrace(None)

    def on_call(self, frame: FrameType, call: tuple[str, str, int]) -> None:
        raise NotImplementedError

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code, key, _ = self.code.of(frame.f_code)
        if key and frame not in self._started:
            if code.co_flags & _RESUMES:
                self._started.add(frame)
            self._counts[key] += 1
            self.on_call(frame, (*key, self._counts[key]))


class CallNotes(CallCounter):
    """The calls within which changed functions run, each with the lines that those ran."""

    def __init__(self, code: ProjectCode) -> None:
        super().__init__(code)
        self._calls: dict[FrameType, dict[str, Any]] = {}
        self._steps = 0

    def found(self) -> list[dict[str, Any]]:
        return [call for call in self._calls.values() if call["lines"]]

    def on_call(self, frame: FrameType, call: tuple[str, str, int]) -> None:
        if call[2] <= _MOST_CALLS:
            given = list(frame.f_locals.values())
            texts = (each[:2000] for each in given if type(each) in (str, bytes))
            self._calls[frame] = {
                "call": call,
                "module": str(frame.f_globals.get("__name__")),
                "size": sum(map(size_of, given)),
                "signs": {each for text in texts for each in set(text)},
                "lines": set(),
            }

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        super()._on_call(frame, event, argument)
        self._steps += 1
        if self._steps > _MOST_STEPS:
            self.stop()
        if not self.code.of(frame.f_code)[2]:
            return None
        callers, above = [], frame
        while above.f_back:
            callers += [above] if self.code.of(above.f_code)[1] else []
            above = above.f_back
        noted = [self._calls[each] for each in callers if each in self._calls]
        # A decorator's wrapper does not make the function an inner one.
        nested = [each.f_code.co_flags & CO_NESTED for each in callers]
        outermost = max((at for at, each in enumerate(nested) if not each), default=0)
        for at, each in enumerate(callers):
            self._calls.get(each, {}).update(below=at, is_inner=at < outermost)
        self._steps += len(callers)
        seen, file = set(), frame.f_code.co_filename

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            self._steps += 1
            if frame.f_lineno not in seen:
                seen.add(frame.f_lineno)
                for call in noted:
                    call["lines"].add((file, frame.f_lineno))
            return on_line if self._steps <= _MOST_STEPS else self.stop()

        return on_line


class CallStop(CallCounter):
    """Does some work as one call begins. The case then goes on as usual."""

    def __init__(self, code: ProjectCode, call: object, work: Callable[[FrameType], Any]) -> None:
        super().__init__(code)
        self._call, self._work = call, work
        self.found = None

    def on_call(self, frame: FrameType, call: tuple[str, str, int]) -> None:
        if call == self._call:
            self._call = None
            self.stop()
            self.found = self._work(frame)


def changed_lines(code: ProjectCode, work: Callable[[], object]) -> Counter[tuple[str, int]]:
    """How often it runs each line of the changed functions."""
    counts: Counter[tuple[str, int]] = Counter()

    def on_line(frame: FrameType, event: str, argument: object) -> Any:
        counts[frame.f_code.co_filename, frame.f_lineno] += 1
        return on_line

    sys.settrace(lambda frame, *_: on_line if code.of(frame.f_code)[2] else None)
    try:
        work()
    finally:
        sys.settrace(None)
    return counts
