"""Notices that have a kind, so that no logic has to read their wording."""

from dataclasses import dataclass
from enum import StrEnum


class CaveatKind(StrEnum):
    """What the first line of a report says about each is in `report/headline.py`."""

    # These mean that a slowdown could have gone unseen.
    DEPENDENCIES_NOT_MEASURED = "dependencies-not-measured"
    GUARD_OFF = "guard-off"
    CHANGE_ON_BOTH_SIDES = "change-on-both-sides"
    WORK_IN_DOUBT = "work-in-doubt"
    BENCHMARKS_NOT_BUILT = "benchmarks-not-built"
    SEARCH_UNFINISHED = "search-unfinished"
    RUNNER_TIMED = "runner-timed"
    FIXED_TIME = "fixed-time"
    BENCHMARKS_NOT_RUN = "benchmarks-not-run"
    ONLY_UNMATCHED = "only-unmatched"
    GATE_CHANGED = "gate-changed"
    TOO_FEW_RUNS = "too-few-runs"
    # These bear on the verdict, though all was measured.
    DOUBLED_UNDER_FLOOR = "doubled-under-floor"
    LARGE_SPEED_UP = "large-speed-up"
    MEASURED_APART = "measured-apart"
    # These are said below the first line only.
    BENCHMARK_EDITED = "benchmark-edited"
    CONFIG_ADDED = "config-added"
    NOTE = "note"
    # The commit that a night blames.
    BLAME = "blame"
    LAYOUT = "layout"


@dataclass(frozen=True)
class Caveat:
    kind: CaveatKind
    # Whole sentences: the place, the fact and the remedy.
    text: str
