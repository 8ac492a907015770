"""Telling a case's use of a name that differs from one that changes nothing."""

from __future__ import annotations

import builtins
import sys
from functools import partial
from types import FunctionType

from .line_log import NOTE, reading
from .loaded import is_standard
from .watched import WIRE
from .wires import IMPORTING, SIGNATURE, wire_class, wire_function, wire_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from types import CodeType, FrameType
    from typing import Any

_IS_FUNCTION = 0x1
# pytest acts on these names itself.
_PYTESTS = ("test", "pytest", "collect_ignore", "setup", "teardown")


class Uses:
    def __init__(
        self,
        watches: Mapping[str, Mapping[str, Any]],
        runner: tuple[str, ...],
        hit: Callable[[str], object],
    ) -> None:
        """`watches` has a `FileWatch` for each file."""
        self._runner, self._hit = runner, hit
        self._watches = {watch["label"]: watch for watch in watches.values()}
        self._by_file: dict[str, Mapping[str, Any]] = {}
        # The functions whose signatures differ.
        self._signed: dict[object, Callable[[str, object], None]] = {}
        self._names = {
            name: watch
            for watch in watches.values()
            for name in watch["names"]
            if not name.startswith("__")
        }
        self.is_collecting = True
        setattr(builtins, WIRE, self._decorator)

    def loading(self, module: object, filename: str, watch: Mapping[str, Any]) -> None:
        self._by_file[filename] = watch
        if watch["names"]:
            wire_module(module, watch["names"], partial(self._tell, watch, watch["names"]))

    def looked_into(self, owner: object) -> None:
        """For the audit event that tells of reading a function's code or defaults."""
        if self._signed and type(owner) is FunctionType and owner in self._signed:
            self._signed[owner](SIGNATURE, owner)

    def evaluating(self, code: CodeType) -> None:
        """Code from a string, such as an annotation, may be given any module's names."""
        for name in self._names.keys() & code.co_names:
            self._use(self._names[name], name, self._names[name]["names"][name])
        for inner in code.co_consts if self._names else ():
            if isinstance(inner, type(code)):
                self.evaluating(inner)

    def is_by_runner(self) -> bool:
        frame = _caller() if self._runner else None
        return frame is not None and frame.f_code.co_filename.startswith(self._runner)

    def is_foreseen(self, name: str = IMPORTING) -> bool:
        """Whether a step of an import does this, whose own names are watched for that."""
        frame = _caller()
        if frame is None or not (watch := self._by_file.get(frame.f_code.co_filename)):
            return False
        is_step = not frame.f_code.co_flags & _IS_FUNCTION or frame.f_code.co_name.startswith("<")
        return is_step and (frame.f_lineno, name) in watch["foreseen"]

    def _decorator(self, place: tuple[str, int]) -> Callable[[Any], Any]:
        watch, line = self._watches[place[0]], place[1]

        def decorate(made: Any) -> Any:
            if line in watch["classes"]:
                names = watch["classes"][line]
                wire_class(made, names, partial(self._tell, watch, names))
                return made
            tell = partial(self._tell, {"label": f"{made.__name__}() in {place[0]}"}, {})
            wire_function(made, watch["traits"][line], tell)
            if SIGNATURE in watch["traits"][line]:
                self._signed[made] = tell
            return made

        return decorate

    def _tell(
        self, watch: Mapping[str, Any], names: Mapping[str, Iterable[int]], name: str, value: object
    ) -> None:
        # Python's own modules take it to run code in it, and then that code is looked at.
        if name == "__dict__" and is_standard(sys._getframe(2).f_code.co_filename):
            return
        is_search = self.is_collecting and self.is_by_runner()
        if not (self.is_foreseen(name) or (is_search and not _may_be_collected(name, value))):
            self._use(watch, name, names.get(name, ()))

    def _use(self, watch: Mapping[str, Any], name: str, numbers: Iterable[int]) -> None:
        self._hit(f"use {name} of {watch['label']}")
        for number in numbers:
            getattr(builtins, NOTE)(reading(number))


def _caller() -> FrameType | None:
    """The nearest one outside the standard library."""
    frame: FrameType | None = sys._getframe()
    while frame and is_standard(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def _may_be_collected(name: str, value: object) -> bool:
    """A function that is defined under that name tells of each run itself."""
    if type(value) is FunctionType and (name.startswith("__") or value.__name__ == name):
        return False
    if issubclass(type(value), type):
        return any(each.startswith("test") for each in dir(value))
    return name.lower().startswith(_PYTESTS)
