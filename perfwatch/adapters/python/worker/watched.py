"""The files that a `Recorder` looks out for: knowing them again, and hearing of their use."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import CodeType
    from typing import Any

    Identity = tuple[int, int]

# The built-in function that a changed function calls first.
REPORT = "__perfwatch_reached__"
# Before a spy takes its place.
_stat = os.stat


class Edited:
    """A file of which only some functions differ. They are given by the line of their `def`."""

    def __init__(self, path: str, label: str, functions: Mapping[int, str]) -> None:
        self._label, self._functions = label, functions
        # Now, since later this would look like a case reading it.
        with open(path, "rb") as file:
            self._source = file.read()

    def marked(self, filename: str) -> CodeType:
        import ast

        tree = ast.parse(self._source, filename)
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
        for node in ast.walk(tree):
            if isinstance(node, kinds) and node.lineno in self._functions:
                hit = f"run {self._functions[node.lineno]}() in {self._label}"
                report = ast.parse(f"{REPORT}({hit!r})").body[0]
                for part in ast.walk(report):
                    ast.copy_location(part, node.body[0])
                node.body.insert(ast.get_docstring(node) is not None, report)
        return compile(tree, filename, "exec", dont_inherit=True)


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


def by_identity(labels: Mapping[str, str]) -> dict[Identity | None, str]:
    return {identity: label for path, label in labels.items() if (identity := identity_of(path))}
