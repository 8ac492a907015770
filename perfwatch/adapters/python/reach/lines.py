"""The changed lines of code in a Python file, by the statement whose running shows theirs. No I/O.

A statement that only has another layout or comment has not changed.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from perfwatch.adapters.python.reach.syntax import (
    BLOCKS,
    Function,
    Position,
    is_for_type_checkers,
    own_parts,
    parse,
    shape,
    signature,
)
from perfwatch.adapters.python.worker.line_log import DEFINING
from perfwatch.model.coverage import ChangedLine, FileChange
from perfwatch.model.result import SideName

Statements = dict[Position, frozenset[ChangedLine]]

_Node = ast.stmt | ast.ExceptHandler | ast.match_case


class _Statement(NamedTuple):
    position: Position
    # Without the statements that it holds.
    lines: range
    # Digests of its code in its kind of block, and of that with all that leads up to it.
    what: int
    where: int
    # That of the function that it is in.
    function: Position | None
    # For a `def` with a call in a decorator or a default, which usually runs on import.
    defining: Position | None


def changed_statements(change: FileChange) -> dict[SideName, Statements] | None:
    """The baseline's are those that nothing replaces. None if a version cannot be parsed."""
    before, after = parse(change.old), parse(change.new)
    if before is None or after is None:
        return None
    try:
        old, new = (list(_within(tree, 0, 0, None)) for tree in (before, after))
    except RecursionError:
        return None
    written = {number for block in change.blocks for number in block.new}
    added = dict(_differing(new, old, written, change.new.split(b"\n")))
    counted = {number for lines in added.values() for number in lines}
    unreplaced = (block.old for block in change.blocks if counted.isdisjoint(block.new))
    gone = {number for numbers in unreplaced for number in numbers}
    wholly_gone = {each.position for each in old if gone.issuperset(each.lines)}
    deleted = _differing(old, new, gone, change.old.split(b"\n"))
    return {
        "baseline": _marked(old, {at: ns for at, ns in deleted if at in wholly_gone}, change, True),
        "candidate": _marked(new, added, change, False),
    }


def _marked(
    statements: Sequence[_Statement],
    changed: Mapping[Position, Sequence[int]],
    change: FileChange,
    is_deleted: bool,
) -> Statements:
    """Their functions are marked too, with no lines, since a line may run only now and then."""
    edited = (each for each in statements if each.position in changed)
    functions = (at for each in edited for at in (each.function, each.defining))
    return dict.fromkeys(filter(None, functions), frozenset()) | {
        position: frozenset(ChangedLine(change.path, number, is_deleted) for number in numbers)
        for position, numbers in changed.items()
    }


def _differing(
    own: Sequence[_Statement], other: Sequence[_Statement], edited: Set[int], text: Sequence[bytes]
) -> Iterator[tuple[Position, Sequence[int]]]:
    moved = Counter(each.where for each in own) - Counter(each.where for each in other)
    known = {each.what for each in other}
    for statement in (each for each in own if each.where in moved):
        numbers = [number for number in statement.lines if number in edited]
        code = [number for number in numbers if text[number - 1].strip()[:1] not in b"#"]
        if code or statement.what not in known:
            # The edit may have taken a line out of it, or put an `else` above it.
            yield statement.position, code or numbers or statement.lines[:1]


def _within(
    parent: ast.AST, kinds: int, way: int, function: Position | None
) -> Iterator[_Statement]:
    for name in BLOCKS:
        block, before = hash((kinds, type(parent), name)), 0
        for node in filter(_can_run, getattr(parent, name, ())):
            own = own_parts(node)
            code = _code(node, is_local=bool(function) and not isinstance(parent, ast.ClassDef))
            start = node.pattern if isinstance(node, ast.match_case) else node
            position, where = (start.lineno, start.col_offset), hash((way, name, before, code))
            lines, what = _lines(node, start, own), hash((block, code))
            yield _Statement(position, lines, what, where, function, _defining(node))
            if not _is_for_type_checkers(node):
                inner = position if isinstance(node, Function) else function
                yield from _within(node, block, hash((way, name, code)), inner)
            before = code


def _defining(node: _Node) -> Position | None:
    if not isinstance(node, Function):
        return None
    parts = (part for each in (*node.decorator_list, node.args) for part in ast.walk(each))
    return (node.lineno, DEFINING) if any(isinstance(part, ast.Call) for part in parts) else None


def _code(node: _Node, *, is_local: bool) -> int:
    """The annotations of a function and of its variables are not among what it runs."""
    if isinstance(node, Function):
        return hash((type(node), node.name, signature(node), shape(node.decorator_list)))
    is_simple = not any(hasattr(node, name) for name in BLOCKS)
    return hash(
        shape(node, is_local=is_local) if is_simple else (type(node), shape(own_parts(node)))
    )


def _lines(
    node: _Node, start: ast.stmt | ast.excepthandler | ast.pattern, own: list[object]
) -> range:
    if not any(hasattr(node, name) for name in BLOCKS):
        return range(start.lineno, (start.end_lineno or start.lineno) + 1)
    values = (each for value in own for each in (value if isinstance(value, list) else [value]))
    parts = (part for value in values if isinstance(value, ast.AST) for part in ast.walk(value))
    ends = (getattr(part, end, None) for part in parts for end in ("lineno", "end_lineno"))
    numbers = [start.lineno, *filter(None, ends)]
    return range(min(numbers), max(numbers) + 1)


def _can_run(node: _Node) -> bool:
    """Not a docstring, nor a function that only declares its signature."""
    if isinstance(node, Function):
        return any(map(_can_run, node.body))
    if isinstance(node, ast.ImportFrom):
        return node.module != "__future__"
    return not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _is_for_type_checkers(node: _Node) -> bool:
    return isinstance(node, ast.If) and not node.orelse and is_for_type_checkers(node.test)
