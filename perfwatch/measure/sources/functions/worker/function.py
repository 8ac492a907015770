"""One benchmark function, with the attributes and hooks that asv gives it."""

from __future__ import annotations

from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from types import ModuleType
    from typing import Any

_PREFIXES = ("bench", "time", "timeraw", "track", "mem", "peakmem")
_CAPITALISED = ("Time", "Timeraw", "Track", "Mem", "PeakMem")
_IGNORED = (
    *("number", "repeat", "rounds", "processes", "min_run_count", "sample_time", "goal_time"),
    *("timer", "version", "pretty_name"),
)
_LONGEST_LABEL = 60


class Skipped(Exception):
    """The suite does not want this combination measured."""


class Unusable(Exception):
    """The message is a fact and its remedy."""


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


def functions_in(module: ModuleType) -> Iterator[Function]:
    for name, member in list(vars(module).items()):
        if name.startswith("_"):
            continue
        if prefix_of(name, member):
            yield Function(module, "", name)
        elif isinstance(member, type) and not getattr(member, "__abstractmethods__", None):
            for method in dir(member):
                if prefix_of(method, getattr(member, method, None)):
                    yield Function(module, name, method)


class Function:
    def __init__(self, module: ModuleType, owner: str, attribute: str) -> None:
        self._owner, self._attribute = owner, attribute
        holder = getattr(module, owner)() if owner else module
        self.call = getattr(holder, attribute)
        self.prefix = prefix_of(attribute, self.call)
        # The nearest comes first.
        self._sources = [self.call, holder, module] if owner else [self.call, module]
        self.setups = self._hooks("setup")[::-1]
        self._teardowns = self._hooks("teardown")
        self.arguments: tuple[object, ...] = ()

    def setting(self, name: str, default: Any = None) -> Any:
        found = (getattr(source, name, None) for source in self._sources)
        return next((each for each in found if each is not None), default)

    def describe(self, module: str, root: str) -> dict[str, object]:
        axes, given = self._axes(), [str(name) for name in self.setting("param_names", ())]
        names = [*given, *(f"param{at + 1}" for at in range(len(given), len(axes)))]
        place = ".".join(filter(None, (module, self._owner, self._attribute)))
        cache, timeout = self.setting("setup_cache"), self.setting("timeout")
        sharers = f"{module}.{self._owner}" if isinstance(cache, MethodType) else module
        # A module may well have a `repeat` or a `version` that has nothing to do with asv.
        ignored = [name for name in _IGNORED if self._is_setting(name)]
        return {
            "name": str(getattr(self.call, "benchmark_name", place)),
            "place": (module, self._owner, self._attribute),
            "prefix": self.prefix,
            "params": {
                name: _labels(axes[at], root)
                for at, name in enumerate(_distinct(names[: len(axes)]))
            },
            "unit": str(self.setting("unit", "")),
            "cache": f"{sharers}:{getattr(cache, '__qualname__', '')}" if cache else None,
            "timeout_s": float(timeout) if isinstance(timeout, (int, float)) else 0.0,
            "skipped": bool(getattr(self.call, "skip_benchmark", False)),
            "ignored": ignored,
        }

    def choose(self, labels: Sequence[str], root: str, cache: object) -> None:
        """By label, since the order of values may differ between processes and sides."""
        values = []
        for at, axis in enumerate(self._axes()):
            known = _labels(axis, root)
            if labels[at] not in known:
                raise Unusable("has params that differ from run to run. Give them fixed values.")
            values.append(axis[known.index(labels[at])])
        if tuple(values) in self.setting("skip_params", ()):
            raise Skipped
        self.arguments = tuple(values) if cache is None else (cache, *values)

    def checked_call(self, *arguments: object) -> object:
        """By what it returns, since a decorator can hide what kind of function it is."""
        returned = self.call(*arguments)
        # One that passes on another function's generator may mean to time just that.
        names = (self._attribute, getattr(self.call, "__name__", ""))
        own_generator = isinstance(returned, GeneratorType) and returned.__name__ in names
        if own_generator or isinstance(returned, (CoroutineType, AsyncGeneratorType)):
            raise Unusable(
                "is a generator or `async def`, so calling it runs none of its code. "
                "Run it to its end from a plain function."
            )
        return returned

    def make_cache(self) -> object:
        for setup in self.setups:
            if isinstance(setup, FunctionType) and _needs_no_arguments(setup):
                setup()
        return self.setting("setup_cache")()

    def set_up(self) -> None:
        try:
            for setup in self.setups:
                setup(*self.arguments)
        except NotImplementedError as error:
            raise Skipped from error

    def tear_down(self) -> None:
        for teardown in self._teardowns:
            teardown(*self.arguments)

    def renew(self) -> None:
        self.tear_down()
        self.set_up()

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


def _needs_no_arguments(function: FunctionType) -> bool:
    return function.__code__.co_argcount <= len(function.__defaults__ or ())


def _labels(values: Sequence[object], root: str) -> list[str]:
    return _distinct([_label(value, root) for value in values])


def _label(value: object, root: str) -> str:
    """The same in every process and on both sides."""
    if isinstance(value, (set, frozenset)):
        text = f"{{{', '.join(sorted(map(repr, value)))}}}"
    elif isinstance(value, (type, FunctionType)):
        text = value.__name__
    else:
        text = str(value) if isinstance(value, str) and value.isprintable() else repr(value)
    if " at 0x" in text:
        import re

        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)
    text = " ".join(text.replace(root, "{root}").split())
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}..."


def _distinct(names: Sequence[str]) -> list[str]:
    counts: dict[str, int] = {}
    distinct = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        distinct.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return distinct
