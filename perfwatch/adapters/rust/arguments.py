"""The arguments of `cargo bench` for a side that is older than a target or a feature. No I/O."""

import re
from collections.abc import Sequence

_UNKNOWN = {
    ("--bench",): re.compile(r"no bench target named `([^`]+)`"),
    ("--features", "-F"): re.compile(
        r"(?:contains? (?:this|these) features?: |does not have (?:the )?feature `)([^`\n]+)"
    ),
}
_JOINED = re.compile(r"(?<=^--bench)=|(?<=^--features)=")
_CHOOSES_TARGETS = ("--bench", "--lib", "--bin", "--all-targets")


def without_unknown(arguments: Sequence[str], complaint: str) -> tuple[list[str], list[str] | None]:
    """The names that Cargo complains of, and the other arguments. None if no target is left."""
    words = [part for word in arguments for part in _JOINED.split(word)]
    gone, rest = list[str](), list[str]()
    for word in words:
        pattern = next((p for flags, p in _UNKNOWN.items() if rest and rest[-1] in flags), None)
        if not (found := pattern and pattern.search(complaint)):
            rest.append(word)
            continue
        unknown = {_bare(name) for name in _names(found[1])}
        gone += (name for name in _names(word) if _bare(name) in unknown)
        kept = ",".join(name for name in _names(word) if name not in gone)
        rest = [*rest, kept] if kept else rest[:-1]
    had, has = (any(w.startswith(_CHOOSES_TARGETS) for w in each) for each in (words, rest))
    return gone, rest if had == has else None


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _bare(name: str) -> str:
    """Cargo may leave out the package of `package/feature`."""
    return name.rpartition("/")[2]
