"""A call that was stopped as it began, to be made again with other inputs in a confined fork."""

from __future__ import annotations

import io
import signal
import sys
from copy import copy
from functools import lru_cache, reduce
from inspect import getargs, signature
from time import thread_time
from types import AsyncGeneratorType, CellType, CoroutineType, FunctionType, GeneratorType

from . import slots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

    from .slots import Path

# A shorter length may be equal to another argument by chance.
_SHORTEST_TOLD = 4


class Stopped(BaseException):
    """The call has used up its time."""


class Source(str):
    """Code that stands for a value in a `repr`."""

    def __repr__(self) -> str:
        return self


class StoppedCall:
    def __init__(self, frame: FrameType) -> None:
        code, values = frame.f_code, frame.f_locals
        # A frame does not know its function, but has all that it takes to make another.
        cells = (CellType(values[n]) if n in values else CellType() for n in code.co_freevars)
        self._function = FunctionType(code, frame.f_globals, closure=tuple(cells))
        self._names, self._more, self._named = getargs(code)
        every = filter(None, (*self._names, self._more, self._named))
        self.arguments = {name: values[name] for name in every}
        self.values = dict(slots.walk(self.arguments))
        self._told: dict[Path, tuple[Any, list[Path]]] = {}
        signal.signal(signal.SIGPROF, _stop)
        signal.signal(signal.SIGVTALRM, signal.SIG_DFL)

    def grow(self, path: Path, expression: str, n: int) -> int:
        """Gives the new length. A number that told the old length is kept true."""
        seed, lengths = self._slot(path)
        grown = eval(_compiled(expression), {"n": n, "original": seed, "copy": copy})
        slots.put(self.arguments, path, slots.in_form_of(self.values[path], grown))
        for each in lengths:
            slots.put(self.arguments, each, type(self.values[each])(len(grown)))
        return slots.size_of(grown) or n

    def run(self, most_s: float) -> tuple[float, bool, object]:
        """Its CPU time, whether it had to be stopped, and what it returned or raised."""
        given, count = self.arguments, self._function.__code__.co_argcount
        places = [*map(given.get, self._names[:count]), *given.get(self._more or "", ())]
        named = {name: given[name] for name in self._names[count:]}
        named.update(given.get(self._named or "", {}))
        # C code that never looks at signals is ended by the second timer, with its process.
        signal.setitimer(signal.ITIMER_VIRTUAL, 2 * most_s + 0.05)
        start = thread_time()
        try:
            try:
                signal.setitimer(signal.ITIMER_PROF, most_s, 0.01)
                ending = _finished(self._function(*places, **named))
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except BaseException as error:
            ending = error
        seconds = thread_time() - start
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return seconds, isinstance(ending, Stopped), ending

    def written(self, path: Path, variable: str) -> tuple[str, str] | None:
        """A name to import and the call as code, in which `variable` is the slot's content.

        An object's own making is not known, so it is made without arguments. Try the code.
        """
        code, given = self._function.__code__, self.arguments
        original, form = self.values[path], variable
        if isinstance(original, io.IOBase):
            form = f"io.{type(slots.in_form_of(original, self._slot(path)[0])).__name__}({form})"
        elif type(original) in (tuple, set, frozenset, bytearray):
            form = f"{type(original).__name__}({form})"
        for each in self._slot(path)[1]:
            length = f"len({variable})"
            slots.put(
                given, each, Source(length if type(self.values[each]) is int else f"str({length})")
            )
        slots.put(given, path, Source(form))
        name, names = getattr(code, "co_qualname", code.co_name), list(self._names)
        module = sys.modules[self._function.__globals__["__name__"]]
        function: Any = reduce(getattr, name.split("."), module)
        defaults = {key: each.default for key, each in signature(function).parameters.items()}
        called = name
        if names[:1] in (["self"], ["cls"]):
            owner, _, method = name.rpartition(".")
            is_bound = names.pop(0) == "cls"
            called = owner if method == "__init__" else name if is_bound else f"{owner}().{method}"
        more, words = given.get(self._more or "", ()), []
        kept = [key for key in names if more or given[key] is not defaults.get(key, ...)]
        positional = code.co_varnames[: code.co_argcount]
        for at, key in enumerate(kept):
            is_placed = key == names[at] and key in positional
            words.append(repr(given[key]) if is_placed else f"{key}={given[key]!r}")
            words += map(repr, more) if is_placed and key == positional[-1] else ()
        words = [*map(repr, more)] * (not set(names) & set(positional)) + words
        named = given.get(self._named or "", {})
        words += [f"{key}={each!r}" for key, each in named.items()]
        text = f"{called}({', '.join(words)})"
        is_code = slots.is_plain([[given[key] for key in kept], more, named], (Source,))
        return (name.partition(".")[0], text) if is_code and form in text else None

    def _slot(self, path: Path) -> tuple[Any, list[Path]]:
        if path not in self._told:
            seed = slots.content(self.values[path])
            size, numbers = slots.size_of(seed), self.values.items()
            told = (size, str(size)) if size >= _SHORTEST_TOLD else ()
            others = [at for at, v in numbers if type(v) in (int, str) and v in told]
            self._told[path] = seed, [at for at in others if at[: len(path)] != path]
        return self._told[path]


@lru_cache(maxsize=1)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<input>", "eval")


def _stop(*_: object) -> None:
    raise Stopped


def _finished(returned: Any) -> object:
    """A generator's or a coroutine's work comes after its call."""
    if isinstance(returned, AsyncGeneratorType):

        async def drained() -> list[object]:
            return [each async for each in generator]

        generator, returned = returned, drained()
    if isinstance(returned, CoroutineType):
        try:
            while True:
                returned.send(None)
        except StopIteration as end:
            return end.value
    return list(returned) if isinstance(returned, GeneratorType) else returned
