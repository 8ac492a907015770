"""Guesses at which hunks are the cause and which need each other. A wrong one only costs tries."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from perfwatch.checkout.hunks import File, Hunk
from perfwatch.gate.explain.narrowing import Clue
from perfwatch.model.explanation import Hotspot

_NAME = re.compile(rb"[A-Za-z_]\w+")
_COMMENT_OR_BLANK = re.compile(rb".\s*($|#\s|//|/\*|\*[\s/])")
_SELDOM_RUN = re.compile(
    r"(^|/)(\.github|docs?|examples?|tests?)/|\.(md|rst|pyi|map|d\.ts)$|(^|/)test_|[._]test\.\w+$"
)
_UNLIKELY = 0.02
# A hunk this many lines from where a function gained time has half the weight of one on the spot.
_NEAR_LINES = 5
# A profile that points at hunks is right about nine times in ten.
_PROFILE_ODDS = 9


def gather_clues(
    hunks: Sequence[Hunk], leads: Sequence[Hotspot], known: Collection[int]
) -> list[Clue]:
    """`known` are the causes of other cases, which may well be those of this one."""
    plain = [_UNLIKELY if _is_inert(hunk) else 1.0 for hunk in hunks]
    pointed = [0.0] * len(hunks)
    for rank, lead in enumerate(leads, 1):
        for at, hunk in enumerate(hunks):
            if hunk.file.path == lead.path:
                pointed[at] += plain[at] / (rank * (1 + _distance(hunk, lead) / _NEAR_LINES)) ** 2
    for at in known:
        pointed[at] += 1 / len(known)
    scale = _PROFILE_ODDS * sum(plain) / max(sum(pointed), 1)
    return [
        Clue(hunk.file.path, weight + scale * extra, ties)
        for hunk, weight, extra, ties in zip(hunks, plain, pointed, _ties(hunks), strict=True)
    ]


def _is_inert(hunk: Hunk) -> bool:
    only_comments = bool(hunk.lines) and all(map(_COMMENT_OR_BLANK.match, hunk.lines))
    return only_comments or bool(_SELDOM_RUN.search(hunk.file.path))


def _distance(hunk: Hunk, lead: Hotspot) -> int:
    if hunk.start is None or hunk.end is None or lead.line is None:
        return 0
    return max(0, hunk.start - lead.line, lead.line - hunk.end)


def _ties(hunks: Sequence[Hunk]) -> Iterable[frozenset[Hashable]]:
    """A name that only one side has ties the hunks that use it to the one that defines it.

    That holds within a file, for an import, and across files, for a name that none of them had.
    """
    old: dict[File | None, set[bytes]] = defaultdict(set)
    new: dict[File | None, set[bytes]] = defaultdict(set)
    for file in dict.fromkeys(hunk.file for hunk in hunks):
        for names, other in ((old, b"+"), (new, b"-")):
            names[file] = _names(line for line in file.lines if not line.startswith(other))
            names[None] |= names[file]
    one_sided = {scope: old[scope] ^ new[scope] for scope in old}
    for hunk in hunks:
        names_here = _names(hunk.lines) if not _is_inert(hunk) else set()
        scopes = (hunk.file, None)
        yield frozenset((scope, name) for scope in scopes for name in names_here & one_sided[scope])


def _names(lines: Iterable[bytes]) -> set[bytes]:
    return set(_NAME.findall(b"".join(line for line in lines if not _COMMENT_OR_BLANK.match(line))))
