"""Recording cases, as little as it takes to know which of them a change cannot reach."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from perfwatch.adapters.python.reach.difference import Difference
from perfwatch.adapters.python.reach.outside import Places, differing_places, joined, mirrored
from perfwatch.measure.reach.opens import noticing_opens
from perfwatch.measure.suite.adapter import Reach
from perfwatch.model.result import SideName

# What a `Recorder` reports. A case has one for each process that ran something for it, such as
# `setup_cache`; the one that made its calls comes last.
Record = Mapping[str, Any]
Records = Mapping[str, Sequence[Record]]
# Runs the named cases on a side under a `Recorder`, given what that is to watch and a seed.
# A case whose process dies has no records.
Recording = Callable[[SideName, Mapping[str, object], Sequence[str], int], Records]

# Longer than a process is timed for, so that a call too rare for this is too rare for timing.
_REPEAT_S = 0.05


@dataclass
class CaseSurvey:
    difference: Difference
    checkout: Path
    record: Recording
    # Whether it was seen that the sides load or read other things from outside their trees.
    loads_other_code: bool = False
    _reasons: dict[str, Reach] = field(default_factory=dict)
    _met: set[str] = field(default_factory=set)

    def reasons_to_time(self, names: Sequence[str]) -> dict[str, Reach]:
        """By case. One that is left out runs the same code on both sides."""
        difference = self.difference
        if not difference:
            return {}
        if path := difference.reaching_all:
            self.loads_other_code = True
            return dict.fromkeys(names, Reach(f"may use {path}"))
        new = self._take("candidate", difference, names)
        old = self._take("baseline", difference, names) if difference.needs_baseline else None
        self._compare_places(old, new)
        # A function that no case ran may yet be run by chance, or after many calls.
        unrun = (name for hit, name in difference.spread.edited.items() if hit not in self._met)
        if callers := difference.spread.callers(unrun):
            self._take("candidate", replace(difference, paths=[], python=callers, marks={}), names)
        return self._reasons

    def _take(self, side: SideName, difference: Difference, names: Sequence[str]) -> Records:
        """Records the cases that have no reason yet. Gives those that still have none."""
        left = [name for name in names if name not in self._reasons]
        if not left:
            return {}
        with noticing_opens(difference.roots[side], difference.data_files(side)) as first_opened:
            records = self.record(side, difference.watch(side, self.checkout, _REPEAT_S), left, 1)
            opened = first_opened()
        for name in left:
            hits = [hit for record in records.get(name, ()) for hit in record["hits"]]
            self._met.update(hits)
            if hits or name not in records:
                self._reasons[name] = Reach(hits[0] if hits else "could not be recorded")
        cleared = {name: records[name] for name in left if name not in self._reasons}
        # The system does not say who opened a file, so those that may have are taken out first.
        if opened and len(cleared) < len(left):
            return self._take(side, difference, names)
        for name, each in cleared.items():
            if opened:
                self._reasons[name] = Reach(f"may read {opened}")
            elif each[-1].get("unfinished"):
                # The report is to say that it fails or is skipped, and only running it tells.
                self._reasons[name] = Reach(meets_change=False)
        # What the others loaded is not compared.
        self.loads_other_code |= len(cleared) < len(left)
        return cleared

    def _compare_places(self, old: Records | None, new: Records) -> None:
        """A case has all that its process had loaded before it, so the sides go by their sums."""
        names = [name for name in new if old is None or name in old]
        after = {name: _places(new[name]) for name in names}
        before = {name: _places(old[name]) for name in names} if old else {}
        own = joined(after.values())
        other = joined(before.values()) if old else mirrored(self.difference, own)
        found = set(differing_places(self.difference, other, own))
        self.loads_other_code |= bool(found)
        for name in names if found else ():
            if loaded := found & {*after[name], *before.get(name, ())}:
                self._reasons[name] = Reach(f"load {min(loaded)}, which differs between the sides,")


def _places(records: Sequence[Record]) -> Places:
    return joined(record["places"] for record in records)
