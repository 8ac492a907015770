"""Guesses at which hunks are the cause and which need each other. A wrong one only costs tries."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from perfwatch.checkout.hunks import File, Hunk
from perfwatch.gate.explain.narrowing import Clue
from perfwatch.model.explanation import Hotspot
from perfwatch.workflows.explain.hotspots import Profiled

_NAME = re.compile(r"[A-Za-z_]\w+")
# As Python, Node, Go, Rust and C compilers word them.
_ERROR = re.compile(r"[Ee]rror|undefined|not used")
_COMPLAINT = re.compile(
    r"""['"`\u2018](\w+)['"`\u2019]|undefined: (\w+)|(\w+) is not (?:def|a f)"""
)
_COMMENT_OR_BLANK = re.compile(rb".\s*($|#\s|//|/\*|\*[\s/])")
_SELDOM_RUN = re.compile(
    r"(^|/)(\.github|docs?|examples?|tests?)/|\.(md|rst|pyi|map|d\.ts)$|(^|/)test_|[._]test\.\w+$"
)
_UNLIKELY = 0.02
# A hunk this many lines from a hotspot has a quarter of the weight of one on the spot.
_NEAR_LINES = 10
# How much likelier it is that the cause is among the hunks that a profile points at, than not.
_PROFILE_ODDS = 9


def gather_clues(
    hunks: Sequence[Hunk], profiled: Profiled, slow_share: float, known: Collection[int]
) -> list[Clue]:
    """`slow_share` is the part of the candidate's time that the baseline does without.

    `known` are the causes of other cases, which may well be those of this one.
    """
    plain = [_UNLIKELY if _is_inert(hunk) else 1.0 for hunk in hunks]
    pointed = [
        weight * (_fit(hunk, profiled, slow_share) + _nearness(hunk, profiled.hotspots) / 4)
        for hunk, weight in zip(hunks, plain, strict=True)
    ]
    for at in known:
        pointed[at] += 1 / len(known)
    scale = _PROFILE_ODDS * sum(plain) / max(sum(pointed), 1)
    return [
        Clue(hunk.file.path, weight + scale * extra, ties, frozenset(_names(hunk.lines)))
        for hunk, weight, extra, ties in zip(hunks, plain, pointed, _ties(hunks), strict=True)
    ]


def names_in_errors(output: str) -> set[str]:
    """The last on each line, since `'Row' object has no attribute 'size'` is about `size`."""
    found = (_COMPLAINT.findall(line) for line in output.splitlines() if _ERROR.search(line))
    return {"".join(names[-1]) for names in found if names}


def _is_inert(hunk: Hunk) -> bool:
    only_comments = bool(hunk.lines) and all(map(_COMMENT_OR_BLANK.match, hunk.lines))
    return only_comments or bool(_SELDOM_RUN.search(hunk.file.path))


def _fit(hunk: Hunk, profiled: Profiled, slow_share: float) -> float:
    """1 if its lines take as long as the slowdown. Those that take longer may only call it."""
    lines = range(hunk.start or 1, (hunk.end or len(hunk.lines)) + 1)
    share = min(1, sum(profiled.lines.get((hunk.file.path, line), 0) for line in lines))
    return min(share / slow_share, slow_share / share) if share else 0


def _nearness(hunk: Hunk, hotspots: Sequence[Hotspot]) -> float:
    """A hunk can slow other lines down, as when it removes a shortcut."""
    distances = (
        (rank, max(0, (hunk.start or 0) - spot.line, spot.line - (hunk.end or spot.line)))
        for rank, spot in enumerate(hotspots, 1)
        if spot.path == hunk.file.path and spot.line
    )
    return sum((rank * (1 + distance / _NEAR_LINES)) ** -2 for rank, distance in distances)


def _ties(hunks: Sequence[Hunk]) -> Iterable[frozenset[Hashable]]:
    """A name that only one side has ties the hunks that use it to the one that defines it.

    That holds within a file, for an import, and across files, for a name that none of them had.
    """
    old: dict[File | None, set[str]] = defaultdict(set)
    new: dict[File | None, set[str]] = defaultdict(set)
    for file in dict.fromkeys(hunk.file for hunk in hunks):
        for names, other in ((old, b"+"), (new, b"-")):
            names[file] = _names(line for line in file.lines if not line.startswith(other))
            names[None] |= names[file]
    one_sided = {scope: old[scope] ^ new[scope] for scope in old}
    for hunk in hunks:
        names_here = _names(hunk.lines) if not _is_inert(hunk) else set()
        scopes = (hunk.file, None)
        yield frozenset((scope, name) for scope in scopes for name in names_here & one_sided[scope])


def _names(lines: Iterable[bytes]) -> set[str]:
    code = b"".join(line for line in lines if not _COMMENT_OR_BLANK.match(line))
    return set(_NAME.findall(code.decode(errors="replace")))
