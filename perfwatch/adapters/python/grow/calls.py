"""Which of the calls that reach the change are worth growing. No I/O."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple


class NotedCall(NamedTuple):
    case: str
    # Its file, its function, and which call of that it is in the case.
    key: tuple[str, str, int]
    # With its module.
    function: str
    # The project made it, and not the case.
    is_inner: bool
    # How many of the project's functions lie between it and the change.
    below: int
    # Of the strings and collections among its arguments.
    size: int
    # The changed functions' lines that it ran, and the characters of its arguments.
    lines: Set[object]
    signs: Set[object]

    @classmethod
    def of(cls, case: str, note: Mapping[str, Any]) -> "NotedCall":
        function = f"{note['module']}.{note['call'][1].replace('.<locals>', '')}"
        letters = (chr(each) if isinstance(each, int) else each for each in note["signs"])
        signs = {each for each in letters if not (each.isascii() and each.isalnum())}
        places = note["is_inner"], note["below"], note["size"]
        return cls(case, note["call"], function, *places, note["lines"], signs)


def by_promise(calls: Iterable[NotedCall]) -> Iterator[NotedCall]:
    """The outermost, which users can make too, in turn with the inner ones.

    Those of the changed functions themselves are the quickest, so they get the most inputs.
    """
    calls = list(calls)
    # A nested function is usually a decorator's wrapper, which no user would know by name.
    with_data = [each for each in calls if each.size and "<locals>" not in each.key[1]]
    kinds = (
        [each for each in with_data if not each.is_inner],
        [each for each in calls if each.is_inner and not each.below],
        [each for each in with_data if each.is_inner and each.below],
        [
            each
            for each in calls
            if not each.is_inner and ("<locals>" in each.key[1] or not each.size)
        ],
    )
    outer, changed, between, bare = map(_varied, kinds)
    rows = itertools.zip_longest(outer, changed, outer, between, bare)
    return (each for row in rows for each in row if each)


def _varied(calls: list[NotedCall]) -> Iterator[NotedCall]:
    """Each brings the most that is new: lines first, then a function, then characters.

    Of equals the shortest goes first, since it has the fewest pieces to try.
    """
    lines: set[object] = set()
    functions: set[str] = set()
    signs: set[object] = set()

    def novelty(call: NotedCall) -> tuple[int, bool, int, int]:
        is_new = call.function not in functions
        return (
            len(call.lines - lines),
            is_new,
            -call.below * is_new * call.is_inner,
            len(call.signs - signs),
        )

    calls = sorted(calls, key=lambda each: each.size)
    while calls:
        best = max(calls, key=novelty)
        if not any(novelty(best)) and lines:
            lines, functions, signs = set(), set(), set()
            continue
        calls.remove(best)
        lines |= best.lines
        signs |= best.signs
        functions.add(best.function)
        yield best
