"""How much of a change was timed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import IntEnum, auto
from itertools import groupby
from typing import Literal, NamedTuple, Self

from pydantic import computed_field

from perfwatch.model.record import Record

# The first and the last line of each run of lines.
Ranges = tuple[tuple[int, int], ...]
Whole = Literal["not_run", "unknown", "timed"]


class LineState(IntEnum):
    """A line gets the highest that any case gives it."""

    NOT_RUN = auto()
    # It set a value that no case read.
    UNREAD = auto()
    # It was not seen to run, but its file was loaded out of sight, as by another process.
    UNSEEN = auto()
    # It ran, but only in cases that fail without the change too.
    BROKEN = auto()
    UNTIMED = auto()
    # In runs too short to show a cost that comes with every hundredth call.
    BRIEF = auto()
    TIMED = auto()


class LineRanges(Record):
    timed: Ranges = ()
    untimed: Ranges = ()
    not_run: Ranges = ()
    # A part of `timed`, two parts of `untimed`, and a part of `not_run`.
    brief: Ranges = ()
    broken: Ranges = ()
    unread: Ranges = ()
    unseen: Ranges = ()

    @classmethod
    def of(cls, states: Mapping[int, LineState], **more: object) -> Self:
        def having(*wanted: LineState) -> Ranges:
            return ranges_of(line for line, state in states.items() if state in wanted)

        found = {
            "timed": having(LineState.TIMED, LineState.BRIEF),
            "untimed": having(LineState.UNTIMED, LineState.BROKEN, LineState.UNREAD),
            "not_run": having(LineState.NOT_RUN, LineState.UNSEEN),
            "brief": having(LineState.BRIEF),
            "broken": having(LineState.BROKEN),
            "unread": having(LineState.UNREAD),
            "unseen": having(LineState.UNSEEN),
        }
        return cls.model_validate(found | more)

    def spans(self) -> Iterator[tuple[Ranges, LineState]]:
        """A later one overrules an earlier one."""
        yield from ((self.timed, LineState.TIMED), (self.brief, LineState.BRIEF))
        yield from ((self.untimed, LineState.UNTIMED), (self.broken, LineState.BROKEN))
        yield from ((self.not_run, LineState.NOT_RUN), (self.unseen, LineState.UNSEEN))
        yield self.unread, LineState.UNREAD


class FileCoverage(LineRanges):
    """The lines are the candidate's. Those that were only deleted are the baseline's."""

    path: str
    deleted: LineRanges | None = None
    # Set if the file is known only as a whole: whether a timed run used it, itself or as built.
    whole: Whole | None = None
    # It is generated or cannot be parsed, so it fails nothing.
    excused: bool = False

    @property
    def parts(self) -> tuple[LineRanges, ...]:
        return (self, self.deleted) if self.deleted else (self,)

    @property
    def is_measured(self) -> bool:
        if self.whole:
            return self.whole == "timed"
        return not any(each.untimed or each.not_run for each in self.parts)


class Coverage(Record):
    files: tuple[FileCoverage, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def changed(self) -> int:
        return self.count("timed", "untimed", "not_run")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def timed(self) -> int:
        return self.count("timed")

    def count(self, *states: str) -> int:
        parts = (part for file in self.files for part in file.parts)
        spans = (span for part in parts for state in states for span in getattr(part, state))
        return sum(last - first + 1 for first, last in spans)

    @property
    def missed_all(self) -> bool:
        """Code changed, and none of what could be followed was seen to be timed."""
        wholes = {file.whole for file in self.files}
        return bool(self.files) and not self.timed and wholes <= {None, "not_run"}

    @property
    def has_unmeasured(self) -> bool:
        return not all(file.is_measured or file.excused for file in self.files)


def lines_of(ranges: Ranges) -> Iterator[int]:
    return (number for first, last in ranges for number in range(first, last + 1))


def ranges_of(lines: Iterable[int]) -> Ranges:
    runs = groupby(enumerate(sorted(lines)), lambda each: each[1] - each[0])
    return tuple((run[0][1], run[-1][1]) for run in (list(group) for _, group in runs))


class EditedBlock(NamedTuple):
    """The numbers of adjacent lines that were removed, and of those that took their place."""

    old: Sequence[int]
    new: Sequence[int]


@dataclass(frozen=True)
class FileChange:
    """A file that differs between the sides. A side that lacks it has no path."""

    old_path: str | None
    new_path: str | None
    old: bytes = field(repr=False)
    new: bytes = field(repr=False)
    # Empty if it is too large to compare by lines.
    blocks: Sequence[EditedBlock] = field(repr=False)
    is_generated: bool = False
    # By its name, it is no test, benchmark or document.
    is_product: bool = True

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


class ChangedLine(NamedTuple):
    # As in its `FileChange`.
    path: str
    number: int
    is_deleted: bool = False


class Sighting(NamedTuple):
    """Changed lines that a case ran. They have this state if the case is compared."""

    case: str
    lines: Set[ChangedLine]
    state: LineState


@dataclass
class ChangeTrace:
    """What a suite that can see lines saw of the change."""

    # The changed lines of code in each file that it can see by lines.
    lines: dict[str, set[ChangedLine]]
    sightings: Sequence[Sighting] = ()
    # The files of its language that it could not parse.
    unparsed: set[str] = field(default_factory=set)
    # The lines that may have run out of its sight.
    unseen: set[ChangedLine] = field(default_factory=set)


@dataclass
class FilesRead:
    """The changed files that a build or a benchmark's runs opened."""

    paths: set[str] = field(default_factory=set)
    # Those that could not be watched.
    unknown: set[str] = field(default_factory=set)

    @property
    def possibly(self) -> set[str]:
        return self.paths | self.unknown
