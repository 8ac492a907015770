"""A suite of Python functions as a source of pairs. Each function and combination is a job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner, in_rounds
from perfwatch.measure.sharing.modes import ALTERNATE
from perfwatch.measure.sources.functions.catalogue import Catalogue, discover
from perfwatch.measure.sources.functions.job import FunctionJob
from perfwatch.measure.sources.functions.timings import Timings
from perfwatch.measure.sources.functions.values import Values
from perfwatch.measure.sources.functions.workers import Workers
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import Batch, JobState, Order

_MOST_NAMED = 5


class FunctionSource:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._workers = plan, Workers(plan, runner)
        # Holds what concerns the suite as a whole. `new` is the verdict that changes no other.
        self._suite = JobState([], ALTERNATE, ended=Verdict.NEW)
        catalogues = {side: discover(plan, self._workers, side) for side in SIDES}
        self._jobs = {job.name: job for job in self._match(catalogues)}
        self._samplers: dict[str, Timings | Values] = {
            name: Timings(job) if job.function.is_timed else Values(job)
            for name, job in self._jobs.items()
        }
        self.jobs = {plan.name: self._suite} | {name: job.state for name, job in self._jobs.items()}
        for side, catalogue in catalogues.items():
            if side == "candidate" or not plan.may_be_new:
                self._fail(*catalogue.broken.values())
        self._warnings = list(_unsupported(catalogues["candidate"]))
        if not catalogues["candidate"].entries and not self._suite.failures:
            self._fail_candidate(self._why_empty())
        self._review_skips()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        for order in orders:
            job = self._jobs[order.job]
            for draws in in_rounds(order.draws, job.state):
                batch = self._samplers[order.job].take(draws, order.affordable)
                if job.state.ended:
                    self._review_skips()
                yield batch

    def _match(self, catalogues: Mapping[SideName, Catalogue]) -> Iterator[FunctionJob]:
        for name, entry in (
            catalogues["baseline"].entries | catalogues["candidate"].entries
        ).items():
            if not entry.function.is_supported:
                continue
            entries = {
                side: catalogue.entries[name]
                for side, catalogue in catalogues.items()
                if name in catalogue.entries
            }
            job = FunctionJob(self._plan, name, entries, self._workers)
            unseen = {side for side in catalogues.keys() - entries if catalogues[side].hides(entry)}
            if "candidate" in unseen or (unseen and not self._plan.may_be_new):
                job.end(Verdict.FAILED)
            elif len({each.function.measured[:2] for each in entries.values()}) > 1:
                reason = "has another unit than on the baseline. Rename it, or keep the unit."
                job.state.failures.append(Failure(side="candidate", case=name, reason=reason))
                job.end(Verdict.FAILED)
            yield job

    def _review_skips(self) -> None:
        skipped = [name for name, job in self._jobs.items() if job.skipped]
        said = [f"skipped by the suite: {_listed(skipped)}"] if skipped else []
        self._suite.warnings[:] = [*self._warnings, *said]
        idle = (job.skipped or job.state.ended is Verdict.REMOVED for job in self._jobs.values())
        if all(idle) and not self._suite.failures:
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
        if self._plan.only:
            return (
                f"has nothing that --only {', '.join(self._plan.only)} selects. "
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
        names = _listed(each.name for each in functions if each.prefix == prefix)
        yield f"asv's {prefix}_* benchmarks are not supported and were not measured: {names}"
    if ignored := sorted({name for each in functions for name in each.ignored}):
        yield f"these asv attributes are not supported and had no effect: {', '.join(ignored)}"


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
