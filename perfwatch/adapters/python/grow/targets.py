"""The functions that a change bears on, and the strings that they look for."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from perfwatch.adapters.python.reach.syntax import Function, parse_anew
from perfwatch.model.coverage import FileChange

_Binding = ast.Assign | ast.AnnAssign | ast.AugAssign
# By the names of its classes and its own.
_Definitions = dict[tuple[str, ...], list[ast.stmt]]


@dataclass
class Targets:
    # For each of the candidate's files, the first and last line of each function.
    spans: dict[str, set[tuple[int, int]]] = field(default_factory=dict)
    # The strings in them, and those among them that the change brought or took away.
    literals: dict[str, None] = field(default_factory=dict)
    edited: dict[str, None] = field(default_factory=dict)
    # Whether a value changed that is set on import. No recording of lines shows who reads it.
    has_constants: bool = False

    def add(self, path: str, nodes: Iterable[ast.stmt]) -> None:
        for node in nodes:
            self.literals |= strings_in(node)
            if isinstance(node, Function):
                first = min(each.lineno for each in (node, *node.decorator_list))
                self.spans.setdefault(path, set()).add((first, node.end_lineno or first))


def find_targets(changes: Iterable[FileChange], root: Path) -> Targets:
    targets = Targets()
    for change in changes:
        old, new = _definitions(change.old), _definitions(change.new)
        for key, nodes in new.items():
            before = old.get(key, [])
            if list(map(ast.dump, nodes)) == list(map(ast.dump, before)):
                continue
            now, then = ({s: None for n in each for s in strings_in(n)} for each in (nodes, before))
            targets.edited |= {text: None for text in now | then if (text in now) != (text in then)}
            targets.add(change.path, nodes)
            if before and isinstance(nodes[0], _Binding) and not key[-1].startswith("__"):
                targets.has_constants = True
                _add_readers(targets, root, change.path, new, key)
    return targets


def _add_readers(
    targets: Targets, root: Path, path: str, own: _Definitions, key: tuple[str, ...]
) -> None:
    """By name, and through the constants that are made from it. Without any, all its neighbours."""
    near = {at: nodes for at, nodes in own.items() if at[: len(key) - 1] == key[:-1]}
    names: set[str] = set()
    found = {key[-1]}
    while not found <= names:
        names |= found
        readers = {at: nodes for at, nodes in near.items() if _mentions(nodes, names)}
        found = {at[-1] for at, nodes in readers.items() if isinstance(nodes[0], _Binding)}
    every = [(path, nodes) for nodes in readers.values()]
    package = root / PurePosixPath(path).parent
    for file in sorted(package.glob("*.py") if package == root else package.rglob("*.py")):
        if len(key) == 1 and file != root / path and file.is_file():
            source = file.read_bytes()
            if any(name.encode() in source for name in names):
                others = (each for each in _definitions(source).values() if _mentions(each, names))
                every += [(str(file.relative_to(root)), nodes) for nodes in others]
    if not any(isinstance(nodes[0], Function) for _, nodes in every):
        every += [(path, nodes) for nodes in near.values() if isinstance(nodes[0], Function)]
    for file_path, nodes in every:
        targets.add(file_path, nodes)


def _mentions(nodes: Iterable[ast.stmt], names: set[str]) -> bool:
    parts = (part for node in nodes for part in ast.walk(node))
    return any(
        getattr(part, "id", getattr(part, "attr", None)) in names
        for part in parts
        if isinstance(getattr(part, "ctx", None), ast.Load)
    )


def parsed(source: bytes | str) -> ast.Module:
    """Empty if it is no Python that this version reads."""
    return parse_anew(source) or ast.Module([], [])


def _definitions(source: bytes) -> _Definitions:
    tree, found = parsed(source), _Definitions()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    for key, node in _within(tree, ()):
        found.setdefault(key, []).append(node)
    return found


def _within(parent: ast.AST, scope: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], ast.stmt]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Function):
            yield (*scope, node.name), node
        elif isinstance(node, _Binding):
            bound = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (n.id for each in bound for n in ast.walk(each) if isinstance(n, ast.Name))
            yield from (((*scope, name), node) for name in names)
        elif not isinstance(node, ast.expr):
            yield from _within(
                node, (*scope, node.name) if isinstance(node, ast.ClassDef) else scope
            )


def strings_in(node: ast.AST) -> dict[str, None]:
    """Bytes too, as Latin-1."""
    values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    texts = (each.decode("latin-1") if isinstance(each, bytes) else each for each in values)
    return {each: None for each in texts if isinstance(each, str) and each}
