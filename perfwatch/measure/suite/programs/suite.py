"""A suite of compiled programs, in which each run of a benchmark is a process."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext

from perfwatch.measure.failures import Edit, Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.sources.reliability import outcome_of
from perfwatch.measure.suite.adapter import ListedCase, Listing, Reach, Suite
from perfwatch.measure.suite.programs.harness import Harness, Program, groups
from perfwatch.measure.suite.programs.job import ProgramJob
from perfwatch.measure.suite.programs.same_code import CodeDigest, Sameness, native_digest
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, JobState, Order

Programs = Mapping[SideName, Program]


class ProgramSuite(Suite):
    def __init__(
        self,
        plan: Plan,
        harness: Harness,
        runner: Runner,
        changed: Sequence[str],
        digest: CodeDigest = native_digest,
    ) -> None:
        self._plan, self._harness, self._runner = plan, harness, runner
        self._changed = changed
        self._sameness = Sameness(runner.sites, changed, harness.built_from, digest)
        self._programs: dict[str, Programs] = {}
        # The cases whose program differs between the sides, and those that need not be timed.
        self._differing: set[str] = set()
        self._cleared: set[str] = set()
        self._doubts: dict[str, None] = {}

    def list(self) -> Mapping[SideName, Listing]:
        example = f"{self._plan.name}/{self._harness.example}"
        listings = {side: Listing(example=example) for side in SIDES}
        by_prefix: dict[str, dict[SideName, Program]] = {}
        for side, listing in listings.items():
            if problem := self._harness.missing(side):
                listing.broken[f"{self._plan.name}/"] = RunOutcome(Ending.CRASHED, problem)
            for program in () if problem else self._harness.programs(side):
                by_prefix.setdefault(program.prefix, {})[side] = program
        for prefix, programs in by_prefix.items():
            if self._plan.selection.may_take_under(prefix):
                self._list_program(prefix, programs, listings)
        return listings

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        return {name: Reach() for name in names if name not in self._cleared}

    def follow(self, names: Sequence[str]) -> Collection[str]:
        return self._differing.intersection(names)

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        jobs = (
            ProgramJob(self._plan, name, edit, self._harness, self._programs[name])
            for name, edit in edits.items()
        )
        self._driver = Driver(self._runner, jobs)
        return self._driver.jobs

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        return self._driver.take(orders)

    def warnings(self) -> Iterator[str]:
        for doubt in self._doubts:
            yield f"benchmarks whose program is the same on both sides were timed, because {doubt}"

    def caveats(self) -> Iterator[Caveat]:
        for text in self._harness.left_out(self._changed):
            yield Caveat(CaveatKind.BENCHMARKS_NOT_BUILT, text)

    def _list_program(
        self, prefix: str, programs: Programs, listings: Mapping[SideName, Listing]
    ) -> None:
        is_same, names = self._sameness.is_same(programs), set()
        may_clear = is_same and self._plan.select == "changed"
        doubt = self._sameness.doubt
        exercise = may_clear and not doubt
        with self._sameness.watching() if exercise else nullcontext(lambda: None) as opened:
            for side, program in programs.items():
                found = self._harness.list(program, exercise=exercise)
                for own in found.names:
                    names.add(prefix + own)
                    case = ListedCase(groups(program, own)[1:], self._harness.metrics)
                    listings[side].cases[prefix + own] = case
                for own, run in found.broken.items():
                    listings[side].broken[f"{prefix}{own}/" if own else prefix] = outcome_of(run)
                may_clear &= found.all_ran
            if path := opened():
                doubt = f"they may read {path}, which differs"
        self._programs |= dict.fromkeys(names, programs)
        if not is_same:
            self._differing |= names
        elif may_clear and doubt:
            self._doubts[doubt] = None
        elif may_clear:
            self._cleared |= names
