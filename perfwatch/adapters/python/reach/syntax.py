"""Which functions differ between two versions of a Python file."""

import ast
import warnings
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Documented = ast.Module | ast.ClassDef | _Function
# In a file that names one of these, a docstring may be a grammar or a command line.
_READ_DOCSTRINGS = frozenset({"__doc__", "getdoc", "doctest", "lex", "yacc"})


class EditedFunction(NamedTuple):
    """A function whose body differs, and the line of its `def` on each side."""

    name: str
    baseline: int
    candidate: int


def edited_functions(
    baseline: bytes, candidate: bytes, documented: Container[str] = ()
) -> list[EditedFunction] | None:
    """None if what runs on import differs too, or if this Python cannot parse either file.

    The docstrings of the names in `documented` count as code. The module's name is "".
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            old, new = ast.parse(baseline), ast.parse(candidate)
        if not (_reads_docstrings(old) or _reads_docstrings(new)):
            _drop_docstrings(old, documented)
            _drop_docstrings(new, documented)
        return _edits(old, new)
    except (SyntaxError, ValueError, RecursionError):
        return None


def _edits(old: ast.Module | _Function, new: ast.Module | _Function) -> list[EditedFunction] | None:
    """Those inside a scope, or None if its own statements differ."""
    if _outline(old) != _outline(new):
        return None
    edits = []
    for before, after in zip(_functions(old.body), _functions(new.body), strict=True):
        inner = _edits(before, after)
        edits += (
            [EditedFunction(after.name, before.lineno, after.lineno)] if inner is None else inner
        )
    return edits


def _outline(scope: ast.Module | _Function) -> tuple[list[str], set[str]]:
    """What runs with the scope: all but the code of the functions that it defines."""
    bodies = {function: function.body for function in _functions(scope.body)}
    for function in bodies:
        function.body = function.body[: ast.get_docstring(function) is not None]
    statements = [ast.dump(statement) for statement in scope.body]
    # A variable is kept in another way once an inner function uses it.
    own = set() if isinstance(scope, ast.Module) else _variables(scope)
    shared = {
        node.id
        for statement in (each for body in bodies.values() for each in body if own)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and node.id in own
    }
    for function, body in bodies.items():
        function.body = body
    return statements, shared


def _functions(nodes: Iterable[ast.AST]) -> Iterator[_Function]:
    """The outermost ones. A class body is part of the scope around it, since it runs with it."""
    for node in nodes:
        if isinstance(node, _Function):
            yield node
        elif not isinstance(node, ast.expr):
            yield from _functions(ast.iter_child_nodes(node))


def _variables(function: _Function) -> set[str]:
    nodes = list(ast.walk(function))
    assigned = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return assigned | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _reads_docstrings(tree: ast.Module) -> bool:
    for node in ast.walk(tree):
        name = getattr(node, "id", None) or getattr(node, "attr", None)
        if isinstance(node, ast.alias):
            name = node.name.rpartition(".")[2]
        if name in _READ_DOCSTRINGS:
            return True
    return False


def _drop_docstrings(tree: ast.Module, but: Container[str]) -> None:
    for node in ast.walk(tree):
        is_kept = getattr(node, "name", "") in but
        if isinstance(node, _Documented) and not is_kept and ast.get_docstring(node) is not None:
            del node.body[0]
