"""What asv suites and pytest's tests have in common: recording, and the cases that it adds."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from perfwatch.adapters.python.cold import added_case, project_import
from perfwatch.adapters.python.grow.run import cases_to_grow, grow
from perfwatch.adapters.python.grow.targets import find_targets
from perfwatch.adapters.python.hosts import Host
from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.long_runs import LongRuns
from perfwatch.adapters.python.reach.difference import Difference, find_difference
from perfwatch.adapters.python.reach.outside import is_installed
from perfwatch.adapters.python.reach.sources import Sources
from perfwatch.adapters.python.reach.survey import CaseSurvey, Record
from perfwatch.adapters.python.reach.tracer import LineTracer
from perfwatch.adapters.python.retention import Retention
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.coverage.reading import noting_reads
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.reach.trees import differing_paths
from perfwatch.measure.selection import matches
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import Reach, Suite
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.caveat import Caveat
from perfwatch.model.coverage import ChangeTrace, FilesRead
from perfwatch.model.metric import ALLOCATIONS, RETAINED, TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, GrowthSearch, JobState, Order


class PythonSuite(Suite):
    sees_dependencies = True

    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> None:
        self.plan, self.runner, self.changed = plan, runner, changed
        self.long_runs = LongRuns()
        self._roots = {side: site.root for side, site in runner.sites.items()}
        self._checkout = runner.sites["candidate"].checkout
        self._recorded: dict[SideName, set[str]] = {side: set() for side in SIDES}
        self._imports: list[Mapping[str, Any]] = []
        # The cases that the candidate showed to have nothing to say of the baseline's lines.
        self._unconcerned: set[str] = set()
        self._loads_other_code = plan.select == "all"
        # The statements that each added case times.
        self._added: dict[str, Set[int]] = {}
        self._importing: tuple[Driver, Workers] | None = None
        self._retention = Retention(plan, runner, self.host)
        self._timed: list[str] = []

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
    def host(self, plan: Plan, runner: Runner, names: Sequence[str]) -> Host:
        """A `Hosting`."""

    @abstractmethod
    def file_of(self, name: str) -> str: ...

    @abstractmethod
    def start_cases(self, cases: Sequence[WorkerCase]) -> Mapping[str, WorkerJob]: ...

    @abstractmethod
    def take_cases(self, orders: Sequence[Order]) -> Iterator[Batch]: ...

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        per_side = self.plan.changes_dependencies
        paths = differing_paths(self._roots["baseline"], self._roots["candidate"])
        difference = self._difference(p for p in paths if not (per_side and self._is_installed(p)))
        difference.has_dependencies = per_side
        is_built = any(site.may_hold_change for site in self.runner.sites.values())
        survey = CaseSurvey(difference, self._checkout, self._record, is_built)
        found = survey.reasons_to_time(names)
        self._loads_other_code |= survey.loads_other_code
        # A module that a case is the first to import gets its clock from that case.
        for clock in (AddedClock.FIRST_CALL, AddedClock.FIXTURES):
            for name in self._tracer.needing(clock, names):
                found.setdefault(name, Reach("import changed code"))
        return found

    def changes_data(self) -> bool:
        sources, root = Sources(self._roots["candidate"]), self._roots["candidate"]
        files = (PurePosixPath(path) for path in self.changed if is_product(path))
        return any(
            sources.holding(file.name)
            or any((root / folder / "__init__.py").exists() for folder in file.parents[:-1])
            for file in files
            if file.suffix not in (".md", ".rst") and not self.owns(str(file))
        )

    def follow(self, names: Sequence[str]) -> Collection[str]:
        for side in SIDES[::-1]:
            is_needed = self._tracer.marks[side] or (side == "candidate" and self._must_import)
            known = self._recorded[side] | (self._unconcerned if side == "baseline" else set())
            left = [name for name in names if name not in known]
            if is_needed and left:
                self._record(side, self._watch_lines(side), left, 1)
        return list(filter(self._tracer.runs_change, names))

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        usual = {name: self.case(name, edit) for name, edit in edits.items()}
        timed = [name for name, case in usual.items() if TIME in case.metrics]
        cases = [case for case in usual.values() if RETAINED not in case.metrics]
        self._retention.measure([case for case in usual.values() if RETAINED in case.metrics])
        self._timed = [case.name for case in cases if {TIME, ALLOCATIONS} & {*case.metrics}]
        for clock in (AddedClock.FIRST_CALL, AddedClock.FIXTURES):
            asked = (name for name in timed if name + clock.suffix in self.plan.revisited)
            for name in dict.fromkeys((*asked, *self._tracer.needing(clock, timed))):
                if not matches(self.plan.exclude, name + clock.suffix):
                    imports = self._tracer.imports_lazily(name)
                    cases.append(added_case(usual[name], clock, imports=imports))
                    self._added[cases[-1].name] = self._tracer.outside(name, clock)
        self.long_runs.wanted.update(self._tracer.for_long_runs(timed), self.plan.revisited)
        jobs = {name: job.state for name, job in self.start_cases(cases).items()}
        self._retention.screen(self._timed, self._tracer.for_long_runs(self._timed))
        jobs |= {name: job for each in self._retention.sources for name, job in each.jobs.items()}
        return jobs | self._start_import()

    def grow(self, seconds: float) -> GrowthSearch:
        changes = (
            each
            for each in self.plan.changes
            if each.path in self._tracer.marks["candidate"]
            or each.old_path in self._tracer.marks["baseline"]
        )
        targets = find_targets(changes, self._roots["candidate"])
        ran = list(filter(self._tracer.runs_change, self._timed))
        names = cases_to_grow(targets, self._timed, ran, self._tracer.for_long_runs(ran))
        if not names:
            return GrowthSearch()
        files = sorted(set(map(self.file_of, names)))
        return grow(self.plan, self.runner, self.host, names, targets, files, seconds)

    def caveats(self) -> Sequence[Caveat]:
        return self._retention.caveats

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        for source in self._retention.sources:
            if own := [order for order in orders if order.job in source.jobs]:
                yield from source.take(own)
            orders = [order for order in orders if order.job not in source.jobs]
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
        is_other = self.plan.changes_dependencies and self._loads_other_code
        return self.plan.asks_for_import or is_other

    def _difference(self, paths: Iterable[str]) -> Difference:
        difference = find_difference(self._roots, paths, self._tracer.marks)
        self._tracer.values |= difference.spread.values
        return difference

    def _is_installed(self, path: str) -> bool:
        """In an environment that lies in a tree. What is loaded of that is compared."""
        folders = PurePosixPath(path, "_").parents[:-1]
        roots = self._roots.values()
        return is_installed(path) or any(
            (root / folder / "pyvenv.cfg").exists() for root in roots for folder in folders
        )

    def _watch_lines(self, side: SideName) -> Mapping[str, object]:
        paths = self._tracer.marks["candidate"] if side == "candidate" else ()
        return {**self._difference(paths).watch(side, self._checkout, 0), "selects": False}

    def _record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        # A recording has the changed files' text, so whoever opens one is beyond its sight.
        read, marked = FilesRead(), self._tracer.marks[side] if watch["statements"] else {}
        with noting_reads(read, self._roots[side], marked):
            found = self.record(side, watch, names, seed)
        if any(record["is_blind"] for records in found.values() for record in records):
            self._tracer.note_unseen(side, read.possibly)
        is_first = side == "candidate" and watch["selects"]
        for name, records in found.items():
            # One case of each process is kept, for the lines that run on import.
            if is_first and name not in self._recorded[side]:
                is_met = any(record["hits"] or record["import"] for record in records)
                self._unconcerned.update(() if is_met else [name])
            for record in records:
                self._tracer.note(name, record)
                self._imports += [record["import"]] if side == "candidate" else []
        self._recorded[side].update(names)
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
