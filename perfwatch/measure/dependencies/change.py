"""How the dependencies of one commit differ from another's. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass

from perfwatch.measure.dependencies.listings import Entry, Language, Listing


@dataclass(frozen=True)
class Change:
    """Seen from one side. It is false if both sides ask for the same."""

    own: frozenset[Listing] = frozenset()
    other: frozenset[Listing] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.differences)

    def of(self, language: Language) -> "Change":
        own, other = (
            frozenset(each for each in side if each.language == language)
            for side in (self.own, self.other)
        )
        return Change(own, other)

    @property
    def differences(self) -> list[tuple[Listing, Entry]]:
        """The entries that only one side has, each with its list."""
        own, other = (
            {(each.path, each.role, each.name, entry): each for each in s for entry in each.entries}
            for s in (self.own, self.other)
        )
        listings = own | other
        return [(listings[key], key[-1]) for key in own.keys() ^ other.keys()]

    @property
    def absent(self) -> set[str]:
        """The packages that only the other side asks for."""
        return _packages(self.other) - _packages(self.own)


def _packages(listings: Iterable[Listing]) -> set[str]:
    return {entry.package for each in listings for entry in each.entries if entry.package}
