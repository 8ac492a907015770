"""Listing each side's benchmarks, by running its files without their bodies."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from perfwatch.adapters.node.process import Event, Request
from perfwatch.adapters.node.workers import NodeWorkers, failing_with, is_fault, of_file
from perfwatch.measure.failures import Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Lane, Runs
from perfwatch.measure.sources.reliability import outcome_of
from perfwatch.measure.suite.adapter import ListedCase, Listing
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, SideName

_SKIPPED = RunOutcome(Ending.SKIPPED, "is skipped", as_skip="is skipped")


class SuiteFile(NamedTuple):
    # From the repository's root.
    path: str
    # vitest may run one file in several of its projects.
    project: str = ""


class CaseAddress(NamedTuple):
    file: SuiteFile
    key: str
    # From vitest 5 on, the test that runs it.
    test: str | None


# A side's files, or the run that failed to find them.
Files = Sequence[SuiteFile] | Run
FileRequests = Mapping[SuiteFile, Mapping[SideName, Request]]


class Catalogue:
    def __init__(self, plan: Plan, workers: NodeWorkers) -> None:
        self._plan, self.workers = plan, workers
        self._sites = workers.runner.sites
        self.addresses: dict[SideName, dict[str, CaseAddress]] = {side: {} for side in SIDES}
        # What the names of each file's cases start with.
        self.titles: dict[SuiteFile, str] = {}
        # Of the candidate's files that may hold more benchmarks than they showed.
        self.caveats: list[Caveat] = []

    def opening(self, side: SideName, file: SuiteFile) -> Request:
        return {"file": str(self.root(side) / file.path), "project": file.project}

    def request(self, side: SideName, name: str) -> Request:
        file, key, test = self.addresses[side][name]
        return {**self.opening(side, file), "keys": [key], "tests": test and [test]}

    def root(self, side: SideName) -> Path:
        """As Node spells it."""
        return self._sites[side].root.resolve()

    def ask_each(self, requests: FileRequests) -> dict[SuiteFile, Runs]:
        workers = self.workers

        def ask(lane: Lane, file: SuiteFile) -> Runs:
            method = workers.ask_apart if workers.needs_solitude else workers.ask
            return method(lane, requests[file])

        runs = workers.runner.on_all_cores(ask, requests, int(workers.needs_solitude))
        return dict(zip(requests, list(runs), strict=True))

    def list(self, files: Mapping[SideName, Files]) -> dict[SideName, Listing]:
        listings = {side: Listing() for side in SIDES}
        requests: dict[SuiteFile, dict[SideName, Request]] = {}
        for side, own in files.items():
            if isinstance(own, Run):
                listings[side].broken[f"{self._plan.name}/"] = outcome_of(own)
            for file in () if isinstance(own, Run) else own:
                requests.setdefault(file, {})[side] = {**self.opening(side, file), "action": "list"}
        self._name(sorted(requests))
        takes = self._plan.selection.may_take_under
        requests = {file: requests[file] for file, name in self.titles.items() if takes(f"{name} ")}
        for file, runs in self.ask_each(requests).items():
            for side, run in runs.items():
                run = self._alone_if_failed(side, requests[file][side], run)
                self._add(side, file, run, listings[side])
        return listings

    def _name(self, files: Sequence[SuiteFile]) -> None:
        site, copies = self._sites["candidate"], Counter(file.path for file in files)
        for file in files:
            project = f" [{file.project}]" * (copies[file.path] > 1)
            path = os.path.relpath(site.root / file.path, site.folder)
            self.titles[file] = f"{self._plan.name}/{path}{project}"

    def _alone_if_failed(self, side: SideName, request: Request, run: Run) -> Run:
        if not of_file(run).problem or run.stopped or self.workers.needs_solitude:
            return run
        self.workers.needs_solitude = True
        again = self.workers.ask_apart(self.workers.runner.lane, {side: request})[side]
        self.workers.needs_solitude = not of_file(again).problem
        return again

    def _add(self, side: SideName, file: SuiteFile, run: Run, listing: Listing) -> None:
        title, metrics = self.titles[file], self._plan.benchmark.measured
        cases: dict[str, ListedCase] = {}
        faults = {f"{title} ": outcome_of(whole)} if (whole := of_file(run)).problem else {}
        events: list[Event] = run.report
        for event in (each for each in events if each.get("names")):
            *groups, name = _levels(title, event["names"])
            if is_fault(event):
                faults[f"{name} "] = outcome_of(failing_with(run, event))
                continue
            name = _unused(name, cases.__contains__)
            outcome = _SKIPPED if "skipped" in event else RunOutcome()
            cases[name] = ListedCase(groups, metrics, outcome=outcome)
            self.addresses[side][name] = CaseAddress(file, event["key"], event.get("test"))
        listing.cases.update(cases)
        listing.broken.update(faults)
        if side == "candidate":
            texts = _cut_short(title, cases, faults)
            self.caveats += (Caveat(CaveatKind.BENCHMARKS_NOT_RUN, text) for text in texts)


def _cut_short(
    title: str, cases: Collection[str], faults: Mapping[str, RunOutcome]
) -> Iterator[str]:
    """A fault stands for the cases that it hides only if it came before them all."""
    if not (cases or faults):
        yield f"{title} ran no benchmark. Make it run them, or leave the file out."
    for start, outcome in faults.items():
        if before := [name for name in cases if name.startswith(start)]:
            yield (
                f"Any benchmark after {before[-1]} was not run. The file gets made-up results, "
                f"and then it {outcome.reason}"
            )


def _levels(title: str, names: Sequence[str]) -> Iterator[str]:
    return (" > ".join([title, *names[:depth]]) for depth in range(len(names) + 1))


def _unused(name: str, is_taken: Callable[[str], bool]) -> str:
    numbered = (f"{name} #{number}" if number > 1 else name for number in count(1))
    return next(each for each in numbered if not is_taken(each))
