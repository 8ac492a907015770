"""`Perfwatch-Accept: PATTERN [+N%]`, by which a commit message accepts a slowdown."""

import math
import re
from collections.abc import Iterable, Iterator

from pydantic import Field

from perfwatch.model.patterns import names_case
from perfwatch.model.record import Record

KEY = "Perfwatch-Accept"
# As both git and Python read it, without regard to case.
KEY_REGEX = "perfwatch[-_ ]accept"
# Another run, on another machine, may find a loss this many times as large.
NOISE_ROOM = 1.25

_NUMBER = r"(?:(?P<grouped>[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)|(?P<plain>\d{1,12}(?:[.,]\d+)?))"
# Any line counts, and not only the last paragraph, since a squash puts messages in a list.
# Editors wrap a long one after the colon and before the size.
_LINE = re.compile(
    rf"^[ *-]*(?P<code>`?){KEY_REGEX} *: *(?:\n(?![ *-]*{KEY_REGEX}))?"
    r"(?P<value>.*(?:\n *[(\[]?\+?[\d.,]+ ?%.*)?)",
    re.IGNORECASE | re.MULTILINE,
)
# Reports show the loss of a rate with a minus. A remark may follow.
_SIZED = re.compile(
    rf"(?P<pattern>.*?),?(?: [(\[]?[+-]? ?|\+(?![^[]*\])){_NUMBER} ?%[)\]]?(?:[.,;:]? .*|\.)?"
)
_QUOTES = {"``", '""', "''", "\u201c\u201d", "\u2018\u2019"}
# What would be read as wild, as a size, as a quote or as a gap, or a CI log would break up.
_UNSAFE = re.compile(r"""[*%]|^[ `"'\u201c\u2018]| $| (?= )|[^\S ]|#(?=#\[)""")


class Trailer(Record):
    pattern: str
    # The fraction by which a case may get worse. None is any amount.
    up_to: float | None = Field(default=None, ge=0)
    commit: str = ""

    @property
    def line(self) -> str:
        size = "" if self.up_to is None else f" +{self.up_to * 100:.10g}%"
        return f"{KEY}: {self.pattern}{size}"

    @property
    def limit(self) -> float:
        return math.inf if self.up_to is None else self.up_to


def parse_trailers(message: str, commit: str = "") -> Iterator[Trailer]:
    """A size that cannot be read stays in the pattern, which then matches nothing."""
    lines = message.encode(errors="replace").decode("utf-8-sig").splitlines()
    for found in _LINE.finditer("\n".join(" ".join(line.split()) for line in lines)):
        value = " ".join(found["value"].split()).removesuffix(found["code"])
        if sized := _SIZED.fullmatch(value):
            number = (sized["grouped"] or "").replace(",", "") or sized["plain"].replace(",", ".")
            value, up_to = sized["pattern"], float(number) / 100
        pattern = value[1:-1] if value[:1] + value[-1:] in _QUOTES else value
        yield Trailer(pattern=pattern, up_to=up_to if sized else None, commit=commit)


def as_pattern(name: str) -> str:
    """One that matches the name, and comes through a report and a commit message unchanged."""
    return "".join(each if each.isprintable() else "?" for each in _UNSAFE.sub("?", name))


def widest(trailers: Iterable[Trailer], benchmark: str, case: str, metric: str) -> Trailer | None:
    """The one that accepts the most of this case."""
    matching = (each for each in trailers if names_case(each.pattern, benchmark, case, metric))
    return max(matching, key=lambda each: each.limit, default=None)
