"""Noting the calls that tests make into the project, and the files that they give it."""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, getargs, signature, unwrap
from time import process_time
from types import FunctionType
from zlib import crc32

from .values import InputSummariser, Summariser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from types import CodeType, FrameType
    from typing import Any

    from .values import Summary

_RESUMES = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
# Later calls are only counted.
_MOST_CALLS = 1000
# Python shares such values, so their identity says nothing of where they came from.
_SHARED = (type(None), bool, int, float, type, FunctionType)


class CallTracer:
    """Only the outermost calls count: those within them are the project's own doing."""

    def __init__(self, root: str, tracing: Mapping[str, Any]) -> None:
        """`tracing` has what the paths of `tests` start with, and the `data` to look out for."""
        self._root = os.path.join(root, "")
        self._tests = tuple(os.path.join(root, start) for start in tracing["tests"])
        self._data = {os.path.join(root, path): path for path in tracing["data"]}
        # For each of those that was opened, whether that was always a test's choice.
        self.reads: dict[str, bool] = {}
        self._paths: set[str] = set()
        # By `id`: what the project made, which is kept alive, and the digest of its inputs.
        self._origins: dict[int, tuple[object, int]] = {}
        # What was made for the current test. Until its body starts, calls on these build them up.
        self._building: set[int] = set()
        self._started: set[FrameType] = set()
        self._defaults: dict[CodeType, dict[str, object]] = {}
        self._inside: FrameType | None = None
        self._inputs: list[object] = []
        self._digest, self._since, self._is_on = 0, 0.0, False
        self.next_test()
        if self._data:
            sys.addaudithook(self._audit)

    def next_test(self) -> None:
        self._building.clear()
        self._started.clear()
        self._reset()

    @contextmanager
    def tracing(self) -> Iterator[None]:
        self._is_on, self._inside = True, None
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)
            self._is_on = False

    def follow(self, body: Callable[[], object]) -> dict[str, Any]:
        """The calls that a test's body makes, and how much it does apart from them."""
        self.next_test()
        start = process_time()
        body()
        total_s = process_time() - start - self._noting_s
        found = {"calls": self._calls, "number": self._count, "steps": self._steps}
        found = {**found, "total_s": total_s, "own_s": total_s - self._inside_s}
        self._reset()
        return found

    def summary(self, value: object) -> Summary:
        return Summariser(self._root, self._is_project).of(value)

    def _reset(self) -> None:
        self._calls: list[object] = []
        self._count = self._steps = 0
        self._inside_s = self._noting_s = 0.0

    def _is_project(self, file: str) -> bool:
        is_own = file.startswith(self._root) and "-packages" not in file[len(self._root) :]
        return is_own and not file.startswith(self._tests) and not file.endswith("conftest.py")

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._inside:
            return None
        code = frame.f_code
        if not self._is_project(code.co_filename):
            self._steps += 1
            return self._on_line if code.co_filename.startswith(self._root) else None
        start, self._inputs = process_time(), []
        if code.co_name != "<module>" and frame not in self._started:
            self._note(frame)
        if code.co_flags & _RESUMES:
            self._started.add(frame)
        self._inside, frame.f_trace_lines, self._since = frame, False, process_time()
        self._noting_s += self._since - start
        return self._on_return

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        self._steps += 1
        return self._on_line

    def _on_return(self, frame: FrameType, event: str, returned: object) -> Any:
        if event == "return" and frame is self._inside:
            self._inside, self._inside_s = None, self._inside_s + process_time() - self._since
            is_new = all(returned is not each for each in self._inputs)
            if self._inputs and frame.f_code.co_name == "__init__":
                self._mark(self._inputs[0])
            elif is_new and not frame.f_code.co_flags & _RESUMES:
                self._mark(returned)
        return self._on_return

    def _mark(self, made: object) -> None:
        is_shared = issubclass(type(made), _SHARED) or (type(made) in (str, tuple) and not made)
        if not is_shared and self._count <= _MOST_CALLS and id(made) not in self._origins:
            self._origins[id(made)] = made, self._digest
            self._building.add(id(made))

    def _note(self, frame: FrameType) -> None:
        self._count += 1
        if self._count > _MOST_CALLS:
            return
        code, given = frame.f_code, self._given(frame)
        self._inputs = [*given.values()]
        # It has no state yet, or is the class, whose name may be new.
        skipped = int(code.co_name in ("__init__", "__new__") or next(iter(given), "") == "cls")
        inputs = [
            InputSummariser(self._root, self._is_project, self._origins, self._paths).of(value)
            for value in self._inputs[skipped:]
        ]
        self._digest = crc32(repr(inputs).encode())
        if self._inputs and id(first := self._inputs[0]) in self._building:
            self._origins[id(first)] = first, self._digest
        file = code.co_filename[len(self._root) :]
        self._calls.append((file, code.co_name, crc32(code.co_code), inputs))

    def _given(self, frame: FrameType) -> dict[str, object]:
        """Not those left at their defaults, which are the project's choice."""
        code, values = frame.f_code, frame.f_locals
        if code not in self._defaults:
            self._defaults[code] = _defaults_of(frame)
        names, more, named = getargs(code)
        given = {name: values[name] for name in names if name in values}
        given |= {name: values[name] for name in (more, named) if name and values.get(name)}
        defaults = self._defaults[code]
        return {k: v for k, v in given.items() if k not in defaults or v is not defaults[k]}

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self._is_on or isinstance(arguments[0], int):
            return
        file = os.path.abspath(os.fsdecode(arguments[0]))
        if path := self._data.get(file):
            named = (each for each in self._paths if each.startswith(self._root))
            was_given = any(os.path.join(file, "").startswith(each + os.sep) for each in named)
            self.reads[path] = self.reads.get(path, True) and (was_given or not self._inside)


def _defaults_of(frame: FrameType) -> dict[str, object]:
    """A frame does not know its function, so that is looked for in its module and classes."""
    spaces = [frame.f_globals]
    spaces += [vars(each) for each in frame.f_globals.values() if issubclass(type(each), type)]
    for member in (space.get(frame.f_code.co_name) for space in spaces):
        function = member.__func__ if type(member) in (classmethod, staticmethod) else member  # type: ignore[union-attr]
        if type(function) is FunctionType:
            function = unwrap(function)
            if getattr(function, "__code__", None) is frame.f_code:
                return {name: each.default for name, each in signature(function).parameters.items()}
    return {}
