"""Ways to make a value larger, the likeliest first. No I/O.

Each is a Python expression in `n`, so the input that a report shows is the one that was run.
"""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from perfwatch.adapters.python.grow.vocabulary import Vocabulary

_TOKEN = re.compile(r"\w+|\r\n|\\.|.", re.DOTALL)
_WORD = re.compile(r"\w+")
_PAIRS = dict(zip("([{<", ")]}>", strict=True))
_MOST_TOKENS, _LONGEST_PIECE, _SHORT = 300, 16, 12
# Little matches it, so it makes a regular expression try all its other ways.
_MISFIT = "\0"
# Characters, or else items or a number.
_LARGEST_TEXT, _LARGEST_COUNT = 8_000_000, 200_000


class Input(NamedTuple):
    expression: str
    # The size that each step of `n` adds, and the largest that is tried.
    step: int = 1
    largest: int = _LARGEST_COUNT


def inputs_like(value: Any, size: int, vocabulary: Vocabulary, dice: Random) -> Iterator[Input]:
    """A value too long to be sent is empty, and an object in one is an Ellipsis."""
    if isinstance(value, int):
        found: Iterable[Input] = [Input("n")]
    elif isinstance(value, dict):
        found = _dicts(value)
    elif isinstance(value, list):
        found = _lists(value, size)
    elif size and not value:
        found = [Input("original * n", size, _LARGEST_TEXT)]
    else:
        found = _Texts(value, vocabulary, dice).inputs()
    return iter(found)


def simpler(expression: str) -> Iterator[str]:
    """Without one of the texts round what is repeated, and then with half of one."""
    terms, rest = list[ast.expr](), ast.parse(expression, mode="eval").body
    while isinstance(rest, ast.BinOp) and isinstance(rest.op, ast.Add):
        terms.insert(0, rest.right)
        rest = rest.left
    terms.insert(0, rest)
    codes = list(map(ast.unparse, terms))
    values = enumerate(getattr(each, "value", None) for each in terms)
    texts = {at: text for at, text in values if isinstance(text, str | bytes)}
    yield from (" + ".join(codes[:at] + codes[at + 1 :]) for at in texts)
    for at, text in texts.items():
        for half in (text[len(text) // 2 :], text[: len(text) // 2]) if len(text) > _SHORT else ():
            yield " + ".join([*codes[:at], repr(half), *codes[at + 1 :]])


def in_turn(*sources: Iterable[Input]) -> Iterator[Input]:
    return (each for row in itertools.zip_longest(*sources) for each in row if each)


def _lists(items: list[Any], size: int) -> Iterator[Input]:
    for at, item in enumerate(items[:3]):
        for own in _numbered(item, f"copy(original[{at}])"):
            yield Input(f"[{own} for i in range(n)]")
            yield Input(f"[{own} for i in range(n, 0, -1)]")
        yield Input(f"[{item!r}] * n" if item is not ... else f"[original[{at}]] * n")
    yield Input(
        f"{items!r} * n" if ... not in items and size == len(items) else "original * n", size
    )


def _dicts(entries: dict[Any, Any]) -> Iterator[Input]:
    for key, item in itertools.islice(entries.items(), 3):
        same = f"original[{key!r}]" if item is ... else repr(item)
        for own_key in _numbered(key, "i"):
            for own in (*_numbered(item, f"copy({same})"), same):
                more = f"{{{own_key}: {own} for i in range(n)}}"
                yield Input(f"{'original' if ... in entries.values() else entries} | {more}")


def _numbered(value: Any, otherwise: str) -> Iterator[str]:
    """Expressions like the value that differ for each `i`, since a repeated one may be cached."""
    if value is ...:
        yield otherwise
    elif isinstance(value, str | bytes):
        yield f"{_with_number(value, len(value))!r} % i"
    elif isinstance(value, list | tuple | dict):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        for key in keys[:2]:
            for own in itertools.islice(_numbered(value[key], otherwise), 1):
                parts = {at: own if at == key else repr(value[at]) for at in keys}
                if isinstance(value, dict):
                    yield f"{{{', '.join(f'{at!r}: {text}' for at, text in parts.items())}}}"
                else:
                    listed = ", ".join(parts.values())
                    yield f"[{listed}]" if isinstance(value, list) else f"({listed},)"
        yield repr(value)
    elif type(value) in (int, float):
        yield "i" if isinstance(value, int) else "i + 0.5"


def _with_number(text: str | bytes, at: int) -> str | bytes:
    if isinstance(text, bytes):
        return str(_with_number(text.decode("latin-1"), at)).encode("latin-1")
    return f"{text[:at].replace('%', '%%')}%d{text[at:].replace('%', '%%')}"


class _Texts:
    def __init__(self, value: str | bytes, vocabulary: Vocabulary, dice: Random) -> None:
        self._is_bytes, self._vocabulary, self._dice = isinstance(value, bytes), vocabulary, dice
        self._text = value.decode("latin-1") if isinstance(value, bytes) else value
        tokens = list(_TOKEN.finditer(self._text))
        first = dice.randrange(max(1, len(tokens) - _MOST_TOKENS))
        self._tokens = tokens[first : first + _MOST_TOKENS]

    def inputs(self) -> Iterator[Input]:
        ends = ("", "\n", " ") if self._text.strip() else ()
        wholes = (each for end in ends for each in self._repeated("", self._text + end, ""))
        own = in_turn(wholes, self._lines(), self._pieces(), self._pieces(_LONGEST_PIECE))
        return in_turn(own, in_turn(self._loops(), self._words()))

    def _lines(self) -> Iterator[Input]:
        lines = [each.span() for each in re.finditer(r".*\n", self._text)]
        for start, end in self._dice.sample(lines, len(lines)):
            yield from self._placed(start, end)

    def _pieces(self, longest: int = 2) -> Iterator[Input]:
        """Runs of tokens. A long one must look like an item of a list, or be set off by signs."""
        tokens, spans = self._tokens, []
        for at, first in enumerate(tokens):
            for length, last in enumerate(tokens[at : at + longest], 1):
                is_item = at and tokens[at - 1][0] == last[0]
                is_set_off = _PAIRS.get(first[0], first[0]) == last[0] and not first[0].isalnum()
                if longest <= 2 or (length > 2 and (is_item or is_set_off or length <= 4)):
                    spans.append((self._dice.random() * length, first.start(), last.end()))
        # Each kind of piece once, before any is tried in a second place.
        seen: dict[str, int] = {}
        ranked = []
        for luck, start, end in sorted(spans):
            kind = _WORD.sub("a", self._text[start:end])
            seen[kind] = seen.get(kind, 0) + 1
            ranked.append((seen[kind], luck, start, end))
        for *_, start, end in sorted(ranked):
            yield from self._placed(start, end)

    def _placed(self, start: int, end: int) -> Iterator[Input]:
        before, piece, after = self._text[:start], self._text[start:end], self._text[end:]
        yield from self._repeated(before, piece, after)
        yield from self._repeated("", piece, "")
        yield from self._repeated(before, piece, "", numbered=False)

    def _loops(self) -> Iterator[Input]:
        loops = self._vocabulary.loops
        for lead, turn in loops:
            yield from self._repeated("", turn, "", lead, _MISFIT, numbered=False)
            yield from self._repeated("", lead + turn, "", numbered=False)
        for at, (lead, turn) in self._at_edges(loops):
            yield from self._repeated(
                self._text[:at], turn, self._text[at:], lead, _MISFIT, numbered=False
            )

    def _words(self) -> Iterator[Input]:
        for at, word in self._at_edges(self._vocabulary.words):
            before, after = self._text[:at], self._text[at:]
            yield from self._repeated(before, word, after, numbered=False)
            yield from self._repeated(before, word, "", numbered=False)
            yield from self._repeated(before, word, after, misfit=_MISFIT, numbered=False)

    def _at_edges(self, pieces: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each piece after each token, but the earlier pieces sooner."""
        edges = [0, *(each.end() for each in self._tokens)]
        pairs = [
            (self._dice.random() * (5 + rank), at, rank)
            for at in edges
            for rank in range(len(pieces))
        ]
        return ((at, pieces[rank]) for _, at, rank in sorted(pairs))

    def _repeated(
        self,
        before: str,
        piece: str,
        after: str,
        lead: str = "",
        misfit: str = "",
        *,
        numbered: bool = True,
    ) -> Iterator[Input]:
        middles = [f"{self._literal(piece)} * n"]
        if numbered and not piece.isalnum():
            ends = [each.end() for each in _WORD.finditer(piece)]
            for at in dict.fromkeys(ends[:1] + ends[-1:]):
                form = self._literal(str(_with_number(piece, at)))
                middles.append(f"{self._literal('')}.join({form} % i for i in range(n))")
        for middle in middles:
            terms = [*self._literals(before, lead), middle, *self._literals(misfit, after)]
            yield Input(" + ".join(terms), len(piece), _LARGEST_TEXT)

    def _literals(self, *texts: str) -> list[str]:
        return [self._literal(each) for each in texts if each]

    def _literal(self, text: str) -> str:
        return repr(text.encode("latin-1", "replace") if self._is_bytes else text)
