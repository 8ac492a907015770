"""Following the names that a change binds through all that runs on import.

A step that differs, or reads a name that does, makes the names that it binds differ. If it may do
more than bind them, all that imports its file meets the change. Names are matched loosely here: the
worker notices each read of one that was not foreseen.
"""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

from perfwatch.adapters.python.reach.effects import Effects
from perfwatch.adapters.python.reach.sources import Source, Sources
from perfwatch.adapters.python.reach.steps import Member, Role, Step, differing
from perfwatch.adapters.python.reach.syntax import (
    Function,
    Position,
    all_functions_in,
    edited_functions,
    functions_in,
    last_name,
    own_nodes,
    parameters,
)
from perfwatch.adapters.python.worker.line_log import DEFINING
from perfwatch.adapters.python.worker.wires import ANNOTATIONS, DOCSTRING, IMPORTING, SIGNATURE

# With one of these, code gets at all names of its module.
_PLY = ("lex", "yacc")
_LOOK_THROUGH = {"globals", "locals", "vars", "dir", *_PLY}
# These build a class from its body.
_BUILDING = re.compile(r"\w*(Enum|Flag)|NamedTuple|TypedDict|Protocol")
_DOCSTRING_OF = re.compile(r"\b(\w+)\.__doc__\b(?!\s*[+%]?=[^=])")


@dataclass
class FileWatch:
    """What a recording looks out for in one file. Functions and classes go by their first line.

    A name comes with the numbers of the changed statements that made its value.
    """

    # Importing it is enough to meet the change.
    is_whole: bool = False
    # For each, what a case does that runs it.
    functions: dict[int, str] = field(default_factory=dict)
    traits: dict[int, set[str]] = field(default_factory=dict)
    names: dict[str, set[int]] = field(default_factory=dict)
    classes: dict[int, dict[str, set[int]]] = field(default_factory=dict)
    # The statements in functions that read those names.
    readers: dict[Position, set[int]] = field(default_factory=dict)
    # Each read on import whose outcome is watched in its turn, by line and name.
    foreseen: set[tuple[int, str]] = field(default_factory=set)


class Spread:
    def __init__(
        self, old: Sources, new: Sources, marks: Mapping[str, Mapping[Position, int]]
    ) -> None:
        """`marks` has the numbers of the candidate's changed statements."""
        self._old, self._new, self._marks = old, new, marks
        self._effects = Effects(new)
        self.files: dict[str, FileWatch] = defaultdict(FileWatch)
        # The names of the functions whose bodies were edited, by what running each is called.
        self.edited: dict[str, str] = {}
        # The numbers of the statements that only set a value.
        self.values: set[int] = set()
        # The sides may load other modules, which may register things.
        self.has_other_imports = False
        self._members: dict[Member, set[int]] = {}
        self._steps: dict[Step, set[int]] = {}
        self._due: set[Member] = set()

    def compare(self, path: str) -> None:
        old, new, watch = self._old[path], self._new[path], self.files[path]
        if old.steps is None or new.steps is None:
            watch.is_whole = True
            return
        self.has_other_imports |= _loaded_by(old) != _loaded_by(new)
        kept, effects = {step.key: step for step in new.steps}, Effects(self._old)
        for step in differing(new.steps, old.steps):
            watch.is_whole |= "*" in step.binds
            watch.foreseen.update(
                (line, IMPORTING) for line in step.lines if step.role is Role.IMPORTS
            )
            self._taint(new, step, self._own_number(new, step))
        for step in differing(old.steps, new.steps):
            watch.is_whole |= "*" in step.binds or not effects.only_binds(old, step)
            # A function's traits are always replaced, and so is all that a changed class holds.
            if step.role is not Role.DESCRIBES and (not step.holder or step.holder.key in kept):
                for name in step.binds:
                    self._bind(new, step.holder and kept[step.holder.key], name, set())
        for name in _exported(old) ^ _exported(new):
            self._bind(new, None, name, set())
        lines = old.text.splitlines(), new.text.splitlines()
        for step in old.steps:
            if step.role is Role.DEFINES and step.key in kept:
                self._compare_bodies(path, step.node, kept[step.key].node, lines)

    def finish(self) -> None:
        while due := self._due:
            self._due = set()
            for source in self._new.naming(due):
                for step in source.steps or ():
                    self._follow(source, step)
        for path, watch in self.files.items():
            source = self._new[path]
            if watch.names and source.tree:
                self._find_readers(source, source.tree.body, set())
                calls = (n for step in source.steps or () for n in own_nodes(step.parts))
                watch.is_whole |= _looks_through(source, calls)

    def callers(self, names: Iterable[str]) -> dict[str, FileWatch]:
        """The functions that name one of these, if it is the only function to be called so."""
        found: dict[str, FileWatch] = defaultdict(FileWatch)
        for name in names:
            trees = {each.path: each.tree.body for each in self._new.holding(name) if each.tree}
            every = [(path, each) for path in trees for each in all_functions_in(trees[path])]
            if _is_special(name) or sum(each.name == name for _, each in every) > 1:
                continue
            for path, each in every:
                is_watched = path in self.files and each.lineno in self.files[path].functions
                if not is_watched and name in map(last_name, own_nodes(each.body)):
                    found[path].functions[each.lineno] = f"may get to {name}() from {path}"
        return found

    def _compare_bodies(
        self, path: str, old: ast.AST, new: ast.AST, lines: tuple[list[bytes], list[bytes]]
    ) -> None:
        if not (isinstance(old, Function) and isinstance(new, Function)):
            return
        if lines[0][old.lineno - 1 : old.end_lineno] != lines[1][new.lineno - 1 : new.end_lineno]:
            functions = list(edited_functions(old, new))
            self._watch_runs(path, functions)
            if new in functions:
                self.edited[self.files[path].functions[new.lineno]] = new.name

    def _own_number(self, source: Source, step: Step) -> set[int]:
        node = step.node
        if not isinstance(node, ast.Assign | ast.AnnAssign) or all(map(_is_special, step.binds)):
            return set()
        number = self._marks.get(source.path, {}).get((node.lineno, node.col_offset))
        found = set() if number is None else {number}
        self.values |= found
        return found

    def _follow(self, source: Source, step: Step) -> None:
        read = {member for member in step.reads if member in self._members}
        if "*" in step.binds:
            owners = {member.owner for member in step.reads if member.name == "*"}
            handed = {member for member in self._members if member.owner in owners}
            for member in (each for each in handed if not _is_special(each.name)):
                self._bind(source, None, member.name, self._members[member])
            if read:
                self.files[source.path].is_whole = True
            read = handed and handed | {Member("", "__dict__")}
        elif read:
            self._taint(source, step, set().union(*(self._members[each] for each in read)))
        if read:
            self.files[source.path].foreseen.update((n, e.name) for n in step.lines for e in read)

    def _taint(self, source: Source, step: Step, numbers: Set[int]) -> None:
        if step in self._steps and numbers <= self._steps[step]:
            return
        self._steps.setdefault(step, set()).update(numbers)
        self.files[source.path].is_whole |= not self._effects.only_binds(source, step)
        if step.role is Role.DESCRIBES and step.holder:
            self._describe(source, step.holder, step.binds[0], numbers)
            return
        if step.role is Role.DEFINES:
            # Others may hold it under no name, as pytest does with a test.
            self._watch_runs(source.path, all_functions_in([step.node]))
        for name in step.binds:
            self._bind(source, step.holder, name, numbers, is_method=_is_plain_function(step))

    def _describe(self, source: Source, step: Step, trait: str, numbers: Set[int]) -> None:
        watch, function = self.files[source.path], step.node
        assert isinstance(function, Function)
        if trait == SIGNATURE:
            self._watch_runs(source.path, [function])
            watch.readers.setdefault((function.lineno, function.col_offset), set()).update(numbers)
        # No wire fits on a missing docstring, and none tells of a read by C code.
        if trait == DOCSTRING and (
            not ast.get_docstring(function) or function.name in self._documented
        ):
            if not _is_special(function.name) or function.name in self._documented:
                self._taint(source, step, numbers)
        elif step not in self._steps:
            watch.traits.setdefault(function.lineno, set()).add(trait)

    def _bind(
        self,
        source: Source,
        holder: Step | None,
        name: str,
        numbers: Set[int],
        *,
        is_method: bool = False,
    ) -> None:
        watch, member = (
            self.files[source.path],
            Member(holder.binds[0] if holder else source.owner, name),
        )
        if member not in self._members or not numbers <= self._members[member]:
            self._members.setdefault(member, set()).update(numbers)
            self._due.add(member)
        if holder is None:
            watch.names.setdefault(name, set()).update(numbers)
            watch.is_whole |= name in ("__getattr__", "__dir__")
        elif holder in self._steps or _remakes(holder.node, name, is_method=is_method):
            self._taint(source, holder, numbers)
        else:
            line = getattr(holder.node, "lineno", 0)
            watch.classes.setdefault(line, {}).setdefault(name, set()).update(numbers)

    def _watch_runs(self, path: str, functions: Iterable[Function]) -> None:
        for function in functions:
            self.files[path].functions[function.lineno] = f"run {function.name}() in {path}"

    def _find_readers(self, source: Source, nodes: Iterable[ast.AST], hidden: set[str]) -> None:
        watch = self.files[source.path]
        for function in functions_in(nodes):
            given = hidden | {each.arg for each in parameters(function)}
            for statement, parts in _statements(function):
                names = {each.id for each in parts if isinstance(each, ast.Name)} - given
                is_any = bool(names & {"globals", *_PLY})
                for name in sorted(watch.names.keys() if is_any else names & watch.names.keys()):
                    watch.functions.setdefault(function.lineno, f"use {name} in {source.path}")
                    column = DEFINING if isinstance(statement, Function) else statement.col_offset
                    position = statement.lineno, column
                    watch.readers.setdefault(position, set()).update(watch.names[name])
            self._find_readers(source, function.body, given)

    @cached_property
    def _documented(self) -> set[str]:
        texts = (each.text.decode(errors="replace") for each in self._new.holding(".__doc__"))
        return {name for text in texts for name in _DOCSTRING_OF.findall(text)}


def _statements(function: Function) -> Iterator[tuple[ast.stmt, list[ast.AST]]]:
    """Each with the nodes that it runs itself."""
    unrun = {each.annotation for each in function.body if isinstance(each, ast.AnnAssign)}
    for statement in own_nodes(function.body):
        if isinstance(statement, ast.stmt):
            parts, left = [], list(ast.iter_child_nodes(statement))
            while left:
                if not isinstance(node := left.pop(), ast.stmt) and node not in unrun:
                    parts.append(node)
                    left += ast.iter_child_nodes(node)
            yield statement, parts


def _looks_through(source: Source, nodes: Iterable[ast.AST]) -> bool:
    calls = (node for node in nodes if isinstance(node, ast.Call) and not node.args)
    return not _LOOK_THROUGH.isdisjoint(source.words) and any(
        last_name(call.func) in _LOOK_THROUGH for call in calls
    )


def _remakes(node: ast.AST, name: str, *, is_method: bool) -> bool:
    """Whether this member may matter to code that uses the class and never looks the member up."""
    assert isinstance(node, ast.ClassDef)
    if name == DOCSTRING:
        return False
    if _is_special(name) and name != ANNOTATIONS:
        return True
    bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
    is_built = node.decorator_list or any(_BUILDING.fullmatch(last_name(base)) for base in bases)
    return bool(is_built) and not is_method


def _is_plain_function(step: Step) -> bool:
    kinds = {"property", "staticmethod", "classmethod"}
    node = step.node
    return isinstance(node, Function) and kinds.issuperset(map(last_name, node.decorator_list))


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _exported(source: Source) -> set[str]:
    nodes = (node for step in source.binding("__all__") for node in own_nodes(step.parts))
    return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def _loaded_by(source: Source) -> set[str]:
    """What may be a module from outside the standard library."""
    nodes = {step.node for step in source.steps or () if step.role is Role.IMPORTS}
    found = {
        f"{'.' * node.level}{node.module or ''}.{alias.name}"
        if isinstance(node, ast.ImportFrom)
        else alias.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    return {name for name in found if name.partition(".")[0] not in sys.stdlib_module_names}
