"""The benchmarks of vitest or of scripts, on both sides."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack

from perfwatch.adapters.node.catalogue import Catalogue, Files, SuiteFile
from perfwatch.adapters.node.installers.modules import NAME
from perfwatch.adapters.node.job import NodeJob
from perfwatch.adapters.node.lines import ChangedLines
from perfwatch.adapters.node.process import Request
from perfwatch.adapters.node.reach import SideRecords, why_timed
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run, find_program
from perfwatch.measure.reach.opens import watching_files
from perfwatch.measure.reach.trees import differing_paths
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import Listing, Reach, Suite
from perfwatch.measure.suite.roster import NothingToCompare
from perfwatch.model.caveat import Caveat
from perfwatch.model.coverage import ChangeTrace
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Batch, JobState, Order

_NO_NODE = "needs Node.js, and there is no `node` on PATH. Install Node 20 or later."


class NodeSuite(Suite):
    def __init__(
        self,
        plan: Plan,
        catalogue: Catalogue,
        changed: Sequence[str],
        find_files: Callable[[Catalogue], Mapping[SideName, Files]],
        why_empty: str,
    ) -> None:
        self._plan, self._catalogue, self._changed = plan, catalogue, changed
        self._find_files, self._why_empty = find_files, why_empty
        self._runner = catalogue.workers.runner
        self._roots = {side: catalogue.root(side) for side in SIDES}
        self._lines = ChangedLines(plan.changes, self._roots)
        self._records = {side: SideRecords() for side in SIDES}
        self._asked: set[tuple[SideName, str]] = set()
        self._watching = self._runner.endings.enter_context(ExitStack())

    def list(self) -> Mapping[SideName, Listing]:
        command = self._runner.lane.command(self._plan.task(self._plan.name), "candidate", [1])
        if not find_program(command.argv[0], command.folder, command.env.get("PATH", "")):
            raise NothingToCompare(_NO_NODE)
        self._watch_differing_files()
        files = self._find_files(self._catalogue)
        if isinstance(own := files["candidate"], Run):
            raise NothingToCompare(f"{own.problem}\n{own.output}".strip())
        listings = self._catalogue.list(files)
        listings["candidate"].why_empty = self._why_empty
        return listings

    def edit(self, name: str) -> Edit:
        titles = self._catalogue.titles.items()
        paths = {file.path for file, title in titles if name.startswith(title)}
        return Edit.NONE if paths.isdisjoint(self._changed) else Edit.EDITED

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        self._record(SIDES, names)
        scripts = {each["path"] for side in self._records.values() for each in side.scripts}
        # Whatever else is opened, such as a config or data, may bear on any case.
        opened = self._watch.drain() | self._watch.unknown
        others = sorted(path.name for path in opened if str(path) not in scripts)
        doubt = Reach(f"may read {others[0]}") if others else None
        found = {name: self._why_timed(name) or doubt for name in names}
        return {name: reach for name, reach in found.items() if reach is not None}

    def follow(self, names: Sequence[str]) -> Collection[str]:
        self._watching.close()
        self._record(self._lines.sides(), names)
        return [name for name in names if self._runs_change(name)]

    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        jobs = (NodeJob(self._plan, name, edit, self._catalogue) for name, edit in edits.items())
        self._driver = Driver(self._runner, jobs)
        return self._driver.jobs

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        return self._driver.take(orders)

    def trace(self) -> ChangeTrace:
        return self._lines.trace(self._records)

    def caveats(self) -> Sequence[Caveat]:
        return self._catalogue.caveats

    def _watch_differing_files(self) -> None:
        old, new = self._roots.values()
        paths = differing_paths(old, new, without=NAME) if self._plan.select == "changed" else ()
        # Source maps are read by the recording itself.
        files = (root / path for path in paths if not path.endswith(".map") for root in (old, new))
        self._watch = self._watching.enter_context(watching_files(f for f in files if f.is_file()))

    def _why_timed(self, name: str) -> Reach | None:
        return Reach() if self._runs_change(name) else why_timed(name, self._records)

    def _runs_change(self, name: str) -> bool:
        own = ((side, each.cases.get(name)) for side, each in self._records.items())
        return any(record and self._lines.timed_by(side, record) for side, record in own)

    def _record(self, sides: Sequence[SideName], names: Sequence[str]) -> None:
        """One process for each file, in which each case is run briefly."""
        catalogue = self._catalogue
        wanted: dict[SuiteFile, dict[SideName, dict[str, str]]] = {}
        for side in sides:
            for name in names:
                if (address := catalogue.addresses[side].get(name)) and (
                    side,
                    name,
                ) not in self._asked:
                    wanted.setdefault(address.file, {}).setdefault(side, {})[address.key] = name
                    self._asked.add((side, name))

        def request(side: SideName, file: SuiteFile) -> Request:
            own = {"action": "record", "keys": [*wanted[file][side]]}
            return {**catalogue.opening(side, file), **self._lines.watch(side), **own}

        requests = {file: {side: request(side, file) for side in wanted[file]} for file in wanted}
        for file, runs in catalogue.ask_each(requests).items():
            for side, run in runs.items():
                self._records[side].add(run.report, wanted[file][side])
