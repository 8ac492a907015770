"""A project's tests as a source of pairs. Each selected test is a job."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from perfwatch.adapters.python.pytest.job import PytestJob
from perfwatch.adapters.python.pytest.recordings import Recordings
from perfwatch.adapters.python.pytest.suite import Suite
from perfwatch.adapters.python.pytest.workers import PytestWorkers
from perfwatch.adapters.python.selection import select
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.driver import Driver
from perfwatch.model.result import Failure, Verdict
from perfwatch.model.sampling import Batch, JobState, Order
from perfwatch.units import plural, some_of

# Tests that get their pairs together, so that a short budget can turn to those that look worst
# before it has been through all. One start of pytest serves all groups that are ordered at once.
_GROUP = 400


class PytestSource:
    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> None:
        self._plan, self._workers = plan, PytestWorkers(plan, runner)
        # Holds what concerns the suite as a whole. `new` is the verdict that changes no other.
        self._state = JobState([], ALTERNATE, ended=Verdict.NEW)
        self._suite = Suite(plan, self._workers, changed)
        self._jobs = {job.name: job for job in self._make_jobs()}
        self._fail(self._collection_failures())
        recordings = Recordings(plan, runner, self._jobs)
        with self._suite.overlay.applied():
            self._why_timed = select(plan, runner.sites, changed, self._jobs, recordings)
        timed = [job for job in self._jobs.values() if not job.state.ended]
        for at, job in enumerate(timed):
            job.state.group = f"{plan.name}/#{at // _GROUP}"
        self._places = {name: at for at, name in enumerate(self._jobs)}
        self._driver = Driver(runner, self._jobs.values())
        self.jobs = {plan.name: self._state, **self._driver.jobs}
        self._review()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        # In pytest's order, which keeps a fixture's users together. The others would break a row.
        orders = sorted(
            orders, key=lambda o: (not self._jobs[o.job].joins_row, self._places[o.job])
        )
        jobs = [self._jobs[order.job] for order in orders]
        # Not yet: calibration comes first.
        all_needs = cache(lambda: sum(job.need for job in jobs))
        for job in jobs:
            job.all_needs = all_needs
        self._workers.files = {self._plan.name: sorted({job.test.file for job in jobs})}
        with self._suite.overlay.applied():
            yield from self._driver.take(orders)
            self._workers.close()
        self._review()

    def _make_jobs(self) -> Iterator[PytestJob]:
        plan, suite = self._plan, self._suite
        selected = {}
        for node, sides in suite.tests():
            test = sides.get("candidate") or sides["baseline"]
            parts = test.function.split("::")
            groups = ("::".join(parts[:end]) for end in range(1, len(parts) + 1))
            if plan.selection.takes(*(f"{plan.name}/{each}" for each in (node, *groups))):
                selected[f"{plan.name}/{node}"] = sides
        self._is_empty = not any("candidate" in sides for sides in selected.values())
        for name in plan.selection.share(selected):
            job = PytestJob(plan, name, selected[name], self._workers, suite.is_edited)
            if job.state.ended is Verdict.REMOVED and suite.candidate.broken:
                job.end(Verdict.FAILED)
            elif not job.state.ended and suite.differs(job.test):
                job.leave_out(Verdict.NEW, "are edited, in a file that the baseline cannot load")
            yield job

    def _collection_failures(self) -> Iterator[Failure]:
        """A file that only the baseline cannot load is one that the change repairs."""
        plan, suite = self._plan, self._suite
        yield from suite.candidate.broken.values()
        if "" in suite.baseline.broken and not (plan.may_be_new or suite.candidate.broken):
            yield suite.baseline.broken[""]
        if self._is_empty and not suite.candidate.broken:
            reason = (
                "has no test that the arguments in `pytest` select. Check them, and that git does "
                "not ignore the tests."
            )
            if suite.candidate.tests:
                example = f"{plan.name}/{suite.candidate.tests[0].node}"
                reason = (
                    f"has nothing that {plan.selection.flags} selects. Names are like {example}."
                )
            yield Failure(side="candidate", case=plan.name, reason=reason)

    def _review(self) -> None:
        jobs = self._jobs.values()
        self._state.warnings[:] = [*self._warnings(), *self._why_timed]
        self._plan.selection.excuse(job.name for job in jobs if job.skipped)
        idle = all(job.skipped or job.state.ended is Verdict.REMOVED for job in jobs)
        # The other shards may hold what can be measured.
        if idle and not self._state.failures and not self._plan.hand:
            reason = (
                "has only tests that fail or are skipped, so nothing was measured. Check that "
                "`python -m pytest` passes in a fresh clone."
            )
            self._fail([Failure(side="candidate", case=self._plan.name, reason=reason)])

    def _warnings(self) -> Iterator[str]:
        excused: dict[str, list[str]] = {}
        for job in self._jobs.values():
            if excuse := job.excuse or ("are skipped" if job.skipped else ""):
                excused.setdefault(excuse, []).append(job.test.node)
        for excuse, names in excused.items():
            yield f"tests that {excuse} were not compared: {some_of(names)}"
        if lent := self._suite.overlay.paths:
            yield f"both sides ran the candidate's version of {some_of(lent)}"
        if others := self._suite.candidate.others:
            yield f"only test functions are timed, which leaves out {plural(others, 'item')}"
        for file, reason in self._workers.unforkable.items():
            if any(job.test.file == file for job in self._jobs.values()):
                yield f"pytest started anew for runs in {file}, which is slow, because {reason}"

    def _fail(self, failures: Iterable[Failure]) -> None:
        self._state.failures += failures
        if self._state.failures:
            self._state.ended = Verdict.FAILED
