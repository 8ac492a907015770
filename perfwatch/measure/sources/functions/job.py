"""One function with one combination of its parameters: running it, and what failures mean."""

from collections.abc import Mapping
from dataclasses import replace

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Lane, in_order
from perfwatch.measure.sharing.modes import ALTERNATE
from perfwatch.measure.sources.functions.catalogue import Entry
from perfwatch.measure.sources.functions.workers import Replies, Reply, Request, Workers, runs_of
from perfwatch.measure.sources.reliability import Reliability, failed_sides
from perfwatch.model.result import Better, CaseResult, SideName, Verdict
from perfwatch.model.sampling import Case, Draw, JobState, Kind

_SKIPS_AT_TIMES = "was skipped, or returned NaN, in some runs only. Make it do so always or never."


class FunctionJob:
    """Its case is made only once both sides have run, since either may skip it."""

    def __init__(
        self, plan: Plan, name: str, entries: Mapping[SideName, Entry], workers: Workers
    ) -> None:
        self.plan, self.name, self.entries, self._workers = plan, name, entries, workers
        self.function = entries["candidate" if "candidate" in entries else "baseline"].function
        self.state = JobState([], ALTERNATE)
        self.reliability = Reliability(name, self.state, may_be_new=plan.may_be_new)
        self.runner = workers.runner
        self.skipped = False
        self._has_run = False
        self._timeout_s = max(entry.function.timeout_s for entry in entries.values())
        self._keep_if_on_both({side for side, each in entries.items() if not each.function.skipped})

    def open_case(self, kind: Kind) -> Case:
        metric, unit, _ = self.function.measured
        threshold = self.plan.threshold(metric, unit)
        self.state.cases.append(Case(self.name, metric, unit, self._better, kind, threshold))
        return self.state.cases[-1]

    def apart(self, draw: Draw, request: Request) -> Replies:
        return {side: self._alone(side, request, draw.seed) for side in in_order(draw)}

    def together(self, lane: Lane, draw: Draw, request: Request, turn_s: float) -> Replies:
        requests = {side: {**self._locate(side)[0], **request} for side in in_order(draw)}
        replies = self._workers.together(lane, requests, draw.seed, self._timeout_s, turn_s)
        return {side: self._checked(reply) for side, reply in replies.items()}

    def settle(
        self, draw: Draw, request: Request, first: Replies, *, crowded: bool = False
    ) -> Replies | None:
        """The replies, after a retry if one failed. None if they give no pair."""
        replies = first
        if failed_sides(runs_of(first)):
            replies = self.apart(draw, request)
            self.reliability.retried(draw.seed, runs_of(first), runs_of(replies), crowded=crowded)
            if self.state.ended:
                self.end(self.state.ended)
            if self.state.ended or failed_sides(runs_of(replies)):
                return None
        else:
            self.reliability.succeeded()
        self._has_run = True
        self._keep_if_on_both({side for side, reply in replies.items() if not reply.skipped})
        return None if self.state.ended else replies

    def end(self, verdict: Verdict) -> None:
        self.state.ended = verdict
        if not self.state.cases:
            metric, unit, _ = self.function.measured
            self.state.unpaired[:] = [
                CaseResult(
                    name=self.name,
                    metric=metric,
                    unit=unit,
                    better=self._better,
                    mode="",
                    verdict=verdict,
                    notes=tuple(self.state.notes),
                )
            ]

    @property
    def _better(self) -> Better:
        return self.plan.benchmark.better if self.function.prefix == "track" else "lower"

    def _keep_if_on_both(self, sides: set[SideName]) -> None:
        if not sides:
            # The one verdict that cannot change the benchmark's.
            self.skipped, self.state.ended = True, Verdict.NEW
        elif len(sides) == 1:
            self.state.notes += [f"the {side} skips it" for side in self.entries.keys() - sides]
            self.end(Verdict.NEW if "candidate" in sides else Verdict.REMOVED)

    def _alone(self, side: SideName, request: Request, seed: int) -> Reply:
        place, caching = self._locate(side)
        if caching and (caching.run.problem or caching.skipped):
            return caching
        return self._checked(self._workers.alone(side, {**place, **request}, seed, self._timeout_s))

    def _checked(self, reply: Reply) -> Reply:
        if reply.skipped and self._has_run:
            return Reply(replace(reply.run, problem=_SKIPS_AT_TIMES))
        return reply

    def _locate(self, side: SideName) -> tuple[Request, Reply | None]:
        """What a worker needs to find the function, and the run of its `setup_cache`."""
        entry = self.entries[side]
        place: Request = {"place": entry.function.place, "labels": entry.labels, "cache": None}
        if entry.function.cache is None:
            return place, None
        folder, reply = self._workers.cache(side, entry.function.cache, place, self._timeout_s)
        return {**place, "cache": folder}, reply
