"""Comparing Python code apart from its layout. No I/O."""

import ast
import warnings
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

Function = ast.FunctionDef | ast.AsyncFunctionDef
# A statement's line and column, by which the worker finds it again.
Position = tuple[int, int]

BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@lru_cache(maxsize=64)
def parse(source: bytes) -> ast.Module | None:
    """The tree is shared, so it must not be changed."""
    return parse_anew(source)


def parse_anew(source: bytes | str) -> ast.Module | None:
    """None if this Python cannot."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def shape(value: object, *, is_local: bool = False) -> Hashable:
    """Without the bodies of functions, and the annotations of their variables, which never run."""
    if isinstance(value, list):
        return tuple(shape(each, is_local=is_local) for each in value)
    if not isinstance(value, ast.AST):
        return repr(value)
    if is_local and isinstance(value, ast.AnnAssign):
        return "Assign", (shape(value.target),), shape(value.value), "None"
    if isinstance(value, Function):
        head = (value.name, value.args, value.returns, value.decorator_list)
        return kind_of(value), ast.get_docstring(value, clean=False), *map(shape, head)
    is_local &= not isinstance(value, ast.ClassDef)
    fields = (shape(each, is_local=is_local) for _, each in ast.iter_fields(value))
    return type(value).__name__, *fields


def kind_of(function: Function) -> tuple[str, bool]:
    """A call to a generator or a coroutine runs none of its lines."""
    nodes = own_nodes(function.body)
    return type(function).__name__, any(isinstance(n, ast.Yield | ast.YieldFrom) for n in nodes)


def signature(function: Function) -> Hashable:
    """Without annotations."""
    given = function.args
    groups = (given.posonlyargs, given.args, [given.vararg], given.kwonlyargs, [given.kwarg])
    names = tuple(tuple(each.arg for each in group if each) for group in groups)
    return names, shape(given.defaults), shape(given.kw_defaults)


def parameters(function: Function) -> list[ast.arg]:
    return [each for each in ast.iter_child_nodes(function.args) if isinstance(each, ast.arg)]


def defaults(function: Function) -> list[ast.expr]:
    return [*function.args.defaults, *filter(None, function.args.kw_defaults)]


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These and all that they hold, but the bodies of functions."""
    left = list(nodes)
    while left:
        yield (node := left.pop())
        if isinstance(node, Function):
            left += filter(None, (node.args, node.returns, *node.decorator_list))
        else:
            left += ast.iter_child_nodes(node)


def own_parts(node: ast.AST) -> list[object]:
    """Of a statement, without the statements that it holds."""
    return [value for name, value in ast.iter_fields(node) if name not in BLOCKS]


def functions_in(nodes: Iterable[ast.AST]) -> Iterator[Function]:
    """The outermost ones. A class body is part of the scope around it, since it runs with it."""
    for node in nodes:
        if isinstance(node, Function):
            yield node
        elif not isinstance(node, ast.expr):
            yield from functions_in(ast.iter_child_nodes(node))


def all_functions_in(nodes: Iterable[ast.AST]) -> Iterator[Function]:
    for function in functions_in(nodes):
        yield function
        yield from all_functions_in(function.body)


def edited_functions(old: Function, new: Function) -> Iterator[Function]:
    """The new one, or else those within it, whose own statements differ."""
    if _outline(old) != _outline(new):
        yield from all_functions_in([new])
        return
    for before, after in zip(functions_in(old.body), functions_in(new.body), strict=True):
        yield from edited_functions(before, after)


def is_for_type_checkers(test: ast.expr) -> bool:
    return last_name(test) == "TYPE_CHECKING"


def last_name(node: ast.AST | None) -> str:
    """Such as `b` of `a.b`."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _outline(function: Function) -> tuple[Hashable, set[str]]:
    body = function.body[ast.get_docstring(function) is not None :]
    # A variable is kept in another way once an inner function uses it.
    inner = (node for each in functions_in(body) for node in ast.walk(each))
    shared = {node.id for node in inner if isinstance(node, ast.Name)}
    return shape(body, is_local=True), shared and shared & _variables(function)


def _variables(function: Function) -> set[str]:
    names = (node for node in own_nodes(function.body) if isinstance(node, ast.Name))
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return assigned | {each.arg for each in parameters(function)}
