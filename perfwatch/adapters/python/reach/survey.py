"""Recording cases, as little as it takes to know which of them a change cannot reach."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from perfwatch.adapters.python.reach.difference import Difference
from perfwatch.adapters.python.reach.outside import Places, differing_places, joined, mirrored
from perfwatch.adapters.python.worker.children import STARTS_A_PROCESS
from perfwatch.measure.coverage.reading import noting_reads
from perfwatch.measure.reach.opens import noticing_opens
from perfwatch.measure.suite.adapter import Reach
from perfwatch.model.coverage import FilesRead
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
    # Whether a build may have put the change into a program or a server.
    is_built: bool = False
    # Whether it was seen that the sides load or read other things from outside their trees.
    loads_other_code: bool = False
    _reasons: dict[str, Reach] = field(default_factory=dict)
    _met: set[str] = field(default_factory=set)
    # From which the cases import.
    _folders: set[str] = field(default_factory=set)
    # The cases whose only reason is a process, and whether any process has opened the change.
    _only_starting: list[str] = field(default_factory=list)
    _was_opened: bool = False

    def reasons_to_time(self, names: Sequence[str]) -> dict[str, Reach]:
        """By case. One that is left out runs the same code on both sides."""
        difference = self.difference
        if not difference:
            return {}
        if path := difference.reaching_all:
            self.loads_other_code = True
            return dict.fromkeys(names, Reach(f"may use {path}"))
        new = self._survey("candidate", names)
        old = self._survey("baseline", names) if difference.needs_baseline else None
        self._compare_places(old, new)
        # A function that no case ran may yet be run by chance, or after many calls.
        unrun = (name for hit, name in difference.spread.edited.items() if hit not in self._met)
        if callers := difference.spread.callers(unrun):
            usual = self._following_programs or difference
            self._take("candidate", replace(usual, paths=[], python=callers, marks={}), names)
        return self._reasons

    @property
    def _following_programs(self) -> Difference | None:
        """None where a program could use the change, or something made of it, unseen."""
        is_seen = self.difference.must_be_opened and not (self.is_built or self._was_opened)
        return replace(self.difference, follows_programs=True) if is_seen else None

    def _survey(self, side: SideName, names: Sequence[str]) -> Records:
        """Cases that start a program, such as `cat`, are cleared if none opens the change."""
        cleared = self._take(side, self.difference, names)
        starting, self._only_starting = self._only_starting, []
        if not (following := self._following_programs):
            return cleared
        for name in starting:
            del self._reasons[name]
        return {**cleared, **self._take(side, following, starting)}

    def _take(self, side: SideName, difference: Difference, names: Sequence[str]) -> Records:
        """Records the cases that have no reason yet. Gives those that still have none."""
        left = [name for name in names if name not in self._reasons]
        if not left:
            return {}
        watch, read = difference.watch(side, self.checkout, _REPEAT_S), FilesRead()
        with (
            noticing_opens(difference.roots[side], difference.data_files(side)) as first_opened,
            noting_reads(read, Path(), difference.sources(side, self.checkout, self._folders)),
        ):
            records = self.record(side, watch, left, 1)
            opened = first_opened()
        self._was_opened |= bool(read.possibly)
        doubt = opened and f"may read {opened}"
        if difference.follows_programs and read.possibly:
            doubt = STARTS_A_PROCESS
        imports = (record["import"] for each in records.values() for record in each)
        self._folders.update(*(each.get("path", ()) for each in imports))
        for name in left:
            hits = [hit for record in records.get(name, ()) for hit in record["hits"]]
            self._met.update(hits)
            if set(hits) == {STARTS_A_PROCESS} and not difference.follows_programs:
                self._only_starting.append(name)
            if hits or name not in records:
                self._reasons[name] = Reach(hits[0] if hits else "could not be recorded")
        cleared = {name: records[name] for name in left if name not in self._reasons}
        # The system does not say who opened a file, so those that may have are taken out first.
        if doubt and len(cleared) < len(left):
            return self._take(side, difference, names)
        for name, each in cleared.items():
            if doubt:
                self._reasons[name] = Reach(doubt)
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
