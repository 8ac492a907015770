"""Pairs of the time that a function's call takes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sharing.records import SHARED_CORE, Rung
from perfwatch.measure.sources.functions.catalogue import Entry
from perfwatch.measure.sources.functions.job import FunctionJob
from perfwatch.measure.sources.functions.pace import Pace, choose_pace
from perfwatch.measure.sources.functions.process import Request
from perfwatch.measure.sources.functions.workers import Workers
from perfwatch.measure.sources.job import Place, timing_terms
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, Kind, Pair, Reading

_SETUP_ONCE = (
    "setup ran once in each process, since it is slow and repeated calls took as long as the "
    "first. `number = 1` runs it before each call"
)


class TimingJob(FunctionJob):
    """Calls that take turns on one core are its middle rung. Only long ones gain from the top."""

    def __init__(
        self, plan: Plan, name: str, entries: Mapping[SideName, Entry], workers: Workers
    ) -> None:
        super().__init__(plan, name, entries, workers)
        terms = timing_terms(plan, calibrates=True)
        self.terms = replace(terms, modes={**terms.modes, Rung.OWN_CORE: SHARED_CORE})
        self._pace: Pace | None = None
        self._awaited: dict[SideName, bool] = {}
        # Setup is to run once in a process, and no process has yet shown that to work.
        self._reuse_untried = False

    def request(self, place: Place, side: SideName) -> Request:
        pace, setup = self._pace, self.entries[side].setup
        if pace is None:
            return {"action": "calibrate", "setup": setup}
        return {
            "action": "time",
            "awaited": self._awaited[side],
            "pace": asdict(pace),
            "samples_in_a_turn": (pace.samples, 1, None)[place.rung],
            "core": place.core,
            # Without a warm-up, the call would pay for copying what the setup made.
            "setup": setup if pace.warm_up and pace.slow_setup else "",
        }

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        pace = self._pace
        runs = super().run(place, draws)
        if pace and self._reuse_untried and not pace.fresh and failed_sides(runs):
            # The calls may have used up what setup made.
            self._pace = replace(pace, number=1, samples=1, fresh=True)
            # What may be one side's own crash or hang has to be weighed as such.
            if all(run.problem and not run.timed_out for run in runs.values()):
                return super().run(place, draws)
        return runs

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        if self._pace is None:
            self._adopt(runs)
            return []
        if self._reuse_untried and not self._pace.fresh:
            self.state.notes.append(_SETUP_ONCE)
        self._reuse_untried = False
        reading = Reading(*(runs[side].usage.time_s for side in SIDES))  # type: ignore[arg-type]
        return [Pair(draw, {self.state.cases[0]: reading})]

    def choose_pace(self, calibration: Sequence[Run]) -> Pace:
        return choose_pace(calibration)

    def _adopt(self, calibration: Runs) -> None:
        self.open_case(Kind.TIMING)
        self._pace = pace = self.choose_pace(list(calibration.values()))
        self._awaited = {side: run.report["awaited"] for side, run in calibration.items()}
        self._reuse_untried = any(run.report["has_setup"] for run in calibration.values())
        if not pace.long_calls:
            self.terms = replace(self.terms, top=min(self.terms.top, Rung.OWN_CORE))
