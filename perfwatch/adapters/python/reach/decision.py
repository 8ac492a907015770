"""From what was recorded of a case to whether it must be timed. No I/O."""

from collections.abc import Mapping, Sequence
from typing import Any

# What a `Recorder` reports. A case has one for each process that ran something for it, such as
# `setup_cache`; the one that made its calls comes last.
Record = Mapping[str, Any]


def reason_to_time(records: Sequence[Record], earlier: Sequence[Record] = ()) -> str | None:
    """It completes "The cases ...". `earlier` is the other side's recording, if there is one."""
    if not records:
        return "could not be recorded"
    for record in records:
        if record["hit"]:
            return str(record["hit"])
    if earlier and _each(earlier, "outside") != _each(records, "outside"):
        return "load other code from outside the tree on each side"
    if earlier and not _same_path(earlier[-1], records[-1]):
        return "run other functions from one process to the next"
    return None


def _each(records: Sequence[Record], key: str) -> list[object]:
    return [record[key] for record in records]


def _same_path(one: Record, other: Record) -> bool:
    """A record that was cut short lacks the functions that came later."""
    shorter, longer = sorted((one, other), key=lambda record: len(record["ran"]))
    if shorter["cut_short"]:
        return set(shorter["ran"]) <= set(longer["ran"])
    return set(shorter["ran"]) == set(longer["ran"])
