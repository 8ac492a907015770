"""Which of a benchmark's cases a check takes: `--only`, `--exclude` and `--shard`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from perfwatch.model.names import short_name
from perfwatch.model.patterns import matches as matches

# From the name of a case to that of the module whose import it needs.
ModuleOf = Callable[[str], str]


@dataclass
class ShardPart:
    """One shard's part of one benchmark. It remembers what was dealt, for the merge."""

    # Counts from 0.
    seat: int
    seats: int
    listed: set[str] = field(default_factory=set)
    held: set[str] = field(default_factory=set)

    def deal(self, names: Iterable[str], module_of: ModuleOf) -> set[str]:
        """Shards cannot talk to each other, so this depends on nothing but the set of names.

        Each seat that holds a case of a module pays for its import, so a module goes to few seats.
        No piece of it is over half a seat's share, though, since any module may be the dear one.
        """
        fresh = sorted(set(names) - self.listed)
        self.listed.update(fresh)
        modules: dict[str, list[str]] = {}
        for name in fresh:
            modules.setdefault(module_of(name), []).append(name)
        loads = [0] * self.seats
        for cases in sorted(modules.values(), key=len, reverse=True):
            pieces = math.ceil(2 * self.seats * len(cases) / len(fresh))
            emptiest = sorted(range(self.seats), key=loads.__getitem__)[:pieces]
            for name, seat in _spread(cases, emptiest):
                loads[seat] += 1
                if seat == self.seat:
                    self.held.add(name)
        return self.held


def _spread(names: Sequence[str], seats: Sequence[int]) -> Iterator[tuple[str, int]]:
    """A case's cost goes with its function and with its parameters.

    Each round gives one of the next cases to every seat, which spreads a function. Within a round,
    a case goes where its parameters have gone least, so that no seat gets every largest size.
    """
    had: Counter[tuple[str, int]] = Counter()
    waiting: list[int] = []
    for name in names:
        waiting = waiting or list(seats)
        parameters = _parameters(name)
        seat = min(waiting, key=lambda each: had[parameters, each])
        waiting.remove(seat)
        had[parameters, seat] += 1
        yield name, seat


def _parameters(name: str) -> str:
    """Such as `size=10]` of `suite/sort[size=10]`, or `1024` of `native/BM_Sort/1024`."""
    return "".join(re.split(r"[\[/]", name.partition("/")[2] or name, maxsplit=1)[1:])


@dataclass(frozen=True)
class Selection:
    """Names are whole, as a report gives them: `BENCHMARK/CASE`."""

    only: Sequence[str] = ()
    exclude: Sequence[str] = ()
    shard_part: ShardPart | None = None

    def takes(self, name: str, *groups: str) -> bool:
        """`groups` are what the case belongs to, such as its function and its module."""
        return selects(self.only, name, *groups) and not matches(self.exclude, name, *groups)

    def may_take_under(self, prefix: str) -> bool:
        """False only if no case so named is taken. The prefix ends in its separator: `a/mod.`."""
        open_ended = [pattern for pattern in self.exclude if pattern.endswith("*")]
        if matches(open_ended, prefix) or matches(self.exclude, prefix[:-1]):
            return False
        return not self.only or any(may_match_under(pattern, prefix) for pattern in self.only)

    def share(self, names: Iterable[str], module_of: ModuleOf = lambda name: "") -> list[str]:
        """This shard's cases, in the given order, out of all that are taken on either side."""
        distinct = list(dict.fromkeys(names))
        held = self.shard_part.deal(distinct, module_of) if self.shard_part else set(distinct)
        return [name for name in distinct if name in held]

    @property
    def fraction(self) -> float:
        """This shard's part of the benchmark's alpha. The parts add up whatever is dealt."""
        return 1 / self.shard_part.seats if self.shard_part else 1.0

    @property
    def flags(self) -> str:
        """For messages. Empty if no pattern narrows the benchmark."""
        given = (("--only", self.only), ("--exclude", self.exclude))
        return " with ".join(f"{flag} {', '.join(globs)}" for flag, globs in given if globs)


def selects(patterns: Sequence[str], *names: str) -> bool:
    """No patterns select everything."""
    return not patterns or matches(patterns, *names)


def may_match_under(pattern: str, prefix: str) -> bool:
    fixed, forms = re.split(r"[*?]", pattern)[0], (prefix, short_name(prefix))
    if fixed == pattern:
        return pattern.startswith(forms) or pattern in (prefix[:-1], short_name(prefix[:-1]))
    return fixed.startswith(forms) or any(form.startswith(fixed) for form in forms)
