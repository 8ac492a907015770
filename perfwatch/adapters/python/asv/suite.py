"""A suite of Python functions. Each function and combination of its parameters is a case."""

from collections.abc import Iterator, Mapping, Sequence

from perfwatch.adapters.python.asv.catalogue import Catalogue, Variant, discover
from perfwatch.adapters.python.asv.edits import FunctionEdits
from perfwatch.adapters.python.asv.values import ValueJob
from perfwatch.adapters.python.job import WorkerCase, WorkerJob
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.reach.decision import Record
from perfwatch.adapters.python.recordings import record_cases
from perfwatch.adapters.python.suite import PythonSuite
from perfwatch.adapters.python.timings import TimingJob
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import Listing
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, JobState, Order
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

    def record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        variants = self._variants(side)
        # Merely to order the work, a second `setup_cache` costs too much.
        cases = {
            name: variants[name].address
            for name in names
            if name in variants and variants[name].function.prefix != "timeraw"
            if not (variants[name].function.cache and self.plan.select == "all")
        }
        # What their `setup_cache` makes is not kept for timing: the sides' seeds differ.
        return record_cases(self._new_workers(watch), side, cases, seed)

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        self._driver = Driver(self.runner, map(self._job, edits, edits.values()))
        return self._driver.jobs

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        # Cases that can share a setup must follow each other.
        by_setup: dict[str, list[Order]] = {}
        for order in orders:
            setup = self._variants("candidate")[order.job].address.setup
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

    def _job(self, name: str, edit: Edit) -> WorkerJob:
        function = self._variants("candidate")[name].function
        addresses = {side: self._variants(side)[name].address for side in SIDES}
        case = WorkerCase(name, function.measured(self.plan.benchmark), addresses, edit)
        return (TimingJob if function.is_timed else ValueJob)(self.plan, case, self._workers)

    def _why_empty(self) -> str:
        place, path = self._places["candidate"], self._path
        if not place.exists():
            return f"has no {path}. Check `python`, and that git does not ignore the path."
        if place.is_file() and place.suffix != ".py":
            return f"cannot use {path}. Set `python` to a .py file, or to a folder of them."
        if self.plan.selection.flags:
            return ""
        return f"has no benchmark in {path}. Name functions bench_*, time_*, peakmem_* or track_*."
