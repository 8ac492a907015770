"""Why a case regressed: the lines that cause it, and the functions that gained time.

Paths are from the repository's root. Nothing here bears on a verdict.
"""

from enum import StrEnum

from perfwatch.model.record import Record


class Outcome(StrEnum):
    """How the search for a case's causes ended."""

    FOUND = "found"
    SPREAD = "spread"
    NOT_FOUND = "not-found"
    OUT_OF_TIME = "out-of-time"


class Cause(Record):
    """One hunk of the change. A case's causes take its slowdown away when undone together."""

    case: str
    path: str
    # Lines of the candidate, both included, or None for a whole file. For lines that were only
    # removed, both are the line before the gap.
    start: int | None = None
    end: int | None = None
    # The share of the slowdown that goes when all the case's causes are undone.
    recovered: float
    # Fresh pairs showed that share to be over half.
    proven: bool
    metric: str = "time"
    # The hunk's lines, each starting with "+", "-" or " ". Empty for a binary file.
    diff: str = ""


class Hotspot(Record):
    """A function's own time in one run of the case, in seconds."""

    case: str
    function: str
    # None for a function outside the repository, whose name is like `deepcopy (lib/copy.py)`.
    path: str | None = None
    line: int | None = None
    baseline: float
    candidate: float


class Stack(Record):
    """The seconds of one run that were spent in the last of these functions itself."""

    # From the outermost call.
    frames: tuple[str, ...]
    baseline: float
    candidate: float


class Explanation(Record):
    """One for each case that was looked into. Its causes and hotspots have the same `case`."""

    case: str
    metric: str = "time"
    outcome: Outcome
    # The names of other regressed cases, of any benchmark, that have the same causes.
    also: tuple[str, ...] = ()
    # Without causes: the first of the hunks in which most of the slowdown seems to lie.
    suspects: tuple[Cause, ...] = ()
    # Whole sentences, such as what was passed over and why there is no profile.
    notes: tuple[str, ...] = ()
    # For the flame graph. Rare stacks are counted with their callers, to keep the file small.
    stacks: tuple[Stack, ...] = ()
