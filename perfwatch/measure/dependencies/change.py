"""How the dependencies of one commit differ from another's. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from perfwatch.measure.dependencies.listings import Dependency, Listing, Role


@dataclass(frozen=True)
class Change:
    """Of one ecosystem, seen from one side. It is false if both sides ask for the same."""

    own: frozenset[Listing] = frozenset()
    other: frozenset[Listing] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.differences)

    @cached_property
    def both(self) -> frozenset[Listing]:
        return self.own | self.other

    @cached_property
    def differences(self) -> list[tuple[Listing, Dependency]]:
        """The entries that only one side has, each with its list."""
        own, other = (
            {(each.place, entry): each for each in side for entry in each.entries}
            for side in (self.own - self.other, self.other - self.own)
        )
        listings = own | other
        found = ((listings[key], key[-1]) for key in own.keys() ^ other.keys())
        return [each for each in found if each[0].role is not Role.FACTS]

    @property
    def absent(self) -> set[str]:
        """The packages that only the other side asks for, and does not merely offer."""
        offered = _packages(filter(self.is_lone_option, self.other))
        return _packages(self.other) - _packages(self.own) - offered

    def is_lone_option(self, listing: Listing) -> bool:
        """An extra or a group that one side lacks. It often names what was in use already."""
        is_optional = listing.role in (Role.EXTRA, Role.GROUP)
        places = ({each.place for each in side} for side in (self.own, self.other))
        return is_optional and not all(listing.place in each for each in places)

    def versions_of(self, listing: Listing) -> list[Listing]:
        """Each side's version of a list, where it has one."""
        return [each for each in self.both if each.place == listing.place]


def _packages(listings: Iterable[Listing]) -> set[str]:
    return {name for each in listings if each.role is not Role.FACTS for name in each.packages}
