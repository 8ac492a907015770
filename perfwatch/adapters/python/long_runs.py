"""One long run of a case, to find a cost that comes only now and then, as in every 100th call."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from perfwatch.measure.process.runner import Runs
from perfwatch.measure.suite.pace import Pace
from perfwatch.model.result import SIDES, Threshold

_FEWEST_CALLS, _MOST_CALLS = 120, 1200
# For each side, where calls are cheap.
_USUAL_S = 0.06
# Less than this part of a call's time may be the machine's doing.
_SMALLEST_SHARE = 0.1


@dataclass
class LongRuns:
    """What all cases of a suite share."""

    seconds_left: float = 3.0
    wanted: set[str] = field(default_factory=set)
    done: set[str] = field(default_factory=set)

    def pace_for_proof(
        self,
        name: str,
        usual: Pace,
        call_s: float,
        threshold: Threshold,
        run: Callable[[Pace], Runs],
    ) -> Pace | None:
        """The long pace, if a run at it shows such a cost. `call_s` includes a call's setup."""
        calls = max(_FEWEST_CALLS, min(_MOST_CALLS, int(_USUAL_S / call_s)))
        if name not in self.wanted or not usual.warm_up or 2 * calls * call_s > self.seconds_left:
            return None
        self.wanted.remove(name)
        self.seconds_left -= 2 * calls * call_s
        pace = replace(usual, number=calls // _FEWEST_CALLS, samples=_FEWEST_CALLS)
        runs = run(pace)
        if any(each.problem or each.skipped for each in runs.values()):
            return None
        self.done.add(name)
        before, after = (runs[side].report["spikes_s"] for side in SIDES)
        time_s = runs["baseline"].usage.time_s
        allowed_s = threshold.seconds_at(time_s)
        return pace if after - before > max(allowed_s, _SMALLEST_SHARE * time_s) else None
