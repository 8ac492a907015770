"""A compiled suite as a source of pairs. Each benchmark is a job."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property

from perfwatch.adapters.cpp.harness import GoogleHarness
from perfwatch.adapters.go.harness import GoHarness
from perfwatch.config.schema import MAX_CASES
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.programs.harness import Harness, Listing, Program, groups
from perfwatch.measure.suite.programs.job import CompiledJob
from perfwatch.measure.suite.programs.same_code import Sameness
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SAME_CODE_METHOD, SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import Batch, JobState, Order


class CompiledSource:
    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> None:
        self._plan, self._runner, self._changed = plan, runner, changed
        self._harness: Harness = (GoHarness if plan.benchmark.go else GoogleHarness)(plan, runner)
        # Holds what concerns the suite as a whole. `new` is the verdict that changes no other.
        self._suite = JobState([], ALTERNATE, ended=Verdict.NEW)
        found = {job.name: job for job in self._discover()}
        self._jobs = [found[name] for name in plan.selection.share(found)]
        self._driver = Driver(runner, self._jobs)
        self.jobs = {plan.name: self._suite} | self._driver.jobs
        if len(found) > MAX_CASES:
            self._fail(f"has more benchmarks than the limit of {MAX_CASES:,}. Use --only.")
            for job in self._jobs:
                job.state.ended = Verdict.FAILED
        elif not found and not self._suite.failures:
            narrowed = plan.selection.flags and f" that {plan.selection.flags} leaves"
            self._fail(f"has no benchmark{narrowed}. Names are like {self._example}.")

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        yield from self._driver.take(orders)
        if all(job.skipped for job in self._jobs) and not self._plan.hand:
            self._fail("skips every benchmark, so nothing was measured. Give them what they need.")

    @property
    def _example(self) -> str:
        own = "import/path.BenchmarkSort/small" if self._plan.benchmark.go else "BM_Sort/1024"
        return f"{self._plan.name}/{own}"

    @cached_property
    def _sameness(self) -> Sameness:
        return Sameness(self._runner.sites, self._changed)

    def _discover(self) -> Iterator[CompiledJob]:
        for problem in self._harness.missing():
            self._fail(problem)
        for text in self._harness.left_out(self._changed):
            self._suite.caveats.append(Caveat(CaveatKind.BENCHMARKS_NOT_BUILT, text))
        programs: dict[str, dict[SideName, Program]] = {}
        for side in SIDES if not self._suite.failures else ():
            for program in self._harness.programs(side):
                programs.setdefault(program.prefix, {})[side] = program
        for prefix, sides in programs.items():
            if self._plan.selection.may_take_under(prefix):
                yield from self._jobs_of(sides)

    def _jobs_of(self, programs: Mapping[SideName, Program]) -> Iterator[CompiledJob]:
        same = self._sameness.is_same(programs)
        wanted = same and self._plan.select == "changed"
        doubt, clears = self._sameness.doubt, wanted and not self._sameness.doubt
        with self._sameness.watching() if clears else nullcontext(lambda: None) as opened:
            listings = {
                side: self._harness.list(program, exercise=clears)
                for side, program in programs.items()
            }
            if path := opened():
                doubt, clears = f"they may read {path}, which differs", False
        clears &= not any(listing.broken for listing in listings.values())
        note = f"benchmarks whose program is the same on both sides were timed, because {doubt}"
        if wanted and doubt and note not in self._suite.warnings:
            self._suite.warnings.append(note)
        for job in self._match(programs, listings):
            job.state.reached = not same
            if clears and not job.state.ended:
                job.end(Verdict.UNCHANGED, SAME_CODE_METHOD)
            yield job

    def _match(
        self, programs: Mapping[SideName, Program], listings: Mapping[SideName, Listing]
    ) -> Iterator[CompiledJob]:
        broken: dict[str, list[tuple[SideName, Run]]] = {}
        for side, listing in listings.items():
            for name, run in listing.broken.items():
                if side == "candidate" or not self._plan.may_be_new:
                    broken.setdefault(name, []).append((side, run))
        if "" in broken:
            self._suite.failures += _failures(self._plan.name, broken[""])
            self._suite.ended = Verdict.FAILED
            return
        program = next(iter(programs.values()))
        listed = {side: dict.fromkeys(listing.names) for side, listing in listings.items()}
        for name in dict.fromkeys(
            [*broken, *(each for names in listed.values() for each in names)]
        ):
            whole, *parents = groups(program, name)
            # Those parts of a failed benchmark that the other side lists are not new or removed.
            hidden = name not in broken and name.partition("/")[0] in broken
            if hidden or not (name in broken or self._plan.selection.takes(whole, *parents)):
                continue
            job = CompiledJob(self._plan, self._harness, programs, name)
            sides = [side for side, names in listed.items() if name in names]
            if name in broken:
                job.state.failures += _failures(whole, broken[name])
                job.end(Verdict.FAILED)
            elif len(sides) == 1:
                job.end(Verdict.NEW if "candidate" in sides else Verdict.REMOVED)
            yield job

    def _fail(self, reason: str) -> None:
        self._suite.failures.append(Failure(side="candidate", case=self._plan.name, reason=reason))
        self._suite.ended = Verdict.FAILED


def _failures(case: str, runs: Sequence[tuple[SideName, Run]]) -> Iterator[Failure]:
    for side, run in runs:
        yield Failure(side=side, case=case, reason=str(run.problem), output=run.output)
