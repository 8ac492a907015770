"""A project's tests as a suite. Each test is a case."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from perfwatch.adapters.python.job import WorkerCase
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.pytest.catalogue import Collected
from perfwatch.adapters.python.pytest.databases import databases_of
from perfwatch.adapters.python.pytest.job import PytestJob
from perfwatch.adapters.python.pytest.lending import LentTests
from perfwatch.adapters.python.reach.decision import Record
from perfwatch.adapters.python.recordings import record_cases
from perfwatch.adapters.python.suite import PythonSuite
from perfwatch.adapters.python.workers import Address, Workers
from perfwatch.config.command import fill
from perfwatch.measure.failures import Edit, Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import ListedCase, Listing, Reach
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, JobState, Order
from perfwatch.units import plural, some_of

# Tests that get their pairs together, so that a short budget can turn to those that look worst
# before it has been through all. One start of pytest serves all groups that are ordered at once.
_GROUP = 400
_NO_TEST = (
    "has no test that the arguments in `pytest` select. Check them, and that git does not ignore "
    "the tests."
)
_OTHER_VERSION = RunOutcome(
    Ending.ABSENT, "is another test, since the edited file cannot be loaded"
)


class PytestSuite(PythonSuite):
    def __init__(
        self, plan: Plan, runner: Runner, changed: Sequence[str], arguments: Sequence[str]
    ) -> None:
        super().__init__(plan, runner, changed)
        self._arguments = arguments
        # What a worker collects, from the root, unless it is asked for one file.
        self._files: list[str] = []
        self._workers = self._new_workers()
        self._lent = LentTests(plan, self._workers, changed)
        self._tests = {f"{plan.name}/{node}": sides for node, sides in self._lent.tests()}

    def list(self) -> Mapping[SideName, Listing]:
        listings = {
            "baseline": Listing(broken=self._lent.baseline.broken),
            "candidate": Listing(broken=self._lent.candidate.broken, why_empty=_NO_TEST),
        }
        for name, sides in self._tests.items():
            for side, test in sides.items():
                parts = f"{self.plan.name}/{test.function}".split("::")
                groups = ["::".join(parts[:end]) for end in range(1, len(parts) + 1)]
                is_other = side == "baseline" and len(sides) > 1 and self._lent.differs(test)
                outcome = _OTHER_VERSION if is_other else RunOutcome()
                case = ListedCase(groups, self.plan.benchmark.measured, outcome=outcome)
                listings[side].cases[name] = case
        return {side: listings[side] for side in SIDES}

    def edit(self, name: str) -> Edit:
        """Any file that the baseline was lent may be what makes a test fail there."""
        is_lent = self._lent.overlay.paths and self._lent.baseline.tests
        return Edit.ADDED if is_lent else Edit.NONE

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        with self._lent.overlay.applied():
            return super().reach(names)

    def record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        tests = {name: sides for name in names if len(sides := self._tests.get(name, {})) > 1}
        # The same for both sides, since what they load is compared. The first is asked for most.
        self._files = self._files or sorted({each["candidate"].file for each in tests.values()})
        cases = {name: self._address(sides[side]) for name, sides in tests.items()}
        return record_cases(self._new_workers(watch), side, cases, seed, row="record")

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        plan, self._jobs = self.plan, {}
        for at, (name, edit) in enumerate(edits.items()):
            tests = self._tests[name]
            addresses = {side: self._address(test) for side, test in tests.items()}
            case = WorkerCase(name, plan.benchmark.measured, addresses, edit)
            job = self._jobs[name] = PytestJob(plan, case, self._workers, tests["candidate"].file)
            job.state.group = f"{plan.name}/#{at // _GROUP}"
        self._places = {name: at for at, name in enumerate(self._jobs)}
        self._driver = Driver(self.runner, self._jobs.values())
        return self._driver.jobs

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
        self._files = sorted({job.file for job in jobs})
        with self._lent.overlay.applied():
            yield from self._driver.take(orders)
            self._workers.close()

    def warnings(self) -> Iterator[str]:
        if lent := self._lent.overlay.paths:
            yield f"both sides ran the candidate's version of {some_of(lent)}"
        if others := self._lent.candidate.others:
            yield f"only test functions are timed, which leaves out {plural(others, 'item')}"
        for file, reason in self._workers.unforkable.items():
            if file != self.plan.name:
                yield f"pytest started anew for runs in {file}, which is slow, because {reason}"

    def _address(self, test: Collected) -> Address:
        request = {"test": (test.node, test.function, test.position), "attempt": 0}
        return Address(self.plan.name, request)

    def _new_workers(self, watch: Request | None = None) -> Workers:
        def opening(side: SideName, module: str | None) -> Request:
            values = {"root": str(self.runner.sites[side].root)}
            return {
                "arguments": [fill(word, values) for word in self._arguments],
                "databases": databases_of(self.plan, self.runner, side),
                # Without any, pytest's arguments say.
                "files": self._files if module in (None, self.plan.name) else [module],
            }

        return Workers(self.plan, self.runner, "testing.main", opening, watch)
