"""Making a check account for every case that either side has."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from perfwatch.config.schema import Benchmark
from perfwatch.measure.coverage.tally import with_changed_code
from perfwatch.measure.plan import job_name
from perfwatch.measure.selection import Selection, matches
from perfwatch.model.added_cases import origin_of
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.metric import MEMORY, TIME, Metric
from perfwatch.model.patterns import names_case
from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    ExitStatus,
    Result,
    Verdict,
)
from perfwatch.units import some_of
from perfwatch.workflows.shared.config_changes import config_at
from perfwatch.workflows.shared.project import Project

AnyResult = TypeVar("AnyResult", bound=Result)
Removed = Mapping[str, Sequence[CaseResult]]


def removed_since(project: Project, commit: str, renamed: Collection[str | None] = ()) -> Removed:
    """The cases that only this commit's config has, by benchmark. The first shard holds them."""
    if project.shard and project.shard.index > 1:
        return {}
    old, new = config_at(project, commit), project.config.benchmarks
    selection = Selection(project.options.only, project.options.exclude)
    if old is None:
        # The names can often be read from a config that is no longer valid.
        removed = {
            name: [TIME.without_values(name, Verdict.REMOVED)]
            for name in project.against(commit)[1]
        }
    else:
        removed = {
            name: [
                case
                for case in _dropped(name, benchmark, new.get(name))
                if selection.takes(case.name, name)
            ]
            for name, benchmark in old.benchmarks.items()
        }
    return {name: cases for name, cases in removed.items() if cases and name not in renamed}


def with_removed(result: AnyResult, removed: Removed) -> AnyResult:
    benchmarks = {each.name: each for each in result.benchmarks}
    for name, cases in removed.items():
        gone = BenchmarkResult(name=name, verdict=Verdict.REMOVED)
        kept = benchmarks.get(name, gone)
        kept = kept.with_verdict_of([kept, gone])
        benchmarks[name] = kept.model_copy(update={"cases": (*kept.cases, *cases)})
    return result.model_copy(update={"benchmarks": tuple(benchmarks.values())})


def require_comparison(result: Result) -> Result:
    """A whole check that compared nothing cannot pass, unless it brings the first benchmarks."""
    if result.shard or result.exit_status > ExitStatus.FAILED or not result.compared_nothing:
        return result
    if any(each.verdict is Verdict.REMOVED for each in result.benchmarks):
        error = (
            "No case is on both sides, so a slowdown could not be seen. If benchmarks were "
            "renamed or replaced, keep one of the old ones until this change is merged."
        )
    elif result.config and not result.has_caveat(CaveatKind.CONFIG_ADDED):
        error = (
            "Every case is new, so a slowdown could not be seen. Include a case that the baseline "
            "has, or list the benchmarks' files in from_candidate so that the baseline runs them."
        )
    else:
        return result
    return result.model_copy(update={"errors": (error,)})


def with_final_coverage(result: Result) -> Result:
    """Of a whole check. What only a broken case reaches cannot be checked until that is mended."""
    if result.shard or result.coverage is None:
        return result
    coverage, errors = with_changed_code(result.coverage), result.errors
    paths = [file.path for file in coverage.files if any(part.broken for part in file.parts)]
    if paths and result.exit_status is ExitStatus.PASSED:
        names = [case.name for case in result.each_case() if case.leaves_gap]
        errors += (
            f"Some changed lines of {some_of(paths)} run only in cases that fail without the "
            f"change too, so a slowdown there could not be seen: {some_of(names)}. Mend those "
            "cases, or leave them out with --exclude.",
        )
    return result.model_copy(update={"coverage": coverage, "errors": errors})


def unmatched_patterns(result: Result, only: Sequence[str]) -> Iterator[Caveat]:
    """A suite's cases are known only now. A shard, or a check that broke off, lacks some."""
    if not only or result.shard or result.exit_status > ExitStatus.FAILED:
        return
    # A pattern may also name what a case belongs to, such as its function or its module.
    names = {
        case.name[: end.start()]
        for benchmark in result.benchmarks
        for case in benchmark.cases
        for end in re.finditer(r"\W|$", case.name)
    }
    for pattern in only:
        if not matches([origin_of(pattern)], *names):
            text = f"--only {pattern!r} selected nothing. Check it against the names in a report."
            yield Caveat(CaveatKind.ONLY_UNMATCHED, text)


def unused_thresholds(result: Result, project: Project) -> Iterator[Caveat]:
    """Only a check that has every case can tell that a pattern matches none."""
    config, options = project.config, project.options
    if options.only or options.exclude or result.shard or result.exit_status > ExitStatus.FAILED:
        return
    cases = [(each.name, c.name, c.metric) for each in result.benchmarks for c in each.cases]
    for setting in (config.threshold, *(each.threshold for each in config.benchmarks.values())):
        for key in filter(config.may_have_case, setting.patterns if setting else ()):
            # An added case comes and goes with the change.
            if not any(names_case(origin_of(key), *case) for case in cases):
                text = f"The threshold for {key!r} matches no case. Check it against a report."
                yield Caveat(CaveatKind.NOTE, text)


def _dropped(name: str, old: Benchmark, new: Benchmark | None) -> Iterator[CaseResult]:
    """A suite's cases are not known from the config, so it counts as one for each of its jobs."""
    lost = set[str]()
    if new and old.names_metrics and new.names_metrics:
        lost = {each.name for each in old.measured} - {each.name for each in new.measured}
    for metric in old.measured:
        for job, is_kept in _jobs(name, old, new, metric):
            if metric.name in lost or not is_kept:
                yield metric.without_values(job, Verdict.REMOVED)


def _jobs(
    name: str, old: Benchmark, new: Benchmark | None, metric: Metric
) -> Iterator[tuple[str, bool]]:
    """The baseline's jobs that have the metric, and whether the candidate has each."""
    if old.requests and metric != MEMORY:
        kept = new.named_requests(name) if new else {}
        yield from ((job, job in kept) for job in old.named_requests(name))
        return
    for params in old.combinations():
        # A case lives on if the candidate only adds a parameter to it.
        is_kept = new and all(value in new.params.get(key, ()) for key, value in params.items())
        yield job_name(name, params), bool(is_kept)
