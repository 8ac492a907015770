"""The records of the store. Every later release must read what these records once wrote.

They share no fields with the result file, so that one can change without the other. Within a
format, a field may be added if it has a default and older releases can ignore it. Anything else,
a new kind of record included, needs a new `format_version`. Format 2 added `Causes`, and the
other records are as in format 1.
"""

import json
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from perfwatch.errors import InputError
from perfwatch.model.record import Record, first_fault

FORMAT_VERSION = 2


def _utc(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if moment.utcoffset() != UTC.utcoffset(None):
        raise ValueError("must be in UTC")
    return moment.isoformat(timespec="seconds")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
Date = Annotated[str, AfterValidator(_utc)]
ValueKey = tuple[str, str, str, str, str]


class StoredMachine(Record):
    system: str = ""
    processor: str = ""
    cores: int = 0
    python: str = ""


class StoredCase(Record):
    name: str
    metric: str
    unit: str
    better: Literal["lower", "higher"]
    verdict: str
    mode: str = ""
    clock: str | None = None
    method: str | None = None
    # candidate / baseline - 1, or else the difference, with its interval and that interval's level.
    is_ratio: bool = True
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    confidence: float | None = None
    # One value a run, in base units. Equal positions make a pair.
    baseline: tuple[float, ...] = ()
    candidate: tuple[float, ...] = ()
    # Which side of each pair ran first: "b" or "c".
    order: str = ""
    baseline_missed: tuple[int, ...] = ()
    candidate_missed: tuple[int, ...] = ()
    # A trailer accepted its regression.
    accepted: bool = False


class StoredComparison(Record):
    """The night's commit against an earlier one."""

    commit: Commit
    verdict: str
    cases: tuple[StoredCase, ...] = ()
    # Trailers accepted all its regressions.
    accepted: bool = False


class AcceptedStep(Record):
    # What follows the benchmark's name.
    case: str
    metric: str
    # The fraction by which it may be worse than at the anchor. None is any amount.
    up_to: float | None


class AcceptedSteps(Record):
    """What the trailers from the anchor up to a commit have accepted."""

    read_to: Commit
    steps: tuple[AcceptedStep, ...] = ()


class StoredBenchmark(Record):
    name: str
    # A digest of what it runs, by which it is known after a change of name.
    definition: str = ""
    renamed_from: str | None = None
    # It failed this night, or an earlier one and has not been cleared since.
    failing: bool = False
    # The commits that it was held to.
    anchor: Commit
    previous: Commit | None = None
    comparisons: tuple[StoredComparison, ...] = ()
    accepted: AcceptedSteps | None = None

    @property
    def measured(self) -> bool:
        return any(
            each.verdict != "failed" and any(case.candidate for case in each.cases)
            for each in self.comparisons
        )


class _Record(Record):
    format_version: Literal[1, 2] = 1
    date: Date
    perfwatch_version: str = ""


class Night(_Record):
    kind: Literal["night"] = "night"
    commit: Commit
    machine: StoredMachine = StoredMachine()
    config: str | None = None
    seed: int | None = None
    benchmarks: tuple[StoredBenchmark, ...]


class Anchor(_Record):
    """From here on, these benchmarks are held to this commit."""

    kind: Literal["anchor"] = "anchor"
    commit: Commit
    benchmarks: tuple[str, ...]
    # Given by whoever accepted the commit. None where a night anchored a new name.
    reason: str | None = None


class Value(Record):
    name: str
    metric: str
    unit: str
    better: Literal["lower", "higher"]
    values: Annotated[tuple[float, ...], Field(min_length=1)]


class ImportedRun(Record):
    """What another tool measured at one commit, with nothing to pair it with."""

    suite: str
    commit: Commit
    date: Date
    machine: str = ""
    values: tuple[Value, ...]

    def key(self, value: Value) -> ValueKey:
        """The same however often a file is imported."""
        return self.suite, self.commit, self.date, value.name, value.metric


class BlamedCommit(Record):
    """The commit that a bisection blamed for what a night found."""

    benchmark: str
    night: Commit
    commit: Commit


class Import(_Record):
    kind: Literal["import"] = "import"
    tool: str
    runs: tuple[ImportedRun, ...]


class Causes(_Record):
    """They are known only after the night is stored."""

    format_version: Literal[2] = 2
    kind: Literal["causes"] = "causes"
    causes: tuple[BlamedCommit, ...]


Stored = Night | Anchor | Import | Causes


class Damaged(Exception):
    """A record that cannot be read. The others still can."""


def dump_record(record: Stored) -> str:
    text = json.dumps(record.model_dump(), ensure_ascii=False, separators=(",", ":"))
    # A byte that was not text on the command line would make the whole record unreadable.
    return text.encode(errors="replace").decode() + "\n"


def parse_record(data: bytes, name: str) -> Stored:
    try:
        return _migrated(_reader().validate_json(data), data)
    except ValidationError as error:
        _refuse_newer_format(data, name)
        place, problem = first_fault(error)
        # It starts with the kind of record.
        place = place.partition(".")[2]
        raise Damaged(f"{place}: {problem}" if place else problem) from error


def _migrated(record: Stored, data: bytes) -> Stored:
    """Format 1 kept causes in an import that had no runs."""
    if isinstance(record, Import) and record.tool == "perfwatch":
        return _reader().validate_python(json.loads(data) | {"format_version": 2, "kind": "causes"})
    return record


@cache
def _reader() -> TypeAdapter[Stored]:
    return TypeAdapter(Annotated[Stored, Field(discriminator="kind")])


def _refuse_newer_format(data: bytes, name: str) -> None:
    try:
        version = json.loads(data)["format_version"]
    except (ValueError, RecursionError, LookupError, TypeError):
        return
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"The record {name} has format {version}, and this perfwatch reads up to "
            f"{FORMAT_VERSION}. Upgrade perfwatch. The history was left as it is."
        )
