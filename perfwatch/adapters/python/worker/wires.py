"""Hearing of each use of a name whose value differs between the sides, whoever makes it and how.

The one use that these do not see is by a function of the name's own module.
"""

from __future__ import annotations

import sys
from abc import ABCMeta
from functools import partial
from types import FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    # Is given the name that was used, and its value if that is known.
    Tell = Callable[[str, object], object]

# The traits of a function. A class and a module have the last two as names.
SIGNATURE, ANNOTATIONS, DOCSTRING = "__signature__", "__annotations__", "__doc__"
# In place of a name, it stands for loading a module.
IMPORTING = "import"
_ABSENT = object()
_METHODS = (FunctionType, property, staticmethod, classmethod)


def wire_module(module: Any, names: Iterable[str], tell: Tell) -> None:
    """Whoever takes its `__dict__` may read them all."""
    kind: Any = type(module)
    watched, members = {*names, "__dict__"}, vars(module)

    def get(self: object, name: str) -> object:
        if name in watched:
            tell(name, members.get(name))
        return kind.__getattribute__(self, name)

    def put(self: object, name: str, value: object) -> None:
        if name == "__class__":
            tell(name, None)
        kind.__setattr__(self, name, value)

    module.__class__ = type(kind.__name__, (kind,), {"__getattribute__": get, "__setattr__": put})


def wire_class(kind: Any, names: Iterable[str], tell: Tell) -> None:
    for name in names:
        if not isinstance(kind, type):
            tell(name, None)
            return
        is_private = name.startswith("__") and not name.endswith("__")
        stored = f"_{kind.__name__.lstrip('_')}{name}" if is_private else name
        value = vars(kind).get(stored, _ABSENT)
        # A metaclass's members stand behind those of its classes, and a wire would hide these.
        is_used = issubclass(kind, type) or (_was_built(kind) and type(value) not in _METHODS)
        if is_used and name != DOCSTRING:
            tell(name, None)
        elif name == ANNOTATIONS:
            _wire_annotations(kind, vars(kind).get(name, {}), tell)
        else:
            type.__setattr__(kind, stored, _Member(kind, stored, value, partial(tell, name, value)))


def wire_function(function: Any, traits: Iterable[str], tell: Tell) -> None:
    """Python's audit events tell of reading its signature."""
    if DOCSTRING in traits and function.__doc__ is not None:
        function.__doc__ = _telling(str, lambda: tell(DOCSTRING, function))(function.__doc__)
    if ANNOTATIONS in traits:
        is_lazy = getattr(function, "__annotate__", None)
        _wire_annotations(function, {} if is_lazy else function.__annotations__, tell)


def _wire_annotations(owner: Any, annotations: Mapping[str, object], tell: Tell) -> None:
    # From Python 3.14 on, they are worked out when they are first read.
    if sys.version_info >= (3, 14) and (annotate := owner.__annotate__):
        owner.__annotate__ = lambda form: (tell(ANNOTATIONS, owner), annotate(form))[1]
    else:
        owner.__annotations__ = _telling(dict, lambda: tell(ANNOTATIONS, owner))(annotations)


def _was_built(kind: type) -> bool:
    """Whether other code saw its body as it was made, and may have made something of that."""
    hooks = (base for base in kind.__mro__[1:] if "__init_subclass__" in vars(base))
    return type(kind) not in (type, ABCMeta) or any(
        base.__module__ not in ("builtins", "typing", "unittest.case") for base in hooks
    )


def _telling(kind: type, tell: Callable[[], object]) -> Any:
    def told(method: Callable[..., object]) -> Callable[..., object]:
        return lambda *given, **named: (tell(), method(*given, **named))[1]

    uses = "getattribute getitem contains iter len eq str format add mod or ror"
    methods = {name: getattr(kind, name, None) for name in (f"__{each}__" for each in uses.split())}
    wired = {name: told(method) for name, method in methods.items() if method}
    return type(kind.__name__, (kind,), {**wired, "__hash__": kind.__hash__})


class _Member:
    """Stands in a class for one of its members, or for one that only the other side has."""

    def __init__(self, owner: type, name: str, value: Any, tell: Callable[[], object]) -> None:
        object.__setattr__(self, "_wired", (owner, name, value, tell))

    def __get__(self, instance: object, kind: type | None = None) -> object:
        name, value = _look_up(self, kind or type(instance))
        own = {} if instance is None else _own_members(instance)
        if not hasattr(type(value), "__set__") and name in own:
            return own[name]
        if value is _ABSENT:
            raise AttributeError(name)
        get = getattr(type(value), "__get__", None)
        return get(value, instance, kind) if get else value

    def __set__(self, instance: object, given: object) -> None:
        name, value = _look_up(self, type(instance))
        if hasattr(type(value), "__set__"):
            value.__set__(instance, given)
        else:
            object.__getattribute__(instance, "__dict__")[name] = given

    def __delete__(self, instance: object) -> None:
        name, value = _look_up(self, type(instance))
        if hasattr(type(value), "__delete__"):
            value.__delete__(instance)
        elif _own_members(instance).pop(name, _ABSENT) is _ABSENT:
            raise AttributeError(name)

    # For code that finds it in the `__dict__` of the class.
    def __getattribute__(self, name: str) -> object:
        return getattr(_look_up(self, None)[1], name)

    def __call__(self, *given: object, **named: object) -> object:
        return _look_up(self, None)[1](*given, **named)


def _look_up(member: _Member, kind: type | None) -> tuple[str, Any]:
    owner, name, value, tell = object.__getattribute__(member, "_wired")
    tell()
    if value is _ABSENT:
        bases = kind.__mro__ if kind and owner in kind.__mro__ else owner.__mro__
        later = (vars(base) for base in bases[bases.index(owner) + 1 :])
        value = next((each[name] for each in later if name in each), _ABSENT)
    return name, value


def _own_members(instance: object) -> Any:
    try:
        return object.__getattribute__(instance, "__dict__")
    except AttributeError:
        return {}
