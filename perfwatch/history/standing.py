"""Which commits tonight is held to. Only the anchors and the latest nights are read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from perfwatch.history.records import (
    AcceptedSteps,
    Anchor,
    Night,
    StoredBenchmark,
    StoredComparison,
)
from perfwatch.history.store import RecordFile, Store

# Jobs that share a store each write their own records, so an old name need not be in the last.
_SEARCHED_FOR_OLD_NAME = 100


@dataclass(frozen=True)
class Standing:
    anchor: str
    # The last recorded commit other than tonight's.
    previous: str | None = None
    # `previous` is an earlier one, since the benchmark has failed against it and not recovered.
    kept_back: bool = False
    # An anchor was accepted since, so `previous` only keeps the trend in one piece.
    forgiven: bool = False
    # No anchor record names the benchmark yet.
    unrecorded: bool = False
    renamed_from: str | None = None
    is_new: bool = False
    # It was last measured at tonight's commit.
    repeated: bool = False
    # The config file of its last night.
    config: str | None = None
    # Its last night failed, and nobody has accepted that.
    failing: bool = False
    # The cases that the anchor is known to run: what follows the benchmark's name, and the metric.
    anchored_cases: frozenset[tuple[str, str]] = frozenset()
    # What trailers have accepted since the anchor, as far as nights have read them.
    accepted: AcceptedSteps | None = None


@dataclass(frozen=True)
class Standings:
    benchmarks: Mapping[str, Standing] = field(default_factory=dict)
    # Of the last night, whatever it measured.
    last_commit: str | None = None
    # An anchor record is damaged, and no later night says what it held.
    anchor_lost: bool = False


class _Last(NamedTuple):
    """The latest night on which a benchmark was measured."""

    entry: RecordFile
    commit: str
    config: str | None
    benchmark: StoredBenchmark


@dataclass
class _Recent:
    """What the latest nights say, by the names that they used."""

    # Today's name to the recorded one.
    known_as: dict[str, str]
    newest: tuple[RecordFile, str] | None = None
    latest: dict[str, _Last] = field(default_factory=dict)
    failing: dict[str, RecordFile | None] = field(default_factory=dict)
    # The latest night that measured a benchmark at its anchor.
    at_anchor: dict[str, StoredBenchmark] = field(default_factory=dict)
    renamed_away: set[str | None] = field(default_factory=set)

    def add(self, entry: RecordFile, night: Night) -> None:
        self.newest = self.newest or (entry, night.commit)
        for each in night.benchmarks:
            self.renamed_away.add(each.renamed_from)
            self.failing.setdefault(each.name, entry if each.failing else None)
            if each.measured:
                self.latest.setdefault(each.name, _Last(entry, night.commit, night.config, each))
                if _against(each, each.anchor):
                    self.at_anchor.setdefault(each.name, each)


def find_standings(
    store: Store, head: str, definitions: Mapping[str, str], configured: Collection[str]
) -> Standings:
    """`definitions` has tonight's benchmarks, and `configured` every name in the config."""
    entries = store.entries()
    anchors, lost = _anchors(store, entries)
    recent = _Recent({name: name for name in definitions if name in anchors or lost})
    unknown = {name: each for name, each in definitions.items() if name not in anchors}
    may_be_renamed = bool(unknown and anchors.keys() - set(configured))
    nights = [entry for entry in reversed(entries) if entry.kind == "night"]
    for count, (entry, night) in enumerate(store.load(nights), 1):
        if not isinstance(night, Night):
            continue
        recent.add(entry, night)
        if count <= _SEARCHED_FOR_OLD_NAME:
            found = _renamed(night, unknown, {*configured, *recent.renamed_away})
            recent.known_as |= found
            unknown = {name: each for name, each in unknown.items() if name not in found}
        searching = may_be_renamed and unknown and count < _SEARCHED_FOR_OLD_NAME
        if not searching and all(name in recent.at_anchor for name in recent.known_as.values()):
            break
    standings = {}
    for name in definitions:
        old = recent.known_as.get(name, name)
        anchored, failed, last = anchors.get(old), recent.failing.get(old), recent.latest.get(old)
        standing = _standing(head, anchored, last, lost)
        if last:
            ran = _ran(recent.at_anchor.get(old), last.benchmark, standing.anchor)
            standing = replace(
                standing, anchored_cases=ran, repeated=last.commit == head, config=last.config
            )
        if last and last.benchmark.anchor == standing.anchor:
            standing = replace(standing, accepted=last.benchmark.accepted)
        if failed and not (anchored and anchored[1].reason and failed < anchored[0]):
            standing = replace(standing, failing=True)
        if old != name:
            standing = replace(standing, unrecorded=True, renamed_from=old)
        standings[name] = standing
    newest, last_commit = recent.newest or (None, None)
    return Standings(standings, last_commit, lost is not None and (newest is None or newest < lost))


def _standing(
    head: str,
    anchored: tuple[RecordFile, Anchor] | None,
    last: _Last | None,
    lost: RecordFile | None,
) -> Standing:
    """`lost` is the latest anchor record that is damaged."""
    if last is None:
        return (
            Standing(anchored[1].commit)
            if anchored
            else Standing(head, unrecorded=True, is_new=True)
        )
    if anchored and anchored[1].reason is not None and last.entry < anchored[0]:
        return Standing(
            anchored[1].commit, None if last.commit == head else last.commit, forgiven=True
        )
    kept_back = last.commit != head and _only_previous_shows(last.benchmark)
    previous = last.benchmark.previous if kept_back or last.commit == head else last.commit
    if anchored is None or (lost and anchored[0] < lost < last.entry):
        # Each night repeats its anchors.
        return Standing(last.benchmark.anchor, previous, kept_back, unrecorded=True)
    return Standing(anchored[1].commit, previous, kept_back)


def _only_previous_shows(benchmark: StoredBenchmark) -> bool:
    """Whether a failure would pass for a recovery if its own commit became the baseline."""
    if not (benchmark.failing and benchmark.previous):
        return False
    at_anchor = _regressions(_against(benchmark, benchmark.anchor))
    return not (at_anchor and at_anchor >= _regressions(_against(benchmark, benchmark.previous)))


def _against(benchmark: StoredBenchmark, commit: str) -> StoredComparison | None:
    return next((each for each in benchmark.comparisons if each.commit == commit), None)


def _regressions(comparison: StoredComparison | None) -> set[tuple[str, str]]:
    """The cases, and an empty name for the benchmark as a whole. None that is accepted."""
    if comparison is None or comparison.accepted:
        return set()
    regressed = (case for case in comparison.cases if case.verdict == "regressed")
    cases = {(case.name, case.metric) for case in regressed if not case.accepted}
    return cases | {("", "")} if cases or comparison.verdict == "regressed" else cases


def _ran(
    at_anchor: StoredBenchmark | None, last: StoredBenchmark, anchor: str
) -> frozenset[tuple[str, str]]:
    """An anchor that has not been measured yet must run what the commits before it ran."""
    measured = at_anchor and _against(at_anchor, anchor)
    return frozenset(
        (case.name.removeprefix(last.name), case.metric)
        for comparison in ([measured] if measured else last.comparisons)
        for case in comparison.cases
        if case.baseline or case.verdict == "failed"
    )


def _anchors(
    store: Store, entries: list[RecordFile]
) -> tuple[dict[str, tuple[RecordFile, Anchor]], RecordFile | None]:
    """The record in force for each benchmark, and the latest anchor record that is damaged."""
    # A kind that is unknown here is read too, so that a newer format is noticed.
    wanted = [entry for entry in entries if entry.kind not in ("night", "import")]
    found = [(entry, record) for entry, record in store.load(wanted) if isinstance(record, Anchor)]
    lost = max((entry for entry in store.damaged if entry.kind == "anchor"), default=None)
    # A writer who could not see the store takes any night for the first, whatever number it gives
    # it. So only an acceptance moves an anchor, or a night that makes up for a damaged record.
    first = [each for each in found if each[1].reason is None]
    first.sort(key=lambda each: (each[1].date, each[0].number), reverse=True)
    accepted = [each for each in found if each[1].reason is not None]
    accepted.sort(key=lambda each: (each[0].number, each[1].date))
    found = sorted([*first, *accepted], key=lambda each: lost is not None and lost < each[0])
    return {name: (entry, record) for entry, record in found for name in record.benchmarks}, lost


def _renamed(
    night: Night, unknown: Mapping[str, str], taken: Collection[str | None]
) -> dict[str, str]:
    gone = {each.definition: each.name for each in night.benchmarks if each.name not in taken}
    return {name: gone[each] for name, each in unknown.items() if each in gone}
