"""A suite of Python functions as a source of pairs. Each function and combination is a job."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from perfwatch.adapters.python.asv.additions import Additions
from perfwatch.adapters.python.asv.catalogue import Catalogue, discover
from perfwatch.adapters.python.asv.recordings import Recordings
from perfwatch.adapters.python.asv.values import ValueJob
from perfwatch.adapters.python.job import FunctionJob
from perfwatch.adapters.python.selection import select
from perfwatch.adapters.python.timings import TimingJob
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.driver import Driver
from perfwatch.model.result import Failure, SideName, Verdict
from perfwatch.model.sampling import Batch, JobState, Order
from perfwatch.units import some_of


class FunctionSource:
    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> None:
        self._plan, self._workers = plan, Workers(plan, runner)
        # Holds what concerns the suite as a whole. `new` is the verdict that changes no other.
        self._suite = JobState([], ALTERNATE, ended=Verdict.NEW)
        catalogues = discover(plan, self._workers, changed)
        self._additions = Additions(runner.sites)
        self._jobs = {job.name: job for job in self._match(catalogues)}
        recordings = Recordings(plan, runner, self._jobs)
        why_timed = select(plan, runner.sites, changed, self._jobs, recordings)
        self._driver = Driver(runner, self._jobs.values())
        self.jobs = {plan.name: self._suite, **self._driver.jobs}
        self._fail(*catalogues["candidate"].broken.values())
        for module, failure in catalogues["baseline"].broken.items():
            entries = catalogues["candidate"].entries.values()
            hidden = [each.function for each in entries if module in ("", each.function.place[0])]
            if not (plan.may_be_new or (hidden and all(map(self._additions.holds, hidden)))):
                self._fail(failure)
        self._warnings = [*_unsupported(catalogues["candidate"]), *why_timed]
        if not catalogues["candidate"].entries and not self._suite.failures:
            self._fail_candidate(self._why_empty())
        self._review()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        # Cases that can share a setup must follow each other.
        by_setup: dict[str, list[Order]] = {}
        for order in orders:
            setup = self._jobs[order.job].entries["candidate"].setup
            by_setup.setdefault(setup or order.job, []).append(order)
        yield from self._driver.take([order for each in by_setup.values() for order in each])
        self._workers.close()
        self._review()

    def _match(self, catalogues: Mapping[SideName, Catalogue]) -> Iterator[FunctionJob]:
        every = catalogues["baseline"].entries | catalogues["candidate"].entries
        for name in self._plan.selection.share(every, lambda name: every[name].function.place[0]):
            entry = every[name]
            entries = {
                side: catalogue.entries[name]
                for side, catalogue in catalogues.items()
                if name in catalogue.entries
            }
            plan = self._plan
            if "candidate" in entries and self._additions.holds(entry.function):
                plan = replace(plan, may_be_new=True)
            kind = TimingJob if entry.function.is_timed else ValueJob
            job = kind(plan, name, entries, self._workers)
            unseen = {side for side in catalogues.keys() - entries if catalogues[side].hides(entry)}
            if "candidate" in unseen or (unseen and not plan.may_be_new):
                job.end(Verdict.FAILED)
            elif len({each.function.measured(plan.benchmark) for each in entries.values()}) > 1:
                reason = "has another unit than on the baseline. Rename it, or keep the unit."
                job.state.failures.append(Failure(side="candidate", case=name, reason=reason))
                job.end(Verdict.FAILED)
            yield job

    def _review(self) -> None:
        skipped = [name for name, job in self._jobs.items() if job.skipped]
        self._plan.selection.excuse(skipped)
        said = [f"skipped by the suite: {some_of(skipped)}"] if skipped else []
        said += [
            f"{module or self._plan.benchmark.python} was imported anew for every run, which is "
            f"slow, because {reason}"
            for module, reason in self._workers.unforkable.items()
        ]
        self._suite.warnings[:] = [*self._warnings, *said]
        idle = (job.skipped or job.state.ended is Verdict.REMOVED for job in self._jobs.values())
        # The other shards may hold what can be measured.
        if all(idle) and not self._suite.failures and not self._plan.hand:
            self._fail_candidate(
                "has only functions that are skipped or not supported, so nothing was measured. "
                "Install what they need, or choose others."
            )

    def _why_empty(self) -> str:
        path = self._plan.benchmark.python
        suite = self._workers.suite("candidate")
        if not suite.exists():
            return f"has no {path}. Check `python`, and that git does not ignore the path."
        if suite.is_file() and suite.suffix != ".py":
            return f"cannot use {path}. Set `python` to a .py file, or to a folder of them."
        if flags := self._plan.selection.flags:
            return (
                f"has nothing that {flags} selects. "
                f"Names are like {self._plan.name}/module.Class.function[size=10]."
            )
        return f"has no benchmark in {path}. Name functions bench_*, time_*, peakmem_* or track_*."

    def _fail_candidate(self, reason: str) -> None:
        self._fail(Failure(side="candidate", case=self._plan.name, reason=reason))

    def _fail(self, *failures: Failure) -> None:
        if failures:
            self._suite.failures += failures
            self._suite.ended = Verdict.FAILED


def _unsupported(catalogue: Catalogue) -> Iterator[str]:
    functions = [entry.function for entry in catalogue.entries.values()]
    for prefix in sorted({each.prefix for each in functions if not each.is_supported}):
        names = some_of(each.name for each in functions if each.prefix == prefix)
        yield f"asv's {prefix}_* benchmarks are not supported and were not measured: {names}"
    if ignored := sorted({name for each in functions for name in each.ignored}):
        yield f"these asv attributes are not supported and had no effect: {', '.join(ignored)}"
