"""The places among a call's arguments that hold something which can be made larger.

A path leads to one. Its steps are `("[", key)` and `(".", attribute)`, from the arguments.
"""

from __future__ import annotations

import io
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from itertools import islice
from types import FunctionType, MemberDescriptorType, ModuleType
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Path = tuple[tuple[str, Any], ...]

_ATOMS = (str, bytes, int, float, bool, type(None))
_TEXTS = (str, bytes, bytearray)
_SEQUENCES = (list, tuple, deque)
_MAPPINGS = (dict, OrderedDict, defaultdict)
_MOST_OBJECTS, _MOST_PARTS, _MOST_DEPTH = 1000, 50, 5
# Of a value that is sent to perfwatch, as `repr` has it.
_LONGEST = 6000


def _parts(value: Any) -> Iterator[tuple[tuple[str, Any], Any]]:
    """No code of the project is run for this."""
    kind = type(value)
    if kind in _ATOMS or issubclass(kind, (type, ModuleType, FunctionType, io.IOBase)):
        return
    if issubclass(kind, dict):
        items = islice(dict.items(value), _MOST_PARTS)
        yield from ((("[", key), each) for key, each in items if type(key) in _ATOMS)
    elif kind in _SEQUENCES:
        yield from ((("[", at), each) for at, each in enumerate(islice(value, _MOST_PARTS)))
    yield from (((".", name), each) for name, each in _attributes(value).items())


def _attributes(value: object) -> dict[str, Any]:
    found = {}
    for kind in type(value).__mro__:
        for name, member in vars(kind).items() if "__slots__" in vars(kind) else ():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):
                    found[name] = member.__get__(value)
    with suppress(AttributeError, TypeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return found


def walk(arguments: dict[str, Any]) -> Iterator[tuple[Path, Any]]:
    """The nearest come first."""
    waiting: deque[tuple[Path, Any]] = deque([((), arguments)])
    seen: set[int] = set()
    while waiting and len(seen) < _MOST_OBJECTS:
        path, value = waiting.popleft()
        if type(value) not in _ATOMS:
            if id(value) in seen:
                continue
            seen.add(id(value))
        yield path, value
        if len(path) < _MOST_DEPTH:
            waiting.extend(((*path, step), part) for step, part in _parts(value))


def content(value: Any) -> Any:
    """The str, bytes, int, list or dict that stands for it, or None if it cannot grow."""
    kind = type(value)
    if kind in (str, bytes, int):
        return value
    if kind is bytearray:
        return bytes(value)
    if kind in (*_SEQUENCES, set, frozenset):
        return list(value)
    if kind in _MAPPINGS:
        return dict(value)
    if issubclass(kind, io.IOBase):
        with suppress(Exception):
            position, text = value.tell(), value.read(1 << 20)
            value.seek(position)
            return text if type(text) in (str, bytes) and text else None
    return None


def in_form_of(original: Any, grown: Any) -> Any:
    """The reverse of `content`."""
    if isinstance(original, io.IOBase):
        return io.BytesIO(grown) if isinstance(grown, bytes) else io.StringIO(grown)
    if type(original) is defaultdict:
        return defaultdict(original.default_factory, grown)
    return type(original)(grown)


def put(holder: Any, path: Path, value: object) -> Any:
    """Changes the holder in place where it can, and gives what takes its place."""
    if not path:
        return value
    how, key = path[0]
    part = put(holder[key] if how == "[" else _attributes(holder)[key], path[1:], value)
    if how == ".":
        object.__setattr__(holder, key, part)
    elif type(holder) is tuple:
        return (*holder[:key], part, *holder[key + 1 :])
    elif holder[key] is not part:
        holder[key] = part
    return holder


def restorer(arguments: dict[str, Any]) -> Callable[[], None]:
    """A function that undoes what calls have done to the objects near the arguments."""
    steps: list[tuple[Callable[..., object], tuple[object, ...]]] = []
    for _, value in walk(arguments):
        kinds: tuple[Any, ...] = (OrderedDict, dict, list, set, deque, bytearray)
        if base := next((each for each in kinds if issubclass(type(value), each)), None):
            steps.append((_refill, (base, value, base(value))))
        elif issubclass(type(value), io.IOBase):
            with suppress(Exception):
                steps.append((value.seek, (value.tell(),)))
        if next(_parts(value), None) and (attributes := _attributes(value)):
            steps.append((_reset, (value, attributes)))

    def restore() -> None:
        for function, given in steps:
            try:  # noqa: SIM105 - it is the inner loop of the search
                function(*given)
            except Exception:
                pass

    return restore


def _refill(base: Any, container: object, saved: object) -> None:
    base.clear(container)
    (getattr(base, "extend", None) or base.update)(container, saved)


def _reset(value: object, attributes: dict[str, object]) -> None:
    with suppress(AttributeError):
        object.__getattribute__(value, "__dict__").clear()
    for name, each in attributes.items():
        try:
            object.__setattr__(value, name, each)
        except AttributeError:
            vars(value)[name] = each


def is_plain(value: Any, more: tuple[type, ...] = (), depth: int = 8) -> bool:
    """Whether `repr` gives source code for it."""
    kind = type(value)
    if kind not in (list, tuple, dict):
        return kind in (*_ATOMS, *more)
    parts = (*value, *value.values()) if kind is dict else value
    return depth > 0 and all(is_plain(each, more, depth - 1) for each in parts)


def shown(value: Any) -> Any:
    """What perfwatch gets to know of a slot's content. An object in it becomes an Ellipsis."""
    if type(value) in (list, dict):
        items = value.items() if type(value) is dict else enumerate(value)
        own = {k: v if is_plain(v) else ... for k, v in islice(items, _MOST_PARTS) if is_plain(k)}
        value = own if type(value) is dict else list(own.values())
    return value if len(repr(value)) <= _LONGEST else type(value)()


def digest(value: object) -> int:
    """Equal for values of the two sides that look alike."""
    found = 0
    for path, each in walk({"": value}):
        kind = type(each)
        own = (
            each
            if kind in (*_ATOMS, bytearray)
            else len(each)
            if kind in (*_SEQUENCES, dict, set)
            else ""
        )
        text = hex(own) if type(own) is int else repr(own)
        found = crc32(ascii((path[-1:], kind.__name__, text)).encode(), found)
    return found


def size_of(value: object) -> int:
    return len(value) if type(value) in (*_TEXTS, *_SEQUENCES, dict, set) else 0  # type: ignore[arg-type]
