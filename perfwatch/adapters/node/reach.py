"""Which cases run other code on one side than on the other, from their recordings. No I/O."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from perfwatch.adapters.node.process import Event
from perfwatch.measure.suite.adapter import Reach
from perfwatch.model.result import SIDES, SideName

# What ran between two moments. `worker/recording.cjs` says what it holds.
Take = Mapping[str, Any]


@dataclass(frozen=True)
class CaseRecord:
    # The digests of the scripts that its process loaded.
    scripts: Set[str]
    # What ran before it in its process and may have left it something, and its own setup.
    untimed: Sequence[Take]
    # None if it failed.
    timed: Take | None

    @property
    def takes(self) -> list[Take]:
        return [*self.untimed, *filter(None, [self.timed])]


@dataclass
class SideRecords:
    cases: dict[str, CaseRecord] = field(default_factory=dict)
    scripts: list[Event] = field(default_factory=list)
    # The functions that some case called.
    called: set[str] = field(default_factory=set)

    def add(self, events: Sequence[Event], names: Mapping[str, str]) -> None:
        """Of one file. `names` has the name of each key."""
        events = [each for each in events if "earlier" in each]
        scripts = [script for event in events for script in event["scripts"]]
        self.scripts += scripts
        digests, shared = {each["digest"] for each in scripts}, list[Take]()
        for event in events:
            first, timed = event.get("first"), event.get("timed")
            own = [each for each in (first, event.get("failure")) if each]
            shared.append(event["earlier"])
            record = CaseRecord(digests, [*shared, *own], None if "failure" in event else timed)
            self.cases[names[event["key"]]] = record
            self.called.update(*(take["whole"] for take in (*own, timed, shared[-1]) if take))
            # What only a first call runs may fill a cache, which hides it from later cases.
            again = set(timed["ran"]) if timed else set()
            shared += ({"ran": set(take["ran"]) - again, "lines": ()} for take in own)


def why_timed(name: str, sides: Mapping[SideName, SideRecords]) -> Reach | None:
    """None if the case runs the same code on both sides."""
    if not all(name in each.cases for each in sides.values()):
        return Reach("could not be followed")
    old, new = (sides[side].cases[name] for side in SIDES)
    shared = old.scripts & new.scripts

    def differ(before: Set[str], after: Set[str]) -> bool:
        return set(_outside(before, shared)) != set(_outside(after, shared))

    if differ(*({each for take in record.takes for each in take["ran"]} for record in (old, new))):
        return Reach()
    if not (old.timed and new.timed):
        return Reach(meets_change=bool(old.timed or new.timed))
    if old.timed["waits"] or new.timed["waits"]:
        return Reach("wait for a thread, a program or a server")
    if differ(
        set(old.timed["near"]) - sides["baseline"].called,
        set(new.timed["near"]) - sides["candidate"].called,
    ):
        return Reach("could call a changed function that no case ran")
    return None


def _outside(functions: Set[str], scripts: Set[str]) -> Iterator[str]:
    """A script that is the same on both sides may still take other paths from run to run."""
    return (own for script, own in map(str.split, functions) if script not in scripts)
