"""A suite of Python functions. Each function and combination of its parameters is a case."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from perfwatch.adapters.python.asv.catalogue import Catalogue, Variant, discover
from perfwatch.adapters.python.asv.edits import FunctionEdits
from perfwatch.adapters.python.asv.values import ValueJob
from perfwatch.adapters.python.hosts import Host
from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.reach.survey import Record
from perfwatch.adapters.python.recordings import record_cases
from perfwatch.adapters.python.suite import PythonSuite
from perfwatch.adapters.python.timings import TimingJob
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import Listing
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, Order
from perfwatch.units import some_of


class AsvSuite(PythonSuite):
    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str], path: str) -> None:
        super().__init__(plan, runner, changed)
        self._path, self._places = path, {side: runner.sites[side].folder / path for side in SIDES}
        self._workers = self._new_workers()
        self._edits = FunctionEdits(runner.sites, self._places["candidate"], changed)
        self._catalogues = {side: Catalogue() for side in SIDES}

    def list(self) -> Mapping[SideName, Listing]:
        self._catalogues = discover(self.plan, self._workers, self._places)
        return {
            side: Listing(
                {name: variant.listed(self.plan) for name, variant in found.variants.items()},
                found.broken,
                f"{self.plan.name}/module.Class.function[size=10]",
                self._why_empty(),
            )
            for side, found in self._catalogues.items()
        }

    def edit(self, name: str) -> Edit:
        variant = self._variants("candidate").get(name)
        return self._edits.of(variant.function) if variant else Edit.NONE

    def owns(self, path: str) -> bool:
        """A suite may be the whole tree, so only its modules with benchmarks are sure to."""
        file = self.runner.sites["candidate"].root / path
        is_apart = not is_product(path) and file.is_relative_to(self._places["candidate"])
        return is_apart or str(file) in self._files

    def record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        variants = self._variants(side)
        cases = {
            name: variants[name].address
            for name in names
            if name in variants and variants[name].function.prefix != "timeraw"
        }
        # What their `setup_cache` makes is not kept for timing: the sides' seeds differ.
        return record_cases(self._new_workers(watch), side, cases, seed)

    def case(self, name: str, edit: Edit) -> WorkerCase:
        function = self._variants("candidate")[name].function
        addresses = {side: self._variants(side)[name].address for side in SIDES}
        return WorkerCase(name, function.measured(self.plan.benchmark), addresses, edit)

    def host(self, plan: Plan, runner: Runner, names: Sequence[str]) -> Host:
        def opening(side: SideName, module: str | None) -> Request:
            return {"suite": str(runner.sites[side].folder / self._path)}

        addresses = {name: self.case(name, Edit.NONE).addresses for name in names}
        return Host(Workers(plan, runner, "main", opening), addresses)

    def file_of(self, name: str) -> str:
        file = self._variants("candidate")[name].function.file
        return os.path.relpath(file, self._roots["candidate"])

    def start_cases(self, cases: Sequence[WorkerCase]) -> Mapping[str, WorkerJob]:
        self._jobs = {case.name: self._job(case) for case in cases}
        self._driver = Driver(self.runner, self._jobs.values())
        return self._jobs

    def take_cases(self, orders: Sequence[Order]) -> Iterator[Batch]:
        # Cases that can share a setup must follow each other.
        by_setup: dict[str, list[Order]] = {}
        for order in orders:
            setup = self._jobs[order.job].addresses["candidate"].setup
            by_setup.setdefault(setup or order.job, []).append(order)
        yield from self._driver.take([order for each in by_setup.values() for order in each])
        self._workers.close()

    def warnings(self) -> Iterator[str]:
        functions = [variant.function for variant in self._variants("candidate").values()]
        if names := some_of(each.name for each in functions if not each.is_supported):
            yield f"asv's mem_* benchmarks are not supported and were not measured: {names}"
        if ignored := sorted({name for each in functions for name in each.ignored}):
            yield f"these asv attributes are not supported and had no effect: {', '.join(ignored)}"
        for module, reason in self._workers.unforkable.items():
            yield (
                f"{module or self._path} was imported anew for every run, which is slow, "
                f"because {reason}"
            )

    def _variants(self, side: SideName) -> Mapping[str, Variant]:
        return self._catalogues[side].variants

    def _new_workers(self, watch: Request | None = None) -> Workers:
        def opening(side: SideName, module: str | None) -> Request:
            return {"suite": str(self._places[side])}

        return Workers(self.plan, self.runner, "main", opening, watch)

    @cached_property
    def _files(self) -> set[str]:
        return {variant.function.file for variant in self._variants("candidate").values()}

    def _job(self, case: WorkerCase) -> WorkerJob:
        if case.clock or self._variants("candidate")[case.name].function.is_timed:
            return TimingJob(self.plan, case, self._workers, self.long_runs)
        return ValueJob(self.plan, case, self._workers)

    def _why_empty(self) -> str:
        place, path = self._places["candidate"], self._path
        if not place.exists():
            return f"has no {path}. Check `python`, and that git does not ignore the path."
        if place.is_file() and place.suffix != ".py":
            return f"cannot use {path}. Set `python` to a .py file, or to a folder of them."
        if self.plan.selection.flags:
            return ""
        return f"has no benchmark in {path}. Name functions bench_*, time_*, peakmem_* or track_*."
