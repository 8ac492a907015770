"""How both sides time a function, from what calibration found on each. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_SAMPLE_S = 0.002
# The time that a worker spends on samples: more where starting it is dear anyway.
_LEAST_S, _MOST_S, _SHARE_OF_START = 0.04, 0.5, 0.25
# Turns this long no longer meet the same machine.
_LONG_TURN_S = 0.02
# CPU time in other threads and processes, as a share of the function's own.
_MOST_ELSEWHERE = 0.01

Report = Mapping[str, Any]


@dataclass(frozen=True)
class Pace:
    # Calls in a sample, and samples in a run.
    number: int
    samples: int
    # Setup runs before each call.
    fresh: bool
    warm_up: bool
    # The sides run at once on their core, and the scheduler gives the turns.
    overlap: bool


def choose_pace(reports: Sequence[Report], run_s: float, *, may_overlap: bool) -> Pace:
    """The slower side sets the count, so that a huge regression is not also a huge wait."""
    fresh = any(report["fresh"] for report in reports)
    warm_up = all(report["warm_up"] for report in reports)
    call_s = max(1e-9, *(report["value"] + fresh * report["renew_s"] for report in reports))
    number = max(1, round(_SAMPLE_S / call_s))
    total_s = min(_MOST_S, max(_LEAST_S, _SHARE_OF_START * run_s))
    samples = max(1, round(total_s / (number * call_s))) if warm_up else 1
    long = min(report["value"] for report in reports) > _LONG_TURN_S
    overlap = may_overlap and long and not any(report["waited"] for report in reports)
    return Pace(number, samples, fresh, warm_up, overlap)


def works_elsewhere(report: Report) -> bool:
    return bool(report["elsewhere"] > _MOST_ELSEWHERE)
