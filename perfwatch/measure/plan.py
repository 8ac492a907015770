"""A benchmark's entry in the config, spelled out as jobs and their cases."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from perfwatch.config.schema import Benchmark, Config
from perfwatch.config.thresholds import Thresholds, threshold_for
from perfwatch.measure.process.runner import Runner, Task
from perfwatch.measure.selection import Selection, ShardPart, matches, may_match_under, selects
from perfwatch.model.added_cases import AddedClock, clock_of, origin_of
from perfwatch.model.coverage import FileChange
from perfwatch.model.metric import TIME, Metric
from perfwatch.model.result import Threshold
from perfwatch.model.sampling import Accepts, Case, PairSource
from perfwatch.readers.building import Unit
from perfwatch.units import is_rate

# Ends the name of the job that counts the instructions of the job so named.
INSTRUCTIONS_JOB = " (instructions)"

Select = Literal["all", "changed"]


@dataclass(frozen=True)
class Plan:
    """One benchmark, ready to be measured."""

    name: str
    benchmark: Benchmark
    tasks: Mapping[str, Task]
    # From the command line, the benchmark and the top level; the first that fits counts.
    thresholds: tuple[Thresholds | None, ...]
    # The baseline's config lacks it, so the baseline need not be able to run it.
    may_be_new: bool = False
    # The patterns that a suite's cases, named `JOB/CASE`, must still be held against.
    only: Sequence[str] = ()
    exclude: Sequence[str] = ()
    # None unless the benchmark is split over shards.
    shard_part: ShardPart | None = None
    # Only a check may clear cases without timing them.
    select: Select = "all"
    floor_s: float = 0
    # The jobs of the requests that the baseline's config lacks, and so its server may too.
    added: frozenset[str] = frozenset()
    # Only a check follows the change, and adds cases for the parts that escape the usual clock.
    changes: Sequence[FileChange] = ()
    changes_dependencies: bool = False
    # The cases of a check that are measured again, each in the way that the check found for it.
    revisited: frozenset[str] = frozenset()
    # Opens what is measured in place of the benchmark's own cases.
    stand_in: Callable[["Plan", Runner], PairSource] | None = None
    accepts: Accepts | None = None

    @property
    def selection(self) -> Selection:
        return Selection(self.only, self.exclude, self.shard_part)

    @property
    def asks_for_import(self) -> bool:
        return matches(list(self.revisited), self.name + AddedClock.IMPORT.suffix)

    def only_for(self, names: Collection[str]) -> "Plan":
        """For measuring these cases of a suite again, on any trees."""
        only = sorted(set(map(with_its_case, names)))
        return replace(self, only=only, revisited=frozenset(names), shard_part=None, select="all")

    def task(self, job: str) -> Task:
        """The jobs that perfwatch finds in a suite have one task, such as their interpreter."""
        return self.tasks.get(job.removesuffix(INSTRUCTIONS_JOB)) or next(iter(self.tasks.values()))

    def threshold(self, metric: str, unit: str, case: str = "") -> Threshold:
        threshold = threshold_for(metric, unit, *self.thresholds, case=case, benchmark=self.name)
        return threshold.model_copy(update={"floor": self.floor_s}) if unit == "s" else threshold

    def case(self, name: str, metric: Metric) -> Case:
        threshold = self.threshold(metric.name, metric.unit, name)
        return Case(name, metric.name, metric.unit, metric.better, metric.kind, threshold)

    def with_margin(self, name: str, amount: float, floor_s: float) -> Case:
        """A noisy time, which must also grow by the fraction `amount` and by `floor_s`."""
        case = self.case(name, TIME)
        own = case.threshold
        fraction, seconds = (0, own.amount) if own.unit else (own.amount, 0)
        wider = Threshold(
            amount=max(amount, fraction), floor=own.floor, margin=max(floor_s, seconds)
        )
        return replace(case, threshold=wider)

    def harness_case(self, name: str, metric: Metric) -> Case:
        """The thresholds `time` and `memory` also stand for a harness's ns/op, B/op and so on."""
        named = any(metric.name in dict(each.by_key) for each in self.thresholds if each)
        key = metric.name if named else Unit(metric.unit).metric
        return replace(self.case(name, metric), threshold=self.threshold(key, metric.unit, name))

    def doubts(self, metric: Metric) -> list[str]:
        """Warnings for a number that the benchmark gives itself."""
        if not is_rate(metric.unit) or "better" in self.benchmark.model_fields_set:
            return []
        return [f"{metric.unit} is a rate, and lower was taken as better. Set `better`"]

    def cases(self, job: str) -> list[Case]:
        return [self.case(job, metric) for metric in self.benchmark.measured]


def with_its_case(pattern: str) -> str:
    """An added case is selected by the one that it is named after. An import has none."""
    return pattern if clock_of(pattern) is AddedClock.IMPORT else origin_of(pattern)


def plan_benchmarks(
    config: Config, only: Sequence[str], threshold: Thresholds | None, exclude: Sequence[str] = ()
) -> Iterator[Plan]:
    """The benchmarks, or those of their jobs, that `only` selects and `exclude` leaves."""
    for name, benchmark in config.benchmarks.items():
        timeout_s = benchmark.timeout or config.timeout
        command = benchmark.program
        tasks = {
            job_name(name, params): Task(command, timeout_s, params, (config.env, benchmark.env))
            for params in benchmark.combinations()
        }
        tasks = {
            job: task for job, task in tasks.items() if not _excludes(exclude, benchmark, name, job)
        }
        left_out = [each for each in exclude if may_name_cases(each, benchmark, tasks)]
        inner = [each for each in only if benchmark.is_suite and _reaches_into(each, tasks)]
        chosen = {job: task for job, task in tasks.items() if selects(only, name, job)}
        thresholds = (threshold, benchmark.threshold, config.threshold)
        floor_s = config.floor if benchmark.floor is None else benchmark.floor
        if chosen:
            yield Plan(name, benchmark, chosen, thresholds, exclude=left_out, floor_s=floor_s)
        elif inner:
            yield Plan(
                name, benchmark, tasks, thresholds, only=inner, exclude=left_out, floor_s=floor_s
            )


def _excludes(patterns: Sequence[str], benchmark: Benchmark, name: str, job: str) -> bool:
    emptied = benchmark.is_suite and not Selection(exclude=patterns).may_take_under(f"{job}/")
    return emptied or matches(patterns, name, job)


def may_name_cases(pattern: str, benchmark: Benchmark, jobs: Iterable[str]) -> bool:
    """Whether the pattern could match a case that is known only once the benchmark runs."""
    return benchmark.is_suite and any(
        may_match_under(pattern, f"{job}/") or matches([pattern], job + AddedClock.IMPORT.suffix)
        for job in jobs
    )


def _reaches_into(pattern: str, jobs: Iterable[str]) -> bool:
    is_import = clock_of(pattern) is AddedClock.IMPORT
    return any(
        matches([origin_of(pattern)], job) if is_import else pattern.startswith(f"{job}/")
        for job in jobs
    )


def job_name(benchmark: str, params: Mapping[str, str]) -> str:
    """Such as `parse[size=10]`. A value that could pass for two parameters is quoted."""
    settings = ",".join(
        f"{name}={json.dumps(value) if re.search(',[^,]*=', value) else value}"
        for name, value in params.items()
    )
    return f"{benchmark}[{settings}]" if params else benchmark
