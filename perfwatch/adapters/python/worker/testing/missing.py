"""Loading the other side's tests although they import names that this side lacks."""

from __future__ import annotations

import builtins
from contextlib import contextmanager
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from typing import Any

_MISSING = object()


@contextmanager
def forgiving_imports(files: Collection[str]) -> Iterator[None]:
    """Afterwards those names are unbound, so that only the tests which use one fail."""
    usual = builtins.__import__
    importers: list[dict[str, object]] = []

    def forgiving(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        is_forgiven = fromlist and globals is locals and (globals or {}).get("__file__") in files
        if not is_forgiven or "*" in fromlist:
            return usual(name, globals, locals, fromlist, level)
        try:
            module = usual(name, globals, locals, fromlist, level)
        except ModuleNotFoundError:
            module = None
        importers.append(globals)
        return SimpleNamespace(**{each: getattr(module, each, _MISSING) for each in fromlist})

    if files:
        builtins.__import__ = forgiving
    try:
        yield
    finally:
        if builtins.__import__ is forgiving:
            builtins.__import__ = usual
        for names in importers:
            for name in [name for name, value in names.items() if value is _MISSING]:
                del names[name]
