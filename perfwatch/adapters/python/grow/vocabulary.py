"""Pieces of text that changed code is likely to treat specially, from its own strings. No I/O."""

import re
import warnings
from collections.abc import Iterable, Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

_USUAL = (" ", "a", "0", "\n", "\\")
_MOST_WORDS, _MOST_LOOPS, _MOST_SAMPLES, _LONGEST_WORD = 40, 60, 8, 12
_CATEGORIES = {"DIGIT": "0", "SPACE": " ", "NOT_WORD": " "}
# A repeat that may go on for longer than this is as good as endless.
_MANY = 50


class Loop(NamedTuple):
    """A repeat in a regular expression: what leads up to it, and what one turn of it matches."""

    lead: str
    turn: str


class Vocabulary(NamedTuple):
    words: list[str]
    loops: list[Loop]


def vocabulary_of(literals: Iterable[str]) -> Vocabulary:
    """The earlier a string comes, the earlier do its pieces. Any may be a regular expression."""
    words, loops = dict.fromkeys(_USUAL), dict[Loop, None]()
    for text in literals:
        pattern = _parsed(text)
        own = dict.fromkeys(_loops(pattern, ""))
        loops |= own
        pieces = [each.turn for each in own] or (
            _samples(pattern) if "[" in text[:-1] and pattern else [text]
        )
        words |= dict.fromkeys(each for each in pieces if 0 < len(each) <= _LONGEST_WORD)
        words |= dict.fromkeys(re.findall(r"[^\w\s]", "".join(each.lead for each in own)))
    return Vocabulary(list(words)[:_MOST_WORDS], list(loops)[:_MOST_LOOPS])


def _parsed(pattern: str) -> Any:
    is_laid_out = re.search(r"\n[ \t]{2}", pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(pattern, re.VERBOSE if is_laid_out else 0)
    except (re.error, RecursionError, OverflowError, ValueError):
        return []


def _loops(items: Any, lead: str) -> Iterator[Loop]:
    for operation, argument in items:
        if operation.name.endswith("_REPEAT") and argument[1] > _MANY:
            yield from (Loop(lead, turn) for turn in _samples(argument[2]) if turn)
        for inner in _inner(operation.name, argument):
            yield from _loops(inner, lead)
        lead += _choices(operation.name, argument)[0]


def _inner(operation: str, argument: Any) -> list[Any]:
    if operation == "BRANCH":
        return list(argument[1])
    return [argument[-1]] if operation.endswith(("SUBPATTERN", "_REPEAT")) else []


def _samples(items: Any) -> list[str]:
    """The shortest match, and those that differ from it in one choice."""
    choices = [_choices(operation.name, argument) for operation, argument in items]
    plain = [each[0] for each in choices]
    others = (
        [*plain[:at], other, *plain[at + 1 :]]
        for at, each in enumerate(choices)
        for other in each[1:]
    )
    return list(dict.fromkeys(map("".join, (plain, *others))))[:_MOST_SAMPLES]


def _choices(operation: str, argument: Any) -> list[str]:
    if operation in ("LITERAL", "RANGE"):
        return [chr(argument[0] if operation == "RANGE" else argument)]
    if operation == "CATEGORY":
        return [_CATEGORIES.get(argument.name.removeprefix("CATEGORY_"), "a")]
    if operation == "IN":
        return [text for kind, member in argument for text in _choices(kind.name, member)]
    if operation in ("ANY", "NOT_LITERAL", "NEGATE"):
        return ["a"]
    samples = [text for inner in _inner(operation, argument) for text in _samples(inner)]
    if operation.endswith("_REPEAT"):
        least = min(argument[0], _MANY)
        return [text * least for text in samples] if least else ["", *samples]
    return samples or [""]
