"""Repeating a test without pytest's hooks, which take far longer than most tests do."""

from __future__ import annotations

from functools import cache, partial
from inspect import getfile, unwrap

import pytest

from .item import RepeatedTest, has_plain_body

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .item import Around

_HOOKS = ("runtest_setup", "runtest_call", "runtest_teardown", "runtest_makereport", "pyfunc_call")
# It makes the fixtures that stand for parameters and for `setup_method`.
_PYTESTS_OWN = getfile(pytest.Function)


class PlainTest(RepeatedTest):
    """All of its calls are made within one call by pytest."""

    def lending(self, work: Callable[[], None]) -> None:
        self._is_set_up = True
        self._run_as(work)

    def _lend_once(self, around: Around) -> None:
        item, state = self._item, self._item.session._setupstate
        if not self._is_set_up:
            item._initrequest()
            state.setup(item)
        self._is_set_up = False
        if self.awaited is False:
            given = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
            around(partial(item.obj, **given))
        else:
            self._call(around)
        # Now, since a fixture may hold a lock that the other side needs for its turn.
        state.teardown_exact(item.parent)


def is_plain(item: pytest.Item, root: str) -> bool:
    """A plugin's fixture may need that plugin's hooks, and the project's may clear a cache."""
    if type(item) is not pytest.Function or not has_plain_body(item):
        return False
    if _has_own_hooks(item.config, root):
        return False
    files = (
        _file(each.func)
        for overriding in item._fixtureinfo.name2fixturedefs.values()
        for each in overriding
        if each.scope == "function"
    )
    return all(file.startswith(root) or file == _PYTESTS_OWN for file in files)


@cache
def _has_own_hooks(config: pytest.Config, root: str) -> bool:
    hooks = (getattr(config.hook, f"pytest_{name}").get_hookimpls() for name in _HOOKS)
    return any(_file(each.function).startswith(root) for hook in hooks for each in hook)


def _file(function: Callable[..., object]) -> str:
    return getattr(getattr(unwrap(function), "__code__", None), "co_filename", "")
