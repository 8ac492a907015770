"""The cases that time one call in a new process: an import, a first call, or a test's fixtures."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

from perfwatch.adapters.python.job import WorkerCase
from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.timings import TimingJob
from perfwatch.adapters.python.worker.django_start import SETUP
from perfwatch.adapters.python.worker.line_log import IMPORT
from perfwatch.adapters.python.workers import Address, Assignment, Workers
from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.job import Place
from perfwatch.model.added_cases import AddedClock
from perfwatch.model.metric import TIME
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw


def added_case(usual: WorkerCase, clock: AddedClock, *, imports: bool = False) -> WorkerCase:
    """Nobody wrote it, so the baseline need not be able to run it.

    A small new import is as harmless inside a function as at the top of a file.
    """
    margin_s = (AddedClock.IMPORT if imports else clock).seconds
    name = usual.name + clock.suffix
    return WorkerCase(name, (TIME,), usual.addresses, Edit.ADDED, clock, margin_s)


class ImportJob(TimingJob):
    def __init__(self, plan: Plan, case: WorkerCase, workers: Workers) -> None:
        super().__init__(plan, case, workers)
        # Company may change its time by more than another case's, before that turns the verdict.
        wide = plan.with_margin(case.name, AddedClock.IMPORT.fraction, case.margin_s).threshold
        self.terms = replace(self.terms, threshold=self.terms.threshold and wide)

    def assignment(self, place: Place, draw: Draw) -> Assignment:
        return replace(super().assignment(place, draw), fresh=True)


@dataclass
class ProjectImport:
    """The project's modules that a suite loads, and what the suite had set up for them."""

    plan: Plan
    runner: Runner
    # As the candidate's recordings give them.
    settings: Mapping[str, Any]
    modules: list[str]

    def try_out(self, watches: Mapping[SideName, Request]) -> Set[int]:
        """Keeps the modules that both sides can import alone. Gives the statements that ran.

        One that another loads is not asked for, or the baseline would pay for a new import too.
        """
        reports: dict[SideName, Mapping[str, Any]] = {}
        outermost = True
        while due := [side for side in reversed(SIDES) if side not in reports]:
            report = self._import(due[0], watches[due[0]], outermost=outermost)
            self.modules, outermost = report.get("imported", []), False
            if not self.modules:
                return set()
            # Some statements may have run in a module that failed, and so will not be timed.
            reports = {} if report["has_failed"] else {**reports, due[0]: report}
        # What the candidate was newly kept from doing would cost it nothing.
        if reports["candidate"]["refusals"] > reports["baseline"]["refusals"]:
            self.modules = []
            return set()
        return {at for each in reports.values() for at in each["record"]["lines"][IMPORT][0]}

    def _import(self, side: SideName, watch: Request, *, outermost: bool) -> Mapping[str, Any]:
        workers, request = self.workers(watch), {"action": "record", "outermost": outermost}
        run = workers.ask(Place(self.runner.lane), Assignment("", fresh=True), {side: request})
        workers.close()
        return dict(run[side].report)

    def job(self, workers: Workers) -> ImportJob:
        addresses = dict.fromkeys(SIDES, Address(AddedClock.IMPORT.suffix, {}))
        usual = WorkerCase(self.plan.name, (TIME,), addresses, Edit.NONE)
        return ImportJob(self.plan, added_case(usual, AddedClock.IMPORT), workers)

    def workers(self, watch: Request | None = None) -> Workers:
        def opening(side: SideName, module: str | None) -> Request:
            # A side's environment lies beside its tree.
            recorded, own = (str(self.runner.sites[s].root.parent) for s in ("candidate", side))

            def turned(texts: Mapping[str, str]) -> dict[str, str]:
                return {name: text.replace(recorded, own) for name, text in texts.items()}

            return {
                "modules": self.modules,
                "unset": self.settings["unset"],
                "path": [each.replace(recorded, own) for each in self.settings["path"]],
                "environment": turned(self.settings["environment"]),
                "django": turned(self.settings["django"]),
            }

        return Workers(self.plan, self.runner, "importing", opening, watch)


def project_import(
    plan: Plan, runner: Runner, imports: Iterable[Mapping[str, Any]], code: Set[str]
) -> ProjectImport | None:
    """Of the modules whose files are in `code`. None if the suite loads none."""
    every = [each for each in imports if each]
    modules = {name: None for each in every for name, path in each["modules"] if path in code}
    if not modules:
        return None
    settings = max(every, key=lambda each: bool(each["django"]))
    return ProjectImport(plan, runner, settings, [SETUP] * bool(settings["django"]) + [*modules])
