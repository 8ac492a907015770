"""How both sides time a function, from what calibration found on each. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from perfwatch.measure.process.client import Run

_SAMPLE_S = 0.002
# The time that a worker spends on samples: more where its setup is dear anyway.
_LEAST_S, _MOST_S, _SHARE_OF_SETUP = 0.04, 0.5, 0.25
# Turns this long no longer meet the same machine.
_LONG_TURN_S = 0.02


@dataclass(frozen=True)
class Pace:
    # Calls in a sample, and samples in a run.
    number: int
    samples: int
    # Setup runs before each call.
    fresh: bool
    warm_up: bool
    long_calls: bool


def choose_pace(runs: Sequence[Run]) -> Pace:
    """The slower side sets the count, so that a huge regression is not also a huge wait."""
    fresh = any(run.report["fresh"] for run in runs)
    warm_up = all(run.report["warm_up"] for run in runs)
    call_s = max(1e-9, *(run.usage.time_s + fresh * run.report["renew_s"] for run in runs))
    number = max(1, round(_SAMPLE_S / call_s))
    setup_s = min(run.report["renew_s"] for run in runs)
    total_s = min(_MOST_S, max(_LEAST_S, _SHARE_OF_SETUP * setup_s))
    samples = max(1, round(total_s / (number * call_s))) if warm_up else 1
    long_calls = min(run.usage.time_s for run in runs) > _LONG_TURN_S
    return Pace(number, samples, fresh, warm_up, long_calls)
