"""One job on the ladder: the pairs that it has taken, and what the loop has been given of them."""

import math
from collections.abc import Sequence

from perfwatch.measure.process.runner import Runs
from perfwatch.measure.sharing.crosscheck import ENOUGH, Finding, time_bound
from perfwatch.measure.sharing.ladder import evidence, next_step
from perfwatch.measure.sharing.records import Step, Trial
from perfwatch.measure.sources.job import Job
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES
from perfwatch.model.sampling import Batch, Pair

_FIXED_TIME = (
    "{} runs for a fixed time, however slow the code is. Make it do a fixed amount of work, such "
    "as 1,000 calls."
)


class LadderProgress:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.history: list[Trial] = []
        self.step = next_step(self.history, job.terms)
        self._affordable = math.inf
        self._warm_up = False
        self._pairs: list[Sequence[Pair]] = []
        self._delivered: list[int] = []
        self._left_processes = dict.fromkeys(SIDES, 0)

    @property
    def gives_values(self) -> bool:
        """Whether the next pair is one of those that the loop ordered."""
        return not self.step.checks and not (self.job.terms.calibrates and not self.history)

    def afford(self, pairs: float) -> None:
        self._affordable = pairs
        if len(self.history) == 1:
            self._warm_up = self.job.terms.warms_up and pairs >= ENOUGH
        self.choose()

    def choose(self) -> None:
        self.step = next_step(self.history, self.job.terms, self._affordable)

    def record(self, step: Step, runs: Runs, pairs: Sequence[Pair], *, failed: bool) -> None:
        self.history.append(Trial(step, runs["baseline"].usage, runs["candidate"].usage, failed))
        self._pairs.append(pairs)
        for side, run in runs.items():
            self._left_processes[side] += run.left_processes
        self.job.state.mode = self.job.terms.modes[step.level]
        self.job.state.mode_reason = step.reason or None
        self._doubt_unfinished_work()
        is_time_bound = time_bound(self.history) is Finding.DIFFERENT
        self._hold(Caveat(CaveatKind.FIXED_TIME, _FIXED_TIME.format(self.job.name)), is_time_bound)

    def deliver(self, seconds: float) -> Batch:
        """What has become evidence since the last call. Nothing while a cross-check is open."""
        if self.step.checks and not self.job.state.ended:
            return Batch(self.job.name, seconds=seconds)
        # A count does not depend on how it was taken.
        kept = (
            list(range(len(self.history)))
            if self.job.terms.counts
            else evidence(self.history, self.step, warm_up=self._warm_up)
        )
        known = len(self._delivered)
        withdrawn = kept[:known] != self._delivered
        self._delivered = kept
        self._name_clock(kept)
        pairs = [pair for at in kept[0 if withdrawn else known :] for pair in self._pairs[at]]
        return Batch(self.job.name, pairs, withdrawn, seconds)

    def _name_clock(self, kept: Sequence[int]) -> None:
        if kept and not self.job.terms.counts:
            waits = [[self.history[at].sides[side].waited_s for at in kept] for side in (0, 1)]
            usual = any(2 * sum(map(bool, each)) > len(each) for each in waits)
            self.job.state.clock = "wall" if None in waits[0] else "cpu+wait" if usual else "cpu"

    def _doubt_unfinished_work(self) -> None:
        state, name = self.job.state, self.job.name
        baseline, candidate = (2 * self._left_processes[side] > len(self.history) for side in SIDES)
        fact = "left processes running, which were killed when it ended and were not measured"
        doubt = Caveat(
            CaveatKind.WORK_IN_DOUBT,
            f"The candidate's {name} {fact}. The baseline left none. Make it wait for them.",
        )
        note = f"each side {fact}"
        self._hold(doubt, candidate and not baseline)
        state.notes += [note] if candidate and baseline and note not in state.notes else []

    def _hold(self, caveat: Caveat, holds: bool) -> None:
        """Later pairs may take it back."""
        caveats = self.job.state.caveats
        caveats[:] = [each for each in caveats if each != caveat] + [caveat] * holds
