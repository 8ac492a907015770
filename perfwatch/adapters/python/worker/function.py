"""One benchmark function, with the attributes and hooks that asv gives it."""

from __future__ import annotations

from types import FunctionType, MethodType

from .endings import SkipRequested, Unmeasurable
from .timed import Timed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import ModuleType
    from typing import Any

_PREFIXES = ("bench", "time", "timeraw", "track", "mem", "peakmem")
_CAPITALISED = ("Time", "Timeraw", "Track", "Mem", "PeakMem")
_IGNORED = (
    *("number", "repeat", "rounds", "processes", "min_run_count", "sample_time", "goal_time"),
    *("timer", "version", "pretty_name"),
)
_OF_A_SETUP = {"setup", "setup_cache", "params", "skip_params"}
_LONGEST_LABEL = 60
# In a long label, it stands between the start and a checksum of the whole.
CUT = "...#"


def prefix_of(attribute: str, function: object) -> str | None:
    if not isinstance(function, (FunctionType, MethodType)):
        # A partial, or what a decorator made. asv passes over these, so its suites may hold some.
        is_wrapper = callable(function) and not isinstance(function, type)
        return "bench" if attribute.startswith("bench_") and is_wrapper else None
    name = getattr(function, "benchmark_name", attribute).rpartition(".")[2]
    head, _, rest = name.partition("_")
    if head in _PREFIXES and rest:
        return str(head)
    for word in _CAPITALISED:
        rest = name[len(word) :]
        if name.startswith(word) and len(rest) > 1 and (rest[0].isupper() or rest[0] == "_"):
            return word.lower()
    return None


def functions_in(module: ModuleType, is_own: Callable[[object], bool]) -> Iterator[AsvFunction]:
    """What the suite only imports counts if it can be called as a benchmark."""
    for name, member in list(vars(module).items()):
        if name.startswith("_"):
            continue
        places = [("", name)] if prefix_of(name, member) else []
        if isinstance(member, type) and not getattr(member, "__abstractmethods__", None):
            methods = (each for each in dir(member) if prefix_of(each, getattr(member, each, None)))
            places = [(name, method) for method in methods]
        for owner, attribute in places:
            if is_own(member):
                yield AsvFunction(module, owner, attribute)
            elif not owner or _accepts(member, 0):
                function = AsvFunction(module, owner, attribute)
                if _accepts(function.call, function.argument_count):
                    yield function


class AsvFunction(Timed):
    def __init__(self, module: ModuleType, owner: str, attribute: str) -> None:
        self._owner = owner
        self._holder = holder = getattr(module, owner)() if owner else module
        super().__init__(getattr(holder, attribute), attribute)
        self.prefix = prefix_of(attribute, self.call)
        # The nearest comes first.
        self._sources = [self.call, holder, module] if owner else [self.call, module]
        self.setups: list[Any] = self._hooks("setup")[::-1]
        self._teardowns = self._hooks("teardown")

    @property
    def argument_count(self) -> int:
        return len(self._axes()) + bool(self.setting("setup_cache"))

    def sibling(self, attribute: str) -> AsvFunction:
        """Turn to another function that the same setup has made ready."""
        self.name, self.call = attribute, getattr(self._holder, attribute)
        self.prefix, self._sources[0] = prefix_of(attribute, self.call), self.call
        return self

    def setting(self, name: str, default: Any = None) -> Any:
        found = (getattr(source, name, None) for source in self._sources)
        return next((each for each in found if each is not None), default)

    def describe(self, module: str, root: str) -> dict[str, object]:
        axes, given = self._axes(), [str(name) for name in self.setting("param_names", ())]
        names = [*given, *(f"param{at + 1}" for at in range(len(given), len(axes)))]
        place = ".".join(filter(None, (module, self._owner, self.name)))
        cache, timeout = self.setting("setup_cache"), self.setting("timeout")
        sharers = f"{module}.{self._owner}" if isinstance(cache, MethodType) else module
        # A module may well have a `repeat` or a `version` that has nothing to do with asv.
        ignored = [name for name in _IGNORED if self._is_setting(name)]
        return {
            "name": str(getattr(self.call, "benchmark_name", place)),
            "place": (module, self._owner, self.name),
            "prefix": self.prefix,
            "params": {
                name: _labels(axes[at], root)
                for at, name in enumerate(numbered(names[: len(axes)]))
            },
            "unit": str(self.setting("unit", "")),
            "cache": f"{sharers}:{getattr(cache, '__qualname__', '')}" if cache else None,
            "timeout_s": float(timeout) if isinstance(timeout, (int, float)) else 0.0,
            "skipped": bool(getattr(self.call, "skip_benchmark", False)),
            "ignored": ignored,
            "shares_setup": bool(self.setups)
            and not self._teardowns
            and _OF_A_SETUP.isdisjoint(name.lower() for name in dir(self.call)),
        }

    def choose(self, labels: Sequence[tuple[int, str]], root: str, cache: object) -> None:
        """By label, since the order of values may differ between processes and sides."""
        values = []
        for at, axis in enumerate(self._axes()):
            known, (position, label) = _labels(axis, root), labels[at]
            start = label.partition(CUT)[0] + CUT
            if label in known:
                position = known.index(label)
            # Only the start of a long value need be the same in every run.
            elif not "".join(known[position : position + 1]).startswith(start):
                raise Unmeasurable(
                    "has params that differ from run to run. Give them fixed values."
                )
            values.append(axis[position])
        if tuple(values) in self.setting("skip_params", ()):
            raise SkipRequested("its parameters are in skip_params")
        self.arguments = tuple(values) if cache is None else (cache, *values)

    def make_cache(self) -> object:
        for setup in self.setups:
            if isinstance(setup, FunctionType) and _needs_no_arguments(setup):
                self.finish(setup())
        return self.finish(self.setting("setup_cache")())

    def set_up(self) -> None:
        try:
            for setup in self.setups:
                self.finish(setup(*self.arguments))
        except NotImplementedError as error:
            raise SkipRequested(sign="raised NotImplementedError in setup") from error

    def tear_down(self) -> None:
        for teardown in self._teardowns:
            self.finish(teardown(*self.arguments))

    def _is_setting(self, name: str) -> bool:
        value = self.setting(name)
        if name == "number":
            return isinstance(value, int) and value > 1
        return callable(value) if name == "timer" else isinstance(value, (int, float, str, tuple))

    def _hooks(self, name: str) -> list[Any]:
        """asv takes `setUp` for `setup`."""
        found = (
            getattr(source, key)
            for source in self._sources
            for key in dir(source)
            if key.lower() == name
        )
        return [hook for hook in found if callable(hook)]

    def _axes(self) -> list[list[object]]:
        params = list(self.setting("params", ()))
        if params and not isinstance(params[0], (tuple, list)):
            return [params]
        return [list(axis) for axis in params]


def _accepts(call: Any, count: int) -> bool:
    import inspect

    try:
        inspect.signature(call).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _needs_no_arguments(function: FunctionType) -> bool:
    return function.__code__.co_argcount <= len(function.__defaults__ or ())


def _labels(values: Sequence[object], root: str) -> list[str]:
    return numbered([_label(value, root) for value in values])


def _label(value: object, root: str) -> str:
    """The same in every process and on both sides."""
    if isinstance(value, (set, frozenset)):
        text = f"{{{', '.join(sorted(map(repr, value)))}}}"
    elif isinstance(value, (type, FunctionType)):
        text = value.__name__
    else:
        text = str(value) if isinstance(value, str) and value.isprintable() else repr(value)
    text = " ".join(without_places(text, root).split())
    if len(text) <= _LONGEST_LABEL:
        return text
    from binascii import crc32

    return f"{text[:_LONGEST_LABEL]}{CUT}{crc32(text.encode(errors='replace')):08x}"


def without_places(text: str, root: str) -> str:
    """Addresses differ from process to process, and the root from side to side."""
    if " at 0x" in text:
        import re

        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)
    return text.replace(root, "{root}")


def numbered(names: Sequence[str]) -> list[str]:
    """A name that comes again is given a number."""
    counts: dict[str, int] = {}
    distinct = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        distinct.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return distinct
