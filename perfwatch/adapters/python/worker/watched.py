"""The files that a `Recorder` looks out for: knowing them again, and hearing of their use."""

from __future__ import annotations

import os

from .line_log import DEFINING, NOTE, reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import CodeType
    from typing import Any, TypeVar

    Identity = tuple[int, int]
    Label = TypeVar("Label")

# The built-in function that a changed function calls first, and the one that gives a decorator.
REPORT, WIRE = "__perfwatch_reached__", "__perfwatch_wire__"
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
# Before a spy takes its place.
_stat = os.stat


class Edited:
    """A file that is compiled so that it tells what runs of the change. See `FileWatch`."""

    def __init__(self, watch: Mapping[str, Any]) -> None:
        self.watch = watch

    def marked(self, filename: str) -> CodeType:
        import ast

        tree = ast.parse(self.watch["source"], filename)
        left: list[Any] = [tree]
        while left:
            node = left.pop()
            left += (each for name in _BLOCKS for each in getattr(node, name, ()))
            self._mark(node)
        return compile(tree, filename, "exec", dont_inherit=True)

    def _mark(self, node: Any) -> None:
        import ast

        watch, functions = self.watch, (ast.FunctionDef, ast.AsyncFunctionDef)
        for name in ("body", "orelse", "finalbody"):
            if block := getattr(node, name, None):
                # A function's own lines count only when it is called.
                block[:] = [
                    each
                    for statement in block
                    for each in (
                        *self._note(statement, defining=isinstance(statement, functions)),
                        statement,
                    )
                ]
        if isinstance(node, functions):
            first = self._note(node)
            if node.lineno in watch["functions"]:
                first.append(_call(REPORT, watch["functions"][node.lineno], node))
            after_docstring = ast.get_docstring(node) is not None
            node.body[after_docstring:after_docstring] = first
            if node.lineno in watch["traits"]:
                node.decorator_list.append(_call(WIRE, (watch["label"], node.lineno), node).value)
        elif isinstance(node, ast.ClassDef) and node.lineno in watch["classes"]:
            place = (*node.decorator_list, node)[0]
            node.decorator_list.insert(0, _call(WIRE, (watch["label"], node.lineno), place).value)
        elif isinstance(node, ast.ExceptHandler) and node.type:
            # Such a line runs whenever an exception is held against it.
            for note in self._note(node):
                node.type = ast.copy_location(ast.BoolOp(ast.Or(), [note.value, node.type]), node)
        elif isinstance(node, ast.ExceptHandler) or hasattr(node, "guard"):
            node.body[:0] = self._note(getattr(node, "pattern", node))

    def _note(self, node: Any, *, defining: bool = False) -> list[Any]:
        position = node.lineno, DEFINING if defining else node.col_offset
        numbers = [reading(number) for number in self.watch["readers"].get(position, ())]
        numbers += [self.watch["marks"][position]] if position in self.watch["marks"] else []
        return [_call(NOTE, number, node) for number in numbers]


def _call(function: str, argument: Any, place: Any) -> Any:
    import ast

    call = ast.Expr(ast.Call(ast.Name(function, ast.Load()), [ast.Constant(argument)], []))
    for part in ast.walk(call):
        ast.copy_location(part, place)
    return call


class Spy:
    """Stands in for a function such as `os.stat`, which raises no audit event."""

    def __init__(self, function: Callable[..., Any], tell: Callable[[Any, Any], None]) -> None:
        self._function, self._tell = function, tell

    def __call__(self, path: Any, *more: Any, **named: Any) -> Any:
        self._tell(path, named.get("dir_fd"))
        return self._function(path, *more, **named)

    # `shutil` looks for the function in sets such as `os.supports_follow_symlinks`.
    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)


def identity_of(path: Any, dir_fd: int | None = None) -> Identity | None:
    """The same by whichever name, link or descriptor a file is reached."""
    try:
        status = _stat(path, dir_fd=dir_fd)
    except (OSError, TypeError, ValueError):
        return None
    return status.st_dev, status.st_ino


def by_identity(labels: Mapping[str, Label]) -> dict[Identity | None, Label]:
    return {identity: label for path, label in labels.items() if (identity := identity_of(path))}
