"""All the small edits of some kinds that can be made to a package, and who must meet each."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# An instruction that loads one of these may as well be loading it from a built-in object.
_COMMON = {name for kind in (str, list, dict, set, type, Exception) for name in dir(kind)}


class SmallEdit(NamedTuple):
    kind: str
    path: str
    # What takes the place of the text from the one line and column to the other.
    start: tuple[int, int]
    end: tuple[int, int]
    text: str
    # A test with one of these facts of `line_oracle` runs a changed line or reads a changed value.
    facts: tuple[str, ...] = ()

    def applied(self, source: bytes) -> bytes:
        lines = source.splitlines(keepends=True)
        first, last = (sum(map(len, lines[: n - 1])) + at for n, at in (self.start, self.end))
        return source[:first] + self.text.encode() + source[last:]


def small_edits(sources: Mapping[str, bytes], others: Mapping[str, bytes]) -> Iterator[SmallEdit]:
    """The oracle knows a read by name alone, so only names that are bound once are given values."""
    trees = {path: ast.parse(text) for path, text in {**others, **sources}.items()}
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    stored = (n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store))
    bound = Counter(getattr(node, "id", None) or getattr(node, "attr", None) for node in stored)
    bound.update(node.name for node in nodes if isinstance(node, _Function | ast.ClassDef))
    unique = {name for name, times in bound.items() if times == 1} - _COMMON
    for path in sources:
        tree = trees[path]
        classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        yield from _values("constant", path, tree, unique)
        for node in classes.values():
            yield from _values("class attribute", path, node, unique)
            yield from _methods(path, node, classes)
        for scope in (tree, *classes.values()):
            for node in (each for each in scope.body if isinstance(each, _Function)):
                yield from _in_function(path, node, sources[path].splitlines())


def _values(kind: str, path: str, scope: ast.AST, unique: set[str]) -> Iterator[SmallEdit]:
    for node in scope.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            name = getattr(getattr(node, "target", None) or node.targets[0], "id", None)
            if name in unique:
                yield _other_value(kind, path, node.value, (f"read {name}",))


def _other_value(kind: str, path: str, node: ast.expr, facts: tuple[str, ...]) -> SmallEdit:
    value, text = getattr(node, "value", None), f"[({ast.unparse(node)})][0]"
    if isinstance(node, ast.Constant) and type(value) in (int, str):
        text = repr(value + (1 if isinstance(value, int) else " "))
    end = node.end_lineno, node.end_col_offset
    return SmallEdit(kind, path, (node.lineno, node.col_offset), end, text, facts)


def _before(kind: str, path: str, node: ast.stmt, lines: list[str], *facts: str) -> SmallEdit:
    place = (*getattr(node, "decorator_list", ()), node)[0].lineno, 0
    text = "".join(f"{' ' * node.col_offset}{line}\n" for line in lines)
    return SmallEdit(kind, path, place, place, text, facts)


def _methods(path: str, node: ast.ClassDef, classes: Mapping[str, ast.AST]) -> Iterator[SmallEdit]:
    own = {getattr(each, "name", "") for each in node.body}
    last, base = node.body[-1], classes.get(getattr((*node.bases, None)[0], "id", ""))
    if isinstance(last, _Function):
        yield _before("new method", path, last, ["def added(self): return 1"])
        for each in base.body if base else ():
            if type(each) is ast.FunctionDef and not each.decorator_list and each.name not in own:
                line = f"def {each.name}(self, *a, **k): return super().{each.name}(*a, **k)"
                yield _before("override", path, last, [line], f"call {each.name} of {node.name}")


def _in_function(path: str, node: _Function, lines: list[bytes]) -> Iterator[SmallEdit]:
    inner = [each for part in node.body for each in ast.walk(part) if isinstance(each, ast.stmt)]
    inner = [each for each in inner if not isinstance(getattr(each, "value", 0), ast.Constant)]
    runs = tuple(f"run {path}:{each.lineno}" for each in inner)
    for each in inner:
        line = lines[each.lineno - 1]
        if not line[: each.col_offset].strip() and not line.lstrip().startswith(b"elif"):
            yield _before("statement", path, each, ["int()"], f"run {path}:{each.lineno}")
    for default in (*node.args.defaults, *filter(None, node.args.kw_defaults)):
        yield _other_value("default", path, default, runs)
    for each in (arg for arg in node.args.args if arg.arg != "self"):
        start, end = (each.lineno, each.col_offset), (each.end_lineno, each.end_col_offset)
        yield SmallEdit("annotation", path, start, end, f"{each.arg}: object")
    if not node.col_offset:
        added = ["from typing import final as _final", "@_final"]
        yield _before("decorator", path, node, added, *runs)
        yield _before("import", path, node, ["import colorsys"])
