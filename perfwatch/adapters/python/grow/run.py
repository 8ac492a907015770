"""From a suite's cases to a suspect input, and the pairs that are to prove it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import PurePosixPath
from random import Random

from perfwatch.adapters.python.grow.bench import Growable, trying
from perfwatch.adapters.python.grow.finding import describe, reproducer
from perfwatch.adapters.python.grow.leads import Curves
from perfwatch.adapters.python.grow.public import PublicTexts
from perfwatch.adapters.python.grow.search import InputSearch
from perfwatch.adapters.python.grow.targets import Targets
from perfwatch.adapters.python.hosts import Host, HostedSource, Hosting
from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.process import Request
from perfwatch.config.thresholds import Thresholds
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runner, Runs
from perfwatch.measure.selection import matches
from perfwatch.measure.sources.job import Place
from perfwatch.model.added_cases import grown_name
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.grown import LEAST_RATIO, LEAST_S
from perfwatch.model.metric import TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, GrowthSearch, Pair, Reading, Suspect
from perfwatch.units import plural

_MOST_CASES = 300
_UNCONFINED = (
    "this system cannot keep such a call from doing harm. That needs Linux with seccomp, on x86-64 "
    "or ARM64, and a Python with ctypes"
)
_NOT_MADE = "did not make the call that was to be grown, or the kernel refused the grown one."


def cases_to_grow(
    targets: Targets, timed: Sequence[str], ran: Sequence[str], first: Sequence[str]
) -> list[str]:
    """Those that `ran` changed lines, and for a constant those that are named like its file."""
    stems = {PurePosixPath(path).stem.strip("_") for path in targets.spans}
    others = Random(0).sample(timed, len(timed)) if targets.has_constants else []
    others.sort(key=lambda name: not any(stem in name.lower() for stem in stems))
    every = dict.fromkeys((*first, *Random(0).sample(ran, len(ran)), *others))
    return list(every)[:_MOST_CASES] if targets.spans else []


def grow(
    plan: Plan,
    runner: Runner,
    hosting: Hosting,
    names: Sequence[str],
    targets: Targets,
    files: Sequence[str],
    seconds: float,
) -> GrowthSearch:
    """`files` are the suite's."""
    folders = {f"{up}/" for file in files for up in PurePosixPath(file).parents[:-1]}
    own = [*files, *(each for each in folders if not is_product(f"{each}helper.py"))]
    host, end = hosting(plan, runner, names), time.monotonic() + seconds
    with host.opened():
        # Some cases fail on both sides, or alone.
        in_time = takewhile(lambda name: time.monotonic() < end, host.addresses)
        answers = (host.probe("candidate", name, {"probe": "confine"}) for name in in_time)
        can_confine = next((each for each in answers if each is not None), None)
        if can_confine is None:
            return _given_up(plan, "no input was grown, because no case ran alone", CaveatKind.NOTE)
        if not can_confine:
            return _given_up(plan, f"no input was grown, because {_UNCONFINED}", CaveatKind.NOTE)
        try:
            search = InputSearch(host, targets, own, seconds)
            found = search.run(lambda name: not matches(plan.exclude, grown_name(plan.name, name)))
            if found is None:
                return GrowthSearch(note=_nothing_found(search))
            words, loops = search.vocabulary
            made = [*words, *(lead + turn for lead, turn in loops)]
            public = PublicTexts(runner.sites["candidate"], [*files, *targets.spans], made)
            grown, test = describe(*found, public), reproducer(host, *found, public)
        except Exception as error:  # It must not cost the check. Its text may hold an argument.
            why = f"growing inputs broke off with {type(error).__name__}"
            return _given_up(plan, why, CaveatKind.SEARCH_UNFINISHED)
    name = grown_name(plan.name, grown.function)
    return GrowthSearch(Suspect(grown, test, partial(_open, hosting, name, *found)))


def _given_up(plan: Plan, why: str, kind: CaveatKind) -> GrowthSearch:
    return GrowthSearch(caveat=Caveat(kind, f"In {plan.name}, {why}."))


def _nothing_found(search: InputSearch) -> str:
    tried = f"{plural(search.inputs, 'larger input')} for {plural(search.calls, 'call')}"
    refused = (
        f"{plural(search.refused, 'call')} had effects outside the process, and got no larger input"
    )
    return "; ".join(
        [f"{tried} showed no large slowdown"] * bool(search.inputs)
        + [refused] * bool(search.refused)
    )


def _open(
    hosting: Hosting, name: str, growable: Growable, curves: Curves, plan: Plan, runner: Runner
) -> HostedSource:
    threshold = plan.with_margin(name, LEAST_RATIO - 1, LEAST_S).threshold
    host = hosting(plan, runner, [growable.call.case])
    plan = replace(plan, thresholds=(Thresholds(threshold),))
    return HostedSource(host, [GrownJob(plan, name, host, growable, curves)])


class GrownJob(WorkerJob):
    """Each run starts the suite anew, and makes the one call in a confined fork."""

    def __init__(
        self, plan: Plan, name: str, host: Host, growable: Growable, curves: Curves
    ) -> None:
        case = WorkerCase(name, (TIME,), host.addresses[growable.call.case], Edit.ADDED)
        super().__init__(plan, case, host.workers)
        self._host, self._growable, new = host, growable, curves.last("candidate")
        most_s = new.seconds * (1 if new.stopped else 3)
        self._trying = trying([(curves.trial, new.n, new.n)], most_s=most_s)
        timings = (each for side in SIDES for each in curves.timings[side])
        self._errors = {each.result for each in timings if each.raised}
        self.state.clock = "cpu"

    def request(self, place: Place, side: SideName) -> Request:
        return self._growable.request(self._host, side, "try", action="probe", **self._trying)

    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        return {side: self._checked(run) for side, run in super().run(place, draws).items()}

    def _checked(self, run: Run) -> Run:
        """With half of a change undone, the call may be quick only because it breaks."""
        if run.problem:
            return run
        (reading,) = run.report.get("found") or [None]
        if not reading:
            return run.failing(_NOT_MADE)
        if (
            reading.get("raised")
            and not reading["stopped"]
            and reading["result"] not in self._errors
        ):
            return run.failing(f"raised {reading['result']} on the grown input.")
        return run

    def pairs(self, draw: Draw, runs: Runs) -> list[Pair]:
        old, new = (runs[side].report["found"][0]["seconds"] for side in SIDES)
        return [Pair(draw, {self.state.cases[0]: Reading(old, new)})]
