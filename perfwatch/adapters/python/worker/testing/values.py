"""Summaries of a test's values that are the same in every process and on both sides."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from operator import length_hint
from types import FunctionType, MethodType, ModuleType
from zlib import crc32

from ..function import without_places
from ..loaded import file_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    # How many items it holds, and a digest.
    Summary = tuple[int, int]

# Of the rest of a large value, only the lengths that were met count.
_MOST_PARTS, _MOST_ITEMS, _MOST_DEPTH = 300, 50, 8
_LONGEST_PATH = 300


class Summariser:
    """For one value. The state of the project's objects is left out, as a change may alter it."""

    def __init__(self, root: str, is_project: Callable[[str], bool]) -> None:
        self._root, self._is_project = root, is_project
        self._size = self._parts = self._digest = 0
        self.met_project = False

    def of(self, value: object) -> Summary:
        # Any object may raise anything when it is looked at.
        with suppress(Exception):
            self.add(value, 0)
        return self._size, self._digest

    def note(self, text: object) -> None:
        self._digest = crc32(f"{text};".encode(errors="backslashreplace"), self._digest)

    def add(self, value: Any, depth: int) -> None:
        self._parts += 1
        kind = type(value)
        if self._parts > _MOST_PARTS or depth > _MOST_DEPTH:
            return
        if kind is int:
            self.note(hex(value))
        elif kind in (float, bool, type(None)):
            self.note(value)
        elif kind is str or kind.__module__.startswith("pathlib"):
            self.add_text(str(value))
        elif issubclass(kind, (type, FunctionType, MethodType, ModuleType)):
            self.note(value.__name__)
        elif kind.__module__.startswith("_pytest"):
            # Such as `request`, which leads to all other tests.
            self.note(kind.__name__)
        elif self._is_project(file_of(sys.modules.get(kind.__module__)) or ""):
            self.met_project = True
            self.add_project_object(value, depth)
        else:
            self.note(kind.__name__)
            self.add_state(value, depth)

    def add_text(self, text: str) -> None:
        # Each process has a temporary folder of its own.
        if os.environ.get("TMPDIR", "\0") not in text:
            self.note(without_places(text, self._root.rstrip(os.sep)))

    def add_project_object(self, value: Any, depth: int) -> None:
        self.note("object")

    def add_state(self, value: Any, depth: int) -> None:
        if isinstance(value, (set, frozenset)):
            # The order of a set differs from process to process.
            plain = (each for each in value if type(each) in (str, int, float, bytes))
            self._add_items(len(value), sorted(plain, key=repr), depth)
        elif isinstance(value, Mapping):
            self._add_items(len(value), value.items(), depth)
        elif isinstance(value, (list, tuple, deque)):
            self._add_items(len(value), value, depth)
        elif not self._add_buffer(value):
            slots = (
                name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())
            )
            state = [getattr(value, name, None) for name in slots if not name.startswith("__")]
            if state := [*state, *getattr(value, "__dict__", {}).values()]:
                self._add_items(0, state, depth)
            else:
                self.add_text(repr(value))
            self._size += length_hint(value)

    def _add_items(self, count: int, items: Iterable[object], depth: int) -> None:
        self._size += count
        for item in islice(items, _MOST_ITEMS):
            self.add(item, depth + 1)

    def _add_buffer(self, value: Any) -> bool:
        try:
            view = memoryview(value)
        except (TypeError, ValueError, BufferError):
            return False
        with view:
            self._size += view.nbytes
            self.note((view.shape, view.format))
            if view.c_contiguous and view.format != "O":
                self._digest = crc32(view, self._digest)
        return True


class WholeSummariser(Summariser):
    def add_project_object(self, value: Any, depth: int) -> None:
        self.note(type(value).__name__)
        self.add_state(value, depth)


class InputSummariser(Summariser):
    """What the project made for a test stands for the inputs that it was made from."""

    def __init__(
        self,
        root: str,
        is_project: Callable[[str], bool],
        origins: Mapping[int, tuple[object, int]],
        paths: set[str],
    ) -> None:
        """`origins` goes by `id`. `paths` gains those of the files and folders that are met."""
        super().__init__(root, is_project)
        self._origins, self._paths = origins, paths

    def add(self, value: Any, depth: int) -> None:
        if id(value) in self._origins:
            self.note(self._origins[id(value)][1])
        else:
            super().add(value, depth)

    def add_text(self, text: str) -> None:
        if len(text) < _LONGEST_PATH and os.path.exists(text):
            self._paths.add(os.path.abspath(text))
            self._size += os.path.getsize(text) if os.path.isfile(text) else 0
        super().add_text(text)

    def add_project_object(self, value: Any, depth: int) -> None:
        """No call shows which member of an enum it is, nor what a record was given."""
        self.note(getattr(value, "__dict__", {}).get("_name_", "object"))
        kind = type(value)
        for name in getattr(kind, "__dataclass_fields__", None) or getattr(kind, "_fields", ()):
            if getattr(value, name) is not getattr(kind, name, None):
                self.add(getattr(value, name), depth + 1)
