"""Whether a step of an import only binds its names. What is not known may do anything."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Set
from enum import Enum, auto

from perfwatch.adapters.python.reach.sources import Source, Sources
from perfwatch.adapters.python.reach.steps import Role, Step
from perfwatch.adapters.python.reach.syntax import (
    Function,
    functions_in,
    last_name,
    own_nodes,
    parameters,
)
from perfwatch.adapters.python.worker.wires import ANNOTATIONS

_HARMLESS = re.compile(
    r"(abc|collections|contextvars|dataclasses|datetime|enum|fractions|functools|itertools|math"
    r"|operator|os\.path|re|string|struct|textwrap|types|typing|typing_extensions|weakref"
    r"|builtins|pytest\.mark)\..*|contextlib\.(\w*contextmanager|suppress)|decimal\.Decimal"
    r"|logging\.getLogger|os\.(getenv|environ\.get)|pathlib\.\w*Path|threading\.(R?Lock|local)"
    r"|pytest\.(param|fixture)"
)
# Those among them that change what they are given, call it, or look at the caller's names.
_ACTING = re.compile(
    r".*\.(exec|eval|open|print|input|next|__import__|(set|del)(attr|item)|globals|locals|vars|dir"
    r"|register|reduce|starmap|call|finalize|new_class|type)"
)
_READING_METHODS = {
    *(name for kind in (str, bytes, int, frozenset, re.Pattern) for name in vars(kind)),
    *("get", "keys", "values", "items", "with_name", "joinpath", "resolve"),
}
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_FRESH = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp | ast.Constant


class _Use(Enum):
    CALLED = auto()
    # It may mark the function or class that it is given.
    DECORATES = auto()
    # What it returns is then called as a decorator.
    MAKES_DECORATOR = auto()
    INHERITED = auto()


class Effects:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[tuple[ast.AST, _Use], bool] = {}

    def only_binds(self, source: Source, step: Step) -> bool:
        if step.role is Role.IMPORTS:
            return getattr(step.node, "module", "") != "__future__"
        if ANNOTATIONS in step.binds:
            return True
        if step.role is Role.DEFINES:
            return self._defines(source, step.node)
        return step.role is not Role.ACTS and self._computes(source, step.parts)

    def _defines(self, source: Source, node: ast.AST, hidden: Set[str] = frozenset()) -> bool:
        for each in getattr(node, "decorator_list", ()):
            if isinstance(each, ast.Call):
                is_harmless = self._allows(source, each.func, _Use.MAKES_DECORATOR, hidden)
                is_harmless &= self._computes(source, [*each.args, *each.keywords], hidden)
            else:
                is_harmless = last_name(each) in ("setter", "getter", "deleter")
                is_harmless |= self._allows(source, each, _Use.DECORATES, hidden)
            if not is_harmless:
                return False
        if not isinstance(node, ast.ClassDef):
            return True
        return (
            all(last_name(each.value) == "ABCMeta" for each in node.keywords if each.arg != "total")
            and all(self._allows(source, base, _Use.INHERITED, hidden) for base in node.bases)
            and not self._sources.holding("__subclasses__")
        )

    def _computes(
        self,
        source: Source,
        nodes: Iterable[ast.AST],
        hidden: Set[str] = frozenset(),
        own: Set[str] = frozenset(),
    ) -> bool:
        """`hidden` has the local names. The objects that are named in `own` may be changed."""
        for node in _run_at_once(nodes):
            if isinstance(node, ast.Global | ast.Nonlocal | ast.Import | ast.ImportFrom):
                is_harmless = False
            elif isinstance(node, ast.Attribute | ast.Subscript):
                is_harmless = isinstance(node.ctx, ast.Load) or _name(node.value) in own
            elif isinstance(node, ast.AugAssign):
                is_harmless = _name(node.target) in own
            elif isinstance(node, ast.Call):
                is_harmless = self._calls(source, node, hidden, own)
            else:
                is_harmless = self._defines(source, node, hidden)
            if not is_harmless:
                return False
        return True

    def _calls(self, source: Source, call: ast.Call, hidden: Set[str], own: Set[str]) -> bool:
        callee = call.func
        if isinstance(callee, ast.Attribute) and _root(callee) not in source.imports:
            is_inherited = last_name(getattr(callee.value, "func", None)) == "super"
            is_own = _name(callee.value) in own - {"self"} or callee.attr in _READING_METHODS
            return callee.attr in _CONSTRUCTORS if is_inherited else is_own
        if _name(callee) in ("map", "filter") and call.args:
            callee = call.args[0]
        return self._allows(source, callee, _Use.CALLED, hidden)

    def _allows(self, source: Source, target: ast.expr, use: _Use, hidden: Set[str]) -> bool:
        target = target.value if isinstance(target, ast.Subscript) else target
        if not (root := _root(target)) or root in hidden:
            return False
        steps, rest = source.binding(root), ast.unparse(target)[len(root) :]
        if steps and all(step.role is Role.DEFINES for step in steps):
            return not rest and all(self._follows(source, step.node, use) for step in steps)
        if not all(step.role is Role.IMPORTS for step in steps):
            return False
        dotted = source.imports.get(root, f"builtins.{root}" * hasattr(builtins, root)) + rest
        top, name = dotted.partition(".")[0], last_name(target) if rest else dotted.split(".")[-1]
        if top in sys.stdlib_module_names or top in ("typing_extensions", "pytest"):
            is_harmless = _HARMLESS.fullmatch(dotted) and not _ACTING.fullmatch(dotted)
            return use is _Use.INHERITED or bool(is_harmless)
        is_projects = dotted.startswith(".") or top in self._sources.modules
        return is_projects and self._all_so_named_allow(name, use)

    def _all_so_named_allow(self, name: str, use: _Use) -> bool:
        """A package may hand on what any of its modules defines."""
        sources = (*self._sources.holding(f"def {name}"), *self._sources.holding(f"class {name}"))
        found = [
            (s, step) for s in sources for step in s.binding(name) if step.role is not Role.IMPORTS
        ]
        return bool(found) and all(self._follows(source, step.node, use) for source, step in found)

    def _follows(self, source: Source, node: ast.AST, use: _Use) -> bool:
        if (node, use) not in self._known:
            # For one that calls itself.
            self._known[node, use] = False
            if isinstance(node, ast.ClassDef):
                self._known[node, use] = self._class_allows(source, node, use)
            elif isinstance(node, Function) and use is not _Use.INHERITED:
                self._known[node, use] = self._function_allows(source, node, use, frozenset())
        return self._known[node, use]

    def _class_allows(self, source: Source, node: ast.ClassDef, use: _Use) -> bool:
        methods = {each.name: each for each in functions_in(node.body)}
        if not self._defines(source, node):
            return False
        if use is _Use.INHERITED:
            return "__init_subclass__" not in methods
        run = (*_CONSTRUCTORS, "__set_name__", *["__call__"] * (use is _Use.MAKES_DECORATOR))
        return all(self._allows(source, base, use, set()) for base in node.bases) and all(
            self._function_allows(source, methods[name], _Use.DECORATES, frozenset())
            for name in run
            if name in methods
        )

    def _function_allows(self, source: Source, node: Function, use: _Use, outer: Set[str]) -> bool:
        nodes, given = list(own_nodes(node.body)), [each.arg for each in parameters(node)]
        inner = list(functions_in(node.body))
        stored = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        fresh = {
            target
            for each in nodes
            if isinstance(each, ast.Assign | ast.AnnAssign) and isinstance(each.value, _FRESH)
            for target in ast.iter_child_nodes(each)
        } | {each.target for each in nodes if isinstance(each, ast.AugAssign)}
        hidden = {*outer, *given, *map(_name, stored), *(each.name for each in inner)}
        own = hidden - {*outer, *given[use is _Use.DECORATES :]}
        own -= {name.id for name in stored if name not in fresh}
        made = inner if use is _Use.MAKES_DECORATOR else ()
        return (
            all(_name(each) in ("staticmethod", "classmethod") for each in node.decorator_list)
            and self._computes(source, node.body, hidden, own)
            and all(self._function_allows(source, each, _Use.DECORATES, hidden) for each in made)
        )


def _run_at_once(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Not a function's body, nor its decorators, which `_defines` looks at."""
    for node in nodes:
        yield node
        is_function = isinstance(node, Function | ast.Lambda)
        yield from _run_at_once([node.args] if is_function else ast.iter_child_nodes(node))  # type: ignore[attr-defined]


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _root(node: ast.AST) -> str:
    return _root(node.value) if isinstance(node, ast.Attribute) else _name(node)
