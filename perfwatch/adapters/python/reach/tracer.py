"""From the recordings to the changed lines that each case ran, and to the clocks to add. No I/O."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from perfwatch.adapters.python.reach.lines import changed_statements
from perfwatch.adapters.python.reach.survey import Record
from perfwatch.adapters.python.reach.syntax import Position
from perfwatch.adapters.python.worker.line_log import FIRST, FIXTURES, LATER, reading
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.coverage import ChangedLine, ChangeTrace, FileChange, LineState, Sighting
from perfwatch.model.result import SIDES, SideName

_MOST_LONG_RUNS = 8


@dataclass
class _Ran:
    """Statements by their numbers, on either side."""

    anywhere: set[int] = field(default_factory=set)
    usual: set[int] = field(default_factory=set)
    outside: dict[AddedClock, set[int]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    has_imported: bool = False


class LineTracer:
    def __init__(self, changes: Iterable[FileChange], is_suites: Callable[[str], bool]) -> None:
        # For each side and path, the number of each statement that is to report.
        self.marks: dict[SideName, dict[str, dict[Position, int]]] = {side: {} for side in SIDES}
        self._statements: list[Set[ChangedLine]] = []
        self._trace = ChangeTrace({})
        self._cases: dict[str, _Ran] = {}
        # While the suite was loaded.
        self.on_import: set[int] = set()
        # These set a value, which counts as timed only where it is read.
        self.values: set[int] = set()
        for change in changes:
            if is_suites(change.path) or not (change.old or change.new):
                # With no lines to count, or it would count as a whole and pass for timed code.
                self._trace.lines[change.path] = set()
            else:
                self._add(change)

    def note(self, name: str, record: Record) -> None:
        ran, phases = self._cases.setdefault(name, _Ran()), record["lines"]
        self.on_import.update(record["import"].get("lines", ()))
        lines = {phase: set(numbers) for phase, (numbers, *_) in phases.items()}
        first, fixtures = lines.get(FIRST, set()), lines.get(FIXTURES, set())
        # Without a later call, the first is the one that is timed.
        usual = lines.get(LATER, first)
        ran.anywhere.update(*lines.values())
        ran.usual |= usual
        ran.outside.setdefault(AddedClock.FIRST_CALL, set()).update(first - usual - fixtures)
        ran.outside.setdefault(AddedClock.FIXTURES, set()).update(fixtures)
        for phase, (_, seconds, has_imported) in phases.items():
            ran.has_imported |= has_imported and phase in (FIRST, FIXTURES)
            ran.seconds[phase] = max(seconds, ran.seconds.get(phase, 0))

    def runs_change(self, name: str) -> bool:
        return name in self._cases and bool(self._cases[name].anywhere)

    def imports_lazily(self, name: str) -> bool:
        return name in self._cases and self._cases[name].has_imported

    def needing(self, clock: AddedClock, names: Collection[str]) -> list[str]:
        """Few cases that together run those lines there. The longest has the largest input."""
        cases = {name: self._cases[name] for name in names if name in self._cases}
        wanted = {number for number, lines in enumerate(self._statements) if lines}
        wanted.update(map(reading, self.values))
        if clock is AddedClock.FIRST_CALL:
            wanted = wanted.difference(*(ran.usual for ran in cases.values()))
        phase = FIRST if clock is AddedClock.FIRST_CALL else FIXTURES
        order = sorted(cases, key=lambda name: -cases[name].seconds.get(phase, 0))
        return list(_covering(order, lambda name: cases[name].outside[clock] & wanted))

    def for_long_runs(self, names: Collection[str]) -> list[str]:
        """The cheapest cases that together run the changed lines and functions."""
        cases = {name: ran for name in names if (ran := self._cases.get(name)) and ran.usual}
        repeated = (name for name, ran in cases.items() if LATER in ran.seconds)
        order = sorted(repeated, key=lambda n: cases[n].seconds[LATER] / len(cases[n].usual))
        return list(_covering(order, lambda name: cases[name].usual))[:_MOST_LONG_RUNS]

    def trace(self, added: Mapping[str, Set[int]], with_long_run: Collection[str]) -> ChangeTrace:
        """`added` has the statements that each added case times."""
        seen = [("", self.on_import, LineState.UNTIMED)]
        seen += [(name, set(numbers), LineState.TIMED) for name, numbers in added.items()]
        for name, ran in self._cases.items():
            state = LineState.TIMED if name in with_long_run else LineState.BRIEF
            seen += [(name, ran.usual, state), (name, ran.anywhere - ran.usual, LineState.UNTIMED)]
        # A name may be set in several places, of which only some have run.
        unset = set(map(reading, self.values.difference(*(numbers for _, numbers, _ in seen))))
        sightings = [
            Sighting(
                name, {line for at in part for line in self._statements[max(at, reading(at))]}, how
            )
            for name, numbers, state in seen
            for part, how in (
                (numbers - self.values - unset, state),
                (numbers & self.values, LineState.UNREAD),
            )
            if part
        ]
        return replace(self._trace, sightings=sightings)

    def note_unseen(self, side: SideName, paths: Iterable[str]) -> None:
        """These files were loaded where no line tells of itself."""
        numbers = (at for path in paths for at in self.marks[side][path].values())
        self._trace.unseen.update(line for at in numbers for line in self._statements[at])

    def outside(self, name: str, clock: AddedClock) -> Set[int]:
        return self._cases[name].outside[clock] if name in self._cases else set()

    def _add(self, change: FileChange) -> None:
        if change.is_generated:
            return
        if not change.blocks or (found := changed_statements(change)) is None:
            self._trace.unparsed.add(change.path)
            return
        own = self._trace.lines[change.path] = set()
        for side, path in zip(SIDES, (change.old_path, change.new_path), strict=True):
            for position, lines in found[side].items():
                self.marks[side].setdefault(path or "", {})[position] = len(self._statements)
                self._statements.append(lines)
                own |= lines


def _covering(names: Sequence[str], statements: Callable[[str], Set[int]]) -> Iterator[str]:
    covered: set[int] = set()
    for name in names:
        if not statements(name) <= covered:
            covered |= statements(name)
            yield name
