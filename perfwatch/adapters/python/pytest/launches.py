"""Starting pytest in the sides' trees, with the right version of the tests in place."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.pytest import catalogue
from perfwatch.adapters.python.pytest.catalogue import Collected
from perfwatch.adapters.python.pytest.databases import databases_of
from perfwatch.adapters.python.pytest.overlay import Overlay, Version
from perfwatch.adapters.python.pytest.spares import spares
from perfwatch.adapters.python.workers import Address, Assignment, Workers
from perfwatch.config.command import fill
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SideName

Item = TypeVar("Item")
# The files that a side's worker is to collect, given its module. With none, the arguments say.
Files = Callable[[SideName, str | None], Collection[str]]

# Fewer tests are not worth another start of pytest.
_FEWEST_IN_A_LANE = 100


class Launches:
    def __init__(self, plan: Plan, runner: Runner, arguments: Sequence[str]) -> None:
        self._plan, self._runner, self._arguments = plan, runner, arguments
        self.lend(())
        # The candidate's files that the baseline loads although it lacks names that they import.
        self.forgiven: Sequence[str] = ()

    def lend(self, paths: Iterable[str]) -> None:
        self.overlay = Overlay(self._runner.sites, self._runner.lane.folder, paths)

    def copy_for(self, plan: Plan, runner: Runner) -> "Launches":
        """One that lends the same files in that runner's trees."""
        other = Launches(plan, runner, self._arguments)
        other.lend(self.overlay.paths)
        other.forgiven = self.forgiven
        return other

    def address(self, test: Collected, version: Version) -> Address:
        request = {"test": (test.node, test.function, test.position), "attempt": 0}
        return Address(self._plan.name, {**request, "file": test.file, "version": version.value})

    def workers(
        self, files: Files, watch: Request | None = None, tracing: Request | None = None
    ) -> Workers:
        def opening(side: SideName, module: str | None) -> Request:
            root = self._runner.sites[side].root
            borrows = self.overlay.borrower == side
            forgiven = self.forgiven if borrows and side == "baseline" else ()
            return {
                "arguments": [fill(word, {"root": str(root)}) for word in self._arguments],
                "databases": databases_of(self._plan, self._runner, side, borrows=borrows),
                "files": sorted(files(side, module)),
                "forgiven": [str(root / path) for path in forgiven],
                "spares": spares(),
                "tracing": tracing,
            }

        return Workers(self._plan, self._runner, "testing.main", opening, watch)

    def collect(
        self, version: Version, sides: Sequence[SideName], files: Collection[str] = ()
    ) -> dict[SideName, catalogue.Collection]:
        with self.overlay.applied(version):
            return catalogue.collect(self._plan, self.workers(lambda *_: files), sides)

    def attempt(
        self,
        version: Version,
        side: SideName,
        tests: Mapping[str, Collected],
        tracing: Request | None = None,
    ) -> dict[str, Run]:
        """Runs each once. Those after one that hangs may be left out, as they may all hang."""
        names, files = list(tests), {test.file for test in tests.values()}
        workers = self.workers(lambda *_: files, tracing=tracing)

        def run_strip(lane: Lane, strip: Sequence[str]) -> dict[str, Run]:
            runs: dict[str, Run] = {}
            for name in strip:
                request = {**self.address(tests[name], version).request, "action": "try"}
                assignment = Assignment(self._plan.name, row="" if workers.keeps_apart else "try")
                runs[name] = workers.ask(Place(lane), assignment, {side: request})[side]
                if runs[name].timed_out:
                    break
            return runs

        lanes = 1 if workers.keeps_apart else self._runner.core_count
        longest = max(_FEWEST_IN_A_LANE, math.ceil(len(names) / lanes))
        strips = [names[at : at + longest] for at in range(0, len(names), longest)]
        if not strips:
            return {}
        with self.overlay.applied(version):
            found = list(self._runner.on_all_cores(run_strip, strips, lanes))
            workers.close()
        return {name: run for strip in found for name, run in strip.items()}


def by_version(
    items: Iterable[Item], addresses_of: Callable[[Item], Mapping[SideName, Address]]
) -> list[tuple[Version, list[Item]]]:
    """The smallest group is first, or a short budget might never get to it."""
    groups: dict[Version, list[Item]] = defaultdict(list)
    for item in items:
        address, *_ = addresses_of(item).values()
        groups[Version(address.request["version"])].append(item)
    return sorted(groups.items(), key=lambda each: len(each[1]))


def passed(run: Run | None) -> bool:
    return run is not None and not (run.problem or run.skipped)
