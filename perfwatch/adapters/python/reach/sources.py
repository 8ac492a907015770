"""The Python files of one tree. Each is read and parsed only once it is asked for."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from perfwatch.adapters.python.reach.steps import Member, Step, imported, steps_of
from perfwatch.adapters.python.reach.syntax import parse
from perfwatch.measure.process.site import holds_tools


class Source:
    def __init__(self, root: Path, path: str) -> None:
        """A file that is missing is empty."""
        self.path, file = path, root / path
        self.text = b""
        with suppress(OSError):
            self.text = file.read_bytes() if file.is_file() else b""
        self.package = PurePosixPath(path).parent.name
        self.owner = self.package if file.stem == "__init__" else file.stem

    @cached_property
    def words(self) -> set[str]:
        return {
            self.owner,
            self.package,
            *re.findall(r"\w+|\*", self.text.decode(errors="replace")),
        }

    @cached_property
    def tree(self) -> ast.Module | None:
        return parse(self.text)

    @cached_property
    def import_statements(self) -> list[ast.Import | ast.ImportFrom]:
        return list(_imports_in(self.tree.body if self.tree else ()))

    @cached_property
    def imports(self) -> dict[str, str]:
        return {name: target for each in self.import_statements for name, target in imported(each)}

    @cached_property
    def steps(self) -> list[Step] | None:
        """None if it cannot be parsed."""
        with suppress(RecursionError):
            if self.tree:
                return steps_of(self.tree, self.owner, self.package, self.imports)
        return None

    def binding(self, name: str) -> list[Step]:
        return self._bindings.get(name, [])

    @cached_property
    def _bindings(self) -> dict[str, list[Step]]:
        found: dict[str, list[Step]] = {}
        for step in self.steps or ():
            for name in () if step.holder else step.binds:
                found.setdefault(name, []).append(step)
        return found


class Sources:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[str, Source] = {}

    def __getitem__(self, path: str) -> Source:
        if path not in self._read:
            self._read[path] = Source(self._root, path)
        return self._read[path]

    def holding(self, text: str) -> list[Source]:
        wanted = text.encode()
        return [source for source in self._all() if wanted in source.text]

    def naming(self, members: Iterable[Member]) -> Iterator[Source]:
        """Those that may read one of these as they are imported."""
        by_owner: dict[str, set[str]] = {}
        for owner, name in members:
            by_owner.setdefault(owner, {"*"}).add(name)
        for source in self._all():
            near = (source.owner, source.package)
            owners = (each for each in by_owner if each in near or each.encode() in source.text)
            if any(not by_owner[owner].isdisjoint(source.words) for owner in owners):
                yield source

    @cached_property
    def modules(self) -> set[str]:
        """All parts of their names."""
        return {part for path in self._paths for part in path.removesuffix(".py").split(os.sep)}

    def _all(self) -> list[Source]:
        return [self[path] for path in dict.fromkeys((*self._paths, *self._read))]

    @cached_property
    def _paths(self) -> list[str]:
        paths = []
        for folder, inside, files in os.walk(self._root):
            inside[:] = sorted(name for name in inside if not holds_tools(Path(folder, name)))
            below = os.path.relpath(folder, self._root)
            names = sorted(name for name in files if name.endswith(".py"))
            paths += [os.path.normpath(os.path.join(below, name)) for name in names]
        return paths


def _imports_in(nodes: Iterable[ast.AST]) -> Iterator[ast.Import | ast.ImportFrom]:
    """Outside functions and classes."""
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node
        elif not hasattr(node, "decorator_list") and not isinstance(node, ast.expr):
            yield from _imports_in(ast.iter_child_nodes(node))
