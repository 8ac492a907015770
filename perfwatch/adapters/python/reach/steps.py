"""What a Python file does as it is imported, step by step: what each reads and binds. No I/O."""

import ast
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from perfwatch.adapters.python.reach.syntax import (
    BLOCKS,
    Function,
    defaults,
    is_for_type_checkers,
    kind_of,
    last_name,
    own_parts,
    parameters,
    shape,
    signature,
)
from perfwatch.adapters.python.worker.wires import ANNOTATIONS, DOCSTRING, SIGNATURE

_RUN_AS_SCRIPT = shape(ast.parse("__name__ == '__main__'", mode="eval").body)


class Member(NamedTuple):
    """A name in a module or a class, which goes by the last part of its own name."""

    owner: str
    name: str


class Role(Enum):
    BINDS = auto()
    IMPORTS = auto()
    DEFINES = auto()
    # It gives a function one of the traits that it binds, such as its signature.
    DESCRIBES = auto()
    # It is there for its effect, such as a call or a store into an object.
    ACTS = auto()


@dataclass(eq=False)
class Step:
    node: ast.AST
    role: Role
    # Equal on both sides if it is the same code in the same place.
    key: Hashable
    binds: Sequence[str]
    # The expressions that it works out.
    parts: Sequence[ast.AST]
    # Also those that decide whether it runs.
    reads: set[Member]
    # The class that it is in, or the function that it describes.
    holder: "Step | None"

    @property
    def lines(self) -> set[int]:
        nodes = [self.node] if self.role is Role.IMPORTS else self.parts
        spans = ((getattr(n, "lineno", 0), getattr(n, "end_lineno", 0)) for n in nodes)
        return {line for first, last in spans for line in range(first, last + 1)}


@dataclass
class _Walk:
    owner: str
    package: str
    imports: Mapping[str, str]
    holder: Step | None = None
    seen: Counter[Hashable] = field(default_factory=Counter)

    def body(self, scope: ast.Module | ast.ClassDef, way: Hashable) -> Iterator[Step]:
        if (text := ast.get_docstring(scope, clean=False)) is not None:
            yield self._step(scope.body[0], Role.BINDS, (way, text), [DOCSTRING])
        yield from self._block(scope.body, way)

    def _block(self, nodes: Iterable[ast.AST], way: Hashable) -> Iterator[Step]:
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from self._import(node, way)
            elif isinstance(node, Function):
                yield from self._function(node, way)
            elif isinstance(node, ast.ClassDef):
                yield from self._class(node, way)
            elif isinstance(node, ast.If):
                yield from self._choice(node, way)
            elif any(hasattr(node, name) for name in BLOCKS):
                yield from self._compound(node, way)
            else:
                yield from self._simple(node, way)

    def _import(self, node: ast.Import | ast.ImportFrom, way: Hashable) -> Iterator[Step]:
        for name, target in imported(node):
            step = self._step(node, Role.IMPORTS, (way, name, target), [name])
            if isinstance(node, ast.ImportFrom):
                owner, _, member = target.rpartition(".")
                step.reads.add(Member(owner.rpartition(".")[2] or self.package, member))
            yield step

    def _function(self, node: Function, way: Hashable) -> Iterator[Step]:
        if "overload" in map(last_name, node.decorator_list):
            return
        key = way, node.name, kind_of(node), shape(node.decorator_list)
        yield (own := self._step(node, Role.DEFINES, key, [node.name], node.decorator_list))
        hints = [*(each.annotation for each in parameters(node)), node.returns]
        hints += getattr(node, "type_params", ())
        for trait, what, parts in (
            (SIGNATURE, signature(node), defaults(node)),
            (ANNOTATIONS, shape(hints), list(filter(None, hints))),
            (DOCSTRING, ast.get_docstring(node, clean=False), []),
        ):
            step = self._step(node, Role.DESCRIBES, (own.key, trait, what), [trait], parts)
            step.holder = own
            yield step

    def _class(self, node: ast.ClassDef, way: Hashable) -> Iterator[Step]:
        key, outer = (way, shape(own_parts(node))), self.holder
        self.holder = self._step(node, Role.DEFINES, key, [node.name], _expressions(node))
        yield self.holder
        yield from self.body(node, (way, node.name))
        self.holder = outer

    def _choice(self, node: ast.If, way: Hashable) -> Iterator[Step]:
        test = shape(node.test)
        if is_for_type_checkers(node.test) or test == _RUN_AS_SCRIPT:
            yield from self._block(node.orelse, way)
            return
        yield (head := self._step(node, Role.BINDS, (way, test), _stored([node.test]), [node.test]))
        for branch, block in enumerate((node.body, node.orelse)):
            for step in self._block(block, (way, test, branch)):
                step.reads |= head.reads
                yield step

    def _compound(self, node: ast.AST, way: Hashable) -> Iterator[Step]:
        """In a loop or a `try`, any step may decide whether any other runs."""
        way, parts = hash((way, shape(node))), _expressions(node)
        steps = [self._step(node, Role.BINDS, way, _stored(parts), parts)]
        for name in BLOCKS:
            steps += self._block(getattr(node, name, ()), (way, name))
        reads = {member for step in steps for member in step.reads}
        for step in steps:
            step.reads |= reads
            yield step

    def _simple(self, node: ast.AST, way: Hashable) -> Iterator[Step]:
        parts = _expressions(node)
        if isinstance(node, ast.AnnAssign):
            key = way, shape(node.target), shape(node.annotation)
            yield self._step(node, Role.BINDS, key, [ANNOTATIONS], [node.annotation])
            parts = [node.target, node.value] if node.value else []
        if all(isinstance(part, ast.Constant) for part in parts) and not isinstance(
            node, ast.Raise
        ):
            return
        names = _stored(parts)
        is_plain = not isinstance(node, ast.Expr | ast.Raise | ast.AugAssign) or names == [
            "__all__"
        ]
        role = Role.BINDS if is_plain else Role.ACTS
        step = self._step(
            node, role, (way, role, shape(parts), shape(getattr(node, "op", None))), names, parts
        )
        if isinstance(node, ast.AugAssign):
            step.reads.update(Member(self.owner, name) for name in names)
        yield step

    def _step(
        self,
        node: ast.AST,
        role: Role,
        key: Hashable,
        binds: Sequence[str],
        parts: Sequence[ast.AST] = (),
    ) -> Step:
        self.seen[key] += role is not Role.IMPORTS
        reads = {member for part in parts for member in self._reads(part)}
        return Step(node, role, (key, self.seen[key]), binds, parts, reads, self.holder)

    def _reads(self, part: ast.AST) -> Iterator[Member]:
        for node in ast.walk(part):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                yield Member(self.owner, node.id)
                yield from (Member(name, node.id) for name in getattr(self.holder, "binds", ()))
            elif isinstance(node, ast.Attribute):
                owner = last_name(node.value)
                yield Member(self.imports.get(owner, owner).rpartition(".")[2], node.attr)


def steps_of(tree: ast.Module, owner: str, package: str, imports: Mapping[str, str]) -> list[Step]:
    """`owner` and `package` are the last parts of the names of the module and its folder."""
    return list(_Walk(owner, package, imports).body(tree, ""))


def imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Each name that it binds, and the dotted name of what that stands for."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, f"{'.' * node.level}{node.module or ''}.{alias.name}"
        else:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, alias.name if alias.asname else top


def differing(own: Sequence[Step], other: Sequence[Step]) -> list[Step]:
    """Those that the other side lacks, or takes in another order where that could matter."""
    common = {step.key for step in own} & {step.key for step in other}
    before, after = _places(other, common), _places(own, common)
    moved = {key for key, place in after.items() if before.get(key, place) != place}
    return [step for step in own if step.key not in common or step.key in moved]


def _places(steps: Sequence[Step], keys: set[Hashable]) -> dict[Hashable, int]:
    kept = [step for step in steps if step.key in keys and step.role is not Role.DESCRIBES]
    times = Counter((step.holder, name) for step in kept for name in step.binds)
    places, counts = {}, Counter[Step | None]()
    for step in kept:
        is_definition = step.role is Role.DEFINES and not getattr(step.node, "decorator_list", ())
        is_free = is_definition or step.role is Role.IMPORTS
        if not is_free or times[step.holder, step.binds[0]] > 1 or step.binds[0] == "*":
            places[step.key] = counts[step.holder]
            counts[step.holder] += 1
    return places


def _expressions(node: ast.AST) -> list[ast.AST]:
    values = (each for part in own_parts(node) for each in (part if type(part) is list else [part]))
    return [each for each in values if isinstance(each, ast.AST)]


def _stored(parts: Iterable[ast.AST]) -> list[str]:
    """A comprehension's own variables aside."""
    names, left = [], list(parts)
    while left:
        node = left.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            names.append(node.name)
        left += [node.iter] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
    return names
