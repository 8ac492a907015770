"""How both sides time a function, from what calibration found on each. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from perfwatch.measure.process.client import Run

_SAMPLE_S, _FEWEST_SAMPLES = 0.002, 4
# The time that a worker spends on samples.
RUN_S = 0.04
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
    slow_setup: bool


def seconds_per_call(runs: Sequence[Run]) -> float:
    """On the slower side, with the setup if each call needs one."""
    fresh = any(run.report["fresh"] for run in runs)
    return max(1e-9, *(run.usage.time_s + fresh * run.report["renew_s"] for run in runs))


def choose_pace(runs: Sequence[Run], most_s: float = math.inf) -> Pace:
    """The slower side sets the count, so that a huge regression is not also a huge wait."""
    fresh = any(run.report["fresh"] for run in runs)
    warm_up = all(run.report["warm_up"] for run in runs)
    call_s = seconds_per_call(runs)
    # Calls that each follow a setup vary more, and the setups take most of the time.
    run_s = min(most_s, RUN_S * (1 + 2 * fresh))
    number = max(1, round(min(_SAMPLE_S, run_s / _FEWEST_SAMPLES) / call_s))
    samples = max(1, round(run_s / (number * call_s))) if warm_up else 1
    slow_setup = max(run.report["renew_s"] for run in runs) > RUN_S
    long_calls = min(run.usage.time_s for run in runs) > _LONG_TURN_S
    return Pace(number, samples, fresh, warm_up, long_calls, slow_setup)
