"""What asv suites and pytest's tests have in common: recording, and the cases that it adds."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any

from perfwatch.adapters.python.cold import added_case, project_import
from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.long_runs import LongRuns
from perfwatch.adapters.python.reach.decision import Record
from perfwatch.adapters.python.reach.difference import Difference, find_difference
from perfwatch.adapters.python.reach.survey import reasons_to_time
from perfwatch.adapters.python.reach.tracer import LineTracer
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.reach.trees import differing_paths
from perfwatch.measure.selection import matches
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import Reach, Suite
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.coverage import ChangeTrace
from perfwatch.model.metric import TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, JobState, Order


class PythonSuite(Suite):
    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> None:
        self.plan, self.runner, self.changed = plan, runner, changed
        self.long_runs = LongRuns()
        self._roots = {side: site.root for side, site in runner.sites.items()}
        self._checkout = runner.sites["candidate"].checkout
        self._recorded: dict[SideName, set[str]] = {side: set() for side in SIDES}
        self._imports: list[Mapping[str, Any]] = []
        # The statements that each added case times.
        self._added: dict[str, Set[int]] = {}
        self._importing: tuple[Driver, Workers] | None = None

    @abstractmethod
    def owns(self, path: str) -> bool:
        """Whether this file belongs to the suite, and so is no code of the project."""

    @abstractmethod
    def record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        """A `Recording`."""

    @abstractmethod
    def case(self, name: str, edit: Edit) -> WorkerCase: ...

    @abstractmethod
    def start_cases(self, cases: Sequence[WorkerCase]) -> Mapping[str, WorkerJob]: ...

    @abstractmethod
    def take_cases(self, orders: Sequence[Order]) -> Iterator[Batch]: ...

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        paths = differing_paths(self._roots["baseline"], self._roots["candidate"])
        difference = find_difference(self._roots, paths, self._tracer.marks)
        return reasons_to_time(difference, self._checkout, names, self._record)

    def follow(self, names: Sequence[str]) -> Collection[str]:
        for side in SIDES:
            is_needed = self._tracer.marks[side] or (side == "candidate" and self._must_import)
            left = [name for name in names if name not in self._recorded[side]]
            if is_needed and left:
                self._record(side, self._watch_lines(side), left, 1)
        return list(filter(self._tracer.runs_change, names))

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        usual = {name: self.case(name, edit) for name, edit in edits.items()}
        timed = [name for name, case in usual.items() if TIME in case.metrics]
        cases = list(usual.values())
        for clock in (AddedClock.FIRST_CALL, AddedClock.FIXTURES):
            asked = (name for name in timed if name + clock.suffix in self.plan.revisited)
            for name in dict.fromkeys((*asked, *self._tracer.needing(clock, timed))):
                if not matches(self.plan.exclude, name + clock.suffix):
                    imports = self._tracer.imports_lazily(name)
                    cases.append(added_case(usual[name], clock, imports=imports))
                    self._added[cases[-1].name] = self._tracer.outside(name, clock)
        self.long_runs.wanted.update(self._tracer.for_long_runs(timed), self.plan.revisited)
        jobs = {name: job.state for name, job in self.start_cases(cases).items()}
        return jobs | self._start_import()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        if self._importing:
            driver, workers = self._importing
            if own := [order for order in orders if order.job in driver.jobs]:
                yield from driver.take(own)
                workers.close()
            orders = [order for order in orders if order.job not in driver.jobs]
        if orders:
            yield from self.take_cases(orders)

    def trace(self) -> ChangeTrace:
        return self._tracer.trace(self._added, self.long_runs.done)

    @cached_property
    def _tracer(self) -> LineTracer:
        changes = (each for each in self.plan.changes if each.path.endswith(".py"))
        return LineTracer(changes, self.owns)

    @property
    def _must_import(self) -> bool:
        return self.plan.asks_for_import or self.plan.changes_dependencies

    @cached_property
    def _python_difference(self) -> Difference:
        paths = {path for marks in self._tracer.marks.values() for path in marks}
        return Difference(self._roots, sorted(paths), marks=self._tracer.marks)

    def _watch_lines(self, side: SideName) -> Mapping[str, object]:
        return {**self._python_difference.watch(side, self._checkout, 0), "selects": False}

    def _record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        found = self.record(side, watch, names, seed)
        self._recorded[side].update(names)
        for name, records in found.items():
            for record in records:
                self._tracer.note(name, record)
                self._imports += [record["import"]] if side == "candidate" else []
        return found

    def _start_import(self) -> dict[str, JobState]:
        is_unwanted = matches(self.plan.exclude, self.plan.name + AddedClock.IMPORT.suffix)
        if is_unwanted or not (self._must_import or self._tracer.on_import):
            return {}
        paths = {path for each in self._imports for _, path in each.get("modules", ())}
        code = set(filter(self._is_code, paths))
        found = project_import(self.plan, self.runner, self._imports, code)
        if found is None or TIME not in self.plan.benchmark.measured:
            return {}
        ran = found.try_out({side: self._watch_lines(side) for side in SIDES})
        if not (ran or (self._must_import and found.modules)):
            return {}
        job = found.job(workers := found.workers())
        self._added[job.name], self._importing = ran, (Driver(self.runner, [job]), workers)
        return {job.name: job.state}

    def _is_code(self, path: str) -> bool:
        """A side's own environment may lie in its tree."""
        is_on_both = all((root / path).exists() for root in self._roots.values())
        is_named = is_product(path) or path in self._tracer.marks["candidate"]
        return is_on_both and is_named and not self.owns(path) and "site-packages" not in path
