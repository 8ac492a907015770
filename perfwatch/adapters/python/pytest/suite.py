"""A project's tests as a suite. Each test is a case."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from perfwatch.adapters.python.hosts import Host
from perfwatch.adapters.python.job import WorkerCase
from perfwatch.adapters.python.pytest.job import PytestJob
from perfwatch.adapters.python.pytest.launches import Launches, by_version
from perfwatch.adapters.python.pytest.lending import LentTests, groups_of
from perfwatch.adapters.python.reach.survey import Record
from perfwatch.adapters.python.recordings import record_cases
from perfwatch.adapters.python.suite import PythonSuite
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.failures import Edit, Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import ListedCase, Listing, Reach
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, Order
from perfwatch.units import plural

# Tests that get their pairs together, so that a short budget can turn to those that look worst
# before it has been through all. One start of pytest serves all groups that are ordered at once.
_GROUP = 400
_NO_TEST = (
    "has no test that the arguments in `pytest` select. Check them, and that git does not ignore "
    "the tests."
)


class PytestSuite(PythonSuite):
    def __init__(
        self, plan: Plan, runner: Runner, changed: Sequence[str], arguments: Sequence[str]
    ) -> None:
        super().__init__(plan, runner, changed)
        self._launches = Launches(plan, runner, arguments)
        self._lent = LentTests(plan, runner, self._launches, changed)
        self._addresses = {
            name: {side: self._launches.address(t, each.version) for side, t in each.sides.items()}
            for name, each in self._lent.pairings.items()
        }
        addresses = (each for sides in self._addresses.values() for each in sides.values())
        self._test_files = {each.request["file"] for each in addresses}
        # The jobs whose pairs are being taken.
        self._due: Sequence[PytestJob] = ()
        self._workers = self._launches.workers(self._files_due)
        # By version. They are the same for both sides, since what those load is compared.
        self._recorded_files: dict[str, set[str]] = {}

    def list(self) -> Mapping[SideName, Listing]:
        listings = {
            "baseline": Listing(broken=self._lent.baseline.broken),
            "candidate": Listing(broken=self._lent.candidate.broken, why_empty=_NO_TEST),
        }
        for name, pairing in self._lent.pairings.items():
            for side, test in pairing.sides.items():
                is_other = side == "baseline" and pairing.obstacle
                outcome = RunOutcome(Ending.ABSENT, pairing.obstacle) if is_other else RunOutcome()
                groups = groups_of(self.plan, pairing.sides.get("candidate", test))
                case = ListedCase(groups, self.plan.benchmark.measured, outcome=outcome)
                listings[side].cases[name] = case
        return {side: listings[side] for side in SIDES}

    def edit(self, name: str) -> Edit:
        """Any file that the baseline was lent may be what makes a test fail there."""
        is_lent = self._launches.overlay.paths and self._lent.baseline.tests
        return Edit.ADDED if is_lent else Edit.NONE

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        """Which files differ depends on the version of the tests that is in place."""
        # A file that cannot be collected stands for tests that may reach anything.
        found = {name: Reach() for name in names if name not in self._addresses}
        tests = [name for name in names if name not in found]
        for version, group in by_version(tests, self._addresses.__getitem__):
            with self._launches.overlay.applied(version):
                found.update(super().reach(group))
        return found

    def follow(self, names: Sequence[str]) -> Collection[str]:
        """The tests that read a changed name depend on that version too."""
        found: set[str] = set()
        tests = [name for name in names if name in self._addresses]
        for version, group in by_version(tests, self._addresses.__getitem__):
            with self._launches.overlay.applied(version):
                found.update(super().follow(group))
        return found

    def owns(self, path: str) -> bool:
        return path in self._lent.test_paths or (path in self._test_files and not is_product(path))

    def record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        found: dict[str, Sequence[Record]] = {}
        named = [name for name in names if side in self._addresses.get(name, {})]
        for version, group in by_version(named, self._addresses.__getitem__):
            cases = {name: self._addresses[name][side] for name in group}
            # For the lines of a few new tests, their own files will do.
            is_late = side == "candidate" and not watch["selects"] and self.plan.select == "changed"
            files = set() if is_late else self._recorded_files.setdefault(version, set())
            files.update(case.request["file"] for case in cases.values())
            with self._launches.overlay.applied(version):
                workers = self._launches.workers(partial(self._files_among, files), watch)
                found.update(record_cases(workers, side, cases, seed, row="record"))
        return found

    def case(self, name: str, edit: Edit) -> WorkerCase:
        return WorkerCase(name, self.plan.benchmark.measured, self._addresses[name], edit)

    def host(self, plan: Plan, runner: Runner, names: Sequence[str]) -> Host:
        groups = by_version(names, self._addresses.__getitem__)
        version, names = next(each for each in groups if names[0] in each[1])
        launches = self._launches.copy_for(plan, runner)
        addresses = {name: self._addresses[name] for name in names}
        files = {
            side: {each[side].request["file"] for each in addresses.values()} for side in SIDES
        }
        workers = launches.workers(lambda side, module: files[side])
        return Host(workers, addresses, partial(launches.overlay.applied, version))

    def file_of(self, name: str) -> str:
        return str(self._addresses[name]["candidate"].request["file"])

    def start_cases(self, cases: Sequence[WorkerCase]) -> Mapping[str, PytestJob]:
        plan, self._jobs = self.plan, {}
        for at, case in enumerate(cases):
            job = self._jobs[case.name] = PytestJob(plan, case, self._workers, self.long_runs)
            job.state.group = f"{plan.name}/#{at // _GROUP}"
        self._places = {name: at for at, name in enumerate(self._jobs)}
        self._driver = Driver(self.runner, self._jobs.values())
        return self._jobs

    def take_cases(self, orders: Sequence[Order]) -> Iterator[Batch]:
        # In pytest's order, which keeps a fixture's users together. The others would break a row.
        orders = sorted(
            orders, key=lambda o: (not self._jobs[o.job].joins_row, self._places[o.job])
        )
        since = time.monotonic()
        for version, group in by_version(orders, lambda o: self._jobs[o.job].addresses):
            spent_s = time.monotonic() - since
            with self._launches.overlay.applied(version):
                yield from self._take_together(
                    [replace(order, seconds_left=order.seconds_left - spent_s) for order in group]
                )

    def warnings(self) -> Iterator[str]:
        yield from self._lent.warnings()
        if others := self._lent.candidate.others:
            yield f"only test functions are timed, which leaves out {plural(others, 'item')}"
        for file, reason in self._workers.unforkable.items():
            if file != self.plan.name:
                yield f"pytest started anew for runs in {file}, which is slow, because {reason}"

    def _take_together(self, orders: Sequence[Order]) -> Iterator[Batch]:
        jobs = self._due = [self._jobs[order.job] for order in orders]
        # Not yet: calibration comes first.
        all_needs = cache(lambda: sum(job.need for job in jobs))
        for job in jobs:
            job.all_needs = all_needs
        yield from self._driver.take(orders)
        self._workers.close()

    def _files_due(self, side: SideName, module: str | None) -> set[str]:
        jobs = (job for job in self._due if module in (self.plan.name, job.file))
        return {job.addresses[side].request["file"] for job in jobs}

    def _files_among(self, files: set[str], side: SideName, module: str | None) -> set[str]:
        """Where each side runs its own tests, a file may have been renamed."""
        return {file for file in files if (self._roots[side] / file).exists()}
