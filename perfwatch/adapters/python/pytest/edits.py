"""Which tests a change edits, itself or through a fixture or helper. It goes by names. No I/O."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# Stands for every test of the files.
_ALL = "*"
# What acts on tests that do not name it.
_IMPLICIT = re.compile(r"(?i:set_?up|tear_?down)(_?(?i:module|function))?|pytestmark|pytest_\w+")


class _Definition(NamedTuple):
    name: str
    # What is edited with it, such as its class.
    also: str
    code: str


class Edits:
    def __init__(self, versions: Sequence[tuple[bytes, bytes]]) -> None:
        """The old and the new source of a test file, and of the files that it may use."""
        self._names: set[str] = set()
        current: set[_Definition] = set()
        for old, new in versions:
            before, after = _definitions_in(old), _definitions_in(new)
            current |= after
            for each in before ^ after:
                # A new name changes nothing until something uses it.
                if each in before or each.also or each.name in {known.name for known in before}:
                    self._names |= {each.name, each.also} - {""}
        waiting = {each: set(re.findall(r"\w+", each.code)) for each in current if self._names}
        while users := [each for each, words in waiting.items() if words & self._names]:
            for each in users:
                self._names |= {each.name, each.also} - {""}
                del waiting[each]

    def include(self, function: str) -> bool:
        """`function` is a node id without its parameters."""
        return not self._names.isdisjoint([_ALL, *function.split("::")[1:]])


def _definitions_in(source: bytes) -> set[_Definition]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return set(_definitions(ast.parse(source).body, ""))
    except (SyntaxError, ValueError, RecursionError):
        return {_Definition(_ALL, _ALL, repr(source))}


def _definitions(statements: Iterable[ast.stmt], owner: str) -> Iterator[_Definition]:
    for node in statements:
        if isinstance(node, ast.ClassDef):
            header = " ".join(map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords)))
            yield _Definition(node.name, owner, header)
            yield from _definitions(node.body, node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                code = f"{getattr(node, 'module', '')} {alias.name}"
                yield _Definition((alias.asname or alias.name).partition(".")[0], owner, code)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            code = ast.unparse(node)
            for name in _bound(node):
                is_implicit = name == _ALL or _IMPLICIT.fullmatch(name) or "autouse=True" in code
                # A test is no part of its class's other tests.
                also = "" if name.startswith("test") else owner or (_ALL if is_implicit else "")
                # Its class sets it apart from a namesake, but is no name that it uses.
                yield _Definition(name, also, f"{code} _{owner}_")


def _bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return [node.name]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = (each for target in targets for each in ast.walk(target))
        return [each.id for each in names if isinstance(each, ast.Name)]
    return [_ALL]
