"""Which commits tonight is held to. Only the anchors and the latest nights are read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from perfwatch.history.records import Anchor, Benchmark, Night
from perfwatch.history.store import Entry, Store


@dataclass(frozen=True)
class Standing:
    anchor: str
    # The last recorded commit other than tonight's.
    previous: str | None = None
    # An anchor was accepted since, so `previous` only keeps the trend in one piece.
    forgiven: bool = False
    # No anchor record names the benchmark yet.
    unrecorded: bool = False
    renamed_from: str | None = None
    is_new: bool = False
    # Its last night failed, and nobody has accepted that.
    failing: bool = False
    # The cases that the anchor is known to run: what follows the benchmark's name, and the metric.
    anchored_cases: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Standings:
    benchmarks: Mapping[str, Standing] = field(default_factory=dict)
    # Of the last night, whatever it measured.
    last_commit: str | None = None


class _Last(NamedTuple):
    """The latest night on which a benchmark was measured."""

    entry: Entry
    commit: str
    benchmark: Benchmark


def find_standings(
    store: Store, head: str, definitions: Mapping[str, str], configured: Collection[str]
) -> Standings:
    """`definitions` has tonight's benchmarks, and `configured` every name in the config."""
    entries = store.entries()
    anchors = _anchors(store, entries)
    lost = max((entry for entry in store.damaged if entry.kind == "anchor"), default=None)
    nights = [entry for entry in reversed(entries) if entry.kind == "night"]
    known_as = {name: name for name in definitions if name in anchors or lost}
    latest: dict[str, _Last] = {}
    last_commit = None
    failing: dict[str, Entry | None] = {}
    for entry, night in store.load(nights):
        if not isinstance(night, Night):
            continue
        if last_commit is None:
            last_commit = night.commit
            unknown = {name: each for name, each in definitions.items() if name not in anchors}
            known_as |= _renamed(night, unknown, configured)
        for benchmark in night.benchmarks:
            failing.setdefault(benchmark.name, entry if benchmark.failing else None)
            if benchmark.measured:
                latest.setdefault(benchmark.name, _Last(entry, night.commit, benchmark))
        if all(name in latest for name in known_as.values()):
            break
    standings = {}
    for name in definitions:
        old = known_as.get(name)
        anchored, failed = anchors.get(old or name), failing.get(old or name)
        last = latest.get(old) if old else None
        standing = _standing(head, anchored, last, lost)
        if last:
            standing = replace(standing, anchored_cases=_ran(last.benchmark, standing.anchor))
        if failed and not (anchored and anchored[1].reason and failed < anchored[0]):
            standing = replace(standing, failing=True)
        if old and old != name:
            standing = replace(standing, unrecorded=True, renamed_from=old)
        standings[name] = standing
    return Standings(standings, last_commit)


def _standing(
    head: str, anchored: tuple[Entry, Anchor] | None, last: _Last | None, lost: Entry | None
) -> Standing:
    """`lost` is the latest anchor record that is damaged."""
    if last is None:
        return (
            Standing(anchored[1].commit)
            if anchored
            else Standing(head, unrecorded=True, is_new=True)
        )
    previous = last.benchmark.previous if last.commit == head else last.commit
    if anchored is None or (lost and anchored[0] < lost < last.entry):
        # Each night repeats its anchors.
        return Standing(last.benchmark.anchor, previous, unrecorded=True)
    entry, anchor = anchored
    forgiven = anchor.reason is not None and last.entry < entry
    return Standing(anchor.commit, None if forgiven and last.commit == head else previous, forgiven)


def _ran(benchmark: Benchmark, anchor: str) -> frozenset[tuple[str, str]]:
    """An anchor that has not been measured yet must run what the commits before it ran."""
    at_anchor = [each for each in benchmark.comparisons if each.commit == anchor]
    return frozenset(
        (case.name.removeprefix(benchmark.name), case.metric)
        for comparison in at_anchor or benchmark.comparisons
        for case in comparison.cases
        if case.baseline or case.verdict == "failed"
    )


def _anchors(store: Store, entries: list[Entry]) -> dict[str, tuple[Entry, Anchor]]:
    # A kind that is unknown here is read too, so that a newer format is noticed.
    wanted = [entry for entry in entries if entry.kind not in ("night", "import")]
    found = [(entry, record) for entry, record in store.load(wanted) if isinstance(record, Anchor)]
    # Writers who did not see each other use the same number. Then a first night yields to an
    # acceptance, and to an earlier first night.
    found.sort(key=lambda each: each[1].date, reverse=True)
    found.sort(key=lambda each: (each[0].number, each[1].reason is not None))
    return {name: (entry, record) for entry, record in found for name in record.benchmarks}


def _renamed(
    night: Night, unknown: Mapping[str, str], configured: Collection[str]
) -> dict[str, str]:
    gone = {each.definition: each.name for each in night.benchmarks if each.name not in configured}
    return {name: gone[each] for name, each in unknown.items() if each in gone}
