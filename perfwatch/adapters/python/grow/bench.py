"""One stopped call, and the readings that the workers take of it."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from perfwatch.adapters.python.grow.calls import NotedCall
from perfwatch.adapters.python.grow.inputs import Input
from perfwatch.adapters.python.hosts import Host
from perfwatch.adapters.python.process import Request
from perfwatch.model.result import SideName

# Steps from the arguments, as the worker's `slots.py` has them.
SlotPath = tuple[tuple[str, Any], ...]


class Slot(NamedTuple):
    path: SlotPath
    value: Any
    size: int
    digest: int


class Trial(NamedTuple):
    slot: Slot
    input: Input

    def n_for(self, size: float) -> int:
        return max(1, int(min(size, self.input.largest)) // self.input.step)

    @property
    def most_n(self) -> int:
        return self.n_for(self.input.largest)


class Timing(NamedTuple):
    n: int
    size: int
    seconds: float
    # It would have taken longer.
    stopped: bool
    raised: bool | None = None
    result: object = None
    # The lines of changed functions that a small input of its kind ran, and how many times.
    lines: Set[object] = frozenset()
    steps: int = 0


@dataclass(frozen=True)
class Growable:
    """A call, and all that a worker needs to find it in any tree."""

    call: NotedCall
    own: Sequence[str]
    changed: Mapping[str, Sequence[tuple[int, int]]]
    # Whether it can be made again in one process, and then ends as before.
    repeats: bool = False

    def request(self, host: Host, side: SideName, probe: str, **more: object) -> Request:
        scope = scope_of(host, side, self.own, self.changed)
        return {
            "probe": probe,
            "scope": scope,
            "call": self.call.key,
            "repeats": self.repeats,
            **more,
        }

    def ask(self, host: Host, side: SideName, probe: str, **more: object) -> Any:
        return host.probe(side, self.call.case, self.request(host, side, probe, **more))

    def time(
        self, host: Host, side: SideName, trials: Sequence[tuple[Trial, int, int]], **how: object
    ) -> list[Timing | None]:
        """Each trial has its first `n` and its largest. Those that got no time are left out."""
        found = self.ask(host, side, "try", **trying(trials, **how))
        return [each and Timing(**each) for each in found or [None] * len(trials)]


def scope_of(
    host: Host, side: SideName, own: Sequence[str], changed: Mapping[str, Sequence[tuple[int, int]]]
) -> Request:
    return {"root": str(host.workers.runner.sites[side].root), "own": own, "changed": changed}


def trying(trials: Sequence[tuple[Trial, int, int]], **how: object) -> dict[str, object]:
    """By default each has a fork of its own, however long they take together."""
    return {
        "trials": [(each.slot.path, each.input.expression, *ns) for each, *ns in trials],
        "slots": {each.slot.path: each.slot.digest for each, *_ in trials},
        "together": False,
        "goal_s": 0,
        "seconds": float("inf"),
        **how,
    }
